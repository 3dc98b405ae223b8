"""Means, covariances and entropy by numerical integration."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.arguments import require_mass, wrap
from densitas.core.answers.clouds import draws, logs_of_draws, marginal_or_none, quadrature
from densitas.core.answers.windows import windows
from densitas.core.checks import check_matrix
from densitas.core.density import Density


def mean(density: Density) -> Floats:
    require_mass(density, "give a mean")
    if lines := _marginals(density):
        return np.array([line.mean() for line in lines])
    origin, offsets, shares = _weighted_offsets(density)
    centre = origin + _centre(density, offsets, shares)
    wraps = density._periodic()
    centre[wraps] = wrap(centre[wraps], *density._support()[wraps].T)
    return centre


def covariance(density: Density) -> Floats:
    require_mass(density, "give a variance")
    check_matrix(density.dimension, "The covariance", "Take a marginal.")
    _, offsets, shares = _weighted_offsets(density)
    offsets -= _centre(density, offsets, shares)
    wraps = density._periodic()
    half = np.diff(density._support()[wraps])[:, 0] / 2
    offsets[:, wraps] = wrap(offsets[:, wraps], -half, half)
    offsets *= np.sqrt(shares)[:, None]
    with np.errstate(over="ignore"):
        _require_convergence(density, np.square(offsets), shares, "variance")
    matrix = offsets.T @ offsets
    if lines := _marginals(density):
        scales = np.sqrt([line.variance() for line in lines] / np.diagonal(matrix))
        matrix *= np.outer(scales, scales)
    return matrix


def entropy(density: Density) -> float:
    require_mass(density, "give an entropy")
    if density._packed:
        return entropy(density._packed.density)
    if density.dimension == 1:
        tables = (window._table for window, _, _ in windows(density, cut_circle=True))
        parts = np.array([(table.entropy(), table.log_total) for table in tables])
        log_shares = parts[:, 1] - np.logaddexp.reduce(parts[:, 1])
        return np.dot(np.exp(log_shares), parts[:, 0] - log_shares)
    if (cloud := quadrature(density)) is None:
        return -logs_of_draws(density).mean()
    return -np.dot(cloud.shares, cloud.logs)


def _marginals(density: Density) -> list[Density]:
    """Of each column, if there are several and all exist. Their own moments are more exact."""
    lines = []
    for axis in range(density.dimension if density.dimension > 1 else 0):
        if (line := marginal_or_none(density, [axis])) is None:
            return []
        lines.append(line)
    return lines


def _weighted_offsets(density: Density) -> tuple[Floats, Floats, Floats]:
    """A point in the bulk, offsets from it, and the share of the mass at each."""
    if density.dimension == 1:
        return _offsets_on_line(density)
    if (cloud := quadrature(density)) is not None:
        points, shares, _ = cloud
    else:
        points = draws(density)
        shares = np.full(len(points), 1 / len(points))
    origin = points[np.argmax(shares)]
    return origin, points - origin, shares


def _offsets_on_line(density: Density) -> tuple[Floats, Floats, Floats]:
    """An inner window is two points with its mean and variance. The outer ones show the tails."""
    parts, packed = [], density._packed
    for window, first, last in windows(packed.density if packed else density):
        median = window._table.quantile(np.array([0.5]), False)[0]
        if packed:
            median, offsets, shares = packed.quadrature(window._table, median)
        else:
            offsets, shares = window._table.quadrature(median)
        if np.isfinite([first, last]).all():
            centre = np.einsum("i,i", shares, offsets)
            spread = np.hypot.reduce(np.sqrt(shares) * (offsets - centre))
            offsets, shares = np.array([centre - spread, centre + spread]), np.full(2, 0.5)
        parts.append((median, window._table.log_total, offsets, shares))
    medians, log_totals, all_offsets, all_shares = zip(*parts, strict=True)
    masses = np.exp(log_totals - np.logaddexp.reduce(log_totals))
    origin = medians[np.argmax(masses)]
    offsets = np.concatenate(list(map(np.add, all_offsets, np.subtract(medians, origin))))
    shares = np.concatenate(list(map(np.multiply, all_shares, masses)))
    return np.array([origin]), offsets[:, None], shares


def _centre(density: Density, offsets: Floats, shares: Floats) -> Floats:
    _require_convergence(density, np.abs(offsets) * shares[:, None], shares, "mean")
    centre, wraps = shares @ offsets, density._periodic()
    turn = 2 * np.pi / np.diff(density._support()[wraps])[:, 0]
    centre[wraps] = np.angle(shares @ np.exp(1j * turn * offsets[:, wraps])) / turn
    return centre


def _require_convergence(density: Density, terms: Floats, shares: Floats, what: str) -> None:
    """An integral has not converged if the last traces of the mass still add to it."""
    total = terms.sum(axis=0)
    if not (np.isfinite(total) & (terms[shares < 1e-250].sum(axis=0) <= 1e-6 * total)).all():
        raise ValueError(f"{density!r} has no {what}: its tails are too heavy. Use quantiles.")
