"""Density estimation that is right by default and fast.

Names resolve on first use, so importing the package loads neither NumPy nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from densitas._compute.pool import threads as threads
    from densitas.core.density import Density as Density
    from densitas.estimators.histogram import HistogramDensity as HistogramDensity
    from densitas.estimators.kernel import KernelDensity as KernelDensity
    from densitas.histograms.density import Histogram as Histogram
    from densitas.histograms.fit import histogram as histogram
    from densitas.kernels.estimate import KernelEstimate as KernelEstimate
    from densitas.kernels.estimate import kde as kde
    from densitas.estimators.neighbor_classifier import (
        KNeighborsClassifier as KNeighborsClassifier,
    )
    from densitas.estimators.neighbor_density import KNeighborsDensity as KNeighborsDensity
    from densitas.neighbors.condensing import condense as condense
    from densitas.neighbors.density import knn_density as knn_density
    from densitas.neighbors.editing import edit as edit
    from densitas.neighbors.index import NeighborIndex as NeighborIndex

_MODULE_OF = {
    "threads": "_compute.pool",
    "Density": "core.density",
    "histogram": "histograms.fit",
    "Histogram": "histograms.density",
    "HistogramDensity": "estimators.histogram",
    "NeighborIndex": "neighbors.index",
    "knn_density": "neighbors.density",
    "condense": "neighbors.condensing",
    "edit": "neighbors.editing",
    "KNeighborsClassifier": "estimators.neighbor_classifier",
    "KNeighborsDensity": "estimators.neighbor_density",
    "kde": "kernels.estimate",
    "KernelEstimate": "kernels.estimate",
    "KernelDensity": "estimators.kernel",
}

if not TYPE_CHECKING:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'densitas' has no attribute {name!r}")
        value = getattr(import_module(f"densitas.{_MODULE_OF[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
