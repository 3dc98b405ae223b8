"""How space is cut into strips and cells for `strips.py`, and a counting sort of points by them."""

import itertools
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import maximum, minimum, peek, store, to_integer
from densitas.kernels.shapes import CUBE
from densitas.kernels.sums.costs import crowd, scatter
from densitas.kernels.sums.packets import PACKET, Sorted
from densitas.kernels.sums.summands import Summands

_MOST_AXES = 3
_PROBED_ROWS = 1024
# Of the probed rows, this many at each end of a column lie outside the bulk.
_STRAYS = 2
_ROWS_PER_STRIP = 8
_FINENESSES = 1, 2, 3, 4, 6, 8, 12
# Far above the rounding of a place.
_MARGIN = 1 + 2.0**-20


class Layout(NamedTuple):
    """The first of `axes` runs along the strips. Each array of one entry per axis follows them."""

    axes: Integers
    origins: Floats
    scales: Floats  # along the strips the bulk is 1 long, and across them each is 1 wide
    lasts: Floats  # the greatest place
    strides: Integers  # between strips; the first entry is the empty margin before them
    strips: int  # with the margins
    steps: Integers  # to each strip that a kernel reaches, its own first
    reaches: Floats  # how far along that strip


class Cells(NamedTuple):
    """Strip s is cut evenly into cells `bases[s]` to `bases[s + 1]`, one for each of its points."""

    bases: Integers
    firsts: Any  # the position at which each cell starts


def choose_layout(summands: Summands) -> Layout:
    """From the rows alone, so that they are sorted only once."""
    some = scatter(summands.coordinates, _PROBED_ROWS)
    ordered, strays = np.sort(some), _STRAYS * some.shape[1] // _PROBED_ROWS
    radii = summands.widths * (summands.widest * _MARGIN / (2 if summands.form == CUBE else 1))
    lengths = np.clip((ordered[:, -1 - strays] - ordered[:, strays]) / radii, 1.0, 2.0**28)
    axes = np.argsort(-lengths, kind="stable")[:_MOST_AXES]
    radii, lengths, across = radii[axes], lengths[axes], len(axes) - 1

    # Thinner strips fit the kernel better, but each costs about as much as two packets of rows.
    in_reach = crowd(some[axes], radii) * summands.rows
    prices = [(2 + 1 / n) ** across * (2 * PACKET * n**across + in_reach / 3) for n in _FINENESSES]
    fineness: float = _FINENESSES[prices.index(min(prices))]
    while np.ceil(lengths[1:] * fineness).prod() > summands.rows // _ROWS_PER_STRIP + 1:
        fineness = fineness - 1 if fineness > 1 else fineness / 1.5
    border = math.ceil(fineness)
    offsets, chords = _nearby_strips(border, across, summands.form == CUBE)
    counts = np.ceil(lengths[1:] * fineness).astype(np.int64)
    strides = np.cumprod(np.append(1, counts + 2 * border))
    return Layout(
        axes,
        ordered[axes, strays],
        np.append(1 / lengths[0], np.full(across, fineness)) / radii,
        np.append(1.0, counts - 1.0),
        np.append(border * strides[:-1].sum(), strides[:-1]),
        int(strides[-1]),
        offsets @ strides[:-1],
        chords * (_MARGIN / lengths[0]),
    )


@cache
def _nearby_strips(border: int, across: int, is_cube: bool) -> tuple[Integers, Floats]:
    """Offsets of the strips within `border` strips, and the most of a radius that each holds."""
    steps = sorted(range(-border, border + 1), key=abs)
    offsets = np.array(list(itertools.product(steps, repeat=across)), np.int64)
    gaps = np.maximum(np.abs(offsets) - 1, 0) / border
    squares = 1 - (gaps * gaps).sum(axis=1) * (not is_cube)
    return offsets[squares > 0], np.sqrt(squares[squares > 0])


@inlined
def _place(layout: Layout, points: Floats, point: int, rank: int) -> float:
    value = peek(points, peek(layout.axes, rank) * points.shape[1] + point)
    place = (value - peek(layout.origins, rank)) * peek(layout.scales, rank)
    return minimum(maximum(place, 0.0), peek(layout.lasts, rank))


@inlined
def place_along(layout: Layout, points: Floats, point: int) -> float:
    return _place(layout, points, point, 0)


@inlined
def strip_of(layout: Layout, points: Floats, point: int) -> int:
    strip = peek(layout.strides, 0)
    if len(layout.axes) > 1:
        strip += to_integer(_place(layout, points, point, 1))
    if len(layout.axes) > 2:
        strip += to_integer(_place(layout, points, point, 2)) * peek(layout.strides, 2)
    return strip


@inlined
def _cell(bases: Integers, strip: int, place: float) -> int:
    base = peek(bases, strip)
    return base + to_integer(place * (peek(bases, strip + 1) - base - 1))


@inlined
def first_in_cell(cells: Cells, strip: int, place: float, later: int) -> int:
    """The position at which the cell of this place starts, or the one so many `later`."""
    cell = _cell(cells.bases, strip, minimum(maximum(place, 0.0), 1.0))
    position: Any = np.int64(peek(cells.firsts, cell + later))
    return position


def sort_points(layout: Layout, points: Floats) -> tuple[Cells, Sorted]:
    dimension, count = points.shape
    cells = Cells(
        np.zeros(layout.strips + 1, np.int64), np.zeros(count + layout.strips + 2, np.uint32)
    )
    result = Sorted(np.empty((dimension, count + PACKET)), np.empty(count, np.int64))
    result.points[:, count:] = 0.0
    _counting_sort(layout, points, np.empty(count, np.uint32), cells, result)
    return cells, result


@compiled
def _counting_sort(layout: Layout, points: Floats, keys: Any, cells: Cells, result: Sorted) -> None:
    (dimension, count), (bases, firsts) = points.shape, cells
    for point in range(count):
        store(keys, point, strip_of(layout, points, point))
    for point in range(count):
        after = peek(keys, point) + 1
        store(bases, after, peek(bases, after) + 1)
    for strip in range(layout.strips):
        store(bases, strip + 1, peek(bases, strip + 1) + peek(bases, strip) + 1)
    for point in range(count):
        cell = _cell(bases, peek(keys, point), place_along(layout, points, point))
        store(keys, point, cell)
        store(firsts, cell + 2, peek(firsts, cell + 2) + 1)
    total = 0
    for cell in range(len(firsts)):
        total += peek(firsts, cell)
        store(firsts, cell, total)
    # Filling a cell moves its entry on from the cell's start to the next one's.
    for point in range(count):
        after = peek(keys, point) + 1
        position = peek(firsts, after)
        store(firsts, after, position + 1)
        store(result.order, position, point)
    for axis in range(dimension):
        source, target = axis * count, axis * result.points.shape[1]
        for position in range(count):
            value = peek(points, source + peek(result.order, position))
            store(result.points, target + position, value)
