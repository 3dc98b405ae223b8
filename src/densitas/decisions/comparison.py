"""`compare`: which model gives rows that it has not seen the highest likelihood."""

import math
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.progress import Progress, check_progress
from densitas.core.checks import whole_number
from densitas.core.density import Density
from densitas.core.rows import describe_column, read_rows, require_finite
from densitas.decisions.candidates import complexity, default_candidates, read_candidates
from densitas.decisions.columns import varies
from densitas.decisions.folds import duplication, held_out, thinned
from densitas.decisions.ranking import Standing, rank, simplest_good
from densitas.decisions.reading import read_table, weigh
from densitas.decisions.rounding import Cells, Precision, log_chances
from densitas.decisions.table import Table, distinct

_FEWEST_ROWS = 5
# By number of columns: the most distinct rows that are compared on, and enough held-out ones.
_BUDGETS = {1: (2**20, 50_000), 2: (2**18, 20_000)}
_BUDGET_IN_MORE_COLUMNS = (2**15, 5_000)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    table : list of (name, score, difference, standard_error)
        Highest score first. `pandas.DataFrame(table)` and `polars.DataFrame(table)` take it.
    best : density
        The simplest candidate within one standard error of the top, fitted to all the rows.
    best_name : str
    skipped : dict
        For each candidate that could not be fitted or scored, the reason.
    steps : array
        What each column is rounded to, or 0. Scores are then of cells of that size.
    held_out : float
        The number of rows that were scored.
    """

    table: list[Standing]
    best: Density
    best_name: str
    skipped: dict[str, str]
    steps: Floats
    held_out: float

    def __repr__(self) -> str:
        width = max(len(name) for name in ["candidate", *(row.name for row in self.table)])
        lines = [f"{'candidate':{width}}      score  difference  standard error"]
        for name, score, difference, error in self.table:
            mark = "  best" * (name == self.best_name)
            lines.append(f"{name:{width}} {score:10.4f} {difference:11.4f} {error:15.4f}{mark}")
        lines += [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()]
        return "\n".join(lines)


def compare(
    X: Data,
    candidates: Any = None,
    *,
    weights: Data = None,
    counts: Data = None,
    folds: int = 5,
    progress: Progress = None,
) -> Comparison:
    """Rank models of the rows of `X` by their log-likelihood on held-out rows.

    Parameters
    ----------
    X : list, array, data frame or series
        One point in each row. A flat array is one column.
    candidates : list, or dict by name, optional
        Families, density estimators, names from the default table, or functions like `kde` that
        take rows, `weights` and `counts`. The default is the families that suit the rows'
        support, a histogram, and plain, bounded and adaptive kernel estimates.
    weights, counts : array, optional
        Relative weights of the rows, and how many times each occurred.
    folds : int
        Of a large table, only as many are scored as give enough rows.
    progress : function, optional
        Called as `progress(done, total)` at the start and after each fit.

    Examples
    --------
    >>> import densitas as ds
    >>> waits = ds.Exponential(rate=0.5).sample(500, rng=0)
    >>> result = ds.compare(waits, [ds.Normal, ds.Exponential, ds.Gamma, "kernel"])
    >>> result.best_name, result.table[-1].name
    ('Exponential', 'Normal')
    """
    folds = whole_number(folds, "folds", least=2)
    check_progress(progress)
    whole = _read(X, weights, counts)
    table = distinct(whole)
    precision = Precision(table)
    if candidates is None:
        recipes = default_candidates(table, precision.steps)
    else:
        recipes = read_candidates(candidates, table, precision.steps)
    if not precision.steps.all():
        table = table._replace(counts=table.repeats / duplication(table.repeats))
    splits = [(train, precision.cells(test)) for train, test in _splits(table, folds)]
    total, report = len(recipes) * len(splits) + 1, progress or (lambda done, total: None)
    scores: dict[str, list[Floats]] = {name: [] for name in recipes}
    complexities, skipped = {}, {}
    for done, (name, (train, cells)) in enumerate(product(recipes, splits)):
        report(done, total)
        if name in skipped:
            continue
        try:
            density = recipes[name].fit(train)
            scores[name].append(_held_out_scores(density, cells))
            complexities[name] = complexity(density)
        except ValueError as error:
            skipped[name] = str(error)
    if len(skipped) == len(recipes):
        reasons = " ".join(f"{name}: {reason}" for name, reason in skipped.items())
        raise ValueError(f"No candidate could be fitted. {reasons}")
    report(total - 1, total)
    tests, rows = [cells.table for _, cells in splits], table.repeats.sum()
    joined = {name: np.concatenate(logs) for name, logs in scores.items() if name not in skipped}
    standings = rank(joined, tests, precision.log_volume, rows)
    best = simplest_good(standings, complexities, rows)
    density, scored = recipes[best].fit(whole), float(sum(test.repeats.sum() for test in tests))
    report(total, total)
    return Comparison(standings, density, best, skipped, precision.steps, scored)


def _read(X: Data, weights: Data, counts: Data) -> Table:
    table = weigh(read_table(rows := read_rows(X)), weights, counts)
    if np.isnan(table.values).any():
        require_finite(rows.values, "X", rows.columns)
    if (size := table.repeats.sum()) < _FEWEST_ROWS:
        raise ValueError(f"compare needs at least {_FEWEST_ROWS} rows, but X has {size:.0f}.")
    for at, values in enumerate(table.values.T):
        if not varies(values):
            raise ValueError(
                f"X has no spread in {describe_column(at, table.columns)}, so the narrowest model "
                "would always win. Leave that column out."
            )
    return table


def _splits(table: Table, folds: int) -> list[tuple[Table, Table]]:
    """The rows outside and inside each fold, for as many folds as give enough rows inside."""
    most, enough = _BUDGETS.get(table.dimension, _BUDGET_IN_MORE_COLUMNS)
    table = thinned(table, most)
    folds = int(min(folds, table.repeats.sum()))
    deals = held_out(table.repeats, folds, together=False)
    return [
        (table.with_counts(table.repeats - held), table.with_counts(held))
        for held in islice(deals, math.ceil(enough * folds / table.rows))
        if held.any()
    ]


def _held_out_scores(density: Density, cells: Cells) -> Floats:
    if not isinstance(density, Density):
        raise TypeError(f"A function among the candidates must return a density, not {density!r}.")
    if not density._normalized:
        raise ValueError("It does not integrate to 1, so its likelihood ranks nothing.")
    if not ((logs := log_chances(density, cells)) < np.inf).all():
        raise ValueError("Its density is infinite or undefined at one of the rows.")
    return logs
