"""What a search hands its candidates to. The search knows only each query's current limit."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import bit_count, lowest_bit, shifted
from densitas._compute.scratch import aligned_empty
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    lane_bits,
    load,
    minimum,
    peek,
    select,
    splat,
    store,
)
from densitas.neighbors.ranking import UNBOUNDED, Ranker, plain_limit

# The fields of a row of `Found.bounds`: the largest exact key that is still wanted, the same in
# the plain norm, and the rounding error to allow between the two.
REACH, LIMIT, SLACK = range(3)
# A longer list is kept as a heap, since an insertion moves half of it.
LONGEST_SORTED = 1024
SHORT_LIST = 2 * LANES
NO_POINT = 2**62


class Found(NamedTuple):
    """For k > 0, each query's nearest points by (key, point), then (inf, NO_POINT).

    The first k are exact, and so are those after them that tie with the k-th.
    """

    keys: Floats  # (queries, width)
    points: Integers
    filled: Integers  # how many each query has taken; for k = 0, the rows within its reach
    bounds: Floats
    k: int


def new_found(queries: int, k: int, width: int) -> Found:
    """Room for at least `width` points a query. Pass it to `reset` before a search."""
    shape = queries, -(-width // SHORT_LIST) * SHORT_LIST
    filled = np.zeros(queries, np.int64)
    keys, points = aligned_empty(2 * shape[0] * shape[1]).reshape(2, *shape)
    return Found(keys, points.view(np.int64), filled, np.empty((queries, 3)), k)


@compiled
def reset(found: Found, norm: int, ranker: Ranker, reaches: Floats, slacks: Floats) -> None:
    """Want only the points within `reaches`. Either array may be empty: no bound, no slack."""
    for query in range(len(found.bounds)):
        reach = minimum(reaches[query], UNBOUNDED) if len(reaches) else UNBOUNDED
        slack = slacks[query] if len(slacks) else 0.0
        found.bounds[query, REACH], found.bounds[query, SLACK] = reach, slack
        found.bounds[query, LIMIT] = plain_limit(norm, ranker, reach, slack)
    for slot in range(found.keys.size if found.k > 0 else 0):
        store(found.keys, slot, math.inf)
        store(found.points, slot, NO_POINT)


def sort_heaps(found: Found) -> None:
    if found.keys.shape[1] > LONGEST_SORTED:
        order = np.lexsort((found.points, found.keys))
        found.keys[:] = np.take_along_axis(found.keys, order, 1)
        found.points[:] = np.take_along_axis(found.points, order, 1)


@inlined
def bound(found: Found, query: int, field: int) -> float:
    return peek(found.bounds, 3 * query + field)


@inlined
def last_slot(found: Found, query: int) -> int:
    """The flat position of the point that a newcomer must precede."""
    width = found.keys.shape[1]
    return query * width + (0 if width > LONGEST_SORTED else found.k - 1)


@inlined
def whole_shells(found: Found, query: int, total: int) -> int:
    """How many of a query's first points are known together with all that tie with them."""
    keys, count = found.keys, min(found.k, found.filled[query])
    if count == total or count < found.k:
        return count
    last = keys[query, count - 1]
    if keys[query, -1] == last:
        while count > 0 and keys[query, count - 1] == last:
            count -= 1
        return count
    while keys[query, count] == last:
        count += 1
    return count


@inlined
def first_lane(mask: Vector) -> int:
    return lowest_bit(lane_bits(mask))


@inlined
def draw_in(norm: int, ranker: Ranker, found: Found, query: int, key: float) -> None:
    """Note that k points are known to lie within `key`."""
    reach = minimum(key, bound(found, query, REACH))
    store(found.bounds, 3 * query + REACH, reach)
    limit = plain_limit(norm, ranker, reach, bound(found, query, SLACK))
    store(found.bounds, 3 * query + LIMIT, limit)


@inlined
def offer(norm: int, ranker: Ranker, found: Found, query: int, key: float, point: int) -> None:
    """Take a point if it is within reach, and draw the reach in."""
    filled, step, width = peek(found.filled, query), 1, found.keys.shape[1]
    if key > bound(found, query, REACH):
        return
    if found.k > 0:
        if width > LONGEST_SORTED:
            _replace_farthest(found, query * width, key, point)
        else:
            _insert(found, query * width, min(filled, width - 1), key, point)
        draw_in(norm, ranker, found, query, peek(found.keys, last_slot(found, query)))
    elif len(ranker.copies):
        step = peek(ranker.copies, point)
    store(found.filled, query, filled + step)


@inlined
def offer_to_short_list(
    found: Found, query: int, bits: int, keys: Floats, at: int, points: Integers, start: int
) -> None:
    """Take `keys[at + i]` and `points[start + i]` for each set bit i, working in registers."""
    first = query * SHORT_LIST
    held, held_points = load(found.keys, first, SHORT_LIST), load(found.points, first, SHORT_LIST)
    store(found.filled, query, peek(found.filled, query) + bit_count(bits))
    while bits:
        lane, bits = lowest_bit(bits), bits & (bits - 1)
        key, point = peek(keys, at + lane), peek(points, start + lane)
        below = splat(-1.0, SHORT_LIST)
        held, held_points, _ = _with_point(below, held_points, held, held_points, key, point)
    store(found.keys, first, held)
    store(found.points, first, held_points)


@inlined
def _precedes(keys: Vector, points: Vector, key: float, point: int) -> Vector:
    return (keys < key) | ((keys == key) & (points < point))


@inlined
def _with_point(
    below: Vector, below_points: Vector, keys: Vector, points: Vector, key: float, point: int
) -> tuple[Vector, Vector, Vector]:
    """A stretch of a sorted list after an insertion, and the lanes at or before the new point."""
    moved, moved_points = shifted(below, keys), shifted(below_points, points)
    stays, lands = _precedes(keys, points, key, point), _precedes(moved, moved_points, key, point)
    keys = select(stays, keys, select(lands, key, moved))
    return keys, select(stays, points, select(lands, point, moved_points)), lands


@inlined
def _insert(found: Found, first: int, last: int, key: float, point: int) -> None:
    """Move up by one place, a stretch at a time, whatever follows the new point."""
    at = first + last // SHORT_LIST * SHORT_LIST
    keys, points = load(found.keys, at, SHORT_LIST), load(found.points, at, SHORT_LIST)
    while True:
        below, below_points = splat(-1.0, SHORT_LIST), points
        if at > first:
            below = load(found.keys, at - SHORT_LIST, SHORT_LIST)
            below_points = load(found.points, at - SHORT_LIST, SHORT_LIST)
        keys, points, lands = _with_point(below, below_points, keys, points, key, point)
        store(found.keys, at, keys)
        store(found.points, at, points)
        if at == first or lane_bits(lands):
            return
        at, keys, points = at - SHORT_LIST, below, below_points


@inlined
def _replace_farthest(found: Found, first: int, key: float, point: int) -> None:
    """Sift down a binary heap whose root is the farthest point."""
    keys, points, width = found.keys, found.points, found.keys.shape[1]
    if _precedes(peek(keys, first), peek(points, first), key, point):
        return
    hole = 0
    while 2 * hole + 1 < width:
        left = first + 2 * hole + 1
        right = min(left + 1, first + width - 1)
        child = left + _precedes(
            peek(keys, left), peek(points, left), peek(keys, right), peek(points, right)
        )
        if _precedes(peek(keys, child), peek(points, child), key, point):
            break
        store(keys, first + hole, peek(keys, child))
        store(points, first + hole, peek(points, child))
        hole = child - first
    store(keys, first + hole, key)
    store(points, first + hole, point)
