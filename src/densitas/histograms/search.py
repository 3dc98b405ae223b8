"""Rules that try many numbers of bins and keep the best: Knuth's, and cross-validation."""

import math
from functools import reduce

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.histograms.column import Column
from densitas.histograms.counting import count_rows
from densitas.histograms.criteria import CROSS_VALIDATION, KNUTH, best_number, merit_of_cells
from densitas.histograms.formulas import freedman_diaconis
from densitas.histograms.mesh import make_mesh

CRITERIA = {"knuth": KNUTH, "cv": CROSS_VALIDATION}
_EVERY_NUMBER_UP_TO, _SWEEPS = 200, 3
_MOST_CELLS_TRIED = 2**22


def best_alone(column: Column, criterion: int) -> Floats:
    """The best edges for a histogram of this one column."""
    most = min(_most_bins(column), max(100, 8 * (len(freedman_diaconis(column, 1)) - 1)))
    every = range(1, min(most, _EVERY_NUMBER_UP_TO) + 1)
    numbers = [*every, *_ladder(every[-1], most, 1.02)[1:]]
    best = best_number(column.tally, column.alignment(), numbers, criterion, column.size)
    return column.aligned(numbers[best])


def best_together(
    sample: Sample, axes: list[Floats], searched: dict[int, tuple[Column, int]]
) -> list[Floats]:
    """Improve the `searched` columns of `axes` in turn, by the whole table's criterion."""
    values = sample.coordinates.T
    spans = [float(edges[-1] - edges[0]) for edges in axes]

    def merit(trial: list[Floats], criterion: int) -> float:
        sums = count_rows(values, sample.masses, make_mesh(trial))[0]
        sides = (np.diff(edges) / span for edges, span in zip(trial, spans, strict=True))
        volumes = reduce(lambda earlier, side: np.outer(earlier, side).ravel(), sides)
        return merit_of_cells(criterion, sums[:-1] / sums.sum(), volumes, sample.size)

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
    if most <= least:
        return [least] * (most == least)
    steps = math.ceil(math.log(most / least) / math.log(ratio)) + 1
    return sorted({round(bins) for bins in np.geomspace(least, most, steps)})
