"""Rough running times in nanoseconds. Only their ratios matter, and no answer depends on them."""

import math
from typing import NamedTuple

from densitas.neighbors.packing import GROUP
from densitas.neighbors.ranking import SQUARES
from densitas.neighbors.tree_search import leaf_size


class Job(NamedTuple):
    """`calls` calls of `queries` queries, each for k of `rows` points."""

    rows: int
    columns: int
    norm: int
    k: float
    queries: int
    calls: int
    is_count: bool

    def scan_build(self, columns: int) -> float:
        gather = 0 if columns == self.columns else 0.15 * self.columns + columns
        return 90e3 + self.rows * (12 + 1.4 * columns + gather)

    def scan(self, columns: int, survivors: float = 0.0) -> float:
        """`survivors` is the share of points that the sum over `columns` fails to drop."""
        extra = survivors * self.rows * (1 - math.log(survivors or 1)) * (20 + 0.2 * self.columns)
        tiles = self.rows * self._pair(columns) * max(self.queries, 2 * GROUP)
        return self.calls * (tiles + self.queries * (self._ranking(self.rows) + extra))

    def prototype_build(self, prototypes: int) -> float:
        return 400e3 + self.rows * (50 + 2.7 * self.columns + prototypes * self._pair(self.columns))

    def prototype(self, prototypes: int, cells: float, rows: float) -> float:
        """A query visits `cells` cells that hold `rows` points. Few visitors leave tiles empty."""
        waste = min(1 + 0.5 * GROUP * prototypes / (self.queries * cells), 2 * GROUP)
        each = 100 + prototypes * (1.5 + 0.02 * self.columns) + cells * (15 + 0.4 * self.columns)
        each += rows * self._pair(self.columns) * waste
        each += self._ranking(rows) * (0.55 + 0.4 * rows / self.rows)
        return self.calls * (40e3 + self.queries * each)

    def tree_build(self) -> float:
        return 70e3 + self.rows * (14 + 5.5 * self.columns) * math.log2(self.rows + 1) / 17

    def tree_visits(self, dimension: float) -> float:
        """The points in the leaves that touch a ball, where data fill `dimension` dimensions."""
        # Boxes fit less well around data that fill fewer dimensions than they have columns.
        dimension = min(dimension**0.85 * self.columns**0.15, 50.0)
        side = (0.7 * leaf_size(self.columns)) ** (1 / dimension) + 1.05 * self.k ** (1 / dimension)
        return 1 / (side**-dimension + 1 / self.rows)

    def tree(self, visits: float) -> float:
        misses = 1 + min(math.sqrt(self.rows * self.columns / 2.5e6), 2)
        ranking = 0 if self.is_count else 20 * self.k * (1 + min(self.k, 100) / 100)
        each = 150 + ranking + visits * 0.06 * self.columns * misses
        return self.calls * max(self.queries, 2) * each

    def _pair(self, columns: int) -> float:
        return 0.025 + columns * (0.0022 if self.norm == SQUARES else 0.008)

    def _ranking(self, rows: float) -> float:
        """In random order, about k·ln(rows/k) points are for a while among the k nearest."""
        misses = 1 + 0.3 * math.log10(max(self.rows / 1e3, 1)) ** 2
        each = (12 + 0.18 * self.columns) * misses
        if self.is_count:
            return self.k * each
        return self.k * (1 + math.log(max(rows / self.k, 1))) * each * (1 + min(self.k, 150) / 250)
