"""Kernel estimates straight from their definition."""

import math

import numpy as np
from scipy import integrate, special

PROFILES = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "exponential": lambda r: np.exp(-r),
    "tophat": lambda r: 1.0 * (r < 1),
    "linear": lambda r: np.maximum(1 - r, 0),
    "epanechnikov": lambda r: np.maximum(1 - r**2, 0),
    "biweight": lambda r: np.maximum(1 - r**2, 0) ** 2,
    "triweight": lambda r: np.maximum(1 - r**2, 0) ** 3,
    "cosine": lambda r: np.where(r < 1, np.sin(np.pi / 2 * np.maximum(1 - r, 0)), 0),
}


def log_heights(kernel, u):
    """ln k(u), normalised, for offsets u in bandwidths on the last axis."""
    if kernel == "parzen":
        return np.where((np.abs(u) <= 0.5).all(axis=-1), 0.0, -np.inf)
    dimension, r = u.shape[-1], np.sqrt((u**2).sum(axis=-1))
    if kernel == "gaussian":
        return -(r**2) / 2 - dimension / 2 * math.log(2 * math.pi)
    log_sphere = math.log(2) + dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2)
    if kernel == "exponential":
        return -r - log_sphere - math.lgamma(dimension)
    profile = PROFILES.get(kernel, kernel)
    pieces = (0, 1), (1, np.inf)
    radial = sum(
        integrate.quad(lambda r: r ** (dimension - 1) * profile(r), *piece, epsabs=0)[0]
        for piece in pieces
    )
    with np.errstate(divide="ignore"):
        return np.log(profile(r)) - log_sphere - math.log(radial)


def log_kernels(X, Q, bandwidth, kernel="gaussian"):
    """ln K_H(q − x), for every query and row."""
    X = np.asarray(X, float).reshape(len(X), -1)
    offsets = np.asarray(Q, float).reshape(len(Q), 1, -1) - X
    if np.ndim(bandwidth) < 2:
        widths = np.broadcast_to(bandwidth, X.shape[1])
        return log_heights(kernel, offsets / widths) - np.log(widths).sum()
    scales = np.sqrt(np.diag(bandwidth))
    values, vectors = np.linalg.eigh(bandwidth / np.outer(scales, scales))
    u = offsets / scales @ (vectors / np.sqrt(values)) @ vectors.T
    return log_heights(kernel, u) - np.log(scales).sum() - np.log(values).sum() / 2


def _average(logs, weights):
    with np.errstate(divide="ignore"):
        shares = np.log(weights) - np.log(weights.sum(axis=-1, keepdims=True))
        return special.logsumexp(logs + shares, axis=1)


def logpdf(X, Q, bandwidth, kernel="gaussian", weights=None):
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    return _average(log_kernels(X, Q, bandwidth, kernel), weights)


def loo_logpdf(X, bandwidth, kernel="gaussian", weights=None, rows=None):
    rows = np.arange(len(X)) if rows is None else rows
    weights = np.where(rows[:, None] == np.arange(len(X)), 0, 1.0 if weights is None else weights)
    return _average(log_kernels(X, np.asarray(X)[rows], bandwidth, kernel), weights)
