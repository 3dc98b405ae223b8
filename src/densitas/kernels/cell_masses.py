"""The mass of a kernel estimate in each cell of a coarse grid, in one or two columns.

The mass that one row gives to the cells around it depends only on its phase: how far the kernel's
near end is from the next cell edge. It is tabulated by phase, and interpolated for each row.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import (
    Vector,
    floor,
    fma,
    load,
    maximum,
    minimum,
    peek,
    store,
    to_integer,
)
from densitas.core.checks import check_size
from densitas.core.grid import grid_points, grid_steps
from densitas.core.sample import Sample, read_sample
from densitas.kernels.scale import Bandwidth, Frame
from densitas.kernels.shapes import CONE, DOME, EXPONENTIAL, GAUSSIAN, Kernel
from densitas.kernels.sums.planner import log_heights

_WIDTH = 8
# The table leaves out this much of a kernel's mass.
_TAIL = 1e-4
_GAUSSIAN_RADIUS = 4.1
# Table steps in one standard deviation. Interpolation then errs by under 1/(12·20²) per axis.
_GAUSSIAN_STEPS = 20
# Kinks and jumps err in proportion to the step, not to its square.
_OTHER_STEPS = {1: 4000, 2: 500}
# In two columns, where the table is costly, a kernel without a jump makes do with fewer.
_CONTINUOUS_STEPS = {EXPONENTIAL: 24, DOME: 100, CONE: 100}
_LONGEST_TABLE = {1: 2**20, 2: 1400}
_MOST_TABLE_VALUES = 2**24
_MOST_TASKS = 8


class _Axis(NamedTuple):
    start: float  # a row here has the near end of its kernel on the grid's first edge
    cells_per_unit: float
    phases_per_cell: float
    last_phase: float  # from here on the kernel lies in one cell
    cells: int


def cell_masses(
    sample: Sample, bandwidth: Bandwidth, kernel: Kernel, axes: tuple[Floats, ...]
) -> Floats:
    """The share of all the mass in the cell centred on each grid point."""
    steps = grid_steps(axes)
    per_step, halves = _size_table(bandwidth, kernel, steps)
    pitches = steps / per_step
    table = _stencils(_kernel_masses(bandwidth, kernel, pitches, halves), per_step)
    layout = [
        _Axis(axis[0] - step / 2 + half * pitch, 1 / step, k, min(k, 2 * half), len(axis))
        for axis, step, pitch, k, half in zip(axes, steps, pitches, per_step, halves, strict=True)
    ]
    masses = NO_FLOATS if sample.masses is None else sample.masses
    cells, run = layout[-1].cells, table.shape[-1]

    def on_line(start: int, stop: int) -> Floats:
        # Kept by first cell, because overlapping vector stores would stall on each other.
        runs = np.zeros((cells + run + 1, run))
        _deposit_on_line(sample.coordinates, masses, (start, stop), layout[0], table, runs)
        return sum((runs[run - k : run - k + cells, k] for k in range(run)), np.zeros(cells))

    def on_plane(start: int, stop: int) -> Floats:
        totals = np.zeros((layout[0].cells, cells + 2 * _WIDTH))
        _deposit_on_plane(
            sample.coordinates, masses, (start, stop), (layout[0], layout[1]), table, totals
        )
        return totals[:, _WIDTH:-_WIDTH]

    tasks = min(_MOST_TASKS, _MOST_TABLE_VALUES // (_WIDTH * math.prod(map(len, axes))) + 1)
    step = max(sample.rows // tasks + 1, 2**12)
    totals = np.sum(map_ranges(on_line if len(axes) == 1 else on_plane, sample.rows, step), axis=0)
    return totals / (masses.sum() or sample.rows)


def _size_table(bandwidth: Bandwidth, kernel: Kernel, steps: Floats) -> tuple[Floats, Floats]:
    """For each axis, the table's cells in one step of the grid, and in half the kernel."""
    dimension, longest = len(steps), _LONGEST_TABLE[len(steps)]
    radius = _GAUSSIAN_RADIUS if kernel.form == GAUSSIAN else kernel.reach(dimension, _TAIL)
    core = min(kernel.reach(dimension, 0.5), 1.0)
    if radius > core * longest / 40:
        raise ValueError(
            "This kernel's tails are too long to average over grid cells. Pass a larger size or "
            "narrower limits, so that the step is at most the bandwidth."
        )
    per_width = _GAUSSIAN_STEPS if kernel.form == GAUSSIAN else _OTHER_STEPS[dimension]
    if dimension == 2 and not kernel.half_power:
        per_width = _CONTINUOUS_STEPS.get(kernel.form, per_width)
    reaches, wanted = radius * bandwidth.scales, core * bandwidth.slice_widths() / per_width
    per_step = np.ceil(steps / np.maximum(wanted, 2 * reaches / longest))
    halves = np.ceil(reaches / steps * per_step)
    size, advice = int(np.prod(4 * halves)), "Make the grid's steps more alike, in bandwidths."
    check_size(size, "The table of cell masses", advice, limit=_MOST_TABLE_VALUES)
    return per_step, halves


def _kernel_masses(bandwidth: Bandwidth, kernel: Kernel, pitches: Floats, halves: Floats) -> Floats:
    """One kernel's mass in each cell of the table, by the midpoint rule."""
    if bandwidth.correlation is not None:
        # A ridge thinner than the table's pitch would slip between its points.
        closest = math.sqrt(max(1 - (2 * (pitches / bandwidth.scales).max()) ** 2, 0.0))
        tilt = np.clip(bandwidth.correlation[0, 1], -closest, closest)
        bandwidth = Bandwidth(bandwidth.scales, np.array([[1, tilt], [tilt, 1]]))
    frame = Frame(bandwidth, read_sample(np.zeros((1, len(pitches)))))
    offsets = tuple((np.arange(-n, n) + 0.5) * p for n, p in zip(halves, pitches, strict=True))
    points = frame.map(np.ascontiguousarray(grid_points(offsets).T))
    heights = np.exp(log_heights(kernel, frame.widths, points))
    return (heights / heights.sum()).reshape([len(axis) for axis in offsets])


def _stencils(masses: Floats, per_step: Floats) -> Floats:
    """Indexed by both phases, then both cells counted from the kernel's near end."""
    table = masses
    for axis in reversed(range(masses.ndim)):
        length = table.shape[axis]
        stride = int(min(per_step[axis], length))
        edges = np.arange(stride + 1)[:, None] + stride * np.arange(-1, -(-length // stride) + 1)
        below = np.insert(np.cumsum(table, axis=axis), 0, 0.0, axis=axis)
        table = np.diff(below.take(np.clip(edges, 0, length), axis=axis), axis=axis + 1)
    table = table if masses.ndim == 1 else table.transpose(0, 2, 1, 3)
    # Zeros fill each run of cells up to whole vectors.
    padding = [(0, 0)] * (table.ndim - 1) + [(0, -table.shape[-1] % _WIDTH)]
    return np.ascontiguousarray(np.pad(table, padding))


@inlined
def _locate(axis: _Axis, value: float, run: int) -> tuple[int, int, float]:
    """The first cell that a row touches, its phase, and the way to the next phase."""
    place = minimum(maximum((value - axis.start) * axis.cells_per_unit, -run), axis.cells)
    cell = floor(place)
    phase = minimum((cell + 1 - place) * axis.phases_per_cell, axis.last_phase)
    whole = floor(minimum(phase, axis.last_phase - 1))
    return to_integer(cell), to_integer(whole), phase - whole


@inlined
def _blend(table: Floats, at: int, next_phase: int, share: float, mass: float) -> Vector:
    near = load(table, at, _WIDTH) * (mass - mass * share)
    return fma(load(table, at + next_phase, _WIDTH), mass * share, near)


@compiled
def _deposit_on_line(
    coordinates: Floats,
    masses: Floats,
    span: tuple[int, int],
    axis: _Axis,
    table: Floats,
    runs: Floats,
) -> None:
    run = table.shape[1]
    for cell in range(0, run, _WIDTH):
        for row in range(span[0], span[1]):
            first, phase, share = _locate(axis, peek(coordinates, row), run)
            mass, to = peek(masses, row) if len(masses) else 1.0, (first + run) * run + cell
            store(
                runs,
                to,
                load(runs, to, _WIDTH) + _blend(table, phase * run + cell, run, share, mass),
            )


@compiled
def _deposit_on_plane(
    coordinates: Floats,
    masses: Floats,
    span: tuple[int, int],
    axes: tuple[_Axis, _Axis],
    table: Floats,
    totals: Floats,
) -> None:
    _, phases, lines, run = table.shape
    along, across = lines * run, phases * lines * run
    for row in range(span[0], span[1]):
        mass = masses[row] if len(masses) else 1.0
        top, first_phase, down = _locate(axes[0], coordinates[0, row], lines)
        left, second_phase, right = _locate(axes[1], coordinates[1, row], run)
        stencil = first_phase * across + second_phase * along
        for cell in range(max(-left, 0) // _WIDTH * _WIDTH, min(run, axes[1].cells - left), _WIDTH):
            for line in range(max(-top, 0), min(lines, len(totals) - top)):
                at = stencil + line * run + cell
                added = _blend(table, at, along, right, mass - mass * down)
                added += _blend(table, at + across, along, right, mass * down)
                to = (top + line) * totals.shape[1] + _WIDTH + left + cell
                store(totals, to, load(totals, to, _WIDTH) + added)
