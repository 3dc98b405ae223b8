"""Points as 32-bit words, from which a tile computes lower bounds on their keys.

For Euclidean distance a centred point is scaled to length `_LENGTH` and rounded to int16, two
columns to a word. For the other norms a word is a float32. Either way the bound for a pair is

    query.offset + point.offset + query.scale · point.scale · (the tile's total)

and the offsets and `rounding_allowance` pay for every rounding on the way.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import convert
from densitas._compute.vector_type import LANES, REGISTERS
from densitas._compute.vectors import absolute, floor, load, peek, splat, store, sum_lanes
from densitas.neighbors.ranking import SQUARES

# A tile of GROUP queries by BLOCK points fills three quarters of the registers.
GROUP = 6
BLOCK = 2 * LANES * REGISTERS // 8
_LENGTH = 32000.0
_CHUNK = 16
# Beyond these sizes, in the packing's unit, float32 cannot hold a bound.
_SMALLEST, _LARGEST = 1e-24, 1e30


class Blocks(NamedTuple):
    """Points in cells, each cell padded to whole blocks and measured from its own centre."""

    words: NDArray[np.int32]  # (blocks, words a point, BLOCK)
    terms: NDArray[np.float32]  # (blocks, 2, BLOCK): scales, then offsets
    points: Integers  # (blocks, BLOCK), −1 as padding
    starts: Integers  # each cell's first block, then the number of blocks
    centres: Floats  # (cells, D)
    unit: float  # multiplies centred coordinates, to bring them near 1


class Workspace(NamedTuple):
    """Three views of one point's words, and its centred coordinates, all padded with zeros."""

    words: NDArray[np.int32]
    halves: NDArray[np.int16]
    singles: NDArray[np.float32]
    centred: Floats


def words_per_point(norm: int, dimension: int) -> int:
    return (dimension + 1) // 2 if norm == SQUARES else dimension


def new_workspace(dimension: int) -> Workspace:
    words = np.zeros(dimension + _CHUNK, np.int32)
    return Workspace(words, words.view(np.int16), words.view(np.float32), np.zeros(len(words)))


@inlined
def rounding_allowance(dimension: int) -> int:
    """Rounding moves a point by at most √D/2, and so a dot product by at most this."""
    return int(math.sqrt(dimension) * (_LENGTH + 1) + dimension / 4) + 2048


@inlined
def encode(
    norm: int, table: Any, row: int, blocks: Blocks, cell: int, space: Workspace
) -> tuple[float, float]:
    """Write a row's words to `space`, and return its scale and offset.

    A row too far out for float32 gets the offset −inf, so that it is never ruled out.
    """
    dimension, centred = table.shape[1], space.centred
    first, centre = row * dimension, cell * dimension
    whole = dimension - dimension % LANES
    total = splat(0.0, LANES)
    for axis in range(0, whole, LANES):
        values = convert(load(table, first + axis, LANES), np.float64)
        values = (values - load(blocks.centres, centre + axis, LANES)) * blocks.unit
        store(centred, axis, values)
        total += values * values if norm == SQUARES else absolute(values)
    size = sum_lanes(total)
    for axis in range(whole, dimension):
        value = (peek(table, first + axis) - peek(blocks.centres, centre + axis)) * blocks.unit
        store(centred, axis, value)
        size += value * value if norm == SQUARES else abs(value)
    if norm == SQUARES:
        scale = math.sqrt(max(size, _SMALLEST)) / _LENGTH if size < _LARGEST else 0.0
        offset = size * (1 - 1e-6) if scale else -math.inf
        factor = 1 / scale if scale else 0.0
    else:
        scale = factor = 1 - 1e-7 * (dimension + 4) if size < _LARGEST else 0.0
        offset = -2e-7 * size - _SMALLEST if scale else -math.inf
    for axis in range(0, dimension, LANES):
        values = load(centred, axis, LANES) if scale else splat(0.0, LANES)
        if norm == SQUARES:
            rounded = convert(floor(values * factor + 0.5), np.int32)
            store(space.halves, axis, convert(rounded, np.int16))
        else:
            store(space.singles, axis, convert(values, np.float32))
    return scale, offset


@cache
def block_packer(norm: int) -> Any:
    @compiled
    def pack(table: Any, blocks: Blocks, start: int, stop: int, space: Workspace) -> None:
        """Fill the words and terms of a range of blocks."""
        length, cell = blocks.words.shape[1], 0
        for block in range(start, stop):
            while blocks.starts[cell + 1] <= block:
                cell += 1
            for slot in range(BLOCK):
                point, scale, offset = blocks.points[block, slot], 0.0, math.inf
                if point >= 0:
                    scale, offset = encode(norm, table, point, blocks, cell, space)
                blocks.terms[block, 0, slot], blocks.terms[block, 1, slot] = scale, offset
                for word in range(length):
                    at = (block * length + word) * BLOCK + slot
                    store(blocks.words, at, peek(space.words, word))

    return pack
