"""Scoring rounded or tied rows by the probability of their cells, which spikes cannot inflate."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density, UnanswerableError
from densitas.core.tally import Tally, tally
from densitas.decisions.scoring import score
from densitas.decisions.table import Table

# A difference of two tails that is a smaller share of them than this has lost its digits.
_LEAST_SHARE = 1e-4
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
        sample = table.sample()
        self._tallies = [tally(sample, at) for at in range(table.dimension)]
        self.steps = np.array([_step(seen) for seen in self._tallies])
        spans = sample.high - sample.low + self.steps
        # Of the whole range, in the units of the scores.
        self.log_volume = float(np.log(spans / np.where(self.steps > 0, self.steps, 1.0)).sum())

    def cells(self, table: Table) -> Cells:
        """Off a lattice, a tied value stands for everything nearer to it than to another."""
        low, high = table.values - self.steps / 2, table.values + self.steps / 2
        for at, seen in enumerate(self._tallies):
            if not self.steps[at] and seen.has_ties and len(seen.values) > 1:
                places = np.searchsorted(seen.values, table.values[:, at], side="right") - 1
                ends = np.concatenate([seen.values[:1], seen.values, seen.values[-1:]])
                middles, tied = ends[:-1] / 2 + ends[1:] / 2, seen.counts[places] > 1
                low[tied, at], high[tied, at] = middles[places[tied]], middles[places[tied] + 1]
        return Cells(table, low, high, self.steps)


def _step(seen: Tally) -> float:
    values = seen.values
    if (values == np.round(values)).all() and np.abs(values).max() < 2.0**53:
        divisor = np.gcd.reduce(np.diff(values).astype(np.int64))
        return float(divisor) if len(values) >= _FEWEST_FOR_A_DIVISOR else 1.0
    rounding = seen.without_atoms().rounding()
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
            return _log_mean_by_tails(density, cells) + log_steps
        except UnanswerableError:
            pass
    # At a random point of each cell, which on average is no higher.
    points = low + np.random.default_rng(0).random(low.shape) * (high - low)
    points = np.round(points) if density.discrete else points
    return score(density, table._replace(values=points)) + log_steps


def _log_mean_by_tails(density: Density, cells: Cells) -> Floats:
    wide = np.flatnonzero(cells.low < cells.high)
    low, high = cells.low[wide, 0], cells.high[wide, 0]
    # A whole number on the line between two cells belongs to the upper one.
    ends = np.concatenate([low, high]) - 0.25 * density.discrete
    below, above = density.cdf(ends).reshape(2, -1), density.sf(ends).reshape(2, -1)
    tails = np.where(below[1] <= above[0], below, above[::-1])
    chances = tails[1] - tails[0]
    # The other cells are so narrow, or so far out, that their own point describes them better.
    known = chances > _LEAST_SHARE * tails[1]
    logs = np.full(cells.table.rows, np.nan)
    logs[wide[known]] = np.log(chances[known]) - np.log((high - low)[known])
    if (rest := np.isnan(logs)).any():
        logs[rest] = score(density, cells.table.take(rest))
    return logs
