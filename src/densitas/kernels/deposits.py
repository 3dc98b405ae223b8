"""Share each row's mass between the cells around it, in one or two columns.

The shares depend only on the row's phase: how far the kernel's near end is from the next cell edge.
They are tabulated by phase, and interpolated for each row.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import sum_ranges
from densitas._compute.vectors import (
    Vector,
    floor,
    fma,
    lane_numbers,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
    to_integer,
)
from densitas.core.grid import grid_steps
from densitas.core.sample import Sample

_WIDTH, _BLOCK = 8, 256
_MOST_TASKS, _MOST_VALUES, _FEWEST_VECTORS_PER_TASK = 8, 2**24, 2**18


class Footprint(NamedTuple):
    """A kernel's mass below each node of an even table that reaches `radii` to either side."""

    below: Floats
    radii: list[float]
    phases: list[int]  # intervals between the phases that are tabulated, along each axis


class _Axis(NamedTuple):
    start: float  # a row here has the near end of its kernel on the grid's first edge
    cells_per_unit: float
    phases_per_cell: float
    phases: int  # from the last on, the kernel lies in one cell
    run: int  # the most cells that a kernel touches
    cells: int


def deposit_cost(rows: int, spans: Floats) -> float:
    """In nanoseconds of one core, for a kernel so many steps wide along each of two axes."""
    return rows * (4 + 2.5 * math.ceil(spans[0] + 1) * math.ceil((spans[1] + 1) / _WIDTH))


def deposit(sample: Sample, footprint: Footprint, axes: tuple[Floats, ...]) -> Floats:
    """The mass in the cell centred on each grid point."""
    table, inner = footprint.below.reshape(-1), 1
    layout: list[_Axis] = []
    for at, step in reversed(list(enumerate(grid_steps(axes).tolist()))):
        radius, phases, nodes = footprint.radii[at], footprint.phases[at], footprint.below.shape[at]
        share = min(step / (2 * radius), 1.0)
        start, run = float(axes[at][0]) - step / 2 + radius, math.ceil(1 / share) + 1
        per_cell = min(phases * max(step / (2 * radius), 1.0), 1e300)
        layout.insert(0, _Axis(start, 1 / step, per_cell, phases, run, len(axes[at])))
        outer = math.prod(footprint.below.shape[:at])
        table = _by_phase(table, (outer, nodes, inner), share * (nodes - 1), phases, run)
        inner *= (phases + 1) * run
    masses = NO_FLOATS if sample.masses is None else sample.masses
    cells, vectors = layout[-1].cells, -(-layout[-1].run // _WIDTH)

    def on_line(start: int, stop: int) -> Floats:
        return _on_line(sample.coordinates, masses, (start, stop), layout[0], table)

    def on_plane(start: int, stop: int) -> Floats:
        totals = np.zeros((layout[0].cells, cells + 2 * _WIDTH))
        _on_plane(sample.coordinates, masses, (start, stop), (layout[0], layout[1]), table, totals)
        return totals[:, _WIDTH:-_WIDTH]

    tasks = min(_MOST_TASKS, _MOST_VALUES // (_WIDTH * math.prod(map(len, axes))) + 1)
    per_row = vectors * (2 * layout[0].run if len(axes) == 2 else 1)
    step = max(sample.rows // tasks, _FEWEST_VECTORS_PER_TASK // per_row) + 1
    return sum_ranges(on_line if len(axes) == 1 else on_plane, sample.rows, step)


@compiled
def _by_phase(
    below: Floats, shape: tuple[int, int, int], stride: float, phases: int, run: int
) -> Floats:
    """Swap the middle axis, of nodes, for two: the phase, and cells `stride` nodes long."""
    outer, nodes, inner = shape
    # With room for the last vector.
    table, to = np.zeros(outer * (phases + 1) * run * inner + _WIDTH), 0
    for line in range(0, outer * nodes, nodes):
        for phase in range(phases + 1):
            last, before = line * inner, 0.0
            for cell in range(run):
                place = minimum((phase / phases + cell) * stride, nodes - 1.0)
                node = minimum(to_integer(place), nodes - 2)
                at, share = (line + node) * inner, place - node
                for k in range(inner):
                    upper = _between(below, at + k, inner, share)
                    store(
                        table, to + k, maximum(upper - _between(below, last + k, inner, before), 0)
                    )
                last, before, to = at, share, to + inner
    return table


@inlined
def _between(values: Floats, at: int, apart: int, share: float) -> float:
    return fma(peek(values, at + apart) - peek(values, at), share, peek(values, at))


@inlined
def _locate(
    axis: _Axis, points: Floats, span: tuple[int, int], places: Integers, shares: Floats
) -> None:
    """For a block of rows: the first cell that each touches, its phase, and the way to the next."""
    for row in range(span[1] - span[0]):
        place = (peek(points, span[0] + row) - axis.start) * axis.cells_per_unit
        place = minimum(maximum(place, -axis.run), axis.cells)
        cell = floor(place)
        phase = minimum((cell + 1 - place) * axis.phases_per_cell, axis.phases)
        whole = floor(minimum(phase, axis.phases - 1))
        store(places, row, to_integer(cell))
        store(places, _BLOCK + row, to_integer(whole))
        store(shares, row, phase - whole)


@inlined
def _blend(table: Floats, at: int, next_phase: int, share: float) -> Vector:
    near = load(table, at, _WIDTH)
    return fma(load(table, at + next_phase, _WIDTH) - near, share, near)


@compiled
def _on_line(
    points: Floats, masses: Floats, span: tuple[int, int], axis: _Axis, table: Floats
) -> Floats:
    """Many rows are first gathered by cell and phase. Runs are kept by their first cell, because
    overlapping vector stores would stall on each other.
    """
    places, shares = np.empty(2 * _BLOCK, np.int64), np.empty(_BLOCK)
    run, phases, firsts = axis.run, axis.phases + 1, axis.cells + axis.run + 1
    room, is_lower = (run + _WIDTH - 1) // _WIDTH * _WIDTH, lane_numbers(2) == 0
    slopes, heights = select(is_lower, -1.0, 1.0), select(is_lower, 1.0, 0.0)
    runs, totals = np.zeros(firsts * room), np.zeros(axis.cells)
    gathered = np.zeros(firsts * phases if firsts * phases < span[1] - span[0] else 0)
    for first in range(span[0], span[1], _BLOCK):
        count = min(_BLOCK, span[1] - first)
        _locate(axis, points, (first, first + count), places, shares)
        for row in range(count if len(gathered) else 0):
            to = (peek(places, row) + run) * phases + peek(places, _BLOCK + row)
            mass = peek(masses, first + row) if len(masses) else 1.0
            both = fma(slopes, peek(shares, row), heights)
            store(gathered, to, fma(both, mass, load(gathered, to, 2)))
        for k in range(0, 0 if len(gathered) else run, _WIDTH):
            for row in range(count):
                added = _blend(table, peek(places, _BLOCK + row) * run + k, run, peek(shares, row))
                to = (peek(places, row) + run) * room + k
                mass = peek(masses, first + row) if len(masses) else 1.0
                store(runs, to, fma(added, mass, load(runs, to, _WIDTH)))
    for cell in range(len(gathered) // phases):
        for k in range(0, run, _WIDTH):
            added = splat(0.0, _WIDTH)
            for phase in range(phases):
                mass = peek(gathered, cell * phases + phase)
                added = fma(load(table, phase * run + k, _WIDTH), mass, added)
            store(runs, cell * room + k, added)
    for cell in range(axis.cells):
        for k in range(run):
            store(totals, cell, peek(totals, cell) + peek(runs, (cell - k + run) * room + k))
    return totals


@compiled
def _on_plane(
    points: Floats,
    masses: Floats,
    span: tuple[int, int],
    axes: tuple[_Axis, _Axis],
    table: Floats,
    totals: Floats,
) -> None:
    tops, downs = np.empty(2 * _BLOCK, np.int64), np.empty(_BLOCK)
    lefts, rights = np.empty(2 * _BLOCK, np.int64), np.empty(_BLOCK)
    lines, run, rows = axes[0].run, axes[1].run, points.shape[1]
    per_line = (axes[1].phases + 1) * run
    for first in range(span[0], span[1], _BLOCK):
        count = min(_BLOCK, span[1] - first)
        _locate(axes[0], points, (first, first + count), tops, downs)
        _locate(axes[1], points, (rows + first, rows + first + count), lefts, rights)
        for row in range(count):
            mass = peek(masses, first + row) if len(masses) else 1.0
            top, left, right = peek(tops, row), peek(lefts, row), peek(rights, row)
            corner = peek(tops, _BLOCK + row) * lines * per_line + peek(lefts, _BLOCK + row) * run
            for cell in range(max(-left, 0) & -_WIDTH, min(run, axes[1].cells - left), _WIDTH):
                # The lanes past the run's end hold the next phase.
                weights = select(lane_numbers(_WIDTH) < run - cell, mass, 0.0)
                for line in range(max(-top, 0), min(lines, len(totals) - top)):
                    at = corner + line * per_line + cell
                    near = _blend(table, at, run, right)
                    far = _blend(table, at + lines * per_line, run, right)
                    to = (top + line) * totals.shape[1] + _WIDTH + left + cell
                    added = fma(far - near, peek(downs, row), near)
                    store(totals, to, fma(added, weights, load(totals, to, _WIDTH)))
