"""Depth-first search of the kd-tree, nearer child first.

Near the bottom, branches are hard to predict. So the descent stops at a *twig*, a subtree of few
leaves, whose boxes are measured at once and whose leaves are then read nearest first. Boxes are
summed in the same order as points, so a box's key is never above that of a point in it.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import bit_count, lowest_bit
from densitas._compute.stack import on_stack
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    lane_bits,
    lane_numbers,
    load,
    maximum,
    min_lanes,
    minimum,
    peek,
    select,
    splat,
    store,
)
from densitas.neighbors.collecting import (
    LIMIT,
    REACH,
    Found,
    bound,
    draw_in,
    first_lane,
    last_slot,
    offer,
    offer_to_short_list,
)
from densitas.neighbors.lists import SHORT_LIST
from densitas.neighbors.ranking import Ranker, accumulate, exact_key
from densitas.neighbors.tree import AXIS, JUMP, MOST_DEPTH, START, STOP, Tree

RUN = 4 * LANES  # points, or leaves, measured at once
LARGEST_LEAF = 256


class Leaves(NamedTuple):
    """The leaves from left to right."""

    spans: Integers  # (nodes, 2): each node's first leaf, and the one after its last
    edges: Integers  # each leaf's first position, then the number of points
    corners: Floats  # (2, D, leaves + RUN)
    rows_before: Integers  # for each position, the rows that the points before it stand for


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
def descend(tree: Tree, located: Floats, nodes: Integers) -> None:
    """Move each query from its node down to a small subtree. Many move at once, to hide loads."""
    for first in range(0, len(located), 32):
        moved = True
        while moved:
            moved = False
            for query in range(first, min(first + 32, len(located))):
                node = peek(nodes, query)
                if peek(tree.nodes, 4 * node + JUMP) > 8:
                    store(nodes, query, _children(tree, node, located, query * located.shape[1])[0])
                    moved = True


@inlined
def box_keys(norm: int, boxes: Floats, node: int, located: Floats, at: int) -> tuple[float, float]:
    """The smallest and the largest key in a node's box."""
    dimension, nearest, farthest = located.shape[1], 0.0, 0.0
    for axis in range(dimension):
        below = peek(boxes, 2 * node * dimension + axis) - peek(located, at + axis)
        above = peek(located, at + axis) - peek(boxes, (2 * node + 1) * dimension + axis)
        nearest = accumulate(norm, nearest, maximum(maximum(below, above), 0.0))
        farthest = accumulate(norm, farthest, minimum(below, above))
    return nearest, farthest


@inlined
def _leaf_keys(
    norm: int, corners: Floats, first: int, stop: int, located: Floats, at: int
) -> Vector:
    _, dimension, stride = corners.shape
    keys = splat(0.0, RUN)
    for axis in range(dimension):
        below = load(corners, axis * stride + first, RUN) - peek(located, at + axis)
        above = peek(located, at + axis) - load(corners, (dimension + axis) * stride + first, RUN)
        keys = accumulate(norm, keys, maximum(maximum(below, above), 0.0))
    return select(lane_numbers(RUN) < stop - first, keys, math.inf)


@inlined
def _point_keys(
    norm: int, points: Floats, start: int, stop: int, located: Floats, at: int, keys: Floats
) -> Vector:
    """Write the keys of a leaf's points, and return the smallest in each lane."""
    dimension, stride = points.shape
    least = splat(math.inf, RUN)
    for position in range(start, stop, RUN):
        run = splat(0.0, RUN)
        for axis in range(dimension):
            differences = load(points, axis * stride + position, RUN) - peek(located, at + axis)
            run = accumulate(norm, run, differences)
        run = select(lane_numbers(RUN) < stop - position, run, math.inf)
        store(keys, position - start, run)
        least = minimum(least, run)
    return least


@inlined
def _kth_smallest(values: Vector, k: int, spare: Floats) -> float:
    """Of a leaf's lane minima, it is little more than the k-th smallest of the whole leaf."""
    if k == 1:
        return min_lanes(values)
    store(spare, 0, values)
    ranks = splat(0, RUN)
    for lane in range(RUN):
        ranks = select(values >= peek(spare, lane), ranks + 1, ranks)
    return min_lanes(select(ranks >= k, values, math.inf))


@inlined
def _offer_leaf(
    norm: int,
    ranker: Ranker,
    queries: Floats,
    found: Found,
    query: int,
    keys: Floats,
    order: Integers,
    start: int,
    size: int,
    most: float,
) -> None:
    """Offer the points whose keys are within the limit, and at `most` that."""
    is_plain = ranker.form == norm
    for first in range(0, size, 64):
        bits = lane_bits(load(keys, first, 64) <= minimum(bound(found, query, LIMIT), most))
        bits &= (1 << (size - first)) - 1 if size - first < 64 else -1
        if is_plain and found.keys.shape[1] == SHORT_LIST:
            offer_to_short_list(found, query, bits, keys, first, order, start + first)
            draw_in(norm, ranker, found, query, peek(found.keys, last_slot(found, query)))
        elif is_plain and found.k == 0 and not len(ranker.copies):
            store(found.filled, query, peek(found.filled, query) + bit_count(bits))
        else:
            while bits:
                place, bits = first + lowest_bit(bits), bits & (bits - 1)
                key, point = peek(keys, place), peek(order, start + place)
                if key <= bound(found, query, LIMIT):
                    if not is_plain:
                        store(keys, place, math.inf)  # It is not to be offered again.
                        reach = bound(found, query, REACH)
                        key = exact_key(norm, ranker, queries, query, point, reach)
                    offer(norm, ranker, found, query, key, point)


@inlined
def walk_tree(
    norm: int,
    tree: Tree,
    leaves: Leaves,
    ranker: Ranker,
    queries: Floats,
    located: Floats,
    found: Found,
) -> None:
    """Offer each query what is within its limit."""
    waiting, gaps = on_stack((MOST_DEPTH + 1,), np.int64), on_stack((MOST_DEPTH + 1,), np.float64)
    keys, spare = on_stack((LARGEST_LEAF,), np.float64), on_stack((RUN,), np.float64)
    is_plain = ranker.form == norm
    for query in range(len(queries)):
        at, depth = query * located.shape[1], 1
        waiting[0], gaps[0] = 0, 0.0
        while depth:
            depth -= 1
            node, limit = peek(waiting, depth), bound(found, query, LIMIT)
            if peek(gaps, depth) > limit:
                continue
            nearest, farthest = box_keys(norm, tree.boxes, node, located, at)
            if nearest > limit:
                continue
            if found.k == 0 and is_plain and farthest <= limit:
                start, stop = tree.nodes[node, START], tree.nodes[node, STOP]
                if len(leaves.rows_before):
                    start, stop = leaves.rows_before[start], leaves.rows_before[stop]
                found.filled[query] += stop - start
                continue
            while peek(leaves.spans, 2 * node + 1) - peek(leaves.spans, 2 * node) > RUN:
                node, other, gap = _children(tree, node, located, at)
                store(waiting, depth, other)
                store(gaps, depth, accumulate(norm, 0.0, gap))
                depth += 1
            first, last = peek(leaves.spans, 2 * node), peek(leaves.spans, 2 * node + 1)
            boxes = _leaf_keys(norm, leaves.corners, first, last, located, at)
            while lane_bits(boxes <= bound(found, query, LIMIT)):
                lane = first_lane(boxes == min_lanes(boxes))
                boxes = select(lane_numbers(RUN) == lane, math.inf, boxes)
                start, stop = (
                    peek(leaves.edges, first + lane),
                    peek(leaves.edges, first + lane + 1),
                )
                least = _point_keys(norm, tree.points, start, stop, located, at, keys)
                if not lane_bits(least <= bound(found, query, LIMIT)):
                    continue
                most, size = math.inf, stop - start
                if 0 < found.k <= RUN and peek(found.filled, query) == 0:
                    most = _kth_smallest(least, found.k, spare)
                    if is_plain:
                        draw_in(norm, ranker, found, query, most)
                # Exact keys are dear, so the likeliest points go first, and draw in the limit.
                while True:
                    _offer_leaf(
                        norm, ranker, queries, found, query, keys, tree.order, start, size, most
                    )
                    if is_plain or most == math.inf:
                        break
                    most = math.inf
