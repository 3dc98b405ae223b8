"""A table as its distinct points: where the density, the vote and the reductions all start."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats, Integers
from densitas.core.rows import Columns, Rows
from densitas.neighbors.distinct import Groups, group_equal_rows
from densitas.neighbors.metrics import MetricChoice, Table
from densitas.neighbors.search import Search
from densitas.neighbors.tables import own_table, query_table


class Places(NamedTuple):
    """`groups` maps the rows of positive mass, whose `positions` in X are given, to the points."""

    search: Search
    groups: Groups
    positions: Integers
    columns: Columns

    @property
    def rows(self) -> Table:
        return self.search.table.take(self.groups.labels, axis=0)

    @property
    def repeats(self) -> Groups | None:
        """The groups, unless each row is the point of the same number."""
        return None if len(self.groups.labels) == len(self.search.table) else self.groups

    def read_queries(self, data: Data, name: str = "Q") -> Floats:
        return query_table(data, self.search.metric, self.search.table.shape[1], self.columns, name)

    def totals(self, amounts: Floats | None) -> Floats:
        """Each point's sum of an amount for each row. None stands for ones."""
        return np.bincount(self.groups.labels, amounts).astype(np.float64)


def find_places(
    rows: Rows, choice: MetricChoice, masses: Floats | None = None, size: float | None = None
) -> Places:
    """`size` is the sample size that `masses` amount to."""
    kept = None if masses is None or masses.all() else masses > 0
    table, unit = own_table(rows.values, rows.columns, choice.name == "cosine", kept)
    positions = np.arange(len(table)) if kept is None else np.flatnonzero(kept)
    metric = choice.fit(
        table, unit, None if masses is None else masses[positions], size or len(table)
    )
    groups = group_equal_rows(table)
    distinct = table if len(groups.starts) > len(table) else table.take(groups.firsts, axis=0)
    return Places(Search(distinct, metric), groups, positions, rows.columns)


def points_per_row(amounts: Floats) -> float:
    """How many points, holding these `amounts` of rows, a search should first ask for per row."""
    return min(2 / float(amounts.mean()), 1.0 if amounts.min() >= 1 else 1.5)
