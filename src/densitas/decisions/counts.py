"""A kernel estimate of whole numbers."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density
from densitas.decisions.table import Table, distinct
from densitas.families.categorical import Categorical
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.fit import kde

# A Gaussian's mass beyond this many bandwidths underflows.
_REACH = 39
_ROWS_AT_FULL_WIDTH = 10
# The widest kernel that is narrowed, and how far: to one that leaks 3e-4 to each side.
_WIDEST_NARROWED, _NARROWEST = 2.0, 0.25


class CountEstimate(Density):
    """Each row's mass, spread over the nearby whole numbers in the shape of a Gaussian.

    Between whole numbers `logpdf` is interpolated, so a count that was averaged or imputed is
    scored like its neighbours.

    Attributes
    ----------
    smooth : KernelEstimate
        Of whole numbers, perhaps reflected at −½, which maps whole numbers to whole numbers.
    log_total : float
        The logarithm of its sum over the whole numbers.
    """

    discrete = True
    dimension = 1

    def __init__(self, smooth: KernelEstimate) -> None:
        self.smooth, self.columns, self.rtol = smooth, smooth.columns, smooth.rtol
        widths = smooth.bandwidth * (np.ones(1) if smooth.factors is None else smooth.factors)
        masses = None if smooth.factors is None else smooth._row_masses()
        self.log_total = math.log(np.average(_sums_over_whole_numbers(widths), weights=masses))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.smooth,)

    def __repr__(self) -> str:
        return f"CountEstimate(bandwidth={self.smooth.bandwidth:.5g})"

    @cached_property
    def _listed(self) -> Categorical:
        """Every whole number that has any mass."""
        rows, reach = self.smooth._mixture.rows, math.ceil(_REACH * self.smooth.bandwidth)
        least = max(rows.low[0] - reach, self._support()[0, 0])
        numbers = np.arange(int(least), int(rows.high[0]) + reach + 1)
        masses = self.pdf(numbers)
        return Categorical(masses / masses.sum(), numbers)

    def _logpdf(self, queries: Floats) -> Floats:
        return self.smooth._logpdf(queries) - self.log_total

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return self._listed.sample(n, rng)[:, None]

    def _support(self) -> Floats:
        return np.ceil(self.smooth._support()) + 0.0

    def _extent(self) -> Floats:
        return np.round(self.smooth._extent()) + np.array([-0.5, 0.5])

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        return (self._listed.sf if upper else self._listed.cdf)(x)

    def _quantile_anywhere(self, q: Any, upper: bool) -> Any:
        first, last = self._support()[0, :: -1 if upper else 1]
        inner = (self._listed.isf if upper else self._listed.ppf)(q)
        return np.where(q == 0, first, np.where(q == 1, last, inner))

    def _modes(self) -> Floats:
        numbers, masses = self._listed.labels, self._listed.p
        padded = np.pad(masses, 1)
        peaks = np.flatnonzero((masses > padded[:-2]) & (masses >= padded[2:]))
        return numbers[peaks[np.argsort(-masses[peaks], kind="stable")], None]

    def _mean(self) -> Floats:
        return np.array([self._listed.mean()])

    def _covariance(self) -> Floats:
        return np.array([[self._listed.variance()]])

    def _entropy(self) -> Any:
        return self._listed.entropy()


def fit_counts(table: Table, width: float, bounds: Any) -> CountEstimate:
    """A value seen many times needs less help from its neighbours, so its kernel narrows.

    With enough rows the probabilities are then the shares, while the tails stay smooth.
    """
    table = distinct(table)
    factors, weights = None, table.weights
    if width < _WIDEST_NARROWED and table.repeats.max() > _ROWS_AT_FULL_WIDTH:
        factors = ((_ROWS_AT_FULL_WIDTH / table.repeats) ** 0.25).clip(
            min(_NARROWEST / width, 1), 1
        )
        weights = table.masses / table.repeats / _sums_over_whole_numbers(width * factors)
    masses = {"weights": weights, "counts": table.counts}
    return CountEstimate(kde(table.numbers(), width, bounds=bounds, adaptive=factors, **masses))  # type: ignore[arg-type]


def _sums_over_whole_numbers(widths: Floats) -> Floats:
    """Of normal densities centred on one. From a width of 1.5 the sum is 1 to rounding."""
    heights = np.exp(-np.square(np.arange(-14, 15) / widths[:, None]) / 2)
    return np.where(widths < 1.5, heights.sum(axis=1) / (widths * math.sqrt(2 * math.pi)), 1.0)
