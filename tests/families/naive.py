"""Slow, plain versions of what the families compute."""

import itertools

import numpy as np
from scipy import special

import densitas as ds


def gradient(function, point, step=1e-4):
    """Central differences of fourth order. The derivative's axis comes first."""
    moves = step * np.diag(np.maximum(np.abs(point), 0.1))
    slopes = [
        (
            8 * (function(point + h) - function(point - h))
            - function(point + 2 * h)
            + function(point - 2 * h)
        )
        / (12 * h.sum())
        for h in moves
    ]
    return np.array(slopes)


def gauss(edges, count=24):
    """Nodes and weights of Gauss's rule on each piece."""
    places, weights = special.roots_legendre(count)
    half = np.diff(edges)[:, None] / 2
    return (np.array(edges)[:-1, None] + half * (1 + places)).ravel(), (half * weights).ravel()


def volume_rule(density):
    """Points that cover the support, and the measure of each. None if there are too many axes."""
    if hasattr(density, "_quantile"):
        if density.discrete:
            x = np.arange(0, 2000.0)
            return x, np.ones(len(x))
        tails = 10.0 ** np.arange(-15, -0.9)
        return gauss(
            np.concatenate([density.ppf(tails), density.ppf([0.5]), density.isf(tails[::-1])])
        )
    if density.discrete:
        x = np.array(list(itertools.product(range(int(density.n) + 1), repeat=3)))
        return x, np.ones(len(x))
    if isinstance(density, ds.Wishart | ds.InverseWishart):
        return None
    if isinstance(density, ds.Dirichlet | ds.VonMisesFisher):
        (s, t), weights = _product([gauss([0, 0.01, 0.1, 0.5, 0.9, 0.99, 1])] * 2)
        if isinstance(density, ds.Dirichlet):
            return np.column_stack([s, (1 - s) * t, (1 - s) * (1 - t)]), weights * (1 - s)
        radius, turn = 2 * np.sqrt(s * (1 - s)), 2 * np.pi * t
        return np.column_stack(
            [radius * np.cos(turn), radius * np.sin(turn), 2 * s - 1]
        ), 4 * np.pi * weights
    steps = np.array([-300, -30, -8, -3, 0, 3, 8, 30, 300])
    edges = density.mean()[:, None] + np.sqrt(density.variance())[:, None] * steps
    if density.dimension == 2:
        edges[1] = density.marginal(1).ppf(
            [0, 1e-6, 1e-3, 0.1, 0.5, 0.9, 0.999, 1 - 1e-7, 1 - 1e-15]
        )
    x, weights = _product([gauss(each, 10) for each in edges])
    return np.column_stack(x), weights


def _product(rules):
    points = np.meshgrid(*(x for x, _ in rules), indexing="ij")
    weights = np.prod(np.meshgrid(*(w for _, w in rules), indexing="ij"), axis=0)
    return [axis.ravel() for axis in points], weights.ravel()
