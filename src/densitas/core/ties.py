"""Which values are equal but for noise. Every tolerance comes from the gaps between values."""

import numpy as np

from densitas._compute.arrays import Booleans, Floats

# Arithmetic leaves a few variants of one value (0.3 and 0.1 + 0.2). More than this is a cluster.
_MOST_VARIANTS = 8
_SEPARATION = 30


def starts_a_value(ordered: Floats) -> Booleans:
    """Where sorted values move on to a new one."""
    gaps = ordered[1:] - ordered[:-1]
    starts = np.concatenate([[True], gaps > 0])
    gaps = gaps[starts[1:]]
    if len(gaps) < 3:
        return starts
    sizes = np.sort(gaps)
    # Noise is tiny beside several real gaps. The widest alone may only lead to an outlier.
    rounding = 1e-11 * sizes[-2]
    coarse = 1e-5 * sizes[-4:][0]
    # Among many continuous values some gaps are that small by chance, but they do not stand apart.
    first_real = int(np.searchsorted(sizes, coarse, side="right"))
    stands_apart = first_real > 0 and sizes[first_real] > _SEPARATION * sizes[first_real - 1]
    is_noise = gaps <= max(rounding, coarse * stands_apart)
    if is_noise.any():
        run = np.cumsum(~is_noise)
        is_noise &= np.bincount(run)[run] <= _MOST_VARIANTS

    # A whole cluster that fits in a usual gap, such as a solver's zeros, is one value too:
    # a kernel that resolved it would leave most rows unsmoothed.
    usual = max(rounding, 0.3 * sizes[int(0.48 * len(sizes))])
    distinct = ordered[starts]
    if (distinct[_MOST_VARIANTS:] - distinct[:-_MOST_VARIANTS] <= usual).any():
        is_close = gaps <= usual / 4
        run = np.cumsum(~is_close)
        is_tight = np.bincount(run, gaps * is_close) <= usual
        is_noise |= is_close & (is_tight & (np.bincount(run) >= _MOST_VARIANTS))[run]
    if is_noise.any():
        starts[np.flatnonzero(starts)[1:]] = ~is_noise
    return starts
