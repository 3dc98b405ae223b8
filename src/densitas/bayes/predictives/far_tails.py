"""A predictive's density as the ratio of the posterior's normalisers with and without that row.

Unlike a mixture, it holds so far out that the row would move the posterior off the mixture's nodes.
Without a quick rule for the normalisers, Laplace's method gives each, and most of its error cancels
in the ratio (Tierney and Kadane 1986).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.bayes.natural_prior import NaturalPrior
from densitas.bayes.volumes import log_volumes
from densitas.families.moments import Block, Moments

_ENTRIES_PER_STEP = 2**20
# In nats: how far below the ratio a mixture may fall, besides the ratio's own error, unmended.
_SLACK = {"quadrature": 0.05, "laplace": 1.0}


def posterior_about(peak: Any) -> NaturalPrior:
    """From the member at its mode, whose `sample_size` is ν."""
    mean, gap = peak._own_mean_and_gap()
    moments = Moments.of(mean, gap, np.float64(peak.sample_size))
    return NaturalPrior._unchecked(family=peak.family, moments=moments, peak=peak)


def exact_ratios(posterior: NaturalPrior, x: Any) -> Any:
    """NaN where the family's rule is in doubt."""
    logs = _log_ratios(posterior, x, lambda after: log_volumes(after.peak, after.nu))
    return logs - posterior._log_volume


def mend(posterior: NaturalPrior, x: Any, logs: Any) -> Any:
    """A mixture's `logs` at `x`, passing over continuously to the ratio where they fall short."""
    ratios = _log_ratios(posterior, x, NaturalPrior._laplace_volume) - posterior._laplace_volume()
    slack = _SLACK[posterior.method] + (posterior.dimension / posterior.nu) ** 2
    return np.fmax(logs, ratios - np.maximum(2 * slack - (ratios - logs), 0))


def _log_ratios(posterior: NaturalPrior, x: Any, log_volume: Callable[[Any], Floats]) -> Any:
    """By Bayes' rule at the new mode, where nothing large cancels. NaN where that fails."""
    peak, blank = posterior.peak, posterior.family._blank
    points = np.reshape(x, (-1, *peak._event_shape))
    inside, ratios = np.flatnonzero(peak._space.contains(points)), np.full(len(points), np.nan)
    step = max(_ENTRIES_PER_STEP // posterior.dimension**2, 1)
    for start in range(0, len(inside), step):
        rows = points[chosen := inside[start : start + step]]
        each = Block(rows, codes=np.arange(len(rows)), groups=len(rows))
        after = posterior._after(blank._moments(each, False))
        peaks = blank._member(**blank._solve(after.moments))
        volumes = log_volume(after._labelled(peak=peaks, chi=peaks.expectation))
        ratios[chosen] = peaks._log_density(rows) - posterior.nu * peak._kl(peaks) + volumes
    shape = np.shape(x)[: np.ndim(x) - len(peak._event_shape)]
    return np.where(ratios < np.inf, ratios, np.nan).reshape(shape)
