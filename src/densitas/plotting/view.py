"""The part of a density that a picture shows."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density, UnanswerableError

_DRAWS = 20_000
_TAIL = 0.025


class View(NamedTuple):
    limits: Floats  # (D, 2)
    share_outside: float


def choose_view(density: Density) -> View:
    """The density's whole extent, less any far tail that would squeeze the rest into a line.

    A tail is far beyond one and a half times the width of the central 95% of the mass.
    """
    limits = np.array(density._extent(), dtype=np.float64)
    try:
        draws = density.sample(_DRAWS, rng=0).reshape(_DRAWS, -1)
    except UnanswerableError:
        return View(limits, 0.0)
    for column, ends in zip(draws.T, limits, strict=True):
        low, high = np.quantile(column, [_TAIL, 1 - _TAIL])
        if (reach := 1.5 * (high - low)) > 0:
            near = column[(low - reach <= column) & (column <= high + reach)]
            margin = 0.05 * np.ptp(near)
            if ends[0] < low - reach:
                ends[0] = max(ends[0], near.min() - margin)
            if ends[1] > high + reach:
                ends[1] = min(ends[1], near.max() + margin)
    outside = ((draws < limits[:, 0]) | (draws > limits[:, 1])).any(axis=1)
    return View(limits, float(outside.mean()))
