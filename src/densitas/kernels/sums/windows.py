"""Where to lay a lattice, and how fine: only where it costs less than the sums it replaces."""

import math
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.kernels.shapes import GAUSSIAN
from densitas.kernels.sums import costs
from densitas.kernels.sums.lattice import Window, lattice_box, octaves
from densitas.kernels.sums.levels import DOUBT, Level, levels_of
from densitas.kernels.sums.stencil import ORDER, block_bits
from densitas.kernels.sums.summands import Summands, bounding_box

_FINEST = 64
# 128 MiB, to which the size of the input is added.
_MOST_VALUES = 2**24
_CANDIDATES = 32


def lattice_may_pay(summands: Summands, count: int) -> bool:
    if summands.form != GAUSSIAN or summands.dimension > 3:
        return False
    direct = costs.direct_cost(summands, count)
    if direct < costs.LATTICE_CALL or not (levels := levels_of(summands)):
        return False
    return bool(direct > _price(summands, levels, count, 0.0, 0))


def choose_window(
    summands: Summands, queries: Floats, rtol: float, refinement: int, has_floor: bool
) -> Window | None:
    """Of the boxes around the costliest query, the one whose lattice saves most, if any does."""
    count, dimension = queries.shape[1], summands.dimension
    # At r bandwidths from a row the lattice errs by about (r / 2π·fineness)⁸ of its term.
    unit = (1e-6 / rtol) ** (1 / ORDER)
    fineness = math.ceil(max(3.5 * unit, 2) * refinement * (2 if dimension == 1 else 1) * 2) / 2
    if fineness > _FINEST or not lattice_may_pay(summands, count):
        return None
    if not summands.groups and (refinement > 1 or rtol < 4 * 2**dimension * DOUBT):
        # No finer lattice lessens the error of interpolating between levels.
        return None
    horizon = 0.0 if has_floor else min(0.9 * fineness / unit, 30)
    rarity = 2 * math.log(3 * summands.rows / min(rtol, 1))
    reach = math.ceil(2 * math.sqrt(horizon**2 + rarity)) / 2
    # A longer lattice would lose the tolerance to the rounding of positions, or not fit.
    longest = min(rtol * 2e13 / (reach * dimension), _MOST_VALUES / 8 / fineness)

    low, high = bounding_box(queries)
    if not has_floor:
        low = np.maximum(low, summands.box[0] - horizon * summands.widest * summands.widths)
        high = np.minimum(high, summands.box[1] + horizon * summands.widest * summands.widths)
    probed, walks, _ = costs.probe_walks(summands, queries, rtol)
    in_sight = ((low <= probed.T) & (high >= probed.T)).all(axis=1)
    if longest < 4 or not in_sight.any():
        return None

    with np.errstate(over="ignore"):
        centre = probed[:, np.argmax(walks * in_sight)]
        distances = (np.abs(probed.T - centre) / summands.widths).max(axis=1)
        widest = (np.maximum(high - centre, centre - low) / summands.widths).max() * 1.001 + 4
        radii = np.geomspace(4, min(widest, longest), _CANDIDATES)[:, None]
        margins = radii * summands.widths
        lows, highs = np.maximum(centre - margins, low), np.minimum(centre + margins, high)
        prices = _prices(summands, count, Window(lows, highs, fineness, reach))
    # The first row stands for no lattice at all.
    left_over = np.vstack([np.ones_like(in_sight), (distances > radii) | ~in_sight])
    by_tree = costs.build_cost(summands) + left_over @ walks * (count / len(walks))
    totals = np.minimum(by_tree, left_over.mean(axis=1) * costs.direct_cost(summands, count))
    best = int(np.argmin(totals + np.r_[0.0, prices])) - 1
    if best < 0:
        return None
    # The probe misses thin tails, so take as much more room as is nearly free.
    best = np.flatnonzero(prices <= 1.2 * prices[best])[-1]
    return Window(lows[best], highs[best], fineness, reach)


def _prices(summands: Summands, count: int, windows: Window) -> Floats:
    nodes, filtered = np.zeros((2, len(windows.low)))
    for number, levels in enumerate(octaves(summands)):
        low, high = lattice_box(levels, windows)
        sizes = ((high - low) / summands.widths * (windows.fineness / 2**number) + ORDER).prod(
            axis=1
        )
        nodes, filtered = np.maximum(nodes, sizes), filtered + sizes * len(levels)
    # The error bound takes three more arrays, of blocks.
    values = nodes * (1 + 3 / 2 ** (block_bits(windows.fineness) * summands.dimension))
    values *= min(len(levels_of(summands)), 3)
    fits = values <= _MOST_VALUES + (summands.rows + count) * summands.dimension
    taps = 2 * windows.reach * windows.fineness
    return np.where(fits, _price(summands, levels_of(summands), count, filtered, taps), math.inf)


def _price(summands: Summands, levels: list[Level], count: int, nodes: Any, taps: float) -> Any:
    points = count + sum(level.rows.rows for level in levels)
    return costs.lattice_cost(summands.dimension, len(levels), points, nodes, taps)
