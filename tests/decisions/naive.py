"""Slow, plain versions of what the decisions layer computes, and the tables that tests share."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp


def gaussian_log_sums(queries, rows, masses, widths):
    squares = np.square(queries[:, None] - rows).sum(axis=2)
    return logsumexp(-squares[..., None] / (2 * widths**2), axis=1, b=masses[:, None])


def score_without_a_twin(rows, query, h):
    """The log density of a Gaussian kernel estimate, less one row that equals the query."""
    twins = np.flatnonzero((rows == query).all(axis=1))
    rows = np.delete(rows, twins[:1], axis=0)
    total = gaussian_log_sums(query[None], rows, np.ones(len(rows)), np.array([h]))[0, 0]
    return total - np.log(len(rows)) - rows.shape[1] * np.log(h * np.sqrt(2 * np.pi))


def customers(rows, seed=0):
    """Numbers, counts, text and a flag, each of which says something about the class."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.4
    frame = pd.DataFrame(
        {
            "spend": rng.gamma(4, 10 + 8 * y),
            "visits": rng.poisson(2 + 2 * y),
            "plan": np.where(rng.random(rows) < 0.2 + 0.6 * y, "paid", "free"),
            "member": rng.random(rows) < 0.3 + 0.3 * y,
        }
    )
    return frame, np.where(y, "stays", "leaves")
