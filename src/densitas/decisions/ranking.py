"""From held-out scores to a ranking with paired standard errors, and to one choice."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.decisions.table import Table

# In nats of the whole table's log-likelihood: a difference that no one should act on.
_TRIFLE = 0.01


class Standing(NamedTuple):
    """One candidate's result. Scores are in nats per row."""

    name: str
    score: float  # the mean held-out log-likelihood
    difference: float  # from the top score
    standard_error: float  # of that difference, from each row's pair of scores


def rank(
    scores: Mapping[str, Floats], tests: list[Table], log_volume: float, rows: float
) -> list[Standing]:
    """Every model spends one row's worth of its mass evenly over the range of the data.

    Otherwise one stray row would decide the ranking, and swell every standard error.
    """
    masses = np.concatenate([test.masses for test in tests])
    shares = masses / masses.sum()
    squares = shares**2 / np.concatenate([test.repeats for test in tests])
    floor, kept = -log_volume - math.log(rows + 1), math.log(rows / (rows + 1))
    scores = {name: _log_add(logs + kept, floor) for name, logs in scores.items()}
    means = {name: float((shares * logs).sum()) for name, logs in scores.items()}
    names = sorted(means, key=lambda name: -means[name])
    standings = []
    for name in names:
        difference = means[name] - means[names[0]]
        residuals = scores[name] - scores[names[0]] - difference
        variance = (squares * residuals**2).sum() / max(1 - squares.sum(), 1e-12)
        standings.append(Standing(name, means[name], difference, math.sqrt(variance)))
    return standings


def _log_add(logs: Floats, floor: float) -> Floats:
    """`np.logaddexp`, which takes one value at a time, from functions that take several."""
    sums = np.maximum(logs, floor)
    ratios = np.minimum(logs, floor)
    ratios -= sums
    np.exp(ratios.clip(-50.0, out=ratios), out=ratios)
    ratios += 1
    sums += np.log(ratios, out=ratios)
    return sums


def simplest_good(
    standings: list[Standing], complexities: Mapping[str, tuple[int, float]], rows: float
) -> str:
    """Within one standard error of the top. Of equals, the higher, and then the earlier listed."""
    trifle = _TRIFLE / rows
    close = [row for row in standings if -row.difference <= max(row.standard_error, trifle)]
    least = min(complexities[row.name] for row in close)
    simplest = {row.name: row.score for row in close if complexities[row.name] == least}
    enough = max(simplest.values()) - trifle
    return next(name for name in complexities if simplest.get(name, -math.inf) >= enough)
