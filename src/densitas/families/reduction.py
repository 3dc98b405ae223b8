"""The compiled sums behind sufficient statistics: size, centre and spread, whole or by group.

The spread is a sum of divergences from the centre, so no large terms cancel. A block is read from
memory once; the second sweep, which needs the centre, finds it in cache.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import log
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled, inlined
from densitas._compute.saddle import tangent_gap
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, load, peek, select, splat, store, sum_lanes

# The convex function whose Jensen gap is kept: none, t², −ln t or 1/t.
NONE, SQUARE, LOGARITHM, RECIPROCAL = range(4)
SIZE, ANCHOR, SHIFT, GAP = range(4)

_WIDTH = 2 * LANES
_FACTORS = 8


def reduce_columns(
    kind: int,
    columns: Floats,
    masses: Floats | None,
    codes: Integers | None = None,
    groups: int = 0,
) -> Floats:
    """SIZE, ANCHOR, SHIFT and GAP on the first axis, for n values or K × n, then any group axis.

    The mean is ANCHOR + SHIFT / SIZE. Without a gap the anchor is 0, so counts add up exactly.
    """
    columns = plain(columns)
    masses = NO_FLOATS if masses is None else masses
    if codes is None:
        out = np.empty((4, len(columns)) if columns.ndim == 2 else 4)
        _whole(kind)(columns.ravel(), masses, out.ravel())
        return out
    table = columns.reshape(-1, len(codes))
    out = np.zeros((len(table), groups, 4))
    for column, sums in zip(table, out, strict=True):
        _grouped(kind)(column, masses, codes, sums)
    return out.T if columns.ndim == 2 else out[0].T


@inlined
def _divergence(kind: int, value: Vector, centre: float, difference: Vector) -> Vector:
    if kind == LOGARITHM:
        inverse = 1.0 / centre
        return tangent_gap(value * inverse, difference * inverse)
    if kind == RECIPROCAL:
        relative = difference * (1.0 / centre)
        return relative * relative / value
    return difference * difference


@inlined
def _recentre(kind: int, size: float, anchor: float, shift: float, gap: float) -> Any:
    """From sums about a rough mean to sums about the mean. A gap that is only rounding is 0."""
    mean = anchor + shift / size
    rest = gap - size * _divergence(kind, mean, anchor, shift / size)
    if rest < 1e-9 * gap or rest < 1e-305:
        return mean, 0.0, 0.0
    return mean, shift - size * (mean - anchor), rest


@inlined
def _logs_of_products(columns: Floats, start: int, rows: int, anchor: float) -> Any:
    """Shifts and logarithmic gaps with one logarithm for several rows, and how many rows that is.

    Each row is off by about 1e-16, so it is none if the gaps are tiny, or if a product underflows.
    """
    zero, inverse, done = splat(0.0, _WIDTH), 1.0 / anchor, rows - rows % (_FACTORS * _WIDTH)
    shifts, gaps = zero, zero
    for first in range(start, start + done, _FACTORS * _WIDTH):
        product, excess = zero + 1.0, zero
        for factor in range(_FACTORS):
            values = load(columns, first + factor * _WIDTH, _WIDTH)
            shifts += values - anchor
            product *= values * inverse
            excess += values * inverse - 1.0
        gaps += excess - log(select(product > 1e-250, product, math.nan))
    return (shifts, gaps, done) if sum_lanes(gaps) > 1e-4 * done else (zero, zero, 0)


@cache
def _whole(kind: int) -> Any:
    @compiled
    def reduce(columns: Floats, masses: Floats, out: Floats) -> None:
        count, weighted = len(out) // 4, len(masses) > 0
        rows = len(columns) // count
        whole, zero, one = rows - rows % _WIDTH, splat(0.0, _WIDTH), splat(1.0, _WIDTH)
        for column in range(count):
            start, sizes, totals = column * rows, zero, zero
            for row in range(0, whole, _WIDTH):
                weights = load(masses, row, _WIDTH) if weighted else one
                sizes += weights
                totals += weights * load(columns, start + row, _WIDTH)
            size, shift, anchor, gap = sum_lanes(sizes), sum_lanes(totals), 0.0, 0.0
            for row in range(whole, rows):
                weight = peek(masses, row) if weighted else 1.0
                size += weight
                shift += weight * peek(columns, start + row)
            if kind != NONE:
                anchor, shifts, gaps, done = shift / size, zero, zero, 0
                if kind == LOGARITHM and not weighted:
                    shifts, gaps, done = _logs_of_products(columns, start, rows, anchor)
                for row in range(done, whole, _WIDTH):
                    weights = load(masses, row, _WIDTH) if weighted else one
                    values = load(columns, start + row, _WIDTH)
                    shifts += weights * (values - anchor)
                    gaps += weights * _divergence(kind, values, anchor, values - anchor)
                shift, gap = sum_lanes(shifts), sum_lanes(gaps)
                for row in range(whole, rows):
                    weight = peek(masses, row) if weighted else 1.0
                    value = peek(columns, start + row)
                    shift += weight * (value - anchor)
                    gap += weight * _divergence(kind, value, anchor, value - anchor)
                anchor, shift, gap = _recentre(kind, size, anchor, shift, gap)
            store(out, SIZE * count + column, size)
            store(out, ANCHOR * count + column, anchor)
            store(out, SHIFT * count + column, shift)
            store(out, GAP * count + column, gap)

    return reduce


@inlined
def add_at(sums: Floats, position: int, amount: float) -> None:
    store(sums, position, peek(sums, position) + amount)


@cache
def _grouped(kind: int) -> Any:
    @compiled
    def reduce(column: Floats, masses: Floats, codes: Integers, sums: Floats) -> None:
        weighted = len(masses) > 0
        for row in range(len(column)):
            weight, cell = peek(masses, row) if weighted else 1.0, 4 * peek(codes, row)
            add_at(sums, cell + SIZE, weight)
            add_at(sums, cell + SHIFT, weight * peek(column, row))
        if kind == NONE:
            return
        for group in range(len(sums)):
            if sums[group, SIZE] > 0:
                sums[group, ANCHOR] = sums[group, SHIFT] / sums[group, SIZE]
                sums[group, SHIFT] = 0.0
        for row in range(len(column)):
            weight, cell = peek(masses, row) if weighted else 1.0, 4 * peek(codes, row)
            value, anchor = peek(column, row), peek(sums, cell + ANCHOR)
            add_at(sums, cell + SHIFT, weight * (value - anchor))
            add_at(sums, cell + GAP, weight * _divergence(kind, value, anchor, value - anchor))
        for group in range(len(sums)):
            if sums[group, SIZE] > 0:
                sums[group, ANCHOR], sums[group, SHIFT], sums[group, GAP] = _recentre(
                    kind,
                    sums[group, SIZE],
                    sums[group, ANCHOR],
                    sums[group, SHIFT],
                    sums[group, GAP],
                )

    return reduce
