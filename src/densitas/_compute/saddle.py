"""Log probabilities in saddle-point form, which keep their digits at any size (Loader 2000).

The textbook k ln m − m − ln k! subtracts terms of size k ln k to get a result near ln k. Here it is
a deviance, which is small near the peak, plus what Stirling's formula leaves of ln k!.
"""

import math
from typing import Any

from densitas._compute.arrays import Floats
from densitas._compute.elementary import log, polynomial
from densitas._compute.elementwise import elementwise
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import Vector, absolute, select

LOG_2PI = math.log(2 * math.pi)
_ATANH_SERIES = tuple(2 / n for n in range(15, 1, -2))
_STIRLING_SERIES = (
    -3617 / 122400,
    1 / 156,
    -691 / 360360,
    1 / 1188,
    -1 / 1680,
    1 / 1260,
    -1 / 360,
    1 / 12,
)


@inlined
def tangent_gap(ratio: Vector, excess: Vector) -> Vector:
    """r − 1 − ln r, from r and r − 1, each of which the caller knows to full precision."""
    half = excess / (excess + 2.0)
    square = half * half
    series = half * (excess - square * polynomial(_ATANH_SERIES, square))
    far = select(ratio == math.inf, math.inf, excess - log(ratio))
    return select(absolute(excess) < 0.125, series, far)


@inlined
def _deviance(count: Vector, mean: Vector, difference: Vector) -> Vector:
    inverse = 1.0 / count
    return select(count == 0.0, mean, count * tangent_gap(mean * inverse, difference * inverse))


@inlined
def _stirling_rest(count: Vector) -> Vector:
    """The series is good to 1e-15 from 8 on, so a smaller count climbs by 8 first."""
    small = count < 8.0
    lifted = select(small, count + 8.0, count)
    inverse, log_lifted = 1.0 / lifted, log(lifted)
    rest = 0.5 * (LOG_2PI + log_lifted) + inverse * polynomial(_STIRLING_SERIES, inverse * inverse)
    pair = count * (count + 9.0)  # (k + 1)(k + 8) − 8; the other pairs differ by constants
    climb = (pair + 8.0) * (pair + 14.0) * (pair + 18.0) * (pair + 20.0)
    descent = lifted * log_lifted - 8.0 - log(climb) - count * log(count)
    return select(count == 0.0, 0.0, select(small, rest + descent, rest))


@compiled
def _deviances(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _deviance(table[0, i], table[1, i], table[2, i])


@compiled
def _stirling_rests(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _stirling_rest(table[0, i])


@inlined
def _split_deviance(successes: Vector, failures: Vector, p: Vector, q: Vector) -> Vector:
    total, difference = successes + failures, failures * p - successes * q
    return _deviance(successes, total * p, difference) + _deviance(failures, total * q, -difference)


@compiled
def _split_deviances(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _split_deviance(table[0, i], table[1, i], table[2, i], table[3, i])


def deviance(count: Any, mean: Any, difference: Any = None) -> Any:
    """k ln(k/m) + m − k for k, m ≥ 0. Pass m − k if it is known better than m is."""
    return elementwise(_deviances, count, mean, mean - count if difference is None else difference)


def stirling_rest(count: Any) -> Any:
    """ln k! − k ln k + k for real k ≥ 0, which approaches ½ ln 2πk."""
    return elementwise(_stirling_rests, count)


def split_deviance(successes: Any, failures: Any, p: Any, q: Any) -> Any:
    """The deviance of two counts from their shares p and q = 1 − p of the total."""
    return elementwise(_split_deviances, successes, failures, p, q)


def log_binomial(successes: Any, failures: Any, p: Any, q: Any, total: Any) -> Any:
    """The log binomial probability, for real counts that add up to `total` and q = 1 − p."""
    rests = stirling_rest(total) - stirling_rest(successes) - stirling_rest(failures)
    return rests - split_deviance(successes, failures, p, q)
