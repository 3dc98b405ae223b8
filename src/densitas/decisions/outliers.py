"""Scores that treat fitted and fresh rows alike.

A fitted row lifts the density around itself. So a query that equals one is scored without one
copy of it. To calibrate, each fitted row plays a fresh query: it is left out, and if a twin
remains, the same rule takes that out too.
"""

from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.sorting import sort_with_order
from densitas.core.density import Density
from densitas.decisions.columns import Factor, Product
from densitas.decisions.folds import shuffled
from densitas.decisions.outlier_default import default_recipe
from densitas.decisions.product import ProductDensity
from densitas.decisions.recipes import Recipe, recipe_for
from densitas.decisions.repeats import as_drawn
from densitas.decisions.scoring import score, score_present
from densitas.decisions.table import Table
from densitas.families.labels import Labels
from densitas.neighbors.distinct import find_rows, hash_rows

_FOLDS = 10
_ROWS_FOR_MEDIANS = 2**15


class Detector(NamedTuple):
    density: Density
    rows: Floats  # the distinct fitted rows
    slots: np.ndarray  # a hash table of them
    levels: tuple[Labels | None, ...]
    scores: Floats  # of those rows, each without one copy
    fills: Floats  # for each column, what a missing value adds to a score
    calibration: Floats  # the scores of the rows as fresh queries, rising
    below: Floats  # the mass before each of them, and last the total


def fit_detector(table: Table, method: Any, rate: float) -> Detector:
    if table.repeats.sum() < 2:
        raise ValueError("X has 1 sample, and leaving a row out needs at least two.")
    table = as_drawn(table)
    if method is None:
        table, recipe = default_recipe(table, rate)
    else:
        recipe = recipe_for(method, table)
    density = recipe.fit(table)
    factors, densities = [Factor(range(table.dimension), recipe)], [density]
    if isinstance(recipe, Product) and isinstance(density, ProductDensity):
        factors, densities = recipe.factors, [part.density for part in density.parts]
    once, twice, fills = np.zeros(table.rows), np.zeros(table.rows), np.zeros(table.dimension)
    for (positions, part), fitted in zip(factors, densities, strict=True):
        columns = table.select(positions)
        first, second = _without_copies(part, fitted, columns)
        fills[list(positions)] = _typical_shares(columns, first)
        once, twice = once + first, twice + second
    filled = _filled(table, fills)
    once, twice = once + filled, twice + filled
    calibration, order = _sorted(twice)
    below = np.append(0.0, np.cumsum(table.masses[order]))
    below *= table.size / below[-1]
    rows = table.values
    return Detector(density, rows, hash_rows(rows), table.levels, once, fills, calibration, below)


def _sorted(logs: Floats) -> tuple[Floats, Integers]:
    """They may be sorted in place."""
    if np.isfinite(logs).all():
        return logs, sort_with_order(logs, np.empty_like(logs))
    return logs[order := logs.argsort()], order


def _without_copies(recipe: Recipe, density: Density, table: Table) -> tuple[Floats, Floats]:
    """Each row's score without one copy of it, and without two."""
    complete, once = table.is_complete(), np.empty(table.rows)
    # A row with a missing value had no part in the fit.
    once[~complete] = score_present(density, table.take(~complete))
    fitted = table.take(complete)
    once[complete] = _left_out(recipe, density, fitted, 1, np.ones(fitted.rows, bool))
    twice = once.copy()
    if (tied := fitted.repeats > 1).any() and fitted.repeats.sum() > 2:
        twice[np.flatnonzero(complete)[tied]] = _left_out(recipe, density, fitted, 2, tied)
    return once, twice


def _left_out(recipe: Recipe, density: Density, table: Table, copies: int, asked: Any) -> Floats:
    """At the `asked` rows: exactly if the recipe can, or from fits that each lack some rows."""
    if (logs := recipe.left_out(density, table, copies)) is not None:
        return logs[asked]
    logs, homes = np.empty(table.rows), shuffled(table.rows) % _FOLDS
    for fold in np.unique(homes[asked]):
        held = homes == fold
        others = table.with_counts(table.repeats - copies * (held & asked))
        try:
            logs[held & asked] = score(recipe.fit(others), table.take(held & asked))
        except ValueError as error:
            raise ValueError(
                f"The density cannot be fitted without some of the {table.repeats.sum():.0f} "
                f"samples, as calibration needs. {error}"
            ) from error
    return logs[asked]


def _typical_shares(table: Table, logs: Floats) -> Floats:
    """The median score, split among the columns so that each share follows its column's unit.

    Were a missing value to add nothing, the unit would decide whether it looks suspicious.
    """
    rows = np.flatnonzero(table.is_complete() & np.isfinite(logs))
    if not len(rows):
        return np.zeros(table.dimension)
    masses = table.masses[rows]
    if len(rows) > _ROWS_FOR_MEDIANS:  # Those at even steps of the mass stand for them all.
        steps = np.linspace(0, (ends := masses.cumsum())[-1], _ROWS_FOR_MEDIANS)
        rows, masses = rows[ends.searchsorted(steps)], np.ones(_ROWS_FOR_MEDIANS)
    order = logs[rows].argsort()
    ends = masses[order].cumsum()
    typical = logs[rows[order[ends.searchsorted(ends[-1] / 2)]]]
    if table.dimension == 1:
        return np.array([typical])
    values = table.values.take(rows, axis=0)
    spreads = np.abs(values - np.sort(values, axis=0)[len(rows) // 2]).mean(axis=0)
    shares = -np.log(np.where(spreads > 0, spreads, 1.0))
    return shares + (typical - shares.sum()) / table.dimension


def _filled(table: Table, fills: Floats) -> Floats | float:
    missing = np.isnan(table.values)
    return np.where(missing, fills, 0.0).sum(axis=1) if missing.any() else 0.0


def score_rows(detector: Detector, table: Table) -> Floats:
    """The log density of each row, without one copy of it if it was fitted."""
    twins = find_rows(detector.rows, detector.slots, table.recoded(detector.levels))
    logs = detector.scores[twins]
    if (fresh := twins < 0).any():
        rest = table.take(fresh)
        logs[fresh] = score(detector.density, rest) + _filled(rest, detector.fills)
    return logs
