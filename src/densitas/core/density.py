"""The value that every way of fitting returns."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats, Seed
from densitas.core.checks import check_size, whole_number
from densitas.core.grid import Grid, grid_axes, grid_points
from densitas.core.rows import Columns, read_queries


class UnanswerableError(TypeError, NotImplementedError):
    """This kind of density has no answer to the question. The message says what to use."""


class Density(ABC):
    """An immutable probability density over rows.

    A subclass implements the underscored hooks, which receive checked input. It may set each
    attribute once, in its constructor.

    Attributes
    ----------
    dimension : int
        The number of columns.
    columns : tuple of str, or None
        Their names, if the fitted table had any. Queries with named columns match by name.
    """

    dimension: int
    columns: Columns = None

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__:
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"A density is immutable, so {name} cannot change. Make a new one.")

    def logpdf(self, Q: Data) -> Any:
        """The natural logarithm of the density at each row of `Q`, accurate where `pdf` is 0.

        A flat `Q` is many points in one dimension, and one point in more. A bare number gives a
        bare number.
        """
        queries, is_number = read_queries(Q, self.dimension, self.columns)
        values = self._logpdf(queries)
        return values[0] if is_number else values

    def pdf(self, Q: Data) -> Any:
        """The density at each row of `Q`."""
        return np.exp(self.logpdf(Q))

    def loo_logpdf(self) -> Floats:
        """The log density at each fitted row, from the other rows.

        Of a row with a count, one copy is left out. Rows of zero weight or count are not listed.
        """
        raise self._unanswerable("leave a row out", "it keeps no rows. Use logpdf on held-out rows")

    def sample(self, n: int = 1, rng: Seed = None) -> Any:
        """Draw `n` rows: shape (n,) in one dimension, else (n, D).

        `rng` is a seed or a NumPy generator. None takes fresh entropy.
        """
        n = whole_number(n, "n")
        check_size(n * self.dimension, "The sample", "Draw it in parts.")
        rows = self._sample(n, np.random.default_rng(rng))
        return rows[:, 0] if self.dimension == 1 else rows

    def grid(self, size: Data = 256, *, limits: Data = None) -> Grid:
        """The density on an even grid, for pictures.

        Parameters
        ----------
        size : int, or one for each column
            Points along each axis.
        limits : (low, high), or one pair for each column
            The ends of the axes. The default covers nearly all the mass.
        """
        ends = self._extent() if limits is None else limits
        return self._grid(grid_axes(size, ends, self.dimension))

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the density on a Matplotlib Axes, a new one by default, and return it."""
        from densitas.plotting import plot_density

        return plot_density(self, ax, **options)

    @abstractmethod
    def _logpdf(self, queries: Floats) -> Floats:
        """The log density at M × D finite, C-ordered rows, which must be left as they are."""

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        """An n × D array of draws."""
        raise self._unanswerable("be sampled", "it defines no way to draw. Use ds.kde")

    def _extent(self) -> Floats:
        """A D × 2 box that holds nearly all the mass."""
        raise self._unanswerable("choose a grid", "it has no natural range. Pass limits")

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        values = np.exp(self._logpdf(grid_points(axes)))
        return Grid(axes, values.reshape([len(axis) for axis in axes]))

    def _unanswerable(self, action: str, reason_and_advice: str) -> UnanswerableError:
        return UnanswerableError(f"{type(self).__name__} cannot {action}: {reason_and_advice}.")
