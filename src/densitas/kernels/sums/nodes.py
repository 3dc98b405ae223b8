"""What the rows of each node of the tree come to, so that a walk can bound it or add it whole."""

from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import LOG2_E, exp2, log
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import peek
from densitas.kernels.shapes import EXPONENTIAL
from densitas.kernels.sums.summands import Summands
from densitas.kernels.sums.terms import PARABOLA
from densitas.neighbors.tree import JUMP, START, STOP, Tree


class Summaries(NamedTuple):
    loads: Floats
    sharpness: Floats  # nodes × 2: of the widest kernel and of the narrowest
    moments: Floats  # flat: from `_moments` or `_penalties_from_ends`, or else empty


def has_sides(summands: Summands) -> bool:
    """In one column, exponential terms to one side of a query share a factor."""
    return summands.form == EXPONENTIAL and summands.dimension == 1 and bool(summands.groups)


def summarise(summands: Summands, tree: Tree, masses: Floats, sharpness: Floats) -> Summaries:
    """The rows' `masses` and `sharpness` are in the tree's order."""
    moments = NO_FLOATS
    totals, ranges = _totals_and_sharpness(tree.nodes, masses, sharpness)
    if summands.form == PARABOLA:
        per_axis = summands.ruler.per_axis if summands.weighted_axes else np.ones(len(tree.points))
        moments = _moments(tree, masses, totals, sharpness, per_axis).ravel()
    elif has_sides(summands):
        moments = _penalties_from_ends(
            tree, masses, LOG2_E / summands.widths[0] * np.sqrt(ranges[:, 0])
        )
    return Summaries(summands.as_loads(totals), ranges, moments)


@compiled
def _totals_and_sharpness(
    nodes: Integers, masses: Floats, sharpness: Floats
) -> tuple[Floats, Floats]:
    totals, ranges = np.empty(len(nodes)), np.empty((len(nodes), 2))
    for node in range(len(nodes) - 1, -1, -1):
        first, second = node + 1, node + nodes[node, JUMP]
        if second > node:
            totals[node] = totals[first] + totals[second]
            ranges[node, 0] = min(ranges[first, 0], ranges[second, 0])
            ranges[node, 1] = max(ranges[first, 1], ranges[second, 1])
            continue
        total, least, most = 0.0, 1.0, 0.0
        for position in range(nodes[node, START], nodes[node, STOP]):
            total += peek(masses, position)
            value = _sharpness(sharpness, position)
            least, most = min(least, value), max(most, value)
        totals[node], ranges[node, 0], ranges[node, 1] = total, least, most
    return totals, ranges


@inlined
def _sharpness(sharpness: Floats, position: int) -> float:
    return peek(sharpness, position) if len(sharpness) else 1.0


@compiled
def _moments(
    tree: Tree, masses: Floats, totals: Floats, sharpness: Floats, per_axis: Floats
) -> Floats:
    """Each node's centre, its rows' mean separation from that, and their mean sharpness.

    The first two weigh a row by mass times sharpness. The centre is measured from the box's lower
    corner, so that a large offset in the data costs no digits.
    """
    nodes, boxes, (dimension, stride) = tree.nodes, tree.boxes, tree.points.shape
    moments, shares = np.empty((len(nodes), dimension + 2)), np.empty(len(masses))
    for node in range(len(nodes) - 1, -1, -1):
        first, second = node + 1, node + nodes[node, JUMP]
        if second > node:
            a = totals[first] / totals[node] * moments[first, -1]
            b = totals[second] / totals[node] * moments[second, -1]
            total = a + b
            a, b = a / total, b / total
            spread = a * moments[first, -2] + b * moments[second, -2]
            for axis in range(dimension):
                one = boxes[first, 0, axis] - boxes[node, 0, axis] + moments[first, axis]
                other = boxes[second, 0, axis] - boxes[node, 0, axis] + moments[second, axis]
                moments[node, axis] = a * one + b * other
                spread += a * b * (one - other) * per_axis[axis] * (one - other)
        else:
            start, size = nodes[node, START], nodes[node, STOP] - nodes[node, START]
            total, spread = 0.0, 0.0
            for row in range(size):
                shares[row] = peek(masses, start + row) / totals[node]
                shares[row] *= _sharpness(sharpness, start + row)
                total += shares[row]
            for axis in range(dimension):
                at, low, centre, squares = axis * stride + start, boxes[node, 0, axis], 0.0, 0.0
                for row in range(size):
                    centre += peek(shares, row) * (peek(tree.points, at + row) - low)
                moments[node, axis] = centre = centre / total
                for row in range(size):
                    offset = peek(tree.points, at + row) - low - centre
                    squares += peek(shares, row) * offset * offset
                spread += squares * per_axis[axis] / total
        moments[node, -2], moments[node, -1] = spread, total if len(sharpness) else 1.0
    return moments


@compiled
def _penalties_from_ends(tree: Tree, masses: Floats, rates: Floats) -> Floats:
    """−log₂ of each node's sum at the lower end of its box, then at the upper.

    It has a meaning only where the node's rows have one bandwidth.
    """
    nodes, penalties = tree.nodes, np.empty(2 * len(tree.nodes))
    for node in range(len(nodes) - 1, -1, -1):
        for end in range(2):
            edge, rate, total = tree.boxes[node, end, 0], rates[node], 0.0
            if nodes[node, JUMP] == 0:
                for position in range(nodes[node, START], nodes[node, STOP]):
                    cost = rate * abs(tree.points[0, position] - edge)
                    total += masses[position] * 2.0**-cost
                penalties[2 * node + end] = -log(total) * LOG2_E
                continue
            first, second = node + 1, node + nodes[node, JUMP]
            a = penalties[2 * first + end] + rate * abs(tree.boxes[first, end, 0] - edge)
            b = penalties[2 * second + end] + rate * abs(tree.boxes[second, end, 0] - edge)
            penalties[2 * node + end] = min(a, b) - log(1 + exp2(-abs(a - b))) * LOG2_E
    return penalties
