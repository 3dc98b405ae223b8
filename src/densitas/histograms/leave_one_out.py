"""The density at each row, had that row not been seen."""

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.histograms.observations import Observations


def log_densities(
    rows: Observations, found: Integers, masses: Floats, log_volumes: Floats, prior: float
) -> Floats:
    """For rows of positive mass in the cells `found`; −inf for those outside."""
    cells = len(masses)
    if rows.weights is None:
        # Every row takes the same away, so the rows of a cell share their answer.
        if not (total := masses.sum()):
            return np.full(len(found), -np.inf)
        logs = _log_shares(np.maximum(masses - 1, 0.0), np.array(total - 1), 1.0, prior, cells)
        return np.append(logs - log_volumes, -np.inf).take(found)
    inside = found < cells
    logs = np.full(len(found), -np.inf)
    rows, found = rows.take(inside), found[inside]
    weights = np.array(rows.weights, np.float64)
    weights /= weights.max(initial=0.0)
    counts = np.ones(len(found)) if rows.counts is None else rows.counts
    together = np.zeros_like(found)
    total, squares = _rest(weights, counts, together), _rest(weights**2, counts, together)
    # The mass that one pseudo-count stands for: the total over Kish's sample size.
    unit = np.divide(squares, total, out=np.ones_like(total), where=total > 0)
    shares = _log_shares(_rest(weights, counts, found), total, unit, prior, cells)
    logs[inside] = shares - log_volumes.take(found)
    return logs


def _log_shares(
    in_cell: Floats, total: Floats, unit: Floats | float, prior: float, cells: int
) -> Floats:
    if not (prior or total.all()):
        raise ValueError("Leaving a row out needs a prior, or at least two rows inside the edges.")
    with np.errstate(divide="ignore"):
        return np.log(in_cell + prior * unit) - np.log(total + prior * unit * cells)


def _rest(amounts: Floats, counts: Floats, groups: Integers) -> Floats:
    """The sum of count · amount over each row's group, less one copy of that row.

    Subtracting a row that is most of its group would leave only rounding, so it is summed apart.
    """
    masses = amounts * counts
    whole = np.bincount(groups, masses)[groups]
    dominates = masses > 0.75 * whole
    others = np.bincount(groups, np.where(dominates, 0.0, masses))[groups]
    return np.where(dominates, others + amounts * (counts - 1), whole - amounts)
