"""Averages of a Gaussian kernel estimate over grid cells, in any number of columns."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.checks import check_size
from densitas.core.grid import grid_steps

_ERROR = 3e-4
_MOST_NODES = 2**26
_MOST_NODES_PER_AXIS = 64
_NODES_PER_CALL = 2**21


def average_by_quadrature(
    pdf_on: Callable[[tuple[Floats, ...]], Floats], axes: tuple[Floats, ...], widths: Floats
) -> Floats:
    """Gauss–Legendre in each cell, with as many nodes as the kernel's slice `widths` require."""
    steps = grid_steps(axes)
    orders = [
        _order(step / width, _ERROR / len(axes)) for step, width in zip(steps, widths, strict=True)
    ]
    cells = math.prod(map(len, axes))
    advice = "Pass narrower limits, or take a marginal of one or two columns."
    check_size(cells * math.prod(orders), "Averaging over these cells", advice, limit=_MOST_NODES)
    rules = [np.polynomial.legendre.leggauss(order) for order in orders]
    # Leading axes take their nodes one call at a time, until the rest fit in one call.
    looped = next(
        k
        for k in range(len(axes) + 1)
        if k == len(axes) or cells * math.prod(orders[k:]) <= _NODES_PER_CALL
    )
    groups = [
        np.eye(n, dtype=bool) if k < looped else np.ones((1, n), bool) for k, n in enumerate(orders)
    ]
    averages = np.zeros([len(axis) for axis in axes])
    for chosen in itertools.product(*groups):
        parts = list(zip(axes, steps, rules, chosen, strict=True))
        values = pdf_on(tuple((a[:, None] + s / 2 * rule[0][c]).ravel() for a, s, rule, c in parts))
        for axis, _, rule, c in parts:
            # Each pass sums the first axis's nodes, and moves that axis to the end.
            values = values.reshape(len(axis), c.sum(), *values.shape[1:])
            values = np.moveaxis(np.tensordot(rule[1][c] / 2, values, (0, 1)), 0, -1)
        averages += values
    return averages


def _order(step: float, error: float) -> int:
    """The fewest nodes whose remainder on a unit Gaussian is within `error` of its best cell."""
    for n in range(1, _MOST_NODES_PER_AXIS):
        # The n-node remainder times (2n − 1)!!, the Gaussian's largest derivative of order 2n.
        log_remainder = n * math.log(step**2 / 2) + 3 * math.lgamma(n + 1)
        log_remainder -= math.log(2 * n + 1) + 2 * math.lgamma(2 * n + 1)
        if log_remainder <= math.log(error * min(0.85, 1.2 / step)):
            return n
    return _MOST_NODES
