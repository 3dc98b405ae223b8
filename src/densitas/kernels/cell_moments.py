"""Point values on a grid in two columns, for kernels with a kink, in time that follows the rows.

Across most of the grid's cells, the kernel that is centred on a grid point is nearly a polynomial.
Such a cell needs only the Chebyshev moments of its rows, and the sum over cells is a convolution.
The cells that hold the kernel's tip or edge are summed row by row.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.elementary import exp2
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges, parallel_map
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, fma, load, store
from densitas.core.grid import MOST_GRID_POINTS, grid_points, grid_steps
from densitas.kernels.mixture import Mixture
from densitas.kernels.shapes import CONE, DOME, EXPONENTIAL
from densitas.kernels.sums.planner import log_heights
from densitas.kernels.sums.terms import Ruler, cost, height, make_ruler

_TERMS = 4
# A cubic through Chebyshev points errs most at the ends and in the middle.
_PROBES = np.array([-1.0, 0.0, 1.0])
# The exponential kernel is cut off after this many bandwidths.
_REACH = 20.0
# A cell is summed row by row if the polynomial errs by more than this, where the tip is 1.
_MOST_MISFIT = 1e-4
_MOST_CELLS, _MOST_OFFSETS = 2**21, 2**19
_ROWS_PER_TASK = 2**17
# The transforms cost as much for each cell as this many pairs of a row and a grid point.
_PAIRS_PER_CELL = 300


class _Sorted(NamedTuple):
    """Rows in the order of their cells: each has its place in the cell, from 0 to 1, and a mass."""

    rows: Floats  # N × 3
    starts: Integers  # of each cell, in C order


class _Near(NamedTuple):
    """The grid points, counted from a cell's corner, to which its rows are added one by one."""

    offsets: Integers  # 2 × K
    whitened: Floats  # the same in bandwidths, padded to whole vectors
    whiten: Floats  # from steps to bandwidths


def grid_by_moments(mixture: Mixture, axes: tuple[Floats, ...], tolerance: float) -> Floats | None:
    """The density, or None if this would not pay or might err by `tolerance` of the peak."""
    rows, kernel, steps = mixture.rows, mixture.kernel, grid_steps(axes)
    if kernel.form not in (EXPONENTIAL, DOME, CONE):
        return None
    origin, sizes = np.array([axis[0] for axis in axes]), np.array([len(axis) for axis in axes])
    spans = mixture.bandwidth.scales / steps
    reach = np.ceil(spans * (_REACH if kernel.form == EXPONENTIAL else 1.0))
    # Cell c lies between grid points c and c + 1, and an offset is a point's number less a cell's.
    first = np.maximum(np.floor((rows.low - origin) / steps) - 1, -reach - 1)
    last = np.minimum(np.floor((rows.high - origin) / steps) + 1, sizes + reach)
    least, most = np.maximum(-reach, -last), np.minimum(reach + 1, sizes - 1 - first)
    counts, widths = last - first + 1, most - least + 1
    # On a circle of this length, no sum that is wanted meets another.
    circle = np.max([sizes - first - least, most + last + 1, counts, widths], axis=0)
    if (
        min(*counts, *widths) < 1
        or circle.prod() > _MOST_CELLS
        or widths.prod() > _MOST_OFFSETS
        or rows.rows * np.minimum(widths, sizes).prod() < _PAIRS_PER_CELL * circle.prod()
    ):
        return None
    first, least, counts, widths = np.array([first, least, counts, widths], np.int64)

    whiten = mixture.bandwidth.correlation_power(-0.5) / spans
    offsets = np.indices(widths).reshape(2, -1) + least[:, None]
    series, misfit, is_near = _fit_series(mixture, whiten, offsets)
    chosen = np.ascontiguousarray(offsets[:, is_near])
    whitened = np.pad(whiten @ chosen, [(0, 0), (0, -chosen.shape[1] % LANES)])
    by_cell = _sort(rows.coordinates, mixture.masses, origin, steps, first, counts)
    moments, sums = _sum_cells(
        mixture, by_cell, _Near(chosen, whitened, whiten), first, counts, sizes
    )

    # A term too small to matter joins the error, since no Chebyshev polynomial exceeds 1.
    weights = np.abs(series).sum(axis=1)
    is_kept = weights >= 1e-2 * tolerance * weights[0]
    misfit += np.abs(series[~is_kept]).sum(axis=0)
    pairs = [(moments[term], series[term].reshape(widths)) for term in np.flatnonzero(is_kept)]
    wanted = [np.arange(size) - shift for size, shift in zip(sizes, first + least, strict=True)]
    sums += _convolve(pairs, circle, wanted)
    error = _convolve([(moments[0], misfit.reshape(widths))], circle, wanted).max()
    # For the tail that was cut off, and for transforms in single precision.
    error += math.exp(-_REACH) + 1e-6 * math.sqrt(np.square(moments[0]).sum() * weights[0])
    if not error <= tolerance * sums.max():
        return None
    values = np.where(sums > min(error, 1e-6 * sums.max()), sums, 0.0)
    return values * math.exp(-mixture.log_volume)


def _fit_series(
    mixture: Mixture, whiten: Floats, offsets: Integers
) -> tuple[Floats, Floats, Booleans]:
    """For each offset: the kernel's series over the cell, its error, and whether it is no use."""
    centres = whiten @ (offsets - 0.5)

    def heights(places: Floats) -> Floats:
        shifts = grid_points((places, places)) @ whiten.T / 2
        points = (centres - shift[:, None] for shift in shifts)
        return np.exp([log_heights(mixture.kernel, np.ones(2), each) for each in points])

    nodes = chebpts1(_TERMS)
    fit, probe = np.linalg.inv(chebvander(nodes, _TERMS - 1)), chebvander(_PROBES, _TERMS - 1)
    # Not matrix products, whose rounding may depend on the number of threads.
    series = np.einsum("tn,no->to", np.kron(fit, fit), heights(nodes))
    fitted = np.einsum("pt,to->po", np.kron(probe, probe), series)
    misfit = 1.25 * np.abs(fitted - heights(_PROBES)).max(axis=0)

    radii, corner = np.hypot(*centres), np.hypot(*(whiten @ [[0.5, 0.5], [0.5, -0.5]])).max()
    is_near = misfit > _MOST_MISFIT
    if mixture.kernel.form != DOME:
        is_near |= radii <= 1.01 * corner
    if mixture.kernel.form != EXPONENTIAL:
        is_near |= np.abs(radii - 1) <= 1.01 * corner
    series[:, is_near] = misfit[is_near] = 0.0
    return series, misfit, is_near


def _sum_cells(
    mixture: Mixture,
    by_cell: _Sorted,
    near: _Near,
    first: Integers,
    counts: Integers,
    sizes: Integers,
) -> tuple[Floats, Floats]:
    """Each cell's moments, and the near sums at each grid point, as shares of the whole mass."""
    moments, sums = np.zeros((_TERMS**2, *counts), np.float32), np.zeros(sizes)
    form, ruler = mixture.kernel.form, make_ruler(mixture.kernel, np.ones(2), adaptive=False)[0]

    def add_up(start: int, stop: int) -> Floats:
        # A task takes the cells that start among its rows.
        cells = np.searchsorted(by_cell.starts[:-1], [start, stop])
        own = np.zeros(sizes)
        _add_cells(form, ruler, by_cell, near, cells, first, 1 / mixture.total, moments, own)
        return own

    rows, tasks = by_cell.starts[-1], min(16, MOST_GRID_POINTS // sums.size)
    return moments, sum(map_ranges(add_up, rows, max(_ROWS_PER_TASK, rows // tasks + 1)), sums)


def _convolve(pairs: list[tuple[Floats, Floats]], least: Floats, wanted: list[Integers]) -> Floats:
    """The sum of the pairs' convolutions at the wanted places, on a circle at least so long."""
    from scipy import fft

    shape = [fft.next_fast_len(int(length), real=True) for length in least]

    def multiply(pair: tuple[Floats, Floats]) -> Floats:
        return fft.rfft2(pair[0], shape) * fft.rfft2(pair[1].astype(np.float32), shape)

    whole = fft.irfft2(sum(parallel_map(multiply, pairs)), shape)
    return whole.take(wanted[0], 0, mode="wrap").take(wanted[1], 1, mode="wrap")


def _sort(
    points: Floats, masses: Floats, origin: Floats, steps: Floats, first: Integers, counts: Integers
) -> _Sorted:
    by_cell = _Sorted(np.empty((len(masses), 3)), np.zeros(counts.prod() + 2, np.int64))
    _count_and_place(points, masses, origin, 1 / steps, first, counts, by_cell)
    return by_cell._replace(starts=by_cell.starts[:-1])


@compiled
def _count_and_place(
    points: Floats,
    masses: Floats,
    origin: Floats,
    per_unit: Floats,
    first: Integers,
    counts: Integers,
    by_cell: _Sorted,
) -> None:
    """A counting sort, which leaves out the rows in no cell."""
    starts = by_cell.starts
    for is_placing in (False, True):
        for row in range(len(masses)):
            u = (points[0, row] - origin[0]) * per_unit[0] - first[0]
            v = (points[1, row] - origin[1]) * per_unit[1] - first[1]
            if not (0 <= u < counts[0] and 0 <= v < counts[1]):
                continue
            cell = int(u) * counts[1] + int(v)
            if is_placing:
                at = 3 * starts[cell + 1]
                store(by_cell.rows, at, u - int(u))
                store(by_cell.rows, at + 1, v - int(v))
                store(by_cell.rows, at + 2, masses[row])
            starts[cell + 2 - is_placing] += 1
        for cell in range(1, 0 if is_placing else len(starts)):
            starts[cell] += starts[cell - 1]


@compiled
def _add_cells(
    form: int,
    ruler: Ruler,
    by_cell: _Sorted,
    near: _Near,
    cells: Integers,
    first: Integers,
    per_mass: float,
    moments: Floats,
    sums: Floats,
) -> None:
    whiten, padded = near.whiten, near.whitened.shape[1]
    terms, heights = np.zeros(_TERMS**2), np.zeros(padded)
    for cell in range(cells[0], cells[1]):
        if by_cell.starts[cell] == by_cell.starts[cell + 1]:
            continue
        for row in range(by_cell.starts[cell], by_cell.starts[cell + 1]):
            u, v, mass = by_cell.rows[row, 0], by_cell.rows[row, 1], by_cell.rows[row, 2]
            down, across = _chebyshev(2 * u - 1, mass), _chebyshev(2 * v - 1, 1.0)
            for i in range(_TERMS):
                for j in range(_TERMS):
                    terms[i * _TERMS + j] += down[i] * across[j]
            x, y = whiten[0, 0] * u + whiten[0, 1] * v, whiten[1, 0] * u + whiten[1, 1] * v
            for at in range(0, padded, LANES):
                dx = load(near.whitened, at, LANES) - x
                dy = load(near.whitened, padded + at, LANES) - y
                value = _height(form, ruler, fma(dx, dx, dy * dy))
                store(heights, at, fma(value, mass, load(heights, at, LANES)))
        top, left = divmod(cell, moments.shape[2])
        for term in range(len(terms)):
            moments[term, top, left], terms[term] = terms[term] * per_mass, 0.0
        for at in range(near.offsets.shape[1]):
            i, j = first[0] + top + near.offsets[0, at], first[1] + left + near.offsets[1, at]
            if 0 <= i < sums.shape[0] and 0 <= j < sums.shape[1]:
                sums[i, j] += heights[at] * per_mass
            heights[at] = 0.0


@inlined
def _chebyshev(x: float, factor: float) -> tuple[float, float, float, float]:
    return factor, factor * x, factor * (2 * x * x - 1), factor * x * (4 * x * x - 3)


@inlined
def _height(form: int, ruler: Ruler, separation: Vector) -> Vector:
    if form == EXPONENTIAL:
        return exp2(0.0 - cost(EXPONENTIAL, ruler, separation, 0.0))
    return height(form, ruler, separation)
