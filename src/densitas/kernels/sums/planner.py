"""Picks the cheapest way to sum. Each way keeps the error bound, so only time is at stake."""

import math

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.kernels.shapes import CUSTOM, GAUSSIAN
from densitas.kernels.sums import costs
from densitas.kernels.sums.custom import custom_sum
from densitas.kernels.sums.direct import direct_sum
from densitas.kernels.sums.lattice import Window, lattice_box, lattice_sum
from densitas.kernels.sums.stencil import ORDER
from densitas.kernels.sums.summands import Summands, bounding_box
from densitas.kernels.sums.tree import tree_sum

# Queries that one lattice cannot vouch for are offered to these finer ones, which see farther out.
_REFINEMENTS = (1, 3, 9)
_FINEST = 64
_MOST_LATTICE_VALUES = 2**24
_CANDIDATE_WINDOWS = 32


def log_sum(
    summands: Summands,
    queries: Floats,
    rtol: float,
    own: Integers | None = None,
    *,
    of_peak: bool = False,
) -> Floats:
    """ln S at D × M queries, to within `rtol`; with `of_peak`, S to `rtol` of its largest value."""
    if summands.form == CUSTOM:
        return custom_sum(summands, queries, own)
    if not _lattice_may_pay(summands, queries.shape[1]) or rtol == 0:
        return _sum_pairs(summands, queries, rtol, own)

    result = np.empty(0)
    pending: Integers | None = None  # None stands for every query, and saves copying them.

    def select(positions: Integers | None) -> tuple[Floats, float, Integers | None]:
        if positions is None:
            return queries, rtol, own
        return queries.take(positions, axis=1), rtol, None if own is None else own[positions]

    for refinement in _REFINEMENTS:
        untried = pending
        while True:
            some = select(untried)
            window = _choose_window(summands, *some[:2], refinement, of_peak)
            if window is None:
                break
            values = lattice_sum(summands, *some, window, of_peak=of_peak)
            missed = np.flatnonzero(np.isnan(values))
            if untried is None:
                result, untried = values, missed
            else:
                result[untried], untried = values, untried[missed]
            pending = np.flatnonzero(np.isnan(result)) if values is not result else missed
            points = queries.take(untried, axis=1).T
            untried = untried[((points < window.low) | (points > window.high)).any(axis=1)]
    if pending is None:
        return _sum_pairs(summands, queries, rtol, own)
    if len(pending):
        result[pending] = _sum_pairs(summands, *select(pending))
    return result


def _sum_pairs(summands: Summands, queries: Floats, rtol: float, own: Integers | None) -> Floats:
    """Directly or through the tree, whose walk never costs much more than the direct sum."""
    count = queries.shape[1]
    direct = costs.direct_cost(summands, count)
    if direct < 2 * costs.TREE_CALL:
        return direct_sum(summands, queries, rtol, own)
    tree = costs.build_cost(summands, count)
    if 0.15 * direct < tree < direct:
        tree += count * costs.probe_walks(summands, queries, rtol)[1].mean()
    return (tree_sum if tree < direct else direct_sum)(summands, queries, rtol, own)


def _lattice_may_pay(summands: Summands, count: int) -> bool:
    if summands.form != GAUSSIAN or summands.dimension > 3:
        return False
    direct = costs.direct_cost(summands, count)
    return direct > costs.LATTICE_CALL and direct > costs.lattice_cost(summands, count, 0, 0)


def _choose_window(
    summands: Summands, queries: Floats, rtol: float, refinement: int, of_peak: bool
) -> Window | None:
    """Of the boxes around the costliest query, the one whose lattice saves most, if any does."""
    count, dimension = queries.shape[1], summands.dimension
    # The stand-in's relative error at r bandwidths is about (r / 2π·fineness)⁸ or a little more.
    unit = (1e-6 / rtol) ** (1 / ORDER)
    fineness = math.ceil(max(3.5 * unit, 2) * refinement * (2 if dimension == 1 else 1) * 2) / 2
    if fineness > _FINEST or not _lattice_may_pay(summands, count):
        return None
    horizon = 0.0 if of_peak else min(0.9 * fineness / unit, 30)
    rarity = 2 * math.log(3 * summands.rows / rtol)
    reach = math.ceil(2 * math.sqrt(horizon**2 + rarity)) / 2

    low, high = bounding_box(queries)
    if not of_peak:
        low = np.maximum(low, summands.box[0] - horizon * summands.widths)
        high = np.minimum(high, summands.box[1] + horizon * summands.widths)
    probed, walks = costs.probe_walks(summands, queries, rtol)
    walks += costs.build_cost(summands, count) / count
    savings = np.minimum(walks, costs.direct_cost(summands, 1)) * count / len(walks)
    savings *= ((low <= probed.T) & (high >= probed.T)).all(axis=1)
    if not savings.any():
        return None

    with np.errstate(over="ignore"):
        centre = probed[:, np.argmax(savings)]
        distances = (np.abs(probed.T - centre) / summands.widths).max(axis=1)
        widest = (np.maximum(high - centre, centre - low) / summands.widths).max() * 1.001 + 4
        # Longer lattices would lose the tolerance to the rounding of positions.
        longest = min(rtol * 2e13 / (reach * dimension), _MOST_LATTICE_VALUES / 8 / fineness)
        radii = np.geomspace(min(4, longest), min(widest, longest), _CANDIDATE_WINDOWS)
        margins = radii[:, None] * summands.widths
        lows, highs = np.maximum(centre - margins, low), np.minimum(centre + margins, high)
        first, last = lattice_box(summands, Window(lows, highs, fineness, reach))
        nodes = ((last - first) / summands.widths * fineness + ORDER).prod(axis=1)
    # The error bound takes three more arrays, of blocks.
    values = nodes * (1 + 3 / max(fineness * 0.35, 1) ** dimension)
    prices = costs.lattice_cost(summands, count, nodes, 2 * reach * fineness)
    prices[values > _MOST_LATTICE_VALUES + 2 * (summands.rows + count) * dimension] = math.inf
    gains = (distances <= radii[:, None]) @ savings - prices
    best = np.argmax(gains)
    if gains[best] <= 0 or longest < 4:
        return None
    # The probe misses thin tails, so take as much more room as is nearly free.
    best = np.flatnonzero(prices <= 1.3 * prices[best])[-1]
    return Window(lows[best], highs[best], fineness, reach)
