"""The cell that each row falls in. As in NumPy, a bin holds its left edge, and the last both."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.bisection import advance
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.prefetch import prefetch
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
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
from densitas.histograms.scanning import BLOCK_ROWS, View, ahead, gather, rows_per_call, view


def find_cells(values: NDArray[Any], mesh: Mesh) -> Integers:
    """The cell of each of N × D finite rows."""
    cells = np.empty(len(values), dtype=np.int64)

    def find(start: int, stop: int) -> None:
        _find_cells(view(values, start, stop), tuple(mesh), cells[start:stop])

    map_ranges(find, len(values), rows_per_call(values))
    return cells


@compiled
def _find_cells(table: View, mesh: Any, cells: Integers) -> None:
    found, spare, buffer = block_memory()
    for first in range(0, len(cells), BLOCK_ROWS):
        rows = min(BLOCK_ROWS, len(cells) - first)
        locate(table, first, rows, mesh, 1, found, spare, buffer)
        for row in range(rows):
            store(cells, first + row, peek(found, row))


@register_jitable
def block_memory() -> tuple[Integers, Integers, Floats]:
    """What `locate` writes to."""
    found, spare = np.empty(BLOCK_ROWS, np.int64), np.empty(BLOCK_ROWS, np.int64)
    return found, spare, np.empty(BLOCK_ROWS)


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
    """Put `spacing` times the cells of a block of rows in `found`. NaN unless all are finite.

    In even bins, it finds the nearest edge by arithmetic and compares with that exactly.
    """
    edges, plan, guides, cells = mesh
    values, outside, spoilt = table[0], cells * spacing, splat(0.0, LANES)
    for axis in range(len(plan)):
        at, later = gather(table, axis, first, rows, buffer), ahead(table, axis, first)
        source, at = (buffer, 0) if at < 0 else (values, at)
        begin, bins, slots = plan[axis, BEGIN], plan[axis, BINS], plan[axis, SLOTS]
        low, high, stride = edges[begin], edges[begin + bins], float(plan[axis, STRIDE] * spacing)
        step, scale = (high - low) / bins, (slots or bins) / (high - low)
        if slots:
            for row in range(0, rows, LANES):
                store(spare, row, slot_of(load(source, at + row, LANES), low, scale, slots))
            guide = plan[axis, GUIDE]
            for row in range(rows):
                store(spare, row, peek(guides, guide + peek(spare, row)))
            advance(spare, rows, plan[axis, REACH], edges, source, at, False)
        for group in range((rows + LANES - 1) // LANES):
            row = group * LANES
            prefetch(values, later + row)
            value = load(source, at + row, LANES)
            if slots:
                # Without AVX-512, this is much quicker than a conversion.
                numbers = from_bits(load(spare, row, LANES) + (to_bits(ROUNDER) - begin)) - ROUNDER
            else:
                nearest = fma(value - low, scale, ROUNDER) - ROUNDER
                is_below = value < even_edge(nearest, low, step)
                numbers = minimum(nearest - select(is_below, 1.0, 0.0), bins - 1.0)
            offset = to_bits(fma(numbers, stride, ROUNDER)) & LOW_BITS
            offset = select((value >= low) & (value <= high), offset, outside)
            if axis:
                offset = minimum(offset + load(found, row, LANES), outside)
            store(found, row, offset)
            spoilt += value * 0.0
    return sum_lanes(spoilt)
