"""Sums at the points of a grid in two or three columns, with the kernel taken as a cubic spline.

Rows are spread onto a lattice that holds the grid's points, and transforms do the convolution.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import parallel_map, sum_ranges
from densitas._compute.vectors import Vector, fma, load, peek, store
from densitas.core.grid import grid_steps
from densitas.core.sample import Sample

# A spline's ringing falls to 0.27 with each node, so the taps go on for this many.
_SETTLING = 12
# The four cubic B-splines on a cell, by falling power.
_BASIS = np.array([[-1, 3, -3, 1], [3, -6, 3, 0], [-3, 0, 3, 0], [1, 4, 1, 0]]) / 6
# A node takes up to 40 bytes. A large grid is allowed half a node more for each of its points.
_MOST_NODES = 2**22
_MOST_COPIES, _FEWEST_ROWS_PER_COPY = 8, 2**18
_UNDERFLOW = 1e-30
# In nanoseconds of one core.
_PER_CALL, _PER_ROW, _PER_NODE = 4e5, {2: 5.0, 3: 20.0}, 10.0


class Lattice(NamedTuple):
    """Node 0 is the grid's first point, and an offset is a point's node less a row's."""

    axes: tuple[Floats, ...]
    parts: Integers  # cells in one step of the grid
    first: Integers  # the first node that gets mass, and how many do
    counts: Integers
    least: Integers  # the first offset that matters, and how many do
    widths: Integers
    circle: Integers  # on which no sum that is wanted meets another

    def offsets(self) -> list[Floats]:
        return [np.arange(a, a + n, 1.0) for a, n in zip(self.least, self.widths, strict=True)]

    def cost(self, rows: int) -> float:
        return _PER_CALL + rows * _PER_ROW[len(self.axes)] + self.circle.prod() * _PER_NODE


def lay_lattice(
    sample: Sample, axes: tuple[Floats, ...], parts: Floats, radii: Floats
) -> Lattice | None:
    """For a kernel that ends at `radii`. None if it would be too large, or hold no row."""
    origin, pitch = np.array([axis[0] for axis in axes]), grid_steps(axes) / parts
    top, reach = np.array([len(axis) - 1 for axis in axes]) * parts, np.ceil(radii / pitch) + 1
    first = np.maximum(np.floor((sample.low - origin) / pitch), -reach) - 2
    last = np.minimum(np.floor((sample.high - origin) / pitch), top + reach) + 3
    least = np.maximum(-reach, -last) - _SETTLING
    most = np.minimum(reach, top - first) + _SETTLING
    counts, widths = last - first + 1, most - least + 1
    circle = np.max([top + 1 - first - least, most + last + 1, counts, widths], axis=0)
    room = _MOST_NODES + math.prod(map(len, axes)) / 2
    if not (min(*counts, *widths) >= 4 and circle.prod() <= room):
        return None
    return Lattice(axes, *np.array([parts, first, counts, least, widths, circle], np.int64))


def sum_by_spline(
    sample: Sample,
    lattice: Lattice,
    heights: Callable[[], Floats],
    misfits: Callable[[], Floats] | None,
) -> tuple[Floats, float]:
    """Σ mass · spline at each grid point, and the most that rounding and `misfits` add up to.

    Both functions give values at the lattice's offsets. The spline goes through `heights`.
    """
    from scipy import fft

    shape = [fft.next_fast_len(int(length), real=True) for length in lattice.circle]

    def transform(make: Callable[[], Floats]) -> tuple[Any, float]:
        # Axis by axis, so that lines of padding alone are never transformed.
        values = make()
        spectrum = fft.rfft(values.astype(np.float32), shape[-1])
        for axis in reversed(range(len(shape) - 1)):
            spectrum = fft.fft(spectrum, shape[axis], axis, overwrite_x=True)
        return spectrum, float(np.einsum("i,i", values.ravel(), values.ravel())) ** 0.5

    def convolve(spectrum: Any) -> Floats:
        spectrum *= masses
        for axis, (points, part) in enumerate(zip(lattice.axes, lattice.parts, strict=True)):
            invert = fft.ifft if axis < len(shape) - 1 else fft.irfft
            wanted = np.arange(len(points)) * part - lattice.first[axis] - lattice.least[axis]
            spectrum = invert(spectrum, shape[axis], axis, overwrite_x=True)
            spectrum = spectrum.take(wanted % shape[axis], axis)
        return spectrum

    # Many rows are spread on every thread, and few beside the kernel's transform.
    spread: Callable[[], Floats] = partial(_spread, sample, lattice)
    spread = spread().view if sample.rows > _FEWEST_ROWS_PER_COPY else spread
    jobs = [partial(transform, make) for make in (spread, heights, misfits) if make is not None]
    (masses, size), (kernel, height), *others = parallel_map(operator.call, jobs)
    turns = [np.arange(n) / length for n, length in zip(kernel.shape, shape, strict=True)]
    for turn in np.ix_(*turns):
        kernel *= (3 / (2 + np.cos(2 * np.pi * turn))).astype(np.float32)
    sums, *errors = parallel_map(convolve, [kernel, *(spectrum for spectrum, _ in others)])
    rounding = (1e-6 * size + _UNDERFLOW) * height
    return sums.astype(np.float64), rounding + sum(float(e.max()) for e in errors)


def _spread(sample: Sample, lattice: Lattice) -> Floats:
    masses = NO_FLOATS if sample.masses is None else sample.masses
    origin = np.array([axis[0] for axis in lattice.axes])
    layout = origin, lattice.parts / grid_steps(lattice.axes), lattice.first, lattice.counts

    def on_a_copy(start: int, stop: int) -> Floats:
        nodes = np.zeros(lattice.counts.prod())
        _add_rows(sample.coordinates, masses, (start, stop), *layout, nodes)
        return nodes

    step = max(sample.rows // _MOST_COPIES + 1, _FEWEST_ROWS_PER_COPY, lattice.counts.prod())
    nodes = sum_ranges(on_a_copy, sample.rows, step)
    return nodes.reshape(lattice.counts)


@compiled
def _add_rows(
    points: Floats,
    masses: Floats,
    span: tuple[int, int],
    origin: Floats,
    per_unit: Floats,
    first: Integers,
    counts: Integers,
    nodes: Floats,
) -> None:
    dimension, rows = points.shape
    weights, line = np.ones(12), counts[-1]
    plane, lacking = line * counts[-2], 3 - dimension
    for row in range(span[0], span[1]):
        at = 0
        for axis in range(dimension):
            place = (peek(points, axis * rows + row) - peek(origin, axis)) * peek(per_unit, axis)
            place -= peek(first, axis) + 1
            if not 0 <= place < peek(counts, axis) - 3:
                break
            at = at * peek(counts, axis) + int(place)
            store(weights, 4 * (lacking + axis), _splines(place - int(place)))
        else:
            across = load(weights, 8, 4) * (peek(masses, row) if len(masses) else 1.0)
            for i in range(1 if lacking else 4):
                scaled = across * peek(weights, i)
                for j in range(4):
                    to = at + i * plane + j * line
                    store(nodes, to, fma(scaled, peek(weights, 4 + j), load(nodes, to, 4)))


@inlined
def _splines(share: float) -> Vector:
    value = load(_BASIS, 0, 4)
    for power in range(1, 4):
        value = fma(value, share, load(_BASIS, 4 * power, 4))
    return value
