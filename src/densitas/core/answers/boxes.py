"""The probability of a box, for any density."""

from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas.core.answers.clouds import draws, marginal_or_none, quadrature
from densitas.core.density import Density

_FEWEST_HITS = 10_000
_LOG2_EVEN_POINTS = 16


def box_probability(density: Density, low: Floats, high: Floats) -> Any:
    if density.dimension == 1:
        return _between(density, low[0], high[0])
    support = density._support()
    limited = np.flatnonzero((low > support[:, 0]) | (high < support[:, 1])).tolist()
    if not limited:
        return 1.0
    if len(limited) < density.dimension and (part := marginal_or_none(density, limited)):
        return part.probability(low[limited], high[limited])
    if (cloud := quadrature(density, np.stack([low, high], axis=1))) is not None:
        return cloud.shares[_inside(cloud.points, low, high)].sum()
    hits = _inside(draws(density), low, high)
    if hits.sum() >= _FEWEST_HITS or not density._has_volume():
        return hits.mean()
    # Few draws land in a small or remote box, but even points over it see its density. They can
    # miss a narrow peak, so they count only if the draws bear them out.
    even = np.exp(log_integral(density._logpdf, *_closed(density, low, high)))
    return even if abs(even * len(hits) - hits.sum()) < 3 * np.sqrt(hits.sum() + 1) else hits.mean()


def log_integral(logpdf: Callable[[Floats], Floats], low: Floats, high: Floats) -> float:
    """Over a finite box, from the mean at Sobol's points."""
    from scipy.stats import qmc

    if (low >= high).any():
        return -np.inf
    shares = qmc.Sobol(len(low), seed=0).random_base2(_LOG2_EVEN_POINTS)
    logs = logpdf(low + shares * (high - low))
    return np.logaddexp.reduce(logs) - np.log(len(logs)) + np.log(high - low).sum()


def _between(density: Density, low: float, high: float) -> Any:
    """The difference of whichever tails are the smaller."""
    low = np.ceil(low) - 1 if density.discrete else low
    below = density.cdf(low)
    return np.where(below < 0.5, density.cdf(high) - below, density.sf(low) - density.sf(high))[()]


def _inside(points: Floats, low: Floats, high: Floats) -> Booleans:
    return np.logical_and.reduce((points >= low) & (points <= high), axis=1)


def _closed(density: Density, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Open sides end a little beyond both the extent and the opposite side."""
    start, stop = density._extent().T
    margin = (stop - start) / 4
    return (
        np.where(low == -np.inf, np.minimum(start, high) - margin, low),
        np.where(high == np.inf, np.maximum(stop, low) + margin, high),
    )
