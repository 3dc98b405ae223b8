"""Exponentials and logarithms that inline, on float64 vectors and scalars alike.

The C library's versions are calls, which keep a loop from vectorising.
"""

import math

from densitas._compute.jit import inlined
from densitas._compute.vectors import (
    Vector,
    fma,
    from_bits,
    maximum,
    minimum,
    select,
    to_bits,
    to_float,
)

LN2 = math.log(2.0)
LOG2_E = 1.0 / LN2
# The relative error of a rough add_exp2; a test confirms it at the polynomial's extrema.
ROUGH_ERROR = 8e-8
# The base-2 functions treat lower arguments as this one, which keeps subnormals out of sums.
LOWEST_POWER = -1000.0

# Adding this rounds to a whole number k and leaves k + 1023, the exponent field, in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_LN2_HIGH = math.floor(LN2 * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
# Coefficients run from the highest power down. These minimise the relative error on |f| ≤ ½.
ROUGH_POWERS = (
    0.0013276471992786747,
    0.0096755413344467,
    0.05550713273497075,
    0.24022119723840213,
    0.6931469670647613,
    1.0000000716546849,
)
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_EXP2_SERIES = tuple(LN2**n / math.factorial(n) for n in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(21, 1, -2))
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_SMALLEST_NORMAL = 2.0**-1022


@inlined
def polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    """Horner's rule on a constant tuple, highest power first."""
    value = fma(x, coefficients[0], coefficients[1])
    for position in range(2, len(coefficients)):
        value = fma(value, x, coefficients[position])
    return value


@inlined
def _split_power(power: Vector) -> tuple[Vector, Vector]:
    """2^k and f, for the whole number k with power = k + f and |f| ≤ ½."""
    power = maximum(power, LOWEST_POWER)
    rounded = power + _ROUNDER
    return from_bits(to_bits(rounded) << 52), power - (rounded - _ROUNDER)


@inlined
def add_exp2(total: Vector, power: Vector, rough: bool) -> Vector:
    """total + 2^power for power ≤ 1023, to rounding or, if `rough`, to ROUGH_ERROR."""
    scale, fraction = _split_power(power)
    if rough:
        return fma(scale, polynomial(ROUGH_POWERS, fraction), total)
    return fma(scale, polynomial(_EXP2_SERIES, fraction), total)


@inlined
def exp2(power: Vector) -> Vector:
    """2^power for power ≤ 1023. NaN counts as LOWEST_POWER."""
    scale, fraction = _split_power(power)
    return scale * polynomial(_EXP2_SERIES, fraction)


@inlined
def exp(x: Vector) -> Vector:
    """e^x for any x, to two units in the last place."""
    x = minimum(710.0, maximum(-746.0, x))
    whole = (x * LOG2_E + _ROUNDER) - _ROUNDER
    rest = (x - whole * _LN2_HIGH) - whole * _LN2_LOW
    # Two half powers reach the subnormals and infinity, which one exponent field cannot.
    half = whole * 0.5 + _ROUNDER
    other = (whole - (half - _ROUNDER)) + _ROUNDER
    value = polynomial(_EXP_SERIES, rest)
    return value * from_bits(to_bits(half) << 52) * from_bits(to_bits(other) << 52)


@inlined
def log(x: Vector) -> Vector:
    """ln x for any x, to two units in the last place: −inf at zero and NaN below."""
    tiny = x < _SMALLEST_NORMAL
    bits = to_bits(select(tiny, x * 2.0**54, x))
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    excess = from_bits(bits - (exponent << 52)) - 1.0
    # ln(1 + f) = 2 atanh(s) for s = f / (2 + f), and 2s = f − sf keeps the leading term exact.
    ratio = excess / (excess + 2.0)
    square = ratio * ratio
    value = fma(ratio, fma(square, polynomial(_ATANH_SERIES, square), 0.0 - excess), excess)
    value = fma(to_float(exponent) - select(tiny, 54.0, 0.0), LN2, value)
    special = select(x == 0.0, -math.inf, select(x == math.inf, math.inf, math.nan))
    return select((x > 0.0) & (x < math.inf), value, special)
