"""Splitting rows for cross-validation, the same way on every call."""

from collections.abc import Iterator

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.decisions.table import Table

_SEED = 20_060_825
# Folds of this many rows come out within about 1% of each other's size by chance alone.
_LARGE_FOLD = 2**14


def _whole(counts: Floats) -> Integers:
    return np.minimum(counts, 2.0**53).astype(np.int64)


def shuffled(rows: int) -> Integers:
    return np.random.default_rng(_SEED).permutation(rows)


def _homes(rows: int, folds: int) -> Integers:
    """A fold for each row. Drawing each alone is several times quicker than shuffling."""
    if rows < _LARGE_FOLD * folds:
        return shuffled(rows) % folds
    return np.random.default_rng(_SEED).integers(folds, size=rows, dtype=np.int32)


def held_out(counts: Floats, folds: int, *, together: bool) -> Iterator[Floats]:
    """For each fold, how many copies of each distinct row it holds.

    Copies stay `together`, or fall independently as separate rows would. Dealing them out evenly
    would make the folds more alike than fresh rows are, and reward overfitting.
    """
    home, rng = _homes(len(counts), folds), np.random.default_rng(_SEED + 1)
    tied = np.flatnonzero((counts > 1) & (not together))
    loose, fixed = _whole(counts[tied] - 1), counts.copy()
    fixed[tied] -= loose
    for fold in range(folds):
        held, drawn = fixed * (home == fold), rng.binomial(loose, 1 / (folds - fold))
        held[tied] += drawn
        loose -= drawn
        yield held


def duplication(counts: Floats) -> int:
    """How many times the whole table was copied: a divisor of every count is not chance."""
    return int(np.gcd.reduce(_whole(counts))) if len(counts) > 1 and counts.min() != 1 else 1


def thinned(table: Table, most: int) -> Table:
    """About `most` distinct rows, or fewer. Each copy is drawn alone, so no common row is lost."""
    if table.rows <= most:
        return table
    unit = duplication(table.repeats)
    copies = table.repeats / unit
    chance = most / np.minimum(copies, table.rows / most).sum()
    drawn = np.random.default_rng(_SEED + 2).binomial(_whole(copies), chance)
    return table.with_counts(drawn.astype(np.float64) * unit)
