"""Rescaling a bandwidth by the leave-one-out likelihood of the very estimate that will use it."""

from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.core.subsample import thin
from densitas.kernels.domain import Domain
from densitas.kernels.mixture import Mixture
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import KERNELS

ROUGH_RTOL = 1e-4
_ROWS = {1: 2**15, 2: 2**13}
_ROWS_IN_MORE_COLUMNS = 2**11
# No row counts as less likely than this share of one kernel's peak, so a stray decides nothing.
_LOG_FLOOR_PER_COLUMN = -7.0


def distinct_rows(rows: Sample) -> Sample:
    """Equal rows merged, to be left out together: a row's twin would call for a spike."""
    order = np.lexsort(rows.coordinates)
    ordered = rows.coordinates[:, order]
    starts = np.flatnonzero(np.r_[True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)])
    masses = np.add.reduceat(
        np.ones(rows.rows) if rows.masses is None else rows.masses[order], starts
    )
    return rows._replace(coordinates=ordered.take(starts, axis=1), masses=masses, counts=None)


def best_multiple(
    rows: Sample,
    bandwidth: Bandwidth,
    domain: Domain,
    doublings: Floats,
    factors_for: Callable[[Sample, Bandwidth], Callable[[float], Floats]] | None = None,
) -> float:
    """The best multiple of a Gaussian's `bandwidth`, interpolated among evenly spaced 2^doublings.

    `factors_for(rows, bandwidth)(multiple)` gives the rows' factors, for an adaptive estimate.
    """
    most = _ROWS.get(rows.dimension, _ROWS_IN_MORE_COLUMNS)
    some = distinct_rows(thin(rows, most))
    if some.rows < 3:
        return 1.0
    widening = max(min(rows.size, rows.rows) / most, 1.0) ** (1 / (rows.dimension + 4))
    bandwidth = bandwidth._replace(scales=bandwidth.scales * widening)
    factors_at = factors_for(some, bandwidth) if factors_for else lambda _: None
    floor = _LOG_FLOOR_PER_COLUMN * rows.dimension - np.log(some.rows) - bandwidth.log_volume()

    def likelihood(multiple: float) -> float:
        wider = bandwidth._replace(scales=bandwidth.scales * multiple)
        mixture = Mixture(some, wider, KERNELS["gaussian"], domain, factors_at(multiple))
        logs = np.logaddexp(mixture.log_left_out(ROUGH_RTOL), floor)
        return float(np.average(logs, weights=some.masses))

    scores: list[float] = []
    for power in doublings:
        scores.append(likelihood(2.0**power))
        # With twins merged and strays floored, the likelihood has one peak.
        if scores[-1] < max(scores):
            break
    best = int(np.argmax(scores))
    power = doublings[best]
    if 0 < best < len(scores) - 1:
        before, at, after = scores[best - 1 : best + 2]
        power += (doublings[1] - doublings[0]) * (after - before) / (4 * at - 2 * (before + after))
    return float(2.0**power)
