"""Order statistics of many values, found among the few that a probe shows to be near."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.pool import map_ranges

_MANY_VALUES, _VALUES_PER_TASK = 2**15, 2**17
# A rank among the probed values has a deviation of at most 32, and the margin is five of those.
_PROBED, _MARGIN = 2**12, 160


def partition_near(values: Floats, rank: int) -> tuple[Floats, int]:
    """A copy of some of `values`, partitioned at the one of that rank, and its place in the copy.

    The value of the rank before is in the copy too. None may be NaN.
    """
    near, place = _sift(values, rank) if len(values) > _MANY_VALUES else (values[:0], 0)
    # A periodic order of the values can mislead the probe.
    if not min(rank, 1) <= place < len(near):
        near, place = values.copy(), rank
    near.partition(place)
    return near, place


def _sift(values: Floats, rank: int) -> tuple[Floats, int]:
    probed = np.concatenate([[-np.inf], np.sort(values[:: len(values) // _PROBED]), [np.inf]])
    expected = rank * len(probed) // len(values)
    low, high = probed.take([expected - _MARGIN, expected + _MARGIN], mode="clip")

    def sift(start: int, stop: int) -> tuple[int, Floats]:
        part = values[start:stop]
        is_below = part < low
        return int(np.count_nonzero(is_below)), part.compress((part <= high) ^ is_below)

    below, parts = zip(*map_ranges(sift, len(values), _VALUES_PER_TASK), strict=True)
    return np.concatenate(parts), rank - sum(below)
