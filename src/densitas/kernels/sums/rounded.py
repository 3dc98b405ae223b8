"""Gaussian sums on rounded data, whose rows and queries lie on the nodes of an even grid.

The rows are counted into a table, which is filtered along each axis with the kernel's own values,
and each query reads its node. Nothing is interpolated, and every term is non-negative.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges, sum_ranges
from densitas._compute.vectors import absolute, floor, fma, peek, select, store, to_bits
from densitas.kernels.sums import costs
from densitas.kernels.sums.convolve import convolve_axis
from densitas.kernels.sums.summands import Summands

_MOST_COLUMNS = 8
_MOST_NODES = 2**22
_PROBED_ROWS, _PROBED_QUERIES = 256, 64
# In bandwidths. Rows farther along any axis count as error.
_REACH = 20.0
# The table is longer than the rows' box by this share at each end, for queries beyond it.
_MARGIN = 0.25
# What remains of a sum, beside the row that is taken out, before too many digits have cancelled.
_LEAST_REST = 2.0**-4
_POINTS_PER_TASK = 2**18
_BATCH = 512
# Added to a whole number, it leaves that number in the low bits.
_WHOLE = 2.0**52


class _Grid(NamedTuple):
    """By axis. A point is on node k if it is within `slack` of origin + k·step."""

    origins: Floats
    steps: Floats
    slacks: Floats
    shape: Floats


def rounded_sum(
    summands: Summands, queries: Floats, rtol: float, own_mass: float = 0.0
) -> Floats | None:
    """ln S, with NaN at queries off the grid or far from every row. None if no grid serves.

    Each query leaves out a row of `own_mass` that lies where it does.
    """
    count = queries.shape[1]
    if (grid := _find_grid(summands, rtol)) is None:
        return None
    shape, spacings = grid.shape.astype(np.int64).tolist(), (grid.steps / summands.widths).tolist()
    # Shorter in many columns, so that no product of taps is subnormal.
    reach = min(_REACH, math.sqrt(1200 / len(shape)))
    radii = [
        int(min(reach / max(step, 1e-9), n - 1)) for step, n in zip(spacings, shape, strict=True)
    ]
    if not costs.table_pays(summands, count, math.prod(shape), 2 * sum(radii)):
        return None
    # The entry past the last node stands for every point off the grid.
    is_off = np.zeros(math.prod(shape) + 1)
    is_off[-1] = 1.0
    probed = queries[:, :: count // _PROBED_QUERIES | 1].copy(order="K")
    if 4 * np.count_nonzero(_look_up(grid, probed, is_off)) > probed.shape[1]:
        return None
    if (table := _count(grid, summands, len(is_off))) is None:
        return None
    for axis, (step, radius) in enumerate(zip(spacings, radii, strict=True)):
        taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) * step) ** 2)
        convolve_axis(table[:-1].reshape(shape), taps, axis)
    table -= own_mass
    beyond_reach = 2.0**56 * summands.total * math.exp(-(reach**2) / 2)
    table[table < max(beyond_reach, _LEAST_REST * own_mass)] = math.nan
    return _look_up(grid, queries, np.log(table, out=table))


def _find_grid(summands: Summands, rtol: float) -> _Grid | None:
    """A guess from the least gaps in a sample. Counting the rows checks it."""
    if summands.factors is not None or summands.dimension > _MOST_COLUMNS:
        return None
    ordered = np.sort(costs.scatter(summands.coordinates, _PROBED_ROWS))
    gaps = ordered[:, 1:] - ordered[:, :-1]
    if gaps.all():
        return None
    # Moving rows and queries so many bandwidths changes no term within reach by over rtol/2.
    slacks = summands.widths * (min(rtol, 1e-3) / (4 * summands.dimension * (_REACH + 1)))
    least = gaps.min(axis=1, where=gaps > 2 * slacks[:, None], initial=math.inf)
    axes, nodes = [], 1
    for low, high, gap, slack in np.array([*summands.box, least, slacks]).T.tolist():
        if (high - low) / gap > _MOST_NODES:
            return None
        cells = round((high - low) / gap) or int(high > low)
        step, margin = (high - low) / cells if cells else 1.0, int(cells * _MARGIN)
        origin, size = low - margin * step, 4 * max(-low, high, step)
        # Only whole numbers give the nodes' places without rounding.
        is_exact = origin.is_integer() and step.is_integer() and size < _WHOLE
        axes.append((origin, step, slack - size / _WHOLE * (not is_exact), cells + 2 * margin + 1))
        nodes *= axes[-1][-1]
    return _Grid(*np.array(axes).T.copy()) if nodes <= _MOST_NODES else None


def _count(grid: _Grid, summands: Summands, size: int) -> Floats | None:
    """The mass on each node, if every row is on one."""
    masses = NO_FLOATS if summands.masses is None else summands.masses

    def count_part(start: int, stop: int) -> Floats:
        part = np.zeros(size)
        _add_masses(grid, summands.coordinates, masses, start, stop, part)
        return part

    table = sum_ranges(count_part, summands.rows, max(_POINTS_PER_TASK, 4 * size))
    return None if table[-1] else table


def _look_up(grid: _Grid, points: Floats, table: Floats) -> Floats:
    """To transpose a user's queries would take as long as to answer them."""
    values, stride = (points, 1) if points.flags.c_contiguous else (plain(points.T), len(points))
    out = np.empty(points.shape[1])
    map_ranges(
        lambda i, j: _read(grid, values, stride, table, i, j, out), len(out), _POINTS_PER_TASK
    )
    return out


@inlined
def _locate(
    grid: _Grid, values: Floats, between_axes: int, start: int, count: int, places: Floats
) -> None:
    """Each point's node, as a float so that the loop vectorises. NaN if it is on none."""
    for axis in range(len(grid.shape)):
        origin, step, slack = grid.origins[axis], grid.steps[axis], grid.slacks[axis]
        first = axis * between_axes + start
        length, inverse = grid.shape[axis], 1 / step
        for point in range(count):
            value = peek(values, first + point)
            node = floor(fma(value - origin, inverse, 0.5))
            is_on = (absolute(fma(node, step, origin) - value) <= slack) & (node >= 0)
            place = fma(peek(places, point), length, node) if axis else node
            store(places, point, select(is_on & (node < length), place, math.nan))


@inlined
def _number(places: Floats, count: int, last: int, entries: Integers) -> None:
    for point in range(count):
        place = peek(places, point)
        store(entries, point, select(place >= 0, to_bits(place + _WHOLE) - to_bits(_WHOLE), last))


@compiled
def _add_masses(
    grid: _Grid, points: Floats, masses: Floats, start: int, stop: int, table: Floats
) -> None:
    """It gives up soon after a row that is off the grid."""
    places, entries = np.empty(_BATCH), np.empty(_BATCH, np.int64)
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        _locate(grid, points, points.shape[1], first, count, places)
        _number(places, count, len(table) - 1, entries)
        for point in range(count):
            mass, entry = peek(masses, first + point) if len(masses) else 1.0, peek(entries, point)
            store(table, entry, peek(table, entry) + mass)
        if peek(table, len(table) - 1):
            return


@compiled
def _read(
    grid: _Grid, values: Floats, stride: int, table: Floats, start: int, stop: int, out: Floats
) -> None:
    """`values` is D × N if the `stride` between points is 1, and else N × D.

    Then a point is taken to begin at every value, because that is faster than skipping some.
    """
    places, entries = np.empty(_BATCH), np.empty(_BATCH, np.int64)
    between_axes = values.shape[1] if stride == 1 else 1
    for first in range(start, stop, _BATCH // stride):
        count = min(_BATCH // stride, stop - first)
        located = (count - 1) * stride + 1
        _locate(grid, values, between_axes, first * stride, located, places)
        _number(places, located, len(table) - 1, entries)
        for point in range(count):
            store(out, first + point, peek(table, peek(entries, point * stride)))
