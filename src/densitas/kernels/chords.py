"""Point values on a grid in two columns, for the flat kernels.

A row adds its mass where its kernel's chord on a line of the grid begins, and takes it away where
the chord ends. A running sum along each line does the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    absolute,
    floor,
    fma,
    lane_bits,
    lane_numbers,
    maximum,
    minimum,
    peek,
    select,
    sqrt,
    store,
    to_float,
    to_integer,
)
from densitas.core.grid import grid_steps
from densitas.kernels.mixture import Mixture
from densitas.kernels.shapes import CUBE

_MOST_COPIES, _MOST_VALUES, _FEWEST_CHORDS_PER_TASK, _MOST_CHORDS_PER_TASK = 8, 2**24, 2**19, 2**28


class _Outline(NamedTuple):
    """In steps of the grid, from a row. A line d away has a chord centred on `shear` · d."""

    height: float
    width: float  # half the longest chord
    shear: float
    roundness: float  # 1 for an ellipse, 0 for a box
    doubt: float  # rounding may put a point so near the edge on either side


def grid_from_chords(mixture: Mixture, axes: tuple[Floats, ...], tolerance: float) -> Floats | None:
    """The density, or None if rows that have a grid point on their very edge weigh too much."""
    rows, (scales, correlation), steps = mixture.rows, mixture.bandwidth, grid_steps(axes)
    is_box, tilt = mixture.kernel.form == CUBE, 0.0 if correlation is None else correlation[0, 1]
    height, width = scales / steps / (1 + is_box)
    origin, shape = np.array([axis[0] for axis in axes]), (len(axes[0]), len(axes[1]) + 1)
    farthest = (np.abs(origin) / steps + shape).sum() + height + width
    doubt = 16 * math.ulp(farthest) * max(width / height, 1) / (1 - tilt**2)
    shear, slim = tilt * width / height, math.sqrt(1 - tilt**2)
    outline = _Outline(height, width * slim, shear, 1.0 - is_box, doubt)
    lines = int(min(2 * height + 2, shape[0]))
    copies = min(_MOST_COPIES, _MOST_VALUES // math.prod(shape) + 1)
    if (is_box and tilt) or rows.rows * lines > copies * _MOST_CHORDS_PER_TASK:
        return None
    masses = NO_FLOATS if rows.masses is None else rows.masses

    def on_a_copy(start: int, stop: int) -> tuple[Floats, float]:
        rises, span = np.zeros(shape), (start, stop)
        return rises, _add_chords(rows.coordinates, masses, span, origin, 1 / steps, outline, rises)

    step = max(rows.rows // copies, _FEWEST_CHORDS_PER_TASK // lines) + 1
    (rises, doubtful), *others = map_ranges(on_a_copy, rows.rows, step)
    for other, more in others:
        rises += other
        doubtful += more
    sums = np.cumsum(rises[:, :-1], axis=1)
    rounding = 0.0 if rows.masses is None else 1e-13 * mixture.total
    if doubtful + rounding > tolerance * sums.max():
        return None
    sums[sums <= rounding] = 0.0
    return sums * (math.exp(-mixture.log_volume) / mixture.total)


@compiled
def _add_chords(
    points: Floats,
    masses: Floats,
    span: tuple[int, int],
    origin: Floats,
    per_unit: Floats,
    outline: _Outline,
    rises: Floats,
) -> float:
    """Returns the mass of the rows that may have a grid point on their edge."""
    height, width, shear, roundness, doubt = outline
    (lines, length), ends, doubtful = rises.shape, np.empty(2 * LANES, np.int64), 0.0
    bend, least_root = roundness / (height * height), sqrt(doubt / maximum(width, height)) / 4
    for row in range(span[0], span[1]):
        down = (peek(points, row) - peek(origin, 0)) * peek(per_unit, 0)
        across = (peek(points, points.shape[1] + row) - peek(origin, 1)) * peek(per_unit, 1)
        mass, near = peek(masses, row) if len(masses) else 1.0, 0
        top = to_integer(minimum(maximum(down - height - doubt + 1, 0.0), lines))
        bottom = to_integer(minimum(maximum(down + height + doubt + 1, 0.0), lines))
        for first in range(top, bottom, LANES):
            line = lane_numbers(LANES) + first
            gap = to_float(line) - down
            root = sqrt(maximum(1.0 - gap * gap * bend, 0.0))
            centre = fma(gap, shear, across + 1)
            left = minimum(maximum(centre - root * width, 0.5), length - 0.5)
            right = minimum(maximum(centre + root * width, 0.5), length - 0.5)
            margin = minimum(
                absolute(left - floor(left + 0.5)), absolute(right - floor(right + 0.5))
            )
            # Near its top, an ellipse's chord changes quickly, and a box's ends at once.
            margin = minimum(margin * (root + least_root), height - absolute(gap) + roundness)
            near |= lane_bits(select(line < bottom, margin, 1.0) < doubt)
            store(ends, 0, line * length + to_integer(left))
            store(ends, LANES, line * length + to_integer(right))
            for slot in range(min(LANES, bottom - first)):
                start, stop = peek(ends, slot), peek(ends, LANES + slot)
                store(rises, start, peek(rises, start) + mass)
                store(rises, stop, peek(rises, stop) - mass)
        doubtful += mass if near else 0.0
    return doubtful
