"""The queries that scan a cell, and the queue of their pairs that a bound did not rule out.

A survivor's row is seldom in cache. It is sent for as it joins the queue, and ranked later.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.lanes import convert
from densitas._compute.prefetch import prefetch
from densitas._compute.vectors import lane_bits, lane_numbers, load, min_lanes, peek, select, store
from densitas.neighbors.collecting import LIMIT, REACH, Found, bound, first_lane, offer
from densitas.neighbors.packing import BLOCK, GROUP, Blocks, Workspace, encode
from densitas.neighbors.ranking import SQUARES, Ranker, exact_key

# The fields of a row of `Visitors.terms`.
SCALE, THRESHOLD = range(2)
QUEUE_LENGTH = 16
_LARGEST_SINGLE = 3e38
# Past this the processor sees for itself where a row is going.
_MOST_COLUMNS_FETCHED = 64


class Queue(NamedTuple):
    visitors: Integers
    points: Integers
    bounds: NDArray[np.float32]


class Visitors(NamedTuple):
    """The queries that visit one cell, packed as its points are."""

    queries: Integers
    words: NDArray[np.int32]  # (visitors, words a point)
    terms: NDArray[np.float32]  # (visitors, 2)
    offsets: Floats


def new_visitors(queries: int, words: int) -> Visitors:
    room = queries + GROUP
    packed, terms = np.zeros((room, words), np.int32), np.zeros((room, 2), np.float32)
    return Visitors(np.empty(room, np.int64), packed, terms, np.empty(room))


@inlined
def admit(
    norm: int,
    blocks: Blocks,
    cell: int,
    located: Floats,
    found: Found,
    visitors: Visitors,
    count: int,
    space: Workspace,
) -> None:
    length = visitors.words.shape[1]
    for visitor in range(count):
        scale, offset = encode(norm, located, peek(visitors.queries, visitor), blocks, cell, space)
        for word in range(length):
            store(visitors.words, visitor * length + word, peek(space.words, word))
        store(visitors.terms, 2 * visitor + SCALE, -2 * scale if norm == SQUARES else scale)
        store(visitors.offsets, visitor, offset)
        _set_threshold(norm, blocks.unit, found, visitors, visitor)
    for visitor in range(count, count + GROUP):
        store(visitors.terms, 2 * visitor + THRESHOLD, math.nan)  # Nothing is below NaN.


@inlined
def _set_threshold(norm: int, unit: float, found: Found, visitors: Visitors, visitor: int) -> None:
    # The last term covers squares that the exact key loses to underflow.
    limit = (bound(found, peek(visitors.queries, visitor), LIMIT) * (1 + 1e-6) + 1e-300) * unit
    threshold = (limit * unit if norm == SQUARES else limit) - peek(visitors.offsets, visitor)
    store(visitors.terms, 2 * visitor + THRESHOLD, min(threshold, _LARGEST_SINGLE))


@inlined
def enqueue(
    ranker: Ranker,
    blocks: Blocks,
    block: int,
    visitors: Visitors,
    visitor: int,
    bounds: NDArray[np.float32],
    queue: Queue,
    length: int,
    most: int,
) -> tuple[int, bool]:
    """Move a visitor's survivors to the queue, lowest bound first, until it holds `most`.

    Returns its new length, and whether any are left in `bounds`.
    """
    at, slots = visitor % GROUP * BLOCK, convert(lane_numbers(BLOCK), np.int32)
    values, threshold = load(bounds, at, BLOCK), peek(visitors.terms, 2 * visitor + THRESHOLD)
    while lane_bits(values <= threshold):
        if length == most:
            store(bounds, at, values)
            return length, True
        least = min_lanes(values)
        slot = first_lane(values == least)
        values = select(slots == slot, math.inf, values)
        point = peek(blocks.points, block * BLOCK + slot)
        _fetch(ranker.singles, point)
        _fetch(ranker.doubles, point)
        store(queue.visitors, length, visitor)
        store(queue.points, length, point)
        store(queue.bounds, length, least)
        length += 1
    return length, False


@inlined
def _fetch(table: NDArray[Any], row: int) -> None:
    dimension = table.shape[1]
    for axis in range(0, min(dimension + 7, _MOST_COLUMNS_FETCHED) if dimension else 0, 8):
        prefetch(table, row * dimension + min(axis, dimension - 1))


@inlined
def rank_queue(
    norm: int,
    ranker: Ranker,
    unit: float,
    queries: Floats,
    found: Found,
    visitors: Visitors,
    queue: Queue,
    length: int,
) -> None:
    for place in range(length):
        visitor, point = peek(queue.visitors, place), peek(queue.points, place)
        if peek(queue.bounds, place) <= peek(visitors.terms, 2 * visitor + THRESHOLD):
            query = peek(visitors.queries, visitor)
            key = exact_key(norm, ranker, queries, query, point, bound(found, query, REACH))
            offer(norm, ranker, found, query, key, point)
            _set_threshold(norm, unit, found, visitors, visitor)
