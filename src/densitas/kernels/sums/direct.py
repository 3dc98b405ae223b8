"""Every row against every query. Nothing is built, so it wins for few queries or few rows."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from densitas._compute.absent import NO_INTEGERS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import add_exp2, exp2
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.progress import map_queries
from densitas._compute.scratch import aligned_empty
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    fma,
    load,
    min_lanes,
    minimum,
    peek,
    splat,
    store,
    sum_lanes,
)
from densitas.kernels.sums.summands import Summands
from densitas.kernels.sums.terms import NO_TERM, Ruler, cost, decays, height, log_of_sum, separate

_WIDTH = 4 * LANES
_VALUES_PER_BLOCK = 2048
_WORK_PER_TASK = 2**23
_FEWEST_QUERIES_PER_TASK = 16


def direct_sum(summands: Summands, queries: Floats, rtol: float, own: Integers | None) -> Floats:
    add_up = _specialise(summands.form, summands.weighted_axes, summands.allows_rough(rtol))
    own = NO_INTEGERS if own is None else own
    rows, count = summands.rows, queries.shape[1]
    pairs_per_task = _WORK_PER_TASK // (summands.dimension + 8)

    def part(row_span: tuple[int, int], start: int, stop: int) -> Floats:
        arrays = summands.coordinates, summands.loads, summands.sharpness, queries, own
        return add_up(*arrays, *summands.ruler, *row_span, start, stop)

    if rows * count <= pairs_per_task:
        return part((0, rows), 0, count)
    if count < 4 * _FEWEST_QUERIES_PER_TASK:
        parts = map_ranges(lambda *span: part(span, 0, count), rows, pairs_per_task // count + 1)
        return np.logaddexp.reduce(parts)
    step = max(pairs_per_task // rows, _FEWEST_QUERIES_PER_TASK)
    return np.concatenate(map_queries(lambda *span: part((0, rows), *span), count, step))


@cache
def _specialise(form: int, weighted_axes: bool, rough: bool) -> Callable[..., Floats]:
    @compiled
    def add_up(
        coordinates: Floats,
        loads: Floats,
        sharpness: Floats,
        queries: Floats,
        own: Integers,
        edge: float,
        per_axis: Floats,
        coefficients: Floats,
        first_row: int,
        end_row: int,
        first: int,
        end: int,
    ) -> Floats:
        """Rows go through in blocks that stay in the first-level cache for all the queries.

        The arguments are flat because tuples would double the cost of a call with one query.
        """
        ruler, dimension, count = Ruler(edge, per_axis, coefficients), len(queries), end - first
        variant = form, weighted_axes, rough
        capacity = (_VALUES_PER_BLOCK // (dimension + 2) // _WIDTH + 1) * _WIDTH
        # The block's columns, then its loads, room for one query's costs, and its sharpness.
        block = aligned_empty((dimension + 3) * capacity)
        totals, shifts = np.empty(count), np.empty(count)
        for query in range(count):
            totals[query], shifts[query] = 0.0, NO_TERM
        for start in range(first_row, end_row, capacity):
            size = min(capacity, end_row - start)
            padded = (size + _WIDTH - 1) // _WIDTH * _WIDTH
            _fill_block(form, block, padded, coordinates, loads, start, size)
            for row in range(padded if len(sharpness) else 0):
                block[(dimension + 2) * padded + row] = sharpness[start + min(row, size - 1)]
            for query in range(count):
                # A row is left out by moving it to infinity for this one query.
                left_out = own[first + query] - start if len(own) else -1
                if 0 <= left_out < size:
                    block[left_out] = math.inf
                pairing = block, padded, queries, first + query, ruler, len(sharpness) > 0
                if decays(form):
                    so_far = totals[query], shifts[query]
                    totals[query], shifts[query] = _add_decaying(
                        variant, pairing, so_far[0], so_far[1]
                    )
                else:
                    totals[query] += _add_compact(variant, pairing)
                if 0 <= left_out < size:
                    block[left_out] = coordinates[0, start + left_out]
        for query in range(count):
            totals[query] = log_of_sum(form, totals[query], shifts[query])
        return totals

    return add_up


_Variant = tuple[int, bool, bool]
_Pairing = tuple[Floats, int, Floats, int, Ruler, bool]


@inlined
def _fill_block(
    form: int, block: Floats, padded: int, coordinates: Floats, loads: Floats, start: int, size: int
) -> None:
    """Copy rows in. Rows at infinity, which add nothing, fill the last vector."""
    dimension, rows = coordinates.shape
    for axis in range(dimension):
        store(block, (axis + 1) * padded - _WIDTH, splat(math.inf, _WIDTH))
        for row in range(size):
            store(block, axis * padded + row, peek(coordinates, axis * rows + start + row))
    for row in range(0, padded, _WIDTH):
        store(block, dimension * padded + row, splat(0.0 if decays(form) else 1.0, _WIDTH))
    for row in range(size if len(loads) else 0):
        store(block, dimension * padded + row, peek(loads, start + row))


@inlined
def _separations_and_loads(variant: _Variant, pairing: _Pairing, row: int) -> tuple[Vector, Vector]:
    block, padded, queries, query, ruler, is_adaptive = pairing
    dimension, count = queries.shape
    separation = splat(0.0, _WIDTH)
    for axis in range(dimension):
        offset = load(block, axis * padded + row, _WIDTH) - peek(queries, axis * count + query)
        separation = separate(
            variant[0], variant[1], separation, offset, peek(ruler.per_axis, axis)
        )
    if is_adaptive:
        separation *= load(block, (dimension + 2) * padded + row, _WIDTH)
    return separation, load(block, dimension * padded + row, _WIDTH)


@inlined
def _add_decaying(
    variant: _Variant, pairing: _Pairing, total: float, shift: float
) -> tuple[float, float]:
    block, padded, queries, _, ruler, _ = pairing
    costs = (len(queries) + 1) * padded
    lowest = splat(shift, _WIDTH)
    for row in range(0, padded, _WIDTH):
        separation, penalty = _separations_and_loads(variant, pairing, row)
        value = cost(variant[0], ruler, separation, penalty)
        store(block, costs + row, value)
        lowest = minimum(value, lowest)
    new_shift = min_lanes(lowest)
    added = splat(0.0, _WIDTH)
    for row in range(0, padded, _WIDTH):
        added = add_exp2(added, new_shift - load(block, costs + row, _WIDTH), variant[2])
    return fma(total, exp2(new_shift - shift), sum_lanes(added)), new_shift


@inlined
def _add_compact(variant: _Variant, pairing: _Pairing) -> float:
    added = splat(0.0, _WIDTH)
    for row in range(0, pairing[1], _WIDTH):
        separation, mass = _separations_and_loads(variant, pairing, row)
        added = fma(height(variant[0], pairing[4], separation), mass, added)
    return sum_lanes(added)
