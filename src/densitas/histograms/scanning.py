"""Reading the caller's own memory a column at a time, in either order, and measuring it."""

import math
from functools import partial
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
    from_bits,
    load,
    maximum,
    minimum,
    peek,
    splat,
    store,
    sum_lanes,
    to_bits,
)

BLOCK_ROWS = 256
VALUES_AHEAD = 512
_VECTORS_PER_SWEEP = 64
_VALUES_IN_CACHE = 2**17
_MOST_VALUES_PER_CALL = 2**20
# Waking another thread takes about as long as binning half as many values as this.
_MOST_VALUES_UNSHARED = 2**19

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
    if values.size <= _MOST_VALUES_UNSHARED:
        return len(values) or 1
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
    # This is several times quicker than binning, unless the values must be converted.
    if values.size <= _MOST_VALUES_UNSHARED * (4 if values.dtype == np.float64 else 1):
        return _range_extremes(values, 0, len(values))
    parts = map_ranges(partial(_range_extremes, values), len(values), rows_per_call(values))
    limits, each = parts[0], np.array(parts)
    limits[:, 0], limits[:, 1] = each[..., 0].min(axis=0), each[..., 1].max(axis=0)
    return limits


def _range_extremes(values: NDArray[Any], start: int, stop: int) -> Floats:
    _extremes(view(values, start, stop), limits := np.empty((values.shape[1], 2)))
    return limits


@compiled
def _extremes(table: View, limits: Floats) -> None:
    """In C order all columns are one strip, whose lanes come round to the same columns."""
    values, length, dimension, row_step, axis_step = table
    period, size = row_step * LANES, length * row_step
    lows, highs, whole = np.empty(period), np.empty(period), size - size % period
    for strip in range(dimension // row_step):
        start = strip * axis_step
        for at in range(period):
            store(lows, at, peek(values, start + at % row_step))
            store(highs, at, peek(lows, at))
        for first in range(0, whole, _VECTORS_PER_SWEEP * period):
            vectors = minimum(_VECTORS_PER_SWEEP, (whole - first) // period)
            for phase in range(0, period, LANES):
                low, high, spoilt = (
                    load(lows, phase, LANES),
                    load(highs, phase, LANES),
                    splat(0, LANES),
                )
                for vector in range(vectors):
                    prefetch(
                        values,
                        start + first + (phase * vectors + vector * LANES) + 2 * VALUES_AHEAD,
                    )
                    value = load(values, start + first + phase + vector * period, LANES)
                    low, high = minimum(value, low), maximum(value, high)
                    spoilt |= to_bits(value - value)
                store(lows, phase, low + from_bits(spoilt))
                store(highs, phase, high)
        for at in range(size - whole):
            last = peek(values, start + whole + at)
            store(lows, at, minimum(last, peek(lows, at)) + (last - last))
            store(highs, at, maximum(last, peek(highs, at)))
        for axis in range(row_step):
            least, most = math.inf, -math.inf
            for at in range(axis, period, row_step):
                least = minimum(peek(lows, at), least) + peek(lows, at) * 0.0
                most = maximum(peek(highs, at), most)
            store(limits, 2 * (strip + axis), least)
            store(limits, 2 * (strip + axis) + 1, most)


def central_moments(
    values: NDArray[Any], masses: Floats | None, origin: float, span: float
) -> tuple[float, float]:
    """The second and third central moments of (`values` − `origin`) / `span`, a flat array."""

    def measure(start: int, stop: int) -> tuple[float, float, float, float]:
        amounts = NO_MASSES if masses is None else flat(masses[start:stop])
        return _moments(flat(values[start:stop]), amounts, origin, span)

    parts = map_ranges(measure, len(values), rows_per_call(values[:, None]))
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
    values: Floats, masses: Floats, origin: float, span: float
) -> tuple[float, float, float, float]:
    """The mass, the mean, and the sums of squares and cubes about it, from a second pass."""
    whole, mean, zero = len(values) & -LANES, 0.0, splat(0.0, LANES)
    sums = (0.0, 0.0, 0.0, 0.0)
    for _ in range(2):
        mean += sums[1] / sums[0] if sums[0] else 0.0
        lanes = (zero, zero, zero, zero)
        for row in range(0, whole, LANES):
            weights = load(masses, row, LANES) if len(masses) else zero + 1.0
            lanes = _add_powers(lanes, (load(values, row, LANES) - origin) / span - mean, weights)
        sums = (sum_lanes(lanes[0]), sum_lanes(lanes[1]), sum_lanes(lanes[2]), sum_lanes(lanes[3]))
        for row in range(whole, len(values)):
            weight = peek(masses, row) if len(masses) else 1.0
            sums = _add_powers(sums, (peek(values, row) - origin) / span - mean, weight)
    return sums[0], mean, sums[2], sums[3]


@inlined
def _add_powers(sums: Any, offset: Vector, mass: Vector) -> Any:
    square = mass * offset * offset
    return sums[0] + mass, sums[1] + mass * offset, sums[2] + square, sums[3] + square * offset
