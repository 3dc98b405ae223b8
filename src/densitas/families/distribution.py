"""A density that is given by a few named parameters, which broadcast."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats, Seed
from densitas._compute.elementwise import plain
from densitas._compute.progress import Progress, map_queries, reporting
from densitas.core.checks import check_matrix, check_size, whole_number
from densitas.core.columns import names_at
from densitas.core.grid import Grid
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import read_numbers, require_finite
from densitas.families.domains import SMALLEST, all_fit
from densitas.families.drawing import draw_in_parts
from densitas.families.matrices import diagonal, vector
from densitas.families.parameters import Parameterised

# For arithmetic whose infinities are meant and whose NaNs are looked for afterwards.
quietly = np.errstate(all="ignore")

_VALUES_PER_TASK = 2**16
_SMALLEST_DRAW = 1e-300


class Distribution(Parameterised):
    """The base of every family and every predictive.

    Parameters that are arrays make a batch of densities. Queries then broadcast against the batch,
    draws have shape (n, *batch_shape), and `d[i]` is one density of the batch. After a fit with
    `by=`, the index is a group's label.

    Attributes
    ----------
    parameters : dict
        The parameters' values, by name.
    batch_shape : tuple
        () for a single density.
    groups : array, or None
        The label of each density of the batch.
    """

    def logpdf(self, Q: Data, *, progress: Progress = None) -> Any:
        """The log density at each point of `Q`, which is −inf outside the support."""
        if is_partitioned(Q):
            return on_partitions().logpdf(self, Q)
        points = self._read_points(Q, "Q")

        def evaluate(x: Floats) -> Any:
            if not self.batch_shape and self._space.contains_all(x):
                return self._log_density(x)
            if not np.isfinite(x).all():
                require_finite(points, "Q")
            return self._log_density_anywhere(x)

        with reporting(progress):
            return self._map_points(evaluate, points, is_light=True)

    def _log_density_anywhere(self, x: Any) -> Any:
        return np.where(self._space.contains(x), self._log_density(x), self._log_outside(x))

    def _logpdf(self, queries: Floats) -> Floats:
        self._require_single("give one answer")
        return self.logpdf(queries.reshape(-1, *self._event_shape))

    def _read_points(self, data: Data, name: str) -> Any:
        """Points with their own axes last. A single density takes rows, as every density does."""
        values = read_numbers(data, name, None if name == "q" else self.columns).values
        event = self._event_shape
        if self.batch_shape:
            fits = values.shape[values.ndim - len(event) :] == event
        elif values.shape == event or (self.dimension == 1 and values.shape[1:] in ((), (1,))):
            return values.reshape(-1, *event) if values.ndim or event else values
        else:
            fits = values.shape[1:] == event
        if not fits:
            point = f"shape {event}" if event else "one number"
            raise ValueError(
                f"{name} must have one point in each row, and a point of this {self._name()} has "
                f"{point}, but {name} has shape {values.shape}."
            )
        return values

    def _map_points(
        self,
        function: Callable[[Any], Any],
        points: Any,
        *,
        dtype: Any = float,
        is_light: bool = False,
    ) -> Any:
        """One number for each point, computed in blocks that stay in cache, on all threads.

        Unless `function` is light, the blocks are shorter, so that the threads finish together.
        """
        leading = points.shape[: points.ndim - len(self._event_shape)]
        try:
            shape = np.broadcast_shapes(leading, self.batch_shape) if self.batch_shape else leading
        except ValueError:
            raise ValueError(
                f"Points of shape {points.shape} do not broadcast against a batch of shape "
                f"{self.batch_shape}. Index one density, or add an axis: x[:, None]."
            ) from None
        if self.batch_shape:
            check_size(math.prod(shape), "The result", "Ask about fewer points at once.")
        out = np.empty(shape)
        if len(leading) <= len(self.batch_shape) or out.size == 1:
            _fill(out, function, plain(points, dtype).reshape(points.shape))
            return out[()]
        cost = math.prod(shape[1:]) * max(self.dimension // 2, 1) * (1 if is_light else 4)
        map_queries(
            lambda start, stop: _fill(out[start:stop], function, plain(points[start:stop], dtype)),
            len(points),
            max(self._points_per_task() // max(cost, 1), 1),
        )
        return out

    def _points_per_task(self) -> int:
        return _VALUES_PER_TASK

    def sample(self, n: int = 1, rng: Seed = None) -> Any:
        """Draw `n` points: shape (n, *batch_shape), then the axes of a vector or a matrix.

        `rng` is a seed or a NumPy generator. None takes fresh entropy.
        """
        size, generator = self._sample_size(n, self.dimension), np.random.default_rng(rng)
        draws = draw_in_parts(self._draw_inside, generator, size, self.dimension)
        return draws[..., 0] if self._event_shape == (1,) else draws

    @quietly
    def _draw_inside(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        draws = self._draw(rng, size)
        if not self.discrete:  # Rounding can put a draw on an open end, or past the largest float.
            low, high = self._space.low, self._space.high
            is_open = isinstance(low, float) and low == SMALLEST
            low = _SMALLEST_DRAW if is_open else low
            if not (isinstance(low, float) and all_fit(draws.ravel(), low, high, False)):
                draws.clip(low, high, out=draws)
        return draws

    def _sample_size(self, n: int, values_each: int) -> tuple[int, ...]:
        size = (whole_number(n, "n"), *self.batch_shape)
        check_size(math.prod(size) * values_each, "The sample", "Draw it in parts.")
        return size

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        self._require_single("give one answer")
        return self.sample(n, rng).reshape(n, self.dimension)

    def mean(self) -> Any:
        """The expected value."""
        return self._over_batch(quietly(self._mean)(), len(self._event_shape)).copy()

    def variance(self) -> Any:
        """The variance of each column, or of each entry of a matrix."""
        return self._over_batch(quietly(self._variance)(), len(self._event_shape)).copy()

    def covariance(self) -> Any:
        """The D × D covariance matrix. A random matrix counts as its entries, row by row."""
        check_matrix(self.dimension, "The covariance", "Use variance.", math.prod(self.batch_shape))
        return self._over_batch(quietly(self._covariance)(), 2).copy()

    def entropy(self) -> Any:
        """−E[logpdf], in nats."""
        return self._over_batch(quietly(self._entropy)()).copy()

    def modes(self) -> Any:
        """The local maxima, highest first. A closed form gives one, for each density of a batch."""
        if (peak := quietly(self._mode)()) is not None:
            peaks = self._over_batch(peak, len(self._event_shape))[None].copy()
        elif self._has_volume():
            peaks = super()._modes().reshape(-1, *self._event_shape)
        else:
            raise self._unanswerable("give a mode", "it has no closed form. Compare logpdf")
        return peaks[..., 0] if self._event_shape == (1,) else peaks

    @abstractmethod
    def _log_density(self, x: Any) -> Any:
        """At points of the support. What it gives elsewhere is ignored."""

    def _log_outside(self, x: Any) -> Any:
        """Outside the support. A density that has a limit at an open end gives it here."""
        return -np.inf

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        raise self._unanswerable("be sampled", "it defines no way to draw")

    # These give arrays that broadcast over the batch. Without a closed form, `Density` integrates.

    def _mean(self) -> Any:
        return super()._mean().reshape(self._event_shape)

    def _variance(self) -> Any:
        variances = diagonal(self._covariance())
        return variances.reshape(variances.shape[:-1] + self._event_shape)

    def _mode(self) -> Any:
        return None

    def _modes(self) -> Floats:
        return self.modes().reshape(-1, self.dimension)

    def _support(self) -> Floats:
        self._require_single("give one answer")
        return np.tile(self._space.ends, (self.dimension, 1))

    def _has_volume(self) -> bool:
        return not self.discrete and self._space.tidy is None

    def _one_column(self, each: "Distribution", positions: list[int]) -> Any:
        """A marginal from `each`, which has the columns' own densities on its last batch axis."""
        if len(positions) > 1:
            raise self._unanswerable("give that marginal", "only one column has a named one")
        return self._kept(each[..., positions[0]], positions)

    def _kept(self, part: "Distribution", positions: list[int]) -> Any:
        """`part` as the density of these columns, with their names and the groups' labels."""
        columns = names_at(self.columns, positions)
        return part._labelled(columns=columns, groups=self.groups)

    def _extent(self) -> Floats:
        self._require_single("draw a grid")
        centre, reach = self.mean(), 4 * np.sqrt(self.variance())
        return vector(centre - reach, centre + reach).reshape(-1, 2)

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        """A probability is spread over the unit step around its whole number."""
        return Grid(axes, super()._grid(tuple(map(np.round, axes)) if self.discrete else axes).pdf)

    def _require_single(self, action: str) -> None:
        if self.batch_shape:
            raise self._unanswerable(action, "it is a batch of densities. Index one of them")

    def _require(self, holds: Any, what: str, need: str) -> None:
        if not np.all(holds):
            raise ValueError(f"{self!r} has no {what}: that needs {need}.")


@quietly
def _fill(out: Floats, function: Callable[[Any], Any], points: Any) -> None:
    out[...] = function(points)
