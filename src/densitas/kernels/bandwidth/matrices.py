"""Small operations on a kernel's covariance."""

import numpy as np

from densitas._compute.arrays import Floats, Integers

# An eigenvalue of a correlation matrix below this may be rounding: the columns are collinear.
_FLAT = 1e-11
# A column is a combination of others if they leave less than this of its deviation unexplained.
_DEPENDENT = 1e-10
# The variance that a flat direction gets: a tenth of the kernel's width.
_THICKNESS = 1e-2


def standardise(covariance: Floats) -> tuple[Floats, Floats]:
    """Standard deviations, and the correlation matrix with an exact unit diagonal and symmetry."""
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / deviations / deviations[:, None]
    correlation = (correlation + correlation.T) / 2
    np.fill_diagonal(correlation, 1.0)
    return deviations, correlation


def thicken(correlation: Floats) -> Floats:
    """`correlation`, made positive definite if its columns are collinear."""
    eigenvalues, axes = np.linalg.eigh(correlation)
    if eigenvalues[0] >= _FLAT:
        return correlation
    return standardise((axes * np.where(eigenvalues < _FLAT, _THICKNESS, eigenvalues)) @ axes.T)[1]


def cholesky(matrix: Floats) -> Floats:
    """The lower triangular root."""
    return np.asarray(np.linalg.cholesky(matrix), dtype=np.float64)


def inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrix), dtype=np.float64)


def triangular_root(points: Floats) -> Floats:
    """A root of points · pointsᵀ with twice that product's digits, to tell thin from flat."""
    return np.asarray(np.linalg.qr(points.T, mode="r")).T


def independent_columns(points: Floats) -> tuple[Integers, Floats]:
    """The columns that earlier ones do not determine, and every column in terms of those.

    `points` is D × N and centred, with N > D.
    """
    lengths = np.sqrt(np.einsum("an,an->a", points, points))
    directions = points / np.where(lengths > 0, lengths, 1.0)[:, None]
    if np.linalg.eigvalsh(directions @ directions.T)[0] >= _FLAT:
        return np.arange(len(points)), np.eye(len(points))
    unexplained = np.abs(triangular_root(directions).diagonal())
    kept = np.flatnonzero(unexplained > _DEPENDENT)
    loadings = np.linalg.lstsq(directions[kept].T, points.T)[0].T / lengths[kept]
    loadings[kept] = np.eye(len(kept))
    return kept, loadings


def extend(kernel: Floats, kept: Integers, loadings: Floats, narrowest: Floats) -> Floats:
    """A kernel for the `kept` columns as one for all: thick in the others, and never too narrow."""
    kernel = loadings @ kernel @ loadings.T
    thickness = np.maximum(_THICKNESS * kernel.diagonal(), narrowest**2)
    thickness[kept] = 0.0
    return _definite(widen(cholesky(_definite(kernel + np.diag(thickness))), narrowest))


def _definite(kernel: Floats) -> Floats:
    """A very thin kernel that stays positive definite through rounding."""
    return kernel + np.diag(_FLAT * kernel.diagonal())


def widen(root: Floats, narrowest: Floats) -> Floats:
    """root · rootᵀ, stretched just in the directions where it is below diag(`narrowest`²)."""
    floor = inverse(root) * narrowest
    if (floor * floor).sum() > 1:
        ratios, axes = np.linalg.eigh(floor @ floor.T)
        root = root @ axes * np.sqrt(np.maximum(ratios, 1.0))
    return root @ root.T


def lengthen(kernel: Floats, least: Floats) -> Floats:
    """Raise each column's deviation to `least`, keeping the others' spread given that column."""
    for column in np.flatnonzero(kernel.diagonal() < least**2):
        slopes = kernel[column] / kernel[column, column]
        missing = max(least[column] ** 2 - kernel[column, column], 0.0)
        # A slope that explains little of a column is mostly noise, which a long stretch magnifies.
        slopes *= np.abs(slopes) * np.sqrt(kernel[column, column] / kernel.diagonal())
        kernel = kernel + missing * np.outer(slopes, slopes)
    return _definite(kernel)
