"""How well cells suit the rows in them, and the number of bins that suits one column best."""

import math

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.bisection import advance, count_below
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import minimum, peek, store
from densitas.core.tally import Tally
from densitas.histograms.lattice import Alignment, align

# Knuth's is the log evidence of the rows, with Jeffreys' prior on the cells' probabilities.
# Cross-validation is the leave-one-out squared error, negated, times size − 1. The penalty on
# the likelihood is Birgé and Rozenholc's.
KNUTH, CROSS_VALIDATION, PENALISED_LIKELIHOOD = range(3)
_LOG_GAMMA_HALF = math.lgamma(0.5)
_EDGES_IN_STEP = 64
# A later candidate must win by more than rounding.
_MARGIN = 1e-6


@inlined
def _of_cell(criterion: int, share: float, volume: float, size: float) -> float:
    if criterion == KNUTH:
        rows = share * size
        return math.lgamma(rows + 0.5) - _LOG_GAMMA_HALF - rows * math.log(volume)
    if criterion == CROSS_VALIDATION:
        return ((size + 1) * share - 2) * share / volume
    return size * share * math.log(share / volume)


@inlined
def _penalty(criterion: int, cells: int, size: float) -> float:
    if criterion == KNUTH:
        return math.lgamma(size + cells / 2) - math.lgamma(cells / 2)
    return 0.0 if criterion == CROSS_VALIDATION else cells + math.log(cells) ** 2.5


@compiled
def merit_of_cells(criterion: int, shares: Floats, volumes: Floats, size: float) -> float:
    """Higher is better."""
    merit = -_penalty(criterion, len(shares), size)
    for cell in range(len(shares)):
        if peek(shares, cell) > 0:
            merit += _of_cell(criterion, peek(shares, cell), peek(volumes, cell), size)
    return merit


def best_number(
    tally: Tally, alignment: Alignment, numbers: list[int], criterion: int, size: float
) -> int:
    """The position of the best among rising `numbers` of bins, or of the first that is as good."""
    if len(numbers) == 1:
        return 0
    # An atom would reward ever finer bins.
    values, shares, _ = tally.without_atoms()
    return _best_number(values, shares, alignment, np.array(numbers), criterion, float(size))


@compiled
def _best_number(
    values: Floats,
    shares: Floats,
    alignment: Alignment,
    numbers: Integers,
    criterion: int,
    size: float,
) -> int:
    reached, edges = np.empty(len(values) + 1), np.empty(peek(numbers, len(numbers) - 1) + 1)
    found, total = np.empty(_EDGES_IN_STEP, np.int64), 0.0
    store(reached, 0, total)
    for at in range(len(values)):
        total += peek(shares, at)
        store(reached, at + 1, total)
    best, record, span = 0, -math.inf, alignment[1] - alignment[0]
    for position in range(len(numbers)):
        bins = align(edges, alignment, peek(numbers, position))
        merit = -_penalty(criterion, bins, size)
        passed = count_below(values, 0, peek(edges, 0), True)
        for first in range(0, bins, _EDGES_IN_STEP):
            count = minimum(_EDGES_IN_STEP, bins - first)
            # The last bin holds its right edge too.
            end = count_below(values, passed, peek(edges, first + count), first + count < bins)
            if end == passed:
                continue
            for at in range(count):
                store(found, at, passed - 1)
            advance(found, count - 1, end - passed, values, edges, first + 1, True)
            store(found, count - 1, end - 1)
            for at in range(count):
                before, passed = passed, peek(found, at) + 1
                share = (peek(reached, passed) - peek(reached, before)) / total
                if share > 0:
                    width = (peek(edges, first + at + 1) - peek(edges, first + at)) / span
                    merit += _of_cell(criterion, share, width, size)
        if merit > record + _MARGIN:
            best, record = position, merit
    return best
