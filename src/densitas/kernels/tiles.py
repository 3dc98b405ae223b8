"""Sums of a continuous, compact bump at the points of a grid in two or three columns.

Rows are sorted by cell, and each tile of the grid adds up the rows within its reach. Distances are
taken from the tile's corner, so that single precision will do.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import fma, load, maximum, peek, splat, sqrt, store, to_float
from densitas.core.grid import grid_steps
from densitas.core.sample import Sample

# Two columns are laid out as three, of which the first has one point.
_POINTS, _SIDES = 64, {2: (1, 8, 8), 3: (4, 4, 4)}
# Single precision adds up no more rows than this, and may move each bump's height so much.
_RUN, _ROUNDING = 512, 1e-6
# It also loses up to this much of each term, where a mass is subnormal.
_UNDERFLOW = 1e-37
# In nanoseconds of one core.
_PER_ROW, _PER_VISIT, _PER_LINE, _PER_TASK = 8.0, 20.0 / LANES, 4.0, 2e7
_FEWEST_TASKS = 32


class Bump(NamedTuple):
    """A polynomial without a constant in 1 − r², or in 1 − r if `is_pointed`, for r < 1."""

    whiten: Floats  # from steps of the grid to r
    coefficients: Floats  # highest power first, down to the first
    is_pointed: bool

    @property
    def spans(self) -> Floats:
        """How many steps it reaches along each axis."""
        return np.linalg.norm(np.linalg.inv(self.whiten), axis=1)


class _Layout(NamedTuple):
    sizes: Integers
    sides: Integers
    spans: Floats
    whiten: Floats
    is_upright: bool


class _Sorted(NamedTuple):
    """Cell c lies between points c − 1 and c. The outer cells also hold the rows beyond them."""

    rows: Floats  # N × 4: the whitened place, and the mass
    starts: Integers  # of each cell, in C order


def tiles_cost(rows: int, sizes: Integers, bump: Bump) -> float:
    """In nanoseconds of one core."""
    sides = np.array(_SIDES[len(sizes)][-len(sizes) :])
    reached = np.minimum(sides + 2 * bump.spans, sizes + sides)
    per_visit = _PER_VISIT * (0.7 + 0.15 * len(bump.coefficients) + bump.is_pointed)
    lines = sizes.prod() * reached[:-1].prod() / _POINTS
    return rows * (_PER_ROW + reached.prod() / _POINTS * per_visit) + lines * _PER_LINE


def sum_by_tiles(sample: Sample, axes: tuple[Floats, ...], bump: Bump) -> tuple[Floats, float]:
    """Σ mass · bump at each point of the grid, and the most that rounding may add to one."""
    shape, lacking = np.array([len(axis) for axis in axes]), 3 - len(axes)
    whiten = np.zeros((3, 3))
    whiten[lacking:, lacking:] = bump.whiten
    sizes, spans = np.append([1] * lacking, shape), np.append([0.5] * lacking, bump.spans)
    is_upright = bool(np.count_nonzero(whiten) == len(axes))
    layout = _Layout(sizes.astype(np.int64), np.array(_SIDES[len(axes)]), spans, whiten, is_upright)
    by_cell = _sort(sample, axes, layout)
    points: Any = (whiten @ np.indices(_SIDES[len(axes)]).reshape(3, -1)).astype(np.float32)
    form: tuple[Any, bool] = bump.coefficients.astype(np.float32), bump.is_pointed
    sums = np.zeros(layout.sizes)
    tiles, cost = int(np.prod(-(-sizes // layout.sides))), tiles_cost(sample.rows, shape, bump)
    step = tiles // int(max(cost / _PER_TASK, _FEWEST_TASKS if cost > 5e5 else 1)) + 1
    met = map_ranges(lambda *at: _add_tiles(by_cell, layout, points, *form, at, sums), tiles, step)
    return sums.reshape(shape), _ROUNDING * max(met) + _UNDERFLOW * len(by_cell.rows)


def _sort(sample: Sample, axes: tuple[Floats, ...], layout: _Layout) -> _Sorted:
    """A counting sort, which leaves out the rows that reach no grid point."""
    lacking, masses = 3 - len(axes), NO_FLOATS if sample.masses is None else sample.masses
    ruler = np.array([axis[0] for axis in axes]), 1 / grid_steps(axes)
    starts = np.zeros(np.prod(layout.sizes[lacking:] + 1) + 2, np.int64)
    cells = _count(sample.coordinates, *ruler, layout, starts)
    by_cell, columns = _Sorted(np.empty((starts[-1], 4)), starts), np.zeros((len(axes), 4))
    columns[:, :3] = layout.whiten.T[lacking:]
    _place(sample.coordinates, masses, cells, *ruler, columns, by_cell)
    return by_cell


@compiled
def _count(
    points: Floats, origin: Floats, per_unit: Floats, layout: _Layout, starts: Integers
) -> Integers:
    """Each row's cell, or −2. A cell's rows will start at `starts[cell + 1]`."""
    dimension, count = points.shape
    cells: Any = np.zeros(count, np.int32)
    for axis in range(dimension):
        size, span = layout.sizes[axis - dimension], layout.spans[axis - dimension]
        low, scale = origin[axis], per_unit[axis]
        for row in range(count):
            place = (peek(points, axis * count + row) - low) * scale
            cell = peek(cells, row) * (size + 1) + int(min(max(place + 1, 0.0), size))
            is_near = (peek(cells, row) >= 0) & (place > -span) & (place < size - 1 + span)
            store(cells, row, cell if is_near else -2)
    for cell in cells:
        store(starts, cell + 2, peek(starts, cell + 2) + (cell >= 0))
    for at in range(1, len(starts)):
        store(starts, at, peek(starts, at) + peek(starts, at - 1))
    return cells


@compiled
def _place(
    points: Floats,
    masses: Floats,
    cells: Integers,
    origin: Floats,
    per_unit: Floats,
    columns: Floats,
    by_cell: _Sorted,
) -> None:
    dimension, count = points.shape
    for row in range(count):
        if cells[row] < 0:
            continue
        at = peek(by_cell.starts, cells[row] + 1)
        whitened = splat(0.0, 4)
        for axis in range(dimension):
            place = (peek(points, axis * count + row) - origin[axis]) * per_unit[axis]
            whitened = fma(load(columns, 4 * axis, 4), place, whitened)
        store(by_cell.rows, 4 * at, whitened)
        store(by_cell.rows, 4 * at + 3, peek(masses, row) if len(masses) else 1.0)
        store(by_cell.starts, cells[row] + 1, at + 1)


@compiled
def _add_tiles(
    by_cell: _Sorted,
    layout: _Layout,
    points: Floats,
    coefficients: Floats,
    is_pointed: bool,
    span: tuple[int, int],
    sums: Floats,
) -> float:
    """Returns the most mass that a tile met."""
    sizes, sides, spans = layout.sizes, layout.sides, layout.spans
    corner, origin, totals = np.zeros(3, np.int64), np.zeros(3), np.zeros(_POINTS)
    is_solid, heaviest = sides[0] > 1, 0.0
    for tile in range(span[0], span[1]):
        rest, met = tile, 0.0
        for axis in range(2, -1, -1):
            rest, number = divmod(rest, (sizes[axis] + sides[axis] - 1) // sides[axis])
            corner[axis] = number * sides[axis]
        for axis in range(3):
            line = layout.whiten[axis]
            origin[axis] = line[0] * corner[0] + line[1] * corner[1] + line[2] * corner[2]
        top, bottom = _cells_near(layout, corner, 0, spans[0]) if is_solid else (0, 1)
        left, right = _cells_near(layout, corner, 1, spans[1])
        for i in range(top, bottom):
            for j in range(left, right):
                room = 1 - _gap(layout, corner, 0, i) ** 2 - _gap(layout, corner, 1, j) ** 2
                if room <= 0:
                    continue
                first, last = _cells_near(layout, corner, 2, spans[2] * math.sqrt(room))
                base = (i * (sizes[1] + 1) + j) * (sizes[2] + 1)
                stop = peek(by_cell.starts, base + last)
                for start in range(peek(by_cell.starts, base + first), stop, _RUN):
                    run, form = (start, min(start + _RUN, stop)), (is_pointed, is_solid)
                    met += _add_run(by_cell.rows, run, origin, points, coefficients, form, totals)
        heaviest = max(heaviest, met)
        for i in range(min(sides[0], sizes[0] - corner[0]) if met else 0):
            for j in range(min(sides[1], sizes[1] - corner[1])):
                to = ((corner[0] + i) * sizes[1] + corner[1] + j) * sizes[2] + corner[2]
                for k in range(min(sides[2], sizes[2] - corner[2])):
                    store(sums, to + k, peek(totals, (i * sides[1] + j) * sides[2] + k))
        store(totals, 0, splat(0.0, _POINTS))
    return heaviest


@inlined
def _cells_near(layout: _Layout, corner: Integers, axis: int, reach: float) -> tuple[int, int]:
    """The first cell within `reach` steps of the tile, and the one after the last."""
    low, high = (
        peek(corner, axis) + 1 - reach,
        peek(corner, axis) + peek(layout.sides, axis) + reach,
    )
    return int(max(low, 0.0)), int(min(high, peek(layout.sizes, axis))) + 1


@inlined
def _gap(layout: _Layout, corner: Integers, axis: int, cell: int) -> float:
    """From the tile to a cell, in radii. For a tilted bump it counts as none."""
    before = peek(corner, axis) - cell
    steps = max(before, -before - peek(layout.sides, axis), 0) * layout.is_upright
    return steps / peek(layout.spans, axis)


@inlined
def _add_run(
    rows: Floats,
    run: tuple[int, int],
    origin: Floats,
    points: Floats,
    coefficients: Floats,
    form: tuple[bool, bool],
    totals: Floats,
) -> float:
    """Add these rows' bumps to `totals`, and return their mass."""
    (is_pointed, is_solid), total, met = form, splat(np.float32(0), _POINTS), 0.0
    for at in range(4 * run[0], 4 * run[1], 4):
        down = load(points, _POINTS, _POINTS) - (peek(rows, at + 1) - peek(origin, 1))
        across = load(points, 2 * _POINTS, _POINTS) - (peek(rows, at + 2) - peek(origin, 2))
        square = fma(down, down, across * across)
        # Loops, because the compiler would take a branch's work every time.
        for _ in range(is_solid):
            deep = load(points, 0, _POINTS) - (peek(rows, at) - peek(origin, 0))
            square = fma(deep, deep, square)
        for _ in range(is_pointed):
            square = sqrt(square)
        depth, mass = maximum(1.0 - square, 0.0), peek(rows, at + 3)
        value = splat(peek(coefficients, 0), _POINTS)
        for power in range(1, len(coefficients)):
            value = fma(value, depth, peek(coefficients, power))
        total, met = fma(value * mass, depth, total), met + mass
    store(totals, 0, load(totals, 0, _POINTS) + to_float(total))
    return met
