"""Several columns made ready for a rule: standardised, without strays, each row once."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.sample import Sample
from densitas.core.subsample import thin
from densitas.core.tally import Tally, tally

_VALUES_TALLIED, _VALUES_KEPT = 2**19, 2**17
_FEWEST_ROWS, _MOST_ROWS_TALLIED, _MOST_ROWS_KEPT = 2**12, 2**16, 2**14
_SAME_ROW = 3e-14
# A tail is followed this many times as far as the bulk reaches.
_TAIL_REACH = 5.0


class Table(NamedTuple):
    """Distinct rows, in an order that does not depend on the caller's. Lengths are in `units`."""

    points: Floats  # (D, n), centred
    shares: Floats  # of the mass; they sum to 1
    counts: Floats  # the rows that each point stands for
    fraction: float  # of the sample's size that these rows amount to
    # One for each column:
    units: Floats  # in data units
    narrowest: Floats  # the least width that hides the rounding
    steps: Floats  # of the lattice that the values lie on, or 0
    tails: Floats  # the least width that bridges the gaps in the tails

    def with_columns(self, kept: Integers) -> "Table":
        """The same rows with only some columns."""
        return Table(self.points[kept], *self[1:4], *(lengths[kept] for lengths in self[4:]))


def read_table(sample: Sample) -> Table:
    """At most some thousands of `sample`'s rows, and what more of them say of each column."""
    many = thin(sample, _rows(_VALUES_TALLIED, _MOST_ROWS_TALLIED, sample))
    summaries = []
    for column in range(sample.dimension):
        seen = tally(many, column)
        seen = seen if len(seen.values) > 1 else tally(sample, column)
        summaries.append(_summarise(seen, sample.dimension))
    centres, units, reaches, *lengths = np.array(summaries).T

    part = thin(sample, _rows(_VALUES_KEPT, _MOST_ROWS_KEPT, sample))
    masses = np.ones(part.rows) if part.masses is None else part.masses
    counts = np.ones(part.rows) if part.counts is None else part.counts
    size = sample.size if part is sample else masses.sum() ** 2 / (masses**2 / counts).sum()
    offsets, reach = part.coordinates - centres[:, None], reaches[:, None]
    near = np.flatnonzero((np.abs(offsets) <= reach).all(axis=0))
    if 2 * masses[near].sum() < masses.sum():
        # So many columns have strays that few rows have none.
        offsets, near = np.clip(offsets, -reach, reach), np.arange(part.rows)
    points = offsets.take(near, axis=1) / units[:, None]
    points, masses, counts = _merge_equal_rows(points, masses[near], counts[near])
    # A much repeated row is an atom, and would fit the kernel to itself alone.
    usual = np.minimum(counts, 2 * np.sort(counts)[int(0.98 * (len(counts) - 1))])
    masses *= usual / counts
    shares = np.maximum(masses / masses.sum(), 1e-200)
    points -= (points * shares).sum(axis=1)[:, None]
    return Table(points, shares, usual, min(size / sample.size, 1.0), units, *(lengths / units))


def _rows(values: int, most: int, sample: Sample) -> int:
    return min(max(values // sample.dimension, _FEWEST_ROWS), most)


def _merge_equal_rows(points: Floats, masses: Floats, counts: Floats) -> tuple[Floats, ...]:
    """Equal rows meet when sorted along a direction that no lattice lines up with."""
    keys = np.einsum("a,an->n", np.sin(np.arange(1.0, len(points) + 1) ** 2), points)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-math.inf) > _SAME_ROW)
    sums = (np.add.reduceat(each[order], starts) for each in (masses, counts))
    return points.take(order[starts], axis=1), *sums


def _summarise(column: Tally, dimension: int) -> tuple[float, ...]:
    """The bulk's centre, span and reach, then the column's `narrowest`, `steps` and `tails`."""
    smooth = column.without_atoms()
    step, narrowest, is_regular = smooth.rounding()
    if dimension > 2:
        # Likelihood pays for width in every column, and no picture shows the ripple of 1.4%.
        narrowest = min(narrowest, step / 2)
    gaps = column.nearest_gaps()
    tail = _tail_width(column, gaps) if dimension > 1 else 0.0
    return *smooth.bulk(), max(narrowest, gaps.min() / 4), step * is_regular, tail


def _tail_width(column: Tally, gaps: Floats) -> float:
    """The root mean square distance from a new value to the nearest seen.

    The likelihood calls for at least this width, but the rare rows that show it are missing from
    a subsample, or are left out as strays lest they widen the other columns too.
    """
    # Counting each value once lets a tail stand out from a heavily tied core.
    centre, span, reach = column._replace(counts=np.ones(len(gaps))).bulk()
    distances = np.abs(column.values - centre)
    lone = np.flatnonzero((column.counts == 1) & (distances <= _TAIL_REACH * reach))
    if not len(lone):
        return 0.0
    # A new extreme is as likely as any one row. In a heavy tail it overshoots by the tail's length.
    last = lone[distances[lone].argmax()]
    overshoot = max(distances[last] / span - 1, 0.0) ** 2 * column.shares[last]
    return span * math.sqrt(((gaps[lone] / span) ** 2 * column.shares[lone]).sum() + overshoot)
