"""The value that every way of fitting returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats, Seed
from densitas._compute.elementwise import plain
from densitas._compute.progress import Progress, reporting
from densitas.core import answers
from densitas.core.checks import check_matrix, check_size, real_number, whole_number
from densitas.core.grid import Grid, grid_axes, grid_points
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import Columns, read_queries
from densitas.core.saving import Savable

if TYPE_CHECKING:
    from densitas.core.answers.packing import Packed
    from densitas.core.answers.regions import Region
    from densitas.core.answers.table import Table


class UnanswerableError(TypeError, NotImplementedError):
    """This kind of density has no answer to the question. The message says what to use."""


class Density(Savable, ABC):
    """An immutable probability density over rows.

    A subclass implements `_logpdf`, and says where its mass lies with `_extent`. Every other
    underscored hook has a general answer, to be replaced where an exact or faster one exists.
    Hooks receive checked input. A subclass may set each attribute once, in its constructor.

    Attributes
    ----------
    dimension : int
        The number of columns.
    columns : tuple of str, or None
        Their names, if the fitted table had any. Queries with named columns match by name.
    discrete : bool
        Whether the points are whole numbers, and `pdf` is their probability.
    rtol : float
        The bound on the error of `logpdf`. 0 is full precision.
    """

    dimension: int
    columns: Columns = None
    discrete: ClassVar[bool] = False
    rtol: float = 0.0
    # False for a score that only compares points: it has regions, but no probabilities.
    _normalized: ClassVar[bool] = True

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__:
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"A density is immutable, so {name} cannot change. Make a new one.")

    def logpdf(self, Q: Data, *, progress: Progress = None) -> Any:
        """The natural logarithm of the density at each row of `Q`, accurate where `pdf` is 0.

        A flat `Q` is many points in one dimension, and one point in more. A bare number gives a
        bare number, and a Dask collection a lazy array. `progress(done, total)` is called as the
        work goes on.
        """
        if is_partitioned(Q):
            return on_partitions().logpdf(self, Q)
        queries, is_number = read_queries(Q, self.dimension, self.columns)
        with reporting(progress, len(queries)):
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

    def cdf(self, x: Data) -> Any:
        """P(X ≤ x) in one dimension, with a small relative error however small it is."""
        return answers.arguments.tails(self, x, upper=False)

    def sf(self, x: Data) -> Any:
        """P(X > x), accurate where `cdf` rounds to 1."""
        return answers.arguments.tails(self, x, upper=True)

    def ppf(self, q: Data) -> Any:
        """The least x at which `cdf` reaches `q`. 0 and 1 give the ends of the support."""
        return answers.arguments.quantiles(self, q, upper=False)

    def isf(self, q: Data) -> Any:
        """The least x at which `sf` is down to `q`."""
        return answers.arguments.quantiles(self, q, upper=True)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The ends of the interval that holds `level` of the mass, with equal tails outside."""
        tail = (1 - real_number(level, "level", least=0, most=1)) / 2
        return self.ppf(tail), self.isf(tail)

    def probability(self, low: Data = None, high: Data = None) -> Any:
        """The probability that low ≤ X ≤ high in every column.

        Each is a number, one for each column, or a dict by column name or position. None, an
        infinity or a column left out is an open side. A periodic column runs forward from `low`
        to `high`, so 22 to 2 o'clock spans midnight.
        """
        return answers.arguments.probability(self, low, high)

    def mean(self) -> Any:
        """The expected value: a number, or one for each column. It is circular over a period."""
        return self._as_point(self._mean())

    def variance(self) -> Any:
        """The variance of each column. Over a period, distances go the short way round."""
        return self._as_point(self._variance())

    def covariance(self) -> Any:
        """The D × D covariance matrix."""
        check_matrix(self.dimension, "The covariance", "Use variance, or take a marginal.")
        return self._covariance()

    def entropy(self) -> Any:
        """−E[logpdf], in nats."""
        return self._entropy()

    def marginal(self, columns: Data) -> "Density":
        """The density of some columns, by name or position, with the others integrated out."""
        return answers.arguments.marginal(self, columns)

    def condition(self, given: Data) -> "Density":
        """The density of the other columns, given a dict of values by column name or position."""
        return answers.arguments.condition(self, given)

    def modes(self) -> Any:
        """The local maxima, highest first: shape (K,) in one dimension, else (K, D)."""
        peaks = self._modes()
        return peaks[:, 0] if self.dimension == 1 else peaks

    def gradient(self, Q: Data) -> Any:
        """The gradient of `logpdf` at each row of `Q`: shape (M,) in one dimension, else (M, D)."""
        return answers.arguments.gradient(self, Q)

    def hdr(self, probability: float = 0.95) -> "Region":
        """The highest-density region: the smallest one that holds `probability`.

        An estimate made from rows is wider than the truth, so its level comes from the rows'
        leave-one-out densities. The region then holds that share of fresh rows.
        """
        return self._regions([answers.arguments.read_share(probability)])[0]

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

    def _logpdf_within(self, queries: Floats, rtol: float) -> Floats:
        """`_logpdf` to another tolerance than the user's."""
        return self._logpdf(queries)

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        """An n × D array of draws."""
        return answers.line.draw(self, n, rng)

    def _support(self) -> Floats:
        """D × 2 ends, outside which there is no mass. For a periodic column, one period."""
        return np.tile([-np.inf, np.inf], (self.dimension, 1))

    def _periodic(self) -> Booleans:
        return np.zeros(self.dimension, dtype=bool)

    def _has_volume(self) -> bool:
        """False if the mass lies on whole numbers or on a surface, where no integral finds it."""
        return not self.discrete

    def _resolution(self) -> Floats:
        """For each column, a length over which the density changes little."""
        return np.diff(self._extent())[:, 0] / 32

    def _knots(self) -> Floats:
        """In one dimension: sorted finite points in the support that resolve every bump.

        They include the kinks and jumps, if those are few. Tails beyond them need none.
        """
        return answers.line.even_knots(self, 0)

    def _peak_starts(self) -> Floats:
        """Rows from which to climb to the modes, in more than one dimension."""
        return self._sample(256, np.random.default_rng(0))

    def _row_masses(self) -> Floats | None:
        """Count times weight for each entry of `loo_logpdf`. None if they are all equal."""
        return None

    @cached_property
    def _ordered_knots(self) -> Floats:
        return np.unique(self._knots())

    @cached_property
    def _packed(self) -> "Packed | None":
        """In one dimension: a stand-in to tabulate, if floats are too coarse where the mass is."""
        return None

    @cached_property
    def _table(self) -> "Table":
        return answers.line.tabulate(self)

    def _read_points(self, data: Data, name: str) -> Any:
        """In one dimension: a number, or a flat array of them."""
        return answers.arguments.read_line(data, name, self.columns if name == "x" else None)

    def _map_points(self, function: Callable[[Floats], Any], points: Any) -> Any:
        return function(plain(points.ravel())).reshape(points.shape)[()]

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        """P(X ≤ x), or P(X > x) if `upper`, at a flat array that may hold infinities."""
        return self._table.tail(x, upper)

    def _quantile_anywhere(self, q: Any, upper: bool) -> Any:
        """The inverse of `_tail_anywhere`, for 0 ≤ q ≤ 1."""
        return self._table.quantile(q, upper)

    def _probability(self, low: Floats, high: Floats) -> Any:
        """Of one box, given by D ends each. They lie in the support, and may be infinite."""
        return answers.boxes.box_probability(self, low, high)

    def _mean(self) -> Any:
        """D numbers."""
        return answers.moments.mean(self)

    def _variance(self) -> Any:
        return np.diagonal(self._covariance()).copy()

    def _covariance(self) -> Any:
        return answers.moments.covariance(self)

    def _entropy(self) -> Any:
        return answers.moments.entropy(self)

    def _marginal(self, positions: list[int]) -> "Density":
        """Of distinct columns, in the order given."""
        raise self._unanswerable(
            "give a marginal", "it has no closed form. Fit those columns of a sample"
        )

    def _condition(self, positions: list[int], values: Floats) -> "Density":
        """Given finite values of some columns, but not of all. The others keep their order."""
        return answers.slices.Slice(self, positions, values)

    def _modes(self) -> Floats:
        """K × D, highest first."""
        return (answers.outline if self.dimension == 1 else answers.climbing).find_modes(self)

    def _gradient(self, queries: Floats) -> Floats:
        """M × D. Not finite where the density is zero."""
        return answers.differences.gradient(self, queries)

    def _regions(self, probabilities: list[float]) -> list["Region"]:
        return answers.regions.highest_density_regions(self, probabilities)

    def _extent(self) -> Floats:
        """A D × 2 box that holds nearly all the mass."""
        raise self._unanswerable("choose a grid", "it has no natural range. Pass limits")

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        values = np.exp(self._logpdf(grid_points(axes)))
        return Grid(axes, values.reshape([len(axis) for axis in axes]))

    def _as_point(self, values: Any) -> Any:
        return values[0] if self.dimension == 1 else values

    def _unanswerable(self, action: str, reason_and_advice: str) -> UnanswerableError:
        return UnanswerableError(f"{type(self).__name__} cannot {action}: {reason_and_advice}.")
