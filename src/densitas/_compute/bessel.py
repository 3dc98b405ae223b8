"""Ratios of modified Bessel functions, for directions in D dimensions with concentration κ.

R = I_{D/2}(κ) / I_{D/2−1}(κ). SciPy's `ive` underflows in many dimensions and gives NaN past
κ = 1e9, and 1 − R cannot be had from it at all once R rounds to 1.
"""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementwise import elementwise
from densitas._compute.jit import compiled, inlined

_RATIO, _COMPLEMENT, _SLOPE, _RATIO_OVER_KAPPA = range(4)
# Perron's continued fraction converges slowest near κ = 15, where this depth gives 1e-16.
_DEPTH = 56


@inlined
def _perron(dimension: float, kappa: float) -> tuple[float, float]:
    """The S with R = κ / (κ + S), and dR/dκ."""
    tail, slope = 0.0, 0.0
    for level in range(_DEPTH, 0, -1):
        top = dimension + 2.0 * level - 1.0
        inverse = 1.0 / (dimension + level + 2.0 * kappa - tail)
        tail = top * (kappa * inverse)
        slope = (top - tail * (2.0 - slope)) * inverse
    rest = dimension - tail
    return rest, (rest + kappa * slope) / (kappa + rest) / (kappa + rest)


@compiled
def _ratios(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        kappa = table[1, i]
        rest, slope = _perron(table[0, i], kappa)
        out[i] = (kappa, rest, slope * (kappa + rest), 1.0)[int(table[2, i])] / (kappa + rest)


@compiled
def _inverses(table: Floats, out: Floats) -> None:
    """Newton's method on κ/S = R/(1 − R), which is nearly straight in κ."""
    for i in range(len(out)):
        dimension, ratio, complement = table[0, i], table[1, i], table[2, i]
        odds = ratio / complement
        kappa = odds * (dimension - ratio * ratio) / (1.0 + ratio)
        for _ in range(20):
            rest, slope = _perron(dimension, kappa)
            step = (kappa / rest - odds) / (slope * (1.0 + kappa / rest) ** 2)
            kappa -= step
            if not abs(step) > 1e-9 * kappa:
                break
        out[i] = kappa


def bessel_ratio(dimension: int, kappa: Any) -> Any:
    """R, the mean cosine of the angle to the mean direction."""
    return elementwise(_ratios, dimension, kappa, _RATIO)


def bessel_complement(dimension: int, kappa: Any) -> Any:
    """1 − R."""
    return elementwise(_ratios, dimension, kappa, _COMPLEMENT)


def bessel_variances(dimension: int, kappa: Any) -> tuple[Any, Any]:
    """dR/dκ and R/κ: the variance along the mean direction, and across it."""
    along = elementwise(_ratios, dimension, kappa, _SLOPE)
    return along, elementwise(_ratios, dimension, kappa, _RATIO_OVER_KAPPA)


def invert_bessel_ratio(dimension: int, ratio: Any, complement: Any) -> Any:
    """The κ that has this R and 1 − R."""
    return elementwise(_inverses, dimension, ratio, complement)


def log_sphere_average(dimension: int, kappa: Any) -> Any:
    """ln of the average of exp(κ(cos θ − 1)) over the sphere, by recurrence down the orders."""
    from scipy.special import i0e

    total = np.log((1 + np.exp(-2 * kappa)) / 2 if dimension % 2 else i0e(kappa))
    ratio = bessel_ratio(dimension, kappa) if dimension > 2 else 0.0
    for lower in range(dimension - 2, 0, -2):
        total = total - np.log1p(kappa * ratio / lower)
        ratio = kappa / (lower + kappa * ratio)
    return total
