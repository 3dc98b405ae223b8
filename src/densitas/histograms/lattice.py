"""The even lattice that values are rounded to, and edges that fall between its points."""

import math
from typing import TypeAlias

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.selection import value_at_weight
from densitas._compute.vectors import absolute, floor, maximum, minimum, peek, store
from densitas.core.tally import Tally
from densitas.histograms.mesh import even_edge, fill_evenly

# Values are on a lattice if this share of them is within this part of a step of its points.
_SHARE_ON_LATTICE, _PHASE_TOLERANCE = 0.9, 0.1

# The ends to cover; a point and the step of the lattice, or NaN and the narrowest bin allowed;
# and whether each end must stay where it is.
Alignment: TypeAlias = tuple[float, float, float, float, bool, bool]


def find_lattice(tally: Tally, gap: float, span: float) -> tuple[float, float] | None:
    """A point and the step, which is about `gap` or a small whole part of it."""
    values, shares, counts = tally
    tied = values[counts > 1]
    tied = tied if len(tied) > 2 else values
    anchors = tally.median(), float(values[counts.argmax()]), float(tied[0])
    anchor, step = _find_lattice(values, shares, tied, anchors, gap, span)
    return (anchor, step) if step else None


@compiled
def _find_lattice(
    values: Floats,
    shares: Floats,
    tied: Floats,
    anchors: tuple[float, float, float],
    gap: float,
    span: float,
) -> tuple[float, float]:
    stretches = (len(tied) + 1) // 2
    steps, ones = np.empty(stretches), np.empty(stretches)
    for divisor in range(1, 6):
        # A sum of neighbouring gaps cancels the error with which each value was stored.
        length = singles = 0.0
        for at in range(1, len(tied)):
            between = peek(tied, at) - peek(tied, at - 1)
            if absolute(between * divisor / gap - 1) < 2 * _PHASE_TOLERANCE:
                length, singles = length + between, singles + 1
        if not span <= 2.0**40 * (length / singles):
            continue
        # The median over long stretches is not swayed by a few values off the lattice.
        step = 0.0
        for middle in stretches / 2, stretches / 2 + 0.5:
            for at in range(stretches):
                stretch = peek(tied, at + len(tied) // 2) - peek(tied, at)
                store(steps, at, stretch / maximum(floor(stretch / (length / singles) + 0.5), 1.0))
                store(ones, at, 1.0)
            step += value_at_weight(steps, ones, stretches, middle) / 2
        for anchor in anchors:
            on_lattice = 0.0
            for at in range(len(values)):
                phase = (peek(values, at) - anchor) / step
                on_lattice += peek(shares, at) * (
                    absolute(phase - floor(phase + 0.5)) < _PHASE_TOLERANCE
                )
            if on_lattice >= _SHARE_ON_LATTICE:
                return anchor, step
    return 0.0, 0.0


def aligned_edges(alignment: Alignment, bins: int) -> Floats:
    edges = np.empty(bins + 1)
    return edges[: align(edges, alignment, bins) + 1]


@compiled
def align(edges: Floats, alignment: Alignment, bins: int) -> int:
    """Write the edges of at most `bins` bins, and return how many bins there are."""
    low, high, anchor, step, keeps_low, keeps_high = alignment
    if math.isnan(anchor):
        if step:
            bins = int(maximum(minimum((high - low) / step, bins), 1.0))
        fill_evenly(edges, low, high, bins)
        return bins
    first = floor((low - anchor) / step + 0.5)
    points = int(floor((high - anchor) / step + 0.5) - first) + 1
    multiple = (points + bins - 1) // bins
    bins = (points + multiple - 1) // multiple
    start = even_edge(first - 0.5, anchor, step)
    stop = even_edge(float(bins * multiple), start, step)
    fill_evenly(edges, minimum(start, low), maximum(stop, high), bins)
    # Beside an end that stays, drop the edges that would leave a sliver.
    least = low + 0.4 * step if keeps_low else -math.inf
    most = high - 0.4 * multiple * step if keeps_high else math.inf
    if not (keeps_low or keeps_high):
        return bins
    kept = 0
    for at in range(1, bins + 1):
        if least < peek(edges, at) < most and (at < bins or not keeps_high):
            kept += 1
            store(edges, kept, peek(edges, at))
    if keeps_high or not kept:
        kept += 1
        store(edges, kept, high)
    if keeps_low:
        store(edges, 0, low)
    return kept
