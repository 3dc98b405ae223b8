"""Compact kernels by a sweep: rows sorted into strips along one axis, and by cells along each.

A packet of queries from one strip then meets one run of rows in each strip within reach. A place is
a rising function of its coordinate, so no row within reach is missed, whatever the layout. Points
beyond the bulk of the rows go to the outermost strips and cells.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import log
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import parallel_map
from densitas._compute.progress import map_queries
from densitas._compute.scratch import aligned_empty
from densitas._compute.vectors import maximum, minimum, peek, splat
from densitas.kernels.sums.layout import (
    Cells,
    Layout,
    choose_layout,
    first_in_cell,
    place_along,
    sort_points,
    strip_of,
)
from densitas.kernels.sums.packets import (
    PACKET,
    Packet,
    Rows,
    Sorted,
    arrange_rows,
    fill_packet,
    own_positions,
    sum_compact,
    write_packet,
)
from densitas.kernels.sums.summands import Summands

_WORK_PER_TASK = 2**32
_FEWEST_QUERIES_PER_TASK = 2**11
_FEWEST_POINTS_TO_SHARE = 2**13
# A packet ends where it would pass more rows of its own strip than this, or than a kernel covers.
_ROWS_PASSED = 64
_WINDOWS, _QUERIES_PER_WINDOW = 48, 8 * PACKET
# Starting on a strip costs as much as this many rows.
_ROWS_PER_RUN = 6


class _Strips(NamedTuple):
    layout: Layout
    cells: Cells
    rows: Rows


_arranged: WeakKeyDictionary[Summands, tuple[_Strips, Sorted]] = WeakKeyDictionary()


def strips_sum(
    summands: Summands, queries: Floats, own: Integers | None, most_pairs: float
) -> Floats | None:
    """ln S to full precision, or None if that would take more than about `most_pairs` terms."""
    strips, rows, packed = _sort_both(summands, queries)
    count = queries.shape[1]
    if count * _pairs_per_query(strips, packed) > most_pairs:
        return None
    add_up = _specialise(summands.form, summands.weighted_axes)
    positions, result = own_positions(rows.order, own), np.empty(count)
    fullest = int(np.diff(strips.cells.firsts[strips.cells.bases]).max())
    most = _WORK_PER_TASK // (fullest * len(strips.layout.steps) * (summands.dimension + 8))
    step = min(most + PACKET, max(count // 16, _FEWEST_QUERIES_PER_TASK))
    map_queries(lambda *span: add_up(strips, packed, span, positions, result), count, step)
    return result


def _sort_both(summands: Summands, queries: Floats) -> tuple[_Strips, Sorted, Sorted]:
    known = _arranged.get(summands)
    layout = choose_layout(summands) if known is None else known[0].layout

    def sort_rows() -> tuple[_Strips, Sorted]:
        if known is not None:
            return known
        cells, rows = sort_points(layout, summands.coordinates)
        _arranged[summands] = found = _Strips(layout, cells, arrange_rows(summands, rows)), rows
        return found

    if queries is summands.coordinates:
        strips, rows = sort_rows()
        return strips, rows, rows
    jobs: list[Any] = [sort_rows, lambda: sort_points(layout, queries)[1]]
    is_shared = known is None and min(summands.rows, queries.shape[1]) > _FEWEST_POINTS_TO_SHARE
    (strips, rows), packed = (parallel_map if is_shared else map)(operator.call, jobs)
    return strips, rows, packed


@inlined
def _next_packet(
    strips: _Strips, queries: Sorted, start: int, end: int
) -> tuple[int, int, float, float]:
    """Where the packet from `start` stops, its strip, and its least and greatest place."""
    layout, cells, points = strips.layout, strips.cells, queries.points
    strip, low = strip_of(layout, points, start), place_along(layout, points, start)
    first, high = first_in_cell(cells, strip, low, 0), low
    covered = first_in_cell(cells, strip, low + 2 * peek(layout.reaches, 0), 1)
    stop, limit = start + 1, maximum(covered, first + _ROWS_PASSED)
    while stop < min(start + PACKET, end) and strip_of(layout, points, stop) == strip:
        place = place_along(layout, points, stop)
        if first_in_cell(cells, strip, place, 0) > limit:
            break
        low, high, stop = minimum(place, low), maximum(place, high), stop + 1
    return stop, strip, low, high


@inlined
def _run(strips: _Strips, near: int, strip: int, low: float, high: float) -> tuple[int, int]:
    """The rows of one nearby strip that queries between two places may reach."""
    strip, reach = strip + peek(strips.layout.steps, near), peek(strips.layout.reaches, near)
    start = first_in_cell(strips.cells, strip, low - reach, 0)
    return start, first_in_cell(strips.cells, strip, high + reach, 1)


@compiled
def _pairs_per_query(strips: _Strips, queries: Sorted) -> float:
    """Idle lanes included, going by evenly spaced windows of queries."""
    count, rows, seen = len(queries.order), 0, 0
    for start in range(0, count, max(count // _WINDOWS, _QUERIES_PER_WINDOW)):
        end = min(start + _QUERIES_PER_WINDOW, count)
        seen += end - start
        while start < end:
            start, strip, low, high = _next_packet(strips, queries, start, end)
            for near in range(len(strips.layout.steps)):
                first, last = _run(strips, near, strip, low, high)
                rows += last - first + _ROWS_PER_RUN
    return rows * PACKET / seen


@cache
def _specialise(form: int, weighted_axes: bool) -> Callable[..., None]:
    @compiled
    def add_up(
        strips: _Strips, queries: Sorted, span: tuple[int, int], own: Integers, out: Floats
    ) -> None:
        packet = Packet(aligned_empty(len(queries.points) * PACKET), aligned_empty(PACKET))
        variant, start = (form, weighted_axes, False), span[0]
        while start < span[1]:
            stop, strip, low, high = _next_packet(strips, queries, start, span[1])
            fill_packet(packet, queries, own, start, stop)
            total = splat(0.0, PACKET)
            for near in range(len(strips.layout.steps)):
                run = _run(strips, near, strip, low, high)
                total += sum_compact(variant, strips.rows, packet, run)
            write_packet(log(total), queries, start, stop, out)
            start = stop

    return add_up
