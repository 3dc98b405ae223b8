"""A histogram's highest-density region: its tallest cells, and a part of the next."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats, Integers
from densitas.core.answers.regions import Region
from densitas.core.rows import read_queries
from densitas.histograms.cells import find_cells

if TYPE_CHECKING:
    from densitas.histograms.density import Histogram

# Even bins differ in width by rounding.
_TIE = 1e-9


class CellRegion(Region):
    """One cell can hold a tenth of the mass, so those at the level are cut along the first column.

    The part that is kept adjoins the taller neighbour.
    """

    def __init__(self, density: "Histogram", probability: float) -> None:
        held = density._probabilities > 0
        logs, masses = density._log_heights[:-1][held], density._probabilities[held]
        order = np.argsort(-logs, kind="stable")
        logs, masses = logs[order], masses[order]
        above = np.append(0.0, np.cumsum(masses))
        rows = density.sample_size + density.prior * len(held)
        wanted = probability + _optimism(logs, masses, above, probability, rows)
        level = logs[min(int(np.searchsorted(above, wanted)), len(logs)) - 1]
        first, last = np.searchsorted(-logs, [-level - _TIE, -level + _TIE])
        super().__init__(density, probability, logs[last - 1])
        self._histogram, self._ceiling = density, logs[first]
        self._width = self._width_holding((wanted - above[first]) / masses[first:last].sum())

    def contains(self, Q: Data) -> Any:
        density = self._histogram
        queries, is_number = read_queries(Q, density.dimension, density.columns)
        cells = find_cells(queries, density._mesh)
        inside = density._log_heights[cells] >= self.log_level
        low, high = self._kept(cells[inside])
        inside[inside] = (low <= queries[inside, 0]) & (queries[inside, 0] <= high)
        return inside[0] if is_number else inside

    def _stretches(self) -> Floats:
        low, high = self._kept(np.flatnonzero(self._histogram._log_heights >= self.log_level))
        apart = low[1:] > high[:-1]
        return np.stack([low[np.append(True, apart)], high[np.append(apart, True)]], axis=1)

    def _kept(self, cells: Integers) -> tuple[Floats, Floats]:
        """The ends, in the first column, of what is inside of each cell that reaches the level."""
        low, high, rising = self._sides(cells)
        whole = self._histogram._log_heights[cells] > self._ceiling
        lost = np.where(whole, 0.0, 1 - self._width) * (high - low)
        return np.where(rising, low + lost, low), np.where(rising, high, high - lost)

    def _sides(self, cells: Integers) -> tuple[Floats, Floats, Booleans]:
        """Each cell's edges in the first column, and whether the taller neighbour comes after."""
        logs, edges = self._histogram._log_heights, self._histogram._axes[0]
        stride = (len(logs) - 1) // (len(edges) - 1)
        # Past either end, the index lands on the outside's entry.
        before, after = np.maximum(cells - stride, -1), np.minimum(cells + stride, len(logs) - 1)
        return edges[cells // stride], edges[cells // stride + 1], logs[after] > logs[before]

    def _width_holding(self, share: float) -> float:
        """The part of the cut cells that holds this share of their rows, if the rows are kept."""
        density = self._histogram
        if density._rows is None or share >= 1:
            return min(share, 1.0)
        rows = density._rows.checked()
        cells = find_cells(rows.values, density._mesh)
        logs = density._log_heights[cells]
        cut = (logs >= self.log_level) & (logs <= self._ceiling)
        x, (low, high, rising) = rows.values[cut, 0], self._sides(cells[cut])
        depths, which = np.unique(
            np.where(rising, high - x, x - low) / (high - low), return_inverse=True
        )
        masses = np.bincount(which, None if rows.masses is None else rows.masses[cut])
        shares = masses / masses.sum()
        reached = np.concatenate([[0], np.cumsum(shares) - shares / 2, [1]])
        return float(np.interp(share, reached, np.concatenate([[0], depths, [1]])))


def _optimism(
    logs: Floats, masses: Floats, above: Floats, probability: float, rows: float
) -> float:
    """How much more of the fitted rows than of fresh ones the tallest cells hold.

    A fresh row would raise its own cell. Ranking each cell as if it had been raised is the
    leave-one-out rule seen from the other side, and needs no rows. Raising it by several rows
    and dividing by as many steadies the answer where cells are full.
    """
    marginal = masses[min(int(np.searchsorted(above, probability)), len(masses)) - 1]
    added = max(math.floor(math.sqrt(marginal * rows)), 1)
    raised = logs + np.log(masses + added / rows) - np.log(masses)
    first, last = np.searchsorted(-logs, [-raised - _TIE, -raised + _TIE])
    tied = above[last] - above[first] + masses + 1 / rows
    shares = np.clip((probability * (1 + 1 / rows) - above[first]) / tied, 0.0, 1.0)
    return max(float(shares @ masses) - probability, 0.0) / added
