"""The probability of each row's cell, had that row not been seen."""

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.histograms.observations import Observations


def log_cell_probabilities(rows: Observations, found: Integers, cells: int, prior: float) -> Floats:
    """For rows of positive mass in the cells `found`; −inf for those outside."""
    inside = found < cells
    logs = np.full(len(found), -np.inf)
    rows, found = rows.take(inside), found[inside]
    weights = np.ones(len(found)) if rows.weights is None else rows.weights.astype(np.float64)
    weights /= weights.max(initial=0.0)
    counts = np.ones(len(found)) if rows.counts is None else rows.counts
    together = np.zeros_like(found)
    total, squares = _rest(weights, counts, together), _rest(weights**2, counts, together)
    if not (prior or total.all()):
        raise ValueError("Leaving a row out needs a prior, or at least two rows inside the edges.")
    # The mass that one pseudo-count stands for: the total over Kish's sample size.
    unit = np.divide(squares, total, out=np.ones_like(total), where=total > 0)
    with np.errstate(divide="ignore"):
        logs[inside] = np.log(_rest(weights, counts, found) + prior * unit)
    logs[inside] -= np.log(total + prior * unit * cells)
    return logs


def _rest(amounts: Floats, counts: Floats, groups: Integers) -> Floats:
    """The sum of count · amount over each row's group, less one copy of that row.

    Subtracting a row that is most of its group would leave only rounding, so it is summed apart.
    """
    masses = amounts * counts
    whole = np.bincount(groups, masses)[groups]
    dominates = masses > 0.75 * whole
    others = np.bincount(groups, np.where(dominates, 0.0, masses))[groups]
    return np.where(dominates, others + amounts * (counts - 1), whole - amounts)
