"""The weights of a fit, read without a copy where that is safe, and the rows that they remove."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import lane_bits, load, max_lanes, maximum, peek, splat, store
from densitas.core.masses import read_masses
from densitas.core.rows import read_numbers
from densitas.families.domains import Domain

_ROWS_PER_TASK = 2**17
# Weights within this factor of 1 are scaled only if their sums turn out to need it.
_MODERATE = 1e12
_ORDINARY = Domain("", 1 / _MODERATE, _MODERATE)


def unlocked(values: Any) -> Any:
    """A view that `plain` need not copy, where only a flag makes it read-only, as in pandas."""
    if values.flags.c_contiguous and not values.flags.writeable:
        with suppress(ValueError):
            (values := values.view()).setflags(write=True)
    return values


def read_weights(rows: int, weights: Data, counts: Data) -> tuple[Any, Any, float]:
    """Counts times weights, the weights alone, and the weight that counts as 1 in both.

    Either array may be the caller's memory, of any real type.
    """
    if weights is None:
        return read_masses(rows, None, counts).each, None, 1.0
    given = unlocked(read_numbers(weights, "weights").values)
    if counts is None and given.shape == (rows,):
        parts = map_ranges(lambda i, j: _largest(plain(given[i:j])), rows, _ROWS_PER_TASK)
        if 1 / _MODERATE < max(parts) < _MODERATE:
            return given, given, 1.0
    masses = read_masses(rows, given, counts).each
    given = given.reshape(rows) * (masses > 0)  # type: ignore[operator]
    unit = float(given.max())
    return masses, masses if counts is None else given / unit, unit


def ordinary_weights(rows: int, weights: Data) -> Floats | None:
    """The weights, if none needs scaling, removes its row or is wrong."""
    given = read_numbers(weights, "weights").values
    given = plain(given)
    return given if given.shape == (rows,) and _ORDINARY.contains_all(given) else None


def weighed_rows(values: Any, masses: Floats) -> Floats:
    """The rows whose mass is not zero."""
    out = np.empty(values.shape)
    return out[: _keep(plain(values).ravel(), masses, out.ravel())]


@compiled
def _largest(weights: Floats) -> float:
    """Infinity if any is negative or NaN."""
    full, top = len(weights) - len(weights) % LANES, splat(0.0, LANES)
    sound = top == 0.0
    for row in range(0, full, LANES):
        values = load(weights, row, LANES)
        top, sound = maximum(values, top), sound & (values >= 0.0)
    for row in range(full, len(weights)):
        values = splat(weights[row], LANES)
        top, sound = maximum(values, top), sound & (values >= 0.0)
    return max_lanes(top) if lane_bits(sound) == 2**LANES - 1 else math.inf


@compiled
def _keep(values: Floats, masses: Floats, out: Floats) -> int:
    """Every row is written, and one without mass is written over, so nothing is mispredicted."""
    width, kept = len(values) // len(masses), 0
    for row in range(len(masses)):
        store(out, kept * width, peek(values, row * width))
        for column in range(1, width):
            store(out, kept * width + column, peek(values, row * width + column))
        kept += peek(masses, row) > 0.0
    return kept
