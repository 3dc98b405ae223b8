"""Roots and integrals in one variable, for whole arrays of problems at once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats

_MAGNITUDE = np.int64(2**63 - 1)
_MOST_STEPS = 200
_MOST_HALVINGS = 9


def find_root(function: Callable[[Any], tuple[Any, Any]], start: Any, low: Any, high: Any) -> Any:
    """Where an increasing function crosses 0. It returns its value and its slope.

    Newton's steps are taken while they stay in the bracket. Otherwise the floats in the bracket
    are halved, which needs no scale and works between infinite ends.
    """
    x, done = np.asarray(start, dtype=np.float64), np.False_
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        low, high = np.where(value < 0, x, low), np.where(value < 0, high, x)
        newton, middle = x - value / slope, _halfway(low, high)
        close = (np.abs(value) < 1e-11) | ((newton == x) & np.isfinite(slope))
        inside = (newton > low) & (newton < high)
        x = np.where(done, x, np.where(inside, newton, np.where(close, x, middle)))
        done = done | close | (middle == low) | (middle == high)
        if done.all():
            break
    return x[()]


def _halfway(low: Floats, high: Floats) -> Floats:
    def ordered(bits: Any) -> Any:
        return np.asarray(bits ^ ((bits >> 63) & _MAGNITUDE))

    first, second = ordered(low.view(np.int64)), ordered(high.view(np.int64))
    return ordered((first >> 1) + (second >> 1) + (first & second & 1)).view(np.float64)


def first_whole_number(reached: Callable[[Any], Any], low: Any, stride: Any) -> Any:
    """The least whole number from `low` on at which `reached` holds, as it does from then on."""
    below, above = low - 1.0, low + np.ceil(stride)
    while not np.all(found := reached(above) | np.isinf(above)):
        below, above = np.where(found, below, above), np.where(found, above, 2 * above + 1)
    while True:
        middle = np.floor(below / 2 + above / 2)
        between = (middle > below) & (middle < above)
        if not between.any():
            return above
        found = reached(np.where(between, middle, above))
        below, above = np.where(found, below, middle), np.where(found & between, middle, above)


def integrate(function: Callable[[Floats], Any], reach: float, floor: float = 0.0) -> Any:
    """∫ f(z) dz out to ±`reach`, for an f that dies away there and keeps z on its first axis.

    The trapezoid rule converges geometrically on a smooth f. Its step is halved until the answer
    stands still, relative to its size plus `floor`.
    """
    step, nodes, total = 1.0, np.arange(-math.floor(reach), reach), 0.0
    for level in range(_MOST_HALVINGS):
        pieces = np.array_split(nodes, len(nodes) // 64 + 1)
        previous, total = total, total / 2 + step * sum(function(z).sum(axis=0) for z in pieces)
        if level and not np.any(np.abs(total - previous) > 1e-8 * (np.abs(total) + floor)):
            break
        step /= 2
        half = np.arange(step, reach, 2 * step)
        nodes = np.concatenate([-half[::-1], half])
    return total
