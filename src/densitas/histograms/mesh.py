"""Edges laid out so that compiled code finds a bin by arithmetic, or by a short search."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import (
    Vector,
    fma,
    maximum,
    minimum,
    peek,
    store,
    to_bits,
)
from densitas.core.checks import check_size

MOST_CELLS = 2**26
# Adding this rounds to a whole number, and leaves that number in the low bits.
ROUNDER, LOW_BITS = 1.5 * 2.0**52, 2**32 - 1
_SLOTS_PER_BIN, _SLOTS_IN_CACHE = 32, 2**12
# The columns of Mesh.plan: where an axis's edges begin, its bins, and the cells from one to the
# next; where its guide begins, its slots (none if the bins are even), and how far to search.
BEGIN, BINS, STRIDE, GUIDE, SLOTS, REACH = range(6)


class Mesh(NamedTuple):
    """Edges laid out for compiled code. Cells count in C order; number `cells` is the outside."""

    edges: Floats  # every column's, end to end
    plan: Integers  # a row for each column
    guides: Integers  # for even slots across uneven bins, the edge at which a search starts
    cells: int


def even_edges(low: float, high: float, bins: int) -> Floats:
    return checked_even_edges(low, high, bins)[0]


def checked_even_edges(low: float, high: float, bins: int) -> tuple[Floats, bool]:
    """The edges, and whether floats tell them all apart."""
    edges = np.empty(bins + 1)
    return edges, _even_edges(edges, low, high)


@compiled
def _even_edges(edges: Floats, low: float, high: float) -> bool:
    fill_evenly(edges, low, high, len(edges) - 1)
    rises = True
    for number in range(1, len(edges)):
        rises &= peek(edges, number) > peek(edges, number - 1)
    return rises


@inlined
def fill_evenly(edges: Floats, low: float, high: float, bins: int) -> None:
    step = (high - low) / bins
    for number in range(bins):
        store(edges, number, even_edge(float(number), low, step))
    store(edges, bins, high)


@inlined
def even_edge(number: Vector, low: float, step: float) -> Vector:
    """The very value of `numpy.linspace`: adding zero first keeps the product from fusing."""
    return fma(number, step, 0.0) + low


def check_cells(bins: Sequence[int]) -> int:
    cells = math.prod(bins)
    advice = 'Use fewer bins or columns, bins="auto", or ds.kde.'
    check_size(cells, "The histogram", advice, limit=MOST_CELLS)
    return cells


def make_mesh(axes: Sequence[Floats], rows: int = _SLOTS_IN_CACHE) -> Mesh:
    """Edges may repeat. A value on such an edge is in the last bin that starts there.

    A mesh for only a few `rows` gets coarser guides: finer ones would not repay their making.
    """
    plan, cells = np.empty((len(axes), 6), np.int64), 1
    for axis, edges in enumerate(axes):
        plan[axis, BINS] = len(edges) - 1
        cells *= len(edges) - 1
    edges = np.concatenate(axes) if len(axes) > 1 else np.ascontiguousarray(axes[0])
    return Mesh(edges, plan, _lay_out(edges, plan, cells, rows), cells)


@compiled
def _lay_out(edges: Floats, plan: Integers, stride: int, rows: int) -> Integers:
    """Complete `plan`, of which the bins are given, and return the guides."""
    begin = filled = 0
    for axis in range(len(plan)):
        bins = plan[axis, BINS]
        stride //= bins
        slots = maximum(minimum(_SLOTS_PER_BIN * bins, minimum(rows, _SLOTS_IN_CACHE)), bins)
        slots *= not _is_even(edges, begin, bins)
        plan[axis, BEGIN], plan[axis, STRIDE] = begin, stride
        plan[axis, GUIDE], plan[axis, SLOTS] = filled, slots
        begin, filled = begin + bins + 1, filled + slots
    guides = np.empty(filled, np.int64)
    for axis in range(len(plan)):
        if plan[axis, SLOTS]:
            plan[axis, REACH] = _fill_guide(edges, plan, axis, guides)
    return guides


@inlined
def _is_even(edges: Floats, begin: int, bins: int) -> bool:
    low, high = edges[begin], edges[begin + bins]
    step = (high - low) / bins
    # Rounding must stay well under half a step, so that the nearest edge is a bin's own.
    is_even = step > maximum(2.0**-48 * maximum(-low, high), 1e-300)
    for number in range(bins):
        is_even &= peek(edges, begin + number) == even_edge(float(number), low, step)
    return is_even


@inlined
def _fill_guide(edges: Floats, plan: Integers, axis: int, guides: Integers) -> int:
    """`slot_of` never falls, so a value is above the edges of all earlier slots, and no later's."""
    begin, bins = plan[axis, BEGIN], plan[axis, BINS]
    guide, slots = plan[axis, GUIDE], plan[axis, SLOTS]
    low, scale, reach = edges[begin], slots / (edges[begin + bins] - edges[begin]), 0
    for slot in range(guide, guide + slots):
        store(guides, slot, 0)
    for number in range(1, bins):
        slot = guide + slot_of(peek(edges, begin + number), low, scale, slots)
        store(guides, slot, peek(guides, slot) + 1)
        reach = maximum(reach, peek(guides, slot))
    passed = 0
    for slot in range(guide, guide + slots):
        within = peek(guides, slot)
        store(guides, slot, begin + minimum(passed, bins - 1 - reach))
        passed += within
    return reach


@inlined
def slot_of(value: Vector, low: float, scale: float, slots: int) -> Vector:
    place = minimum(maximum((value - low) * scale, 0.0), slots - 1.0)
    return to_bits(place + ROUNDER) & LOW_BITS
