"""Scoring rounded or tied rows by the probability of their cells, which spikes cannot inflate."""

from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density, UnanswerableError
from densitas.core.rows import require_finite
from densitas.core.sample import read_sample
from densitas.core.tally import tally
from densitas.decisions.scoring import score
from densitas.decisions.table import Table, count_values
from densitas.kernels.estimate import KernelEstimate

# A difference of two tails that is a smaller share of them than this has lost its digits.
_LEAST_SHARE = 1e-4
# Gauss's rule of three points on [0, 1]. It is trusted if this close to the cell's own point.
_NODES, _LOG_WEIGHTS = 0.5 + 0.15**0.5 * np.array([-1, 0, 1]), np.log([5 / 18, 8 / 18, 5 / 18])
_SMOOTH = 0.02
# Simpson's rule is trusted if the logarithm's second difference is smaller than this.
_STRAIGHT = 1e-4
# Fewer distinct whole numbers than this may share a divisor by chance.
_FEWEST_FOR_A_DIVISOR = 4


class Cells(NamedTuple):
    """Rows, and the box that each stands for. It has no width where a value is exact."""

    table: Table
    low: Floats
    high: Floats
    steps: Floats


class Precision:
    """How exact a table's values are. `steps` has what each column is rounded to, or 0."""

    def __init__(self, table: Table) -> None:
        # Only equal values are merged: beside a heavy tail, `tally` takes close ones for equal.
        require_finite(numbers := table.numbers().values, "X", table.columns)
        columns = [count_values(values, table.counts) for values in numbers.T]
        self.steps = np.array([_step(*column) for column in columns])
        self._ties = {at: _ties(*column) for at, column in enumerate(columns) if not self.steps[at]}
        spans = np.array([values[-1] - values[0] for values, _ in columns]) + self.steps
        # Of the whole range, in the units of the scores.
        self.log_volume = float(np.log(spans / np.where(self.steps > 0, self.steps, 1.0)).sum())

    def cells(self, table: Table) -> Cells:
        """Off a lattice, a tied value stands for everything nearer to it than to another."""
        low, high = table.values - self.steps / 2, table.values + self.steps / 2
        for at, (tied, lows, highs) in self._ties.items():
            if len(tied):
                column = table.values[:, at]
                # Rising values hit cache. A single column is usually in order already.
                order = column.argsort() if table.dimension > 1 else np.arange(table.rows)
                places = tied[:-1].searchsorted(rising := column[order])
                found = np.flatnonzero(tied[places] == rising)
                rows, places = order[found], places[found]
                low[rows, at], high[rows, at] = lows[places], highs[places]
        return Cells(table, low, high, self.steps)


def _ties(values: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """The values that repeat, and the points halfway to their neighbours below and above."""
    at = np.flatnonzero(counts > 1)
    tied, below, above = (values.take(at + step, mode="clip") for step in (0, -1, 1))
    return tied, below / 2 + tied / 2, tied / 2 + above / 2


def _step(values: Floats, counts: Floats) -> float:
    if values[0] % 1 == 0 and (values == np.round(values)).all() and np.abs(values).max() < 2.0**53:
        divisor = np.gcd.reduce(np.diff(values).astype(np.int64))
        return float(divisor) if len(values) >= _FEWEST_FOR_A_DIVISOR else 1.0
    if counts.max() <= 1:
        return 0.0
    # Sorted already, so that the tally has only noise to merge.
    rising = read_sample(values, counts=counts)
    rounding = tally(rising).without_atoms().rounding()
    return rounding.step * rounding.is_regular


def log_chances(density: Density, cells: Cells) -> Floats:
    """The mean density over each cell, times the steps: a probability, if all are rounded."""
    table, low, high, steps = cells
    if density.discrete and not steps.all():
        raise ValueError("It gives probabilities, which cannot be ranked against densities.")
    if (density.discrete and (steps == 1).all()) or (low == high).all():
        return score(density, table)
    log_steps = np.log(steps[steps > 0]).sum()
    if table.dimension == 1:
        try:
            return _log_means(density, cells) + log_steps
        except UnanswerableError:
            pass
    # At a random point of each cell, which on average is no higher.
    points = low + np.random.default_rng(0).random(low.shape) * (high - low)
    points = np.round(points) if density.discrete else points
    return score(density, table._replace(values=points)) + log_steps


def _by_simpson(density: Density, points: Floats, low: Floats, high: Floats) -> tuple[Any, Any]:
    """Means over cells, and which to trust: where the logarithm is nearly level and straight."""
    logs = density.logpdf(np.concatenate([low, low / 2 + high / 2, high])).reshape(3, -1)
    with np.errstate(invalid="ignore", over="ignore"):
        before, after = logs[0] - logs[1], logs[2] - logs[1]
        is_level = np.maximum(np.abs(before), np.abs(points - logs[1])) < _SMOOTH
        means = logs[1] + np.log1p((np.expm1(before) + np.expm1(after)) / 6)
        return means, is_level & (np.abs(before + after) < _STRAIGHT)


def _log_means(density: Density, cells: Cells) -> Floats:
    """In one column. A cell that is very narrow or very far out keeps the value at its point.

    Tails are kept for the cells that need them: a kernel estimate's take a table of the whole line.
    """
    wide = np.flatnonzero(cells.low < cells.high)
    low, high = cells.low[wide, 0], cells.high[wide, 0]
    if isinstance(density, KernelEstimate):
        points = np.append(cells.table.values, low + np.outer(_NODES, high - low))
        logs, inside = np.split(density.logpdf(points), [cells.table.rows])
        means = np.logaddexp.reduce(inside.reshape(len(_NODES), -1) + _LOG_WEIGHTS[:, None])
        is_slight = np.maximum(means, logs[wide]) + np.log(high - low) < np.log(_LEAST_SHARE)
        trusted = is_slight | np.isclose(means, logs[wide], rtol=0, atol=_SMOOTH)
    else:
        logs = score(density, cells.table)
        means, trusted = logs[wide], np.zeros(len(wide), bool)
        if not density.discrete:
            means, trusted = _by_simpson(density, means, low, high)
    logs[wide[trusted]] = means[trusted]
    wide, low, high = wide[~trusted], low[~trusted], high[~trusted]
    if len(wide):
        # A whole number on the line between two cells belongs to the upper one.
        ends = np.concatenate([low, high]) - 0.25 * density.discrete
        below, above = density.cdf(ends).reshape(2, -1), density.sf(ends).reshape(2, -1)
        tails = np.where(below[1] <= above[0], below, above[::-1])
        chances = tails[1] - tails[0]
        known = chances > _LEAST_SHARE * tails[1]
        logs[wide[known]] = np.log(chances[known]) - np.log((high - low)[known])
    return logs
