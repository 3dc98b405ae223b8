"""Rules that give a column's edges outright. `dimension` is that of the whole histogram."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas.histograms.column import Column
from densitas.histograms.cumulative import running_sums
from densitas.histograms.mesh import even_edges


def sturges_bins(size: float) -> int:
    return math.ceil(math.log2(size) + 1 - 1e-9)


def normal_width(deviation: float, size: float, dimension: int) -> float:
    """The best width for independent normal columns: 3.49 σ n^(−1/3) in one dimension."""
    constant = 2 * 3 ** (1 / (dimension + 2)) * math.pi ** (dimension / (2 * dimension + 4))
    return float(constant * deviation * size ** (-1 / (dimension + 2)))


def sturges(column: Column, dimension: int) -> Floats:
    return column.even(sturges_bins(column.size))


def scott(column: Column, dimension: int) -> Floats:
    return column.even(column.bins_of_width(normal_width(column.spread[0], column.size, dimension)))


def freedman_diaconis(column: Column, dimension: int) -> Floats:
    width = 2 * column.quartile_range * column.size ** (-1 / (dimension + 2))
    return column.even(column.bins_of_width(width))


def doane(column: Column, dimension: int) -> Floats:
    """Sturges' rule, with more bins the more standard errors the skewness is from zero."""
    size = column.size
    error = math.sqrt(6 * (size - 2) / (size + 1) / (size + 3)) if size > 2 else math.inf
    return column.even(sturges_bins(size * (1 + abs(column.spread[1]) / error)))


def equal_mass(column: Column, dimension: int) -> Floats:
    """Edges between distinct values, as near as ties allow to even shares of the mass."""
    bins = min(math.ceil(2 * column.size ** (2 / (3 * dimension + 2)) - 1e-9), column.most_bins)
    reached = running_sums(column.tally.shares)
    # Off the exact shares, where rounding would decide between two equally near edges.
    targets = even_edges(0.0, 1 - 1e-9, bins)
    below = reached.searchsorted(targets, "right") - 1
    nearest = below + (reached[below] + reached[below + 1] < 2 * targets)
    edges = column.boundaries(np.concatenate([[0], nearest, [len(reached) - 1]]))
    return edges[np.append(True, edges[1:] > edges[:-1])]
