"""Picks the cheapest way to sum. Each way keeps the error bound, so only time is at stake."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import parallel_map
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.scale import by_axis
from densitas.kernels.shapes import CUSTOM, GAUSSIAN, Kernel
from densitas.kernels.sums import costs
from densitas.kernels.sums.custom import custom_sum
from densitas.kernels.sums.direct import direct_sum
from densitas.kernels.sums.lattice import Floors, lattice_sum
from densitas.kernels.sums.outskirts import STRAGGLERS, Sum, outskirts_sum
from densitas.kernels.sums.rounded import rounded_sum
from densitas.kernels.sums.strips import strips_sum
from densitas.kernels.sums.summands import Summands
from densitas.kernels.sums.terms import decays
from densitas.kernels.sums.ties import Merged, add_copies, has_ties, merge_points, merge_rows
from densitas.kernels.sums.tree import tree_sum
from densitas.kernels.sums.windows import choose_window, lattice_may_pay

# Queries that one lattice cannot vouch for are offered to these finer ones, which see farther out.
_REFINEMENTS = (1, 3, 9)
_FEW = 100
_FEWEST_QUERIES_FOR_HASHING = 32
_FEWEST_QUERIES_TO_MERGE, _LEAST_COST_TO_MERGE, _MOST_POINTS_TO_MERGE = 256, 10**7, 2**18


def log_sum(
    summands: Summands,
    queries: Floats,
    rtol: float,
    own: Integers | None = None,
    floors: Floors = None,
) -> Floats:
    """ln S at D × M queries, to within `rtol`. They may be the transpose of an M × D array."""
    count = queries.shape[1]
    if (
        count < _FEWEST_QUERIES_TO_MERGE
        or costs.direct_cost(summands, count) < _LEAST_COST_TO_MERGE
    ):
        return _plan(summands, by_axis(queries), rtol, own, floors)
    if own is not None:
        if queries is summands.coordinates:
            return _leave_each_out(summands, rtol, own)
        return _plan(summands, by_axis(queries), rtol, own, floors)
    logs = rounded_sum(summands, queries, rtol) if summands.form == GAUSSIAN else None
    if logs is None:
        return _sum_distinct(summands, by_axis(queries), rtol, floors)
    if math.isnan(logs.min()):
        missed = np.flatnonzero(np.isnan(logs))
        floors = floors[missed] if isinstance(floors, np.ndarray) else floors
        logs[missed] = _sum_distinct(summands, by_axis(queries[:, missed]), rtol, floors)
    return logs


def _merging_may_pay(summands: Summands, count: int) -> bool:
    """A large lattice spreads copies on every thread as fast as one could hash them."""
    is_large = max(summands.rows, count) > _MOST_POINTS_TO_MERGE
    return not (is_large and summands.dimension < 3 and lattice_may_pay(summands, count))


def _sum_distinct(summands: Summands, queries: Floats, rtol: float, floors: Floors) -> Floats:
    """Equal rows as one, and equal queries once, unless their floors may differ."""
    count = queries.shape[1]
    jobs: dict[str, Any] = {}
    if count >= _FEWEST_QUERIES_FOR_HASHING and _merging_may_pay(summands, count):
        if has_ties(summands.coordinates):
            jobs["rows"] = partial(merge_rows, summands)
        if not isinstance(floors, np.ndarray) and has_ties(queries):
            jobs["queries"] = partial(merge_points, queries)
    found: dict[str, Any] = dict(
        zip(jobs, parallel_map(operator.call, [*jobs.values()]), strict=True)
    )
    if merged := found.get("rows"):
        summands = merged.summands
    if tied := found.get("queries"):
        return _plan(summands, tied[0], rtol, None, floors).take(tied[1])
    return _plan(summands, queries, rtol, None, floors)


def _leave_each_out(summands: Summands, rtol: float, own: Integers) -> Floats:
    rows, is_plain = summands.coordinates, summands.form == GAUSSIAN and summands.masses is None
    if is_plain and (logs := rounded_sum(summands, rows, rtol, own_mass=1.0)) is not None:
        if len(lone := np.flatnonzero(np.isnan(logs))):
            logs[lone] = _plan(summands, rows.take(lone, axis=1), rtol, lone, None)
        return logs
    may_merge = _merging_may_pay(summands, summands.rows) and has_ties(rows)
    if may_merge and (merged := merge_rows(summands)):
        return _leave_out_of_merged(summands, merged, rtol)
    return _plan(summands, by_axis(rows), rtol, own, None)


def _leave_out_of_merged(summands: Summands, merged: Merged, rtol: float) -> Floats:
    """At each row, the sum over the other distinct rows, plus its own copies."""
    distinct = merged.summands
    others = _plan(distinct, distinct.coordinates, rtol, np.arange(distinct.rows), None)
    peak = log_heights(summands.kernel, summands.widths, np.zeros((summands.dimension, 1)))
    return add_copies(summands, merged, others, float(peak[0]))


def _plan(
    summands: Summands, queries: Floats, rtol: float, own: Integers | None, floors: Floors
) -> Floats:
    if summands.form == CUSTOM:
        return custom_sum(summands, queries, own)
    if rtol == 0 or not lattice_may_pay(summands, queries.shape[1]):
        return _sum_pairs(summands, queries, rtol, own)

    progress, first = _Progress(summands, queries, rtol, own), None
    for refinement in _REFINEMENTS:
        untried = progress.pending
        while window := choose_window(
            summands, progress.at(untried), rtol, refinement, floors is not None
        ):
            some = (
                floors[untried]
                if isinstance(floors, np.ndarray) and untried is not None
                else floors
            )
            missed = progress.offer(partial(lattice_sum, window=window, floors=some), untried)
            if first is None and 2 * STRAGGLERS < len(missed) < summands.rows / _FEW:
                # So few are cheap in the outskirts' tree, which the prices of windows leave out.
                missed = progress.offer(
                    partial(outskirts_sum, window=window, add_up=_sum_pairs), missed
                )
            first = first or window
            points = progress.at(missed).T
            untried = missed[((points < window.low) | (points > window.high)).any(axis=1)]
    if first and progress.at(progress.pending).shape[1] >= max(
        summands.rows / _FEW, 2 * STRAGGLERS
    ):
        progress.offer(partial(outskirts_sum, window=first, add_up=_sum_pairs), progress.pending)
    if progress.pending is None or len(progress.pending):
        progress.offer(_sum_pairs, progress.pending)
    return progress.logs


class _Progress:
    """Answers so far. As positions, None stands for every query, which saves copying them."""

    def __init__(
        self, summands: Summands, queries: Floats, rtol: float, own: Integers | None
    ) -> None:
        self._summands, self._queries, self._rtol, self._own = summands, queries, rtol, own
        self.logs: Floats = np.empty(0)
        self.pending: Integers | None = None

    def at(self, positions: Integers | None) -> Floats:
        return self._queries if positions is None else self._queries.take(positions, axis=1)

    def offer(self, add_up: Sum, positions: Integers | None) -> Integers:
        """Let `add_up` answer these queries, and return those at which it gave NaN."""
        own = self._own if positions is None or self._own is None else self._own[positions]
        logs = add_up(self._summands, self.at(positions), self._rtol, own)
        missed = np.flatnonzero(np.isnan(logs))
        if positions is None or self.pending is None:
            self.logs, self.pending = logs, missed
            return missed
        self.logs[positions] = logs
        self.pending = self.pending[np.isnan(self.logs[self.pending])]
        return positions[missed]


def _sum_pairs(summands: Summands, queries: Floats, rtol: float, own: Integers | None) -> Floats:
    """Directly, by strips or through the tree, whose walk never costs much more than the first."""
    count = queries.shape[1]
    direct = costs.direct_cost(summands, count)
    if direct < 2 * costs.TREE_CALL:
        return direct_sum(summands, queries, rtol, own)
    build = costs.build_cost(summands)
    tree = build + count * costs.sorting_cost(summands, count)
    tries_strips = not decays(summands.form) and 2 * costs.strips_cost(summands, count) < direct
    if tree < direct and (tries_strips or 0.15 * direct < tree):
        probe = costs.probe_walks(summands, queries, rtol)
        tree = build + count * probe.walks.mean()
        tries_strips &= 2 * probe.share * direct < tree
    if tries_strips:
        most_pairs = min(direct, tree) / costs.pair_cost(summands)
        if (logs := strips_sum(summands, queries, own, most_pairs)) is not None:
            return logs
    return (tree_sum if tree < direct else direct_sum)(summands, queries, rtol, own)


def log_heights(kernel: Kernel, widths: Floats, offsets: Floats) -> Floats:
    """ln k(offsets / widths) at D × M offsets: the sum over one row at the origin."""
    if isinstance(kernel, ProfileKernel):
        with np.errstate(divide="ignore"):
            return np.log(kernel(np.hypot.reduce(offsets / widths[:, None], initial=0.0)))
    return log_sum(Summands(np.zeros((len(widths), 1)), None, kernel, widths), offsets, 0.0)
