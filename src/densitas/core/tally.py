"""One column's distinct values, and what their ties say about rounding."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.sorting import sort, sort_with_order
from densitas.core import tally_scans
from densitas.core.sample import Sample
from densitas.core.ties import remove_noise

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
        return self._most_rows > 1

    @property
    def _most_rows(self) -> float:
        return float(self.counts[self.counts.argmax()])

    def quartile_range(self, size: float) -> float:
        """Between R's default quartiles, each the mean value over the mass of one row in `size`."""
        return tally_scans.quartile_range(self.values, self.shares, float(size))

    def without_atoms(self) -> "Tally":
        """Cut each atom, such as the zeros of a zero-inflated column, down to its neighbours.

        The shares then sum to less than 1.
        """
        if len(self.values) < _FEWEST_VALUES_FOR_ATOMS or self._most_rows <= tally_scans.ATOM_RATIO:
            return self
        shares, counts = self.shares.copy(), self.counts.copy()
        tally_scans.cut_atoms(self.counts, shares, counts)
        return Tally(self.values, shares, counts)

    def rounding(self) -> Rounding:
        """How the values are rounded. They count as rounded if most rows are tied."""
        if not self.has_ties:
            return Rounding(0.0, 0.0, is_regular=False)
        short, step, deviation = tally_scans.tied_gaps(*self)
        # At 0.7 steps the ripple is 1e-4. A column with only two or three common values would
        # be one blur at that width, and gets as little as a quarter step.
        narrowest = min(max(0.65 * deviation, 0.25 * step), 0.7 * step)
        return Rounding(step, narrowest, is_regular=short > 0.4 * step)

    def nearest_gaps(self) -> Floats:
        """The distance from each value to the nearest other."""
        gaps = np.concatenate([[np.inf], self.values[1:] - self.values[:-1], [np.inf]])
        return np.minimum(gaps[:-1], gaps[1:])

    def median(self) -> float:
        """A value with half the mass on either side."""
        return float(self.values[tally_scans.median_position(self.shares)])

    def bulk(self) -> Bulk:
        """The middle 90% of the rows, or one gap if those are all equal."""
        first, last = tally_scans.middle_rows(self.counts)
        low, high = float(self.values[first]), float(self.values[last])
        span = high - low or float(self.nearest_gaps()[first])
        # The span of few values is uncertain, so they are given more room.
        return Bulk(low + (high - low) / 2, span, (3 + 40 / len(self.values)) * span)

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
    # One allocation: fresh memory for each array would cost more than the sort.
    memory = np.empty((3, sample.rows))
    values, shares, counts = memory[0], memory[1], memory[2]
    values[:] = sample.coordinates[column]
    if sample.masses is None:
        sort(values, counts)
        counts.fill(1.0)
        masses = counts
    else:
        order = sort_with_order(values, counts)
        masses = sample.masses.take(order, out=shares, mode="clip")
        counts[:] = 1.0 if sample.counts is None else sample.counts.take(order)
    kept, total = tally_scans.merge_equal(values, masses, counts)
    if remove_noise(values[:kept]):
        kept, total = tally_scans.merge_equal(values[:kept], masses, counts)
    return Tally(values[:kept], np.divide(masses[:kept], total, shares[:kept]), counts[:kept])
