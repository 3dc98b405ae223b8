"""The cell that each row falls in. As in NumPy, a bin holds its left edge, and the last both."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.prefetch import prefetch
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    fma,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
    to_bits,
)
from densitas.core.checks import check_size

MOST_CELLS = 2**26
BLOCK_ROWS = 256
VALUES_PER_CALL = 2**19
VALUES_AHEAD = 1024
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER, _LOW_BITS = 1.5 * 2.0**52, 2**32 - 1
# The rows of Mesh.pattern.
_LOW, _HIGH, _STEP, _SCALE, _LAST_BIN, _STRIDE = range(6)


class Mesh(NamedTuple):
    """Edges laid out for compiled code. Cells count in C order; number `cells` is the outside."""

    edges: Floats  # every column's, end to end
    starts: Integers  # where each column's begin
    pattern: Floats  # each column's constants, repeated until they fill whole vectors
    cells: int
    is_even: bool


def even_edges(low: float, high: float, bins: int) -> Floats:
    """The very values of `numpy.linspace`, which the vector path can recompute."""
    edges = np.arange(bins + 1.0) * ((high - low) / bins) + low
    edges[-1] = high
    return edges


def check_cells(bins: Sequence[int]) -> int:
    cells = math.prod(bins)
    advice = 'Use fewer bins or columns, bins="auto", or ds.kde.'
    check_size(cells, "The histogram", advice, limit=MOST_CELLS)
    return cells


def make_mesh(axes: Sequence[Floats]) -> Mesh:
    cells = stride = check_cells([len(edges) - 1 for edges in axes])
    constants, starts, is_even = [], [0], True
    for edges in axes:
        low, high, bins = float(edges[0]), float(edges[-1]), len(edges) - 1
        step = (high - low) / bins
        stride //= bins
        constants.append((low, high, step, 1 / step, bins - 1, stride))
        starts.append(starts[-1] + len(edges))
        # Rounding must stay well under half a step, so that the nearest edge is a bin's own.
        is_even &= step > max(8 * math.ulp(max(-low, high)), 1e-300)
        is_even = is_even and not np.count_nonzero(edges != even_edges(low, high, bins))
    pattern = np.array(constants * (LANES // math.gcd(LANES, len(axes))), dtype=np.float64).T.copy()
    return Mesh(np.concatenate(axes), np.array(starts), pattern, cells, is_even)


def as_block(values: NDArray[Any]) -> Floats:
    """Flat, read-only float64, copied only if it must be: one signature serves every input."""
    block = np.ascontiguousarray(values, np.float64).reshape(-1)
    block = block if block.flags.aligned else block.copy()
    block.setflags(write=False)
    return block


def find_cells(values: NDArray[Any], mesh: Mesh) -> Integers:
    """The cell of each of N × D finite rows."""
    cells = np.empty(len(values), dtype=np.int64)

    def find(start: int, stop: int) -> None:
        _find_cells(as_block(values[start:stop]), *mesh, cells[start:stop])

    map_ranges(find, len(values), max(VALUES_PER_CALL // values.shape[1], 1))
    return cells


@compiled
def _find_cells(
    values: Floats,
    edges: Floats,
    starts: Integers,
    pattern: Floats,
    cells: int,
    is_even: bool,
    found: Integers,
) -> None:
    mesh, scratch = (
        Mesh(edges, starts, pattern, cells, is_even),
        np.empty(BLOCK_ROWS * len(starts), np.int64),
    )
    for first in range(0, len(found), BLOCK_ROWS):
        rows = min(BLOCK_ROWS, len(found) - first)
        locate(values, first, rows, mesh, scratch)
        for row in range(rows):
            store(found, first + row, peek(scratch, row))


@inlined
def locate(values: Floats, first: int, rows: int, mesh: Mesh, scratch: Integers) -> float:
    """Put the cells of up to BLOCK_ROWS rows at the start of `scratch`. NaN unless all are finite.

    `scratch` has room for D + 1 blocks. In one dimension an offset is already a cell.
    """
    dimension = len(mesh.starts) - 1
    at = 0 if dimension == 1 else BLOCK_ROWS
    if mesh.is_even and rows == BLOCK_ROWS:
        spoilt = _offsets_by_arithmetic(values, first * dimension, mesh, scratch, at)
    else:
        spoilt = _offsets_by_search(values, first, rows, mesh, scratch, at)
    if dimension == 2:  # Constant bounds let the loop vectorise.
        _add_offsets(scratch, BLOCK_ROWS, 2, mesh.cells)
    elif dimension > 2:
        _add_offsets(scratch, rows, dimension, mesh.cells)
    return spoilt


@inlined
def _offsets_by_arithmetic(
    values: Floats, start: int, mesh: Mesh, scratch: Integers, at: int
) -> float:
    """Bin times stride for each value: find the nearest edge, then compare with it exactly."""
    pattern, period = mesh.pattern, mesh.pattern.shape[1]
    groups, spoilt = BLOCK_ROWS * (len(mesh.starts) - 1) // period, splat(0.0, LANES)
    for phase in range(0, period, LANES):
        low = load(pattern, _LOW * period + phase, LANES)
        high = load(pattern, _HIGH * period + phase, LANES)
        step = load(pattern, _STEP * period + phase, LANES)
        scale = load(pattern, _SCALE * period + phase, LANES)
        last_bin = load(pattern, _LAST_BIN * period + phase, LANES)
        stride = load(pattern, _STRIDE * period + phase, LANES)
        for group in range(groups):
            prefetch(values, start + group * period + phase + VALUES_AHEAD)
            value = load(values, start + group * period + phase, LANES)
            nearest = fma(value - low, scale, _ROUNDER) - _ROUNDER
            # The maximum keeps the product from fusing with the sum, which would round otherwise.
            edge = maximum(nearest * step, 0.0) + low
            bins = minimum(select(value < edge, nearest - 1.0, nearest), last_bin)
            inside = (value >= low) & (value <= high)
            offset = to_bits(fma(bins, stride, _ROUNDER)) & _LOW_BITS
            store(scratch, at + group * period + phase, select(inside, offset, mesh.cells))
            spoilt += value * 0.0
    return sum_lanes(spoilt)


@inlined
def _offsets_by_search(
    values: Floats, first: int, rows: int, mesh: Mesh, scratch: Integers, at: int
) -> float:
    """The same by bisection, without branches, and with all rows in step to hide the latency."""
    dimension, spoilt = len(mesh.starts) - 1, 0.0
    for axis in range(dimension):
        begin, end = mesh.starts[axis], mesh.starts[axis + 1] - 1
        source, remaining = first * dimension + axis, end - begin
        for row in range(rows):
            store(scratch, row, begin)
        while remaining > 1:
            half = remaining >> 1
            remaining -= half
            for row in range(rows):
                left = peek(scratch, row)
                passed = peek(values, source + row * dimension) >= peek(mesh.edges, left + half)
                store(scratch, row, left + half * passed)
        low, high, stride = mesh.edges[begin], mesh.edges[end], int(mesh.pattern[_STRIDE, axis])
        for row in range(rows):
            value, offset = (
                peek(values, source + row * dimension),
                (peek(scratch, row) - begin) * stride,
            )
            inside = (value >= low) & (value <= high)
            store(scratch, at + row * dimension + axis, select(inside, offset, mesh.cells))
            spoilt += value * 0.0
    return spoilt


@inlined
def _add_offsets(scratch: Integers, rows: int, dimension: int, cells: int) -> None:
    for row in range(rows):
        total = 0
        for axis in range(dimension):
            total += peek(scratch, BLOCK_ROWS + row * dimension + axis)
        store(scratch, row, minimum(total, cells))
