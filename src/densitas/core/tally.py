"""One column's distinct values, and what their ties say about rounding."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.core.ties import starts_a_value

# An atom has this many times the rows of the values around it, which must be enough to tell.
_ATOM_RATIO = 4
_FEWEST_VALUES_FOR_ATOMS = 8


class Rounding(NamedTuple):
    """All zero for values that are not rounded."""

    step: float
    narrowest: float  # the narrowest kernel that draws no comb
    is_regular: bool  # whether the gaps are even, unlike those between duplicated rows


class Bulk(NamedTuple):
    """Where a column's values lie. One farther than `reach` from `centre` is a stray."""

    centre: float
    span: float
    reach: float


class Tally(NamedTuple):
    """Rising distinct values, with each one's share of the mass and its number of rows."""

    values: Floats
    shares: Floats
    counts: Floats

    @property
    def has_ties(self) -> bool:
        return bool(self.counts.max() > 1)

    def quartile_range(self, size: float) -> float:
        """Between R's default quartiles, each the mean value over the mass of one row in `size`."""
        rows = np.cumsum(self.shares[:-1]) * (size / self.shares.sum())
        lower, upper = (np.clip(rows - level * (size - 1), 0.0, 1.0) for level in (0.25, 0.75))
        # How much of each gap lies between the quartiles. Rounding must not open one.
        between = lower - upper
        return float((np.diff(self.values) * between)[between > 1e-6].sum())

    def without_atoms(self) -> "Tally":
        """Cut each atom, such as the zeros of a zero-inflated column, down to its neighbours.

        The shares then sum to less than 1.
        """
        if len(self.values) < _FEWEST_VALUES_FOR_ATOMS or self.counts.max() <= _ATOM_RATIO:
            return self
        suspects = np.flatnonzero(self.counts > _ATOM_RATIO)
        padded = np.concatenate([np.ones(3), self.counts, np.ones(3)])
        # The second largest of six neighbours, so that one atom does not hide the next.
        usual = np.sort(padded[suspects[:, None] + (0, 1, 2, 4, 5, 6)], axis=1)[:, -2]
        is_atom = self.counts[suspects] > _ATOM_RATIO * usual
        counts = self.counts.copy()
        counts[suspects[is_atom]] = usual[is_atom]
        return Tally(self.values, self.shares * (counts / self.counts), counts)

    def rounding(self) -> Rounding:
        """How the values are rounded. They count as rounded if most rows are tied."""
        tied = self.counts > 1
        if 2 * self.counts[tied].sum() < self.counts.sum():
            return Rounding(0.0, 0.0, is_regular=False)
        nearest = self.nearest_gaps()[tied]
        order = np.argsort(nearest)
        reached = np.cumsum(self.counts[tied][order])
        # Gaps vary after a transform such as a logarithm, and the wide ones make the comb.
        ranks = np.searchsorted(reached, (0.2 * reached[-1], 0.8 * reached[-1]))
        short, step = nearest[order[ranks]].tolist()
        # At 0.7 steps the ripple is 1e-4. A column with only two or three common values would
        # be one blur at that width, and gets as little as a quarter step.
        distances = np.minimum(np.abs(self.values - self.median()), 3 * step)
        deviation = float((distances * self.shares).sum() / self.shares.sum())
        narrowest = min(max(0.65 * deviation, 0.25 * step), 0.7 * step)
        return Rounding(step, narrowest, is_regular=short > 0.4 * step)

    def nearest_gaps(self) -> Floats:
        """The distance from each value to the nearest other."""
        gaps = np.concatenate([[np.inf], self.values[1:] - self.values[:-1], [np.inf]])
        return np.minimum(gaps[:-1], gaps[1:])

    def median(self) -> float:
        """A value with half the mass on either side."""
        reached = np.cumsum(self.shares)
        # Off one half, where equal masses would leave the choice to rounding.
        return float(self.values[np.searchsorted(reached, 0.499_999_7 * reached[-1])])

    def bulk(self) -> Bulk:
        """The middle 90% of the rows, or one gap if those are all equal."""
        reached = np.cumsum(self.counts)
        trimmed = max(reached[-1] // 20, float(reached[-1] > 2))
        first, last = np.searchsorted(reached, (trimmed + 1, reached[-1] - trimmed))
        low, high = float(self.values[first]), float(self.values[last])
        span = high - low or float(self.nearest_gaps()[first])
        # The span of few values is uncertain, so they are given more room.
        return Bulk(low + (high - low) / 2, span, (3 + 40 / len(reached)) * span)

    def deviation(self, bulk: Bulk | None = None) -> float:
        """The root mean square distance from the mean; of all values, or those within `bulk`."""
        values, shares = self.values, self.shares
        if bulk is not None:
            near = np.abs(values - bulk.centre) <= bulk.reach
            values, shares = values[near], shares[near]
        span, shares = float(values[-1] - values[0]), shares / shares.sum()
        offsets = (values - values[shares.argmax()]) / span
        offsets -= (offsets * shares).sum()
        return span * math.sqrt((offsets * offsets * shares).sum())


def tally(sample: Sample, column: int = 0) -> Tally:
    """Sort one column and merge its equal values."""
    values = sample.coordinates[column]
    if sample.masses is None:
        values = np.sort(values)
        starts = np.flatnonzero(starts_a_value(values))
        counts = np.append(starts[1:], len(values)) - starts.astype(np.float64)
        return Tally(values[starts], counts / len(values), counts)
    order = np.argsort(values)
    values = values[order]
    starts = np.flatnonzero(starts_a_value(values))
    masses = np.add.reduceat(sample.masses[order], starts)
    repeats = np.ones(len(values)) if sample.counts is None else sample.counts[order]
    return Tally(values[starts], masses / masses.sum(), np.add.reduceat(repeats, starts))
