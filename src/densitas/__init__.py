"""Density estimation that is right by default and fast.

Names resolve on first use, so importing the package loads neither NumPy nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from densitas._compute.pool import threads as threads
    from densitas.core.density import Density as Density
    from densitas.estimators.kernel import KernelDensity as KernelDensity
    from densitas.kernels.estimate import KernelEstimate as KernelEstimate
    from densitas.kernels.estimate import kde as kde
    from densitas.neighbors.index import NeighborIndex as NeighborIndex

_MODULE_OF = {
    "threads": "_compute.pool",
    "Density": "core.density",
    "NeighborIndex": "neighbors.index",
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
