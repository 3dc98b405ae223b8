"""Gaussian kernel sums at many bandwidths for the price of one."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementary import LOG2_E, exp2
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    fma,
    lane_bits,
    load,
    maximum,
    min_lanes,
    minimum,
    peek,
    splat,
    store,
    sum_lanes,
)

# Each is √2 narrower than the last, so each kernel is the square of the last.
WIDTHS = 8.0 * 2.0 ** (-np.arange(22) / 2)

_WIDTH = 4 * LANES
_NEGLIGIBLE, _FAR = 1e-9, 1e300
_PAIRS_PER_TASK = 2**19


def log_sums(queries: Floats, rows: Floats, masses: Floats) -> Floats:
    """ln Σ mass · exp(−|query − row|² / 2h²) for each query and each h in WIDTHS.

    Terms under 1e-9 of the nearest row's may be dropped: this is for choosing h.
    """
    padded = math.ceil(len(rows) / _WIDTH) * _WIDTH
    columns, amounts = np.zeros((rows.shape[1], padded)), np.zeros(padded)
    columns[:, : len(rows)], amounts[: len(rows)] = rows.T, masses
    starts = np.where(np.arange(padded) < len(rows), 0.0, _FAR)
    queries = np.ascontiguousarray(queries)
    sums, nearest = np.empty((len(queries), len(WIDTHS))), np.empty(len(queries))

    def add(start: int, stop: int) -> None:
        own, scratch = slice(start, stop), np.empty(padded + len(WIDTHS) * _WIDTH)
        _climb(queries[own], columns, amounts, starts, sums[own], nearest[own], scratch)

    map_ranges(add, len(queries), _PAIRS_PER_TASK // padded + 1)
    return np.log(sums) - nearest[:, None] / (2 * WIDTHS**2)


@compiled
def _climb(
    queries: Floats,
    columns: Floats,
    masses: Floats,
    starts: Floats,
    sums: Floats,
    nearest: Floats,
    scratch: Floats,
) -> None:
    """Sums are relative to the nearest row's kernel, so none underflows."""
    dimension, length = columns.shape
    rungs, rate = sums.shape[1], -0.5 * LOG2_E / WIDTHS[0] ** 2
    for query in range(len(queries)):
        least = splat(_FAR, _WIDTH)
        for at in range(0, length, _WIDTH):
            square = load(starts, at, _WIDTH)
            for axis in range(dimension):
                offset = load(columns, axis * length + at, _WIDTH)
                offset = peek(queries, query * dimension + axis) - offset
                square = fma(offset, offset, square)
            store(scratch, at, square)
            least = minimum(square, least)
        nearest[query] = shortest = min_lanes(least)
        for rung in range(rungs):
            store(scratch, length + rung * _WIDTH, splat(0.0, _WIDTH))
        for at in range(0, length, _WIDTH):
            height = exp2(maximum((load(scratch, at, _WIDTH) - shortest) * rate, -200.0))
            mass = load(masses, at, _WIDTH)
            for rung in range(rungs):
                place = length + rung * _WIDTH
                store(scratch, place, fma(height, mass, load(scratch, place, _WIDTH)))
                height = maximum(height * height, 1e-100)
                if not lane_bits(height >= _NEGLIGIBLE):
                    break
        for rung in range(rungs):
            sums[query, rung] = sum_lanes(load(scratch, length + rung * _WIDTH, _WIDTH))
