"""What each way of summing costs, in nanoseconds of one core. Errors here cost time, not digits."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import from_bits, minimum, to_bits
from densitas.kernels.shapes import CUBE
from densitas.kernels.sums.nodes import has_sides
from densitas.kernels.sums.proxies import MOST_POINTS, has_proxies
from densitas.kernels.sums.summands import LEAF_SIZE, Summands
from densitas.kernels.sums.terms import PARABOLA, decays, is_flat

_SLOWDOWN = 8 / LANES
TREE_CALL = 150_000
LATTICE_CALL = 600_000
_LATTICE_LEVEL = 80_000
_LATTICE_POINT = {1: 5.0, 2: 14.0, 3: 90.0}
_PROBED_QUERIES = 192
_PROBED_ROWS = 1024
_PROBED_CENTRES = 48


class Probe(NamedTuple):
    queries: Floats  # some of them
    walks: Floats  # what each would cost in the tree
    share: float  # of the rows, within one query's reach


def pair_cost(summands: Summands) -> float:
    return ((0.17 if decays(summands.form) else 0.07) + 0.045 * summands.dimension) * _SLOWDOWN


def direct_cost(summands: Summands, count: int) -> float:
    return count * (summands.rows * pair_cost(summands) + 20)


def build_cost(summands: Summands) -> float:
    """Charged even if the tree exists already: the same call must take the same path."""
    return TREE_CALL + summands.rows * sorting_cost(summands, summands.rows)


def sorting_cost(summands: Summands, count: int) -> float:
    """For each of `count` points that go into a tree."""
    return math.log2(count / LEAF_SIZE + 2) * (1.5 + 1.6 * summands.dimension)


def strips_cost(summands: Summands, count: int) -> float:
    """Of sorting into strips. What summing costs is known only afterwards."""
    return TREE_CALL + (summands.rows + count) * (6.0 + 1.5 * summands.dimension)


def lattice_cost(dimension: int, levels: int, points: int, nodes: Any, taps: float) -> Any:
    per_node = 6.0 + 0.045 * _SLOWDOWN * dimension * taps
    per_point = _LATTICE_POINT[dimension] * math.sqrt(_SLOWDOWN)
    return LATTICE_CALL + (levels - 1) * _LATTICE_LEVEL + points * per_point + nodes * per_node


def table_pays(summands: Summands, count: int, nodes: int, taps: int) -> bool:
    """Whether filtering a table of rounded rows beats any way that sorts or spreads them."""
    others = (summands.rows + count) * 4.0 * summands.dimension**3 + LATTICE_CALL
    return nodes * (8.0 + 0.05 * _SLOWDOWN * taps) < min(others, direct_cost(summands, count) / 4)


def probe_walks(summands: Summands, queries: Floats, rtol: float) -> Probe:
    """From a sample of the rows."""
    probed, rows = scatter(queries, _PROBED_QUERIES), scatter(summands.coordinates, _PROBED_ROWS)
    if decays(summands.form):
        # In squared bandwidths beyond the nearest row, for a Gaussian.
        depth, from_nearest = 2 * (3 - math.log(max(rtol, 1e-16))), True
    else:
        depth, from_nearest = summands.dimension / 4 if summands.form == CUBE else 1.0, False
    sharpness = scatter(summands.sharpness[None], _PROBED_ROWS)[0]
    shares = _shares_in_reach(probed, rows, 1 / summands.widths, sharpness, depth, from_nearest)
    # Whole leaves are visited, and by whole packets, which must first be formed.
    visited = np.minimum(1.5 * shares * summands.rows + 3 * LEAF_SIZE, summands.rows)
    if has_sides(summands):
        visited = np.minimum(visited, 16 * LEAF_SIZE)
    elif not decays(summands.form) and (points := _points_per_node(summands)):
        # Only the nodes at the kernel's edge are summed by row.
        thickness = (4 * max(points, LEAF_SIZE) / visited) ** (1 / summands.dimension)
        visited *= np.minimum(2 * summands.dimension * thickness, 1.0)
        visited = np.minimum(visited, 8 * (1 - shares) * summands.rows + 3 * LEAF_SIZE + points)
    walks = 1.1 * visited * pair_cost(summands) + sorting_cost(summands, queries.shape[1])
    return Probe(probed, walks, float(shares.mean()))


def _points_per_node(summands: Summands) -> int:
    """How many terms a node wholly inside a compact kernel costs. 0 if one for each row."""
    if summands.form == PARABOLA or is_flat(summands.form):
        return 1
    return MOST_POINTS**summands.dimension * has_proxies(summands, False)


def crowd(points: Floats, radii: Floats) -> float:
    """The mean share of the other points that lie within the ellipsoid around one."""
    probed = np.ascontiguousarray(points[:, :_PROBED_CENTRES])
    return float(_shares_in_reach(probed, points, 1 / radii, NO_FLOATS, 1.0, True).mean())


def scatter(points: Floats, most: int) -> Floats:
    """A golden-ratio sample, which no periodic order of the points defeats."""
    count = points.shape[1]
    if count <= most:
        return points
    return points.take((_golden_places(most) * count).astype(np.intp), axis=1)


@cache
def _golden_places(count: int) -> Floats:
    return np.asarray(np.arange(count) * 0.6180339887498949 % 1, np.float64)


@compiled
def _shares_in_reach(
    queries: Floats,
    rows: Floats,
    factors: Floats,
    sharpness: Floats,
    depth: float,
    from_nearest: bool,
) -> Floats:
    shares, squares = np.empty(queries.shape[1]), np.empty(rows.shape[1])
    for query in range(len(shares)):
        for axis in range(len(rows)):
            centre, factor = queries[axis, query], factors[axis]
            for row in range(len(squares)):
                offset = (rows[axis, row] - centre) * factor
                squares[row] = offset * offset + (squares[row] if axis else 0.0)
        for row in range(len(sharpness)):
            squares[row] *= sharpness[row]
        # Non-negative floats sort as their bits do, and an integer minimum vectorises.
        nearest, count = to_bits(math.inf), 0
        for row in range(len(squares)):
            nearest = minimum(nearest, to_bits(squares[row]))
        limit = depth + (from_bits(nearest) if from_nearest else 0.0)
        for row in range(len(squares)):
            count += squares[row] <= limit
        shares[query] = (count - from_nearest) / len(squares)
    return shares
