"""The kd-tree that neighbour search and kernel sums share: flat arrays over reordered points."""

import math
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import parallel_map
from densitas._compute.stack import on_stack
from densitas._compute.vectors import (
    absolute,
    from_bits,
    lane_numbers,
    load,
    max_lanes,
    maximum,
    min_lanes,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
    to_bits,
)

# Columns after the last point, so that a vector load may start at any point.
PADDING = 32
# The fields of a row of `Tree.nodes`.
START, STOP, JUMP, AXIS = range(4)
# Each child holds at least an eighth of its parent, and (8/7)^192 is past any table.
MOST_DEPTH = 192
_SMALLEST_SHARE = 8
# Fixed, so that means round alike, and trees agree, on every processor.
_WIDTH = 8
_VALUES_PER_TASK = 2**21
_FEWEST_VALUES_TO_SHARE = 2**17


class Tree(NamedTuple):
    """Nodes are in depth-first order: node i has children i + 1 and i + JUMP, or JUMP is 0.

    A node holds positions START to STOP. On AXIS, no point of its first child lies above a point
    of its second. Equal points, and the points of a leaf, keep the order of their rows.
    """

    points: Floats  # (D, N + PADDING), the padding zero
    order: Integers  # the row at each position
    nodes: Integers  # (nodes, 4)
    boxes: Floats  # (nodes, 2, D): the tight lower and upper corner


def build_tree(coordinates: Floats, leaf_size: int) -> Tree:
    """A tree over finite D × N coordinates, with at most `leaf_size` points in a leaf."""
    dimension, rows = coordinates.shape
    points = np.empty((dimension, rows + PADDING))
    points[:, :rows], points[:, rows:] = coordinates, 0.0
    order = np.arange(rows)
    if rows * dimension < _FEWEST_VALUES_TO_SHARE:
        return Tree(points, order, *_subtree(points, order, 0, rows, leaf_size, True)[:2])
    task_rows = max(min(rows * 5 // 16, _VALUES_PER_TASK // dimension), leaf_size)

    def grow(span: tuple[int, int]) -> tuple[Integers, Floats]:
        whole = span[1] - span[0] <= task_rows
        nodes, boxes, middle = _subtree(points, order, *span, leaf_size, whole)
        if not whole:
            children[span] = (span[0], middle), (middle, span[1])
        return nodes, boxes

    children: dict[tuple[int, int], tuple[tuple[int, int], ...]] = {}
    parts: dict[tuple[int, int], tuple[Integers, Floats]] = {}
    level = [(0, rows)]
    while level:
        parts.update(zip(level, parallel_map(grow, level), strict=True))
        level = [child for span in level for child in children.get(span, ())]

    nodes, boxes = zip(*_depth_first((0, rows), parts, children), strict=True)
    return Tree(points, order, np.concatenate(nodes), np.concatenate(boxes))


def _depth_first(
    span: tuple[int, int], parts: dict[Any, Any], children: dict[Any, Any]
) -> list[tuple[Integers, Floats]]:
    """Not a closure, which would refer to itself and keep the parts until a collection."""
    if span not in children:
        return [parts[span]]
    first, second = (_depth_first(child, parts, children) for child in children[span])
    parts[span][0][0, JUMP] = 1 + sum(len(nodes) for nodes, _ in first)
    return [parts[span], *first, *second]


def _subtree(
    points: Floats, order: Integers, start: int, stop: int, leaf_size: int, whole: bool
) -> tuple[Integers, Floats, int]:
    """The nodes and boxes of a `whole` subtree, or of its root alone, and where the root splits."""
    size = stop - start
    capacity = min(2 * size, 2 * _SMALLEST_SHARE * size // leaf_size) + 1 if whole else 1
    nodes, boxes = np.empty((capacity + 1, 4), np.int64), np.empty((capacity, 2, len(points)))
    used = _grow((points, order, nodes, boxes), start, stop, leaf_size, np.empty((2, size + 1)))
    return nodes[:used], boxes[:used], nodes.item(1, STOP)


@compiled
def _grow(arrays: tuple[Any, ...], start: int, stop: int, leaf_size: int, scratch: Floats) -> int:
    """Split depth-first until done or out of boxes, and return how many nodes were finished.

    The next node's range is written before it is finished, so a lone root shows where it split.
    """
    tree = Tree(*arrays)
    nodes, parents = tree.nodes, on_stack((MOST_DEPTH,), np.int64)
    node = depth = 0
    nodes[0, START], nodes[0, STOP] = start, stop
    while node < len(tree.boxes):
        start, stop = nodes[node, START], nodes[node, STOP]
        nodes[node, JUMP] = 0
        axis, mean = _measure(tree, node, stop - start > leaf_size)
        nodes[node, AXIS] = axis
        if stop - start > leaf_size:
            pivot, below, ties = _choose_pivot(tree, node, mean)
            _partition(tree, node, pivot, below, ties, scratch)
            parents[depth] = node
            depth += 1
            stop = start + below + ties
        elif depth == 0:
            return node + 1
        else:
            depth -= 1
            parent = parents[depth]
            nodes[parent, JUMP] = node + 1 - parent
            start, stop = stop, nodes[parent, STOP]
        node += 1
        nodes[node, START], nodes[node, STOP] = start, stop
    return node


@inlined
def _measure(tree: Tree, node: int, will_split: bool) -> tuple[int, float]:
    """Write the node's box. Return the axis of largest mean deviation, and its mean.

    The widest side would be that of one outlier, and would slice its neighbours thin.
    """
    points, size = tree.points, tree.nodes[node, STOP] - tree.nodes[node, START]
    best_axis, best_mean, best_spread = 0, 0.0, -1.0
    for axis in range(points.shape[0]):
        first = axis * points.shape[1] + tree.nodes[node, START]
        anchor = peek(points, first)
        low, high, total = splat(anchor, _WIDTH), splat(anchor, _WIDTH), splat(0.0, _WIDTH)
        for offset in range(0, size, _WIDTH):
            value = load(points, first + offset, _WIDTH)
            value = select(lane_numbers(_WIDTH) < size - offset, value, anchor)
            low, high, total = minimum(low, value), maximum(high, value), total + (value - anchor)
        tree.boxes[node, 0, axis], tree.boxes[node, 1, axis] = min_lanes(low), max_lanes(high)
        if will_split:
            mean, total = anchor + sum_lanes(total) / size, splat(0.0, _WIDTH)
            for offset in range(0, size, _WIDTH):
                deviation = absolute(load(points, first + offset, _WIDTH) - mean)
                total += select(lane_numbers(_WIDTH) < size - offset, deviation, 0.0)
            spread = minimum(sum_lanes(total), math.inf)
            if spread > best_spread:
                best_axis, best_mean, best_spread = axis, mean, spread
    return best_axis, best_mean


@inlined
def _count_below(tree: Tree, node: int, pivot: float) -> int:
    start, stop = tree.nodes[node, START], tree.nodes[node, STOP]
    first = tree.nodes[node, AXIS] * tree.points.shape[1]
    count = splat(0.0, _WIDTH)
    for position in range(start, stop, _WIDTH):
        below = load(tree.points, first + position, _WIDTH) < pivot
        count += select(below & (lane_numbers(_WIDTH) < stop - position), 1.0, 0.0)
    return int(sum_lanes(count))


@inlined
def _rank_bits(bits: int) -> int:
    """Its own inverse: maps a float's bits to an integer that sorts as the float does."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inlined
def _choose_pivot(tree: Tree, node: int, mean: float) -> tuple[float, int, int]:
    """A pivot, the count below it, and how many points equal to it must join them for balance.

    If the mean is lopsided, try a few of the points, and then bisect the floats. That ends within
    64 steps, at worst on a run of equal values that spans the middle.
    """
    size, axis = tree.nodes[node, STOP] - tree.nodes[node, START], tree.nodes[node, AXIS]
    fewest = (size + _SMALLEST_SHARE - 1) // _SMALLEST_SHARE
    low = _rank_bits(to_bits(tree.boxes[node, 0, axis]))
    high = _rank_bits(to_bits(tree.boxes[node, 1, axis] + 0.0)) + 1
    pivot = minimum(maximum(mean, tree.boxes[node, 0, axis]), tree.boxes[node, 1, axis])
    below_low, guesses = 0, 0
    first = axis * tree.points.shape[1] + tree.nodes[node, START]
    while True:
        below = _count_below(tree, node, pivot)
        if fewest <= below <= size - fewest:
            return pivot, below, 0
        if below < fewest:
            low, below_low = _rank_bits(to_bits(pivot)), below
        else:
            high = _rank_bits(to_bits(pivot))
        if low + 1 >= high:
            return from_bits(_rank_bits(low)), below_low, size // 2 - below_low
        rank = low
        while guesses < 7 and not low < rank < high:
            guesses += 1
            rank = _rank_bits(to_bits(peek(tree.points, first + size * (4 * guesses % 9) // 9)))
        if not low < rank < high:
            rank = (low >> 1) + (high >> 1) + (low & high & 1)
        pivot = from_bits(_rank_bits(rank))


@inlined
def _partition(tree: Tree, node: int, pivot: float, below: int, ties: int, scratch: Floats) -> None:
    """Move the first child's points to the front, keeping the order in each child, branch-free."""
    points, start = tree.points, tree.nodes[node, START]
    size, stride = tree.nodes[node, STOP] - start, points.shape[1]
    keys, targets = tree.nodes[node, AXIS] * stride + start, scratch.shape[1]
    left, right = 0, below + ties
    for offset in range(size):
        key = peek(points, keys + offset)
        goes_left = key < pivot
        if ties > 0 and key == pivot:
            goes_left, ties = True, ties - 1
        target = select(goes_left, left, right)
        left, right = left + goes_left, right + 1 - goes_left
        store(scratch, targets + offset, from_bits(target))
        store(scratch, target, from_bits(peek(tree.order, start + offset)))
    for offset in range(size):
        store(tree.order, start + offset, to_bits(peek(scratch, offset)))
    for axis in range(points.shape[0]):
        first = axis * stride + start
        for offset in range(size):
            store(scratch, to_bits(peek(scratch, targets + offset)), peek(points, first + offset))
        for offset in range(size):
            store(points, first + offset, peek(scratch, offset))
