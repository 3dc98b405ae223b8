"""Depth-first search of the kd-tree, nearer child first."""

import math
from functools import cache
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import bit_count
from densitas._compute.pool import map_ranges, thread_count
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    lane_bits,
    lane_numbers,
    load,
    max_lanes,
    maximum,
    min_lanes,
    peek,
    select,
    splat,
    store,
    sum_lanes,
)
from densitas.core.sample import by_column
from densitas.neighbors.collecting import (
    LIMIT,
    REACH,
    Found,
    bound,
    first_lane,
    new_found,
    offer,
    reset,
)
from densitas.neighbors.metrics import NOTHING, Table
from densitas.neighbors.ranking import LARGEST, Ranker, accumulate, exact_key
from densitas.neighbors.searcher import Points, Searcher
from densitas.neighbors.tree import AXIS, JUMP, MOST_DEPTH, START, STOP, Tree, build_tree

_RUN = 4 * LANES  # points measured at once
_FEWEST_TO_ORDER = 2**12


def leaf_size(dimension: int) -> int:
    return 128 if dimension < 6 else 256


class TreeSearcher(Searcher):
    def __init__(self, points: Points) -> None:
        self.points = points
        dimension = points.located.shape[1]
        tree = build_tree(by_column(points.located)[0], leaf_size(dimension))
        # Spare boxes, so that a vector load may start at any corner.
        self.tree = tree._replace(
            boxes=np.concatenate([tree.boxes, np.zeros((LANES, 2, dimension))])
        )
        copies = points.ranker.copies
        self.rows_before = np.append(0, copies[tree.order].cumsum()) if len(copies) else copies

    def collect(self, queries: Floats, located: Floats, found: Found) -> None:
        search = _tree_search(self.points.norm)
        search(self.tree, self.rows_before, self.points.ranker, queries, located, found)

    def visits(self, located: Floats, limits: Floats) -> float:
        """How many points a search looks at, on average, to count those within the limits."""
        norm, found = self.points.norm, new_found(len(located), 0, 0)
        plain = self.points.ranker._replace(form=norm)
        reset(found, norm, plain, limits, NOTHING)
        seen = _tree_search(norm)(self.tree, self.rows_before, plain, located, located, found)
        return seen / len(located)

    def batch_size(self, queries: int) -> int:
        rows, dimension = self.points.located.shape
        values = min(rows, 128 << min(dimension, 30)) * dimension
        if self.points.ranker.form != self.points.norm:
            values *= 32
        share = queries // (4 * thread_count()) + 1 if queries > 64 else queries
        return max(1, min(max(share, 2**18 // values), 2**28 // values, 2048))

    def order(self, located: Table) -> Integers | None:
        if min(len(located), len(self.tree.order) // 8) < _FEWEST_TO_ORDER:
            return None
        codes = np.empty(len(located), np.int64)

        def place(start: int, stop: int) -> None:
            _place(self.tree, np.asarray(located[start:stop], np.float64), start, codes)

        map_ranges(place, len(located), 2**14)
        codes.sort()
        return codes & (2**32 - 1)


@inlined
def _children(tree: Tree, node: int, located: Floats, at: int) -> tuple[int, int, float]:
    """The nearer child, the other, and the gap to the other along the axis that parts them."""
    dimension, axis = tree.boxes.shape[2], peek(tree.nodes, 4 * node + AXIS)
    first, second = node + 1, node + peek(tree.nodes, 4 * node + JUMP)
    value = peek(located, at + axis)
    past_first = value - peek(tree.boxes, (2 * first + 1) * dimension + axis)
    short_of_second = peek(tree.boxes, 2 * second * dimension + axis) - value
    near = select(past_first < short_of_second, first, second)
    return near, first + second - near, maximum(past_first, short_of_second)


@compiled
def _place(tree: Tree, located: Floats, start: int, codes: Integers) -> None:
    """Write codes that sort the queries by the small subtree that each falls in."""
    for query in range(len(located)):
        node = 0
        while peek(tree.nodes, 4 * node + JUMP) > 4:
            node = _children(tree, node, located, query * located.shape[1])[0]
        codes[start + query] = node << 32 | start + query


@inlined
def _box_key(norm: int, tree: Tree, node: int, query: Floats, farthest: bool) -> float:
    """A bound on the keys in a box, from below or above. The margin covers the order of the sum."""
    dimension, total = tree.boxes.shape[2], splat(0.0, LANES)
    for axis in range(0, dimension, LANES):
        values = load(query, axis, LANES)
        below = load(tree.boxes, 2 * node * dimension + axis, LANES) - values
        above = values - load(tree.boxes, (2 * node + 1) * dimension + axis, LANES)
        gaps = (
            maximum(0.0 - below, 0.0 - above) if farthest else maximum(maximum(below, above), 0.0)
        )
        total = accumulate(norm, total, select(lane_numbers(LANES) < dimension - axis, gaps, 0.0))
    if norm == LARGEST:
        return max_lanes(total)
    return sum_lanes(total) * (1 + 1e-9 if farthest else 1 - 1e-9)


@inlined
def _run_keys(norm: int, tree: Tree, position: int, stop: int, query: Floats) -> Vector:
    dimension, stride = tree.points.shape
    keys = splat(0.0, _RUN)
    for axis in range(dimension):
        differences = load(tree.points, axis * stride + position, _RUN) - peek(query, axis)
        keys = accumulate(norm, keys, differences)
    return select(lane_numbers(_RUN) < stop - position, keys, math.inf)


@cache
def _tree_search(norm: int) -> Any:
    @compiled
    def search(
        tree: Tree,
        rows_before: Integers,
        ranker: Ranker,
        queries: Floats,
        located: Floats,
        found: Found,
    ) -> int:
        dimension, seen = located.shape[1], 0
        waiting, gaps = np.empty(MOST_DEPTH + 1, np.int64), np.empty(MOST_DEPTH + 1)
        here = np.empty(dimension + LANES)
        is_plain = ranker.form == norm
        counts = is_plain and found.k == 0
        for query in range(len(queries)):
            for axis in range(dimension):
                store(here, axis, peek(located, query * dimension + axis))
            waiting[0], gaps[0], depth = 0, 0.0, 1
            while depth:
                depth -= 1
                node, limit = peek(waiting, depth), bound(found, query, LIMIT)
                if peek(gaps, depth) > limit or _box_key(norm, tree, node, here, False) > limit:
                    continue
                start, stop = peek(tree.nodes, 4 * node + START), peek(tree.nodes, 4 * node + STOP)
                if counts and _box_key(norm, tree, node, here, True) <= limit:
                    if len(rows_before):
                        start, stop = rows_before[start], rows_before[stop]
                    found.filled[query] += stop - start
                    continue
                while peek(tree.nodes, 4 * node + JUMP):
                    node, other, gap = _children(tree, node, here, 0)
                    store(waiting, depth, other)
                    store(gaps, depth, accumulate(norm, 0.0, gap))
                    depth += 1
                start, stop = peek(tree.nodes, 4 * node + START), peek(tree.nodes, 4 * node + STOP)
                seen += stop - start
                for position in range(start, stop, _RUN):
                    keys = _run_keys(norm, tree, position, stop, here)
                    if counts and not len(rows_before):
                        found.filled[query] += bit_count(lane_bits(keys <= limit))
                        continue
                    # Nearest first: the limit then falls soonest.
                    while lane_bits(keys <= bound(found, query, LIMIT)):
                        key = min_lanes(keys)
                        lane = first_lane(keys == key)
                        keys = select(lane_numbers(_RUN) == lane, math.inf, keys)
                        point = peek(tree.order, position + lane)
                        if not is_plain:
                            reach = bound(found, query, REACH)
                            key = exact_key(norm, ranker, queries, query, point, reach)
                        offer(norm, ranker, found, query, key, point)
        return seen

    return search
