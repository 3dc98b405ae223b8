"""Rules that try many numbers of bins and keep the best: Knuth's, and cross-validation.

A criterion takes the shares and volumes of the occupied cells, the number of all cells and the
sample size. Higher is better.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.histograms.column import Column
from densitas.histograms.counting import count_rows
from densitas.histograms.formulas import freedman_diaconis
from densitas.histograms.mesh import make_mesh

Criterion = Callable[[Floats, Floats, int, float], float]
_EVERY_NUMBER_UP_TO, _SWEEPS = 200, 3
_MOST_CELLS_TRIED = 2**22


def knuth(shares: Floats, volumes: Floats, cells: int, size: float) -> float:
    """The log evidence of the rows, with Jeffreys' prior on the cells' probabilities."""
    from scipy.special import gammaln

    counts = shares * size
    each = gammaln(counts + 0.5) - math.lgamma(0.5) - counts * np.log(volumes)
    return float(each.sum()) + math.lgamma(cells / 2) - math.lgamma(size + cells / 2)


def cross_validation(shares: Floats, volumes: Floats, cells: int, size: float) -> float:
    """The leave-one-out estimate of the integrated squared error, negated, times size − 1."""
    return float(np.sum(((size + 1) * shares - 2) * shares / volumes))


CRITERIA: dict[str, Criterion] = {"knuth": knuth, "cv": cross_validation}


def best_alone(column: Column, criterion: Criterion) -> Floats:
    """The best edges for a histogram of this one column."""
    most = min(_most_bins(column), max(100, 8 * (len(freedman_diaconis(column, 1)) - 1)))
    every = range(1, min(most, _EVERY_NUMBER_UP_TO) + 1)
    candidates = (column.aligned(bins) for bins in (*every, *_ladder(every[-1], most, 1.02)))

    def merit(edges: Floats) -> float:
        return _merit(criterion, column.shares_between(edges), [edges], [column.span], column.size)

    return max(candidates, key=merit)


def best_together(
    sample: Sample, axes: list[Floats], searched: dict[int, tuple[Column, Criterion]]
) -> list[Floats]:
    """Improve the `searched` columns of `axes` in turn, by the whole table's criterion."""
    values = np.ascontiguousarray(sample.coordinates.T)
    spans = [float(edges[-1] - edges[0]) for edges in axes]

    def merit(trial: list[Floats], criterion: Criterion) -> float:
        sums = count_rows(values, sample.masses, make_mesh(trial))[0]
        return _merit(criterion, sums[:-1] / sums.sum(), trial, spans, sample.size)

    for _ in range(_SWEEPS):
        before = [len(edges) for edges in axes]
        for axis, (column, criterion) in searched.items():
            bins = len(axes[axis]) - 1
            others = math.prod(len(edges) - 1 for edges in axes) // bins
            most = min(4 * bins, _most_bins(column), _MOST_CELLS_TRIED // others)
            options = [axes[axis], *map(column.aligned, _ladder(-(-bins // 4), most, 1.15))]
            trials = ([*axes[:axis], edges, *axes[axis + 1 :]] for edges in options)
            axes = max(trials, key=lambda trial: merit(trial, criterion))
        if before == [len(edges) for edges in axes]:
            break
    return axes


def _most_bins(column: Column) -> int:
    """With ties, both criteria rise for ever once each value has its own bin."""
    return column.most_bins if column.lattice else min(column.most_bins, len(column.tally.values))


def _ladder(least: int, most: int, ratio: float) -> list[int]:
    if most < least:
        return []
    steps = math.ceil(math.log(most / least) / math.log(ratio)) + 1
    return sorted({round(bins) for bins in np.geomspace(least, most, steps)})


def _merit(
    criterion: Criterion, shares: Floats, axes: list[Floats], spans: list[float], size: float
) -> float:
    sides = (np.diff(edges) / span for edges, span in zip(axes, spans, strict=True))
    volumes = reduce(lambda earlier, side: np.outer(earlier, side).ravel(), sides)
    filled = shares > 0
    return criterion(shares[filled], volumes[filled], len(shares), size)
