"""Gauss–Legendre rules."""

from functools import cache

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.views import read_only


@cache
def gauss_rule(order: int) -> tuple[Floats, Floats]:
    """The nodes in [0, 1], and their weights, which sum to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return read_only((nodes + 1) / 2), read_only(weights / 2)


def gauss_panels(edges: Floats, rule: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """The `rule` between each edge and the next: all the nodes, and their weights."""
    (nodes, weights), widths = rule, np.diff(edges)[:, None]
    return (edges[:-1, None] + widths * nodes).ravel(), (widths * weights).ravel()
