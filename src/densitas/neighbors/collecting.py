"""What a search hands its candidates to. The search knows only each query's current limit."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import bit_count, lowest_bit
from densitas._compute.vectors import (
    Vector,
    lane_bits,
    load,
    minimum,
    peek,
    splat,
    store,
)
from densitas.neighbors.lists import NO_POINT, SHORT_LIST, insert, keep_nearer_half, with_point
from densitas.neighbors.ranking import UNBOUNDED, Ranker, plain_limit

# The fields of a row of `Found.bounds`: the largest exact key that is still wanted, the same in
# the plain norm, and the rounding error to allow between the two.
REACH, LIMIT, SLACK = range(3)
# A longer list is left unsorted, with twice the room, since an insertion moves half of it.
LONGEST_SORTED = 128
# A named tuple as a plain one. Numba dispatches on it twice as fast, which tells in a single query.
Fields: TypeAlias = tuple[Any, ...]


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
    shape = queries, -(-width // SHORT_LIST) * SHORT_LIST * (2 if width > LONGEST_SORTED else 1)
    filled = np.empty(queries, np.int64)
    return Found(np.empty(shape), np.empty(shape, np.int64), filled, np.empty((queries, 3)), k)


def reset(found: Found, norm: int, ranker: Ranker, reaches: Floats, slacks: Floats) -> None:
    """Want only the points within `reaches`. Either array may be empty: no bound, no slack."""
    _reset(tuple(found), norm, tuple(ranker), reaches, slacks)


@compiled
def _reset(lists: Fields, norm: int, measure: Fields, reaches: Floats, slacks: Floats) -> None:
    clear(Found(*lists), norm, Ranker(*measure), reaches, slacks)


@inlined
def clear(found: Found, norm: int, ranker: Ranker, reaches: Floats, slacks: Floats) -> None:
    for query in range(len(found.bounds)):
        reach = minimum(peek(reaches, query), UNBOUNDED) if len(reaches) else UNBOUNDED
        slack = peek(slacks, query) if len(slacks) else 0.0
        store(found.filled, query, 0)
        store(found.bounds, 3 * query + REACH, reach)
        store(found.bounds, 3 * query + SLACK, slack)
        store(found.bounds, 3 * query + LIMIT, plain_limit(norm, ranker, reach, slack))
    for slot in range(found.keys.size if found.keys.shape[1] <= LONGEST_SORTED else 0):
        store(found.keys, slot, math.inf)
        store(found.points, slot, NO_POINT)


def in_order(found: Found) -> Found:
    """What a finished search found, with long lists cut to length and sorted."""
    if found.keys.shape[1] <= LONGEST_SORTED:
        return found
    _thin(found)
    queries, room = found.keys.shape
    places = found.keys[:, : room // 2].argsort(axis=1) + np.arange(queries)[:, None] * room
    keys, points = found.keys.take(places), found.points.take(places)
    rises = keys[:, 1:] > keys[:, :-1]
    tied = np.flatnonzero((~rises & (keys[:, 1:] < math.inf)).any(axis=1))
    # One integer for a point and its shell sorts many times faster than the pair.
    codes = points[tied]
    codes[:, 1:] |= rises[tied].cumsum(axis=1) << 32
    codes.sort(axis=1)
    points[tied] = codes & (NO_POINT | 2**32 - 1)
    return found._replace(keys=keys, points=points)


@compiled
def _thin(found: Found) -> None:
    room = found.keys.shape[1]
    for query in range(len(found.keys)):
        for slot in range(query * room + found.filled[query], (query + 1) * room):
            store(found.keys, slot, math.inf)
            store(found.points, slot, NO_POINT)
        if found.filled[query] > room // 2:
            keep_nearer_half(found.keys, found.points, query * room, room)


@inlined
def bound(found: Found, query: int, field: int) -> float:
    return peek(found.bounds, 3 * query + field)


@inlined
def last_slot(found: Found, query: int) -> int:
    """The flat position of the point that a newcomer must precede, in a sorted list."""
    return query * found.keys.shape[1] + found.k - 1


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
    if width > LONGEST_SORTED:
        store(found.keys, query * width + filled, key)
        store(found.points, query * width + filled, point)
        if filled + 1 == width:
            last = keep_nearer_half(found.keys, found.points, query * width, width)
            draw_in(norm, ranker, found, query, last)
            step = width // 2 - filled
    elif found.k > 0:
        insert(found.keys, found.points, query * width, min(filled, width - 1), key, point)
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
        held, held_points, _ = with_point(below, held_points, held, held_points, key, point)
    store(found.keys, first, held)
    store(found.points, first, held_points)
