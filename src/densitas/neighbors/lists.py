"""Lists of (key, point) pairs in flat arrays: short ones sorted, long ones thinned when full."""

import math

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.lanes import bit_count, shifted
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, lane_bits, load, peek, select, splat, store

# Every list's length is a multiple of this.
SHORT_LIST = 2 * LANES
NO_POINT = 2**62
# A prime past any list's length, so that its multiples visit every place, in a mixed order.
_STRIDE = 2654435761


@inlined
def precedes(keys: Vector, points: Vector, key: float, point: int) -> Vector:
    return (keys < key) | ((keys == key) & (points < point))


@inlined
def with_point(
    below: Vector, below_points: Vector, keys: Vector, points: Vector, key: float, point: int
) -> tuple[Vector, Vector, Vector]:
    """A stretch of a sorted list after an insertion, and the lanes at or before the new point."""
    moved, moved_points = shifted(below, keys), shifted(below_points, points)
    stays, lands = precedes(keys, points, key, point), precedes(moved, moved_points, key, point)
    keys = select(stays, keys, select(lands, key, moved))
    return keys, select(stays, points, select(lands, point, moved_points)), lands


@inlined
def insert(
    all_keys: Floats, all_points: Integers, first: int, last: int, key: float, point: int
) -> None:
    """Move up by one place, a stretch at a time, whatever follows the new point."""
    at = first + last // SHORT_LIST * SHORT_LIST
    keys, points = load(all_keys, at, SHORT_LIST), load(all_points, at, SHORT_LIST)
    while True:
        below, below_points = splat(-1.0, SHORT_LIST), points
        if at > first:
            below = load(all_keys, at - SHORT_LIST, SHORT_LIST)
            below_points = load(all_points, at - SHORT_LIST, SHORT_LIST)
        keys, points, lands = with_point(below, below_points, keys, points, key, point)
        store(all_keys, at, keys)
        store(all_points, at, points)
        if at == first or lane_bits(lands):
            return
        at, keys, points = at - SHORT_LIST, below, below_points


@inlined
def keep_nearer_half(keys: Floats, points: Integers, first: int, length: int) -> float:
    """Move the smaller half of the pairs to the front, and return the largest key among them.

    It is quickselect that only counts, since counting takes whole vectors.
    """
    low, low_point, high, high_point = -1.0, 0, math.inf, NO_POINT
    place, stride = 0, _STRIDE % length
    for _ in range(length):
        place += stride - (length if place + stride >= length else 0)
        key, point = peek(keys, first + place), peek(points, first + place)
        if precedes(low, low_point, key, point) & precedes(key, point, high, high_point):
            rank = 1
            for at in range(first, first + length, SHORT_LIST):
                before = precedes(
                    load(keys, at, SHORT_LIST), load(points, at, SHORT_LIST), key, point
                )
                rank += bit_count(lane_bits(before))
            if rank < length // 2:
                low, low_point = key, point
                continue
            high, high_point = key, point
            if rank == length // 2:
                break
    kept = first
    for at in range(first, first + length):
        key, point = peek(keys, at), peek(points, at)
        store(keys, kept, key)
        store(points, kept, point)
        kept += precedes(key, point, high, high_point + 1)
    return high
