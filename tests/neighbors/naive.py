"""Neighbour methods by their definitions, one query at a time."""

from collections import defaultdict
from fractions import Fraction

import numpy as np


def keys(X, query, metric="euclidean"):
    """From float64 differences, summed in column order."""
    differences = np.abs(np.asarray(X, float) - np.asarray(query, float))
    if metric == "chebyshev":
        return differences.max(axis=1)
    return np.cumsum(differences**2 if metric == "euclidean" else differences, axis=1)[:, -1]


def distances(X, query, metric="euclidean"):
    values = keys(X, query, metric)
    return np.sqrt(values) if metric == "euclidean" else values


def nearest(X, Q, k, metric="euclidean"):
    """Distances and rows, ties by position. Q=None leaves each row out."""
    found = []
    for position, query in enumerate(X if Q is None else Q):
        order = np.argsort(keys(X, query, metric), kind="stable")
        order = (order[order != position] if Q is None else order)[:k]
        found.append((distances(X, query, metric)[order], order))
    return tuple(map(np.array, zip(*found, strict=True)))


def shares(values, k):
    """The part of a place that each row gets: rows tied at the k-th value share what is left."""
    last = np.sort(values)[k - 1]
    part = Fraction(int(k - (values < last).sum()), int((values == last).sum()))
    return np.where(values < last, Fraction(1), np.where(values == last, part, Fraction(0)))


def votes(X, y, query, k, by_distance=False):
    """Each class's share of the vote, and the mean distance of its voters."""
    lengths, parts = distances(X, query), shares(keys(X, query), k)
    weights = parts
    if by_distance:
        weights = parts * (lengths == 0) if lengths.min() == 0 else parts / lengths
    totals, means = defaultdict(float), {}
    for label in set(y[parts > 0].tolist()):
        own = y == label
        totals[label] = float(weights[own].sum() / weights.sum())
        means[label] = float((parts * lengths)[own].sum() / parts[own].sum())
    return totals, means


def hart(X, y):
    """A row counts as misclassified unless a kept row of its class is strictly the nearest."""
    kept, changed = [0], True
    while changed:
        changed = False
        for row in range(len(X)):
            values = keys(X[kept], X[row])
            if (y[kept][values == values.min()] != y[row]).any():
                kept.append(row)
                changed = True
    return sorted(kept)


def tomek_links(X, y):
    table = np.array([keys(X, row) for row in X])
    np.fill_diagonal(table, np.inf)
    closest = table == table.min(axis=1, keepdims=True)
    return (closest & closest.T & (y != y[:, None])).any(axis=1)
