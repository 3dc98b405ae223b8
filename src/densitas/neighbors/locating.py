"""The loops of a metric. NumPy is slow over rows of few columns, and over few values."""

import math
from typing import Any

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.vectors import from_bits, peek, store, to_bits


@compiled
def shift_and_scale(table: Any, centre: Floats, scales: Floats, located: Floats) -> None:
    dimension = len(centre)
    for row in range(len(table)):
        for axis in range(dimension):
            offset = peek(table, row * dimension + axis) - peek(centre, axis)
            store(located, row * dimension + axis, offset * peek(scales, axis))


@compiled
def sum_offsets(table: Any, centre: Floats, scales: Floats, sums: Floats) -> None:
    """For each row, Σ scale · |value − centre|."""
    dimension = len(centre)
    for row in range(len(table)):
        total = 0.0
        for axis in range(dimension):
            offset = peek(table, row * dimension + axis) - peek(centre, axis)
            total += abs(offset) * peek(scales, axis)
        store(sums, row, total)


@compiled
def radii_to_keys(values: Floats, takes_root: bool, factor: float) -> None:
    """In place. Up to three squares share one rounded root, and the largest is wanted."""
    for place in range(len(values)):
        radius = peek(values, place)
        key = abs(radius / factor)
        if takes_root:
            key *= key
            for _ in range(2):
                above = from_bits(to_bits(key) + 1)  # NaN, after infinity.
                key = above if math.sqrt(above) * factor <= radius else key
        store(values, place, key)
