"""Choosing a search method from the data and the queries, and building it when it will pay."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.neighbors.clustering import cluster
from densitas.neighbors.costs import Job
from densitas.neighbors.metrics import Table
from densitas.neighbors.partial import leading_columns
from densitas.neighbors.pilot import MOST_QUERIES, Pilot, count_visits, fly_pilot
from densitas.neighbors.prototypes import (
    PrototypeSearcher,
    Training,
    default_prototypes,
    train_prototypes,
)
from densitas.neighbors.scan import ScanSearcher
from densitas.neighbors.searcher import Points, Searcher
from densitas.neighbors.tree_search import TreeSearcher

METHODS = ("auto", "tree", "scan", "partial", "prototype")
_LOOKED_FOR = ("tree", "partial", "prototype")
# Kind data fill this many dimensions, or have their spread in this many columns.
_KIND_DIMENSION, _KIND_COLUMNS = 1.5, 8
# Up to here the sizes alone settle the choice.
_FEW_COLUMNS = 4
# A tree over this many values, or in few columns over eight times as many, is built before
# another method could be priced and begun.
_FEW_VALUES = 2**10
_SHORTEST_SCAN = 200e3  # nanoseconds, with its packing


def _kind(queries: int, k: int) -> tuple[int, int]:
    return queries.bit_length(), k.bit_length()


class Planner:
    """It expects as many more calls as it has had, so a stream of small calls earns a build."""

    def __init__(self, points: Points, method: str, prototypes: int | None, is_exact: bool) -> None:
        located = points.located
        most = _FEW_VALUES * (8 if located.shape[1] <= _FEW_COLUMNS else 1)
        if method == "auto" and located.size <= most:
            method = "tree"
        self.points, self.method, self.chosen, self.is_exact = points, method, method, is_exact
        self._prototypes = prototypes
        self.built: dict[str, Any] = {}
        self._calls: dict[tuple[int, int], int] = {}
        self._plans: dict[tuple[int, int], str] = {}
        self._columns: Integers | None = None
        self._training: Training | None = None

    @property
    def prototypes(self) -> int:
        return self._prototypes or default_prototypes(len(self.points.located), self.is_exact)

    def expect(self, queries: int, k: int, calls: int) -> None:
        """Plan for calls of this kind as if there had been that many."""
        self._calls[_kind(queries, k)] = calls

    def searcher(self, located: Table, k: int, reaches: Floats) -> Searcher:
        method = self.method
        if method == "auto":
            kind = _kind(len(located), k)
            self._calls[kind] = calls = self._calls.get(kind, 0) + 1
            if calls.bit_count() == 1 or kind not in self._plans:
                self._plans[kind] = self._choose(located, k, reaches, calls)
            self.chosen = method = self._plans[kind]
        elif method == "partial" and self._columns is None:
            pilot = fly_pilot(self.points, located, k, reaches)
            self._partial_cost(self._job(located, pilot.k, 16, not k), pilot)
        return self.built.get(method) or self.build(method)

    def build(self, method: str) -> Any:
        searcher: Searcher
        if method == "tree":
            searcher = TreeSearcher(self.points)
        elif method == "prototype":
            searcher = PrototypeSearcher(self.points, self._train())
        else:
            searcher = ScanSearcher(self.points, self._columns if method == "partial" else None)
        return self.built.setdefault(method, searcher)

    def _train(self) -> Training:
        if self._training is None:
            self._training = train_prototypes(self.points, self.prototypes, self.is_exact)
        return self._training

    def _job(self, located: Table, k: float, calls: int, is_count: bool) -> Job:
        rows, columns = self.points.located.shape
        return Job(rows, columns, self.points.norm, k, len(located), calls, is_count)

    def _choose(self, located: Table, k: int, reaches: Floats, calls: int) -> str:
        """The data are looked at for a method only if, on kind data, it would clearly win."""
        job = self._job(located, k or 1 + len(self.points.located) / 1000, calls, not k)
        costs = {"tree": self._tree_estimate(job, job.tree_visits(job.columns))}
        if costs["tree"] < _SHORTEST_SCAN:
            return "tree"
        costs["scan"] = self._scan_estimate(job)
        if job.columns <= _FEW_COLUMNS or (k and min(costs.values()) < 2 * _SHORTEST_SCAN):
            return min(costs, key=costs.__getitem__)
        trials = min(6 + int(min(costs.values()) / 300e3), MOST_QUERIES)
        look, kind_visits = job.look(trials), job.tree_visits(_KIND_DIMENSION)
        prototype_build = self._unless_built("prototype", job.prototype_build(self.prototypes))

        def may_win(method: str) -> bool:
            if method == "tree":
                hope = self._tree_estimate(job, kind_visits)
            elif method == "partial":
                hope = job.scan_build(_KIND_COLUMNS) + job.scan(_KIND_COLUMNS) + 3 * look
            else:
                hope = prototype_build + job.prototype(self.prototypes, 2, job.rows / 10)
            return hope + look < 0.8 * min(costs.values())

        if k and not any(map(may_win, _LOOKED_FOR)):
            return min(costs, key=costs.__getitem__)
        pilot = fly_pilot(self.points, located, k, reaches, trials)
        job = job._replace(k=pilot.k)
        # Clusters leave few points nearby, however many dimensions each of them fills.
        visits = max(kind_visits, 1.5 * pilot.nearby * job.rows)
        costs["tree"] = self._tree_estimate(job, min(visits, job.tree_visits(pilot.dimension)))
        costs["scan"] = self._scan_estimate(job)
        if job.columns > 2 * _KIND_COLUMNS and may_win("partial"):
            costs["partial"] = 1.1 * self._partial_cost(job, pilot)
        if may_win("prototype"):
            costs["prototype"] = prototype_build + self._prototype_cost(job, pilot)
        best, tree_build = min(costs.values()), self._unless_built("tree", job.tree_build())
        # A tree's estimate is the roughest. Check it if it wins, or is close and cheap to build.
        if costs["tree"] <= best * (1.2 if tree_build < 0.05 * best else 1):
            costs["tree"] = self._tree_cost(job, pilot)
            if "prototype" not in costs and may_win("prototype"):
                costs["prototype"] = prototype_build + self._prototype_cost(job, pilot)
        return min(costs, key=costs.__getitem__)

    def _tree_cost(self, job: Job, pilot: Pilot) -> float:
        """By the leaves that lie within the pilot's limits."""
        tree = (self.built.get("tree") or self.build("tree")).tree
        return job.tree(count_visits(self.points.norm, tree, pilot.queries, pilot.limits))

    def _unless_built(self, method: str, cost: float) -> float:
        return 0.0 if method in self.built else cost

    def _tree_estimate(self, job: Job, visits: float) -> float:
        return job.tree(visits) + self._unless_built("tree", job.tree_build())

    def _scan_estimate(self, job: Job) -> float:
        return job.scan(job.columns) + self._unless_built("scan", job.scan_build(job.columns))

    def _partial_cost(self, job: Job, pilot: Pilot) -> float:
        """The cost with the best number of leading columns, which are kept for the build."""
        best = np.inf
        for columns, survivors in leading_columns(self.points.norm, pilot):
            if "partial" in self.built and self._columns is not None:
                if len(columns) >= len(self._columns):
                    return job.scan(len(columns), survivors)
            elif (cost := job.scan_build(len(columns)) + job.scan(len(columns), survivors)) < best:
                best, self._columns = cost, columns
            elif not survivors:
                break
        return best

    def _prototype_cost(self, job: Job, pilot: Pilot) -> float:
        centres, sample, _ = self._train()
        clusters = cluster(self.points.norm, sample, centres)
        keys = clusters.keys(pilot.queries)
        visited = clusters.gaps(keys, keys.argmin(axis=1)) <= pilot.limits[:, None]
        share = visited.mean(axis=0) @ np.bincount(clusters.labels) / len(sample)
        cells = max(visited.sum(axis=1).mean(), 1.0)
        return job.prototype(len(centres), cells, share * job.rows)
