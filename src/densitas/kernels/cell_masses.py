"""The mass of a kernel estimate in each cell of a coarse grid, in one or two columns.

The mass that one row gives to the cells around it depends only on its phase: how far the kernel's
near end is from the next cell edge. It is tabulated by phase, and interpolated for each row.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import fma, load, minimum, peek, store, to_integer
from densitas.core.checks import check_size
from densitas.core.grid import grid_points
from densitas.core.sample import Sample, read_sample
from densitas.kernels.scale import Bandwidth, Frame
from densitas.kernels.shapes import GAUSSIAN, Kernel
from densitas.kernels.sums.planner import log_sum
from densitas.kernels.sums.summands import Summands

_WIDTH = 8
_TAIL = 1e-4
# Table steps in one standard deviation. Interpolation then errs by under 1/(12·20²) per axis.
_GAUSSIAN_STEPS = 20
# Kinks and jumps err in proportion to the step, not to its square.
_OTHER_STEPS = {1: 4000, 2: 500}
_LONGEST_TABLE = {1: 2**20, 2: 1400}
_MOST_TABLE_VALUES = 2**24
_MOST_TASKS = 8


class _Layout(NamedTuple):
    """For two axes. With one column, the first axis has one cell."""

    starts: Floats  # a row here has the near end of its kernel on the grid's first edge
    steps: Floats
    phases_per_step: Floats
    last_phases: Floats  # from here on the kernel lies in one cell
    cells: Integers


def cell_masses(
    sample: Sample, bandwidth: Bandwidth, kernel: Kernel, axes: tuple[Floats, ...]
) -> Floats:
    """The share of all the mass in the cell centred on each grid point."""
    dimension = sample.dimension
    steps = np.array([(axis[-1] - axis[0]) / (len(axis) - 1) for axis in axes])
    radius = kernel.reach(dimension, _TAIL) if kernel.form != GAUSSIAN else 4.1
    reaches = radius * bandwidth.scales
    per_width = _GAUSSIAN_STEPS if kernel.form == GAUSSIAN else _OTHER_STEPS[dimension]
    core = min(kernel.reach(dimension, 0.5), 1.0)
    if radius > core * _LONGEST_TABLE[dimension] / 40:
        raise ValueError(
            "This kernel's tails are too long to average over grid cells. Pass a larger size or "
            "narrower limits, so that the step is at most the bandwidth."
        )
    wanted = core * bandwidth.slice_widths() / per_width
    per_step = np.ceil(steps / np.maximum(wanted, 2 * reaches / _LONGEST_TABLE[dimension]))
    pitches = steps / per_step
    halves = np.ceil(reaches / pitches)
    advice = "Make the grid's steps more alike, in bandwidths."
    check_size(
        int(np.prod(4 * halves)), "The table of cell masses", advice, limit=_MOST_TABLE_VALUES
    )
    table = _stencils(_kernel_masses(bandwidth, kernel, pitches, halves), per_step)

    starts = np.array([axis[0] for axis in axes]) - steps / 2 + halves * pitches
    fields = starts, steps, per_step, np.minimum(per_step, 2 * halves), [len(a) for a in axes]
    layout = _Layout(*(np.r_[[1] * (2 - dimension) or field[:0], field] for field in fields))
    layout = layout._replace(cells=layout.cells.astype(np.int64))
    masses = np.empty(0) if sample.masses is None else sample.masses

    def deposit(start: int, stop: int) -> Floats:
        totals = np.zeros(layout.cells + np.array([0, 2 * _WIDTH]))
        _deposit(sample.coordinates, masses, (start, stop), layout, table, totals)
        return totals[:, _WIDTH:-_WIDTH]

    tasks = max(min(_MOST_TASKS, _MOST_TABLE_VALUES // int(layout.cells.prod())), 1)
    totals = sum(map_ranges(deposit, sample.rows, max(sample.rows // tasks + 1, 2**12)))
    return np.reshape(totals, [len(axis) for axis in axes]) / (masses.sum() or sample.rows)


def _kernel_masses(bandwidth: Bandwidth, kernel: Kernel, pitches: Floats, halves: Floats) -> Floats:
    """One kernel's mass in each cell of the table, by the midpoint rule."""
    if bandwidth.correlation is not None:
        # A ridge thinner than the table's pitch would slip between its points.
        closest = math.sqrt(max(1 - (2 * (pitches / bandwidth.scales).max()) ** 2, 0.0))
        tilt = np.clip(bandwidth.correlation[0, 1], -closest, closest)
        bandwidth = Bandwidth(bandwidth.scales, np.array([[1, tilt], [tilt, 1]]))
    centre = read_sample(np.zeros((1, len(pitches))))
    frame = Frame(bandwidth, centre)
    offsets = tuple((np.arange(-n, n) + 0.5) * p for n, p in zip(halves, pitches, strict=True))
    points = frame.map(np.ascontiguousarray(grid_points(offsets).T))
    heights = np.exp(
        log_sum(Summands(centre.coordinates, None, kernel, frame.widths), points, 1e-6)
    )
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
    table = table[None, :, None] if masses.ndim == 1 else table.transpose(0, 2, 1, 3)
    # Zeros after each run of cells let a vector load start anywhere in it.
    return np.ascontiguousarray(np.pad(table, [(0, 0)] * 3 + [(0, -table.shape[3] % _WIDTH)]))


@inlined
def _locate(layout: _Layout, axis: int, value: float, span: int) -> tuple[int, int, float]:
    """The first cell that a row touches, its phase, and the way to the next phase."""
    place = (value - peek(layout.starts, axis)) / peek(layout.steps, axis)
    place = min(max(place, -span - 1.0), peek(layout.cells, axis) + 0.0)
    cell, last = math.floor(place), peek(layout.last_phases, axis)
    phase = minimum((cell + 1 - place) * peek(layout.phases_per_step, axis), last)
    whole = to_integer(minimum(phase, last - 1))
    return cell, whole, phase - whole


@compiled
def _deposit(
    coordinates: Floats,
    masses: Floats,
    span: tuple[int, int],
    layout: _Layout,
    table: Floats,
    totals: Floats,
) -> None:
    _, phases, lines, run = table.shape
    is_plane = len(coordinates) == 2
    along, across = lines * run, phases * lines * run * is_plane
    for row in range(span[0], span[1]):
        mass = masses[row] if len(masses) else 1.0
        top, first_phase, s = (
            _locate(layout, 0, coordinates[0, row], lines) if is_plane else (0, 0, 0.0)
        )
        left, second_phase, t = _locate(layout, 1, coordinates[-1, row], run)
        stencil = first_phase * across + second_phase * along
        skipped = max(-left, 0) // _WIDTH * _WIDTH
        for cell in range(skipped, min(run, layout.cells[1] - left), _WIDTH):
            for line in range(max(-top, 0), min(lines, len(totals) - top)):
                at, to = stencil + line * run + cell, (top + line) * totals.shape[1] + left + cell
                total = load(totals, to + _WIDTH, _WIDTH)
                total = fma(load(table, at, _WIDTH), mass * (1 - s) * (1 - t), total)
                total = fma(load(table, at + along, _WIDTH), mass * (1 - s) * t, total)
                total = fma(load(table, at + across, _WIDTH), mass * s * (1 - t), total)
                total = fma(load(table, at + across + along, _WIDTH), mass * s * t, total)
                store(totals, to + _WIDTH, total)
