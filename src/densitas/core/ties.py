"""Which values are equal but for noise. Every tolerance comes from the gaps between values."""

import math

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.vectors import from_bits, maximum, minimum, peek, select, store, to_bits

# Arithmetic leaves a few variants of one value (0.3 and 0.1 + 0.2). More than this is a cluster.
_MOST_VARIANTS = 8
_SEPARATION = 30
# Among this many values, a few at each end may be fill values, whose gaps set no tolerance.
_FEWEST_FOR_STRAYS, _MOST_STRAYS = 16, 8
# A usual gap is this part of the gap that has this rank.
_USUAL_PART, _USUAL_RANK = 0.3, 0.48


def remove_noise(distinct: Floats) -> bool:
    """Make rising values equal where only noise parts them, in place. Returns whether any did."""
    if len(distinct) < 4:
        return False
    noise, rounding, has_variants, may_cluster = _survey_gaps(distinct)
    changed = False
    if may_cluster:
        # A whole cluster that fits in a usual gap, such as a solver's zeros, is one value too:
        # a kernel that resolved it would leave most rows unsmoothed.
        gaps = distinct[1:] - distinct[:-1]
        gaps.partition(rank := int(_USUAL_RANK * len(gaps)))
        usual = max(rounding, _USUAL_PART * float(gaps[rank]))
        changed = _level_runs(distinct, usual / 4, _MOST_VARIANTS + 1, len(distinct), usual)
    if has_variants:
        changed |= _level_runs(distinct, noise, 2, _MOST_VARIANTS, math.inf)
    return changed


@compiled
def _survey_gaps(values: Floats) -> tuple[float, float, bool, bool]:
    """The widest gaps that are noise, and that are rounding; whether any is; whether any cluster.

    Positive floats are in the order of their bits, and loops that compare integers vectorise.
    """
    gaps, never = len(values) - 1, to_bits(math.inf)
    first = second = third = fourth = 0.0
    strays = minimum(1 + len(values) // 100, _MOST_STRAYS) * (len(values) >= _FEWEST_FOR_STRAYS)
    for at in range(strays, gaps - strays):
        gap = peek(values, at + 1) - peek(values, at)
        if gap > fourth:
            fourth, third = minimum(gap, third), minimum(maximum(gap, third), second)
            second, first = minimum(maximum(gap, second), first), maximum(gap, first)
    tightest = never
    for at in range(len(values) - _MOST_VARIANTS):
        tightest = minimum(tightest, to_bits(peek(values, at + _MOST_VARIANTS) - peek(values, at)))
    # Noise is tiny beside several real gaps. The widest alone may only lead to an outlier.
    rounding, coarse = 1e-11 * second, 1e-5 * (fourth if gaps > 3 else third)
    least, below, above, narrower = never, 0, never, 0
    for at in range(gaps):
        gap = peek(values, at + 1) - peek(values, at)
        least = minimum(least, to_bits(gap))
        below = maximum(below, select(gap <= coarse, to_bits(gap), 0))
        above = minimum(above, select(gap <= coarse, never, to_bits(gap)))
        narrower += _USUAL_PART * gap < from_bits(tightest)
    # Among many continuous values some gaps are that small by chance, but they do not stand apart.
    stands_apart = (below > 0) & (from_bits(above) > _SEPARATION * from_bits(below))
    noise = maximum(rounding, select(stands_apart, coarse, 0.0))
    may_cluster = (from_bits(tightest) <= rounding) | (narrower <= int(_USUAL_RANK * gaps))
    return noise, rounding, from_bits(least) <= noise, may_cluster


@compiled
def _level_runs(values: Floats, gap: float, fewest: int, most: int, span: float) -> bool:
    """Give its first value to each run of `fewest` to `most` that no wider `gap` breaks."""
    start, changed = 0, False
    for end in range(1, len(values) + 1):
        if end < len(values) and peek(values, end) - peek(values, end - 1) <= gap:
            continue
        if fewest <= end - start <= most and peek(values, end - 1) - peek(values, start) <= span:
            changed = True
            for at in range(start + 1, end):
                store(values, at, peek(values, start))
        start = end
    return changed
