"""One pass over the caller's own memory that bins the rows and checks them as it goes."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.prefetch import prefetch
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    fma,
    lane_numbers,
    load,
    min_lanes,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
)
from densitas.histograms.cells import locate
from densitas.histograms.mesh import Mesh
from densitas.histograms.scanning import (
    BLOCK_ROWS,
    NO_MASSES,
    VALUES_AHEAD,
    View,
    ahead,
    flat,
    rows_per_call,
    view,
)

# Successive rows add to different copies of a small table, so that ties do not wait in line.
_COPIES, _MOST_CELLS_COPIED = 8, 2**9
_MOST_CELLS_IF_CROWDED = 2**14


def count_rows(
    values: NDArray[Any], masses: NDArray[Any] | None, mesh: Mesh
) -> tuple[Floats, float]:
    """The mass in each cell and last outside; and the sum of the squared masses inside.

    That sum is NaN if a value is not finite or a mass is negative, and is not finite if a mass is
    not. The tasks depend on the sizes alone, and so does the rounding.
    """
    step = rows_per_call(values)
    if len(values) <= step:
        return _count_range(values, masses, mesh, step, 0, len(values))
    count = partial(_count_range, values, masses, mesh, step)
    # A task has many more rows than cells, which bounds the memory of the partial tables.
    (sums, squares), *others = map_ranges(count, len(values), max(step, 8 * mesh.cells))
    for more_sums, more_squares in others:
        with np.errstate(over="ignore", invalid="ignore"):
            sums += more_sums
        squares += more_squares
    return sums, squares


def _count_range(
    values: NDArray[Any], masses: NDArray[Any] | None, mesh: Mesh, step: int, start: int, stop: int
) -> tuple[Floats, float]:
    sums, squares = np.zeros(mesh.cells + 1 + _COPIES), 0.0
    for first in range(start, stop, step):
        last = min(first + step, stop)
        amounts = NO_MASSES if masses is None else flat(masses[first:last])
        squares += _count(view(values, first, last), amounts, tuple(mesh), sums)
    return sums[:-_COPIES], squares


@compiled
def _count(table: View, masses: Floats, mesh: Any, sums: Floats) -> float:
    length, cells = table[1], mesh[3]
    may_copy = cells <= _MOST_CELLS_IF_CROWDED and length > 8 * cells
    copies = np.empty((cells + 1) * _COPIES * may_copy)
    found, spare = np.empty(BLOCK_ROWS, np.int64), np.empty(BLOCK_ROWS, np.int64)
    buffer, squares, spacing = np.empty(BLOCK_ROWS), 0.0, 1
    for first in range(0, length, BLOCK_ROWS):
        rows = minimum(BLOCK_ROWS, length - first)
        squares += locate(table, first, rows, mesh, spacing, found, spare, buffer)
        if first == 0 and len(copies) and (cells <= _MOST_CELLS_COPIED or _is_crowded(found, rows)):
            spacing = _COPIES
            for at in range(len(copies)):
                store(copies, at, 0.0)
            for row in range(rows):
                store(found, row, peek(found, row) * _COPIES)
        block = rows, masses, first, table[0], ahead(table, table[2] - 1, first)
        if spacing > 1:
            squares += _scatter(found, block, cells * _COPIES, copies, 1)
        else:
            squares += _scatter_with_spares(found, spare, block, cells, sums)
    for cell in range(cells + 1 if spacing > 1 else 0):
        _add(sums, cell, sum_lanes(load(copies, cell * _COPIES, _COPIES)))
    return squares


@inlined
def _is_crowded(found: Integers, rows: int) -> bool:
    """Whether the rows share a few cells, as heavy tails make them. Copies then stay in cache."""
    repeats = 0
    for row in range(1, rows):
        repeats += peek(found, row) == peek(found, row - 1)
    return 8 * repeats > rows


@inlined
def _scatter(found: Integers, block: Any, outside: int, sums: Floats, shift: int) -> float:
    """Add each row's mass, `shift` places on from the row before. Returns the squares inside.

    It also fetches values for a later block, so that the memory is never idle.
    """
    rows, masses, first, values, later = block
    whole, squares, least = rows & -_COPIES, splat(0.0, _COPIES), splat(0.0, _COPIES)
    if len(masses):
        for row in range(0, whole, _COPIES):
            prefetch(masses, first + row + VALUES_AHEAD)
            prefetch(values, later + row)
            mass, is_inside = (
                load(masses, first + row, _COPIES),
                load(found, row, _COPIES) != outside,
            )
            squares, least = fma(select(is_inside, mass, 0.0), mass, squares), minimum(mass, least)
            for copy in range(_COPIES):
                _add(sums, peek(found, row + copy) + copy * shift, peek(masses, first + row + copy))
    else:
        for row in range(0, whole, _COPIES):
            prefetch(values, later + row)
            for copy in range(_COPIES):
                _add(sums, peek(found, row + copy) + copy * shift, 1.0)
    total, lowest = sum_lanes(squares), min_lanes(least)
    for row in range(whole, rows):
        _add(sums, peek(found, row), peek(masses, first + row) if len(masses) else 1.0)
        if len(masses):
            last = peek(masses, first + row)
            total += last * last if peek(found, row) != outside else 0.0
            lowest = minimum(last, lowest)
    return math.nan if lowest < 0 else total


@inlined
def _scatter_with_spares(
    found: Integers, moved: Integers, block: Any, outside: int, sums: Floats
) -> float:
    """In a large table only the first row's cell, likely the busiest, has copies: at the end."""
    (rows, masses), spare = block[:2], len(sums) - _COPIES
    # The squares must still tell the rows outside, so those keep their own cell.
    busy = spare if peek(found, 0) == outside and len(masses) else peek(found, 0)
    # Not in place: that would compile to masked stores, which are slow.
    for row in range(0, rows, LANES):
        cells = load(found, row, LANES)
        store(moved, row, select(cells == busy, lane_numbers(LANES) + spare, cells))
    squares = _scatter(moved, block, outside, sums, 0)
    _add(sums, busy, sum_lanes(load(sums, spare, _COPIES)))
    store(sums, spare, splat(0.0, _COPIES))
    return squares


@inlined
def _add(sums: Floats, position: int, mass: float) -> None:
    store(sums, position, peek(sums, position) + mass)
