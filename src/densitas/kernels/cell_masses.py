"""The mass of a kernel estimate in each cell of a coarse grid, in one or two columns.

Each row's mass is deposited from a table. Where a kernel that decays covers many cells, its smooth
part is convolved on a lattice instead.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.gauss import gauss_rule
from densitas.core.checks import check_size
from densitas.core.grid import grid_steps
from densitas.core.sample import Sample
from densitas.kernels.deposits import Footprint, deposit, deposit_cost
from densitas.kernels.heights import (
    TIP_CELLS,
    blunt_heights,
    cell_length,
    heights_at,
    squared_radii,
    to_heights,
)
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import BALL, CONE, CUBE, DOME, EXPONENTIAL, GAUSSIAN, Kernel
from densitas.kernels.spline_grid import lay_lattice, sum_by_spline

# A table leaves out this much of a kernel's mass, which takes these radii in one and two columns.
_TAIL = 1e-4
_RADII = {GAUSSIAN: (4.1, 4.1), EXPONENTIAL: (9.3, 11.0)}
# Phases in a bandwidth. Interpolation errs by their spacing squared, or at a jump by the spacing.
_LINE_PHASES = {GAUSSIAN: 24, EXPONENTIAL: 48, DOME: 64, CONE: 64}
_LINE_PHASES_FOR_JUMPS, _LINE_NODES = 2000, 4000
_PLANE_PHASES = {GAUSSIAN: 20, EXPONENTIAL: 24, DOME: 100, CONE: 100, BALL: 128}
_PLANE_PHASES_FOR_JUMPS = 500
_LONGEST_TABLE = {1: 2**20, 2: 1400}
_MOST_TABLE_VALUES = 2**24
# The longest cell of a lattice, in bandwidths, on which a spline can stand for a Gaussian.
_GAUSSIAN_CELL = 0.4


def cell_masses(
    sample: Sample, bandwidth: Bandwidth, kernel: Kernel, axes: tuple[Floats, ...]
) -> Floats:
    """The mass, as the rows' own add up, in the cell centred on each grid point."""
    steps = grid_steps(axes)
    if len(axes) == 1:
        return deposit(sample, _on_line(kernel, float(bandwidth.scales[0]), float(steps[0])), axes)
    if kernel.form == CUBE and bandwidth.correlation is None:
        # Its mass below a point is bilinear, and so are its shares if it is shorter than a cell.
        phases = np.where(steps < bandwidth.scales, _LINE_PHASES_FOR_JUMPS, 1).tolist()
        footprint = Footprint(np.diag([0.0, 1.0]), (bandwidth.scales / 2).tolist(), phases)
        return deposit(sample, footprint, axes)
    if kernel.form in _RADII and (found := _by_spline(sample, bandwidth, kernel, axes)) is not None:
        return found
    footprint = _on_plane(kernel, bandwidth, steps, _radius(kernel, 2), partial(heights_at, kernel))
    footprint.below[:] /= footprint.below[-1, -1]
    return deposit(sample, footprint, axes)


def _radius(kernel: Kernel, dimension: int) -> float:
    if kernel.form in _RADII:
        return _RADII[kernel.form][dimension - 1]
    radius = kernel.reach(dimension, _TAIL)
    if radius > _core(kernel, dimension) * _LONGEST_TABLE[dimension] / 40:
        raise ValueError(
            "This kernel's tails are too long to average over grid cells. Pass a larger size or "
            "narrower limits, so that the step is at most the bandwidth."
        )
    return radius


def _core(kernel: Kernel, dimension: int) -> float:
    """The length, in bandwidths, over which the kernel changes."""
    return min(kernel.reach(dimension, 0.5), 1.0)


def _on_line(kernel: Kernel, width: float, step: float) -> Footprint:
    below, radius, core = _unit_line(kernel)
    span = min(step / width, 2 * radius)
    if kernel.form in (BALL, CUBE) and span == 2 * radius:
        return Footprint(below, [radius * width], [1])
    per_width = _LINE_PHASES.get(kernel.form, _LINE_PHASES_FOR_JUMPS)
    phases = span / core * (_LINE_PHASES_FOR_JUMPS if kernel.half_power else per_width)
    return Footprint(below, [radius * width], [min(math.ceil(phases), len(below))])


@lru_cache(16)
def _unit_line(kernel: Kernel) -> tuple[Floats, float, float]:
    """The mass below even nodes by the midpoint rule, how far they reach, and the core's length."""
    radius, core = _radius(kernel, 1), _core(kernel, 1)
    half = min(math.ceil(radius / core * _LINE_NODES), _LONGEST_TABLE[1] // 2)
    heights = heights_at(kernel, np.array([[radius / half]]), [np.arange(0.5 - half, half)])
    below = np.append(0.0, np.cumsum(heights))
    return below / below[-1], radius, core


def _on_plane(
    kernel: Kernel,
    bandwidth: Bandwidth,
    steps: Floats,
    radius: float,
    heights: Callable[[Floats, list[Floats]], Floats],
) -> Footprint:
    """The integral of `heights` by the midpoint rule, with a whole number of nodes in a step."""
    widths, reaches = _core(kernel, 2) * bandwidth.slice_widths(), radius * bandwidth.scales
    per_width = np.full(2, _PLANE_PHASES.get(kernel.form, _PLANE_PHASES_FOR_JUMPS), float)
    if kernel.half_power:
        per_width[:] = _PLANE_PHASES_FOR_JUMPS
    elif kernel.form == BALL:
        # The area behind a chord goes with its depth to the power 3/2; a thin cell holds little.
        per_width *= np.maximum(widths / steps, 1) ** (2 / 3)
    elif kernel.form == EXPONENTIAL:
        # A large cell blunts the tip.
        per_width /= np.clip((steps / widths).min() / 2, 1, 2)
    per_step = np.ceil(steps / np.maximum(widths / per_width, 2 * reaches / _LONGEST_TABLE[2]))
    pitches = steps / per_step
    halves = np.ceil(reaches / pitches + 0.5)
    size, advice = int(np.prod(4 * halves)), "Make the grid's steps more alike, in bandwidths."
    check_size(size, "The table of cell masses", advice, limit=2 * _MOST_TABLE_VALUES)
    if bandwidth.correlation is not None:
        # A ridge thinner than the table's pitch would slip between its points.
        closest = math.sqrt(max(1 - (2 * (pitches / bandwidth.scales).max()) ** 2, 0.0))
        tilt = np.clip(bandwidth.correlation[0, 1], -closest, closest)
        bandwidth = Bandwidth(bandwidth.scales, np.array([[1, tilt], [tilt, 1]]))
    whiten = bandwidth.correlation_power(-0.5) * (pitches / bandwidth.scales)
    below = np.zeros((2 * halves + 1).astype(int))
    np.cumsum(heights(whiten, [np.arange(-n, n) + 0.5 for n in halves]), 1, out=below[1:, 1:])
    np.cumsum(below, 0, out=below)
    below *= np.linalg.det(whiten)
    phases = np.minimum(per_step, 2 * halves).astype(int).tolist()
    return Footprint(below, (halves * pitches).tolist(), phases)


def _by_spline(
    sample: Sample, bandwidth: Bandwidth, kernel: Kernel, axes: tuple[Floats, ...]
) -> Floats | None:
    """None if deposits alone cost less. The exponential's tip is deposited in any case."""
    steps, reaches = grid_steps(axes), _radius(kernel, 2) * bandwidth.scales
    if (steps > reaches).any():
        return None
    whiten = bandwidth.correlation_power(-0.5) * (steps / bandwidth.scales)
    lengths, is_pointed = np.linalg.norm(whiten, axis=0), kernel.form == EXPONENTIAL
    if is_pointed:
        parts = np.ceil(2 * lengths / lengths.max())
    else:
        parts = np.ceil(np.sqrt(np.abs(whiten.T @ whiten).sum(axis=0)) / _GAUSSIAN_CELL)
    tip = TIP_CELLS * cell_length(whiten / parts) * is_pointed
    if (lattice := lay_lattice(sample, axes, parts, 1.2 * reaches + steps)) is None:
        return None
    of_tips = deposit_cost(sample.rows, 2 * tip * bandwidth.scales / steps) * is_pointed
    if lattice.cost(sample.rows) + of_tips > deposit_cost(sample.rows, 2 * reaches / steps):
        return None

    def integrals() -> Floats:
        """Of the smooth part, over a cell of the grid at each of the lattice's offsets."""
        rules, offsets = [gauss_rule(int(part) + 1) for part in parts], lattice.offsets()
        nodes = [np.add.outer(offsets[k] / parts[k], rules[k][0] - 0.5).ravel() for k in range(2)]
        squares = squared_radii(whiten, nodes)
        heights = blunt_heights(tip, squares) if is_pointed else to_heights(kernel, squares)
        heights = heights.reshape(len(offsets[0]), len(rules[0][1]), len(offsets[1]), -1)
        return np.einsum("iajb,a,b->ij", heights, rules[0][1], rules[1][1]) * np.linalg.det(whiten)

    def tip_heights(whiten: Floats, offsets: list[Floats]) -> Floats:
        squares = squared_radii(whiten, offsets)
        return np.maximum(to_heights(kernel, squares.copy()) - blunt_heights(tip, squares), 0.0)

    masses, rounding = sum_by_spline(sample, lattice, integrals, None)
    if is_pointed:
        masses += deposit(sample, _on_plane(kernel, bandwidth, steps, tip, tip_heights), axes)
    masses[masses < min(rounding, 1e-5 * masses.max())] = 0.0
    return np.maximum(masses, 0.0) * math.exp(-kernel.log_integral(2))
