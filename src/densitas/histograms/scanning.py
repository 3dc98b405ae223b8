"""Reading the caller's own memory a column at a time, in either order, and measuring it."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.prefetch import prefetch
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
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

BLOCK_ROWS = 256
VALUES_AHEAD = 512
_VALUES_IN_CACHE = 2**17
_MOST_VALUES_PER_CALL = 2**20

# Flat values; the rows and the columns; and the steps from one row, and one column, to the next.
View: TypeAlias = tuple[Floats, int, int, int, int]


def flat(values: NDArray[Any]) -> Floats:
    """Read-only float64 in memory order, copied only if it must be: one signature serves all."""
    values = np.asarray(values, np.float64).ravel("K")
    if not values.flags.aligned:
        values = values.copy()
    values.setflags(write=False)
    return values


NO_MASSES = flat(np.empty(0))


def view(values: NDArray[Any], start: int, stop: int) -> View:
    """Some of N × D values, where they are if they are float64 in C or Fortran order."""
    rows, dimension = values.shape
    if dimension == 1:
        return flat(values[start:stop]), stop - start, 1, 1, 0
    if not (values.dtype == np.float64 and values.flags.forc and values.flags.aligned):
        return view(values[start:stop].astype(np.float64), 0, stop - start)
    if values.flags.c_contiguous:
        return flat(values[start:stop]), stop - start, dimension, dimension, 1
    return flat(values)[start:], stop - start, dimension, 1, rows


def rows_per_call(values: NDArray[Any]) -> int:
    """Eight or more calls where there is work for them, so that threads finish together."""
    wanted = _VALUES_IN_CACHE
    if values.size > 8 * wanted and values.dtype == np.float64:
        wanted = min(values.size // 8, _MOST_VALUES_PER_CALL)
    return BLOCK_ROWS * (wanted // (values.shape[1] * BLOCK_ROWS) or 1)


@inlined
def gather(table: View, axis: int, first: int, rows: int, buffer: Floats) -> int:
    """Where a block of one column starts, or −1 if it had to be copied to `buffer`.

    The copy is filled up to whole vectors with its first value.
    """
    values, _, _, row_step, axis_step = table
    start = first * row_step + axis * axis_step
    if row_step == 1 and rows == BLOCK_ROWS:
        return start
    store(buffer, (rows - 1) & -LANES, splat(peek(values, start), LANES))
    for row in range(rows):
        store(buffer, row, peek(values, start + row * row_step))
    return -1


@inlined
def ahead(table: View, axis: int, first: int) -> int:
    """The start of a block of memory to prefetch. Over all columns, these leave none out."""
    row_step, axis_step = table[3:]
    if row_step == 1:
        return first + axis * axis_step + VALUES_AHEAD
    return (first + BLOCK_ROWS) * row_step + axis * BLOCK_ROWS + VALUES_AHEAD


def extremes(values: NDArray[Any]) -> Floats:
    """Each column's smallest and largest value, D × 2. The first is NaN unless all are finite."""

    def measure(start: int, stop: int) -> Floats:
        _extremes(view(values, start, stop), limits := np.empty((values.shape[1], 2)))
        return limits

    parts = map_ranges(measure, len(values), rows_per_call(values))
    if len(parts) == 1:
        return parts[0]
    limits, each = parts[0], np.array(parts)
    limits[:, 0], limits[:, 1] = each[..., 0].min(axis=0), each[..., 1].max(axis=0)
    return limits


@compiled
def _extremes(table: View, limits: Floats) -> None:
    values, length, dimension = table[:3]
    buffer = np.empty(BLOCK_ROWS)
    for axis in range(dimension):
        limits[axis, 0], limits[axis, 1] = math.inf, -math.inf
    for first in range(0, length, BLOCK_ROWS):
        rows = min(BLOCK_ROWS, length - first)
        for axis in range(dimension):
            at, later = gather(table, axis, first, rows, buffer), ahead(table, axis, first)
            source, at = (buffer, 0) if at < 0 else (values, at)
            low, high, spoilt = splat(math.inf, LANES), splat(-math.inf, LANES), splat(0.0, LANES)
            for row in range(0, rows, LANES):
                prefetch(values, later + row)
                value = load(source, at + row, LANES)
                low, high, spoilt = minimum(value, low), maximum(value, high), spoilt + value * 0.0
            limits[axis, 0] = minimum(min_lanes(low), limits[axis, 0]) + sum_lanes(spoilt)
            limits[axis, 1] = maximum(max_lanes(high), limits[axis, 1])


def central_moments(
    values: NDArray[Any], masses: Floats | None, low: float, span: float
) -> tuple[float, float]:
    """The second and third central moments of (`values` − `low`) / `span`, a flat array."""

    def measure(start: int, stop: int) -> tuple[float, float, float, float]:
        amounts = NO_MASSES if masses is None else flat(masses[start:stop])
        return _moments(flat(values[start:stop]), amounts, low, span)

    parts = map_ranges(measure, len(values), _VALUES_IN_CACHE)
    total, _, second, third = parts[0]
    if len(parts) > 1:
        totals, means, seconds, thirds = np.array(parts).T
        total = totals.sum()
        shifts = means - totals @ means / total
        second = float(np.sum(seconds + totals * shifts**2) / total)
        return second, float(np.sum(thirds + 3 * shifts * seconds + totals * shifts**3) / total)
    return second / total, third / total


@compiled
def _moments(
    values: Floats, masses: Floats, low: float, span: float
) -> tuple[float, float, float, float]:
    """The mass, the mean, and the sums of squares and cubes about it, from a second pass."""
    whole, mean, zero = len(values) & -LANES, 0.0, splat(0.0, LANES)
    sums = (0.0, 0.0, 0.0, 0.0)
    for _ in range(2):
        mean += sums[1] / sums[0] if sums[0] else 0.0
        lanes = (zero, zero, zero, zero)
        for row in range(0, whole, LANES):
            weights = load(masses, row, LANES) if len(masses) else zero + 1.0
            lanes = _add_powers(lanes, (load(values, row, LANES) - low) / span - mean, weights)
        sums = (sum_lanes(lanes[0]), sum_lanes(lanes[1]), sum_lanes(lanes[2]), sum_lanes(lanes[3]))
        for row in range(whole, len(values)):
            weight = peek(masses, row) if len(masses) else 1.0
            sums = _add_powers(sums, (peek(values, row) - low) / span - mean, weight)
    return sums[0], mean, sums[2], sums[3]


@inlined
def _add_powers(sums: Any, offset: Vector, mass: Vector) -> Any:
    square = mass * offset * offset
    return sums[0] + mass, sums[1] + mass * offset, sums[2] + square, sums[3] + square * offset
