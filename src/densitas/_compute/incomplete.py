"""The regularised incomplete gamma and beta functions, right in both tails for any shape."""

from typing import Any

import numpy as np

from densitas._compute.saddle import deviance

# Past this shape SciPy's series stops short below the peak: at 1e10 it is off tenfold.
LARGE_SHAPE = 2e5
# Past this in both shapes SciPy's beta tail may be wrong if they are equal, and NaN near the mean.
_LARGE_BETA_SHAPE = 1e10


def gamma_tail(shape: Any, x: Any, upper: bool) -> Any:
    """P(shape, x), or Q = 1 − P if `upper`."""
    from scipy.special import erfcx, gammainc, gammaincc

    tail = (gammaincc if upper else gammainc)(shape, x)
    if not np.count_nonzero(shape >= LARGE_SHAPE):
        return tail
    # Two terms of Temme's uniform expansion (DLMF 8.12); the third is below 1e-13 here.
    exponent, excess = deviance(shape, x), (x - shape) / shape
    eta = -np.sqrt(2 * exponent / shape)
    second = eta**-3 - excess**-3 - excess**-2 - 1 / (12 * excess)
    series = (1 / excess - 1 / eta + second / shape) / np.sqrt(2 * np.pi * shape)
    lower = np.exp(-exponent) * (erfcx(np.sqrt(exponent)) / 2 - series)
    far_below = (shape >= LARGE_SHAPE) & (x < shape - 4 * np.sqrt(shape)) & (x > shape / 2)
    return np.where(far_below, 1 - lower if upper else lower, tail)


def beta_tail(a: Any, b: Any, x: Any, rest: Any, upper: bool) -> Any:
    """I_x(a, b), or 1 minus it if `upper`, from whichever of x and rest = 1 − x is smaller."""
    from scipy.special import betainc, betaincc

    flipped = x > rest
    if np.ndim(flipped):
        a, b = np.where(flipped, b, a), np.where(flipped, a, b)
    elif flipped:
        a, b = b, a
    tail = np.asarray(betainc(a, b, x := np.minimum(x, rest)))
    # The complement's own function is far slower, so it is called only where 1 − I loses digits.
    wants_rest = flipped != upper
    lossy = wants_rest & (tail > 0.99)
    tail = np.where(wants_rest, 1 - tail, tail)
    if np.count_nonzero(lossy):
        tail[lossy] = betaincc(*(each[lossy] for each in np.broadcast_arrays(a, b, x)))
    if np.count_nonzero(large := np.minimum(a, b) >= _LARGE_BETA_SHAPE):
        large, *arguments = np.broadcast_arrays(large, a, b, x, wants_rest)
        tail[large] = _large_beta_tail(*(each[large] for each in arguments))
    return tail


def _large_beta_tail(a: Any, b: Any, x: Any, upper: Any) -> Any:
    """Temme's uniform expansion, in powers of the distance from the mean."""
    from scipy.special import ndtr

    variance = 1 / (1 / a + 1 / b)
    p, q, spread = variance / b, variance / a, np.sqrt(variance)
    deviations = np.clip((x * b - (1 - x) * a) / spread, -40, 40)
    t = deviations / spread
    series = sum(2 / (k + 2) * (q * (-q * t) ** k + p * (p * t) ** k) for k in range(4))
    root, sign = deviations * np.sqrt(series), np.where(upper, -1.0, 1.0)
    skew = ((q - p) / 3 - (1 - p * q) * t / 12) / spread
    return ndtr(sign * root) + sign * skew * np.exp(-root * root / 2) / np.sqrt(2 * np.pi)
