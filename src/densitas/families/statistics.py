"""Sufficient statistics as a value: all that a family needs to keep of any number of rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from densitas.core.rows import Columns
from densitas.core.saving import Savable
from densitas.families.labels import Labels, position_of, unite
from densitas.families.moments import Moments, merge
from densitas.families.naming import in_order

if TYPE_CHECKING:
    from densitas.families.family import Family


class Statistics(Savable):
    """What `family.statistics(x)` returns. Its size does not grow with the number of rows.

    Statistics add: the sum of those of two batches is those of all their rows, and groups and
    categories may differ between the batches. `fit` and `Conjugate.update` take them for data.

    Attributes
    ----------
    family : Family
    size : float, or one for each group
        The number of rows, Kish's where there are weights. For counts, the trials or the exposure.
    groups : array, or None
        The labels given as `by`, sorted. `s[label]` is one group's statistics.

    Examples
    --------
    >>> import densitas as ds
    >>> s = ds.Normal.statistics([1, 2]) + ds.Normal.statistics([3, 6])
    >>> s
    Statistics(Normal, size=4)
    >>> ds.Normal.fit(s)
    Normal(mu=3, sigma=1.870829)
    """

    __slots__ = ("columns", "family", "groups", "labels", "moments", "squares", "unit")

    def __init__(
        self,
        family: "Family",
        moments: Moments,
        columns: Columns = None,
        groups: Labels | None = None,
        labels: Labels | None = None,
        squares: Any = None,
        unit: float = 1.0,
    ) -> None:
        self.family, self.moments, self.columns, self.groups = family, moments, columns, groups
        self.labels = labels  # of a categorical's columns
        # With weights: the sum of their squares, and the weight that counts as 1 in the sums.
        self.squares, self.unit = squares, unit

    @property
    def size(self) -> Any:
        size = self.moments.size
        return size if self.squares is None else size * size / np.where(size > 0, self.squares, 1.0)

    def __repr__(self) -> str:
        groups = "" if self.groups is None else f", groups={len(self.groups)}"
        return f"Statistics({self.family}, size={np.sum(self.size):.7g}{groups})"

    def __getitem__(self, label: object) -> "Statistics":
        if self.groups is None:
            raise TypeError("These statistics have no groups. Pass by= to get some.")
        return self._at(position_of(label, self.groups))

    __iter__ = None

    def _at(self, position: int) -> "Statistics":
        squares = None if self.squares is None else self.squares[position]
        return self._with(moments=self.moments.select(position), groups=None, squares=squares)

    def __add__(self, other: "Statistics") -> "Statistics":
        if not isinstance(other, Statistics):
            return NotImplemented
        self._require_like(other)
        first, second = self, other._in_columns(self.columns)
        if self.labels is not None and other.labels is not None:
            labels, mine, theirs = _united(self.labels, other.labels)
            first, second = first._over_labels(labels, mine), second._over_labels(labels, theirs)
        if self.groups is not None and other.groups is not None:
            groups, mine, theirs = _united(self.groups, other.groups)
            first, second = first._over_groups(groups, mine), second._over_groups(groups, theirs)
        if (shape := np.shape(first.moments.shift)) != np.shape(second.moments.shift):
            raise ValueError(
                f"These rows have {np.shape(second.moments.shift)[-1]} values each, and the "
                f"earlier ones had {shape[-1]}. Pass a single row as [row]."
            )
        unit, squares = max(first.unit, second.unit), None
        if first.squares is not None or second.squares is not None:
            first, second = first._in_unit(unit), second._in_unit(unit)
            squares = first.squares + second.squares
        moments = merge([first.moments, second.moments], self.family._blank._divergence)
        return first._with(moments=moments, squares=squares, columns=self.columns or other.columns)

    def __radd__(self, other: object) -> "Statistics":
        """So that the built-in `sum` works."""
        return self if other == 0 else NotImplemented

    def _require_like(self, other: "Statistics") -> None:
        if self.family != other.family:
            raise ValueError(f"Statistics of {self.family} and of {other.family} do not add up.")
        if (self.groups is None) != (other.groups is None):
            raise ValueError("One batch has groups and the other has none. Pass by= with each.")

    def _in_columns(self, wanted: Columns) -> "Statistics":
        """With named columns in the order `wanted`."""
        own, family = self.columns, self.family
        if not (own and wanted) or own == wanted or len(wanted) == 1:
            return self
        # A known vector, or a user's u(x), ties the sums to the order they were made in.
        is_tied = any(map(np.ndim, family.known.values())) or not family.kind._sums_columns
        if is_tied or sorted(own) != sorted(wanted):
            raise ValueError(
                f"These statistics have the columns {list(own)}, but must go with "
                f"{list(wanted)}. Give both the same, in the same order."
            )
        ranks = (np.ndim(part) - np.ndim(self.moments.size) for part in self.moments)
        parts = (
            in_order(part, rank, own, wanted, "x") if rank else part
            for part, rank in zip(self.moments, ranks, strict=True)
        )
        return self._with(moments=Moments(*parts), columns=wanted)

    def _with(self, **changes: Any) -> "Statistics":
        return Statistics(**{name: getattr(self, name) for name in self.__slots__} | changes)

    def _as_counts(self) -> "Statistics":
        """With weights scaled to add up to the sample size, as a likelihood needs them."""
        if self.squares is None:
            return self
        factor = self.moments.size / np.where(self.squares > 0, self.squares, 1.0)
        return self._with(moments=self.moments.scaled(factor), squares=None, unit=1.0)

    def _in_unit(self, unit: float) -> "Statistics":
        factor = self.unit / unit
        squares = (self.moments.size if self.squares is None else self.squares) * factor**2
        return self._with(moments=self.moments.scaled(factor), squares=squares, unit=unit)

    def _over_groups(self, groups: Labels, positions: Any) -> "Statistics":
        """Spread over a longer list of groups, of which the new ones are empty."""
        if positions is None:
            return self

        def spread(values: Any) -> Any:
            wider = np.zeros((len(groups), *values.shape[1:]))
            wider[positions] = values
            return wider

        squares = None if self.squares is None else spread(self.squares)
        moments = Moments(*map(spread, self.moments))
        return self._with(moments=moments, squares=squares, groups=groups)

    def _over_labels(self, labels: Labels, positions: Any) -> "Statistics":
        if positions is None:
            return self
        counts = np.zeros((*np.shape(self.moments.size), len(labels)))
        counts[..., positions] = self.moments.shift
        moments = self.moments._replace(anchor=np.zeros_like(counts), shift=counts)
        return self._with(moments=moments, labels=labels)


def _united(first: Labels, second: Labels) -> tuple[Labels, Any, Any]:
    return (first, None, None) if np.array_equal(first, second) else unite(first, second)
