"""Sorting finite floats in about linear time.

Two passes of a radix sort order the values by a coarse rank, and insertion finishes the job. The
rank is even in the value near the median and in its logarithm beyond, so tails cost nothing.
NumPy's sort is several times slower on some processors, and takes over if the rank is too coarse.
"""

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import absolute, peek, select, store, to_bits

_FEWEST_VALUES, _MOST_VALUES = 2**12, 2**24
_VALUES_PROBED, _RANKS_PER_VALUE, _MOVES_PER_VALUE = 64, 16, 8
_NO_ORDER = np.empty(0, np.int64)


def sort(values: Floats, spare: Floats) -> None:
    """In place. `spare` is as long as `values`, and is overwritten."""
    if len(values) < _FEWEST_VALUES or not _try_sorting(values, spare, _NO_ORDER):
        values.sort()


def sort_with_order(values: Floats, spare: Floats) -> Integers:
    """The same, and the position that each value had."""
    order = np.arange(len(values))
    if len(values) >= _FEWEST_VALUES and _try_sorting(values, spare, order):
        return order
    moves = values.argsort()
    values[:] = values.take(moves)
    return order.take(moves)


def _try_sorting(values: Floats, spare: Floats, order: Integers) -> bool:
    if len(values) > _MOST_VALUES:
        return False
    probed = values[:: len(values) // _VALUES_PROBED].tolist()
    if probed == (rising := sorted(probed)) and (values[1:] >= values[:-1]).all():
        return True
    quarter = len(rising) // 4
    centre, scale = rising[2 * quarter], rising[3 * quarter] - rising[quarter]
    shape = centre, scale or rising[-1] - rising[0], float(values.min()), float(values.max())
    digit_bits = ((_RANKS_PER_VALUE * len(values)).bit_length() + 1) // 2
    starts = np.zeros(2 << digit_bits, np.int64)
    _order_by_rank(values, order, spare, np.empty_like(order), starts, shape, digit_bits)
    return _insert(values, order, _MOVES_PER_VALUE * len(values))


@inlined
def _key(value: float, centre: float, scale: float) -> int:
    """It never falls as the value rises: the bits of a positive float are about its logarithm."""
    distance = (to_bits(absolute(value - centre) + scale) - to_bits(scale)) >> 2
    return select(value < centre, -distance, distance)


@compiled
def _order_by_rank(
    values: Floats,
    order: Integers,
    spare_values: Floats,
    spare_order: Integers,
    starts: Integers,
    shape: tuple[float, float, float, float],
    digit_bits: int,
) -> None:
    centre, scale, low, high = shape
    least, shift, digits = _key(low, centre, scale), 0, 1 << digit_bits
    while (_key(high, centre, scale) - least) >> shift >= digits * digits:
        shift += 1
    for at in range(len(values)):
        rank = (_key(peek(values, at), centre, scale) - least) >> shift
        first, second = rank & (digits - 1), digits + ((rank >> digit_bits) & (digits - 1))
        store(starts, first, peek(starts, first) + 1)
        store(starts, second, peek(starts, second) + 1)
    for table in 0, digits:
        passed = 0
        for digit in range(table, table + digits):
            count = peek(starts, digit)
            store(starts, digit, passed)
            passed += count
        for at in range(len(values)):
            value = peek(values, at)
            digit = table + (((_key(value, centre, scale) - least) >> shift) & (digits - 1))
            place = peek(starts, digit)
            store(starts, digit, place + 1)
            store(spare_values, place, value)
            if len(order):
                store(spare_order, place, peek(order, at))
        values, spare_values, order, spare_order = spare_values, values, spare_order, order
        shift += digit_bits


@compiled
def _insert(values: Floats, order: Integers, moves: int) -> bool:
    """Insertion sort, which gives up after so many moves."""
    for end in range(1, len(values)):
        value, at = peek(values, end), end
        if value >= peek(values, end - 1):
            continue
        position = peek(order, end) if len(order) else 0
        while at and peek(values, at - 1) > value:
            store(values, at, peek(values, at - 1))
            if len(order):
                store(order, at, peek(order, at - 1))
            at -= 1
        store(values, at, value)
        if len(order):
            store(order, at, position)
        moves -= end - at
        if moves < 0:
            return False
    return True
