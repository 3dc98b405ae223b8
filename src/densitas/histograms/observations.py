"""A user's rows and their masses, left where they are: a copy would cost more than binning."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Floats
from densitas._compute.pool import map_ranges
from densitas.core.masses import read_amounts, read_masses
from densitas.core.rows import Columns, read_numbers, read_rows, require_finite
from densitas.histograms.cells import VALUES_PER_CALL, Mesh, find_cells
from densitas.histograms.counting import count_rows

# Copying more rows than this would take longer than binning them, and make the histogram big.
MOST_ROWS_KEPT = 100_000
# NumPy reduces a narrow table down its rows slowly, so this many are laid side by side.
_ROWS_ABREAST = 512


class Totals(NamedTuple):
    """All that a histogram knows of its rows. The sample size is (Σ masses / `norm`)²."""

    masses: Floats  # flat, in each cell
    outside: float
    norm: float  # the root of Σ count · weight² over the rows inside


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

    def take(self, rows: Any) -> "Observations":
        values, weights, counts = (None if part is None else part[rows] for part in self[:3])
        return Observations(values, weights, counts, self.columns)  # type: ignore[arg-type]

    def checked(self) -> "Observations":
        """The rows of positive mass, or an error that names the first bad one."""
        if self.weights is not None:
            read_amounts(self.weights, "weights", len(self.values))
        masses = self.masses
        if masses is None or masses.all():
            require_finite(self.values, "X", self.columns)
            return self
        require_finite(np.where(masses[:, None] > 0, self.values, 0.0), "X", self.columns)
        return self.take(masses > 0)

    def limits(self) -> Floats:
        """Each column's smallest and largest value among the rows of positive mass, D × 2."""
        masses, limits = self.masses, _limits(self.values)
        is_finite = all(map(math.isfinite, limits.ravel().tolist()))
        if is_finite and (masses is None or _limits(masses[:, None])[0, 0] > 0):
            return limits
        return _limits(self.checked().values)

    def totals(self, mesh: Mesh) -> Totals:
        rows = self
        sums, squares, is_sound = count_rows(rows.values, rows.masses, mesh)
        if is_sound and rows.weights is None and rows.counts is None:
            outside = float(sums[-1])
            return Totals(sums[:-1], outside, math.sqrt(len(rows.values) - outside))
        if not is_sound or not sums.any():
            rows = self.checked()
            sums, squares, is_sound = count_rows(rows.values, rows.masses, mesh)
        with np.errstate(over="ignore"):
            if not (is_sound and math.isfinite(sums.sum())):
                raise ValueError("The weights sum to more than a float can hold. Scale them down.")
        if rows.weights is None:
            norm = math.sqrt(sums[:-1].sum())
        elif rows.counts is None and 1e-280 < squares < math.inf:
            norm = math.sqrt(squares)
        else:
            rows = rows.checked()
            norm = rows.take(find_cells(rows.values, mesh) < mesh.cells)._norm()
        return Totals(sums[:-1], float(sums[-1]), norm)

    def _norm(self) -> float:
        weights = np.asarray(self.weights, dtype=np.float64)
        largest = float(weights.max(initial=0.0))
        squares = (weights / largest) ** 2 * (1.0 if self.counts is None else self.counts)
        return largest * math.sqrt(squares.sum())


def read_observations(X: Data, weights: Data, counts: Data, wanted: Columns = None) -> Observations:
    values, columns = read_rows(read_numbers(X, "X", wanted))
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
    return rows._replace(values=np.array(rows.values, np.float64), weights=weights)


def join_kept_rows(first: Observations | None, second: Observations | None) -> Observations | None:
    if first is None or second is None or len(first.values) + len(second.values) > MOST_ROWS_KEPT:
        return None

    def amounts(*parts: Floats | None) -> Floats | None:
        if all(part is None for part in parts):
            return None
        pairs = zip(parts, (first, second), strict=True)
        return np.concatenate([np.ones(len(r.values)) if p is None else p for p, r in pairs])

    values = np.concatenate([first.values, second.values])
    weights, counts = amounts(first.weights, second.weights), amounts(first.counts, second.counts)
    return Observations(values, weights, counts, first.columns)


def _limits(values: NDArray[Any]) -> Floats:
    dimension = values.shape[1]
    if len(values) < _ROWS_ABREAST:
        return np.array([values.min(axis=0), values.max(axis=0)], np.float64).T

    def measure(start: int, stop: int) -> Floats:
        block = values[start:stop]
        if dimension > 1 and block.flags.c_contiguous and len(block) % _ROWS_ABREAST == 0:
            block = block.reshape(-1, _ROWS_ABREAST * dimension)
        return np.array([block.min(axis=0), block.max(axis=0)], np.float64).reshape(-1, dimension)

    step = _ROWS_ABREAST * max(VALUES_PER_CALL // (_ROWS_ABREAST * dimension), 1)
    extremes = np.concatenate(map_ranges(measure, len(values), step))
    return np.array([extremes.min(axis=0), extremes.max(axis=0)]).T
