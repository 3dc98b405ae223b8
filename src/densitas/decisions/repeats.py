"""Telling rows that were drawn several times from rows that were weighted or copied.

Both come as counts. But only the first kind says that fresh rows will be copies too, and that
the sample is as large as its counts. Holding out part of a weighted row flatters any fit.
"""

import math

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas.decisions.folds import duplication
from densitas.decisions.table import Table, distinct
from densitas.neighbors.distinct import find_rows, hash_rows

_MANY_VALUES, _FEWEST_ROWS = 100, 30
# Copies matter from this share of the rows. With so few rows single, every count is a weight.
_FEW_COPIES, _FEW_SINGLES = 0.1, 0.4
# This many times the expected number of meetings is still chance, but lone rows never all repeat.
_CHANCE, _NEARLY_ALL = 4, 0.9
_ROWS_ASKED = 512
# As ratios of gaps between values: one that leaves room for others, and one left by arithmetic.
_SPARSE, _NOISE = 10, 1e-9


def as_drawn(table: Table) -> Table:
    """The distinct rows, with the counts that chance explains, and the others as weights."""
    if table.weights is not None and _is_scattered(table):
        table = _as_weights(table, np.ones(table.rows, bool))
    table = distinct(table)
    unit = duplication(table.repeats)
    # The counts of a few labels, such as 160 and 140, share a divisor by chance or by design.
    if unit > 1 and (table.rows > _MANY_VALUES or _is_scattered(table)):
        table = table._replace(counts=table.repeats / unit)
    if not _repeats_by_design(table):
        return table
    counts = table.repeats
    if np.mean(counts == 1) <= _FEW_SINGLES:
        return _as_weights(table, np.ones(table.rows, bool))
    # A weight is shared by many rows. The few that stand far above those are common values.
    usual = np.sort(counts)[-min(table.rows // 20 + 4, _MANY_VALUES)]
    return _as_weights(table, counts <= 2 * usual) if usual > 1 else table


def _as_weights(table: Table, chosen: Booleans) -> Table:
    counts = np.where(chosen, 1.0, table.repeats)
    weights = table.masses / counts
    return table._replace(weights=weights / weights.max(), counts=counts)


def _repeats_by_design(table: Table) -> bool:
    """Whether far more of these distinct rows repeat than their columns' values make likely."""
    if table.rows < _FEWEST_ROWS or table.repeats.sum() < (1 + _FEW_COPIES) * table.rows:
        return False
    ranks, if_independent = np.empty(table.values.shape), table.rows / 2
    for at, column in enumerate(table.values.T):
        values, ranks[:, at], counts = np.unique(column, return_inverse=True, return_counts=True)
        if _is_sparse(values[~np.isnan(values)]):
            return True
        if_independent *= np.square(counts / table.rows).sum()
    if if_independent >= 1:
        return False
    # However the columns depend on each other, rows that meet by chance also just miss by chance.
    asked = np.arange(0, table.rows, table.rows // _ROWS_ASKED + 1)
    alone = asked[~_has_adjacent(_labels_by_size(table, ranks), asked)]
    by_chance = max(_CHANCE * if_independent, 1 - len(alone) / len(asked))
    repeated = int(np.count_nonzero(table.repeats[alone] > 1))
    return len(alone) >= _FEWEST_ROWS and repeated > min(by_chance, _NEARLY_ALL) * len(alone)


def _labels_by_size(table: Table, ranks: Floats) -> Floats:
    """Rank labels by their rows, in place, so that their names do not say which are adjacent."""
    labelled = [at for at, levels in enumerate(table.levels) if levels is not None]
    places = np.delete(ranks, labelled, axis=1).sum(axis=1)
    for at in labelled:
        codes = ranks[:, at].astype(np.int64)
        order = np.lexsort([np.bincount(codes, places), np.bincount(codes, table.repeats)])
        ranks[:, at] = order.argsort()[codes]
    return ranks


def _has_adjacent(ranks: Floats, asked: Integers) -> Booleans:
    """For some rows, whether another is one step away in one column.

    A row's code is a random linear function of it, modulo 2⁶⁴, so a step is one addition.
    """
    steps = np.random.default_rng(0).integers(2**64, size=ranks.shape[1], dtype=np.uint64)
    codes = ranks.astype(np.uint64) @ steps
    slots, some = hash_rows(known := _halves(codes)), codes[asked]
    found = np.zeros(len(asked), bool)
    for step in np.concatenate([steps, -steps]):
        found |= find_rows(known, slots, _halves(some + step)) >= 0
    return found


def _halves(codes: NDArray[np.uint64]) -> Floats:
    """Each code as a row of two floats, which hold it exactly."""
    return codes.view(np.uint32).reshape(-1, 2).astype(np.float64)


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
