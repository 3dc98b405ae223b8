"""A node's rows as a few weighted points, for kernels that are smooth across the node.

The kernel is interpolated on a grid of Chebyshev points in the node's box, so each row hands its
mass to those points in the shares of their Lagrange polynomials. That is exact for a polynomial of
lower degree than there are points on an axis. For the rest, `proxy_error` is the bound.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import Vector, fma, load, minimum, peek, sqrt, store
from densitas.kernels.shapes import CONE, DOME, EXPONENTIAL, GAUSSIAN
from densitas.kernels.sums.nodes import has_sides
from densitas.kernels.sums.summands import Summands
from densitas.neighbors.tree import JUMP, START, STOP, Tree

MOST_POINTS = 8
# The rounding of a sum over proxies, as a share of the node's highest term.
ROUNDING = 2.0**-45
_MOST_COLUMNS = 3
# Interpolation on eight Chebyshev points magnifies an error by less than this.
_LEBESGUE = 2.3
# In bandwidths: no proxies serve a node with a longer diagonal.
_LONGEST = {DOME: 2.0, CONE: 1.0, EXPONENTIAL: 16.0, GAUSSIAN: 2.0}
# The largest |∂⁸k|/8! along a line, r or more bandwidths from the tip, is at most Σ entry[m] / r^m,
# or Σ entry[m] · r^2m for the Gaussian. For kernels that decay it is relative to k(r).
_STEEPNESS = {
    CONE: (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0391),
    EXPONENTIAL: (2.49e-5, 7.33e-5, 3.02e-4, 1.21e-3, 4.73e-3, 0.0159, 0.0391, 0.0391),
    GAUSSIAN: tuple(math.comb(4, m) * 3.3 ** (4 - m) / math.factorial(8) for m in range(5)),
}


class Proxies(NamedTuple):
    places: Floats  # of the points on each axis, as shares of the box's side
    lines: Integers  # for each line of points along axis 0, its point on axes 1 and 2
    starts: Integers  # where each node's shares begin, or −1 if it has none
    shares: Floats  # of the node's mass: MOST_POINTS to a line
    sizes: Floats  # each node's factor in the error
    steepness: Floats


def suits_proxies(form: int, rough: bool) -> bool:
    """A Gaussian that may be rough is served by the lattice wherever proxies would pay."""
    return form in _LONGEST and not (form == GAUSSIAN and rough)


def has_proxies(summands: Summands, rough: bool) -> bool:
    if summands.dimension > _MOST_COLUMNS or not suits_proxies(summands.form, rough):
        return False
    return bool(summands.groups) and not (summands.kernel.half_power or has_sides(summands))


def no_proxies(tree: Tree) -> Proxies:
    starts = np.full(len(tree.nodes), -1)
    return Proxies(NO_FLOATS, np.empty((0, 2), np.int64), starts, *[NO_FLOATS] * 3)


def make_proxies(summands: Summands, tree: Tree, masses: Floats, sharpness: Floats) -> Proxies:
    """`masses` are in the tree's order, and `sharpness` is each node's range."""
    dimension, starts = summands.dimension, np.full(len(tree.nodes), -1)
    count, steepness = _points_and_steepness(summands.form, summands.kernel.coefficients, dimension)
    places = np.cos((np.arange(count) + 0.5) * np.pi / count)
    lagrange = np.zeros((count, MOST_POINTS))
    lagrange[:, :count] = np.linalg.inv(np.vander(places))
    grid = itertools.product(*(range(count if axis < dimension else 1) for axis in (1, 2)))
    lines = np.array(list(grid))

    with np.errstate(over="ignore"):
        sides = (tree.boxes[:, 1] - tree.boxes[:, 0]) / summands.widths * np.sqrt(sharpness[:, :1])
        is_short = np.einsum("ij,ij->i", sides, sides) < _LONGEST[summands.form] ** 2
        # Each axis errs on its own, and those interpolated after it magnify that. Any order holds.
        sizes = 2 * np.sort(sides / 4) ** MOST_POINTS * _LEBESGUE ** np.arange(dimension)[::-1]
    served = is_short & (tree.nodes[:, STOP] - tree.nodes[:, START] > count**dimension)
    served &= sharpness[:, 0] == sharpness[:, 1]
    starts[served] = np.arange(np.count_nonzero(served)) * len(lines) * MOST_POINTS
    shares = np.zeros(np.count_nonzero(served) * len(lines) * MOST_POINTS)
    proxies = Proxies((1 + places) / 2, lines, starts, shares, sizes.sum(axis=1), steepness)
    if len(shares):
        _share_out(tree, masses, proxies, lagrange)
    return proxies


@cache
def _points_and_steepness(
    form: int, coefficients: tuple[float, ...], dimension: int
) -> tuple[int, Floats]:
    if form == CONE and dimension == 1:
        # Two points are exact away from the tip, and the tiny entry refuses nodes that hold it.
        return 2, np.array([0.0, 1e-290])
    if form != DOME:
        return MOST_POINTS, np.array(_STEEPNESS[form])
    if len(coefficients) > 64:
        return MOST_POINTS, np.array([math.inf])
    # No derivative of r^n along a line is larger than along the radius.
    profile = Polynomial(coefficients)(Polynomial([1, 0, -1]))
    steepest = np.abs(profile.deriv(MOST_POINTS).coef).sum() / math.factorial(MOST_POINTS)
    return min(2 * len(coefficients) - 1, MOST_POINTS), np.array([steepest])


@inlined
def proxy_error(form: int, proxies: Proxies, node: int, square: Vector) -> Vector:
    """For each unit of mass in a node √square bandwidths away. Infinite or NaN at a tip."""
    last, base = len(proxies.steepness) - 1, square if form == GAUSSIAN else 1.0 / sqrt(square)
    steepness = minimum(square, 0.0) + peek(proxies.steepness, last)
    for power in range(last - 1, -1, -1):
        steepness = fma(steepness, base, peek(proxies.steepness, power))
    return steepness * peek(proxies.sizes, node)


@inlined
def proxy_offset(tree: Tree, proxies: Proxies, node: int, axis: int, point: int) -> float:
    """From the lower end of the box, so that a large offset in the data costs no digits."""
    at, dimension = 2 * node * tree.boxes.shape[2] + axis, tree.boxes.shape[2]
    return (peek(tree.boxes, at + dimension) - peek(tree.boxes, at)) * peek(proxies.places, point)


@compiled
def _share_out(tree: Tree, masses: Floats, proxies: Proxies, lagrange: Floats) -> None:
    """From the leaves up. A child that has proxies hands on those instead of its rows."""
    nodes, boxes, dimension, count = tree.nodes, tree.boxes, len(tree.points), len(lagrange)
    totals, offsets = np.zeros(len(nodes)), np.empty(_MOST_COLUMNS)
    factors = np.ones(_MOST_COLUMNS * MOST_POINTS)
    for node in range(len(nodes) - 1, -1, -1):
        jump = nodes[node, JUMP]
        for position in range(nodes[node, START], 0 if jump else nodes[node, STOP]):
            totals[node] += masses[position]
        if jump:
            totals[node] = totals[node + 1] + totals[node + jump]
        if proxies.starts[node] < 0:
            continue
        for half in range(2 if jump else 1):
            part = node + (jump if half else min(jump, 1))
            first = proxies.starts[part] if jump else -1
            start, size = nodes[part, START], nodes[part, STOP] - nodes[part, START]
            for entry in range(size if first < 0 else len(proxies.lines) * count):
                if first < 0:
                    share = masses[start + entry] / totals[node]
                    for axis in range(dimension):
                        offsets[axis] = tree.points[axis, start + entry] - boxes[node, 0, axis]
                else:
                    line, point = entry // count, entry % count
                    share = proxies.shares[first + line * MOST_POINTS + point]
                    share *= totals[part] / totals[node]
                    for axis in range(dimension):
                        index = proxies.lines[line, axis - 1] if axis else point
                        offsets[axis] = boxes[part, 0, axis] - boxes[node, 0, axis]
                        offsets[axis] += proxy_offset(tree, proxies, part, axis, index)
                for axis in range(dimension):
                    side = boxes[node, 1, axis] - boxes[node, 0, axis]
                    place = 2 * offsets[axis] / side - 1 if side > 0 else 0.0
                    store(factors, axis * MOST_POINTS, _lagrange_values(lagrange, place))
                _add_product(proxies, proxies.starts[node], factors, share)


@inlined
def _lagrange_values(lagrange: Floats, place: float) -> Vector:
    values = load(lagrange, 0, MOST_POINTS)
    for power in range(1, len(lagrange)):
        values = fma(values, place, load(lagrange, power * MOST_POINTS, MOST_POINTS))
    return values


@inlined
def _add_product(proxies: Proxies, first: int, factors: Floats, share: float) -> None:
    along = load(factors, 0, MOST_POINTS) * share
    for line in range(len(proxies.lines)):
        across = peek(factors, MOST_POINTS + peek(proxies.lines, 2 * line))
        across *= peek(factors, 2 * MOST_POINTS + peek(proxies.lines, 2 * line + 1))
        at = first + line * MOST_POINTS
        store(proxies.shares, at, fma(along, across, load(proxies.shares, at, MOST_POINTS)))
