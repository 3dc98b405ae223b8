"""Scores that treat fitted and fresh rows alike.

A fitted row lifts the density around itself. So a query that equals one is scored without one
copy of it. To calibrate, each fitted row plays a fresh query: it is left out, and if a twin
remains, the same rule takes that out too.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density
from densitas.decisions.columns import Factor, Product
from densitas.decisions.folds import duplication, shuffled
from densitas.decisions.outlier_default import default_recipe
from densitas.decisions.product import ProductDensity
from densitas.decisions.recipes import Recipe, recipe_for
from densitas.decisions.scoring import score, score_present
from densitas.decisions.table import Table, distinct, equal_rows
from densitas.families.labels import Labels

_FOLDS = 10
_MANY_VALUES = 100
_FEW_SINGLES, _HARDLY_ANY_SINGLES = 0.4, 0.01
# As ratios of gaps between values: one that leaves room for others, and one left by arithmetic.
_SPARSE, _NOISE = 10, 1e-9


class Detector(NamedTuple):
    density: Density
    rows: Floats  # the distinct fitted rows
    levels: tuple[Labels | None, ...]
    scores: Floats  # of those rows, each without one copy
    fills: Floats  # for each column, what a missing value adds to a score
    calibration: Floats  # the scores of the rows as fresh queries, rising
    below: Floats  # the mass before each of them, and last the total


def fit_detector(table: Table, method: Any, rate: float) -> Detector:
    if table.repeats.sum() < 2:
        raise ValueError("X has 1 sample, and leaving a row out needs at least two.")
    if table.weights is not None and _is_scattered(table):
        table = _as_weights(table)
    table = distinct(table)
    if _repeats_by_design(table):
        table = _as_weights(table)
    if method is None:
        table, recipe = default_recipe(table, rate)
    else:
        recipe = recipe_for(method, table)
    density = recipe.fit(table)
    # If the whole table was copied, a row's copies all go with it. But the counts of a few
    # labels, such as 160 and 140, share a divisor by chance or by design.
    unit = duplication(table.repeats) if table.rows > _MANY_VALUES or _is_scattered(table) else 1
    factors, densities = [Factor(range(table.dimension), recipe)], [density]
    if isinstance(recipe, Product) and isinstance(density, ProductDensity):
        factors, densities = recipe.factors, [part.density for part in density.parts]
    once, twice, fills = np.zeros(table.rows), np.zeros(table.rows), np.zeros(table.dimension)
    for (positions, part), fitted in zip(factors, densities, strict=True):
        columns = table.select(positions)
        first, second = _without_copies(part, fitted, columns, unit)
        fills[list(positions)] = _typical_shares(columns, first)
        once, twice = once + first, twice + second
    once, twice = (logs + _filled(table, fills) for logs in (once, twice))
    order = np.argsort(twice)
    below = np.append(0.0, np.cumsum(table.masses[order]))
    below *= table.size / unit / below[-1]
    return Detector(density, table.values, table.levels, once, fills, twice[order], below)


def _as_weights(table: Table) -> Table:
    """For masses that are no repeats: leaving only a part of such a row out would flatter it."""
    return table._replace(weights=table.masses / table.masses.max(), counts=np.ones(table.rows))


def _repeats_by_design(table: Table) -> bool:
    """Whether most of these distinct rows repeat, though chance would leave most of them single.

    Survey weights and joins do that, and then fresh rows are new ones, not further copies.
    """
    singles = np.mean(table.repeats == duplication(table.repeats))
    if singles > _FEW_SINGLES or _as_weights(table).size <= _MANY_VALUES:
        return False
    values = [np.unique(column[~np.isnan(column)]) for column in table.values.T]
    # Coarse columns that depend on each other leave few rows single by chance, but always some.
    room = _MANY_VALUES * table.rows if singles < _HARDLY_ANY_SINGLES else table.rows**3
    return math.prod(map(len, values)) > room or any(map(_is_sparse, values))


def _is_sparse(values: Floats) -> bool:
    """Whether these rising values are many, and yet few of those that their precision allows."""
    if len(values) <= _MANY_VALUES:
        return False
    gaps = np.diff(values)
    gaps = gaps[gaps > _NOISE * gaps.max()]
    return bool(np.median(gaps) > _SPARSE * gaps.min())


def _is_scattered(table: Table) -> bool:
    """Whether the rows are too thinly spread over their columns' values to meet by chance."""
    values = [len(np.unique(column)) for column in table.values.T]
    return max(values) > _MANY_VALUES or math.prod(values) > _MANY_VALUES * table.rows


def _without_copies(
    recipe: Recipe, density: Density, table: Table, unit: int
) -> tuple[Floats, Floats]:
    """Each row's score without `unit` copies of it, and without twice as many."""
    complete, logs = ~np.isnan(table.values).any(axis=1), np.empty((2, table.rows))
    # A row with a missing value had no part in the fit.
    logs[:, ~complete] = score_present(density, table.take(~complete))
    fitted = table.take(complete)
    logs[:, complete] = _left_out(recipe, density, fitted, unit, np.ones(fitted.rows, bool))
    if (tied := fitted.repeats > unit).any() and fitted.repeats.sum() > 2 * unit:
        again = _left_out(recipe, density, fitted, 2 * unit, tied)
        logs[1, np.flatnonzero(complete)[tied]] = again
    return logs[0], logs[1]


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
    complete = ~np.isnan(table.values).any(axis=1) & np.isfinite(logs)
    if not complete.any():
        return np.zeros(table.dimension)
    typical = np.quantile(
        logs[complete], 0.5, weights=table.masses[complete], method="inverted_cdf"
    )
    if table.dimension == 1:
        return np.array([typical])
    values = table.values[complete]
    spreads = np.abs(values - np.median(values, axis=0)).mean(axis=0)
    shares = -np.log(np.where(spreads > 0, spreads, 1.0))
    return shares + (typical - shares.sum()) / table.dimension


def _filled(table: Table, fills: Floats) -> Floats:
    return np.where(np.isnan(table.values), fills, 0.0).sum(axis=1)


def score_rows(detector: Detector, table: Table) -> Floats:
    """The log density of each row, without one copy of it if it was fitted."""
    known = len(detector.rows)
    twins = equal_rows(np.concatenate([detector.rows, table.recoded(detector.levels)])).labels[
        known:
    ]
    logs, fresh = detector.scores.take(twins, mode="clip"), twins >= known
    if fresh.any():
        rest = table if fresh.all() else table.take(fresh)
        logs[fresh] = score(detector.density, rest) + _filled(rest, detector.fills)
    return logs
