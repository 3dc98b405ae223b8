"""P-values and thresholds from a score's rank among those of the fitted rows."""

import math
import sys
import warnings
from bisect import bisect_left

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas.decisions.outliers import Detector

# Scores that agree to this are ties: kernel sums are no more exact.
_TIE = 4e-6
_SEARCHES_AT_ONCE = 2**14


def pvalues(detector: Detector, logs: Floats) -> Floats:
    """The share of the rows, the query among them, that score as low as it does."""
    found = np.empty(len(logs))

    def rank(start: int, stop: int) -> None:
        own = np.array(logs[start:stop], np.float64)
        _rank(detector.calibration, detector.below, own, found[start:stop])

    map_ranges(rank, len(logs), _SEARCHES_AT_ONCE)
    return found


@compiled
def _rank(calibration: Floats, below: Floats, logs: Floats, found: Floats) -> None:
    """The binary searches advance together, so that their waits for memory overlap."""
    starts, length = np.zeros((len(logs), 2), np.int64), len(calibration) + 1
    while length > 1:
        half = length // 2
        for at, log in enumerate(logs):
            starts[at, 0] += half * (calibration[starts[at, 0] + half - 1] + _TIE < log)
            starts[at, 1] += half * (calibration[starts[at, 1] + half - 1] - _TIE <= log)
        length -= half
    for at in range(len(logs)):
        # A fitted row meets its own score there, and must not be counted twice.
        found[at] = max(below[starts[at, 0]] + 1, below[starts[at, 1]]) / (below[-1] + 1)


def least_pvalue(detector: Detector) -> float:
    return float(1 / (detector.below[-1] + 1))


def threshold(detector: Detector, rate: float) -> float:
    """The least score whose p-value is above `rate`. It warns if no score can be lower."""
    calibration, below = detector.calibration, detector.below
    if (least := least_pvalue(detector)) > rate:
        warnings.warn(
            f"{below[-1]:.0f} rows are too few for false_alarm_rate={rate:g}, so no row will be "
            f"flagged. Pass at least {rows_needed(rate):,} rows, or a rate above {least:.3g}.",
            stacklevel=3,
        )
        return -math.inf

    def rows_to_pass(others: int) -> int:
        return bisect_left(below, True, key=lambda mass: (mass + others) / (below[-1] + 1) > rate)

    # `pvalues` steps up where a score passes a row's, and where it comes to tie with one.
    steps = [sys.float_info.max, np.nextafter(calibration[rows_to_pass(1) - 1] + _TIE, np.inf)]
    if (tied := rows_to_pass(0)) < len(below):
        steps.append(calibration[tied - 1] - _TIE)
    if (offset := float(min(steps))) == -math.inf:
        warnings.warn(
            f"Too many rows have zero density when left out for false_alarm_rate={rate:g}, so "
            "no row will be flagged. Use the default density, or a rate above "
            f"{pvalues(detector, np.array([-np.inf]))[0]:.3g}.",
            stacklevel=3,
        )
    return offset


def rows_needed(rate: float) -> int:
    """The fewest rows that can give a p-value as low as `rate`."""
    rows = max(math.ceil(1 / rate) - 2, 0)
    return rows if 1 / (rows + 1) <= rate else rows + 1
