"""Weighted quantiles of values in any order, in linear time."""

from densitas._compute.arrays import Floats
from densitas._compute.jit import inlined
from densitas._compute.vectors import minimum, peek, select, store


@inlined
def value_at_weight(values: Floats, weights: Floats, count: int, target: float) -> float:
    """The least of the first `count` values with `target` weight at or below it.

    Both arrays are overwritten. No value may be NaN.
    """
    place = 0.0
    while True:
        # Steps of the golden ratio, so that no usual order makes every pivot a poor one.
        place += 0.618_033_988_749_895 - (place > 0.381_966_011_250_105)
        pivot, below, through = peek(values, minimum(int(place * count), count - 1)), 0.0, 0.0
        for at in range(count):
            below += select(peek(values, at) < pivot, peek(weights, at), 0.0)
            through += select(peek(values, at) <= pivot, peek(weights, at), 0.0)
        if below < target <= through:
            return pivot
        side, kept = -1.0 if target <= below else 1.0, 0
        target -= through if side > 0 else 0.0
        for at in range(count):
            value = peek(values, at)
            store(values, kept, value)
            store(weights, kept, peek(weights, at))
            kept += side * value > side * pivot
        if kept == 0:
            return pivot
        count = kept
