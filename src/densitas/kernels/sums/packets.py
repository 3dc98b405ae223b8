"""A packet of nearby queries, one to a lane, against runs of rows. The tree and strips share it."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS, NO_INTEGERS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    fma,
    lane,
    lane_bits,
    lane_numbers,
    load,
    peek,
    select,
    splat,
    store,
)
from densitas.kernels.sums.summands import Summands
from densitas.kernels.sums.terms import Ruler, decays, height, separate

PACKET = 2 * LANES
EVERY_LANE = 2**PACKET - 1

# The kernel's form, whether the axes are weighted, and whether the exponential is the rough one.
Variant = tuple[int, bool, bool]


class Sorted(NamedTuple):
    """Points in an order that keeps neighbours together."""

    points: Floats  # D × (N + at least PACKET)
    order: Integers  # the point at each position


class Rows(NamedTuple):
    """By position."""

    points: Floats
    loads: Floats  # and one more, which adds nothing
    sharpness: Floats  # empty unless bandwidths vary by row
    ruler: Ruler


class Packet(NamedTuple):
    queries: Floats  # D × PACKET
    own: Floats  # the position that each lane leaves out, or −1


def arrange_rows(summands: Summands, rows: Sorted) -> Rows:
    loads, sharpness = np.empty(summands.rows + 1), NO_FLOATS
    loads[:-1] = (
        not decays(summands.form) if summands.masses is None else summands.loads[rows.order]
    )
    loads[-1] = math.inf if decays(summands.form) else 0.0
    if summands.factors is not None:
        # Rows are read four at a time.
        sharpness = np.append(summands.sharpness[rows.order], np.ones(3))
    return Rows(rows.points, loads, sharpness, summands.ruler)


def own_positions(order: Integers, own: Integers | None) -> Integers:
    """Where the row that each query leaves out stands in `order`."""
    if own is None:
        return NO_INTEGERS
    position_of = np.full(len(order) + 1, -1)
    position_of[order] = np.arange(len(order))
    return position_of[own]


@inlined
def fill_packet(packet: Packet, queries: Sorted, own: Integers, start: int, stop: int) -> None:
    """Spare lanes repeat the first query."""
    dimension, stride = queries.points.shape
    is_used = lane_numbers(PACKET) < stop - start
    for axis in range(dimension):
        at = axis * stride + start
        values = select(is_used, load(queries.points, at, PACKET), peek(queries.points, at))
        store(packet.queries, axis * PACKET, values)
    store(packet.own, 0, splat(-1.0, PACKET))
    for slot in range(PACKET if len(own) else 0):
        at = select(start + slot < stop, start + slot, start)
        store(packet.own, slot, peek(own, peek(queries.order, at)))


@inlined
def write_packet(logs: Vector, queries: Sorted, start: int, stop: int, out: Floats) -> None:
    for slot in range(min(PACKET, stop - start)):
        store(out, peek(queries.order, start + slot), lane(logs, slot))


@inlined
def holds_own(packet: Packet, span: tuple[int, int]) -> bool:
    own = load(packet.own, 0, PACKET)
    return lane_bits((own >= span[0]) & (own < span[1])) != 0


@inlined
def four_separations(
    variant: Variant, rows: Rows, packet: Packet, row: int, skips_own: bool
) -> tuple[Vector, Vector, Vector, Vector]:
    """From `row` and the next three. A query's own row counts as infinitely far."""
    form, weighted, points, sharpness = variant[0], variant[1], rows.points, rows.sharpness
    a = b = c = d = splat(0.0, PACKET)
    for axis in range(points.shape[0]):
        queries = load(packet.queries, axis * PACKET, PACKET)
        at, per_axis = axis * points.shape[1] + row, peek(rows.ruler.per_axis, axis)
        a = separate(form, weighted, a, queries - peek(points, at), per_axis)
        b = separate(form, weighted, b, queries - peek(points, at + 1), per_axis)
        c = separate(form, weighted, c, queries - peek(points, at + 2), per_axis)
        d = separate(form, weighted, d, queries - peek(points, at + 3), per_axis)
    if len(sharpness):
        a, b = a * peek(sharpness, row), b * peek(sharpness, row + 1)
        c, d = c * peek(sharpness, row + 2), d * peek(sharpness, row + 3)
    if skips_own:
        own = load(packet.own, 0, PACKET) - row
        a, b = select(own == 0.0, math.inf, a), select(own == 1.0, math.inf, b)
        c, d = select(own == 2.0, math.inf, c), select(own == 3.0, math.inf, d)
    return a, b, c, d


@inlined
def row_load(rows: Rows, row: int, stop: int) -> float:
    """Rows past the end of a run get the last load, which adds nothing."""
    return peek(rows.loads, select(row < stop, row, len(rows.loads) - 1))


@inlined
def sum_compact(variant: Variant, rows: Rows, packet: Packet, span: tuple[int, int]) -> Vector:
    form, ruler, stop, skips_own = variant[0], rows.ruler, span[1], holds_own(packet, span)
    even = odd = splat(0.0, PACKET)
    for row in range(span[0], stop, 4):
        a, b, c, d = four_separations(variant, rows, packet, row, skips_own)
        even = fma(height(form, ruler, a), peek(rows.loads, row), even)
        odd = fma(height(form, ruler, b), row_load(rows, row + 1, stop), odd)
        even = fma(height(form, ruler, c), row_load(rows, row + 2, stop), even)
        odd = fma(height(form, ruler, d), row_load(rows, row + 3, stop), odd)
    return even + odd
