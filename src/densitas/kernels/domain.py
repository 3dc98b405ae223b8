"""Bounds and periods: where each column's values may lie, and how kernels are kept there.

Kernels are summed in working coordinates. A transformed column is stretched over the whole line.
A reflected or periodic column is folded: the mass that falls outside it is moved back in.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import one_of, real_number
from densitas.core.columns import column_positions
from densitas.core.rows import describe_column
from densitas.core.sample import Sample

FREE, REFLECT, TRANSFORM, PERIODIC, UNDECIDED = "free", "reflect", "transform", "periodic", "auto"


class Side(NamedTuple):
    """One column's range, and what happens at its ends."""

    kind: str = FREE
    low: float = -math.inf
    high: float = math.inf

    @property
    def folds(self) -> bool:
        return self.kind in (REFLECT, PERIODIC)

    @property
    def cycle(self) -> float:
        """The distance after which images repeat."""
        return (self.high - self.low) * (1 if self.kind == PERIODIC else 2)

    def to_working(self, x: Floats) -> Floats:
        if self.kind == PERIODIC:
            return self.fold(x)
        if self.kind != TRANSFORM:
            return x
        with np.errstate(divide="ignore"):
            above = np.log(x - self.low) if self.low > -math.inf else np.zeros(1)
            return above - (np.log(self.high - x) if self.high < math.inf else 0.0)

    def log_slope(self, y: Floats) -> Floats:
        """ln dy/dx for a transformed column, at working coordinates y."""
        if math.isinf(self.cycle):
            return y if self.low == -math.inf else -y
        return np.abs(y) + 2 * np.log1p(np.exp(-np.abs(y))) - math.log(self.high - self.low)

    def from_working(self, y: Floats) -> Floats:
        if self.kind != TRANSFORM:
            return self.fold(y)
        with np.errstate(over="ignore"):
            if math.isinf(self.cycle):
                return self.high - np.exp(-y) if self.low == -math.inf else self.low + np.exp(y)
            inset = (self.high - self.low) / (1 + np.exp(np.abs(y)))
        return np.where(y < 0, self.low + inset, self.high - inset)

    def fold(self, y: Floats) -> Floats:
        """Values inside the range keep every digit."""
        outside = np.flatnonzero((y < self.low) | (y >= self.high)) if self.folds else ()
        if not len(outside):
            return y
        folded = y.copy()
        if math.isinf(self.cycle):
            edge = self.high if self.low == -math.inf else self.low
            folded[outside] = edge + (edge - y[outside])
            return folded
        turn = np.mod(y[outside] - self.low, self.cycle)
        turn = turn if self.kind == PERIODIC else np.minimum(turn, self.cycle - turn)
        folded[outside] = np.minimum(self.low + turn, self.high)
        return folded

    def images(self, first: float, last: float) -> list[tuple[float, float]]:
        """Each map q → sign·q + offset, but the identity, that takes some q to first…last."""
        if not self.folds:
            return []
        if math.isinf(self.cycle):
            return [(-1.0, 2 * (self.high if self.low == -math.inf else self.low))]
        maps = []
        for sign, base in [(1.0, 0.0), (-1.0, 2 * self.low)][: 1 if self.kind == PERIODIC else 2]:
            start, stop = sorted([sign * self.low + base, sign * self.high + base])
            turns = (first - stop) / self.cycle, (last - start) / self.cycle
            if turns[1] - turns[0] > MOST_IMAGES:
                raise too_many_images()
            steps = range(math.ceil(turns[0]), math.floor(turns[1]) + 1)
            maps += [(sign, base + k * self.cycle) for k in steps if k or sign < 0]
        return maps


Domain = tuple[Side, ...]
MOST_IMAGES = 2**14


def too_many_images() -> ValueError:
    return ValueError(
        f"The kernel folds over these bounds and periods in more than {MOST_IMAGES:,} ways. Use a "
        "narrower bandwidth, the Gaussian without correlation, or boundary='transform'."
    )


def read_domain(sample: Sample, bounds: Data, period: Data, boundary: Data) -> Domain:
    """Check the three arguments against the rows. A bounded column may be left UNDECIDED."""
    if bounds is None and period is None and isinstance(boundary, str):
        one_of(boundary, "boundary", (UNDECIDED, REFLECT, TRANSFORM))
        return (Side(),) * sample.dimension
    pairs = _by_column(bounds, "bounds", sample, _is_pair)
    periods = _by_column(period, "period", sample, lambda value: np.ndim(value) == 0)
    kinds = _by_column(boundary, "boundary", sample, lambda value: isinstance(value, str))
    sides = []
    for at, (pair, length, kind) in enumerate(zip(pairs, periods, kinds, strict=True)):
        low, high = _read_pair(pair)
        kind = one_of(kind or UNDECIDED, "boundary", (UNDECIDED, REFLECT, TRANSFORM))
        if length is not None:
            sides.append(_periodic_side(sample, at, low, high, length))
        else:
            sides.append(Side(FREE if (low, high) == Side()[1:] else kind, low, high))
            _check_rows(sample, at, sides[-1])
    return tuple(sides)


def to_working(sample: Sample, domain: Domain) -> Sample:
    if not any(side.kind in (TRANSFORM, PERIODIC) for side in domain):
        return sample
    pairs = zip(domain, sample.coordinates, strict=True)
    return with_coordinates(sample, np.stack([side.to_working(x) for side, x in pairs]))


def with_coordinates(sample: Sample, coordinates: Floats) -> Sample:
    low, high = coordinates.min(axis=1), coordinates.max(axis=1)
    return sample._replace(coordinates=coordinates, low=low, high=high)


def _is_pair(value: Any) -> bool:
    return not any(hasattr(end, "__len__") for end in value)


def by_label(value: Data, sample: Sample) -> Data:
    """A pandas series whose index names some of the columns, as a dict. Anything else as it is."""
    is_series = getattr(value, "ndim", 0) == 1 and hasattr(value, "to_dict")
    is_named = is_series and not set(value.index).isdisjoint(sample.columns or ())
    return value.to_dict() if is_named else value


def _by_column(value: Data, name: str, sample: Sample, is_one: Callable[[Any], bool]) -> list[Any]:
    """One setting for every column, a dict by name or position, or a list of one for each."""
    if isinstance(value := by_label(value, sample), Mapping):
        keys = column_positions(value, sample.dimension, sample.columns, name) if value else []
        given = dict(zip(keys, value.values(), strict=True))
        return [given.get(at) for at in range(sample.dimension)]
    if not hasattr(value, "__len__") or is_one(value):
        return [value] * sample.dimension
    if len(value) != sample.dimension:
        raise ValueError(f"{name} has {len(value)} entries for {sample.dimension} column(s).")
    return list(value)


def _read_pair(pair: Any) -> tuple[float, float]:
    if pair is None:
        return -math.inf, math.inf
    if not (hasattr(pair, "__len__") and len(pair) == 2):
        raise ValueError(f"bounds must be (low, high), with None for an open side, not {pair!r}.")
    low, high = (
        open_end if end is None or end == open_end else real_number(end, "Each end of bounds")
        for end, open_end in zip(pair, (-math.inf, math.inf), strict=True)
    )
    if low >= high:
        raise ValueError(f"bounds must have low below high, not {pair!r}.")
    return low, high


def _periodic_side(sample: Sample, at: int, low: float, high: float, length: Any) -> Side:
    """One period starts at the lower bound; else at 0, or at −period/2 if the rows do."""
    if real_number(length, "period") <= 0:
        raise ValueError(f"period must be positive, not {length}.")
    if math.isfinite(high - low) and not math.isclose(high - low, length):
        column = describe_column(at, sample.columns)
        raise ValueError(f"The bounds of {column} must span its period of {length:g} exactly.")
    is_centred = -length / 2 <= sample.low[at] < 0 and sample.high[at] <= length / 2
    start = next(filter(math.isfinite, (low, high - length)), -length / 2 if is_centred else 0.0)
    return Side(PERIODIC, float(start), float(start + length))


def _check_rows(sample: Sample, at: int, side: Side) -> None:
    def is_bad(x: Any) -> Any:
        on_edge = (side.kind == TRANSFORM) & ((x == side.low) | (x == side.high))
        return (x < side.low) | (x > side.high) | on_edge

    if is_bad(sample.low[at]) or is_bad(sample.high[at]):
        row = int(np.argmax(is_bad(sample.coordinates[at])))
        value = sample.coordinates[at, row]
        problem = (
            "on a bound, where the transform is infinite. Use boundary='reflect'"
            if side.low <= value <= side.high
            else f"outside the bounds ({side.low:g}, {side.high:g}). Drop it or widen them"
        )
        counted = "" if sample.masses is None else " (of those with weight)"
        column = describe_column(at, sample.columns)
        raise ValueError(f"X has {value:g} in row {row}{counted}, {column}, {problem}.")
