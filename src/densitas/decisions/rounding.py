"""Scoring rounded rows by the probability of their cells, which no spike can raise above 1."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density, UnanswerableError
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.decisions.product import score
from densitas.decisions.table import Table

_ROWS_TALLIED = 2**16
# A difference of two tails that is a smaller share of them than this has lost its digits.
_LEAST_SHARE = 1e-4


def rounding_steps(table: Table) -> Floats:
    """The width of the cell that a value stands for in each column, or 0."""
    some, steps = thin(table.sample(), _ROWS_TALLIED), np.zeros(table.dimension)
    for at, values in enumerate(table.values.T):
        if (values == np.round(values)).all() and np.abs(values).max() < 2.0**53:
            steps[at] = max(np.gcd.reduce((values - values[0]).astype(np.int64)), 1)
            # Counts with a gap or two are counts still, but whole tens are rounded to tens.
            steps[at] = steps[at] if len(np.unique(values[:_ROWS_TALLIED])) > 3 else 1.0
        elif len((seen := tally(some, at)).values) > 1:
            rounding = seen.without_atoms().rounding()
            steps[at] = rounding.step * rounding.is_regular
    return steps


def log_chances(density: Density, table: Table, steps: Floats) -> Floats:
    """The log probability of each row's cell, times the density in columns that have no step."""
    if not steps.any():
        return score(density, table)
    if density.discrete and (steps == 1).all():
        return score(density, table)
    if table.dimension == 1:
        try:
            return _log_interval(density, table, steps[0])
        except UnanswerableError:
            pass
    # At a random point of each cell. On average that is at most the cell's log probability.
    nudges = (np.random.default_rng(0).random(table.values.shape) - 0.5) * steps
    moved = table._replace(values=table.values + nudges * (not density.discrete))
    return score(density, moved) + np.log(steps[steps > 0]).sum() * (not density.discrete)


def _log_interval(density: Density, table: Table, step: float) -> Floats:
    values = table.values[:, 0]
    # Off the half step, where a whole number would count in two cells or in none.
    ends = np.concatenate([values - step / 2, values + step / 2]) - 0.25 * density.discrete
    below, above = density.cdf(ends).reshape(2, -1), density.sf(ends).reshape(2, -1)
    tails = np.where(below[1] <= above[0], below, above[::-1])
    chances = tails[1] - tails[0]
    # A cell so narrow, or so far out, that its middle describes it better.
    is_lost = ~(chances > _LEAST_SHARE * tails[1])
    logs = np.log(np.where(is_lost, 1.0, chances))
    if is_lost.any():
        logs[is_lost] = score(density, table.take(is_lost)) + np.log(step)
    return logs
