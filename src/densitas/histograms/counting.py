"""One pass over the caller's own memory that bins the rows and checks them as it goes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.prefetch import prefetch
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    lane_numbers,
    load,
    peek,
    select,
    splat,
    store,
    sum_lanes,
)
from densitas.histograms.cells import (
    BLOCK_ROWS,
    VALUES_AHEAD,
    VALUES_PER_CALL,
    Mesh,
    as_block,
    find_cells,
    locate,
)

# Successive rows add to different copies of a small table, so that ties do not wait in line.
_COPIES, _MOST_CELLS_COPIED = 8, 2**9
_MOST_CELLS_IF_CROWDED = 2**14
_NO_MASSES = as_block(np.empty(0))


class Count(NamedTuple):
    """If `is_sound` fails, some value or mass was not finite or a mass was negative."""

    sums: Floats  # the mass in each cell, and last the mass outside
    squares: float  # the sum of the squared masses inside
    is_sound: bool


def count_rows(values: NDArray[Any], masses: NDArray[Any] | None, mesh: Mesh) -> Count:
    """Bin N × D values. The tasks depend on the sizes alone, and so does the rounding."""
    copies = _COPIES if mesh.cells <= _MOST_CELLS_COPIED or _is_crowded(values, mesh) else 1
    # Eight or more tasks where there is work for them, so that threads finish together.
    per_call = min(max(values.size // 8, VALUES_PER_CALL // 4), 2 * VALUES_PER_CALL)
    rows_per_call = BLOCK_ROWS * max(per_call // (values.shape[1] * BLOCK_ROWS), 1)

    def count(start: int, stop: int) -> tuple[Floats, float]:
        sums, squares = np.zeros((mesh.cells + 1 + _COPIES, copies)), 0.0
        for first in range(start, stop, rows_per_call):
            rows = slice(first, min(first + rows_per_call, stop))
            amounts = _NO_MASSES if masses is None else as_block(masses[rows])
            squares += _count(as_block(values[rows]), amounts, *mesh, sums)
        return sums, squares

    # A task has many more rows than cells, which bounds the memory of the partial tables.
    parts = map_ranges(count, len(values), max(rows_per_call, 8 * mesh.cells))
    sums = parts[0][0]
    with np.errstate(over="ignore", invalid="ignore"):
        for part, _ in parts[1:]:
            sums += part
        sums = sums.sum(axis=1) if copies > 1 else sums[:, 0]
    squares = sum(part[1] for part in parts)
    return Count(sums[:-_COPIES], squares, not math.isnan(squares))


def _is_crowded(values: NDArray[Any], mesh: Mesh) -> bool:
    """Whether many rows share few cells, as heavy tails make them. Copies then stay in cache."""
    if mesh.cells > _MOST_CELLS_IF_CROWDED or len(values) < 64 * mesh.cells:
        return False
    probed = np.nan_to_num(values[:: len(values) // 128].astype(np.float64))
    return len(np.unique(find_cells(probed, mesh))) <= 16


@compiled
def _count(
    values: Floats,
    masses: Floats,
    edges: Floats,
    starts: Integers,
    pattern: Floats,
    cells: int,
    is_even: bool,
    sums: Floats,
) -> float:
    """Add to `sums`. Returns the sum of squared masses inside, or NaN for any bad input."""
    mesh = Mesh(edges, starts, pattern, cells, is_even)
    found, ones = np.zeros(BLOCK_ROWS * len(starts), np.int64), np.ones(BLOCK_ROWS)
    length, squares = len(values) // (len(starts) - 1), 0.0
    for first in range(0, length, BLOCK_ROWS):
        rows = min(BLOCK_ROWS, length - first)
        squares += locate(values, first, rows, mesh, found)
        if len(masses):
            squares += _squares_inside(masses, first, rows, found, cells)
            _scatter(found, rows, masses, first, sums)
        else:
            _scatter(found, rows, ones, 0, sums)
    return squares


@inlined
def _scatter(found: Integers, rows: int, masses: Floats, first: int, sums: Floats) -> None:
    if sums.shape[1] == 1:
        _scatter_with_spares(found, rows, masses, first, sums)
        return
    for group in range(rows // _COPIES):
        prefetch(masses, first + group * _COPIES + VALUES_AHEAD)
        for copy in range(_COPIES):
            row = group * _COPIES + copy
            _add(sums, peek(found, row) * _COPIES + copy, peek(masses, first + row))
    for row in range(rows - rows % _COPIES, rows):
        _add(sums, peek(found, row) * _COPIES, peek(masses, first + row))


@inlined
def _scatter_with_spares(
    found: Integers, rows: int, masses: Floats, first: int, sums: Floats
) -> None:
    """In a large table only the first row's cell, likely the busiest, has copies: at the end."""
    busy, spare = peek(found, 0), len(sums) - _COPIES
    for group in range(BLOCK_ROWS // _COPIES):
        prefetch(masses, first + group * _COPIES + VALUES_AHEAD)
        cells = load(found, group * _COPIES, _COPIES)
        store(found, group * _COPIES, select(cells == busy, lane_numbers(_COPIES) + spare, cells))
    for row in range(rows):
        _add(sums, peek(found, row), peek(masses, first + row))
    _add(sums, busy, sum_lanes(load(sums, spare, _COPIES)))
    store(sums, spare, splat(0.0, _COPIES))


@inlined
def _add(sums: Floats, position: int, mass: float) -> None:
    store(sums, position, peek(sums, position) + mass)


@inlined
def _squares_inside(masses: Floats, first: int, rows: int, found: Integers, cells: int) -> float:
    """NaN if a mass is negative or not finite."""
    squares = splat(0.0, LANES)
    for group in range(rows // LANES):
        at = group * LANES
        squares += _square(load(masses, first + at, LANES), load(found, at, LANES) < cells)
    total = sum_lanes(squares)
    for row in range(rows - rows % LANES, rows):
        total += _square(peek(masses, first + row), peek(found, row) < cells)
    return total


@inlined
def _square(mass: Vector, inside: Vector) -> Vector:
    return select((mass >= 0.0) & (mass < math.inf), select(inside, mass * mass, 0.0), math.nan)
