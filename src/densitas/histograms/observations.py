"""A user's rows and their masses, left where they are: a copy would cost more than binning."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Floats
from densitas.core.masses import read_amounts, read_masses
from densitas.core.rows import Columns, read_numbers, read_rows, require_finite
from densitas.histograms.cells import find_cells
from densitas.histograms.counting import count_rows
from densitas.histograms.mesh import Mesh
from densitas.histograms.scanning import extremes

# Copying more rows than this would take longer than binning them, and make the histogram big.
MOST_ROWS_KEPT = 100_000


class Totals(NamedTuple):
    """All that a histogram knows of its rows. The sample size is (Σ masses / `norm`)²."""

    masses: Floats  # flat, in each cell
    outside: float
    norm: float  # the root of Σ count · weight² over the rows inside

    @np.errstate(over="ignore")
    def plus(self, other: "Totals") -> "Totals":
        masses, outside = self.masses + other.masses, self.outside + other.outside
        return Totals(masses, outside, math.hypot(self.norm, other.norm)).checked()

    def checked(self) -> "Totals":
        if not math.isfinite(np.add.reduce(self.masses) + self.outside):
            raise ValueError("The weights sum to more than a float can hold. Scale them down.")
        return self


class Observations(NamedTuple):
    """`values` and `weights` may be the caller's memory, and are checked only when used."""

    values: NDArray[Any]
    weights: NDArray[Any] | None
    counts: Floats | None
    columns: Columns

    @property
    def masses(self) -> NDArray[Any] | None:
        if self.weights is None or self.counts is None:
            return self.counts if self.weights is None else self.weights
        return self.weights * self.counts

    def take(self, chosen: Any) -> "Observations":
        """By a mask or by positions."""
        rows = chosen.nonzero()[0] if chosen.dtype == bool else chosen
        values, weights, counts = (
            None if part is None else part.take(rows, 0) for part in self[:3]
        )
        return Observations(values, weights, counts, self.columns)  # type: ignore[arg-type]

    def checked(self) -> "Observations":
        """The rows of positive mass, or an error that names the first bad one."""
        if self.weights is not None:
            read_amounts(self.weights, "weights", len(self.values))
        masses = self.masses
        if masses is None or masses.all():
            require_finite(self.values, "X", self.columns)
            return self
        rows = self.take(masses > 0)
        if not np.isfinite(rows.values).all():
            require_finite(np.where(masses[:, None] > 0, self.values, 0.0), "X", self.columns)
        return rows

    def limits(self) -> Floats:
        """Each column's smallest and largest value among the rows of positive mass, D × 2."""
        masses = self.masses
        if masses is None or extremes(masses[:, None])[0, 0] > 0:
            limits = extremes(self.values)
            if not any(map(math.isnan, limits.ravel().tolist())):
                return limits
        return extremes(self.checked().values)

    def totals(self, mesh: Mesh) -> Totals:
        sums, squares = count_rows(self.values, self.masses, mesh)
        inside, outside = sums[:-1], float(sums[-1])
        # No value or mass is bad, and no square or sum has left the range of floats.
        is_sound = squares < math.inf and outside < math.inf
        if is_sound and self.weights is None:
            rows_inside = len(self.values) - outside if self.counts is None else inside.sum()
            return Totals(inside, outside, math.sqrt(rows_inside))
        if is_sound and self.counts is None and squares > 1e-280:
            return Totals(inside, outside, math.sqrt(squares))
        rows = self
        if math.isnan(squares) or self.weights is not None:
            rows = self.checked()
        if math.isnan(squares):
            sums = count_rows(rows.values, rows.masses, mesh)[0]
        with np.errstate(over="ignore"):
            totals = Totals(sums[:-1], float(sums[-1]), 0.0).checked()
        if rows.weights is None:
            return totals._replace(norm=math.sqrt(totals.masses.sum()))
        return totals._replace(norm=rows.take(find_cells(rows.values, mesh) < mesh.cells)._norm())

    def _norm(self) -> float:
        weights = np.asarray(self.weights, dtype=np.float64)
        largest = float(weights.max(initial=0.0))
        squares = (weights / largest) ** 2 * (1.0 if self.counts is None else self.counts)
        return largest * math.sqrt(squares.sum())


def read_observations(X: Data, weights: Data, counts: Data, wanted: Columns = None) -> Observations:
    values, columns = read_rows(read_numbers(X, "X", wanted) if wanted else X)
    if counts is not None:
        counts = read_masses(len(values), weights, counts).counts
    if weights is not None:
        weights = read_numbers(weights, "weights").values
        if weights.shape != (len(values),):
            weights = read_amounts(weights, "weights", len(values))
    return Observations(values, weights, counts, columns)


def rows_to_keep(rows: Observations) -> Observations | None:
    if len(rows.values) > MOST_ROWS_KEPT:
        return None
    weights = None if rows.weights is None else np.array(rows.weights, np.float64)
    return Observations(np.array(rows.values, np.float64), weights, rows.counts, rows.columns)


def join_kept_rows(first: Observations | None, second: Observations | None) -> Observations | None:
    if first is None or second is None or len(first.values) + len(second.values) > MOST_ROWS_KEPT:
        return None

    def amounts(earlier: Floats | None, later: Floats | None) -> Floats | None:
        if earlier is later is None:
            return None
        pairs = (earlier, first), (later, second)
        return np.concatenate([np.ones(len(r.values)) if p is None else p for p, r in pairs])

    values = np.concatenate([first.values, second.values])
    weights, counts = amounts(first.weights, second.weights), amounts(first.counts, second.counts)
    return Observations(values, weights, counts, first.columns)
