"""Tables in which numbers, labels and missing values may stand side by side."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.sorting import sort, sort_with_order
from densitas.core.rows import Columns, Rows, describe_column, require_finite
from densitas.core.sample import Sample, read_sample
from densitas.core.tally_scans import merge_equal
from densitas.families.labels import Labels, are_missing, as_labels, encode, locate
from densitas.neighbors.distinct import Groups, group_by, group_equal_rows

# More rows than this are subsampled by every automatic choice, so their order is left alone.
_MOST_ROWS_SORTED = 2**15


class Table(NamedTuple):
    """Rows and their masses. Nothing may write to `values`, which may be the caller's memory."""

    values: Floats  # N × D; NaN is missing, and a column of labels holds positions in its levels
    levels: tuple[Labels | None, ...]  # None for a column of numbers
    whole: tuple[bool, ...]  # whether each column came with an integer type
    columns: Columns
    weights: Floats | None = None
    counts: Floats | None = None

    @property
    def rows(self) -> int:
        return len(self.values)

    @property
    def dimension(self) -> int:
        return len(self.levels)

    @property
    def repeats(self) -> Floats:
        return np.ones(self.rows) if self.counts is None else self.counts

    @property
    def masses(self) -> Floats:
        return self.repeats if self.weights is None else self.repeats * self.weights

    @property
    def size(self) -> float:
        """The number of rows, counts included; with weights, Kish's effective number."""
        masses = self.masses
        if self.weights is None or not self.rows:
            return float(masses.sum())
        return float(masses.sum() ** 2 / (masses * self.weights).sum())

    @property
    def counts_if_any(self) -> Floats | None:
        """None if they are all 1, which lets a fit take its faster path."""
        return None if self.counts is None or (self.counts == 1).all() else self.counts

    def take(self, rows: Any) -> "Table":
        """Some rows, by position or by mask."""
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        weights, counts = (None if each is None else each[rows] for each in self[4:])
        return self._replace(values=self.values.take(rows, axis=0), weights=weights, counts=counts)

    def with_counts(self, counts: Floats) -> "Table":
        """Each row that many times, and not at all for 0."""
        return self._replace(counts=counts).take(counts > 0)

    def select(self, positions: Sequence[int]) -> "Table":
        """Some columns, in the order given."""
        if list(positions) == list(range(self.dimension)):
            return self
        levels, whole, columns = (
            each and tuple(each[at] for at in positions) for each in self[1:4]
        )
        return Table(self.values.take(positions, axis=1), levels, whole, columns, *self[4:])  # type: ignore[arg-type]

    def is_complete(self) -> Booleans:
        """For each row, whether it misses no value."""
        missing = np.isnan(self.values)
        return np.asarray(~missing.any(axis=1)) if missing.any() else np.ones(self.rows, bool)

    def complete(self) -> "Table":
        return self.take(self.is_complete())

    def cells(self) -> Any:
        """The only column's numbers or labels. None may be missing."""
        require_finite(self.values, "X", self.columns)
        (levels,), values = self.levels, self.values[:, 0]
        return values if levels is None else levels[values.astype(np.int64)]

    def numbers(self) -> Rows:
        """The values for a density of numbers. Labels that are numbers stand for themselves."""
        values = self.values
        for at, levels in enumerate(self.levels):
            if levels is None:
                continue
            if len(levels) and levels.dtype.kind not in "fiub":
                raise TypeError(
                    f"X, {describe_column(at, self.columns)}, holds labels such as {levels[0]!r}, "
                    "but its density is one of numbers. IndependentDensity takes both."
                )
            values = values.copy() if values is self.values else values
            values[:, at] = _look_up(levels.astype(np.float64), values[:, at])
        return Rows(values, self.columns)

    def sample(self) -> Sample:
        return read_sample(self.numbers(), self.weights, self.counts_if_any)

    def recoded(self, levels: tuple[Labels | None, ...]) -> Floats:
        """The values in terms of another table's levels. A label that it lacks is −1."""
        values = self.values.copy()
        for at, (mine, theirs) in enumerate(zip(self.levels, levels, strict=True)):
            if theirs is not None:
                codes, mine = code_labels(values[:, at]) if mine is None else (values[:, at], mine)
                values[:, at] = _look_up(locate(mine, theirs).astype(np.float64), codes)
            elif mine is not None:
                values[:, at] = self.select([at]).numbers().values[:, 0]
        return values


def equal_rows(values: Floats) -> Groups:
    """Groups of identical rows, in which a missing value equals another."""
    return group_equal_rows(np.require(values, requirements=["C", "W"]))


def distinct(table: Table) -> Table:
    """Each row once, with its count, in an order that does not depend on the caller's."""
    if table.dimension == 1 and table.counts is None and table.weights is None:
        # A sort is quicker than hashing here, and spares the fits their own.
        values, counts = count_values(table.values[:, 0])
        return table._replace(values=values[:, None], counts=counts)
    groups = equal_rows(table.values)
    counts = np.bincount(groups.labels, table.counts).astype(np.float64, copy=False)
    weights = None if table.weights is None else np.bincount(groups.labels, table.masses) / counts
    merged = table._replace(
        values=table.values.take(groups.firsts, axis=0), weights=weights, counts=counts
    )
    if merged.rows > _MOST_ROWS_SORTED:
        return merged
    # Numbers decide first, since the order of labels depends on their names.
    keys = sorted(range(table.dimension), key=lambda at: table.levels[at] is not None)
    return merged.take(np.lexsort(merged.values.T[keys[::-1]]))


def count_values(column: Floats, repeats: Floats | None = None) -> tuple[Floats, Floats]:
    """The rising distinct values, and how many rows have each. Missing ones come last, as one."""
    if (missing := np.isnan(column)).any():
        counts = np.ones(len(column)) if repeats is None else repeats
        values, present = count_values(column[~missing], counts[~missing])
        return np.append(values, np.nan), np.append(present, counts[missing].sum())
    if (column[1:] > column[:-1]).all():
        return column, np.ones(len(column)) if repeats is None else repeats
    values, counts = column.copy(), np.empty(len(column))
    if repeats is None:
        sort(values, counts)
        counts.fill(1.0)
    else:
        repeats.take(sort_with_order(values, counts), out=counts, mode="clip")
    kept = merge_equal(values, counts, counts)[0] if (values[1:] == values[:-1]).any() else None
    return values[:kept], counts[:kept]


def split(table: Table, codes: Integers, count: int) -> list[Table]:
    """The rows of each code from 0 to `count` − 1."""
    _, starts, members = group_by(codes, count)
    return [table.take(members[start:stop]) for start, stop in pairwise(starts.tolist())]


def code_labels(cells: Any) -> tuple[Floats, Labels]:
    """Each cell's position among the labels that occur, or NaN, and those labels."""
    codes, labels = encode(cells, "X", allow_missing=True)
    kept = ~are_missing(labels) & (np.bincount(codes, minlength=len(labels)) > 0)
    positions = np.where(kept, np.cumsum(kept) - 1.0, np.nan)
    return positions[codes], as_labels(labels[kept].tolist())


def _look_up(entries: Floats, codes: Floats) -> Floats:
    """`entries[codes]`, and NaN where a code is."""
    positions: Integers = np.where(np.isnan(codes), -1, codes).astype(np.int64)
    return np.append(entries, np.nan)[positions]
