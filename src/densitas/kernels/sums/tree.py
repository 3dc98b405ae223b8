"""Sums over the kd-tree. A packet of nearby queries walks it together, one query to a lane."""

import math
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import ROUGH_ERROR
from densitas._compute.jit import compiled
from densitas._compute.pool import parallel_map
from densitas._compute.progress import map_queries
from densitas._compute.scratch import aligned_empty
from densitas.kernels.sums.compact_walk import walk_compact
from densitas.kernels.sums.decaying_walk import walk_decaying
from densitas.kernels.sums.nodes import has_sides, summarise
from densitas.kernels.sums.packets import (
    PACKET,
    Packet,
    Sorted,
    arrange_rows,
    fill_packet,
    own_positions,
    write_packet,
)
from densitas.kernels.sums.proxies import has_proxies, make_proxies, no_proxies, suits_proxies
from densitas.kernels.sums.summands import LEAF_SIZE, Summands
from densitas.kernels.sums.terms import decays
from densitas.kernels.sums.walk import Room, Walk
from densitas.neighbors.tree import AXIS, Tree, build_tree

_WORK_PER_TASK = 2**33
_ROUNDING = 2.0**-54
_MOST_POINTS_ON_ONE_THREAD = 2**18

_walks: WeakKeyDictionary[Summands, dict[bool, Walk]] = WeakKeyDictionary()


def tree_sum(summands: Summands, queries: Floats, rtol: float, own: Integers | None) -> Floats:
    rough, count = summands.allows_rough(rtol), queries.shape[1]
    walk, packed = _build_trees(summands, queries, has_proxies(summands, rough))
    # To miss a share b of the sum moves its logarithm by at most −ln(1 − b).
    budget = max(-math.expm1(1.01 * ROUGH_ERROR * rough - rtol), _ROUNDING)
    add_up = _specialise(summands.form, summands.weighted_axes, rough)
    positions, result = own_positions(walk.tree.order, own), np.empty(count)
    most = _WORK_PER_TASK // (summands.rows * (summands.dimension + 8))
    step = (min(most, count // 32) // PACKET + 1) * PACKET
    map_queries(lambda *span: add_up(walk, packed, span, positions, budget, result), count, step)
    return result


def _prepare_walk(summands: Summands, with_proxies: bool) -> Walk:
    known = _walks.setdefault(summands, {})
    if with_proxies not in known:
        # Sides and proxies stand only for rows of one bandwidth.
        by_width = summands.factors is not None and (with_proxies or has_sides(summands))
        tree = _tree_by_width(summands) if by_width else summands.tree
        rows = arrange_rows(summands, Sorted(tree.points, tree.order))
        masses = np.ones(summands.rows) if summands.masses is None else summands.masses[tree.order]
        summaries = summarise(summands, tree, masses, rows.sharpness)
        proxies = no_proxies(tree)
        if with_proxies:
            proxies = make_proxies(summands, tree, masses, summaries.sharpness)
        known[with_proxies] = Walk(tree, rows, summaries, proxies)
    return known[with_proxies]


def _tree_by_width(summands: Summands) -> Tree:
    """The factor is one more column, so long that the tree splits on it first."""
    assert summands.factors is not None
    ranks = np.unique(summands.factors, return_inverse=True)[1]
    length = min(float(np.max(summands.box[1] - summands.box[0])) * summands.rows, 1e290)
    tree = build_tree(np.vstack([summands.coordinates, ranks * length]), LEAF_SIZE)
    tree.nodes[:, AXIS] %= summands.dimension
    return tree._replace(points=tree.points[:-1], boxes=tree.boxes[:, :, :-1].copy())


def _build_trees(summands: Summands, queries: Floats, with_proxies: bool) -> tuple[Walk, Sorted]:
    """The rows' tree, and the queries in an order in which each packet is compact."""
    prepare = partial(_prepare_walk, summands, with_proxies)
    if queries is summands.coordinates:
        walk, packed = prepare(), summands.tree
    else:
        jobs: list[Any] = [prepare, lambda: build_tree(queries, PACKET)]
        # Side by side, two trees of like size keep two threads busier than each would alone.
        sizes = summands.rows, queries.shape[1]
        side_by_side = max(sizes) <= min(2 * min(sizes), _MOST_POINTS_ON_ONE_THREAD)
        walk, packed = (parallel_map if side_by_side else map)(operator.call, jobs)
    return walk, Sorted(packed.points, packed.order)


@cache
def _specialise(form: int, weighted_axes: bool, rough: bool) -> Callable[..., None]:
    is_compact, lacks_proxies = not decays(form), not suits_proxies(form, rough)

    @compiled
    def add_up(
        walk: Walk,
        queries: Sorted,
        span: tuple[int, int],
        own: Integers,
        budget: float,
        out: Floats,
    ) -> None:
        variant = form, weighted_axes, rough
        packet = Packet(aligned_empty(len(queries.points) * PACKET), aligned_empty(PACKET))
        waiting = np.empty(2 * len(walk.tree.nodes) + 4, np.int64)
        room = Room(budget, aligned_empty((LEAF_SIZE + 4) * PACKET), waiting)
        for start in range(span[0], span[1], PACKET):
            fill_packet(packet, queries, own, start, span[1])
            if is_compact:
                logs = walk_compact(
                    variant, walk, packet, room, None if lacks_proxies else walk.proxies
                )
            else:
                logs = walk_decaying(
                    variant, walk, packet, room, None if lacks_proxies else walk.proxies
                )
            write_packet(logs, queries, start, span[1], out)

    return add_up
