"""Where a kernel estimate has its mass and its detail, for those who integrate or draw it."""

import math

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import sum_ranges
from densitas.core.answers.panels import is_coarse
from densitas.core.subsample import thin
from densitas.kernels.domain import PERIODIC, REFLECT, TRANSFORM
from densitas.kernels.mixture import Mixture
from densitas.kernels.shapes import CUBE, GAUSSIAN
from densitas.kernels.sums.terms import decays

# Knots lie so many bandwidths apart, and so many of them to each side of a row.
KNOT_SPACING, KNOTS_AROUND = 2.0, 4
# Kinks are knots for so many rows at each end, and wherever a bandwidth holds less than a crowd.
_OUTER_ROWS, CROWD = 2**10, 16
_MOST_COUNTED_CELLS, _ROWS_PER_TASK = 2**22, 2**16
_MOST_STARTS = 512
# The share of one kernel's mass that may lie outside a default grid.
_TAIL = 0.01


def extent(mixture: Mixture) -> Floats:
    """A D × 2 box in the data's units that holds nearly all the mass."""
    rows, ends = mixture.rows, []
    radius = mixture.kernel.reach(rows.dimension, _TAIL)
    for at, side in enumerate(mixture.domain):
        # A transform turns a wide margin into a vast one.
        margin = radius / (1 + (side.kind == TRANSFORM)) * mixture.bandwidth.scales[at]
        box = np.array([rows.low[at] - margin, rows.high[at] + margin])
        if mixture.factors is not None:
            margins = margin * np.minimum(mixture.factors, 1 if side.kind == TRANSFORM else 4)
            box = np.array(
                [(rows.coordinates[at] - margins).min(), (rows.coordinates[at] + margins).max()]
            )
        if side.kind == PERIODIC:
            box = np.array(side[1:])
        elif side.kind == REFLECT:
            box = np.clip(np.sort(np.r_[box, side.fold(box)])[[0, -1]], side.low, side.high)
        ends.append(side.from_working(box) if side.kind == TRANSFORM else box)
    return np.array(ends)


def resolution(mixture: Mixture) -> Floats:
    """The narrowest kernel's width along each axis; in a transformed column, at the median row."""
    widths = mixture.narrowest.slice_widths() * min(
        mixture.kernel.reach(len(mixture.domain), 0.5), 1
    )
    for at, side in enumerate(mixture.domain):
        if side.kind == TRANSFORM:
            widths[at] *= np.exp(-side.log_slope(np.median(mixture.rows.coordinates[at])))
    return widths


def peak_starts(mixture: Mixture) -> Floats:
    """Rows, in the data's units: every mode of a kernel estimate has some near it."""
    pairs = zip(mixture.domain, thin(mixture.rows, _MOST_STARTS).coordinates, strict=True)
    return np.stack([side.from_working(y) for side, y in pairs], axis=1)


def knots(mixture: Mixture) -> Floats:
    """In one column: points two bandwidths apart near the rows, and the kinks that matter."""
    (side,) = mixture.domain
    points = [points_near_rows(mixture, 0, KNOT_SPACING, KNOTS_AROUND)]
    if mixture.kernel.form != GAUSSIAN:
        x, radii = _kinked_rows(mixture)
        radii = radii / (2 if mixture.kernel.form == CUBE else 1)
        points += [x] if decays(mixture.kernel.form) else [x - radii, x, x + radii]
    rows, length = mixture.rows, cell_size(mixture, 0)
    if is_coarse(np.append(rows.low, rows.high), length).any():
        # Any point beside such a row may round past its whole kernel.
        points.append(rows.coordinates[is_coarse(rows.coordinates, length)])
    edges = [edge for edge in side[1:] if side.folds and math.isfinite(edge)]
    found = np.unique(np.r_[side.from_working(np.concatenate(points)), edges])
    return found[np.isfinite(found) & (side.folds | ((found > side.low) & (found < side.high)))]


def _kinked_rows(mixture: Mixture) -> tuple[Floats, Floats]:
    """Distinct rows and their bandwidths: the outermost, and those with few neighbours."""
    x, scale = mixture.rows.coordinates[0], mixture.bandwidth.scales[0]
    if mixture.factors is None:
        x = np.unique(x)
        widths = np.broadcast_to(scale, x.shape)
    else:
        pairs = np.unique(x + 1j * mixture.factors)
        x, widths = pairs.real, scale * pairs.imag
    if len(x) <= 2 * _OUTER_ROWS:
        return x, widths
    kept, run = np.ones(len(x), dtype=bool), 2 * CROWD
    kept[run:-run] = x[2 * run :] - x[: -2 * run] > 4 * widths[run:-run]
    kept[:_OUTER_ROWS] = kept[-_OUTER_ROWS:] = True
    return x[kept], widths[kept]


def points_near_rows(mixture: Mixture, at: int, length: float, around: int) -> Floats:
    """Points `length` local bandwidths apart, `around` of them to each side of every row."""
    x, origin = mixture.rows.coordinates[at], cell_origin(mixture, at)
    unit = length * cell_size(mixture, at)
    factors, edges = mixture.sums.factors, []
    octaves = None if factors is None else np.frexp(factors)[1] - 1
    for octave in [0] if octaves is None else np.flatnonzero(np.bincount(octaves)):
        step, spread = unit * 2.0**octave, around if octaves is None else 2 * around
        cells, _ = occupied_cells(x if octaves is None else x[octaves == octave], origin, step)
        # Each cell adds the points that those before it have not reached.
        counts = np.minimum(np.diff(cells, prepend=-math.inf), 2 * spread + 2).astype(np.intp)
        ranks = np.arange(counts.sum()) - np.cumsum(counts).repeat(counts)
        edges.append(origin + (cells.repeat(counts) + (ranks + spread + 2)) * step)
    return np.unique(np.concatenate(edges))


def cell_origin(mixture: Mixture, at: int) -> float:
    """The point of the rows' range nearest to zero. Measuring from a far row would lose digits."""
    return float(min(max(0.0, mixture.rows.low[at]), mixture.rows.high[at]))


def cell_size(mixture: Mixture, at: int) -> float:
    """The narrowest bandwidth along an axis, or less for a kernel that is mostly narrower."""
    return mixture.narrowest.scales[at] * min(mixture.kernel.reach(1, 0.3), 1.0)


def occupied_cells(x: Floats, origin: float, step: float) -> tuple[Floats, Integers]:
    """The cells that hold rows, in order and numbered from the origin, and how many each holds."""

    def cells_of(values: Floats) -> Floats:
        cells = values - origin
        return np.floor(np.divide(cells, step, out=cells), out=cells)

    first, last = cells_of(np.array([x.min(), x.max()]))
    if not last - first < min(_MOST_COUNTED_CELLS, 16 * len(x)):
        return np.unique(cells_of(x), return_counts=True)
    span = int(last - first) + 1

    def count(start: int, stop: int) -> Integers:
        cells = cells_of(x[start:stop])
        return np.bincount(np.subtract(cells, first, out=cells).astype(np.intp), minlength=span)

    counts = sum_ranges(count, len(x), max(_ROWS_PER_TASK, 8 * span))
    filled = np.flatnonzero(counts)
    return first + filled, counts[filled]
