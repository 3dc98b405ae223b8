"""Gaussian sums at queries far from a dense core, whose rows are bounded instead of visited.

A lattice leaves such queries behind, and a tree over every row would cost more than it did.
"""

import math
from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges
from densitas.kernels.sums.lattice import Window
from densitas.kernels.sums.summands import Summands

Sum = Callable[[Summands, Floats, float, Integers | None], Floats]

# So many queries may lie in the core, or too near it. They get NaN.
STRAGGLERS = 16
_CORE_SHARE = 0.1
_CENTRE_ROWS = 255
_ROWS_PER_TASK = 2**16


def outskirts_sum(
    summands: Summands,
    queries: Floats,
    rtol: float,
    own: Integers | None,
    window: Window,
    add_up: Sum,
) -> Floats:
    """ln S from the rows outside a box around the core; NaN where the box may matter."""
    some_rows = summands.coordinates[:, :: summands.rows // _CENTRE_ROWS + 1]
    centre, widths = np.median(some_rows, axis=1)[:, None], summands.widths[:, None]
    with np.errstate(over="ignore"):
        offsets = np.concatenate([centre - queries, queries - centre]) / np.tile(widths, (2, 1))
        margin = (window.reach + 4) * min(summands.widest, 4)
        # Each face stops short of the queries that lie beyond it, so a skewed core fits too.
        distances = offsets.max(axis=0)
        counted = (offsets == distances) & (
            distances >= np.partition(distances, STRAGGLERS)[STRAGGLERS]
        )
        radii = offsets.min(axis=1, where=counted, initial=distances.max(), keepdims=True) - margin
        low, high = centre - radii[: len(centre)] * widths, centre + radii[len(centre) :] * widths

    def outside(start: int, stop: int) -> Integers:
        rows = summands.coordinates[:, start:stop]
        return start + np.flatnonzero(((rows < low) | (rows > high)).any(axis=0))

    kept = np.concatenate(map_ranges(outside, summands.rows, _ROWS_PER_TASK))
    if not 0 < len(kept) < summands.rows / 2:
        return np.full(queries.shape[1], math.nan)
    widest = 1.0 if summands.factors is None else np.delete(summands.factors, kept).max()
    with np.errstate(over="ignore"):
        gaps = np.maximum(np.maximum(low - queries, queries - high), 0.0) / (widths * widest)
        log_core = math.log(summands.total) - np.einsum("ij,ij->j", gaps, gaps) / 2
    if own is not None:
        places = np.minimum(np.searchsorted(kept, own), len(kept) - 1)
        own = np.where(kept[places] == own, places, -1)
    logs = add_up(summands.subset(kept), queries, (1 - 2 * _CORE_SHARE) * rtol, own)
    return np.where(log_core <= logs + math.log(_CORE_SHARE * min(rtol, 1)), logs, math.nan)
