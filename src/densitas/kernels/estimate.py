"""`kde`, and the density that it returns."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import one_of, real_number
from densitas.core.density import Density
from densitas.core.grid import Grid, grid_points, grid_steps
from densitas.core.sample import Sample, by_column, read_sample
from densitas.kernels.bandwidth import RULES, select_bandwidth
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.scale import Bandwidth, Frame, read_bandwidth
from densitas.kernels.shapes import CUBE, GAUSSIAN, KERNELS, Kernel
from densitas.kernels.sums.planner import log_sum
from densitas.kernels.sums.summands import Summands

# Of the 1e-3 of the peak that a grid may be off by; the rest is left for averaging over cells.
_GRID_TOLERANCE = 3e-4


def kde(
    X: Data,
    bandwidth: Data = "auto",
    *,
    kernel: str | Kernel | Callable[[Any], Any] = "gaussian",
    weights: Data = None,
    counts: Data = None,
    rtol: float = 1e-6,
) -> "KernelEstimate":
    """Estimate the density of the rows of `X` as an average of kernels, one on each row.

    Parameters
    ----------
    X : list, array, data frame or series
        One point in each row. A flat array is one column.
    bandwidth : str, number, vector or matrix
        A rule: "auto", "scott", "silverman", "sj", "isj", "lscv", "loo" or "plugin". Or h in the
        data's units, for all columns or for each: the Gaussian's standard deviation, a compact
        kernel's radius, the Parzen cube's side. Or the matrix H, in squared units.
    kernel : str or function
        "gaussian", "parzen", "tophat", "epanechnikov", "linear", "cosine", "exponential",
        "biweight", "triweight", or a non-negative function of an array of distances r ≥ 0.
    weights : array, optional
        Relative weights of the rows. Their scale does not matter.
    counts : array, optional
        How many times each row occurred.
    rtol : float
        The most that `logpdf` may differ from the exact sum, at any point. 0 is full precision.

    Examples
    --------
    >>> import densitas as ds
    >>> density = ds.kde([-1.0, 1.0], bandwidth=1.0)
    >>> density.logpdf([0.0, 50.0]).round(4).tolist()
    [-1.4189, -1202.1121]
    """
    shape = read_kernel(kernel)
    rtol = real_number(rtol, "rtol", least=0.0)
    sample = read_sample(X, weights, counts)
    if not isinstance(bandwidth, str):
        return KernelEstimate(sample, read_bandwidth(bandwidth, sample.dimension), shape, rtol)
    rule = one_of(bandwidth, "bandwidth", RULES)
    scales, correlation, method = select_bandwidth(rule, sample)
    chosen = Bandwidth(scales * shape.equivalent_width(sample.dimension), correlation)
    return KernelEstimate(sample, chosen, shape, rtol, f"{rule}: {method}")


def read_kernel(kernel: str | Kernel | Callable[[Any], Any]) -> Kernel:
    if isinstance(kernel, str) or not (isinstance(kernel, Kernel) or callable(kernel)):
        return KERNELS[one_of(kernel, "kernel", KERNELS)]
    return kernel if isinstance(kernel, Kernel) else ProfileKernel(kernel)


class KernelEstimate(Density):
    """A kernel density estimate, made by `kde`.

    Attributes
    ----------
    kernel : Kernel
        Its `name` says which. `kernel=` accepts it.
    rule : str or None
        How the bandwidth was chosen. None if it was given.
    rtol : float
        The bound on the error of `logpdf` and `loo_logpdf`.
    sample_size : float
        The number of rows, counts included; with weights, Kish's effective number.
    """

    def __init__(
        self,
        sample: Sample,
        bandwidth: Bandwidth,
        kernel: Kernel,
        rtol: float,
        rule: str | None = None,
    ) -> None:
        frame = Frame(bandwidth, sample)
        self.dimension, self.columns = sample.dimension, sample.columns
        self.kernel, self.rtol, self.rule, self.sample_size = kernel, rtol, rule, sample.size
        self._rows, self._bandwidth, self._frame = sample, bandwidth, frame
        self._sums = Summands(frame.map(sample.coordinates), sample.masses, kernel, frame.widths)
        self._log_volume = kernel.log_integral(sample.dimension) + bandwidth.log_volume()
        self._log_normaliser = self._log_volume + math.log(self._sums.total)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the tree and the other caches.
        return type(self), (self._rows, self._bandwidth, self.kernel, self.rtol, self.rule)

    def __repr__(self) -> str:
        numbers = np.array2string(
            np.asarray(self.bandwidth), precision=4, separator=", ", threshold=25
        )
        width = (
            f"{self.bandwidth:.5g}" if np.ndim(self.bandwidth) == 0 else " ".join(numbers.split())
        )
        return (
            f"KernelEstimate({self._rows.rows:,} rows × {self.dimension}, "
            f"kernel={self.kernel.name!r}, bandwidth={width}"
            + (f" by {self.rule})" if self.rule else ")")
        )

    @property
    def bandwidth(self) -> Any:
        """In the data's units, as `bandwidth=` accepts it: a number, a vector or the matrix H."""
        return self._bandwidth.as_argument()

    @property
    def data(self) -> Floats:
        """The fitted rows, N × D and read-only. Rows of zero weight or count are not among them."""
        view = self._rows.coordinates.T
        view.flags.writeable = False
        return view

    def loo_logpdf(self) -> Floats:
        rows, sums = self._rows, self._sums
        masses = np.ones(rows.rows) if rows.masses is None else rows.masses
        # What stays of a row when one of its copies is left out.
        kept = 0.0 if rows.counts is None else masses * (1 - 1 / rows.counts)
        others = sums.total - masses
        heaviest = np.argmax(masses)
        others[heaviest] = masses[:heaviest].sum() + masses[heaviest + 1 :].sum()
        if not (others + kept).all():
            raise ValueError("Leaving a row out needs at least two rows, and X has one.")
        logs = log_sum(sums, sums.coordinates, self.rtol, np.arange(rows.rows))
        if rows.counts is not None:
            peak = self.kernel(np.zeros(1)) if isinstance(self.kernel, ProfileKernel) else 1.0
            with np.errstate(divide="ignore"):
                logs = np.logaddexp(logs, np.log(kept * peak))
        return logs - np.log(others + kept) - self._log_volume

    def marginal(self, columns: Sequence[str | int]) -> "KernelEstimate":
        """The density of some columns, by name or position, with the others integrated out."""
        chosen = [self.columns.index(c) if isinstance(c, str) else c for c in columns]
        scales, correlation = self._bandwidth
        if not (self.kernel.form == GAUSSIAN or (self.kernel.form == CUBE and correlation is None)):
            raise self._unanswerable("give this kernel's marginal", "Fit those columns alone")
        rows = self._rows._replace(
            coordinates=self._rows.coordinates[chosen],
            low=self._rows.low[chosen],
            high=self._rows.high[chosen],
            columns=self.columns and tuple(self.columns[c] for c in chosen),
        )
        tilted = correlation is not None and len(chosen) > 1
        part = Bandwidth(scales[chosen], correlation[np.ix_(chosen, chosen)] if tilted else None)
        return KernelEstimate(rows, part, self.kernel, self.rtol, self.rule)

    def _logpdf(self, queries: Floats) -> Floats:
        return self._evaluate(queries, self.rtol, of_peak=False)

    def _evaluate(self, queries: Floats, rtol: float, *, of_peak: bool) -> Floats:
        points = queries.T if 1 in queries.shape else by_column(queries)[0]
        logs = log_sum(self._sums, self._frame.map(points), rtol, of_peak=of_peak)
        logs -= self._log_normaliser
        return logs

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        rows, (scales, correlation) = self._rows, self._bandwidth
        chances = None if rows.masses is None else rows.masses / self._sums.total
        centres = rows.coordinates.take(rng.choice(rows.rows, n, p=chances), axis=1).T
        draws = self.kernel.draw(rng, n, self.dimension)
        if correlation is not None:
            draws = draws @ self._bandwidth.correlation_power(0.5)
        draws *= scales
        draws += centres
        return draws

    def _extent(self) -> Floats:
        margin = self.kernel.reach(self.dimension, 0.01) * self._bandwidth.scales
        return np.stack([self._rows.low - margin, self._rows.high + margin], axis=1)

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        def pdf_on(axes: tuple[Floats, ...]) -> Floats:
            logs = self._evaluate(grid_points(axes), _GRID_TOLERANCE, of_peak=True)
            return np.exp(logs).reshape([len(axis) for axis in axes])

        steps = grid_steps(axes)
        widths = self._bandwidth.slice_widths()
        if (steps <= widths).all():
            return Grid(axes, pdf_on(axes))
        if self.dimension <= 2:
            from densitas.kernels.cell_masses import cell_masses

            masses = cell_masses(self._rows, self._bandwidth, self.kernel, axes)
            return Grid(axes, masses / steps.prod(), averaged=True)
        if self.kernel.form != GAUSSIAN:
            raise ValueError(
                "The grid's step is longer than the bandwidth, and in more than two columns only "
                "the Gaussian kernel is averaged over cells. Pass a larger size or narrower limits."
            )
        from densitas.kernels.cell_quadrature import average_by_quadrature

        return Grid(axes, average_by_quadrature(pdf_on, axes, widths), averaged=True)
