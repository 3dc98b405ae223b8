"""Tails and quantiles of the inverse Gaussian with mean 1, compiled."""

import math
from typing import Any

from densitas._compute.arrays import Floats
from densitas._compute.elementary import exp
from densitas._compute.elementwise import elementwise
from densitas._compute.jit import compiled, inlined

_ROOT_PI = math.sqrt(math.pi)
_FRACTION_FROM = 3.0


def passage_tail(shape: Any, ratio: Any, excess: Any, upper: bool) -> Any:
    """The tail at `ratio`, given ratio − 1 to full precision too."""
    return elementwise(_tails, shape, ratio, excess, upper)


def passage_quantile(shape: Any, q: Any, upper: bool) -> Any:
    return elementwise(_quantiles, shape, q, upper)


@inlined
def _scaled_erfc(z: float) -> float:
    """exp(z²) erfc(z) for z ≥ 0. Far out it is the even part of Laplace's continued fraction."""
    if z < _FRACTION_FROM:
        return exp(z * z) * math.erfc(z)
    inverse, top, bottom = 1.0 / (z * z), 0.0, 1.0
    for level in range(18, 0, -1):
        rest = (1.0 + (2 * level + 0.5) * inverse) * bottom - top
        top, bottom = level * (level - 0.5) * inverse * inverse * bottom, rest
    return 1.0 / (_ROOT_PI * z * (1.0 + 0.5 * inverse - top / bottom))


@inlined
def _outer_tail(shape: float, ratio: float, excess: float) -> tuple[float, float]:
    """The tail away from the mean is Φ(a) ± exp(2 shape) Φ(−b), returned as factor · exp(−fall)."""
    unit = math.sqrt(shape / (2 * ratio))
    middle = unit * ratio
    if excess > 0 and unit < 1e-5 * max(middle, 1.0):  # The terms would cancel, so take the slope.
        slope = 2 / _ROOT_PI - 2 * middle * _scaled_erfc(middle)
        return max(unit * slope, 0.0), (unit * excess) ** 2
    near, far = _scaled_erfc(unit * abs(excess)), _scaled_erfc(unit * (ratio + 1.0))
    return max(near - far if excess > 0 else near + far, 0.0) / 2, (unit * excess) ** 2


@inlined
def _tail(shape: float, ratio: float, excess: float, upper: bool) -> tuple[float, float, float]:
    """Either tail as factor · exp(−fall), and then the density's own fall."""
    factor, fall = _outer_tail(shape, ratio, excess)
    if (excess > 0) == upper:
        return factor, fall, fall
    if upper and shape < 1e-3:  # Nearly all the mass lies far below the mean, so 1 − cdf cancels.
        unit = math.sqrt(shape / (2 * ratio))
        both = math.erf(-unit * excess) + math.erf(unit * (ratio + 1.0))
        return (both - math.expm1(2 * shape) * math.erfc(unit * (ratio + 1.0))) / 2, 0.0, fall
    return 1.0 - factor * exp(-fall) if fall < math.inf else 1.0, 0.0, fall


@compiled
def _tails(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        factor, fall, _ = _tail(table[0, i], table[1, i], table[2, i], table[3, i] > 0)
        out[i] = factor * exp(-fall) if fall < math.inf else 0.0


@compiled
def _quantiles(table: Floats, out: Floats) -> None:
    """Newton's method on the smaller tail's logarithm, which is concave in ln x."""
    for i in range(len(out)):
        shape, q = table[0, i], table[1, i]
        from_above, target = (q > 0.5) != (table[2, i] > 0), math.log(min(q, 1.0 - q))
        half = (-target - 0.69) * 0.8 / shape  # Where the exponent alone nearly gives that share.
        place = (2.0 if from_above else -2.0) * math.asinh(math.sqrt(half / 2))
        low, high = -709.0, 709.0
        for _ in range(100):
            ratio = math.exp(place)
            factor, fall, own = _tail(shape, ratio, math.expm1(place), from_above)
            miss = (math.log(factor) - fall - target) * (-1.0 if from_above else 1.0)
            step = miss * factor * _ROOT_PI / (math.sqrt(shape / (2 * ratio)) * exp(fall - own))
            low, high = (place, high) if miss < 0 else (low, place)
            place = place - step if low <= place - step <= high else (low + high) / 2
            if abs(miss) < 1e-8 or high - low < 1e-15 * abs(place):
                break
        out[i] = math.exp(place)
