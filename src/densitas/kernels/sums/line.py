"""In one column, a whole node of the tree in a few operations, which makes sums near-linear.

To one side of a query, exponential terms share a factor. Well inside a compact kernel's support
it is a polynomial, so a node's rows act as eight weighted points that have the same moments.
"""

import math
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats
from densitas._compute.elementary import LOG2_E, exp2, log
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import (
    Vector,
    fma,
    lane_bits,
    load,
    maximum,
    peek,
    select,
    splat,
    store,
)
from densitas.kernels.shapes import CONE, DOME, EXPONENTIAL
from densitas.kernels.sums.summands import Summands
from densitas.kernels.sums.terms import Ruler, height
from densitas.neighbors.tree import JUMP, START, STOP, Tree

_POINTS = 8
# Chebyshev points on [−1, 1], and the coefficients of their Lagrange polynomials by power.
_PLACES = np.cos((np.arange(_POINTS) + 0.5) * np.pi / _POINTS)
_LAGRANGE = np.ascontiguousarray(np.linalg.inv(np.vander(_PLACES)))


def has_summaries(summands: Summands, rtol: float) -> bool:
    if summands.dimension > 1 or summands.factors is not None or summands.kernel.half_power:
        return False
    if summands.form == DOME:
        return _interpolation_error(summands.kernel.coefficients) <= rtol / 2
    return summands.form in (EXPONENTIAL, CONE)


def summarise(summands: Summands, masses: Floats) -> Floats:
    """What `one_sided_penalty` or `add_smooth` reads. `masses` are in the tree's order."""
    if not has_summaries(summands, math.inf):
        return NO_FLOATS
    if summands.form == EXPONENTIAL:
        return _penalties_from_ends(summands.tree, masses, LOG2_E / summands.widths[0])
    return _point_masses(summands.tree, masses)


@cache
def _interpolation_error(coefficients: tuple[float, ...]) -> float:
    """Relative, on the worst node: half a bandwidth wide, and as far from the kernel's edge."""
    if np.flatnonzero(coefficients)[0] > _POINTS:
        return math.inf
    profile = Polynomial(coefficients)(Polynomial([1, 0, -1]))
    steepest = np.abs(profile.deriv(_POINTS).coef).sum()
    return float(2 * steepest * 8.0**-_POINTS / math.factorial(_POINTS) / profile(0.5))


@compiled
def _penalties_from_ends(tree: Tree, masses: Floats, rate: float) -> Floats:
    """−log₂ of each node's sum at the lower end of its box, then at the upper."""
    nodes, penalties = tree.nodes, np.empty(2 * len(tree.nodes))
    for node in range(len(nodes) - 1, -1, -1):
        for end in range(2):
            edge, total = tree.boxes[node, end, 0], 0.0
            if nodes[node, JUMP] == 0:
                for position in range(nodes[node, START], nodes[node, STOP]):
                    total += masses[position] * 2.0 ** (
                        -rate * abs(tree.points[0, position] - edge)
                    )
                penalties[2 * node + end] = -log(total) * LOG2_E
                continue
            first, second = node + 1, node + nodes[node, JUMP]
            a = penalties[2 * first + end] + rate * abs(tree.boxes[first, end, 0] - edge)
            b = penalties[2 * second + end] + rate * abs(tree.boxes[second, end, 0] - edge)
            penalties[2 * node + end] = min(a, b) - log(1 + exp2(-abs(a - b))) * LOG2_E
    return penalties


@compiled
def _point_masses(tree: Tree, masses: Floats) -> Floats:
    nodes, summaries = tree.nodes, np.empty(_POINTS * len(tree.nodes))
    for node in range(len(nodes) - 1, -1, -1):
        low, jump = tree.boxes[node, 0, 0], nodes[node, JUMP]
        width, total = tree.boxes[node, 1, 0] - low, splat(0.0, _POINTS)
        for position in range(nodes[node, START], nodes[node, STOP] if jump == 0 else 0):
            total = fma(_shares(tree.points[0, position] - low, width), masses[position], total)
        for entry in range(2 * _POINTS if jump else 0):
            child, point = node + (1 if entry < _POINTS else jump), entry % _POINTS
            offset = tree.boxes[child, 0, 0] - low + _offset(tree, child, point)
            total = fma(_shares(offset, width), summaries[child * _POINTS + point], total)
        store(summaries, node * _POINTS, total)
    return summaries


@inlined
def _offset(tree: Tree, node: int, point: int) -> float:
    """From the lower end of the box, so that a large offset in the data costs no digits."""
    width = peek(tree.boxes, 2 * node + 1) - peek(tree.boxes, 2 * node)
    return width * (1 + peek(_PLACES, point)) / 2


@inlined
def _shares(offset: float, width: float) -> Vector:
    place = 2 * offset / width - 1 if width > 0 else 0.0
    shares = load(_LAGRANGE, 0, _POINTS)
    for power in range(1, _POINTS):
        shares = fma(shares, place, load(_LAGRANGE, power * _POINTS, _POINTS))
    return shares


@inlined
def straddled(tree: Tree, node: int, queries: Vector) -> bool:
    inside = (queries > peek(tree.boxes, 2 * node)) & (queries < peek(tree.boxes, 2 * node + 1))
    return lane_bits(inside) != 0


@inlined
def one_sided_penalty(tree: Tree, summaries: Floats, node: int, queries: Vector) -> Vector:
    """With it, the node is one row at the end of its box that is nearer to the query."""
    is_below = queries <= peek(tree.boxes, 2 * node)
    return select(is_below, peek(summaries, 2 * node), peek(summaries, 2 * node + 1))


@inlined
def smooth_lanes(form: int, tree: Tree, ruler: Ruler, node: int, queries: Vector) -> int:
    """The lanes whose kernel's edge is at least the node's width beyond the node.

    The kernel then varies by a small factor across it, so weights of either sign lose no digits.
    """
    low, high = peek(tree.boxes, 2 * node), peek(tree.boxes, 2 * node + 1)
    if 4 * (high - low) ** 2 > ruler.edge or (form == CONE and straddled(tree, node, queries)):
        return 0
    clearance = maximum(queries - low, high - queries) + (high - low)
    return lane_bits(clearance * clearance < ruler.edge)


@inlined
def add_smooth(
    form: int,
    tree: Tree,
    ruler: Ruler,
    summaries: Floats,
    node: int,
    queries: Vector,
    total: Vector,
) -> Vector:
    from_low = queries - peek(tree.boxes, 2 * node)
    for point in range(_POINTS):
        offset = from_low - _offset(tree, node, point)
        value = height(form, ruler, offset * offset)
        total = fma(value, peek(summaries, node * _POINTS + point), total)
    return total
