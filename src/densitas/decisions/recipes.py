"""Ways to fit a density to some of a table's rows: a class's, or those outside a fold."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density
from densitas.core.rows import require_finite
from densitas.core.sample import Sample
from densitas.decisions.table import Table
from densitas.families.categorical import Categorical
from densitas.families.family import Family, as_family
from densitas.kernels.domain import read_domain
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import KERNELS

# With this many rows for each entry of the bandwidth matrix, no row has a say in its own kernel.
_ROWS_PER_ENTRY, _ROWS_FOR_ANY_MATRIX = 10, 10_000
_RTOL = 1e-6


class Recipe(ABC):
    """Whatever must be the same in every fit, such as a column's type, is settled beforehand."""

    @abstractmethod
    def fit(self, table: Table) -> Density: ...

    def left_out(self, density: Density, table: Table, copies: int) -> Floats | None:
        """At each row that `density` was fitted to, its log density without `copies` of that row.

        None if only fitting again would tell.
        """
        if not isinstance(density, KernelEstimate):
            return None
        enough = min(_ROWS_PER_ENTRY * table.dimension**2, _ROWS_FOR_ANY_MATRIX)
        if density.rule and table.dimension > 1 and table.rows < enough:
            return None
        return kernel_left_out(density, copies)


def gaussian_estimate(rows: Sample, bandwidth: Bandwidth, rule: str) -> KernelEstimate:
    """What `kde` gives, without squaring the scales into a matrix, which may overflow."""
    parts = rows, bandwidth, KERNELS["gaussian"], read_domain(rows, None, None, "auto"), None
    return KernelEstimate(parts, _RTOL, rule, rows.coordinates)


def kernel_left_out(density: KernelEstimate, copies: int) -> Floats:
    rows, *rest = density._parts
    if copies == 1 or rows.counts is None:
        return density.loo_logpdf()
    # The same masses in fewer, larger pieces, of which one is left out.
    pieces = rows._replace(counts=np.maximum(rows.counts / copies, 1.0))
    return KernelEstimate((pieces, *rest), density.rtol, None, density._data).loo_logpdf()  # type: ignore[arg-type]


class Given(Recipe):
    """A function of the rows, their weights and their counts."""

    def __init__(self, function: Callable[..., Density], takes_labels: bool = False) -> None:
        self.function, self.takes_labels = function, takes_labels

    def fit(self, table: Table) -> Density:
        if self.takes_labels and table.dimension > 1:
            raise ValueError("A Categorical describes one column. Use IndependentDensity.")
        rows = table.cells() if self.takes_labels else table.numbers()
        return self.function(rows, weights=table.weights, counts=table.counts_if_any)


class ForeignDensity(Density):
    """Another library's fitted `estimator`, whose `score_samples` are log densities.

    A pipeline's are those of transformed rows, and an outlier detector's only rank rows.
    """

    def __init__(self, estimator: Any, dimension: int, columns: Any) -> None:
        self.estimator, self.dimension, self.columns = estimator, dimension, columns
        vars(self)["_normalized"] = not any(
            hasattr(estimator, sign) for sign in ("named_steps", "offset_")
        )

    def __repr__(self) -> str:
        return f"ForeignDensity({self.estimator!r})"

    def _logpdf(self, queries: Floats) -> Floats:
        return np.asarray(self.estimator.score_samples(queries), dtype=np.float64)


def recipe_for(method: Any, table: Table, name: str = "density") -> Recipe:
    """How a user's estimator or family is to be fitted to rows of `table`."""
    if isinstance(method, Recipe):
        return method
    if isinstance(method, Family) or (isinstance(method, type) and hasattr(method, "_whole")):
        return Given(as_family(method).fit, _is_categorical(method))
    if isinstance(method, type) or not hasattr(method, "score_samples"):
        raise TypeError(
            f"{name} must be a density estimator, such as ds.KernelDensity(), or a family, such as "
            f"ds.Gamma, not {method!r}."
        )
    if hasattr(method, "_recipe"):
        return method._recipe(table)
    from sklearn.base import clone

    def fit(rows: Any, weights: Floats | None, counts: Floats | None) -> Density:
        if hasattr(method, "_fit_density"):
            return copy(method)._fit_density(rows, weights, counts)
        return _fit_foreign(clone(method), rows, weights, counts)

    return Given(fit, _is_categorical(getattr(method, "family", None)))


def _is_categorical(family: Any) -> bool:
    return getattr(family, "kind", family) is Categorical


def _fit_foreign(estimator: Any, rows: Any, weights: Any, counts: Any) -> Density:
    from sklearn.utils.validation import has_fit_parameter

    values = rows.values
    require_finite(values, "X", rows.columns)
    if weights is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{type(estimator).__name__} takes no weights. Pass whole numbers.")
    times = 1 if counts is None else counts.astype(np.int64)
    options = {} if weights is None else {"sample_weight": np.repeat(weights, times)}
    estimator.fit(np.repeat(values, times, axis=0), **options)
    return ForeignDensity(estimator, values.shape[1], rows.columns)
