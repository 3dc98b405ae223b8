"""The part of a density that a picture shows."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.density import Density, UnanswerableError
from densitas.core.grid import grid_axes

_DRAWS = 20_000
_TAIL = 0.025
# For a curve, and for contours, which show nothing of the outer few percent anyway.
_REACH = (1.5, 0.6)
_NEAR_WALL = 0.15


class View(NamedTuple):
    limits: Floats  # (D, 2)
    share_outside: float


def given_view(limits: Data, dimension: int) -> View:
    pairs = [limits] * dimension if np.ndim(limits) < 2 else list(limits)
    if len(pairs) != dimension:
        raise ValueError(f"limits must be (low, high), or {dimension} such pairs, not {limits}.")
    return View(np.array([grid_axes(2, pair, 1)[0] for pair in pairs]), 0.0)


def choose_view(density: Density) -> View:
    """The density's whole extent, less any far tail that would squeeze the rest into a line.

    A tail is far beyond `_REACH` times the width of the central 95% of the mass.
    """
    if density.dimension == 1 and density.discrete:
        return View(density._extent(), 0.0)
    try:
        draws = density._sample(_DRAWS, np.random.default_rng(0))
    except UnanswerableError:
        return View(density._extent(), 0.0)
    if density._has_volume():
        limits = np.array(density._extent(), dtype=np.float64)
    else:
        limits = np.stack(
            [draws.min(axis=0), draws.max(axis=0)], axis=1
        ) + density.discrete * np.array([-0.5, 0.5])
    # A wall that is nearly in view belongs in the picture, and so does the whole of a period.
    support = density._support()
    near_wall = np.abs(support - limits) < _NEAR_WALL * np.diff(limits)
    if not density.discrete:
        limits = np.where(near_wall, support, np.clip(limits.T, *support.T).T)
    wraps = density._periodic() & near_wall.all(axis=1)
    for column, ends, whole in zip(draws.T, limits, wraps, strict=True):
        low, high = np.quantile(column, [_TAIL, 1 - _TAIL])
        if (reach := _REACH[density.dimension > 1] * (high - low)) > 0 and not whole:
            near = column[(low - reach <= column) & (column <= high + reach)]
            margin = 0.05 * np.ptp(near)
            if ends[0] < low - reach:
                ends[0] = max(ends[0], near.min() - margin)
            if ends[1] > high + reach:
                ends[1] = min(ends[1], near.max() + margin)
    outside = ((draws < limits[:, 0]) | (draws > limits[:, 1])).any(axis=1)
    return View(limits, float(outside.mean()))
