"""What the wide suite times. Each module lists the `CALLS` of one area.

A call includes its fit, and returns numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

FEW = {"queries": 2000, "most_rows": 10**5}


class Case(NamedTuple):
    X: Any
    Q: Any
    x: np.ndarray  # the first columns of X and Q
    q: np.ndarray
    y: np.ndarray
    w: np.ndarray
    h: float


@dataclass
class Call:
    """Where a peer is slow, both sides get few `queries`, or stop at `most_rows`."""

    name: str
    dimension: int
    ours: Callable[[Case], Any]
    peers: dict[str, Callable[[Case], Any]] = field(default_factory=dict)
    same_as: str | None = None
    queries: int = 10**6
    most_rows: int = 10**6
    positive: bool = False


def peer(path):
    module, name = path.rsplit(".", 1)
    return getattr(import_module(module), name)


def plain(table):
    return np.ascontiguousarray(table, np.float64)


def one_by_one(ask, c):
    return [ask(row) for row in plain(c.Q)[:, None]]


def scipy_kde(c, h=None, weights=None):
    """In one column, with the bandwidth in the data's units."""
    factor = (h or c.h) / np.sqrt(np.cov(c.x, aweights=weights))
    return peer("scipy.stats.gaussian_kde")(plain(c.x), factor, weights)


def classify(name, dimension, ours, path, **sizes):
    def run(model, c):
        return model.fit(c.X, c.y).predict_proba(c.Q)

    peers = {"scikit-learn": lambda c: run(peer(path)(), c)} if path else {}
    return Call(name, dimension, lambda c: run(ours(), c), peers, **sizes)
