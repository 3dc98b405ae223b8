"""A histogram as a density: constant in each cell, and zero outside the edges."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.views import read_only
from densitas.core.answers.regions import Region
from densitas.core.columns import names_at, other_positions
from densitas.core.density import Density
from densitas.core.grid import Grid
from densitas.core.rows import Columns
from densitas.histograms import answers
from densitas.histograms.cells import find_cells
from densitas.histograms.cumulative import Cumulative
from densitas.histograms.leave_one_out import log_densities
from densitas.histograms.mesh import Mesh, make_mesh
from densitas.histograms.observations import (
    MOST_ROWS_KEPT,
    Observations,
    Totals,
    join_kept_rows,
    read_observations,
)
from densitas.histograms.region import CellRegion
from densitas.histograms.slices import conditional_totals, marginal_rows

_MOST_ARRAY_AXES = 64


def _differ(edges: Floats, others: Floats) -> bool:
    return bool(np.count_nonzero(edges != others))


class Histogram(Density):
    """A density that is constant in each cell, made by `histogram`.

    Histograms on the same edges add: the sum is the histogram of all their rows.

    Attributes
    ----------
    outside : float
        The number, or weight, of the rows beyond the edges. The density is that of the others.
    prior : float
        The pseudo-count in each cell.
    rule : str or None
        The rule or rules that chose the edges. None if they were given.
    """

    outside: float
    prior: float
    rule: str | None
    _axes: tuple[Floats, ...]
    _shape: tuple[int, ...]
    _totals: Totals
    _rows: Observations | None

    def __init__(
        self,
        axes: Sequence[Floats],
        totals: Totals,
        prior: float = 0.0,
        columns: Columns = None,
        rule: str | None = None,
        rows: Observations | None = None,
    ) -> None:
        # At once: the check of each assignment would take as long as counting a small table.
        vars(self).update(
            dimension=len(axes),
            columns=columns,
            outside=totals.outside,
            prior=prior,
            rule=rule,
            _axes=tuple(axes),
            _shape=tuple([len(edges) - 1 for edges in axes]),
            _totals=totals,
            _rows=rows,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._axes, self._totals, self.prior, self.columns, self.rule, self._rows
        return type(self), parts

    def __repr__(self) -> str:
        size = " × ".join(map(str, self._shape)) + " bins"
        if self.dimension > 8:
            size = f"{math.prod(self._shape):,} cells in {self.dimension} columns"
        words = [f"{size} by {self.rule}" if self.rule else size]
        words.append(f"{self._totals.masses.sum():,.10g} inside")
        words += [f"{self.outside:,.10g} outside"] if self.outside else []
        words += [f"prior={self.prior:g}"] if self.prior else []
        return f"Histogram({', '.join(words)})"

    @property
    def edges(self) -> Any:
        """One array in one dimension, else a tuple of one for each column. `bins=` accepts it."""
        axes = tuple(map(read_only, self._axes))
        return axes[0] if self.dimension == 1 else axes

    @property
    def counts(self) -> Floats:
        """The sum of count times weight in each cell, without the prior."""
        return self._shaped(self._totals.masses)

    @property
    def probabilities(self) -> Floats:
        """The probability of each cell, with the prior."""
        return self._shaped(self._probabilities)

    @property
    def heights(self) -> Floats:
        """The density in each cell."""
        return self._shaped(np.exp(self._log_heights[:-1]))

    @property
    def sample_size(self) -> float:
        """The number of rows inside, counts included; with weights, Kish's effective number."""
        norm = self._totals.norm
        return float(f"{(self._totals.masses.sum() / norm) ** 2:.15g}") if norm else 0.0

    @property
    def data(self) -> Floats | None:
        """The fitted rows, N × D and read-only, or None if there were more than 100,000."""
        return None if self._rows is None else read_only(self._rows.checked().values)

    def __add__(self, other: object) -> "Histogram":
        if not isinstance(other, Histogram):
            return NotImplemented
        if self._shape != other._shape or any(map(_differ, self._axes, other._axes)):
            raise ValueError("Histograms add only on the same edges. Pass bins=first.edges.")
        if self.columns and other.columns and self.columns != other.columns:
            raise ValueError(f"The columns differ: {list(self.columns)}, {list(other.columns)}.")
        if self.prior != other.prior:
            raise ValueError(f"The priors differ: {self.prior:g} and {other.prior:g}.")
        totals, rows = self._totals.plus(other._totals), join_kept_rows(self._rows, other._rows)
        return Histogram(
            self._axes, totals, self.prior, self.columns or other.columns, self.rule, rows
        )

    def __radd__(self, other: object) -> "Histogram":
        """So that `sum`, which starts from 0, works."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def loo_logpdf(self, X: Data = None, *, weights: Data = None, counts: Data = None) -> Floats:
        """The log density at each fitted row, from the other rows on the same edges.

        Of a row with a count, one copy is left out. Rows of zero weight or count are not listed.
        A histogram of more than 100,000 rows does not keep them: pass them again, as fitted.
        """
        rows = self._rows
        if X is not None:
            rows = read_observations(X, weights, counts, self.columns)
            if rows.values.shape[1] != self.dimension or not np.allclose(
                rows.totals(self._mesh).masses, self._totals.masses, rtol=1e-9, atol=0
            ):
                raise ValueError("These are not the fitted rows, weights and counts. Use logpdf.")
        if rows is None:
            raise self._unanswerable(
                "leave a row out", f"it keeps up to {MOST_ROWS_KEPT:,} rows. Call loo_logpdf(X)"
            )
        rows = rows.checked()
        found = find_cells(rows.values, self._mesh)
        return log_densities(rows, found, self._totals.masses, self._log_volumes(), self.prior)

    @cached_property
    def _mesh(self) -> Mesh:
        return make_mesh(self._axes)

    @cached_property
    def _probabilities(self) -> Floats:
        masses, size = self._totals.masses, self.sample_size
        if not (size or self.prior):
            raise ValueError(
                "Every row lies outside the edges, so there is no density. Widen range."
            )
        observed = masses / masses.sum() * size if size else masses
        return (observed + self.prior) / (size + self.prior * len(masses))

    @cached_property
    def _log_heights(self) -> Floats:
        """Of each cell, and last of the outside."""
        with np.errstate(divide="ignore"):
            return np.append(np.log(self._probabilities) - self._log_volumes(), -np.inf)

    @cached_property
    def _cumulative(self) -> Cumulative:
        return Cumulative(self._mesh, self._probabilities)

    def _log_volumes(self) -> Floats:
        sides = (np.log(np.diff(edges)) for edges in self._axes)
        return reduce(lambda earlier, side: np.add.outer(earlier, side).ravel(), sides)

    def _shaped(self, flat: Floats) -> Floats:
        if self.dimension > _MOST_ARRAY_AXES:
            raise self._unanswerable("give an array", "NumPy allows 64 axes. Use marginal")
        return read_only(flat.reshape(self._shape))

    def _logpdf(self, queries: Floats) -> Floats:
        return self._log_heights.take(find_cells(queries, self._mesh))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self._cumulative.draw(n, rng)

    def _extent(self) -> Floats:
        return np.array([edges[[0, -1]] for edges in self._axes])

    def _row_masses(self) -> Floats | None:
        return None if self._rows is None else self._rows.checked().masses

    def _support(self) -> Floats:
        return self._extent()

    def _tail_anywhere(self, x: Floats, upper: bool) -> Floats:
        return self._cumulative.tail(x, upper)

    def _quantile_anywhere(self, q: Floats, upper: bool) -> Floats:
        return self._cumulative.quantile(q, upper)

    def _probability(self, low: Floats, high: Floats) -> float:
        return answers.box_probability(self._axes, self._probabilities, low, high)

    def _mean(self) -> Floats:
        return answers.moments(self._axes, self._probabilities)[0]

    def _variance(self) -> Floats:
        return answers.moments(self._axes, self._probabilities)[1]

    def _covariance(self) -> Floats:
        return answers.covariance(self._axes, self._probabilities)

    def _entropy(self) -> float:
        held = self._probabilities > 0
        return -float(self._probabilities[held] @ self._log_heights[:-1][held])

    def _modes(self) -> Floats:
        return answers.modes(self._axes, self._mesh, self._log_heights[:-1])

    def _gradient(self, queries: Floats) -> Floats:
        raise self._unanswerable("give a gradient", "it is flat between its jumps. Use ds.kde")

    def _regions(self, probabilities: list[float]) -> list[Region]:
        return [CellRegion(self, probability) for probability in probabilities]

    def _marginal(self, positions: list[int]) -> "Histogram":
        masses = answers.margin(self._shape, self._totals.masses, positions)
        names = names_at(self.columns, positions)
        rows = self._rows and marginal_rows(self._rows, self._mesh, positions, names)
        prior = self.prior * (len(self._totals.masses) // len(masses))
        axes, totals = [self._axes[at] for at in positions], self._totals._replace(masses=masses)
        return Histogram(axes, totals, prior, names, self.rule, rows)

    def _condition(self, positions: list[int], values: Floats) -> "Histogram":
        free = other_positions(self.dimension, positions)
        totals = conditional_totals(self._axes, self._totals, self.prior, positions, values)
        names = names_at(self.columns, free)
        return Histogram([self._axes[axis] for axis in free], totals, self.prior, names, self.rule)

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        pairs = zip(axes, self._axes, strict=True)
        if all(axis[1] - axis[0] <= np.diff(edges).min() for axis, edges in pairs):
            return super()._grid(axes)
        return Grid(axes, answers.averages(self._axes, self.probabilities, axes), averaged=True)
