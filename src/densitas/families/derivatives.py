"""Derivatives and the conjugate of a convex function that is known only by its values."""

from collections.abc import Callable
from itertools import combinations
from typing import TypeAlias

import numpy as np

from densitas._compute.arrays import Floats

# Takes points on the last axis, and is +inf outside its domain.
Convex: TypeAlias = Callable[[Floats], Floats]

_EVERY_SCALE = 4.0 ** np.arange(-250, 250)
_HALVINGS = 2.0 ** -np.arange(14)
_STRIDES = 2.0 ** np.arange(-60, 20)
_ROUNDING = 2.0**-52


def differentiate(function: Convex, point: Floats) -> tuple[Floats, Floats]:
    """The gradient and the Hessian. Steps come from the function's curvature, so units are free."""
    count, value = len(point), function(point)
    noise = _ROUNDING * (np.abs(value) + _ROUNDING)
    trials = _EVERY_SCALE[:, None, None] * np.eye(count)
    bend = function(point + trials) + function(point - trials) - 2 * value
    steps = _EVERY_SCALE[np.argmin(bend <= np.maximum(0.1, 1e6 * noise), axis=0) - 1]
    axes, pairs = np.diag(steps), list(combinations(range(count), 2))
    directions = np.array([*axes, *((axes[i] + axes[j]) / 2 for i, j in pairs)])
    sizes = _HALVINGS[:, None]
    ahead, behind = (function(point + sign * sizes[..., None] * directions) for sign in (1, -1))
    slopes = _extrapolate((ahead - behind) / (2 * sizes), noise / sizes)
    bends = _extrapolate((ahead + behind - 2 * value) / sizes**2, 4 * noise / sizes**2)
    hessian = np.diag(bends[:count])
    for (i, j), bend in zip(pairs, bends[count:], strict=True):
        hessian[i, j] = hessian[j, i] = 2 * bend - (bends[i] + bends[j]) / 2
    return slopes[:count] / steps, hessian / np.outer(steps, steps)


def _extrapolate(estimates: Floats, noise: Floats) -> Floats:
    """Richardson's extrapolation down each column, at the step where it is steadiest."""
    for order in range(1, 5):
        change = np.diff(estimates, axis=0) / (4.0**order - 1)
        estimates, noise = estimates[1:] + change, noise[1:]
    best = np.argmin(np.nan_to_num(np.abs(change) + noise, nan=np.inf), axis=0)
    return estimates[best, np.arange(len(best))]


def match_gradient(function: Convex, gradient: Floats, start: Floats) -> Floats:
    """The point at which the function has this gradient, or NaN if it is never reached."""
    point = start
    for _ in range(500):
        slope, hessian = differentiate(function, point)
        scale = np.sqrt(np.diag(hessian))
        curvatures = hessian / np.outer(scale, scale)
        if not np.isfinite(curvatures).all() or np.linalg.eigvalsh(curvatures)[0] < 1e-9:
            break
        step = np.linalg.solve(curvatures, (gradient - slope) / scale) / scale
        if (gain := step @ (gradient - slope)) < 1e-6:
            # Newton's steps shrink fast near a maximum, but not on the way to one at infinity.
            point = point + step
            if gain < 1e-14:
                steady = np.allclose(np.diag(differentiate(function, point)[1]), scale**2, 0.01, 0)
                return point if steady else np.full(len(point), np.nan)
            continue
        trials = _STRIDES[:, None] * step
        rises = trials @ gradient - (function(point + trials) - function(point))
        point = point + trials[np.argmax(np.nan_to_num(rises, nan=-np.inf))]
    return np.full(len(point), np.nan)
