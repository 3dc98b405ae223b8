"""One of K labels, of any type."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.rows import Columns
from densitas.families.distribution import Distribution, quietly
from densitas.families.domains import COUNT, SHARES, show
from densitas.families.family import Family
from densitas.families.labels import (
    Labels,
    are_missing,
    encode,
    locate,
    read_distinct,
    split_labels,
    unite,
)
from densitas.families.matrices import lift
from densitas.families.moments import Block, Moments
from densitas.families.multinomial import ShareFamily
from densitas.families.univariate import Univariate, look_up, tail_table


class Categorical(Univariate, ShareFamily):
    """`labels[k]` with probability `p[k]`. The labels default to 0, 1, ….

    `p` may be a dict or a pandas Series by label. `cdf` and `ppf` follow the order of `labels`,
    which `fit` sorts. A label that is not listed has probability 0, unless the last label is None,
    which stands for every other.

    Examples
    --------
    >>> import densitas as ds
    >>> d = ds.Categorical.fit(["tea", "coffee", "tea", "tea"])
    >>> d
    Categorical(p=[0.25, 0.75], labels=['coffee', 'tea'])
    >>> d.pdf(["tea", "milk"])
    array([0.75, 0.  ])
    """

    n = 1.0
    labels: Labels
    _domains: ClassVar = {"p": SHARES}
    _needs = ("labels",)
    _space = COUNT  # Inside, a point is a position among the labels.
    _reads_numbers = False

    def __init__(self, p: Data, labels: Data = None) -> None:
        if labels is None:
            labels, p = split_labels(p)
        super().__init__(p=p)
        count = self.p.shape[-1]
        self.labels = read_distinct(np.arange(count) if labels is None else labels)
        if len(self.labels) != count:
            raise ValueError(f"There are {count} probabilities but {len(self.labels)} labels.")

    @classmethod
    def given(cls, **known: Data) -> Family:
        """The family over `labels=`, in that order, whether or not the data show them all."""
        if list(known) != ["labels"]:
            raise TypeError(f"Categorical.given takes labels, not {list(known)}.")
        return Family(cls, {"labels": read_distinct(known["labels"])})

    def __repr__(self) -> str:
        return f"{super().__repr__().replace(')', f', labels={show(self.labels)})', 1)}"

    def _selected(self, index: Any) -> dict[str, Any]:
        return super()._selected(index) | {"labels": self.labels}

    def _member_if_valid(self, parameters: dict[str, Any], **attributes: Any) -> Any:
        labels = self.__dict__.get("labels", np.arange(parameters["p"].shape[-1]))
        return super()._member_if_valid(parameters, labels=labels, **attributes)

    def _takes_length(self, length: int) -> bool:
        return not hasattr(self, "labels") or length == len(self.labels) - 1

    def _read_rows(self, data: Data, wanted: Columns) -> tuple[Any, Columns, Any]:
        codes, labels = encode(data, "x")
        if not hasattr(self, "labels"):
            used = np.bincount(codes.astype(np.int64, copy=False), minlength=len(labels)) > 0
            return (np.cumsum(used) - 1).take(codes), None, labels[used]
        return self._positions(labels).take(codes), None, self.labels

    def _positions(self, labels: Labels) -> Any:
        positions = locate(labels, self.labels)
        return positions % len(self.labels) if self.labels[-1] is None else positions

    def _supports(self, data: Data) -> Any:
        codes, labels = encode(data, "x", allow_missing=True)
        known = self._positions(labels) >= 0 if hasattr(self, "labels") else True
        return (known & ~are_missing(labels))[codes]

    def _sufficient(self, x: Any) -> Floats:
        return (x[..., None] == np.arange(len(self.labels) - 1)).astype(np.float64)

    def _moments(self, block: Block, evidence: bool) -> Moments:
        width, cells = len(self.labels), block.x.astype(np.int64)
        shape = (width,) if block.codes is None else (block.groups, width)
        cells = cells if block.codes is None else block.codes * width + cells
        counts = np.bincount(cells, block.masses, np.prod(shape)).reshape(shape).astype(np.float64)
        size = counts.sum(axis=-1)
        gap = _x_log_x(size) - _x_log_x(counts).sum(axis=-1) if evidence else 0.0 * size
        return Moments(size, np.zeros(shape), counts, gap, 0.0 * size)

    def _read_points(self, data: Data, name: str) -> Any:
        if name == "q":
            return super()._read_points(data, name)
        if isinstance(data, str | int | np.integer) and data in self._places:
            return np.array(self._places[data], np.float64)
        is_single = isinstance(data, str | bytes) or not hasattr(data, "__len__")
        shape = () if is_single else np.shape(data) if self.batch_shape else (-1,)
        codes, labels = encode(
            [data] if is_single else np.ravel(data) if len(shape) > 1 else data, name
        )
        positions = self._positions(labels).astype(np.float64)
        if name == "x":  # For cdf and sf, a value between two labels counts as the lower one.
            positions = self._ranks(labels, positions, codes)
        return positions.take(codes).reshape(shape)

    @cached_property
    def _places(self) -> dict[Any, int]:
        labels = [] if self.labels.dtype.kind in "mM" else self.labels.tolist()
        return {label: place for place, label in enumerate(labels)}

    def _ranks(self, labels: Labels, positions: Floats, codes: Any) -> Any:
        if not (positions.take(codes) < 0).any():
            return positions
        if not np.array_equal(unite(self.labels, self.labels)[0], self.labels):
            raise ValueError("The labels are not sorted, so cdf and sf take only listed labels.")
        return np.searchsorted(self.labels, labels, side="right") - 1.0

    def _log_density(self, x: Any) -> Any:
        return look_up(np.log(self.p), x)

    def _ends(self) -> tuple[Any, Any]:
        return 0.0, len(self.labels) - 1.0

    def _tail(self, x: Any, upper: bool) -> Any:
        return look_up(self._tails[upper], x)

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        return tail_table(self.p, upper=False), tail_table(self.p, upper=True)

    def _quantile(self, q: Any, upper: bool) -> Any:
        sign = -1.0 if upper else 1.0
        table = sign * self._tails[upper][..., :-1]
        if self.batch_shape:
            return np.count_nonzero(table < sign * lift(q), axis=-1)
        return np.searchsorted(table, sign * q)

    def ppf(self, q: Data) -> Any:
        """The first label at which `cdf` reaches `q`."""
        return self.labels[np.int64(super().ppf(q))]

    def isf(self, q: Data) -> Any:
        """The first label at which `sf` is down to `q`."""
        return self.labels[np.int64(super().isf(q))]

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self.labels[self._quantile(rng.random(size), upper=True)]

    @quietly
    def kl(self, other: Distribution) -> Any:
        """KL(self ‖ other), in nats. Labels are matched by value."""
        if not isinstance(other, Categorical):
            raise TypeError(f"kl of a Categorical takes another Categorical, not {other!r}.")
        positions = other._positions(self.labels)
        theirs = np.where(positions < 0, 0.0, other.p[..., positions])
        return np.where(self.p > 0, self.p * np.log(self.p / theirs), 0.0).sum(axis=-1)

    def _entropy(self) -> Any:
        return -np.where(self.p > 0, self.p * np.log(self.p), 0.0).sum(axis=-1)

    def _values(self) -> Floats:
        if self.labels.dtype.kind not in "fiub":
            raise self._unanswerable("do arithmetic", "its labels are not numbers. Look at p")
        return self.labels.astype(np.float64)

    def _mean(self) -> Any:
        return self.p @ self._values()

    def _variance(self) -> Any:
        return np.vecdot(self.p, np.square(self._values() - lift(self._mean())))

    def modes(self) -> Any:
        """The most probable label, as the only entry of an array."""
        return self.labels[np.argmax(self.p, axis=-1)[None]]

    def _probability(self, low: Floats, high: Floats) -> Any:
        return self.p @ ((low <= self._values()) & (self._values() <= high))

    def _regions(self, probabilities: list[float]) -> list[Any]:
        from densitas.core.answers.regions import LabelRegion

        self._require_single("give a region")
        return [LabelRegion(self, share, self.labels, self.p) for share in probabilities]

    def _support(self) -> Floats:
        return np.array([[self._values().min(), self._values().max()]])

    def _extent(self) -> Floats:
        return self._support() + np.array([-0.5, 0.5])


def _x_log_x(counts: Any) -> Any:
    """Importing SciPy's would take longer than counting a million labels."""
    return counts * np.log(np.where(counts > 0, counts, 1.0))
