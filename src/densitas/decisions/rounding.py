"""Scoring rounded or tied rows by the probability of their cells, which spikes cannot inflate."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.sorting import sort_with_order
from densitas.core.density import Density, UnanswerableError
from densitas.core.sample import read_sample
from densitas.core.tally import Tally, tally
from densitas.decisions.scoring import score
from densitas.decisions.table import Table
from densitas.kernels.estimate import KernelEstimate

# A difference of two tails that is a smaller share of them than this has lost its digits.
_LEAST_SHARE = 1e-4
# Gauss's rule of three points on [0, 1]. It is trusted if this close to the cell's own point.
_NODES, _LOG_WEIGHTS = 0.5 + 0.15**0.5 * np.array([-1, 0, 1]), np.log([5 / 18, 8 / 18, 5 / 18])
_SMOOTH = 0.02
# A cell whose ends are this close to its point, in logarithms, needs no integral.
_LEVEL = 1e-4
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
        self._tallies = [_exact_tally(values, sample.counts) for values in sample.coordinates]
        self.steps = np.array([_step(seen) for seen in self._tallies])
        spans = sample.high - sample.low + self.steps
        # Of the whole range, in the units of the scores.
        self.log_volume = float(np.log(spans / np.where(self.steps > 0, self.steps, 1.0)).sum())

    def cells(self, table: Table) -> Cells:
        """Off a lattice, a tied value stands for everything nearer to it than to another."""
        low, high = table.values - self.steps / 2, table.values + self.steps / 2
        for at, seen in enumerate(self._tallies):
            if not self.steps[at] and seen.has_ties:
                places = np.searchsorted(seen.values, table.values[:, at])
                ends = np.concatenate([seen.values[:1], seen.values, seen.values[-1:]])
                middles, tied = ends[:-1] / 2 + ends[1:] / 2, seen.counts[places] > 1
                low[tied, at], high[tied, at] = middles[places[tied]], middles[places[tied] + 1]
        return Cells(table, low, high, self.steps)


def _exact_tally(column: Floats, repeats: Floats | None) -> Tally:
    """Only equal values are merged: beside a heavy tail, `tally` takes close ones for equal."""
    values = column.copy()
    order = sort_with_order(values, np.empty_like(values))
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    counts = np.ones(len(values)) if repeats is None else repeats[order]
    if len(starts) < len(values):
        values, counts = values[starts], np.add.reduceat(counts, starts)
    return Tally(values, counts / counts.sum(), counts)


def _step(seen: Tally) -> float:
    values = seen.values
    if values[0] % 1 == 0 and (values == np.round(values)).all() and np.abs(values).max() < 2.0**53:
        divisor = np.gcd.reduce(np.diff(values).astype(np.int64))
        return float(divisor) if len(values) >= _FEWEST_FOR_A_DIVISOR else 1.0
    if not seen.has_ties:
        return 0.0
    # Sorted already, so that the second tally has only noise to merge.
    rising = read_sample(values, counts=seen.counts)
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


def _log_means(density: Density, cells: Cells) -> Floats:
    """In one column. A cell that is very narrow or very far out keeps the value at its point."""
    wide = np.flatnonzero(cells.low < cells.high)
    low, high = cells.low[wide, 0], cells.high[wide, 0]
    if not isinstance(density, KernelEstimate):
        logs = score(density, cells.table)
        if not density.discrete:
            ends = density.logpdf(np.concatenate([low, high])).reshape(2, -1)
            rough = ~((ends < logs[wide] + _LEVEL) & (ends > logs[wide] - _LEVEL)).all(axis=0)
            wide, low, high = wide[rough], low[rough], high[rough]
    else:
        # Its tails take a table of the whole line, so they are kept for cells that need them.
        points = np.append(cells.table.values, low + np.outer(_NODES, high - low))
        logs, inside = np.split(density.logpdf(points), [cells.table.rows])
        inside = inside.reshape(len(_NODES), -1)
        means = np.logaddexp.reduce(inside + _LOG_WEIGHTS[:, None])
        is_slight = np.maximum(means, logs[wide]) + np.log(high - low) < np.log(_LEAST_SHARE)
        rough = ~(is_slight | np.isclose(means, logs[wide], rtol=0, atol=_SMOOTH))
        logs[wide[~rough]] = means[~rough]
        wide, low, high = wide[rough], low[rough], high[rough]
    if len(wide):
        # A whole number on the line between two cells belongs to the upper one.
        ends = np.concatenate([low, high]) - 0.25 * density.discrete
        below, above = density.cdf(ends).reshape(2, -1), density.sf(ends).reshape(2, -1)
        tails = np.where(below[1] <= above[0], below, above[::-1])
        chances = tails[1] - tails[0]
        known = chances > _LEAST_SHARE * tails[1]
        logs[wide[known]] = np.log(chances[known]) - np.log((high - low)[known])
    return logs
