"""The rows that a fitted density owns."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    load,
    max_lanes,
    maximum,
    min_lanes,
    minimum,
    peek,
    splat,
    store,
    sum_lanes,
)
from densitas.core.masses import read_masses
from densitas.core.rows import Columns, read_rows, require_finite

_VALUES_PER_TASK = 2**18
_VALUES_IN_CACHE = 2**12
_COPIED = np.empty((0, 0))


class Sample(NamedTuple):
    """Finite rows of positive mass, copied from the caller's. Nothing may write to the arrays."""

    coordinates: Floats  # (D, N): each column of the table is contiguous
    masses: Floats | None  # see Masses
    counts: Floats | None
    size: float  # the sample size that statistical rules use
    low: Floats  # each column's smallest and largest value
    high: Floats
    columns: Columns

    @property
    def dimension(self) -> int:
        return self.coordinates.shape[0]

    @property
    def rows(self) -> int:
        return self.coordinates.shape[1]


def read_sample(data: Data, weights: Data = None, counts: Data = None, name: str = "X") -> Sample:
    """Check and copy a user's rows. Those of zero weight or count are left out, unread."""
    values, columns = read_rows(data, name)
    masses, repeats, size = read_masses(len(values), weights, counts)
    kept = None if masses is None or masses.all() else (masses > 0).nonzero()[0]
    coordinates, low, high = by_column(values if kept is None else values.take(kept, axis=0))
    if math.isnan(sum(low.tolist())):
        counted = True if masses is None else masses[:, None] > 0
        require_finite(np.where(counted, values.astype(np.float64), 0.0), name, columns)
    if masses is not None and kept is not None:
        masses, repeats = masses.take(kept), None if repeats is None else repeats.take(kept)
    return Sample(coordinates, masses, repeats, size, low, high, columns)


def by_column(values: Floats) -> tuple[Floats, Floats, Floats]:
    """A float64 copy of N × D values as D × N, and each column's range (NaN if not all finite)."""
    rows, dimension = values.shape
    coordinates = np.empty((dimension, rows))

    def copy(start: int, stop: int) -> Floats:
        block, limits = values[start:stop], np.empty((2, dimension))
        if block.strides[0] == block.itemsize:
            # As in a data frame, the columns are contiguous already.
            coordinates[:, start:stop], block = block.T, _COPIED
        _transpose_and_measure(plain(block), coordinates, start, stop - start, limits)
        return limits

    parts = map_ranges(copy, rows, max(_VALUES_PER_TASK // dimension, 64))
    if len(parts) == 1:
        return coordinates, parts[0][0], parts[0][1]
    return coordinates, np.min(parts, axis=(0, 1)), np.max(parts, axis=(0, 1))


@compiled
def _transpose_and_measure(
    block: Floats, coordinates: Floats, start: int, rows: int, limits: Floats
) -> None:
    """Copy `block`, unless it is empty, in pieces that stay in cache, and find their range.

    0·x is NaN unless x is finite, and spoils the range.
    """
    dimension = len(coordinates)
    for axis in range(dimension):
        limits[0, axis], limits[1, axis] = math.inf, -math.inf
    step = max(_VALUES_IN_CACHE // dimension, 32)
    for first in range(0, rows, step):
        count = min(step, rows - first)
        for axis in range(dimension):
            target = axis * coordinates.shape[1] + start + first
            for row in range(count if len(block) else 0):
                store(coordinates, target + row, peek(block, (first + row) * dimension + axis))
            low, high, spoilt = splat(math.inf, LANES), splat(-math.inf, LANES), splat(0.0, LANES)
            whole = count - count % LANES
            for row in range(0, whole, LANES):
                value = load(coordinates, target + row, LANES)
                low, high, spoilt = minimum(value, low), maximum(value, high), spoilt + value * 0.0
            for row in range(whole, count):
                value = splat(peek(coordinates, target + row), LANES)
                low, high, spoilt = minimum(value, low), maximum(value, high), spoilt + value * 0.0
            limits[0, axis] = minimum(min_lanes(low), limits[0, axis]) + sum_lanes(spoilt)
            limits[1, axis] = maximum(max_lanes(high), limits[1, axis])
