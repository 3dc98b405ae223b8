"""Named parameters that are checked, owned, and broadcast to a batch of densities."""

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.density import Density
from densitas.families.domains import REAL, Domain, show
from densitas.families.labels import Labels, position_of
from densitas.families.naming import in_order, split_names


class Parameterised(Density):
    """`_domains` names the parameters and their sets. `_space` is the set of the points."""

    groups: Labels | None = None
    _domains: ClassVar[dict[str, Domain]]
    _space: Any = REAL

    def __init__(self, **values: Data) -> None:
        name, columns = self._name(), None
        for key, value in values.items():
            domain, what = self._domains[key], f"{name}'s {key}"
            names, numbers = split_names(value, domain.rank, what)
            numbers, columns = domain.read(numbers, what), columns or names
            if names and names != columns:
                numbers = in_order(numbers, domain.rank, names, columns, what)
            self.__dict__[key] = numbers
        shapes = {key: self.__dict__[key].shape for key in values}
        if not any(shapes.values()) and values.keys() == self._domains.keys():
            self.__dict__["batch_shape"] = ()
            return
        widths = {shape[-1] for key, shape in shapes.items() if self._domains[key].rank}
        try:
            fits = self.batch_shape is not None and len(widths) < 2
        except ValueError:
            fits = False
        if not fits:
            raise ValueError(f"{name}'s parameters have shapes that do not go together: {shapes}.")
        if columns and self.columns is None and self._event_shape[:1] == (len(columns),):
            self.columns = columns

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
        return self._unchecked(**self.__getstate__() | attributes)

    def _in_columns(self, wanted: tuple[str, ...], what: str) -> Self:
        """The same density, with its named columns in another order."""
        moved = {
            name: in_order(getattr(self, name), domain.rank, self.columns, wanted, what)
            for name, domain in self._domains.items()
            if domain.rank
        }
        return self._labelled(**moved, columns=wanted)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, so that using a density does not change its pickle."""
        kind, state = type(self), self.__dict__.items()
        return {
            key: value for key, value in state if type(getattr(kind, key, 0)) is not cached_property
        }

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._domains}

    @cached_property
    def batch_shape(self) -> tuple[int, ...]:
        shapes = [(np.shape(getattr(self, key)), kind.rank) for key, kind in self._domains.items()]
        batches = {shape[: len(shape) - rank] for shape, rank in shapes}
        return batches.pop() if len(batches) == 1 else np.broadcast_shapes(*batches)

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
