"""What a few queries against a sample of the points say about searching all of them."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.vectors import peek
from densitas.neighbors.distinct import sample_positions
from densitas.neighbors.metrics import Table
from densitas.neighbors.pairwise import as_lengths, in_runs, pairwise_keys
from densitas.neighbors.ranking import POWERS, SQUARES
from densitas.neighbors.searcher import Points
from densitas.neighbors.tree import JUMP, START, STOP, Tree
from densitas.neighbors.tree_walk import box_keys

MOST_QUERIES, SAMPLE_SIZE, _NEAREST = 32, 768, 12


class Pilot(NamedTuple):
    sample: Table
    queries: Floats
    limits: Floats  # each query's likely last limit, in the plain norm
    k: float  # the points within it
    dimension: float  # how the count of points grows with the radius, near the queries
    nearby: float  # the share of points within three times the limit's radius


def fly_pilot(
    points: Points, located: Table, k: int, reaches: Floats, count: int = MOST_QUERIES
) -> Pilot:
    """The dimension is Levina and Bickel's estimate; it carries radii down to the full table."""
    total, columns = points.located.shape
    sample = points.located
    if total > SAMPLE_SIZE:
        sample = sample.take(sample_positions(total, SAMPLE_SIZE), axis=0)
    # So few queries say little about the next ones. The points stand in for them.
    source = points.located if k and len(located) < 8 else located
    picks = slice(None, None, len(source) // count + 1)
    queries = np.array(source[picks], np.float64)
    keys = pairwise_keys(points.norm, queries, in_runs(sample))[:, : len(sample)]
    keys[keys == 0] = keys.max() or 1.0  # A query's own row says nothing.
    expected = k * len(sample) / total
    rank = min(max(int(expected), _NEAREST), len(sample))
    nearest = np.sort(np.partition(keys, rank - 1, axis=1)[:, :rank], axis=1)
    radii = as_lengths(points.norm, nearest[:, :_NEAREST])
    spread = (np.log(radii[:, -1:]) - np.log(radii)).sum(axis=1).mean()
    dimension = min(max((radii.shape[1] - 1) / max(spread, 1e-3), 1.0), columns)
    power = 2 if points.norm == SQUARES else 1
    if k:
        limits = nearest[:, -1] * min(expected / rank, 1.0) ** (power / dimension)
    else:
        with np.errstate(over="ignore"):
            limits = reaches[picks] ** (power if points.ranker.form == POWERS else 1)
    within = k or 1 + total * np.count_nonzero(keys <= limits[:, None]) / keys.size
    nearby = np.count_nonzero(keys / 3**power <= limits[:, None]) / keys.size
    return Pilot(sample, queries, limits, within, dimension, nearby)


def count_visits(norm: int, tree: Tree, queries: Floats, limits: Floats) -> float:
    """How many points lie in the leaves that come within a query's limit, on average."""
    return _count_visits(norm, tree.nodes, tree.boxes, queries, limits) / len(queries)


@compiled
def _count_visits(
    norm: int, nodes: Integers, boxes: Floats, queries: Floats, limits: Floats
) -> int:
    total = 0
    for query in range(len(queries)):
        node = 0
        while node < len(nodes):
            is_near = box_keys(norm, boxes, node, queries, query * queries.shape[1])[0] <= peek(
                limits, query
            )
            if is_near and peek(nodes, 4 * node + JUMP) == 0:
                total += peek(nodes, 4 * node + STOP) - peek(nodes, 4 * node + START)
            while not is_near and peek(nodes, 4 * node + JUMP):
                node += peek(nodes, 4 * node + JUMP)  # On to the last leaf below it.
            node += 1
    return total
