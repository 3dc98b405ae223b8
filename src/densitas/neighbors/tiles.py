"""The inner loop of every scan: bounds for a tile of pairs in registers, then exact ranking."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import as_single, convert, lowest_bit, pair_products
from densitas._compute.vectors import (
    Vector,
    lane_bits,
    lane_numbers,
    load,
    min_lanes,
    peek,
    select,
    splat,
    store,
)
from densitas.neighbors.collecting import LIMIT, REACH, Found, bound, first_lane, offer
from densitas.neighbors.packing import (
    BLOCK,
    GROUP,
    Blocks,
    Workspace,
    encode,
    rounding_allowance,
)
from densitas.neighbors.ranking import SQUARES, Ranker, accumulate, exact_key

# The fields of a row of `Visitors.terms`.
_SCALE, _THRESHOLD = range(2)
_LARGEST_SINGLE = 3e38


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


@cache
def cell_scanner(norm: int) -> Any:
    """The compiled scan for one plain norm."""

    @compiled
    def scan(
        blocks: Blocks,
        ranker: Ranker,
        queries: Floats,
        located: Floats,
        gaps: Floats,
        found: Found,
        visitors: Visitors,
        space: Workspace,
    ) -> None:
        """Offer each query the points of each cell whose gap (queries × cells) is within limit.

        `located` holds the queries in the columns that were packed.
        """
        bounds = np.empty(GROUP * BLOCK, np.float32)
        slots = convert(lane_numbers(BLOCK), np.int32)
        allowance = rounding_allowance(located.shape[1])
        for cell in range(gaps.shape[1]):
            count = 0
            for query in range(len(queries)):
                store(visitors.queries, count, query)
                count += peek(gaps, query * gaps.shape[1] + cell) <= bound(found, query, LIMIT)
            _admit(norm, blocks, cell, located, found, visitors, count, space)
            for block in range(blocks.starts[cell], blocks.starts[cell + 1]):
                for first in range(0, count, GROUP):
                    hits = _tile(norm, blocks, block, visitors, first, allowance, bounds)
                    while hits:
                        visitor, hits = first + lowest_bit(hits), hits & (hits - 1)
                        values = load(bounds, (visitor - first) * BLOCK, BLOCK)
                        query = peek(visitors.queries, visitor)
                        # Lowest bound first: the limit then falls soonest.
                        while lane_bits(values <= peek(visitors.terms, 2 * visitor + _THRESHOLD)):
                            slot = first_lane(values == min_lanes(values))
                            values = select(slots == slot, math.inf, values)
                            point = peek(blocks.points, block * BLOCK + slot)
                            reach = bound(found, query, REACH)
                            key = exact_key(norm, ranker, queries, query, point, reach)
                            offer(norm, ranker, found, query, key, point)
                            _set_threshold(norm, blocks.unit, found, visitors, visitor)

    return scan


@inlined
def _admit(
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
        store(visitors.terms, 2 * visitor + _SCALE, -2 * scale if norm == SQUARES else scale)
        store(visitors.offsets, visitor, offset)
        _set_threshold(norm, blocks.unit, found, visitors, visitor)
    for visitor in range(count, count + GROUP):
        store(visitors.terms, 2 * visitor + _THRESHOLD, math.nan)  # Nothing is below NaN.


@inlined
def _set_threshold(norm: int, unit: float, found: Found, visitors: Visitors, visitor: int) -> None:
    # The last term covers squares that the exact key loses to underflow.
    limit = (bound(found, peek(visitors.queries, visitor), LIMIT) * (1 + 1e-6) + 1e-300) * unit
    threshold = (limit * unit if norm == SQUARES else limit) - peek(visitors.offsets, visitor)
    store(visitors.terms, 2 * visitor + _THRESHOLD, min(threshold, _LARGEST_SINGLE))


@inlined
def _step(norm: int, total: Vector, points: Vector, word: int) -> Vector:
    """Totals are integers for SQUARES and floats otherwise, so a pair holds both. One is dead."""
    query = splat(word, BLOCK)
    if norm == SQUARES:
        return total[0] + pair_products(points, query), total[1]
    return total[0], accumulate(norm, total[1], as_single(points) - as_single(query))


@inlined
def _finish(
    norm: int, total: Vector, blocks: Blocks, block: int, visitors: Visitors, visitor: int
) -> tuple[Vector, Vector]:
    """One query's bounds for a block, and which of them are within its threshold."""
    values = convert(total[0], np.float32) if norm == SQUARES else total[1]
    values *= load(blocks.terms, 2 * block * BLOCK, BLOCK)
    offsets = load(blocks.terms, (2 * block + 1) * BLOCK, BLOCK)
    values = values * peek(visitors.terms, 2 * visitor + _SCALE) + offsets
    return values, values <= peek(visitors.terms, 2 * visitor + _THRESHOLD)


@inlined
def _any(mask: Vector) -> int:
    return int(lane_bits(mask) != 0)


@inlined
def _tile(
    norm: int,
    blocks: Blocks,
    block: int,
    visitors: Visitors,
    first: int,
    allowance: int,
    bounds: NDArray[np.float32],
) -> int:
    """A bit for each query that may want a point. Only if there is one are the bounds written."""
    length, words = visitors.words.shape[1], visitors.words
    a = b = c = d = e = f = splat(np.int32(allowance), BLOCK), splat(np.float32(0), BLOCK)
    for word in range(length):
        points, at = (
            load(blocks.words, (block * length + word) * BLOCK, BLOCK),
            first * length + word,
        )
        a = _step(norm, a, points, peek(words, at))
        b = _step(norm, b, points, peek(words, at + length))
        c = _step(norm, c, points, peek(words, at + 2 * length))
        d = _step(norm, d, points, peek(words, at + 3 * length))
        e = _step(norm, e, points, peek(words, at + 4 * length))
        f = _step(norm, f, points, peek(words, at + 5 * length))
    u = _finish(norm, a, blocks, block, visitors, first)
    v = _finish(norm, b, blocks, block, visitors, first + 1)
    w = _finish(norm, c, blocks, block, visitors, first + 2)
    x = _finish(norm, d, blocks, block, visitors, first + 3)
    y = _finish(norm, e, blocks, block, visitors, first + 4)
    z = _finish(norm, f, blocks, block, visitors, first + 5)
    if not lane_bits(u[1] | v[1] | w[1] | x[1] | y[1] | z[1]):
        return 0
    store(bounds, 0, u[0])
    store(bounds, BLOCK, v[0])
    store(bounds, 2 * BLOCK, w[0])
    store(bounds, 3 * BLOCK, x[0])
    store(bounds, 4 * BLOCK, y[0])
    store(bounds, 5 * BLOCK, z[0])
    hits = _any(u[1]) | _any(v[1]) << 1 | _any(w[1]) << 2
    return hits | _any(x[1]) << 3 | _any(y[1]) << 4 | _any(z[1]) << 5
