"""A density that is given by a few named parameters, which broadcast."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats, Seed
from densitas._compute.elementwise import plain
from densitas._compute.pool import map_ranges
from densitas.core.checks import check_size, whole_number
from densitas.core.density import Density
from densitas.core.rows import read_numbers, require_finite
from densitas.families.domains import REAL, Domain, show
from densitas.families.labels import Labels, position_of
from densitas.families.matrices import diagonal, vector

# For arithmetic whose infinities are meant and whose NaNs are looked for afterwards.
quietly = np.errstate(all="ignore")

_VALUES_PER_TASK = 2**15


class Distribution(Density):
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

    groups: Labels | None = None
    _domains: ClassVar[dict[str, Domain]]
    _space: Any = REAL

    def __init__(self, **values: Data) -> None:
        name = self._name()
        for key, value in values.items():
            self.__dict__[key] = self._domains[key].read(value, f"{name}'s {key}")
        shapes = {key: np.shape(self.__dict__[key]) for key in values}
        widths = {shape[-1] for key, shape in shapes.items() if self._domains[key].rank}
        try:
            fits = self.batch_shape is not None and len(widths) < 2
        except ValueError:
            fits = False
        if not fits:
            raise ValueError(f"{name}'s parameters have shapes that do not go together: {shapes}.")

    @classmethod
    def _unchecked(cls, **values: Any) -> Self:
        density = object.__new__(cls)
        density.__dict__.update(values)
        return density

    @classmethod
    def _name(cls) -> str:
        return cls.__name__

    def _labelled(self, **attributes: Any) -> Self:
        """A copy with other `groups`, `columns` or the like."""
        return self._unchecked(**{**self.__dict__, **attributes})

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._domains}

    @cached_property
    def batch_shape(self) -> tuple[int, ...]:
        shapes = [(np.shape(getattr(self, key)), kind.rank) for key, kind in self._domains.items()]
        return np.broadcast_shapes(*(shape[: len(shape) - rank] for shape, rank in shapes))

    @cached_property
    def _event_shape(self) -> tuple[int, ...]:
        """The shape of one point."""
        widths = [np.shape(getattr(self, k))[-1] for k, kind in self._domains.items() if kind.rank]
        return tuple(widths[:1]) * self._space.rank

    @cached_property
    def dimension(self) -> int:  # type: ignore[override]
        return math.prod(self._event_shape)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={show(value)}" for name, value in self.parameters.items())
        groups = "" if self.groups is None else f" for {len(self.groups):,} groups"
        return f"{self._name()}({values}){groups}"

    def __getitem__(self, key: Any) -> Self:
        if not self.batch_shape:
            raise TypeError(f"This {self._name()} is one density. Only a batch can be indexed.")
        index = key if self.groups is None else position_of(key, self.groups)
        return self._unchecked(**self._selected(index))

    __iter__ = None  # Indexing is by label, so Python must not iterate by counting.

    def _selected(self, index: Any) -> dict[str, Any]:
        """The attributes of the densities at `index` in the batch."""
        chosen: dict[str, Any] = {"columns": self.columns}
        for name, domain in self._domains.items():
            chosen[name] = self._over_batch(getattr(self, name), domain.rank)[index]
        return chosen

    def _over_batch(self, values: Any, rank: int = 0) -> Any:
        """Numbers, vectors or matrices, with one for each density of the batch."""
        shape = np.shape(values)
        return np.broadcast_to(values, self.batch_shape + shape[len(shape) - rank :])[()]

    def logpdf(self, Q: Data) -> Any:
        """The log density at each point of `Q`, which is −inf outside the support."""
        points = self._read_points(Q, "Q")

        def evaluate(x: Floats) -> Any:
            if not self.batch_shape and self._space.contains_all(x):
                return self._log_density(x)
            if not np.isfinite(x).all():
                require_finite(points, "Q")
            return self._log_density_anywhere(x)

        return self._map_points(evaluate, points)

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

    def _map_points(self, function: Callable[[Any], Any], points: Any, dtype: Any = float) -> Any:
        """One number for each point, computed in blocks that stay in cache, on all threads."""
        function, leading = quietly(function), points.shape[: points.ndim - len(self._event_shape)]
        try:
            shape = np.broadcast_shapes(leading, self.batch_shape) if self.batch_shape else leading
        except ValueError:
            raise ValueError(
                f"Points of shape {points.shape} do not broadcast against a batch of shape "
                f"{self.batch_shape}. Index one density, or add an axis: x[:, None]."
            ) from None
        check_size(math.prod(shape), "The result", "Ask about fewer points at once.")
        out = np.empty(shape)
        if len(leading) <= len(self.batch_shape):
            out[...] = function(plain(points, dtype).reshape(points.shape))
            return out[()]

        def fill(start: int, stop: int) -> None:
            out[start:stop] = function(plain(points[start:stop], dtype))

        cost = math.prod(shape[1:]) * max(self.dimension // 2, 1)
        map_ranges(fill, len(points), max(self._points_per_task() // max(cost, 1), 1))
        return out

    def _points_per_task(self) -> int:
        return _VALUES_PER_TASK

    def sample(self, n: int = 1, rng: Seed = None) -> Any:
        """Draw `n` points: shape (n, *batch_shape), then the axes of a vector or a matrix.

        `rng` is a seed or a NumPy generator. None takes fresh entropy.
        """
        size = self._sample_size(n, self.dimension)
        draws = quietly(self._draw)(np.random.default_rng(rng), size)
        if not self.discrete:  # Rounding can put a draw on an open end, or past the largest float.
            np.clip(draws, self._space.low, self._space.high, out=draws)
        return draws[..., 0] if self._event_shape == (1,) else draws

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
        return self._over_batch(quietly(self._covariance)(), 2).copy()

    def entropy(self) -> Any:
        """−E[logpdf], in nats."""
        return self._over_batch(quietly(self._entropy)()).copy()

    def modes(self) -> Any:
        """The most probable point, as the only row of an array."""
        peaks = self._over_batch(quietly(self._mode)(), len(self._event_shape))[None].copy()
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
        if not self._has_volume():
            raise self._unanswerable("give a mode", "it has no closed form. Compare logpdf")
        return super()._modes()[0].reshape(self._event_shape)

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
        columns = self.columns and tuple(self.columns[position] for position in positions)
        return part._labelled(columns=columns, groups=self.groups)

    def _extent(self) -> Floats:
        self._require_single("draw a grid")
        centre, reach = self.mean(), 4 * np.sqrt(self.variance())
        return vector(centre - reach, centre + reach).reshape(-1, 2)

    def _require_single(self, action: str) -> None:
        if self.batch_shape:
            raise self._unanswerable(action, "it is a batch of densities. Index one of them")

    def _require(self, holds: Any, what: str, need: str) -> None:
        if not np.all(holds):
            raise ValueError(f"{self!r} has no {what}: that needs {need}.")
