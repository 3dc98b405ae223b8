"""The default edges: even where the rows are, wide across far tails, and within a budget."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas.histograms.column import Column
from densitas.histograms.formulas import normal_width, sturges_bins

MOST_AUTOMATIC_CELLS = 2**22
_REFINEMENTS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_MOST_TAIL_BINS = 16


def automatic_edges(columns: list[Column], dimension: int, other_cells: int) -> list[Floats]:
    """Edges for `columns`, such that the whole histogram has no more cells than rows."""
    plans = [_Plan(column, dimension) for column in columns]
    wanted = [plan.bins + plan.tail_bins for plan in plans]
    budget = int(min(columns[0].size, MOST_AUTOMATIC_CELLS)) // other_cells
    granted = wanted if dimension == 1 else _share_out(wanted, budget)
    return [plan.edges(bins) for plan, bins in zip(plans, granted, strict=True)]


class _Plan:
    """A column's bulk, from `low` to `high`, and the even bins that it would like there."""

    def __init__(self, column: Column, dimension: int) -> None:
        self.column = column
        self.low, self.high = _bulk(column)
        span, size = self.high - self.low, column.size
        deviation = min(column.quartile_range / 1.349, column.spread[0]) or span
        bins = span / normal_width(deviation, size, dimension)
        if dimension == 1:
            bins = max(bins, sturges_bins(size))
        self.bins = max(math.ceil(min(bins - 1e-9, column.most_bins)), 1)
        self.bins = self._refined(dimension)
        self.bins = len(column.aligned(self.bins, self.low, self.high)) - 1
        self._most_tail_bins = min(math.ceil(size / 4), _MOST_TAIL_BINS) if dimension == 1 else 1
        self.tail_bins = self._most_tail_bins * (
            (self.low > column.low) + (self.high < column.high)
        )

    def edges(self, bins: int) -> Floats:
        column = self.column
        if bins <= self.tail_bins:
            return column.aligned(bins)
        edges = column.aligned(bins - self.tail_bins, self.low, self.high)
        width = float(np.diff(edges).max())
        below = edges[0] - self._tail(edges[0] - column.low, width)[::-1]
        above = edges[-1] + self._tail(column.high - edges[-1], width)
        edges = np.concatenate([below, edges, above])
        edges[0] = min(edges[0], column.low) if column.request.low is None else column.low
        edges[-1] = max(edges[-1], column.high) if column.request.high is None else column.high
        return np.unique(edges[(edges[0] <= edges) & (edges <= edges[-1])])

    def _tail(self, length: float, width: float) -> Floats:
        """Distances from the bulk of edges whose bins about double in width, if few will do."""
        if length <= 0:
            return np.empty(0)
        length = max(length, width)
        bins = min(round(math.log2(length) - math.log2(width)), self._most_tail_bins)
        distances = np.geomspace(2 * width, length, bins) if bins > 1 else np.array([length])
        if self.column.lattice is not None:
            distances = np.ceil(distances / self.column.lattice[1] - 1e-6) * self.column.lattice[1]
        return distances

    def _refined(self, dimension: int) -> int:
        """More bins than a normal needs, where Birgé and Rozenholc's criterion finds detail."""
        column = self.column
        # A thinned sample shows the detail that its own size allows; widths shrink as n^(−1/3).
        seen = min(column.size, float(column.tally.counts.sum()))
        start = self.bins * (seen / column.size) ** (1 / 3)
        if dimension > 1:
            start *= seen ** (1 / 3 - 1 / (dimension + 2))
        # Bins as many as the distinct values would give each value its own spike.
        most = math.inf if column.lattice else len(column.tally.values) / 2

        def merit(factor: float) -> float:
            edges = column.aligned(max(round(start * factor), 1), self.low, self.high)
            shares, bins = column.shares_between(edges), len(edges) - 1
            filled = shares > 0
            widths = np.diff(edges)[filled] / (self.high - self.low)
            fit = float(shares[filled] @ np.log(shares[filled] / widths))
            return round(seen * fit - bins - math.log(bins) ** 2.5, 6)

        factors = [f for f in _REFINEMENTS if f == 1 or start * f <= min(most, column.most_bins)]
        return min(math.ceil(self.bins * max(factors, key=merit)), column.most_bins)


def _bulk(column: Column) -> tuple[float, float]:
    """The column's range, less the tails that reach far beyond most of its values."""
    values = column.tally.values
    if len(values) < 3:
        return column.low, column.high
    centre, span, reach = column.tally.bulk()
    if span <= 64 * math.ulp(centre):
        return column.low, column.high
    near = values[np.abs(values - centre) <= 0.7 * reach]
    return (
        float(near[0]) if column.low < centre - reach else column.low,
        float(near[-1]) if column.high > centre + reach else column.high,
    )


def _share_out(wanted: list[int], budget: int) -> list[int]:
    """Bins for each column, whose product is within `budget`: the greediest are cut first."""
    if math.prod(wanted) <= budget:
        return wanted
    ceiling = 1
    while math.prod(min(bins, ceiling + 1) for bins in wanted) <= budget:
        ceiling += 1
    granted = [min(bins, ceiling) for bins in wanted]
    cells = math.prod(granted)
    for axis in sorted(range(len(wanted)), key=lambda axis: -wanted[axis]):
        if wanted[axis] > ceiling and (more := cells // ceiling * (ceiling + 1)) <= budget:
            granted[axis], cells = ceiling + 1, more
    return granted
