"""Find the nearest prototypes first, then scan their cells."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.neighbors.clustering import cluster, k_means
from densitas.neighbors.collecting import Found
from densitas.neighbors.distinct import group_by, sample_positions
from densitas.neighbors.metrics import Table
from densitas.neighbors.scan import pack_cells, scan_cells, tile_batch_size
from densitas.neighbors.searcher import Points, Searcher

MOST_PROTOTYPES = 2**12
_MOST_TRIALS = 5000


class Probing(NamedTuple):
    """Visit that many nearest `cells`, or those whose key is within `ratio` times the nearest's."""

    cells: int = 0
    ratio: float = 0.0


class Training(NamedTuple):
    centres: Floats
    sample: Table
    trials: Integers  # points that shaped no centre, and so behave like fresh queries


def default_prototypes(rows: int, is_exact: bool) -> int:
    return min(math.isqrt(rows) // (3 if is_exact else 1) + 1, MOST_PROTOTYPES)


def train_prototypes(points: Points, count: int, is_exact: bool) -> Training:
    """Good cells raise recall. To an exact search they matter less than their cost."""
    total = len(points.located)
    rows_each, rounds, held = (12, 2, 0) if is_exact else (64, 8, min(_MOST_TRIALS, -(-total // 3)))
    picks = sample_positions(total, held + count * rows_each)
    sample = points.located[picks[held:] if total > held else picks]
    return Training(k_means(points.norm, sample, count, rounds), sample, picks[:held])


class PrototypeSearcher(Searcher):
    """Exact, unless `probing` is set."""

    probing: Probing | None = None

    def __init__(self, points: Points, training: Training) -> None:
        self.points, self.trials = points, training.trials
        self.clusters = clusters = cluster(points.norm, points.located, training.centres)
        cells = group_by(clusters.labels, len(clusters.centres))
        self.blocks = pack_cells(points, cells, clusters.centres)

    def batch_size(self, queries: int, k: int) -> int:
        most = min(2048, 2**20 // len(self.clusters.centres))
        return tile_batch_size(self.points, queries, k, most)

    def collect(self, queries: Floats, located: Floats, found: Found) -> None:
        keys = self.clusters.keys(located)
        everyone, homes = np.arange(len(keys)), keys.argmin(axis=1)

        def visit(gaps: Floats) -> None:
            scan_cells(self.points, self.blocks, queries, located, gaps, found)

        def visit_one(who: Integers, cells: Integers) -> None:
            gaps = np.full(keys.shape, math.inf)
            gaps[who, cells] = 0.0
            visit(gaps)

        visit_one(everyone, homes)  # It sets the limits that rule out the other cells.
        gaps = self.clusters.gaps(keys, homes)
        if self.probing is not None:
            count, ratio = self.probing
            if count:
                place = min(count, keys.shape[1]) - 1
                skipped = keys > np.partition(keys, place, axis=1)[:, place, None]
            else:
                skipped = keys > ratio * keys[everyone, homes, None]
            np.putmask(gaps, skipped, math.inf)
        gaps[everyone, homes] = math.inf
        visit(gaps)
        # Cells too small to hold k points between them are joined by the next nearest.
        while self.probing is not None and len(short := np.flatnonzero(found.filled < found.k)):
            cells = np.where(skipped[short], keys[short], math.inf).argmin(axis=1)
            skipped[short, cells] = False
            visit_one(short, cells)

    def calibrate(self, located: Floats, neighbors: Integers, recall: float) -> Probing:
        """The probing that finds a share `recall` of the given true neighbours of a sample.

        A ratio spends cells on the queries that lie between many, and can be set finely.
        """
        keys = self.clusters.keys(located)
        needed = np.take_along_axis(keys, self.clusters.labels[neighbors], 1)
        nearest = keys.min(axis=1, keepdims=True)
        ratios = np.divide(needed, nearest, out=np.ones(needed.shape), where=nearest > 0)
        aim = recall + 0.5 * math.sqrt(recall * (1 - recall) / len(keys))
        return Probing(ratio=float(np.quantile(ratios, min(aim, 1.0), method="higher")))
