"""Plain versions of what the histogram code does quickly."""

import math
from fractions import Fraction

import numpy as np
from scipy.special import gammaln, xlogy


def cell_masses(rows, axes, weights=None):
    return np.histogramdd(np.reshape(rows, (len(rows), -1)), axes, weights=weights)[0]


def loo_pdf(values, edges, weights, counts, prior):
    """Refit without one copy of each row."""
    found = []
    inside = (edges[0] <= values) & (values <= edges[-1])
    for row in np.flatnonzero(weights * counts):
        rest = counts.astype(float) * inside
        rest[row] -= inside[row]
        masses = np.array(
            [
                np.histogram([x], edges)[0] * mass
                for x, mass in zip(values, rest * weights, strict=True)
            ]
        ).sum(axis=0)
        size = masses.sum() ** 2 / (rest @ weights**2)
        shares = (masses / masses.sum() * size + prior) / (size + prior * len(masses))
        found.append(np.histogram([values[row]], edges)[0] @ (shares / np.diff(edges)))
    return np.array(found)


def quantile(edges, counts, q):
    """The least point with the share `q` at or below it, in exact fractions."""
    left = Fraction(q) * int(sum(counts))
    for low, high, count in zip(edges, edges[1:], map(int, counts), strict=False):
        if count and left <= count:
            return low + float(left / count) * (high - low)
        left -= count
    raise ValueError(q)


def penalised_likelihood(values, bins):
    """Birgé and Rozenholc's criterion for even bins."""
    counts = np.histogram(values, bins)[0]
    fit = xlogy(counts, counts * bins / len(values)).sum()
    return fit - bins - math.log(bins) ** 2.5


def best_partition(places, reached, penalty):
    """Scargle's dynamic programme, trying every start for every end."""
    best, starts = np.zeros(len(places)), [0]
    for end in range(1, len(places)):
        rows = reached[end] - reached[:end]
        scores = best[:end] + rows * np.log(rows / (places[end] - places[:end])) - penalty
        best[end] = scores.max()
        starts.append(scores.argmax())
    edges = [len(places) - 1]
    while edges[-1]:
        edges.append(starts[edges[-1]])
    return edges[::-1]


def knuth(rows, bins):
    """Knuth's log posterior of even bins."""
    counts = np.histogramdd(np.reshape(rows, (len(rows), -1)), bins)[0]
    n, m = len(rows), counts.size
    rest = gammaln(m / 2) - m * gammaln(0.5) - gammaln(n + m / 2)
    return n * math.log(m) + rest + gammaln(counts + 0.5).sum()


def cross_validation(rows, bins):
    """Twice the mean leave-one-out density, less the integral of the square, on a unit range."""
    counts = np.histogramdd(np.reshape(rows, (len(rows), -1)), bins)[0]
    n, m = len(rows), counts.size
    return 2 * np.sum(counts * (counts - 1)) * m / (n * (n - 1)) - np.sum((counts / n) ** 2) * m
