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
_ROWS_PER_TASK = 2**16


def outskirts_sum(
    summands: Summands,
    queries: Floats,
    rtol: float,
    own: Integers | None,
    window: Window,
    add_up: Sum,
) -> Floats:
    """ln S from the rows outside a cube in the window's middle; NaN where the cube may matter."""
    centre, widths = (window.low / 2 + window.high / 2)[:, None], summands.widths[:, None]
    with np.errstate(over="ignore"):
        offsets = np.abs(queries - centre) / widths
        radius = np.partition(offsets.max(axis=0), STRAGGLERS)[STRAGGLERS] - window.reach - 4
        low, high = centre - radius * widths, centre + radius * widths
        gaps = np.maximum(np.maximum(low - queries, queries - high), 0.0) / widths
        log_core = math.log(summands.total) - np.einsum("ij,ij->j", gaps, gaps) / 2

    def outside(start: int, stop: int) -> Integers:
        rows = summands.coordinates[:, start:stop]
        return start + np.flatnonzero(((rows < low) | (rows > high)).any(axis=0))

    kept = np.concatenate(map_ranges(outside, summands.rows, _ROWS_PER_TASK))
    if not 0 < len(kept) < summands.rows / 2:
        return np.full(queries.shape[1], math.nan)
    masses = None if summands.masses is None else summands.masses[kept]
    rest = Summands(summands.coordinates.take(kept, 1), masses, summands.kernel, summands.widths)
    # A query whose own row is in the core has no gap, and fails the test whatever it leaves out.
    own = None if own is None else np.minimum(np.searchsorted(kept, own), len(kept) - 1)
    logs = add_up(rest, queries, (1 - 2 * _CORE_SHARE) * rtol, own)
    return np.where(log_core <= logs + math.log(_CORE_SHARE * min(rtol, 1)), logs, math.nan)
