"""Mixtures that follow from another in closed form."""

import math
from typing import TYPE_CHECKING

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.columns import names_at, other_positions
from densitas.kernels.domain import REFLECT, TRANSFORM, with_coordinates
from densitas.kernels.folding import all_images
from densitas.kernels.mixture import Mixture
from densitas.kernels.projection import project
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import CUBE, GAUSSIAN
from densitas.kernels.sums.planner import log_heights

if TYPE_CHECKING:
    from densitas.kernels.estimate import Parts


def marginal(mixture: Mixture, positions: list[int]) -> "Parts | None":
    """The same rows in some columns, under the kernel's projection; None if that is not known."""
    rows, (scales, correlation) = mixture.rows, mixture.bandwidth
    dropped = rows.dimension - len(positions)
    is_tilted_cube = mixture.kernel.form == CUBE and correlation is not None
    kernel = None if is_tilted_cube and dropped else project(mixture.kernel, dropped)
    if kernel is None:
        return None
    names = names_at(rows.columns, positions)
    kept = with_coordinates(rows, rows.coordinates[positions])._replace(columns=names)
    block = None if correlation is None else correlation[np.ix_(positions, positions)]
    domain = tuple(mixture.domain[at] for at in positions)
    return kept, _from_covariance(scales[positions], block), kernel, domain, mixture.factors


def conditional(mixture: Mixture, positions: list[int], values: Floats) -> "Parts | None":
    """Each row is reweighted by its kernel at the given values, and moved along the regression.

    None for a kernel whose slices change shape, or where the density of the values is zero.
    """
    rows, (scales, correlation) = mixture.rows, mixture.bandwidth
    if mixture.kernel.form != GAUSSIAN and (mixture.kernel.form, correlation is None) != (
        CUBE,
        True,
    ):
        return None
    parts = marginal(mixture, positions)
    assert parts is not None
    given = Mixture(*parts)
    for (kind, low, high), value in zip(given.domain, values, strict=True):
        if kind in (REFLECT, TRANSFORM) and not (
            low < value < high or (kind == REFLECT and value in (low, high))
        ):
            return None
    pairs = zip(given.domain, values[:, None], strict=True)
    point = np.stack([side.to_working(x) for side, x in pairs])
    log_share = given.log_density(point, 1e-3)[0] + given.log_volume
    if log_share == -math.inf:
        return None
    _, images = all_images(given, point, log_share)

    # Every row comes once for each image of the given values.
    sources = np.tile(np.arange(rows.rows), images.shape[1])
    offsets = images.repeat(rows.rows, axis=1) - given.rows.coordinates[:, sources]
    factors = np.ones(rows.rows)[sources] if mixture.factors is None else mixture.factors[sources]
    standard = offsets / scales[positions, None]
    if given.bandwidth.correlation is None:
        logs = log_heights(
            mixture.kernel, scales[positions], np.ascontiguousarray(offsets / factors)
        )
    else:
        logs = -0.5 * ((given.bandwidth.correlation_power(-0.5) @ standard / factors) ** 2).sum(
            axis=0
        )
    logs += np.log(mixture.masses)[sources] - len(positions) * np.log(factors)
    masses = np.exp(logs - logs.max())
    kept = np.flatnonzero(masses > 1e-300)

    free = other_positions(rows.dimension, positions)
    coordinates, left = rows.coordinates[free].take(sources[kept], axis=1), None
    if correlation is not None:
        slopes = correlation[np.ix_(free, positions)] @ given.bandwidth.correlation_power(-1.0)
        coordinates += scales[free, None] * (slopes @ standard[:, kept])
        left = correlation[np.ix_(free, free)] - slopes @ correlation[np.ix_(positions, free)]
    moved = with_coordinates(rows, coordinates)._replace(
        masses=masses[kept],
        counts=None,
        size=float(masses.sum() ** 2 / (masses**2).sum()),
        columns=names_at(rows.columns, free),
    )
    domain = tuple(mixture.domain[at] for at in free)
    own_factors = None if mixture.factors is None else factors[kept]
    return moved, _from_covariance(scales[free], left), mixture.kernel, domain, own_factors


def shrunk(mixture: Mixture) -> "Parts":
    """Rows and kernels shrunk toward the mean, until together they have the rows' covariance."""
    mean, of_rows, of_kernels = mixture.moments()
    if not np.isfinite(of_kernels).all():
        raise ValueError("This kernel has no finite variance, so keep_variance cannot be met.")
    # Where the kernel is round, the two covariances commute and the shrinkage is symmetric.
    root, inverse_root = map(mixture.bandwidth.correlation_power, (0.5, -0.5))
    variances, axes = np.linalg.eigh(inverse_root @ of_rows @ inverse_root)
    variances = np.maximum(variances, 1e-12 * max(variances[-1], 1e-12))
    shrinkage = np.sqrt(variances / (variances + of_kernels[0, 0]))
    mapping = root @ (axes * shrinkage) @ axes.T @ inverse_root
    scales = mixture.bandwidth.scales
    offsets = (mixture.rows.coordinates - mean[:, None]) / scales[:, None]
    rows = with_coordinates(mixture.rows, mean[:, None] + scales[:, None] * (mapping @ offsets))
    bandwidth = _from_covariance(scales, mapping @ root @ root @ mapping.T)
    return rows, bandwidth, mixture.kernel, mixture.domain, mixture.factors


def _from_covariance(scales: Floats, covariance: Floats | None) -> Bandwidth:
    """The bandwidth H = diag(scales) · covariance · diag(scales)."""
    if covariance is None:
        return Bandwidth(scales)
    spreads = np.sqrt(np.diag(covariance))
    is_upright = np.count_nonzero(covariance) == len(scales)
    correlation = (covariance + covariance.T) / 2 / spreads / spreads[:, None]
    return Bandwidth(scales * spreads, None if is_upright else correlation)
