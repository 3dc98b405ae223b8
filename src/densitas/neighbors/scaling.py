"""The linear maps behind the weighted metrics. A direction without spread gets no length.

Every row is equally far from a query along such a direction, so it orders no neighbours.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.checks import check_matrix
from densitas.core.rows import read_numbers, require_finite

# An eigenvalue of a correlation matrix below this share of the largest is rounding noise.
_NOISE = 1e-14


def minkowski_scales(dimension: int, power: float, given: Mapping[str, Any]) -> Floats:
    if given.get("w") is None:
        return np.ones((1, dimension))
    weights = _read_parameter(given, "w", (dimension,))
    if weights.min() < 0:
        raise ValueError(f"metric_params['w'] must not be negative, but has {weights.min()}.")
    return np.where(weights > 0, weights ** (1 / power), 0.0)[None]


def standard_scales(
    table: Any, masses: Floats | None, size: float, given: Mapping[str, Any]
) -> Floats:
    """One over each column's standard deviation, as a 1 × D array."""
    if "V" not in given:
        return _standardize(table, masses, size)[0][None]
    variances = _read_parameter(given, "V", table.shape[1:])
    if variances.min() <= 0:
        raise ValueError(f"metric_params['V'] must be positive, but has {variances.min()}.")
    return variances[None] ** -0.5


def whitening(table: Any, masses: Floats | None, size: float, given: Mapping[str, Any]) -> Floats:
    """W with WᵀW the inverse covariance, found from correlations so that units do not matter."""
    if len(given) > 1:
        raise ValueError("metric_params takes the covariance 'V' or its inverse 'VI', not both.")
    check_matrix(table.shape[1], "The covariance", 'Use metric="standardized".')
    if not given:
        scales, standard = _standardize(table, masses, size)
        return _matrix_power(standard @ standard.T, -0.5) * scales
    (key,) = given
    matrix = _read_parameter(given, key, table.shape[1:] * 2)
    roots = np.sqrt(np.abs(np.diag(matrix)))
    scales = _reciprocal(roots)
    correlation = (matrix + matrix.T) / 2 * scales * scales[:, None]
    if np.linalg.eigvalsh(correlation)[0] < -1e-8 or matrix[roots == 0].any():
        raise ValueError(f"metric_params[{key!r}] must be positive semi-definite, but is not.")
    if key == "VI":
        return _matrix_power(correlation, 0.5) * roots
    return _matrix_power(correlation, -0.5) * scales


def _standardize(table: Any, masses: Floats | None, size: float) -> tuple[Floats, Floats]:
    """The scales, and weighted columns Z, D × N, such that ZZᵀ is the correlation matrix."""
    centred = np.array(table.T, np.float64, order="C")
    centred -= table[0][:, None]  # A constant column becomes exactly zero.
    shares = np.full(len(table), 1 / len(table)) if masses is None else masses / masses.sum()
    centred -= np.einsum("ij,j->i", centred, shares)[:, None]
    coarse = _reciprocal(np.maximum(centred.max(axis=1), -centred.min(axis=1)))
    centred *= coarse[:, None]
    centred *= np.sqrt(shares * (size / (size - 1) if size > 1 else 1.0))
    fine = _reciprocal(np.sqrt(np.einsum("ij,ij->i", centred, centred)))
    centred *= fine[:, None]
    return coarse * fine, centred


def _matrix_power(correlation: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    kept = values > _NOISE * len(values) * values[-1]
    if not kept.any():
        return np.zeros((1, len(values)))
    return (vectors[:, kept] * values[kept] ** exponent).T


def _reciprocal(values: Floats) -> Floats:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)


def _read_parameter(given: Mapping[str, Any], key: str, shape: tuple[int, ...]) -> Floats:
    name = f"metric_params[{key!r}]"
    values = read_numbers(given[key], name).values.astype(np.float64)
    if values.shape != shape:
        raise ValueError(f"{name} must have shape {shape} to match X, not {values.shape}.")
    require_finite(values, name)
    return values
