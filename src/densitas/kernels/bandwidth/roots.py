"""Roots of a function of the bandwidth. Importing SciPy's would cost more than any rule does."""

import math
from collections.abc import Callable

_TOLERANCE = 1e-10
_MOST_STEPS = 60
_STRIDE = 1.25


def root_between(function: Callable[[float], float], low: float, high: float) -> float:
    """The Illinois method, on the logarithm of a width whose `function` changes sign."""
    kept, last = math.log(low), math.log(high)
    at_kept, at_last = function(low), function(high)
    for _ in range(_MOST_STEPS):
        if abs(last - kept) < _TOLERANCE or at_last in (0, at_kept):
            break
        trial = last - at_last * (last - kept) / (at_last - at_kept)
        at_trial = function(math.exp(trial))
        if (at_trial > 0) == (at_last > 0):
            at_kept /= 2
        else:
            kept, at_kept = last, at_last
        last, at_last = trial, at_trial
    return math.exp(last)


def rising_root(
    function: Callable[[float], float], start: float, low: float, high: float
) -> float | None:
    """The nearest width to `start` at which `function` rises through 0.

    It is `low` if the function stays positive down to there, and None if negative up to `high`.
    """
    width = max(start, low)
    if function(width) > 0:
        while width > low:
            above, width = width, max(width / _STRIDE, low)
            if function(width) <= 0:
                return root_between(function, width, above)
        return low
    while width < high:
        below, width = width, width * _STRIDE
        if function(width) > 0:
            return root_between(function, below, width)
    return None
