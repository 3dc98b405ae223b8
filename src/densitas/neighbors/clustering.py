"""Prototypes by k-means, and how near a query can come to the cell of each."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import maximum, peek, store
from densitas.neighbors.collecting import new_found, reset
from densitas.neighbors.distinct import group_by
from densitas.neighbors.metrics import Metric, Table
from densitas.neighbors.pairwise import as_lengths, in_runs, pairwise_keys
from densitas.neighbors.ranking import SQUARES
from densitas.neighbors.scan import ScanSearcher
from densitas.neighbors.searcher import Points

# Relative; more than float64 loses over a million columns.
_MARGIN = 1e-9
# Up to here, measuring every pair is as quick as packing for a scan, and has less to compile.
_FEW_TERMS = 2**22


class Clusters(NamedTuple):
    """Points, each in the cell of its nearest centre. No cell is empty."""

    norm: int
    centres: Floats
    runs: Floats  # the centres again, laid out for `pairwise_keys`
    labels: Integers
    radii: Floats
    separations: Floats  # between centres: one over twice the distance

    def keys(self, located: Table) -> Floats:
        return pairwise_keys(self.norm, located, self.runs)[:, : len(self.centres)]

    def gaps(self, keys: Floats, homes: Integers) -> Floats:
        """Lower bounds on the keys from each query to each cell, given its nearest centre."""
        gaps = keys.copy()
        _bound_cells(self.norm == SQUARES, gaps, homes, self.radii, self.separations)
        return gaps


def k_means(norm: int, sample: Table, count: int, rounds: int) -> Floats:
    """Centres from Lloyd's rounds on a shuffled sample."""
    centres = sample[:count].astype(np.float64)
    for _ in range(rounds):
        cells = group_by(_assign(norm, sample, centres)[0], len(centres))
        used = cells.sizes > 0
        sums = np.add.reduceat(sample[cells.members], cells.starts[:-1][used], dtype=np.float64)
        centres = sums / cells.sizes[used, None]
    return centres


def cluster(norm: int, table: Table, centres: Floats) -> Clusters:
    labels, keys = _assign(norm, table, centres)
    radii = np.full(len(centres), -1.0)
    np.maximum.at(radii, labels, keys)
    used = radii >= 0
    centres, labels = centres[used], (used.cumsum() - 1)[labels]
    runs = in_runs(centres)
    between = as_lengths(norm, pairwise_keys(norm, centres, runs)[:, : len(centres)])
    separations = np.divide(0.5, between, out=np.zeros(between.shape), where=between > 1e-140)
    return Clusters(norm, centres, runs, labels, as_lengths(norm, radii[used]), separations)


def _assign(norm: int, table: Table, centres: Floats) -> tuple[Integers, Floats]:
    if len(table) * centres.size <= _FEW_TERMS:
        every_key = pairwise_keys(norm, table, in_runs(centres))
        labels = every_key.argmin(axis=1)
        return labels, every_key[np.arange(len(table)), labels]
    ranker = Metric("", 2.0, norm, norm).ranker(centres, np.empty(0, np.int64))
    scan = ScanSearcher(Points(centres, norm, ranker))
    labels, keys = np.empty(len(table), np.int64), np.empty(len(table))

    def assign(start: int, stop: int) -> None:
        rows, found = np.asarray(table[start:stop], np.float64), new_found(stop - start, 1, 1)
        reset(found, norm, ranker, NO_FLOATS, NO_FLOATS)
        scan.collect(rows, rows, found)
        labels[start:stop], keys[start:stop] = found.points[:, 0], found.keys[:, 0]

    map_ranges(assign, len(table), max(2**16 // table.shape[1], 256))
    return labels, keys


@compiled
def _bound_cells(
    is_squared: bool, keys: Floats, homes: Integers, radii: Floats, separations: Floats
) -> None:
    """By the triangle inequality, twice: a point is within its cell's radius of its centre, and
    no nearer to the query's own centre, so it lies beyond the wall between the two."""
    cells = len(radii)
    for query in range(len(keys)):
        home = homes[query]
        home_key = keys[query, home]
        for cell in range(cells):
            key, radius = peek(keys, query * cells + cell) * (1 - _MARGIN), peek(radii, cell)
            if is_squared:
                excess = key - home_key - _MARGIN * radius * radius - 1e-300
                wall = excess * peek(separations, home * cells + cell)
                gap = maximum(maximum(math.sqrt(key) - radius * (1 + _MARGIN), wall) - 1e-150, 0.0)
                gap *= gap
            else:
                gap = maximum(key - radius * (1 + _MARGIN), (key - home_key - _MARGIN * radius) / 2)
            store(keys, query * cells + cell, gap)
