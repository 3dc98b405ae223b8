"""Cell averages of Gaussian kernels, with each row added to the quadrature nodes around it.

With many columns, or kernels that are thin ridges, nearly all the nodes are far from any one row.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import exp
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import parallel_map
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import lane, load, peek, store
from densitas.core.geometry import log_ball_volume
from densitas.core.grid import MOST_GRID_POINTS, grid_steps
from densitas.kernels.mixture import Mixture

# A first pass leaves out this much of each kernel. It is cheap, and shows how high the peak is.
_ROUGH_TAIL = 0.2
_FINEST_TAIL = 1e-14
_VISITS_PER_TASK = 2**24
_MOST_COPIES = 8


class Rule(NamedTuple):
    """Along one axis: nodes in working coordinates, and their weights in their cells' averages."""

    nodes: Floats
    weights: Floats
    cells: Integers


def average_by_scattering(
    mixture: Mixture,
    rules: Sequence[Rule],
    axes: tuple[Floats, ...],
    tolerance: float,
    most_visits: float,
) -> Floats | None:
    """The averages, or None if the rows would visit too many nodes or the grid is far from them."""
    shape, ranges = [len(axis) for axis in axes], [high - low for _, low, high in mixture.domain]
    rough = _scatter(mixture, rules, shape, _ROUGH_TAIL, most_visits / 2 ** len(axes))
    if rough is None:
        return None
    # At worst, all the mass that is left out belongs to the smallest cell.
    tail = tolerance * rough.max() * np.minimum(grid_steps(axes) / 2, ranges).prod()
    return _scatter(mixture, rules, shape, tail, most_visits) if tail >= _FINEST_TAIL else None


def _scatter(
    mixture: Mixture, rules: Sequence[Rule], shape: list[int], tail: float, most_visits: float
) -> Floats | None:
    from scipy.special import chdtri

    rows, bandwidth, dimension = mixture.rows, mixture.narrowest, len(shape)
    radius = math.sqrt(chdtri(dimension, tail))
    root = bandwidth.scales[:, None] * np.linalg.cholesky(bandwidth.correlation_power(1.0))
    factors = np.ones(rows.rows) if mixture.sums.factors is None else mixture.sums.factors
    rules = [_unfold(mixture, at, rule, radius) for at, rule in enumerate(rules)]
    if min(len(rule.nodes) for rule in rules) < 2:
        return None
    visits = np.full(rows.rows, math.exp(log_ball_volume(dimension)) / 2**dimension)
    for rule, width in zip(rules, np.diag(root), strict=True):
        gap = max(np.median(np.diff(rule.nodes)), 1e-9 * width)
        visits *= np.minimum(2 * radius * width / gap * factors + 1, len(rule.nodes))
    if visits.sum() > most_visits:
        return None

    # All the axes end to end, with room for a last whole vector.
    joined = Rule._make(
        np.pad(np.concatenate(part), (0, LANES)) for part in zip(*rules, strict=True)
    )
    starts = np.cumsum([0, *(len(rule.nodes) for rule in rules)])
    heights = mixture.masses / mixture.total * factors**-dimension
    copies = np.zeros((min(_MOST_COPIES, MOST_GRID_POINTS // math.prod(shape)), math.prod(shape)))
    per_task = min(_VISITS_PER_TASK, visits.sum() / len(copies))
    cuts = np.flatnonzero(np.diff(np.cumsum(visits) // per_task, prepend=-1, append=-1)).tolist()
    kernels = _Kernels(rows.coordinates, heights, factors, root, radius**2)

    def add(task: int) -> None:
        span = cuts[task], cuts[task + 1]
        _add_rows(kernels, span, joined, starts, np.array(shape), copies[task % len(copies)])

    for first in range(0, len(cuts) - 1, len(copies)):
        parallel_map(add, range(first, min(first + len(copies), len(cuts) - 1)))
    return copies.sum(axis=0).reshape(shape) * math.exp(-mixture.log_volume)


def _unfold(mixture: Mixture, at: int, rule: Rule, radius: float) -> Rule:
    """The nodes and their images that lie within reach of the rows' range, in rising order."""
    margin = radius * mixture.widest[at]
    low, high = mixture.rows.low[at] - margin, mixture.rows.high[at] + margin
    maps = [(1.0, 0.0), *mixture.domain[at].images(low, high)]
    nodes = np.concatenate([sign * rule.nodes + offset for sign, offset in maps])
    kept = np.flatnonzero((low <= nodes) & (nodes <= high))
    kept = kept[np.argsort(nodes[kept], kind="stable")]
    return Rule(
        nodes[kept], rule.weights.take(kept, mode="wrap"), rule.cells.take(kept, mode="wrap")
    )


class _Kernels(NamedTuple):
    centres: Floats
    heights: Floats
    factors: Floats
    root: Floats  # lower triangular: its diagonal holds each width given the earlier columns
    squared_radius: float


@compiled
def _add_rows(
    kernels: _Kernels,
    span: tuple[int, int],
    rule: Rule,
    starts: Integers,
    shape: Integers,
    sums: Floats,
) -> None:
    """Depth first over the axes. Given the nodes so far, the next column is a normal again."""
    root, last = kernels.root, len(shape) - 1
    node, cell = np.zeros(len(shape), np.int64), np.zeros(len(shape), np.int64)
    centre, score = np.zeros(len(shape)), np.zeros(len(shape))
    used, weight = np.zeros(len(shape)), np.zeros(len(shape))
    for row in range(span[0], span[1]):
        axis, is_new, factor = 0, True, kernels.factors[row]
        weight[0] = kernels.heights[row]
        while axis >= 0:
            width = root[axis, axis] * factor
            reach = width * math.sqrt(max(kernels.squared_radius - used[axis], 0.0))
            if is_new:
                centre[axis] = kernels.centres[axis, row]
                for earlier in range(axis):
                    centre[axis] += root[axis, earlier] * factor * score[earlier]
                node[axis] = _bisect(
                    rule.nodes, starts[axis], starts[axis + 1], centre[axis] - reach
                )
            at = node[axis]
            if axis == last:
                stop = _bisect(rule.nodes, at, starts[axis + 1], centre[axis] + reach)
                line = centre[axis], 1 / width, used[axis], weight[axis]
                _add_line(rule, at, stop, line, cell[axis] * shape[axis], sums)
            if axis == last or at == starts[axis + 1] or rule.nodes[at] > centre[axis] + reach:
                axis, is_new = axis - 1, False
                continue
            node[axis] += 1
            score[axis] = (rule.nodes[at] - centre[axis]) / width
            used[axis + 1] = used[axis] + score[axis] ** 2
            weight[axis + 1] = weight[axis] * rule.weights[at]
            cell[axis + 1] = cell[axis] * shape[axis] + rule.cells[at]
            axis, is_new = axis + 1, True


@inlined
def _add_line(
    rule: Rule, start: int, stop: int, line: tuple[float, ...], first_cell: int, sums: Floats
) -> None:
    centre, per_width, used, weight = line
    for at in range(start, stop, LANES):
        score = (load(rule.nodes, at, LANES) - centre) * per_width
        values = exp((score * score + used) * -0.5) * load(rule.weights, at, LANES) * weight
        for slot in range(min(LANES, stop - at)):
            to = first_cell + peek(rule.cells, at + slot)
            store(sums, to, peek(sums, to) + lane(values, slot))


@inlined
def _bisect(nodes: Floats, start: int, stop: int, value: float) -> int:
    """The first node from `start` that is at least `value`, or `stop`."""
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (peek(nodes, start + half - 1) < value)
        length -= half
    return start + (length * (peek(nodes, start) < value))
