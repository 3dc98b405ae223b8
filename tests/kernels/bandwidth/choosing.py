"""Short ways to call a rule."""

import numpy as np

from densitas.core.sample import read_sample
from densitas.kernels.bandwidth import RULES, select_bandwidth

# The rules that look at more than the data's spread.
FITTED = [rule for rule in RULES if rule not in ("scott", "silverman")]


def choose(rule, X, **masses):
    return select_bandwidth(rule, read_sample(X, **masses))


def width(rule, x, **masses):
    return choose(rule, x, **masses).scales.item()


def matrix(rule, X, **masses):
    scales, correlation, _ = choose(rule, X, **masses)
    return np.outer(scales, scales) * (np.eye(len(scales)) if correlation is None else correlation)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)
