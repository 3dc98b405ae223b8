"""One pass of leave-one-out likelihood: how rows lie around their neighbours under a kernel."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import LOG2_E, add_exp2
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    fma,
    lane_bits,
    load,
    max_lanes,
    maximum,
    minimum,
    peek,
    splat,
    store,
    sum_lanes,
)

_WIDTH = 2 * LANES
_WORK_FOR_THREADS, _WORK_PER_TASK = 2**21, 2**24
# A neighbour that weighs under 2^-24 of the heaviest may be skipped.
_NEGLIGIBLE = -24.0
_NEVER = -1e300


class Pairs(NamedTuple):
    """Queries, each to be scored against every reference but itself."""

    queries: Floats  # (Q, D)
    shares: Floats  # (Q,)
    references: Floats  # (D, padded M)
    log_shares: Floats  # (padded M,), base 2
    selves: Integers  # (Q,): each query's position among the references, or a padding position
    log_ties: Floats  # (Q,), base 2: the share of the other rows that equal each query


class Offsets(NamedTuple):
    """Moments of d, the offset from a reference to a query, weighted by its part in the density."""

    means: Floats  # (Q, D): each query's E d
    pulls: Floats  # (D, padded M): each reference's part of E d, averaged over queries
    square: float  # E |d|², averaged over queries
    variance: float  # Var |d|², likewise


def pair_up(
    points: Floats,
    ties: Floats,
    queries: tuple[Integers, Floats],
    references: tuple[Integers, Floats],
) -> Pairs:
    """The pairs between two subsets of `points`, each given as positions and shares."""
    (asked, shares), (kept, masses) = queries, references
    padded = (len(kept) // _WIDTH + 1) * _WIDTH
    coordinates, log_shares = np.zeros((len(points), padded)), np.full(padded, _NEVER)
    coordinates[:, : len(kept)], log_shares[: len(kept)] = points[:, kept], np.log2(masses)
    places = np.full(points.shape[1], padded - 1)
    places[kept] = np.arange(len(kept))
    log_ties = np.log2(ties[asked], out=np.full(len(asked), _NEVER), where=ties[asked] > 0)
    return Pairs(points.T[asked], shares, coordinates, log_shares, places[asked], log_ties)


def measure(pairs: Pairs, most_tied: float) -> Offsets:
    """The offsets under the standard normal kernel. Whiten the pairs first to use another.

    A query's ties give it at most `most_tied` times the density that other rows do.
    """
    queries, shares, references, log_shares, selves, log_ties = pairs
    means = np.empty_like(queries)

    def measure_range(start: int, stop: int) -> tuple[Floats, tuple[float, float]]:
        own = slice(start, stop)
        pulls, scratch = np.zeros(references.shape), np.empty((2, len(log_shares)))
        task = Pairs(queries[own], shares[own], references, log_shares, selves[own], log_ties[own])
        active = np.empty(len(log_shares) // _WIDTH, np.int64)
        return pulls, _weigh(task, most_tied, means[own], pulls, scratch, active)

    work = len(queries) * len(log_shares) * (len(references) + 4)
    tasks = 1 if work < _WORK_FOR_THREADS else min(2 * math.ceil(work / _WORK_PER_TASK), 16)
    parts = map_ranges(measure_range, len(queries), math.ceil(len(queries) / tasks))
    pulls, sums = zip(*parts, strict=True)
    mean, variance = map(sum, zip(*sums, strict=True))
    return Offsets(means, sum(pulls[1:], pulls[0]), mean, variance)


@compiled
def _weigh(
    pairs: Pairs, most_tied: float, means: Floats, pulls: Floats, scratch: Floats, active: Integers
) -> tuple[float, float]:
    """Fill `means` and `pulls`; return the mean and the variance of |d|², averaged over queries.

    Weights are relative to each query's heaviest neighbour, so no query underflows.
    """
    queries, shares, references, log_shares, selves, log_ties = pairs
    dimension, length = references.shape
    mean_square = variance = 0.0
    for query in range(len(queries)):
        for at in range(0, length, _WIDTH):
            square = splat(0.0, _WIDTH)
            for axis in range(dimension):
                offset = load(references, axis * length + at, _WIDTH)
                offset = peek(queries, query * dimension + axis) - offset
                square = fma(offset, offset, square)
            store(scratch, length + at, square)
            store(scratch, at, fma(square, -0.5 * LOG2_E, load(log_shares, at, _WIDTH)))
        store(scratch, peek(selves, query), _NEVER)

        tops = splat(_NEVER, _WIDTH)
        for at in range(0, length, _WIDTH):
            tops = maximum(load(scratch, at, _WIDTH), tops)
        top, blocks = max_lanes(tops), 0
        for at in range(0, length, _WIDTH):
            store(active, blocks, at)
            blocks += lane_bits(load(scratch, at, _WIDTH) >= top + _NEGLIGIBLE) != 0

        total = first = second = zero = splat(0.0, _WIDTH)
        for block in range(blocks):
            at = peek(active, block)
            weight = add_exp2(zero, maximum(load(scratch, at, _WIDTH) - top, -200.0), True)
            square = load(scratch, length + at, _WIDTH)
            store(scratch, at, weight)
            total, first = total + weight, fma(weight, square, first)
            second = fma(weight * square, square, second)
        others, share = sum_lanes(total), peek(shares, query)
        tied = add_exp2(0.0, minimum(peek(log_ties, query) - top, 100.0), True)
        scale = 1 / (others + minimum(tied, most_tied * others))
        expected = sum_lanes(first) * scale
        mean_square += share * expected
        variance += share * (sum_lanes(second) * scale - expected * expected)

        for axis in range(dimension):
            mean, coordinate = zero, peek(queries, query * dimension + axis)
            for block in range(blocks):
                at = peek(active, block)
                place = axis * length + at
                term = load(scratch, at, _WIDTH) * (coordinate - load(references, place, _WIDTH))
                mean = mean + term
                store(pulls, place, fma(term, share * scale, load(pulls, place, _WIDTH)))
            store(means, query * dimension + axis, sum_lanes(mean) * scale)
    return mean_square, variance
