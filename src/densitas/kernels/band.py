"""A confidence band for the true density: a bootstrap of a debiased estimate.

A kernel estimate's bias grows as h², so 2·f(h) − f(√2·h) is free of its leading term. Resampling
that, rather than f(h), gives a band that needs no undersmoothing (Cheng and Chen 2019).
"""

import math
from dataclasses import dataclass

import numpy as np

from densitas._compute.arrays import Data, Floats, Integers
from densitas.core.checks import check_size, real_number
from densitas.core.grid import grid_axes
from densitas.kernels.domain import PERIODIC, REFLECT, TRANSFORM
from densitas.kernels.mixture import Mixture

_RESAMPLES = 2000
_MOST_POINTS = 4096
# Close points make the correlation singular. This is above its rounding, and widens no band.
_JITTER = 1e-9
_GROUPS_PER_BANDWIDTH = 8
_PAIRS_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class Band:
    """With probability `level`, the true density is between `low` and `high` at every `x`.

    `pdf` is the debiased estimate in the middle of the band, cut off at zero.
    """

    x: Floats
    pdf: Floats
    low: Floats
    high: Floats
    level: float


def confidence_band(
    mixture: Mixture, level: float, size: int, limits: Data, rng: np.random.Generator
) -> Band:
    level = real_number(level, "level", least=0.01, most=0.999)
    (x,), (side,) = grid_axes(size, limits, 1), mixture.domain
    check_size(len(x), "The band", "Pass a smaller size.", limit=_MOST_POINTS)
    inside = np.full(len(x), side.kind == PERIODIC) | (side.low <= x) & (x <= side.high)
    y = side.to_working(np.where(inside, x, side.low))
    inside &= np.isfinite(y)
    points = y[None, inside]
    # Without the rows' factors: they follow the sample's noise, which resampling would not see.
    wider = mixture.bandwidth._replace(scales=mixture.bandwidth.scales * math.sqrt(2))
    pair = [Mixture(mixture.rows, b, mixture.kernel, (side,)) for b in (mixture.bandwidth, wider)]
    near, far = (np.exp(part.log_density(points, 1e-6)) for part in pair)
    centre = 2 * near - far

    peak = math.exp(-pair[0].log_volume)
    covariance, one_row = _resampling_covariance(pair, points, centre / peak)
    # Where rows are few, resampling understates the doubt: one more row might have landed there.
    spreads = np.sqrt(np.diag(covariance) + one_row**2)
    correlation = covariance / spreads / spreads[:, None] + _JITTER * np.eye(len(spreads))
    noise = np.linalg.cholesky(correlation) @ rng.standard_normal((len(spreads), _RESAMPLES))
    margin = np.quantile(np.abs(noise).max(axis=0, initial=0.0), level) * spreads * peak
    if side.kind == REFLECT:
        # A slope at a reflecting edge leaves a bias linear in h, of √2 times this difference.
        insets = np.minimum(points[0] - side.low, side.high - points[0]) / mixture.bandwidth.scales
        margin += math.sqrt(2) * np.abs(near - far) * np.exp(-0.5 * np.minimum(insets, 30) ** 2)

    unit = np.exp(side.log_slope(points[0])) if side.kind == TRANSFORM else 1.0
    curves = np.zeros((3, len(x)))
    curves[:, inside] = np.maximum([centre, centre - margin, centre + margin], 0) * unit
    return Band(x, curves[0], curves[1], curves[2], level)


def _resampling_covariance(
    pair: list[Mixture], points: Floats, centre: Floats
) -> tuple[Floats, Floats]:
    """Of the debiased estimate under a multiplier bootstrap, and one row's height at each point.

    Heights, `centre` included, are shares of a kernel's peak, so that their squares stay in range.
    """
    mixture, rows = pair[0], pair[0].rows
    squares = (mixture.masses / mixture.total) ** 2 / (1.0 if rows.counts is None else rows.counts)
    # Rows in nearly one place act as one, which bounds the work at any size.
    places = (rows.coordinates[0] - rows.low) / mixture.bandwidth.scales * _GROUPS_PER_BANDWIDTH
    _, leaders, groups = np.unique(np.round(places), return_index=True, return_inverse=True)
    variances = np.bincount(groups, squares)

    def debiased(chosen: Integers, at: Floats) -> Floats:
        near, far = (part.heights(chosen, at) for part in pair)
        return 2 * near - far * math.exp(mixture.log_volume - pair[1].log_volume)

    count, covariance = points.shape[1], np.zeros((len(centre), len(centre)))
    step = _PAIRS_AT_ONCE // max(count, 1)
    for start in range(0, len(leaders), step):
        some = leaders[start : start + step]
        heights = debiased(some.repeat(count), np.tile(points, len(some))).reshape(len(some), count)
        heights -= centre
        covariance += heights.T @ (heights * variances[start : start + step, None])
    centres = rows.coordinates[:, leaders]
    peaks = np.maximum(debiased(leaders, centres), 1.0)
    return covariance, np.interp(points[0], centres[0], peaks) / rows.size
