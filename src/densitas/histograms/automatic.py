"""The default edges: even where the rows are, wide across far tails, and within a budget."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.vectors import floor, maximum, minimum, peek, store
from densitas.histograms.column import Column
from densitas.histograms.criteria import PENALISED_LIKELIHOOD, best_number
from densitas.histograms.formulas import normal_width, sturges_bins
from densitas.histograms.lattice import Alignment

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
        if column.gap:
            self.bins = len(column.aligned(self.bins, self.low, self.high)) - 1
        self._most_tail_bins = min(math.ceil(size / 4), _MOST_TAIL_BINS) if dimension == 1 else 1
        self.tail_bins = self._most_tail_bins * (
            (self.low > column.low) + (self.high < column.high)
        )

    def edges(self, bins: int) -> Floats:
        column = self.column
        if bins <= self.tail_bins or not self.tail_bins:
            return column.aligned(bins)
        bulk, most = (
            column.aligned(bins - self.tail_bins, self.low, self.high),
            self._most_tail_bins,
        )
        edges = np.empty(len(bulk) + 2 * most)
        return edges[: _add_tails(bulk, column.alignment(), most, edges)]

    def _refined(self, dimension: int) -> int:
        """More bins than a normal needs, where Birgé and Rozenholc's criterion finds detail."""
        column = self.column
        # A thinned sample shows the detail that its own size allows; widths shrink as n^(−1/3).
        seen = min(column.size, column.rows_seen)
        start = self.bins * (seen / column.size) ** (1 / 3)
        if dimension > 1:
            start *= seen ** (1 / 3 - 1 / (dimension + 2))
        # Bins as many as the distinct values would give each value its own spike.
        most = math.inf if column.lattice else len(column.tally.values) / 2
        most = min(most, column.most_bins)
        factors = [factor for factor in _REFINEMENTS if factor == 1 or start * factor <= most]
        numbers = [round(start * factor) or 1 for factor in factors]
        alignment = column.alignment(self.low, self.high)
        best = best_number(column.tally, alignment, numbers, PENALISED_LIKELIHOOD, seen)
        return min(math.ceil(self.bins * factors[best]), column.most_bins)


@compiled
def _add_tails(bulk: Floats, whole: Alignment, most: int, edges: Floats) -> int:
    """Reach the ends of `whole` with bins that about double in width, if `most` of them will do.

    Returns the number of `edges`.
    """
    low, high, anchor, step, keeps_low, keeps_high = whole
    first, last, width, count = peek(bulk, 0), peek(bulk, len(bulk) - 1), 0.0, 0
    for at in range(1, len(bulk)):
        width = maximum(width, peek(bulk, at) - peek(bulk, at - 1))
    for side, end, length in (-1.0, first, first - low), (1.0, last, high - last):
        for at in range(len(bulk) if side > 0 else 0):
            store(edges, count, peek(bulk, at))
            count += 1
        reach = maximum(length, width)
        doublings = floor(math.log2(reach) - math.log2(width) + 0.5)
        bins = int(minimum(maximum(doublings, 1.0), most)) if length > 0 else 0
        for at in range(bins):
            part = (at if side > 0 else bins - 1 - at) / (bins - 1) if bins > 1 else 1.0
            # A mean of the two ends, as their ratio may overflow.
            distance = (2 * width) ** (1 - part) * reach**part
            if not math.isnan(anchor):
                distance = -floor(1e-6 - distance / step) * step
            store(edges, count, end + side * distance)
            count += 1
    low = low if keeps_low else minimum(peek(edges, 0), low)
    high = high if keeps_high else maximum(peek(edges, count - 1), high)
    kept = 0
    store(edges, 0, low)
    for at in range(1, count - 1):
        if peek(edges, kept) < peek(edges, at) < high:
            kept += 1
            store(edges, kept, peek(edges, at))
    store(edges, kept + 1, high)
    return kept + 2


def _bulk(column: Column) -> tuple[float, float]:
    """The column's range, less the tails that reach far beyond most of its values."""
    values = column.tally.values
    if len(values) < 3:
        return column.low, column.high
    centre, span, reach = column.tally.bulk()
    if span <= 64 * math.ulp(centre):
        return column.low, column.high
    low, high = column.low, column.high
    if low < centre - reach:
        low = float(values[values.searchsorted(centre - 0.7 * reach)])
    if high > centre + reach:
        high = float(values[values.searchsorted(centre + 0.7 * reach, "right") - 1])
    return low, high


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
