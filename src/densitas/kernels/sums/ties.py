"""Equal points as one, so that rounded or whole-number tables cost only their distinct rows."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled
from densitas._compute.vectors import peek, store, to_bits
from densitas.families.factorising import factorise
from densitas.kernels.sums.costs import scatter
from densitas.kernels.sums.summands import Summands

_FEWEST_POINTS = 2**12
_PROBED = 2**10
_ODD = 0x2545F4914F6CDD1D


class Merged(NamedTuple):
    summands: Summands  # the same sum, over the distinct rows
    codes: Any  # which of those each row is


_merged: WeakKeyDictionary[Summands, Merged | None] = WeakKeyDictionary()


def has_ties(points: Floats) -> bool:
    """Whether a typical one of the D × N points has several copies."""
    count = points.shape[1]
    if count < _FEWEST_POINTS:
        return False
    keys = np.sort(_keys(scatter(points, _PROBED)))
    # Among P probed points with c copies each, about c·P²/2N repeat an earlier one.
    return int(np.count_nonzero(keys[1:] == keys[:-1])) > max(2 * _PROBED**2 / count, 8)


def merge_points(points: Floats) -> tuple[Floats, Any] | None:
    """The distinct D × N points, and which each point is. None if two share a key by chance."""
    codes, keys = factorise(_keys(points))
    codes, distinct = plain(codes, np.int32), np.full((len(points), len(keys)), math.nan)
    return (distinct, codes) if _fill_distinct(points, codes, distinct) else None


def merge_rows(summands: Summands) -> Merged | None:
    if summands not in _merged:
        points, factors, merged = summands.coordinates, summands.factors, None
        points = points if factors is None else np.vstack([points, factors])
        if found := merge_points(points):
            (distinct, codes), dimension = found, summands.dimension
            masses = np.asarray(np.bincount(codes, summands.masses), dtype=np.float64)
            factors = None if factors is None else distinct[dimension]
            parts = distinct[:dimension], masses, summands.kernel, summands.widths, factors
            merged = Merged(Summands(*parts), codes)
        _merged[summands] = merged
    return _merged[summands]


def add_copies(summands: Summands, merged: Merged, logs: Floats, log_peak: float) -> Floats:
    """At each row, its distinct row's entry in `logs`, plus the terms of its other copies."""
    totals, masses, codes = merged.summands.masses, summands.masses, merged.codes
    assert totals is not None
    with np.errstate(divide="ignore"):
        if masses is None:
            return np.logaddexp(logs, np.log(totals - 1) + log_peak).take(codes)
        # Subtracting a row that outweighs all its copies would lose their digits.
        outweighs = masses > 0.75 * totals.take(codes)
        light = np.bincount(codes, np.where(outweighs, 0.0, masses))
        copies = np.where(outweighs, light.take(codes), totals.take(codes) - masses)
        return np.logaddexp(logs.take(codes), np.log(copies) + log_peak)


@compiled
def _keys(points: Floats) -> Integers:
    """One word for each point, the same for equal points. Adding 0.0 makes −0.0 into 0.0."""
    dimension, count = points.shape
    keys = np.empty(count, np.int64)
    for axis in range(dimension):
        for point in range(count):
            key = peek(keys, point) if axis else 0
            key = (key ^ (key >> 32 & 0xFFFFFFFF)) * _ODD
            store(keys, point, key ^ to_bits(peek(points, axis * count + point) + 0.0))
    return keys


@compiled
def _fill_distinct(points: Floats, codes: Any, distinct: Floats) -> bool:
    """Replace the NaN in `distinct`, and tell whether all the points with one code are equal."""
    (dimension, count), differ = points.shape, False
    for axis in range(dimension):
        for point in range(count):
            at = axis * distinct.shape[1] + peek(codes, point)
            known, value = peek(distinct, at), peek(points, axis * count + point)
            differ |= (known < value) | (known > value)
            store(distinct, at, value)
    return not differ
