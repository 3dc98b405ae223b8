"""P-values and thresholds from a score's rank among those of the fitted rows."""

import math
import sys

import numpy as np

from densitas._compute.arrays import Floats
from densitas.decisions.outliers import Detector

# Scores that agree to this are ties: kernel sums are no more exact.
_TIE = 4e-6


def pvalues(detector: Detector, logs: Floats) -> Floats:
    """The share of the rows, the query among them, that score as low as it does."""
    calibration, below = detector.calibration, detector.below
    order, (lower, as_low) = np.argsort(logs), np.empty((2, len(logs)))  # Sorted, they hit cache.
    lower[order] = below[np.searchsorted(calibration + _TIE, logs[order], side="left")]
    as_low[order] = below[np.searchsorted(calibration - _TIE, logs[order], side="right")]
    # A fitted row meets its own score there, and must not be counted twice.
    return np.maximum(lower + 1, as_low) / (below[-1] + 1)


def threshold(detector: Detector, rate: float) -> float:
    """The least score whose p-value is above `rate`. It is one at which `pvalues` steps."""
    calibration = detector.calibration
    steps = np.concatenate(
        [[-np.inf], calibration - _TIE, np.nextafter(calibration + _TIE, np.inf)]
    )
    return float(steps[pvalues(detector, steps) > rate].min(initial=sys.float_info.max))


def rows_needed(rate: float) -> int:
    """The fewest rows that can give a p-value as low as `rate`."""
    rows = max(math.ceil(1 / rate) - 2, 0)
    return rows if 1 / (rows + 1) <= rate else rows + 1
