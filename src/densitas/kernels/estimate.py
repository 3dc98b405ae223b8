"""The density that `kde` returns."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats, Seed
from densitas._compute.views import read_only
from densitas.core.density import Density
from densitas.core.grid import Grid
from densitas.core.sample import Sample
from densitas.kernels.domain import FREE, PERIODIC, REFLECT, TRANSFORM, Domain
from densitas.kernels.mixture import Mixture
from densitas.kernels.scale import Bandwidth, by_axis
from densitas.kernels.shapes import GAUSSIAN, Kernel
from densitas.kernels.sums.lattice import Floors
from densitas.kernels.transformed_width import remember

if TYPE_CHECKING:
    from densitas.core.answers.packing import Packed
    from densitas.core.answers.table import Table
    from densitas.core.answers.windowed_tails import WindowedTails
    from densitas.kernels.band import Band
    from densitas.kernels.sparse_tails import SparseTails

# The arguments of a Mixture: all that defines the estimate.
Parts = tuple[Sample, Bandwidth, Kernel, Domain, Floats | None]
# Up to so many rows times points, summing the kernels' tails costs less than a table of them.
_MOST_PAIRS_FOR_TAILS = 2**18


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

    def __init__(self, parts: Parts, rtol: float, rule: str | None, data: Floats | None) -> None:
        """`data` is the D × N rows as given. It is None for a conditional, which has none."""
        rows, _, self.kernel, domain, _ = parts
        self.dimension, self.columns, self.sample_size = rows.dimension, rows.columns, rows.size
        self.rtol, self.rule = rtol, rule
        self._parts, self._data, self._mixture = parts, data, Mixture(*parts)
        self._is_free = all(side.kind == FREE for side in domain)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the tree and the other caches.
        return type(self), (self._parts, self.rtol, self.rule, self._data)

    def __repr__(self) -> str:
        width = self.bandwidth
        if np.ndim(width):
            style: Any = {"float": "{:.4g}".format}
            width = np.array2string(width, separator=", ", threshold=25, formatter=style)
        facts = [
            f"{self._mixture.rows.rows:,} rows × {self.dimension}",
            f"kernel={self.kernel.name!r}",
            "bandwidth="
            + (" ".join(width.split()) if isinstance(width, str) else f"{width:.5g}")
            + (f" by {self.rule}" if self.rule else ""),
            *["adaptive"] * (self.factors is not None),
        ]
        for at, (kind, low, high) in enumerate(self._mixture.domain):
            name = repr(self.columns[at]) if self.columns else f"column {at}"
            facts += [f"{name} in ({low:g}, {high:g}): {kind}"] * (kind != FREE)
        return f"KernelEstimate({', '.join(facts)})"

    @property
    def bandwidth(self) -> Any:
        """As `bandwidth=` accepts it: a number, a vector or the matrix H.

        It is in the data's units, except in a column whose `boundary` is "transform". It then
        remembers that, so passing it back with the same `bounds` gives the same density.
        """
        is_transformed = not self._is_free and TRANSFORM in self.boundary.values()
        return remember(
            self._mixture.bandwidth.as_argument(), self.boundary if is_transformed else None
        )

    @property
    def boundary(self) -> dict[int, str]:
        """How each bounded column, by position, keeps its mass inside. `boundary=` accepts it."""
        kinds = enumerate(side.kind for side in self._mixture.domain)
        return {at: kind for at, kind in kinds if kind in (REFLECT, TRANSFORM)}

    @property
    def factors(self) -> Floats | None:
        """Each row's multiple of the bandwidth, or None. `adaptive=` accepts it."""
        return None if self._mixture.factors is None else read_only(self._mixture.factors)

    @property
    def data(self) -> Floats | None:
        """The fitted rows, N × D and read-only. Rows of zero weight or count are not among them."""
        return None if self._data is None else read_only(self._data.T)

    def loo_logpdf(self) -> Floats:
        if self._data is None:
            return super().loo_logpdf()
        logs = self._mixture.log_left_out(self.rtol)
        return self._add_slopes(logs, self._mixture.rows.coordinates)

    def sample(self, n: int = 1, rng: Seed = None, *, keep_variance: bool = False) -> Any:
        """Draw `n` rows: shape (n,) in one dimension, else (n, D).

        `rng` is a seed or a NumPy generator. Kernels add their spread to the rows' own; with
        `keep_variance`, the draws are shrunk to the rows' mean and covariance. In a transformed
        column that holds for the logarithm or logit, and in a folded one before the folding.
        """
        if not keep_variance:
            return super().sample(n, rng)
        from densitas.kernels.derived import shrunk

        return KernelEstimate(shrunk(self._mixture), self.rtol, None, None).sample(n, rng)

    def band(
        self, level: float = 0.95, size: int = 256, *, limits: Data = None, rng: Seed = None
    ) -> "Band":
        """A band that holds the whole true density with probability `level`, in one dimension.

        It is a bootstrap of a debiased estimate, so it also covers peaks, which smoothing lowers.
        `size` and `limits` are as for `grid`, and `rng` as for `sample`.
        """
        if self.dimension > 1 or self._data is None:
            raise self._unanswerable("give a band", "it needs rows in one column. Take a marginal")
        from densitas.kernels.band import confidence_band

        ends = self._extent() if limits is None else limits
        return confidence_band(self._mixture, level, size, ends, np.random.default_rng(rng))

    def _logpdf(self, queries: Floats) -> Floats:
        return self._logpdf_within(queries, self.rtol)

    def _logpdf_within(self, queries: Floats, rtol: float, floors: Floors = None) -> Floats:
        if self._is_free:
            return self._mixture.log_density(queries.T, rtol, floors)
        points, inside = by_axis(queries.T), np.ones(len(queries), dtype=bool)
        for (kind, low, high), x in zip(self._mixture.domain, points, strict=True):
            if kind in (REFLECT, TRANSFORM):
                inside &= (x >= low) & (x <= high) if kind == REFLECT else (x > low) & (x < high)
        if not inside.all():
            logs = np.full(len(queries), -math.inf)
            logs[inside] = self._logpdf_within(queries[inside], rtol)
            return logs
        pairs = zip(self._mixture.domain, points, strict=True)
        columns = [side.to_working(x) for side, x in pairs]
        working = columns[0][None] if self.dimension == 1 else np.stack(columns)
        return self._add_slopes(self._mixture.log_density(working, rtol), working)

    def _add_slopes(self, logs: Floats, working: Floats) -> Floats:
        for side, y in zip(self._mixture.domain, working, strict=True):
            if side.kind == TRANSFORM:
                logs += side.log_slope(y)
        return logs

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        draws = self._mixture.draw(rng, n)
        for at, side in enumerate(self._mixture.domain):
            if side.kind != FREE:
                draws[:, at] = side.from_working(draws[:, at])
        return draws

    def _support(self) -> Floats:
        return np.array([side[1:] for side in self._mixture.domain])

    def _periodic(self) -> Booleans:
        return np.array([side.kind == PERIODIC for side in self._mixture.domain])

    def _row_masses(self) -> Floats | None:
        return self._mixture.rows.masses

    def _extent(self) -> Floats:
        from densitas.kernels.landmarks import extent

        return extent(self._mixture)

    def _resolution(self) -> Floats:
        return self._finest_widths.copy()

    @cached_property
    def _finest_widths(self) -> Floats:
        """Kept, since each window's table asks, and a transformed column's takes a median."""
        from densitas.kernels.landmarks import resolution

        return resolution(self._mixture)

    def _knots(self) -> Floats:
        from densitas.kernels.landmarks import knots

        return knots(self._mixture)

    def _peak_starts(self) -> Floats:
        from densitas.kernels.landmarks import peak_starts

        return peak_starts(self._mixture)

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        from densitas.kernels.gridding import kernel_grid

        return kernel_grid(self._mixture, self._logpdf_within, axes)

    def _mean(self) -> Floats:
        return self._mixture.moments(diagonal=True)[0] if self._is_free else super()._mean()

    def _variance(self) -> Floats:
        if not self._is_free:
            return super()._variance()
        _, of_rows, of_kernels = self._mixture.moments(diagonal=True)
        scales = self._mixture.bandwidth.scales
        return (of_rows + of_kernels) * scales * scales

    def _covariance(self) -> Floats:
        if not self._is_free:
            return super()._covariance()
        _, of_rows, of_kernels = self._mixture.moments()
        scales = self._mixture.bandwidth.scales
        return (of_rows + of_kernels) * scales * scales[:, None]

    def _marginal(self, positions: list[int]) -> "KernelEstimate":
        from densitas.kernels.derived import marginal

        if (parts := marginal(self._mixture, positions)) is None:
            reason = "its kernel has no accurate projection. Fit those columns alone"
            raise self._unanswerable("give this marginal", reason)
        data = None if self._data is None else self._data[positions]
        return KernelEstimate(parts, self.rtol, self.rule, data)

    def _condition(self, positions: list[int], values: Floats) -> Density:
        from densitas.kernels.derived import conditional

        if (parts := conditional(self._mixture, positions, values)) is None:
            return super()._condition(positions, values)
        return KernelEstimate(parts, self.rtol, self.rule, None)

    @cached_property
    def _packed(self) -> "Packed | None":
        from densitas.kernels.packed import packed

        return packed(self)

    @cached_property
    def _tails(self) -> "Packed | SparseTails | WindowedTails | Table":
        from densitas.kernels.sparse_tails import tails_of

        return self._packed or tails_of(self)

    def _quantile_anywhere(self, q: Floats, upper: bool) -> Any:
        return self._tails.quantile(q, upper)

    def _tail_anywhere(self, x: Floats, upper: bool) -> Any:
        is_few = len(x) * self._mixture.rows.rows <= _MOST_PAIRS_FOR_TAILS
        if not (is_few and self._is_free and self.kernel.form == GAUSSIAN):
            return self._tails.tail(x, upper)
        from densitas.kernels.gaussian_masses import gaussian_tails

        return gaussian_tails(self._mixture, x, upper)

    def _probability(self, low: Floats, high: Floats) -> Any:
        if self.kernel.form != GAUSSIAN or self._mixture.bandwidth.correlation is not None:
            return super()._probability(low, high)
        from densitas.kernels.gaussian_masses import upright_box_probability

        return upright_box_probability(self._mixture, low, high)
