"""The density that a column gets from its type, and products of such recipes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.checks import one_of
from densitas.core.columns import column_positions
from densitas.core.density import Density
from densitas.core.rows import describe_column
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.decisions.counts import fit_counts
from densitas.decisions.product import ProductDensity
from densitas.decisions.recipes import Recipe, kernel_left_out, recipe_for
from densitas.decisions.table import Table, code_labels
from densitas.families.categorical import Categorical
from densitas.kernels.bandwidth import select_bandwidth
from densitas.kernels.fit import kde

# All the labels that were never seen count together as this much of a row.
_UNSEEN = 0.5
# A class's bandwidth leans on the whole column's as on this many rows.
_PRIOR_ROWS = 4
_ROWS_FOR_ROUNDING = 2**14
# Whole numbers with a wider range are as good as continuous.
_WIDEST_COUNTS = 2**14
# The share of the rows that columns may leave incomplete and still be modelled together.
_MOST_MISSING = 0.2
_ROUNDING = 2.0**-51


class Shares(Recipe):
    """Each label's share of the rows, leaning on its share of the whole column.

    Unseen labels have one probability in every fit, so they speak for no class.
    """

    def __init__(self, column: Table) -> None:
        codes, self.labels = code_labels(column.cells())
        masses = np.bincount(codes.astype(np.int64), _in_rows(column), len(self.labels))
        self.size, self.pooled = masses.sum(), masses / masses.sum()

    def fit(self, table: Table) -> Density:
        masses = np.bincount(self._codes(table), _in_rows(table), len(self.labels))
        masses = masses + len(self.labels) * self.pooled
        seen = self.size / (self.size + _UNSEEN)
        shares = np.append(masses / masses.sum() * seen, _UNSEEN / (self.size + _UNSEEN))
        return Categorical(shares, [*self.labels.tolist(), None])

    def left_out(self, density: Density, table: Table, copies: int) -> Floats:
        """On the whole column, where leaning changes nothing. A label with no rows is unseen."""
        codes, masses = self._codes(table), _in_rows(table)
        removed = masses * np.minimum(copies / table.repeats, 1.0)
        rest = np.bincount(codes, masses)[codes] - removed
        rest[rest <= 1e-9 * removed] = _UNSEEN
        return np.log(rest / (self.size - removed + _UNSEEN))

    def _codes(self, table: Table) -> Integers:
        return table.recoded((self.labels,))[:, 0].astype(np.int64)


class Smooth(Recipe):
    """A kernel estimate of one column that varies. It fits any of its rows, even a single one."""

    def __init__(self, column: Table) -> None:
        sample = column.sample()
        self.size, self.width = sample.size, select_bandwidth("auto", sample).scales[0]
        self.counts = column.whole[0] and sample.high[0] - sample.low[0] <= _WIDEST_COUNTS
        self.bounds = (-0.5, None) if self.counts and sample.low[0] >= 0 else None
        self.column = column

    @cached_property
    def narrowest(self) -> float:
        seen = tally(thin(self.column.sample(), _ROWS_FOR_ROUNDING))
        return seen.without_atoms().rounding().narrowest

    def fit(self, table: Table) -> Density:
        table = table if table.rows else self.column
        width, is_whole = self.width, table.weights is None and table.size == self.size
        if not is_whole and (sample := table.sample()).size < self.size:
            width *= (self.size / sample.size) ** 0.2
            if varies(table.values[:, 0]):
                own = select_bandwidth("auto", sample).scales[0]
                trust = sample.size / (sample.size + _PRIOR_ROWS)
                width = np.hypot(trust**0.5 * own, (1 - trust) ** 0.5 * width)
            else:
                # The next row differs with a chance of about one in the number so far.
                width = self.width * (_PRIOR_ROWS / (sample.size + _PRIOR_ROWS)) ** 0.5
            width = max(width, self.narrowest)
        if self.counts:
            return fit_counts(table, width, self.bounds)
        return kde(table.numbers(), width, weights=table.weights, counts=table.counts_if_any)

    def left_out(self, density: Any, table: Table, copies: int) -> Floats:
        if not self.counts:
            return kernel_left_out(density, copies)
        places = np.searchsorted(density.smooth.data[:, 0], table.values[:, 0])
        return kernel_left_out(density.smooth, copies)[places] - density.log_total


class Factor(NamedTuple):
    positions: Sequence[int]
    recipe: Recipe


class Product(Recipe):
    """Each factor is fitted to the rows that have all of its columns."""

    def __init__(self, factors: list[Factor]) -> None:
        self.factors = sorted(factors, key=lambda factor: min(factor.positions))

    def fit(self, table: Table) -> ProductDensity:
        parts = []
        for positions, recipe in self.factors:
            try:
                parts.append((positions, recipe.fit(table.select(positions).complete())))
            except ValueError as error:
                names = " and ".join(describe_column(at, table.columns) for at in positions[:3])
                raise ValueError(f"In {names}{', …' * (len(positions) > 3)}: {error}") from error
        return ProductDensity(parts, table.columns)


def product_recipe(table: Table, given: Any, rest: Any) -> Product:
    """`given` maps columns, or tuples of them, to estimators. `rest` is for each other column."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"densities must be a dict of estimators by column, not {given!r}.")
    methods = [
        (column_positions(key, table.dimension, table.columns, "densities"), method)
        for key, method in (given or {}).items()
    ]
    taken = [at for positions, _ in methods for at in positions]
    if twice := [at for at in taken if taken.count(at) > 1]:
        raise ValueError(f"densities has {describe_column(twice[0], table.columns)} twice.")
    methods += [([at], rest) for at in range(table.dimension) if at not in taken]
    factors = []
    for positions, method in methods:
        if not isinstance(method, str):
            recipe = recipe_for(method, table.select(positions), "Each of densities, and rest,")
            factors.append(Factor(positions, recipe))
        elif one_of(method, "A density given by name", ["auto", "categorical"]) == "auto":
            factors += [automatic(table, at) for at in positions]
        else:
            factors += [Factor([at], Shares(_present(table, at))) for at in positions]
    return Product(factors)


def automatic(table: Table, at: int) -> Factor:
    """Labels, flags and constants get their shares; counts and other numbers, kernels."""
    column = _present(table, at)
    values = column.values[:, 0]
    is_flag = column.whole[0] and values.min() == 0 and values.max() == 1
    if column.levels[0] is not None or is_flag or values.min() == values.max():
        return Factor([at], Shares(column))
    return Factor([at], Smooth(column) if varies(values) else Level(column))


class Level(Recipe):
    """For a column that differs only by the noise of arithmetic: one kernel, whatever the rows."""

    def __init__(self, column: Table) -> None:
        value = float(column.values.max())
        self.density = kde([value], 2.0**20 * _ROUNDING * abs(value))

    def fit(self, table: Table) -> Density:
        return self.density

    def left_out(self, density: Density, table: Table, copies: int) -> Floats:
        return density.logpdf(table.values)


def well_filled_columns(table: Table) -> list[int]:
    """The numeric columns that vary and miss few values."""
    masses, chosen = table.masses, []
    for at, values in enumerate(table.values.T):
        missing = np.isnan(values)
        if table.levels[at] is None and masses[missing].sum() <= _MOST_MISSING * masses.sum():
            chosen += [at] * varies(values[~missing])
    return chosen


def joint_columns(table: Table) -> list[int]:
    """As many of those as leave most rows complete, and vary in the complete rows."""
    missing, masses, candidates = np.isnan(table.values), table.masses, well_filled_columns(table)
    if not missing.any():
        return candidates
    chosen, incomplete = [], np.zeros(table.rows, bool)
    for at in sorted(candidates, key=lambda at: masses[missing[:, at]].sum()):
        if masses[incomplete | missing[:, at]].sum() > _MOST_MISSING * masses.sum():
            break
        chosen.append(at)
        incomplete |= missing[:, at]
    return sorted(at for at in chosen if varies(table.values[~incomplete, at]))


def varies(values: Floats) -> bool:
    """Whether the values differ by more than 0.3 does from 0.1 + 0.2."""
    low, high = values.min(), values.max()
    return bool(high - low > _ROUNDING * max(-low, high))


def _present(table: Table, at: int) -> Table:
    if not (column := table.select([at]).complete()).rows:
        raise ValueError(f"X has no value in {describe_column(at, table.columns)}. Leave it out.")
    return column


def _in_rows(table: Table) -> Floats:
    """Masses that add up to the sample size."""
    masses = table.masses
    return masses * (table.size / masses.sum()) if table.rows else masses
