"""The kinds of data that every target must hold on."""

import numpy as np


def mixture(rng, rows, dimension):
    centres = rng.normal(size=(8, dimension)) * 3
    spreads = rng.uniform(0.3, 1.2, size=(8, 1))
    which = rng.integers(8, size=rows)
    return centres[which] + rng.normal(size=(rows, dimension)) * spreads[which]


def gaussian(rng, rows, dimension):
    return rng.normal(size=(rows, dimension))


def heavy(rng, rows, dimension):
    return rng.standard_t(3, size=(rows, dimension))


def tied(rng, rows, dimension):
    return np.round(rng.normal(size=(rows, dimension)) * 5)


SHAPES = {shape.__name__: shape for shape in (mixture, gaussian, heavy, tied)}


def draw(shape, rows, queries, dimension, seed):
    """Rows and queries from one distribution."""
    points = SHAPES[shape](np.random.default_rng([seed, dimension]), rows + queries, dimension)
    return points[:rows].copy(), points[rows:].copy()
