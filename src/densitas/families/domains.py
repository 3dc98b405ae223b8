"""The sets that parameters and data must lie in."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.jit import compiled, inlined
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, floor, lane_bits, load, splat
from densitas.core.rows import read_numbers
from densitas.families.matrices import cholesky

LARGEST = sys.float_info.max
SMALLEST = math.ulp(0.0)
# Shares and unit vectors that were stored as float32, or to six decimals, are off by this much.
SLACK = 1e-5


class Domain(NamedTuple):
    """Numbers, vectors (rank 1) or matrices (rank 2) with every entry from `low` to `high`."""

    text: str
    low: Any = -LARGEST
    high: Any = LARGEST
    whole: bool = False
    rank: int = 0
    # A further test of each vector or matrix as a whole, and what removes the slack it allows.
    condition: Callable[[Floats], Any] | None = None
    tidy: Callable[[Floats], Floats] | None = None

    def contains(self, values: Any) -> Any:
        """For each number, vector or matrix: is it in the set? NaN never is."""
        inside = (values >= self.low) & (values <= self.high)
        if self.whole:
            inside &= values == np.floor(values)
        if self.rank:
            inside = inside.all(axis=(-2, -1)[-self.rank :])
        return inside if self.condition is None else inside & self.condition(values)

    def contains_all(self, values: Any) -> bool:
        """The same for one number or a plain array as a whole, quickly. The ends are numbers."""
        if isinstance(values, float):
            return self.low <= values <= self.high and (not self.whole or values.is_integer())
        if not all_fit(values.ravel(), self.low, float(self.high), self.whole):
            return False
        return self.condition is None or bool(self.condition(values).all())

    def read(self, value: Data, name: str) -> Any:
        """A user's parameter as a float64 number or a new read-only array."""
        is_number = isinstance(value, float) or (type(value) is int and abs(value) < 2**53)
        if is_number and not self.rank and self.contains_all(number := np.float64(value)):
            return number
        values = np.array(read_numbers(value, name).values, dtype=np.float64)
        sides = values.shape[values.ndim - self.rank :]
        if values.ndim < self.rank or len(set(sides)) > 1 or 0 in sides:
            raise ValueError(f"{name} must be {self.text}, but it has shape {values.shape}.")
        with np.errstate(all="ignore"):
            inside = self.contains(values)
        if not inside.all():
            where = np.unravel_index(np.argmin(inside), inside.shape)
            place = f" at position {', '.join(map(str, where))}" if where else ""
            raise ValueError(f"{name} must be {self.text}, not {show(values[where])}{place}.")
        values = values if self.tidy is None else self.tidy(values)
        values.flags.writeable = False
        return values[()]

    @property
    def ends(self) -> tuple[Any, Any]:
        """The ends of the set's closure."""
        return _closed(self.low), _closed(self.high)


def _closed(end: Any) -> Any:
    """Only an end that is one number can be open."""
    return np.float64(_OPEN_ENDS.get(end, end)) if isinstance(end, float) else end


@inlined
def _fits(value: Vector, low: float, high: float, whole: bool) -> Vector:
    return (value >= low) & (value <= high) & ((floor(value) if whole else value) == value)


@compiled
def all_fit(values: Floats, low: float, high: float, whole: bool) -> bool:
    full, fits = len(values) - len(values) % LANES, splat(0.0, LANES) == 0.0
    for i in range(0, full, LANES):
        fits &= _fits(load(values, i, LANES), low, high, whole)
    for i in range(full, len(values)):
        fits &= _fits(splat(values[i], LANES), low, high, whole)
    return lane_bits(fits) == 2**LANES - 1


def show(values: Any) -> str:
    """A number or an array on one short line."""
    formats: Any = {"float_kind": "{:.7g}".format}
    text = np.array2string(
        np.asarray(values), separator=", ", threshold=12, edgeitems=2, formatter=formats
    )
    return " ".join(text.split())


def _adds_to_one(values: Floats) -> Any:
    return np.abs(values @ np.ones(values.shape[-1]) - 1) <= SLACK


def _has_length_one(values: Floats) -> Any:
    return (np.abs(np.einsum("...i,...i", values, values) - 1) <= 2 * SLACK) & _has_two(values)


def _has_two(values: Floats) -> Any:
    return np.bool_(values.shape[-1] > 1)


def _is_positive_definite(values: Floats) -> Any:
    return cholesky(values)[..., 0, 0] > 0


def to_shares(values: Floats) -> Floats:
    return values / (values @ np.ones(values.shape[-1]))[..., None]


def to_directions(values: Floats) -> Floats:
    return values / np.sqrt(np.einsum("...i,...i", values, values))[..., None]


def _symmetrise(values: Floats) -> Floats:
    return values / 2 + values.mT / 2


_BELOW_ONE = math.nextafter(1.0, 0.0)
_OPEN_ENDS = {SMALLEST: 0.0, _BELOW_ONE: 1.0, -LARGEST: -math.inf, LARGEST: math.inf}
REAL = Domain("a finite number")
POSITIVE = Domain("a positive number", SMALLEST)
NON_NEGATIVE = Domain("a number of at least 0", 0.0)
PROBABILITY = Domain("a number from 0 to 1", 0.0, 1.0)
POSITIVE_PROBABILITY = Domain("a number above 0 and at most 1", SMALLEST, 1.0)
FRACTION = Domain("a number strictly between 0 and 1", SMALLEST, _BELOW_ONE)
COUNT = Domain("a whole number of at least 0", 0.0, whole=True)
VECTOR = Domain("a vector of finite numbers", rank=1)
POSITIVE_VECTOR = Domain("a vector of positive numbers", SMALLEST, rank=1)
COUNT_VECTOR = Domain("a vector of whole numbers of at least 0", 0.0, whole=True, rank=1)
SHARES = Domain(
    "a vector of shares that add up to 1", 0.0, LARGEST, False, 1, _adds_to_one, to_shares
)
POSITIVE_SHARES = SHARES._replace(text="a vector of positive shares that add up to 1", low=SMALLEST)
DIRECTION = Domain(
    "a vector of length 1 in two or more columns",
    rank=1,
    condition=_has_length_one,
    tidy=to_directions,
)
POSITIVE_DEFINITE = Domain(
    "a symmetric, positive definite matrix",
    rank=2,
    condition=_is_positive_definite,
    tidy=_symmetrise,
)
