"""Bayesian blocks (Scargle, Norris, Jackson and Chiang 2013): the best bins of any widths.

A block of n rows and length t has fitness f = n ln(n / t), less a penalty. Splitting a block never
lowers the sum of f, so for starts i in a tile that ends at m, and any end r beyond it,

    best[i] + f(i, r) ≤ max over the tile of (best[i] + f(i, m)) + f(m, r).

The maximum is computed once, and rules most tiles out with one logarithm. The result is exact.
"""

import math

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import log
from densitas._compute.jit import compiled, inlined
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, load, max_lanes, maximum, peek, select, splat, store
from densitas.histograms.column import Column

# Beyond this many distinct values, edges are sought only between as many runs of them.
MOST_BOUNDARIES = 2**16
_FALSE_ALARM_RATE = 0.05
_TILE, _ENDS_PER_CALL = 64, 4096


def bayesian_blocks(column: Column, dimension: int) -> Floats:
    reached = np.append(0.0, np.cumsum(column.tally.shares)) * column.size
    kept = np.linspace(0, len(reached) - 1, min(len(reached), MOST_BOUNDARIES)).round().astype(int)
    # Midpoints of neighbouring floats coincide, and a block needs a length.
    places, firsts = np.unique(column.boundaries(kept), return_index=True)
    reached = np.append(reached[kept[firsts[:-1]]], reached[-1])
    penalty = 4 - math.log(73.53 * _FALSE_ALARM_RATE * column.size**-0.478)
    # A power of two changes the unit without rounding.
    return places[best_partition(np.ldexp(places, -math.frexp(column.span)[1]), reached, penalty)]


def best_partition(places: Floats, reached: Floats, penalty: float) -> list[int]:
    """The positions in `places` of the best edges; `reached` counts the rows below each."""
    ends = len(places)
    padded = [np.pad(values, (0, _TILE), mode="edge") for values in (places, reached)]
    best, starts = np.full(ends + _TILE, -np.inf), np.zeros(ends, dtype=np.int64)
    best[0] = 0.0
    tiles = np.zeros((4, ends // _TILE + LANES + 1))
    for first in range(1, ends, _ENDS_PER_CALL):
        last = min(first + _ENDS_PER_CALL, ends)
        _extend(padded[0], padded[1], penalty, first, last, best, starts, tiles)
    edges = [ends - 1]
    while edges[-1]:
        edges.append(int(starts[edges[-1]]))
    return edges[::-1]


@compiled
def _extend(
    places: Floats,
    reached: Floats,
    penalty: float,
    first: int,
    last: int,
    best: Floats,
    starts: Integers,
    tiles: Floats,
) -> None:
    """Fill in `best` and `starts` for these ends. A tile has a maximum, its end, and a bound."""
    width, scores = tiles.shape[1], np.empty(_TILE)
    for end in range(first, last):
        place, count, closed = places[end], reached[end], (end - 1) // _TILE
        for tile in range(0, closed, LANES):
            rows = count - load(tiles, width + tile, LANES)
            length = place - load(tiles, 2 * width + tile, LANES)
            store(tiles, 3 * width + tile, load(tiles, tile, LANES) + _fitness(rows, length))
        # The last end's winner usually wins again, which makes the bar high from the outset.
        start = starts[end - 1]
        record = best[start] + _fitness(count - reached[start], place - places[start])
        for tile in range(closed + 1):
            if tile < closed and peek(tiles, 3 * width + tile) < record:
                continue
            top = _score_tile(places, reached, best, tile * _TILE, end, scores)
            if top > record:
                record, start = top, tile * _TILE
                while peek(scores, start - tile * _TILE) != top:
                    start += 1
            if tile == closed and end % _TILE == 0:
                tiles[0, tile], tiles[1, tile], tiles[2, tile] = top, count, place
        best[end], starts[end] = record - penalty, start


@inlined
def _score_tile(
    places: Floats, reached: Floats, best: Floats, first: int, end: int, scores: Floats
) -> float:
    """Score the blocks from each start in a tile to `end`. Starts not yet reached score −inf."""
    top = splat(-math.inf, LANES)
    for at in range(0, _TILE, LANES):
        rows = peek(reached, end) - load(reached, first + at, LANES)
        length = peek(places, end) - load(places, first + at, LANES)
        score = load(best, first + at, LANES) + _fitness(rows, length)
        store(scores, at, score)
        top = maximum(score, top)
    return max_lanes(top)


@inlined
def _fitness(rows: Vector, length: Vector) -> Vector:
    return select((rows > 0.0) & (length > 0.0), rows * log(rows / length), 0.0)
