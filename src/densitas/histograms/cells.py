"""The cell that each row falls in. As in NumPy, a bin holds its left edge, and the last both."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.bisection import advance
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.prefetch import prefetch
from densitas._compute.unzip import unzip
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    floor,
    fma,
    from_bits,
    load,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
    to_bits,
)
from densitas.histograms.mesh import (
    BEGIN,
    BINS,
    GUIDE,
    LOW_BITS,
    REACH,
    ROUNDER,
    SLOTS,
    STRIDE,
    Mesh,
    even_edge,
    slot_of,
)
from densitas.histograms.scanning import (
    BLOCK_ROWS,
    View,
    ahead,
    gather,
    rows_per_call,
    view,
)

_PAIR_LANES = 2 * LANES


def find_cells(values: NDArray[Any], mesh: Mesh) -> Integers:
    """The cell of each of N × D finite rows."""
    cells = np.empty(len(values), dtype=np.int64)

    def find(start: int, stop: int) -> None:
        _find_cells(view(values, start, stop), tuple(mesh), cells[start:stop])

    map_ranges(find, len(values), rows_per_call(values))
    return cells


@compiled
def _find_cells(table: View, mesh: Any, cells: Integers) -> None:
    found, spare = np.empty(BLOCK_ROWS, np.int64), np.empty(BLOCK_ROWS, np.int64)
    buffer = np.empty(BLOCK_ROWS)
    for first in range(0, len(cells), BLOCK_ROWS):
        rows = min(BLOCK_ROWS, len(cells) - first)
        locate(table, first, rows, mesh, 1, found, spare, buffer)
        for row in range(rows):
            store(cells, first + row, peek(found, row))


@inlined
def locate(
    table: View,
    first: int,
    rows: int,
    mesh: Any,
    spacing: int,
    found: Integers,
    spare: Integers,
    buffer: Floats,
) -> float:
    """Put `spacing` times the cells of a block of rows in `found`. NaN unless all are finite."""
    edges, plan, guides, cells = mesh
    values, outside, spoilt = table[0], cells * spacing, splat(0.0, LANES)
    if table[3] == 2 and rows == BLOCK_ROWS and not len(guides):
        # Two columns of even bins in C order are common, and need not be copied apart.
        across, down = _axis(mesh, 0, spacing), _axis(mesh, 1, spacing)
        for row in range(0, BLOCK_ROWS, LANES):
            prefetch(values, ahead(table, 0, first) + row)
            x, y = unzip(load(values, 2 * (first + row), _PAIR_LANES))
            cell = fma(_even_bin(x, across), across[5], fma(_even_bin(y, down), down[5], ROUNDER))
            is_inside = _holds(across, x) & _holds(down, y)
            store(found, row, select(is_inside, to_bits(cell) & LOW_BITS, outside))
            spoilt = fma(x, 0.0, fma(y, 0.0, spoilt))
        return sum_lanes(spoilt)
    for column in range(len(plan)):
        at, later = gather(table, column, first, rows, buffer), ahead(table, column, first)
        source, at = (buffer, 0) if at < 0 else (values, at)
        axis, slots = _axis(mesh, column, spacing), plan[column, SLOTS]
        if slots:
            low, scale, guide = axis[0], slots / (axis[1] - axis[0]), plan[column, GUIDE]
            for row in range(0, rows, LANES):
                store(spare, row, slot_of(load(source, at + row, LANES), low, scale, slots))
            for row in range(rows):
                store(spare, row, peek(guides, guide + peek(spare, row)))
            advance(spare, rows, plan[column, REACH], edges, source, at, False)
        # Without AVX-512, adding bits is much quicker than converting integers.
        zero_bits = to_bits(ROUNDER) - plan[column, BEGIN]
        for group in range((rows + LANES - 1) // LANES):
            row = group * LANES
            prefetch(values, later + row)
            value = load(source, at + row, LANES)
            if slots:
                numbers = from_bits(load(spare, row, LANES) + zero_bits) - ROUNDER
            else:
                numbers = _even_bin(value, axis)
            offset = to_bits(fma(numbers, axis[5], ROUNDER)) & LOW_BITS
            offset = select(_holds(axis, value), offset, outside)
            if column:
                offset = minimum(offset + load(found, row, LANES), outside)
            store(found, row, offset)
            spoilt += value * 0.0
    return sum_lanes(spoilt)


@inlined
def _axis(mesh: Any, column: int, spacing: int) -> tuple[float, ...]:
    """The ends, the width of an even bin and its inverse, the last bin, and the stride."""
    edges, plan = mesh[:2]
    begin, bins, stride = plan[column, BEGIN], plan[column, BINS], plan[column, STRIDE] * spacing
    low, high = peek(edges, begin), peek(edges, begin + bins)
    return low, high, (high - low) / bins, bins / (high - low), bins - 1.0, float(stride)


@inlined
def _even_bin(value: Vector, axis: tuple[float, ...]) -> Vector:
    """Find the nearest edge by arithmetic, then compare with it exactly."""
    low, _, step, scale, last, _ = axis
    nearest = floor(fma(value, scale, 0.5 - low * scale))
    return minimum(nearest - select(value < even_edge(nearest, low, step), 1.0, 0.0), last)


@inlined
def _holds(axis: tuple[float, ...], value: Vector) -> Vector:
    return (value >= axis[0]) & (value <= axis[1])
