"""Linear binning on a circle, which needs no bins for the empty space in a wide range."""

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.pool import sum_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    floor,
    lane_numbers,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
    to_integer,
)

_BLOCK = 256
# Each task fills a megabyte of its own, which costs as much as binning a million rows.
_MOST_TASKS, _FEWEST_ROWS_PER_TASK = 4, 2**19
_FARTHEST = 2.0**60


def fold(values: Floats, masses: Floats | None, origin: float, step: float, cells: int) -> Floats:
    """For each cell of width `step`, its mass and that mass times its mean offset in the cell.

    Cell 0 starts at `origin`, and positions wrap around after `cells`, a power of two.
    """

    def fold_range(start: int, stop: int) -> Floats:
        sums = np.zeros((cells, 2))
        own = NO_FLOATS if masses is None else masses[start:stop]
        places, offsets = np.empty(_BLOCK, np.int64), np.zeros(_BLOCK)
        _accumulate(values[start:stop], own, origin, 1 / step, sums, places, offsets)
        return sums

    rows_per_task = max(len(values) // _MOST_TASKS + 1, _FEWEST_ROWS_PER_TASK)
    return sum_ranges(fold_range, len(values), rows_per_task)


@compiled
def _accumulate(
    values: Floats,
    masses: Floats,
    origin: float,
    per_unit: float,
    sums: Floats,
    places: Integers,
    offsets: Floats,
) -> None:
    """Locate a block in vectors, then add each row to both sums of its cell in one store."""
    is_mass = lane_numbers(2) == 0
    last_cell = len(sums) - 1
    for first in range(0, len(values), _BLOCK):
        count = min(_BLOCK, len(values) - first)
        source, start = values, first
        if count < _BLOCK:
            # Whole vectors would read past the end of `values`.
            for row in range(count):
                store(offsets, row, peek(values, first + row))
            source, start = offsets, 0
        for row in range(0, _BLOCK, LANES):
            position = (load(source, start + row, LANES) - origin) * per_unit
            position = minimum(maximum(position, -_FARTHEST), _FARTHEST)
            whole = floor(position)
            store(places, row, (to_integer(whole) & last_cell) << 1)
            store(offsets, row, position - whole)
        for row in range(count):
            amounts = select(is_mass, 1.0, splat(peek(offsets, row), 2))
            if len(masses):
                amounts = amounts * peek(masses, first + row)
            place = peek(places, row)
            store(sums, place, load(sums, place, 2) + amounts)
