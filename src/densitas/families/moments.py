"""The one form of every family's statistics: a size, a mean, and a Jensen gap about the mean.

A family's u(x) is some t(x), and perhaps a convex function φ of it: t² for the normal, −ln t for
the gamma. Σ φ(t) loses the spread when the mean is large, so what is kept is Σ φ(t) − N φ(mean).
That is the sum of φ's Bregman divergences from the mean, and parts merge by one rule: add their
gaps, and add the divergence of each part's mean from the joint mean.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges
from densitas._compute.saddle import deviance
from densitas.families.reduction import (
    LOGARITHM,
    NONE,
    RECIPROCAL,
    SHIFT,
    SQUARE,
    reduce_columns,
)

VALUES_PER_TASK = 2**18

# The divergence of a value from a centre, given their difference to full precision too.
Divergence: TypeAlias = Callable[[Any, Any, Any], Any]

DIVERGENCES: dict[int, Divergence] = {
    NONE: lambda value, centre, difference: np.zeros_like(value),
    SQUARE: lambda value, centre, difference: np.square(difference),
    LOGARITHM: lambda value, centre, difference: deviance(1.0, value / centre, difference / centre),
    RECIPROCAL: lambda value, centre, difference: np.square(difference / centre) / value,
}


class Block(NamedTuple):
    """Checked rows, with what is known of each. None stands for ones, or for a single group."""

    x: Floats
    masses: Floats | None = None
    exposure: Floats | None = None
    codes: Integers | None = None
    groups: int = 0

    def total(self, values: Any) -> Any:
        """The weighted sum of one value for each row, or of K × n of them, in each group."""
        return reduce_columns(NONE, values, self.masses, self.codes, self.groups)[SHIFT]

    def total_of(self, function: Callable[[Floats], Any]) -> Any:
        """`total(function(x))` for any number of ungrouped rows, in pieces, on all threads."""
        if len(self.x) <= VALUES_PER_TASK:
            return self.total(function(self.x))

        @np.errstate(all="ignore")
        def of_range(start: int, stop: int) -> Any:
            masses = None if self.masses is None else self.masses[start:stop]
            return Block(self.x[start:stop], masses).total_of(function)

        return np.sum(map_ranges(of_range, len(self.x), VALUES_PER_TASK), axis=0)

    def of_rows(self, values: Any) -> Any:
        """Each row's entry of a table by group."""
        return values if self.codes is None else values.take(self.codes, axis=0)


class Moments(NamedTuple):
    """Weighted sums, with any group axis first."""

    size: Any
    anchor: Any  # near the mean of t where there is a gap, else 0
    shift: Any  # Σ (t − anchor), which holds the digits that the anchor cannot
    gap: Any
    base: Any  # Σ ln h(x), which only the evidence needs

    @classmethod
    def of(cls, mean: Any, gap: Any, size: Any = 1.0) -> "Moments":
        """Those of `size` rows with this mean and this gap for each row."""
        return cls(size, mean, np.zeros_like(mean), gap * _beside(size, gap), 0.0 * size)

    @property
    def mean(self) -> Any:
        return self.anchor + self.shift / _beside(self.size, self.shift)

    @property
    def total(self) -> Any:
        return self.anchor * _beside(self.size, self.shift) + self.shift

    @property
    def spread(self) -> Any:
        """The gap for each row: the variance, for a normal."""
        return self.gap / _beside(self.size, self.gap)

    def offset_from(self, centre: Any) -> Any:
        """mean − centre to full precision, and finite where there are no rows."""
        size = _beside(self.size, self.shift)
        return (self.anchor - centre) + self.shift / np.where(size > 0, size, 1.0)

    def scaled(self, factor: Any) -> "Moments":
        """As if each row counted `factor` times."""
        size, shift, gap, base = (
            part * _beside(factor, part) for part in (self.size, self.shift, self.gap, self.base)
        )
        return Moments(size, self.anchor, shift, gap, base)

    def select(self, index: Any) -> "Moments":
        return Moments(*(part[index] for part in self))


def merge(parts: Sequence[Moments], divergence: Divergence) -> Moments:
    """The moments of all the parts' rows together. Any part, or group of one, may be empty."""
    if len(parts) == 1:
        return parts[0]
    return pool(Moments(*map(np.array, zip(*parts, strict=True))), divergence)


def pool(each: Moments, divergence: Divergence) -> Moments:
    """The same for parts, or groups, along the first axis."""
    size, sizes = each.size.sum(axis=0), _beside(each.size, each.shift)
    anchor = each.anchor[0]
    with np.errstate(all="ignore"):
        if each.anchor.any():
            # Start from the heaviest part, so that equal anchors stay exactly as they are.
            anchor = np.where(sizes == sizes.max(axis=0), each.anchor, -np.inf).max(axis=0)
            pull = (sizes * (each.anchor - anchor)).sum(axis=0)
            anchor = anchor + np.where(pull == 0, 0.0, pull / _beside(size, pull))
        shift = (each.shift + sizes * (each.anchor - anchor)).sum(axis=0)
        step = shift / _beside(size, shift)
        means = np.where(sizes > 0, each.mean, anchor + step)
        between = divergence(means, anchor + step, each.offset_from(anchor) - step)
        sizes = _beside(each.size, between)
        gap = (each.gap + np.where(sizes > 0, sizes * between, 0.0)).sum(axis=0)
    return Moments(size, anchor, shift, gap, each.base.sum(axis=0))


def _beside(size: Any, values: Any) -> Any:
    """One number for each group, shaped to meet `values`, which may have more axes."""
    if isinstance(size, float) or np.ndim(values) <= size.ndim:
        return size
    return size.reshape(size.shape + (1,) * (values.ndim - size.ndim))
