"""The one definition of distance that every method ranks by.

A *key* orders rows as their distance does; for Euclidean distance it is the square. It comes from
float64 coordinate differences, summed in column order without fused multiply-add. A method may
only rule rows out by a lower bound in one of three plain norms, so all methods agree.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.lanes import rounded_square
from densitas._compute.vectors import Vector, absolute, maximum, peek

# The plain norms, then the forms of key that one of them bounds from below.
SUM, SQUARES, LARGEST, POWERS, SCALED, MIXED = range(6)
# Coordinates are refused past this, so that no key overflows.
LARGEST_VALUE = 1e140
# Above every key, and below the infinity that marks a lane to skip.
UNBOUNDED = 1e305
_COLUMNS_PER_CHECK = 32


class Ranker(NamedTuple):
    """The points, in whichever of `doubles` and `singles` has rows, and how to measure them."""

    doubles: Floats
    singles: NDArray[np.float32]
    copies: Integers  # how many rows each point stands for; empty if always one
    transform: Floats  # one row of column scales, or for MIXED a matrix
    form: int
    power: float
    stretch: float  # the plain norm is at most this many times the distance


@inlined
def accumulate(norm: int, total: Vector, difference: Vector) -> Vector:
    """A plain norm's key after one more column, for scalars or vectors."""
    if norm == SQUARES:
        return total + rounded_square(difference)
    if norm == SUM:
        return total + absolute(difference)
    return maximum(total, absolute(difference))


@inlined
def plain_limit(norm: int, ranker: Ranker, key: float, slack: float) -> float:
    """The largest key in the plain norm that a point with this exact `key` can have."""
    if ranker.form == norm:
        return key
    radius = (key if ranker.form == POWERS else math.sqrt(key)) * ranker.stretch + slack
    return min(radius * radius if norm == SQUARES else radius, UNBOUNDED)


@inlined
def exact_key(
    norm: int, ranker: Ranker, queries: Floats, query: int, point: int, reach: float
) -> float:
    """The key of one pair. Once part of the sum passes `reach`, any value above that."""
    dimension = queries.shape[1]
    first, at = point * dimension, query * dimension
    if ranker.form != norm:
        return _weighted_key(ranker, queries, at, first, reach)
    total = 0.0
    for start in range(0, dimension, _COLUMNS_PER_CHECK):
        for axis in range(start, min(start + _COLUMNS_PER_CHECK, dimension)):
            total = accumulate(norm, total, _difference(ranker, first + axis, queries, at + axis))
        if total > reach:
            break
    return total


@inlined
def _difference(ranker: Ranker, cell: int, queries: Floats, query_cell: int) -> float:
    if len(ranker.singles):
        return np.float64(peek(ranker.singles, cell)) - peek(queries, query_cell)
    return peek(ranker.doubles, cell) - peek(queries, query_cell)


@inlined
def _weighted_key(ranker: Ranker, queries: Floats, at: int, first: int, reach: float) -> float:
    """Transforming differences, not points, keeps ties exact and large offsets harmless."""
    dimension, total, largest = queries.shape[1], 0.0, 0.0
    transform, power = ranker.transform, ranker.power
    if ranker.form == MIXED:
        for row in range(len(transform)):
            term = 0.0
            for axis in range(dimension):
                difference = _difference(ranker, first + axis, queries, at + axis)
                term += peek(transform, row * dimension + axis) * difference
            total += rounded_square(term)
            if total > reach:
                break
        return total
    unit = 1.0
    while True:
        total = 0.0
        for axis in range(dimension):
            term = abs(
                _difference(ranker, first + axis, queries, at + axis) * peek(transform, axis)
            )
            largest = maximum(largest, term)
            total += rounded_square(term) if ranker.form == SCALED else _raise(term / unit, power)
        if ranker.form == SCALED or largest == 0.0:
            return total
        if 1e-290 < total < 1e290 or unit == largest:
            return unit * total ** (1 / power)
        unit = largest  # A high power left the range of float64: measure against the largest term.


@inlined
def _raise(value: float, power: float) -> float:
    if power > 8 or power != int(power):
        return value**power
    result = value
    for _ in range(int(power) - 1):
        result *= value
    return result
