"""Sums over the kd-tree. A packet of nearby queries walks it together, one query to a lane.

A node is skipped only while all that a query has skipped stays within `budget` of what it has
added. Bounds are only ever added up, never subtracted, so no digits are lost in the tails.
"""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from densitas._compute.absent import NO_FLOATS, NO_INTEGERS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import ROUGH_ERROR, add_exp2, exp2
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import parallel_map
from densitas._compute.progress import map_queries
from densitas._compute.scratch import aligned_empty
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    fma,
    lane,
    lane_bits,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
)
from densitas.kernels.shapes import GAUSSIAN
from densitas.kernels.sums.line import (
    add_smooth,
    has_summaries,
    one_sided_penalty,
    smooth_lanes,
    straddled,
    summarise,
)
from densitas.kernels.sums.summands import LEAF_SIZE, Summands
from densitas.kernels.sums.terms import (
    NO_TERM,
    Ruler,
    cost,
    decays,
    height,
    is_flat,
    log_of_sum,
    separate,
    within,
)
from densitas.neighbors.tree import AXIS, JUMP, MOST_DEPTH, START, STOP, Tree, build_tree

PACKET = 2 * LANES
_EVERY_LANE = 2**PACKET - 1
# One node may use this share of the budget that is left. It affects speed, never the bound.
_SHARE = 0.125
_WORK_PER_TASK = 2**33
_ROUNDING = 2.0**-54
_MOST_POINTS_ON_ONE_THREAD = 2**18


class _Walk(NamedTuple):
    """What stays the same for every packet."""

    tree: Tree
    row_loads: Floats  # in the tree's order
    node_loads: Floats
    row_sharpness: Floats  # empty unless bandwidths vary by row
    node_sharpness: Floats
    summaries: Floats  # empty unless whole nodes can be added; see line.py
    ruler: Ruler
    budget: float


class _Packet(NamedTuple):
    queries: Floats  # D × PACKET
    own: Floats  # the position that each lane leaves out, or −1
    terms: Floats  # room for one leaf's costs


_arranged: WeakKeyDictionary[Summands, tuple[Floats, ...]] = WeakKeyDictionary()


def tree_sum(summands: Summands, queries: Floats, rtol: float, own: Integers | None) -> Floats:
    (tree, order), rough = _build_trees(summands, queries), summands.allows_rough(rtol)
    if summands not in _arranged:
        masses = np.ones(summands.rows) if summands.masses is None else summands.masses[tree.order]
        sharpness = NO_FLOATS if summands.factors is None else summands.sharpness[tree.order]
        node_masses, node_sharpness = _summarise_nodes(tree.nodes, masses, sharpness)
        loads = summands.as_loads(masses), summands.as_loads(node_masses)
        _arranged[summands] = *loads, sharpness, node_sharpness, summarise(summands, masses)
    # Skipping a share b of the sum lowers its logarithm by less than b.
    budget = max(rtol - 1.01 * ROUGH_ERROR * rough, _ROUNDING)
    *arrays, summaries = _arranged[summands]
    summaries = summaries if has_summaries(summands, rtol) else NO_FLOATS
    walk = _Walk._make([tree, *arrays, summaries, summands.ruler, budget])
    positions = NO_INTEGERS
    if own is not None:
        position_of = np.full(summands.rows + 1, -1)
        position_of[tree.order] = np.arange(summands.rows)
        positions = position_of[own]
    add_up = _specialise(summands.form, summands.weighted_axes, rough)
    result = np.empty(len(order))
    most = _WORK_PER_TASK // (summands.rows * (summands.dimension + 8))
    step = (min(most, len(order) // 32) // PACKET + 1) * PACKET
    map_queries(lambda a, b: add_up(walk, queries, order[a:b], positions, result), len(order), step)
    return result


def _build_trees(summands: Summands, queries: Floats) -> tuple[Tree, Integers]:
    """The rows' tree, and an order of the queries in which each packet is compact."""
    if queries is summands.coordinates:
        return summands.tree, summands.tree.order
    jobs = [lambda: summands.tree, lambda: build_tree(queries, PACKET)]
    # Side by side, two trees of like size keep two threads busier than each would alone.
    sizes = summands.rows, queries.shape[1]
    side_by_side = max(sizes) <= min(2 * min(sizes), _MOST_POINTS_ON_ONE_THREAD)
    tree, packed = (parallel_map if side_by_side else map)(operator.call, jobs)
    return tree, packed.order


@compiled
def _summarise_nodes(nodes: Integers, masses: Floats, sharpness: Floats) -> tuple[Floats, Floats]:
    """Each node's total mass, and the sharpness of its widest kernel."""
    totals, least = np.empty(len(nodes)), np.empty(len(nodes))
    for node in range(len(nodes) - 1, -1, -1):
        first, second = node + 1, node + nodes[node, JUMP]
        if second > node:
            totals[node], least[node] = (
                totals[first] + totals[second],
                min(least[first], least[second]),
            )
            continue
        total, lowest = 0.0, 1.0
        for position in range(nodes[node, START], nodes[node, STOP]):
            total += masses[position]
            lowest = min(lowest, sharpness[position] if len(sharpness) else 1.0)
        totals[node], least[node] = total, lowest
    return totals, least


@cache
def _specialise(form: int, weighted_axes: bool, rough: bool) -> Callable[..., None]:
    @compiled
    def add_up(walk: _Walk, queries: Floats, order: Integers, own: Integers, out: Floats) -> None:
        dimension = len(queries)
        packet = _Packet(
            aligned_empty(dimension * PACKET),
            aligned_empty(PACKET),
            aligned_empty((LEAF_SIZE + 4) * PACKET),
        )
        waiting = np.empty(MOST_DEPTH, np.int64)
        for start in range(0, len(order), PACKET):
            for slot in range(PACKET):
                query = order[min(start + slot, len(order) - 1)]
                packet.own[slot] = own[query] if len(own) else -1
                for axis in range(dimension):
                    packet.queries[axis * PACKET + slot] = queries[axis, query]
            sums = _walk((form, weighted_axes, rough), walk, packet, waiting)
            for slot in range(min(PACKET, len(order) - start)):
                out[order[start + slot]] = lane(sums, slot)

    return add_up


_Variant = tuple[int, bool, bool]


@inlined
def _walk(variant: _Variant, walk: _Walk, packet: _Packet, waiting: Integers) -> Vector:
    """Depth first, the nearer child first, so that the sums are large before much is skipped."""
    form, nodes = variant[0], walk.tree.nodes
    own, line = load(packet.own, 0, PACKET), load(packet.queries, 0, PACKET)
    total, skipped, shift = splat(0.0, PACKET), splat(0.0, PACKET), splat(NO_TERM, PACKET)
    waiting[0], depth = 0, 1
    while depth > 0:
        depth -= 1
        node = waiting[depth]
        start, stop = peek(nodes, 4 * node + START), peek(nodes, 4 * node + STOP)
        nearest, is_point = _gap(variant, walk, packet, node)
        nearest *= peek(walk.node_sharpness, node)
        node_load = peek(walk.node_loads, node)
        holds_own = lane_bits((own >= start) & (own < stop)) != 0
        rows_differ = holds_own or len(walk.row_sharpness) > 0
        is_summed_up = form != GAUSSIAN and len(walk.summaries) > 0 and not rows_differ
        if decays(form):
            lowest = cost(form, walk.ruler, nearest, node_load)
            bound = add_exp2(splat(0.0, PACKET), minimum(shift - lowest, 1000.0), True) * 1.001
            if lane_bits(bound > (total * walk.budget - skipped) * _SHARE) == 0:
                skipped += bound
                continue
            is_one_row = is_point
            if is_summed_up and not straddled(walk.tree, node, line):
                penalty = one_sided_penalty(walk.tree, walk.summaries, node, line)
                is_one_row, lowest = True, cost(form, walk.ruler, nearest, penalty)
            if is_one_row and not rows_differ:
                total, skipped, shift = _lower_shift(total, skipped, shift, lowest)
                total += exp2(shift - lowest)
                continue
        else:
            reached = lane_bits(within(form, walk.ruler, nearest))
            if reached == 0:
                continue
            is_level = is_point
            if is_flat(form) and reached == _EVERY_LANE:
                is_level = _covered(variant, walk, packet, node) == reached
            if is_level and not rows_differ:
                total = fma(height(form, walk.ruler, nearest), node_load, total)
                continue
            if is_summed_up and smooth_lanes(form, walk.tree, walk.ruler, node, line) == reached:
                total = add_smooth(form, walk.tree, walk.ruler, walk.summaries, node, line, total)
                continue
        jump = peek(nodes, 4 * node + JUMP)
        if jump != 0:
            second_is_nearer = _lies_past_split(walk.tree, packet, node, jump)
            waiting[depth] = node + select(second_is_nearer, 1, jump)
            waiting[depth + 1] = node + select(second_is_nearer, jump, 1)
            depth += 2
            continue
        measured = _measure_leaf(variant, walk, packet, (start, stop), holds_own)
        if not decays(form):
            total += measured
            continue
        lowest = measured
        if lane_bits(lowest < shift) != 0:
            total, skipped, shift = _lower_shift(total, skipped, shift, lowest)
        other = splat(0.0, PACKET)
        for row in range(0, stop - start, 2):
            total = add_exp2(total, shift - load(packet.terms, row * PACKET, PACKET), variant[2])
            value = load(packet.terms, (row + 1) * PACKET, PACKET)
            other = add_exp2(other, shift - value, variant[2])
        total += other
    return log_of_sum(form, total, shift)


@inlined
def _lower_shift(
    total: Vector, skipped: Vector, shift: Vector, lowest: Vector
) -> tuple[Vector, Vector, Vector]:
    lowered = minimum(lowest, shift)
    factor = exp2(lowered - shift)
    return total * factor, skipped * factor, lowered


@inlined
def _gap(variant: _Variant, walk: _Walk, packet: _Packet, node: int) -> tuple[Vector, bool]:
    """Each query's separation from the node's box, and whether the box is a single point."""
    boxes, dimension = walk.tree.boxes, walk.tree.boxes.shape[2]
    separation, is_point = splat(0.0, PACKET), True
    for axis in range(dimension):
        low = peek(boxes, 2 * node * dimension + axis)
        high = peek(boxes, (2 * node + 1) * dimension + axis)
        queries = load(packet.queries, axis * PACKET, PACKET)
        offset = queries - minimum(maximum(queries, low), high)
        per_axis = peek(walk.ruler.per_axis, axis)
        separation = separate(variant[0], variant[1], separation, offset, per_axis)
        is_point &= low == high
    return separation, is_point


@inlined
def _covered(variant: _Variant, walk: _Walk, packet: _Packet, node: int) -> int:
    """The lanes whose kernel holds the node's whole box."""
    boxes, dimension = walk.tree.boxes, walk.tree.boxes.shape[2]
    separation = splat(0.0, PACKET)
    for axis in range(dimension):
        queries = load(packet.queries, axis * PACKET, PACKET)
        below = queries - peek(boxes, 2 * node * dimension + axis)
        above = peek(boxes, (2 * node + 1) * dimension + axis) - queries
        per_axis = peek(walk.ruler.per_axis, axis)
        separation = separate(variant[0], variant[1], separation, maximum(below, above), per_axis)
    return lane_bits(within(variant[0], walk.ruler, separation))


@inlined
def _lies_past_split(tree: Tree, packet: _Packet, node: int, jump: int) -> bool:
    axis, dimension = peek(tree.nodes, 4 * node + AXIS), tree.boxes.shape[2]
    first_ends = peek(tree.boxes, (2 * node + 3) * dimension + axis)
    second_starts = peek(tree.boxes, 2 * (node + jump) * dimension + axis)
    return 2 * peek(packet.queries, axis * PACKET + PACKET // 2) > first_ends + second_starts


@inlined
def _measure_leaf(
    variant: _Variant, walk: _Walk, packet: _Packet, span: tuple[int, int], holds_own: bool
) -> Vector:
    """Four rows at once: a compact kernel's sum, or else the lowest cost, with each in `terms`."""
    form, weighted, points = variant[0], variant[1], walk.tree.points
    result = splat(NO_TERM if decays(form) else 0.0, PACKET)
    for row in range(span[0], span[1], 4):
        a = b = c = d = splat(0.0, PACKET)
        for axis in range(points.shape[0]):
            queries = load(packet.queries, axis * PACKET, PACKET)
            at, per_axis = axis * points.shape[1] + row, peek(walk.ruler.per_axis, axis)
            a = separate(form, weighted, a, queries - peek(points, at), per_axis)
            b = separate(form, weighted, b, queries - peek(points, at + 1), per_axis)
            c = separate(form, weighted, c, queries - peek(points, at + 2), per_axis)
            d = separate(form, weighted, d, queries - peek(points, at + 3), per_axis)
        a = _term(form, walk, packet, span, row, a, holds_own)
        b = _term(form, walk, packet, span, row + 1, b, holds_own)
        c = _term(form, walk, packet, span, row + 2, c, holds_own)
        d = _term(form, walk, packet, span, row + 3, d, holds_own)
        if decays(form):
            result = minimum(minimum(minimum(a, b), minimum(c, d)), result)
        else:
            result += (a + b) + (c + d)
    return result


@inlined
def _term(
    form: int,
    walk: _Walk,
    packet: _Packet,
    span: tuple[int, int],
    row: int,
    term: Vector,
    holds_own: bool,
) -> Vector:
    """Rows past the leaf's end, and a query's own row, count as infinitely far."""
    if len(walk.row_sharpness):
        term *= peek(walk.row_sharpness, min(row, span[1] - 1))
    if holds_own:
        term = select(load(packet.own, 0, PACKET) == row, math.inf, term)
    row_load = peek(walk.row_loads, min(row, span[1] - 1))
    if not decays(form):
        return height(form, walk.ruler, term) * select(row < span[1], row_load, 0.0)
    term = cost(form, walk.ruler, term, select(row < span[1], row_load, math.inf))
    store(packet.terms, (row - span[0]) * PACKET, term)
    return term
