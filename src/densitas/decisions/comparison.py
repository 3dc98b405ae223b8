"""`compare`: which model gives rows that it has not seen the highest likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.progress import Progress
from densitas.core.checks import whole_number
from densitas.core.density import Density
from densitas.core.rows import describe_column, read_rows, require_finite
from densitas.decisions.candidates import complexity, default_candidates, read_candidates
from densitas.decisions.columns import varies
from densitas.decisions.folds import held_out, shuffled, without_duplication
from densitas.decisions.reading import read_table, weigh
from densitas.decisions.recipes import Recipe
from densitas.decisions.rounding import log_chances, rounding_steps
from densitas.decisions.table import Table, distinct

_FEWEST_ROWS = 5
# By number of columns: the most distinct rows that are compared on, and enough held-out ones.
_BUDGETS = {1: (2**20, 50_000), 2: (2**18, 20_000)}
_BUDGET_IN_MORE_COLUMNS = (2**15, 5_000)


class Standing(NamedTuple):
    """One candidate's result. Scores are in nats per row."""

    name: str
    score: float  # the mean held-out log-likelihood
    difference: float  # from the top score
    standard_error: float  # of that difference, from each row's pair of scores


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
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be a function of (done, total), not {progress!r}.")
    whole = _read(X, weights, counts)
    most, enough = _BUDGETS.get(whole.dimension, _BUDGET_IN_MORE_COLUMNS)
    table = distinct(whole)
    steps = rounding_steps(table)
    if candidates is None:
        recipes = default_candidates(table, steps)
    else:
        recipes = read_candidates(candidates, table, steps)
    volume = np.log(
        np.where(
            steps > 0,
            np.ptp(table.values, axis=0) / steps.clip(1e-300) + 1,
            np.ptp(table.values, axis=0),
        )
    ).sum()
    if not steps.all():
        table = table._replace(counts=without_duplication(table.repeats))
    table = table if table.rows <= most else table.take(shuffled(table.rows)[:most])
    folds = int(min(folds, table.repeats.sum()))
    deals = held_out(table.repeats, folds, together=False)
    splits = [
        (table.with_counts(table.repeats - held), table.with_counts(held))
        for held in islice(deals, math.ceil(enough * folds / table.rows))
        if held.any()
    ]
    total, report = len(recipes) * len(splits) + 1, progress or (lambda done, total: None)
    report(0, total)
    scores, sizes, skipped = {}, {}, {}
    for number, (name, recipe) in enumerate(recipes.items()):
        try:
            scores[name], sizes[name] = _cross_validate(
                recipe,
                splits,
                steps,
                partial(_report, report, number * len(splits), total),
            )
        except ValueError as error:
            skipped[name] = str(error)
    if not scores:
        reasons = " ".join(f"{name}: {reason}" for name, reason in skipped.items())
        raise ValueError(f"No candidate could be fitted. {reasons}")
    tests = [test for _, test in splits]
    standings = _rank(scores, tests, -volume, table.repeats.sum())
    close = [row.name for row in standings if -row.difference <= row.standard_error]
    best = min(close, key=sizes.__getitem__)
    density = recipes[best].fit(whole)
    report(total, total)
    return Comparison(
        standings, density, best, skipped, steps, float(sum(test.repeats.sum() for test in tests))
    )


def _report(progress: Any, before: int, total: int, done: int) -> None:
    progress(before + done, total)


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


def _cross_validate(
    recipe: Recipe,
    splits: list[tuple[Table, Table]],
    steps: Floats,
    report: Callable[[int], object],
) -> tuple[Floats, tuple[int, float]]:
    """The held-out rows' scores, and the model's complexity."""
    logs = []
    for train, test in splits:
        density = recipe.fit(train)
        if not density._normalized:
            raise ValueError("It does not integrate to 1, so its likelihood ranks nothing.")
        if density.discrete and not steps.all():
            raise ValueError("It gives probabilities, which cannot be ranked against densities.")
        logs.append(log_chances(density, test, steps))
        if np.isposinf(logs[-1]).any():
            raise ValueError("Its density is infinite at one of the rows.")
        report(len(logs))
    return np.concatenate(logs), complexity(density)


def _rank(
    scores: dict[str, Floats], tests: list[Table], log_uniform: float, rows: float
) -> list[Standing]:
    """Every model spends one row's worth of its mass evenly over the range of the data.

    Otherwise one stray row would decide the ranking, and swell every standard error.
    """
    masses = np.concatenate([test.masses for test in tests])
    shares = masses / masses.sum()
    squares = shares**2 / np.concatenate([test.repeats for test in tests])
    floor, kept = log_uniform - math.log(rows + 1), math.log(rows / (rows + 1))
    scores = {name: np.logaddexp(logs + kept, floor) for name, logs in scores.items()}
    means = {name: float((shares * logs).sum()) for name, logs in scores.items()}
    names = sorted(means, key=lambda name: -round(means[name], 10))
    standings = []
    for name in names:
        difference = min(means[name] - means[names[0]], 0.0)
        residuals = scores[name] - scores[names[0]] - difference
        variance = (squares * residuals**2).sum() / max(1 - squares.sum(), 1e-12)
        standings.append(Standing(name, means[name], difference, math.sqrt(variance)))
    return standings
