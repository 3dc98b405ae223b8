"""Rough running times in nanoseconds. Only their ratios matter, and no answer depends on them."""

import math
from typing import NamedTuple

from densitas.neighbors.packing import GROUP
from densitas.neighbors.pilot import SAMPLE_SIZE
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
        return 65e3 + self.rows * (17 + 1.4 * columns + gather)

    def scan(self, columns: int, survivors: float = 0.0) -> float:
        """`survivors` is the share of points that the sum over `columns` fails to drop."""
        extra = survivors * self.rows * (1 - math.log(survivors or 1)) * (25 + 0.3 * self.columns)
        tiles = self.rows * self._pair(columns) * max(self.queries, 2 * GROUP)
        return self._called(50e3, tiles + self.queries * (self._ranking(self.rows) + extra))

    def prototype_build(self, prototypes: int) -> float:
        return 270e3 + self.rows * (80 + 2.7 * self.columns + prototypes * self._pair(self.columns))

    def prototype(self, prototypes: int, cells: float, rows: float) -> float:
        """A query visits `cells` cells that hold `rows` points. Few visitors leave tiles empty."""
        waste = min(1 + 0.5 * GROUP * prototypes / (self.queries * cells), 2 * GROUP)
        each = 50 + prototypes * (4 + 0.13 * self.columns) + cells * (10 + 0.6 * self.columns)
        each += rows * self._pair(self.columns) * waste
        each += self._ranking(rows) * (0.75 + 0.1 * rows / self.rows)
        return self._called(90e3, self.queries * each)

    def tree_build(self) -> float:
        levels = max(math.log2(self.rows / 64), 1)
        each = 1.5 * self.columns + levels * (1.3 + 0.6 * self.columns)
        return 20e3 + self.rows * each + min(0.3 * self.rows * each, 230e3)

    def tree_visits(self, dimension: float) -> float:
        """The points in the leaves that touch a ball, where data fill `dimension` dimensions."""
        # Boxes fit less well around data that fill fewer dimensions than they have columns.
        dimension = min(dimension**0.85 * self.columns**0.15, 50.0)
        side = (0.7 * leaf_size(self.rows, self.columns)) ** (1 / dimension) + 1.05 * self.k ** (
            1 / dimension
        )
        return 1 / (side**-dimension + 1 / self.rows)

    def tree(self, visits: float) -> float:
        misses = min(math.sqrt(self.rows * self.columns / 2.5e6), 2)
        each = 30 + 3.6 * self.columns + visits * (0.2 + self.columns * (0.045 + 0.1 * misses))
        if not self.is_count:
            each += self.k * (3 * math.log(max(visits / self.k, 3)) + 0.36 * min(self.k, 100))
        return self._called(20e3, self.queries * each)

    def look(self, queries: int) -> float:
        """A pilot with that many queries."""
        return 80e3 + min(self.rows, SAMPLE_SIZE) * (
            2 * self.columns + queries * (8 + 0.1 * self.columns)
        )

    def _called(self, fixed: float, work: float) -> float:
        """Work is priced as shared between threads, which short work is not."""
        return self.calls * (fixed + work + min(work, 300e3))

    def _pair(self, columns: int) -> float:
        return 0.045 + columns * (0.0057 if self.norm == SQUARES else 0.018)

    def _ranking(self, rows: float) -> float:
        """In random order, about k·ln(rows/k) points are for a while among the k nearest."""
        each = 9 + 0.3 * self.columns + 2.5 * math.log10(max(self.rows / 1e3, 1)) ** 2
        if self.is_count:
            return self.k * each
        return self.k * (1 + math.log(max(rows / self.k, 1))) * (each + 0.25 * min(self.k, 100))
