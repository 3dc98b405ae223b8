"""A predictive so far out that one more row there would move the posterior off a mixture's nodes.

There it is the ratio of the posterior's normalisers with and without that row. Laplace's method
gives each, and most of its error cancels in the ratio (Tierney and Kadane 1986).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.bayes.natural_prior import NaturalPrior
from densitas.families.moments import Block, Moments

_ENTRIES_PER_STEP = 2**20
# In nats: how far below the ratio a mixture may fall, besides the ratio's own error, unmended.
_SLACK = {"quadrature": 0.05, "laplace": 1.0}

# From members and one point for each: the log of a density or of a tail.
LogAnswer = Callable[[Any, Floats], Floats]


def mend(peak: Any, x: Any, logs: Any, answer: LogAnswer) -> Any:
    """A mixture's `logs` at `x`, which pass over continuously to the ratio where they fall short.

    `peak` is the member at the posterior's mode, and its `sample_size` is ν.
    """
    mean, gap = peak._mean_and_gap(peak.expectation)
    moments = Moments.of(mean, gap, np.float64(peak.sample_size))
    posterior = NaturalPrior._unchecked(family=peak.family, moments=moments, peak=peak)
    points = np.reshape(x, (-1, *peak._event_shape))
    inside, ratios = np.flatnonzero(peak._space.contains(points)), np.full(len(points), np.nan)
    step = max(_ENTRIES_PER_STEP // posterior.dimension**2, 1)
    for start in range(0, len(inside), step):
        rows = inside[start : start + step]
        ratios[rows] = _log_ratio(posterior, points[rows], answer)
    ratios = np.where(ratios < np.inf, ratios, np.nan).reshape(np.shape(logs))
    slack = _SLACK[posterior.method] + (posterior.dimension / posterior.nu) ** 2
    return np.fmax(logs, ratios - np.maximum(2 * slack - (ratios - logs), 0))


def _log_ratio(posterior: NaturalPrior, x: Floats, answer: LogAnswer) -> Floats:
    """By Bayes' rule at the new mode, where nothing large cancels. NaN where that fails."""
    blank, rows = posterior.family._blank, Block(x, codes=np.arange(len(x)), groups=len(x))
    after = posterior._after(blank._moments(rows, False))
    peaks = blank._member(**blank._solve(after.moments))
    wider = after._labelled(peak=peaks, chi=peaks.expectation)._laplace_volume()
    moved = posterior.nu * posterior.peak._kl(peaks)
    return answer(peaks, x) - moved + wider - posterior._laplace_volume()
