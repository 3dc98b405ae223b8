"""Batches of queries through whichever method suits them, each handed on while still in cache."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple, TypeAlias

import numpy as np

from densitas._compute.absent import NO_FLOATS, NO_INTEGERS
from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.progress import map_queries
from densitas.neighbors.collecting import Found, in_order, new_found, reset
from densitas.neighbors.distinct import sample_positions
from densitas.neighbors.metrics import Metric, Table
from densitas.neighbors.planner import Planner
from densitas.neighbors.prototypes import Probing, PrototypeSearcher
from densitas.neighbors.searcher import Points, Searcher

# Called from any thread with the positions of some queries, and what was found for them.
Consumer: TypeAlias = Callable[[Integers, Found], object]

SLOTS_PER_BATCH = 2**18


class Settings(NamedTuple):
    method: str = "auto"
    recall: float = 1.0
    prototypes: int | None = None
    probes: int | None = None

    @property
    def is_exact(self) -> bool:
        return self.recall == 1 and self.probes is None


class Search:
    """Points under a metric. A method's structure is built when first used, and never pickled."""

    def __init__(
        self,
        table: Table,
        metric: Metric,
        copies: Integers = NO_INTEGERS,
        settings: Settings = Settings(),  # noqa: B008 (it is immutable)
    ) -> None:
        self.table, self.metric, self.settings = table, metric, settings
        self.points = Points(metric.locate(table), metric.norm, metric.ranker(table, copies))
        self.planner = Planner(self.points, settings.method, settings.prototypes, settings.is_exact)
        self._probings: dict[tuple[int, bool], Probing] = {}

    def __reduce__(self) -> tuple[object, ...]:
        # Packed layouts depend on the processor, and loaded arrays may be read-only maps.
        return _restore, (self.table, self.metric, self.points.ranker.copies, self.settings)

    def run(
        self,
        queries: Table,
        k: int,
        consume: Consumer,
        reaches: Floats = NO_FLOATS,
        spare: int = 0,
        are_rows: bool = False,
        searcher: Searcher | None = None,
    ) -> None:
        """Find each query's k nearest points within its reach, or for k = 0 count the rows there.

        There is room for `spare` more points that tie with the k-th. If the queries `are_rows`,
        k includes the row itself, which does not count toward the recall. A `searcher` is one
        that the planner has already given for this call.
        """
        if not len(queries):
            return
        located = self.metric.locate(queries)
        searcher = searcher or self.planner.searcher(located, k, reaches)
        if k and not len(reaches) and not self.settings.is_exact:
            searcher = self._approximate(searcher, k, are_rows)
        self._run(searcher, queries, located, k, consume, reaches, spare)

    def run_until_enough(
        self,
        queries: Table,
        k: int,
        consume: Callable[[Integers, Found, Booleans], object],
        reaches: Floats = NO_FLOATS,
    ) -> None:
        """Ask again, for more points, wherever `consume` marks the whole shells as too few."""
        waiting = np.arange(len(queries))
        while len(waiting):
            k, again = min(k, len(self.table)), np.zeros(len(waiting), bool)

            def check(
                batch: Integers, found: Found, waiting: Integers = waiting, again: Booleans = again
            ) -> None:
                short = np.zeros(len(batch), bool)
                consume(waiting[batch], found, short)
                again[batch] = short

            self.run(queries, k, check, reaches, spare=4 + min(k // 2, 10 + k // 16))
            queries, waiting, k = queries[again], waiting[again], 4 * k + 4
            reaches = reaches[again] if len(reaches) else reaches

    def _run(
        self,
        searcher: Searcher,
        queries: Table,
        located: Table,
        k: int,
        consume: Consumer,
        reaches: Floats = NO_FLOATS,
        spare: int = 0,
    ) -> None:
        is_single = len(queries) == 1
        order = None if is_single else searcher.order(located)

        def answer(start: int, stop: int) -> None:
            batch = np.arange(start, stop) if order is None else order[start:stop]
            picked = np.asarray(queries.take(batch, axis=0), np.float64)
            placed = picked if located is queries else located.take(batch, axis=0)
            found = new_found(len(batch), k, k + spare)
            limits = reaches[batch] if len(reaches) else reaches
            reset(found, self.points.norm, self.points.ranker, limits, self.metric.slacks(picked))
            searcher.collect(picked, placed, found)
            consume(batch, in_order(found))

        step = 1 if is_single else searcher.batch_size(len(queries), k)
        map_queries(answer, len(queries), min(step, SLOTS_PER_BATCH // (k + spare + 1) + 1))

    def _approximate(self, searcher: Searcher, k: int, are_rows: bool) -> Searcher:
        if not isinstance(searcher, PrototypeSearcher) or k >= len(self.table):
            return searcher
        if self.settings.probes is not None:
            self._probings[k, are_rows] = Probing(cells=self.settings.probes)
        if (k, are_rows) not in self._probings:
            self._probings[k, are_rows] = self._calibrate(searcher, k, are_rows)
        searcher = copy(searcher)
        searcher.probing = self._probings[k, are_rows]
        return searcher

    def _calibrate(self, searcher: PrototypeSearcher, k: int, are_rows: bool) -> Probing:
        """On fitted rows, each left out, so that no answer depends on the batch.

        A row that shaped a prototype lies nearer to it, and so stands in for no fresh query.
        """
        copies = self.points.ranker.copies
        copies = copies if len(copies) else np.ones(len(self.table), np.int64)
        count = 1000 + int(4000 * min(copies.mean() / k, 1))
        trials = searcher.trials[:count]
        if are_rows:
            ends = copies.cumsum()
            trials = ends.searchsorted(sample_positions(int(ends[-1]), count), side="right")
        rows = self.table[trials]
        located, neighbors = self.metric.locate(rows), np.empty((len(rows), k), np.int64)

        def keep(batch: Integers, found: Found) -> None:
            # Recall counts rows, so a point fills as many of the k places as it has copies.
            points = found.points[:, :k] if are_rows else found.points[:, 1 : k + 1]
            places = np.diff(np.minimum(copies[points].cumsum(axis=1), k), prepend=0)
            neighbors[batch] = points.ravel().repeat(places.ravel()).reshape(-1, k)

        self._run(searcher, rows, located, k + 1, keep)
        others = neighbors[:, 1:] if are_rows else neighbors
        return searcher.calibrate(located, others, self.settings.recall)


def _restore(table: Table, metric: Metric, copies: Integers, settings: Settings) -> Search:
    return Search(np.array(table), metric.writeable(), np.array(copies), settings)
