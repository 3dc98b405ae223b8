"""The compiled passes over a `Tally`'s arrays. Its methods say what each is for."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled, inlined
from densitas._compute.selection import value_at_weight
from densitas._compute.vectors import (
    absolute,
    floor,
    from_bits,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
    to_bits,
)

# An atom has this many times the rows of the values around it, which must be enough to tell.
ATOM_RATIO = 4
# Off one half, where equal masses would leave the choice to rounding.
_HALF = 0.499_999_7
_BLOCK = 32


@compiled
def merge_equal(values: Floats, masses: Floats, counts: Floats) -> tuple[int, float]:
    """In place, where `masses` may be `counts`. Returns how many are left, and the whole mass."""
    last, previous, mass, count, total = -1, math.nan, 0.0, 0.0, 0.0
    for at in range(len(values)):
        value, more_mass, more_rows = peek(values, at), peek(masses, at), peek(counts, at)
        is_new = value != previous
        last, previous, total = last + is_new, value, total + more_mass
        # A mask, because ties come in no order that a branch could learn.
        keep = is_new - 1
        mass = from_bits(to_bits(mass) & keep) + more_mass
        count = from_bits(to_bits(count) & keep) + more_rows
        store(values, last, value)
        store(masses, last, mass)
        store(counts, last, count)
    return last + 1, total


@inlined
def _total(amounts: Floats) -> float:
    whole, lanes = len(amounts) & -8, splat(0.0, 8)
    for at in range(0, whole, 8):
        lanes += load(amounts, at, 8)
    total = sum_lanes(lanes)
    for at in range(whole, len(amounts)):
        total += peek(amounts, at)
    return total


@compiled
def median_position(shares: Floats) -> int:
    left, at = _HALF * _total(shares) - peek(shares, 0), 0
    while left > 0 and at < len(shares) - 1:
        at += 1
        left -= peek(shares, at)
    return at


@compiled
def quartile_range(values: Floats, shares: Floats, size: float) -> float:
    scale, reached, length = size / _total(shares), 0.0, 0.0
    lower, upper, last = 0.25 * (size - 1), 0.75 * (size - 1), len(values) - 1
    for first in range(0, last, _BLOCK):
        if first + _BLOCK <= last:
            # Most blocks lie wholly below the quartiles or wholly between them.
            after = reached + sum_lanes(load(shares, first, _BLOCK)) * scale
            if after <= lower or (lower + 1 <= reached and after <= upper):
                if after > lower:
                    length += peek(values, first + _BLOCK) - peek(values, first)
                reached = after
                continue
        for at in range(first, minimum(first + _BLOCK, last)):
            reached += peek(shares, at) * scale
            # How much of this gap lies between the quartiles. Rounding must not open one.
            between = minimum(reached - lower, 1.0) - maximum(reached - upper, 0.0)
            if between > 1e-6:
                length += (peek(values, at + 1) - peek(values, at)) * between
        if reached >= upper + 1:
            break
    return length


@compiled
def middle_rows(counts: Floats) -> tuple[int, int]:
    rows = _total(counts)
    trimmed = maximum(floor(rows / 20), select(rows > 2, 1.0, 0.0))
    first, last = 0, len(counts) - 1
    below, above = peek(counts, first), peek(counts, last)
    while below < trimmed + 1 and first < last:
        first += 1
        below += peek(counts, first)
    while above <= trimmed and first < last:
        last -= 1
        above += peek(counts, last)
    return first, last


@compiled
def cut_atoms(seen: Floats, shares: Floats, counts: Floats) -> None:
    for at in range(len(seen)):
        if peek(seen, at) > ATOM_RATIO:
            # The second largest of six neighbours, so that one atom does not hide the next.
            most = usual = 0.0
            for other in range(at - 3, at + 4):
                rows = peek(seen, other) if 0 <= other < len(seen) else 1.0
                if other != at:
                    usual, most = maximum(usual, minimum(rows, most)), maximum(rows, most)
            if peek(seen, at) > ATOM_RATIO * usual:
                store(shares, at, peek(shares, at) * (usual / peek(seen, at)))
                store(counts, at, usual)


@compiled
def tied_gaps(values: Floats, shares: Floats, counts: Floats) -> tuple[float, float, float]:
    """A short and a wide gap beside tied values, and the mean distance from the median.

    Gaps vary after a transform such as a logarithm, and the wide ones make the comb. Distances
    count up to three of those. All are zero unless most rows are tied.
    """
    tied = short = step = 0.0
    for at in range(len(values)):
        tied += select(peek(counts, at) > 1, peek(counts, at), 0.0)
    if 2 * tied < _total(counts):
        return 0.0, 0.0, 0.0
    gaps, rows = np.empty(len(values)), np.empty(len(values))
    for level in 0.2, 0.8:
        kept, before = 0, math.inf
        for at in range(len(values)):
            after = peek(values, at + 1) - peek(values, at) if at + 1 < len(values) else math.inf
            store(gaps, kept, minimum(before, after))
            store(rows, kept, peek(counts, at))
            kept, before = kept + (peek(counts, at) > 1), after
        short, step = step, value_at_weight(gaps, rows, kept, level * tied)
    median, distance = peek(values, median_position(shares)), 0.0
    for at in range(len(values)):
        distance += minimum(absolute(peek(values, at) - median), 3 * step) * peek(shares, at)
    return short, step, distance / _total(shares)
