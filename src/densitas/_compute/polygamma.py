"""What is left of ψ and ψ′ after their leading terms. Subtracting them loses it for large a."""

import math
from typing import Any

from densitas._compute.arrays import Floats
from densitas._compute.elementary import polynomial
from densitas._compute.elementwise import elementwise
from densitas._compute.jit import compiled, inlined

# The Bernoulli numbers B₁₄, B₁₂, …, B₂.
_BERNOULLI = (7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)
_DIGAMMA_SERIES = tuple(number / (14 - 2 * i) for i, number in enumerate(_BERNOULLI))
_SERIES_FROM = 12.0


@inlined
def polygamma_gaps(a: float) -> tuple[float, float]:
    """ln a − ψ(a) and aψ′(a) − 1, for a > 0. The second is minus the first's slope in ln a."""
    lifted, harmonic, squares = a, 0.0, 0.0
    while 0.0 < lifted < _SERIES_FROM:
        harmonic += 1.0 / lifted
        squares += (a / lifted) / lifted
        lifted += 1.0
    inverse = 1.0 / lifted
    first = inverse * (0.5 + inverse * polynomial(_DIGAMMA_SERIES, inverse * inverse))
    second = inverse * (0.5 + inverse * polynomial(_BERNOULLI, inverse * inverse))
    if lifted == a:
        return first, second
    return first + harmonic + math.log(a * inverse), squares + a * inverse * (1.0 + second) - 1.0


@compiled
def _gaps(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        first, second = polygamma_gaps(table[0, i])
        out[i] = second if table[1, i] else first


@compiled
def _inverses(table: Floats, out: Floats) -> None:
    """Newton's method in 1/a, in which the function is nearly straight."""
    for i in range(len(out)):
        target = table[0, i]
        a = (0.5 + 0.5 * target / (3.0 + target)) / target
        for _ in range(20):
            value, slope = polygamma_gaps(a)
            step = (value - target) / slope
            a /= 1.0 - step
            if not abs(step) > 1e-9:
                break
        out[i] = a


def digamma_gap(a: Any) -> Any:
    """ln a − ψ(a), which approaches 1/2a."""
    return elementwise(_gaps, a, 0.0)


def trigamma_gap(a: Any) -> Any:
    """aψ′(a) − 1, which approaches 1/2a."""
    return elementwise(_gaps, a, 1.0)


def trigamma(a: Any) -> Any:
    return (1.0 + trigamma_gap(a)) / a


def invert_digamma_gap(gap: Any) -> Any:
    """The a at which ln a − ψ(a) = gap. It is not a positive number unless the gap is."""
    return elementwise(_inverses, gap)
