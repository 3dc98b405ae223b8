"""The inner loop of every scan: bounds for a tile of pairs in registers, then exact ranking."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import as_single, convert, lowest_bit, pair_products
from densitas._compute.stack import on_stack
from densitas._compute.vectors import Vector, lane_bits, load, peek, splat, store
from densitas.neighbors.collecting import LIMIT, Found, bound
from densitas.neighbors.packing import BLOCK, GROUP, Blocks, Workspace, rounding_allowance
from densitas.neighbors.ranking import SQUARES, Ranker, accumulate
from densitas.neighbors.visitors import (
    QUEUE_LENGTH,
    SCALE,
    THRESHOLD,
    Queue,
    Visitors,
    admit,
    enqueue,
    rank_queue,
)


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
        bounds, room = on_stack((GROUP * BLOCK,), np.float32), (QUEUE_LENGTH,)
        queue = Queue(
            on_stack(room, np.int64), on_stack(room, np.int64), on_stack(room, np.float32)
        )
        # After k of a visitor's points its limit may have fallen, and rule out the others.
        step = found.k if found.k else QUEUE_LENGTH
        allowance = rounding_allowance(located.shape[1])
        for cell in range(gaps.shape[1]):
            count = 0
            for query in range(len(queries)):
                store(visitors.queries, count, query)
                count += peek(gaps, query * gaps.shape[1] + cell) <= bound(found, query, LIMIT)
            admit(norm, blocks, cell, located, found, visitors, count, space)
            length, stop = 0, blocks.starts[cell + 1]
            for block in range(blocks.starts[cell], stop):
                for first in range(0, count, GROUP):
                    hits = _tile(norm, blocks, block, visitors, first, allowance, bounds)
                    is_last = block + 1 == stop and first + GROUP >= count
                    while hits or (is_last and length):
                        is_due = True
                        if hits:
                            visitor, most = (
                                first + lowest_bit(hits),
                                min(length + step, QUEUE_LENGTH),
                            )
                            length, is_due = enqueue(
                                ranker,
                                blocks,
                                block,
                                visitors,
                                visitor,
                                bounds,
                                queue,
                                length,
                                most,
                            )
                            hits &= hits if is_due else hits - 1
                        if is_due:
                            rank_queue(
                                norm, ranker, blocks.unit, queries, found, visitors, queue, length
                            )
                            length = 0

    return scan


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
    values = values * peek(visitors.terms, 2 * visitor + SCALE) + offsets
    return values, values <= peek(visitors.terms, 2 * visitor + THRESHOLD)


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
