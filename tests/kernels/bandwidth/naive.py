"""The rules' definitions, as plain sums over all pairs of rows."""

import math

import numpy as np
from scipy.linalg import sqrtm
from scipy.optimize import brentq, minimize
from scipy.special import eval_hermitenorm, logsumexp


def functional(points, orders, width):
    """The mean over all pairs of a normal kernel's derivative, of these orders in each column."""
    points = np.reshape(points, (len(points), -1))
    offsets = (points[:, None] - points) / width
    terms = eval_hermitenorm(np.array(orders), offsets) * np.exp(-0.5 * offsets**2)
    return (terms / math.sqrt(2 * math.pi)).prod(axis=2).mean() / width ** (
        sum(orders) + len(orders)
    )


def sheather_jones(x, near):
    n = len(x)
    scale = min(x.std(ddof=1), np.ptp(np.quantile(x, [0.25, 0.75])) / 1.349)
    second = functional(x, [4], 1.24 * scale * n ** (-1 / 7))
    third = -functional(x, [6], 1.23 * scale * n ** (-1 / 9))

    def excess(h):
        roughness = functional(x, [4], 1.357 * (second / third) ** (1 / 7) * h ** (5 / 7))
        return h - (2 * math.sqrt(math.pi) * n * roughness * n / (n - 1)) ** -0.2

    return brentq(excess, near / 1.5, near * 1.5, rtol=1e-5)


def improved_sheather_jones(x, near):
    n = len(x)

    def excess(h):
        time = h * h
        for order in range(7, 2, -1):
            roughness = abs(functional(x, [2 * order], math.sqrt(2 * time)))
            odd = math.prod(range(1, 2 * order - 2, 2))
            constant = (1 + 0.5 ** (order - 0.5)) / 3 * odd / math.sqrt(math.pi / 2)
            time = (constant / (n * roughness)) ** (2 / (2 * order + 1))
        return h - (2 * math.sqrt(math.pi) * n * functional(x, [4], math.sqrt(2 * time))) ** -0.2

    return brentq(excess, near / 1.1, near * 1.1, rtol=1e-5)


def least_squares_criterion(x, h):
    n = len(x)
    others = (n * functional(x, [0], h) - 1 / (h * math.sqrt(2 * math.pi))) / (n - 1)
    return functional(x, [0], math.sqrt(2) * h) - 2 * others


def log_kernels(queries, rows, H):
    root = np.linalg.cholesky(H)
    offsets = (queries[:, None] - rows) @ np.linalg.inv(root).T
    return -0.5 * (offsets**2).sum(axis=2) - np.log(root.diagonal() * math.sqrt(2 * math.pi)).sum()


def held_out_likelihood(queries, rows, H):
    return logsumexp(log_kernels(queries, rows, H), axis=1).mean() - math.log(len(rows))


def loo_likelihood(rows, H, ignored=0):
    """The mean over rows, without the `ignored` least likely."""
    logs = log_kernels(rows, rows, H)
    np.fill_diagonal(logs, -np.inf)
    return np.sort(logsumexp(logs, axis=1))[ignored:].mean() - math.log(len(rows) - 1)


def plugin(X):
    """Duong and Hazelton's two stages, for two columns."""
    n = len(X)
    root = X.std(axis=0, ddof=1)[:, None] * sqrtm(np.corrcoef(X.T))
    Z = X @ np.linalg.inv(root).T
    sixth = [functional(Z, [6 - k, k], math.sqrt(2) * (4 * n) ** -0.1) for k in (0, 2, 4, 6)]
    laplacian, peak = np.add(sixth[:-1], sixth[1:]), np.array([3, 1, 3]) / (2 * math.pi)

    def pilot_error(log_width):
        g = math.exp(log_width[0])
        return math.log(((peak / (n * g**6) + g**2 * laplacian / 2) ** 2).sum())

    pilot = math.exp(minimize(pilot_error, [-1.0]).x[0])
    fourth = np.array([functional(Z, [4 - k, k], pilot) for k in range(5)])
    tensor = fourth[np.indices((2,) * 4).sum(axis=0)]

    def matrix(entries):
        lower = np.array([[math.exp(entries[0]), 0], [entries[1], math.exp(entries[2])]])
        return lower @ lower.T

    def error(entries):
        H = matrix(entries)
        bias = np.einsum("abcd,ab,cd", tensor, H, H) / 4
        return math.log(1 / (4 * math.pi * n * math.sqrt(np.linalg.det(H))) + bias)

    return root @ matrix(minimize(error, [-1.0, 0.0, -1.0]).x) @ root.T
