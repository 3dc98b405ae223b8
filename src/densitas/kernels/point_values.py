"""Point values on a grid in two or three columns, for continuous kernels that have a kink.

Few rows or a narrow kernel are summed tile by tile. Otherwise the kernel is taken as a spline,
whose error at a compact kernel's kinks is bounded, and at the exponential's tip is put right.
"""

import math
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from densitas._compute.arrays import Floats
from densitas.core.grid import grid_steps
from densitas.kernels.heights import (
    TIP_CELLS,
    blunt_heights,
    cell_length,
    squared_radii,
    to_heights,
)
from densitas.kernels.mixture import Mixture
from densitas.kernels.shapes import CONE, EXPONENTIAL, Kernel
from densitas.kernels.spline_grid import lay_lattice, sum_by_spline
from densitas.kernels.tiles import Bump, sum_by_tiles, tiles_cost

# The longest cell, in bandwidths, at which a spline's bound is likely to be met.
_CELL_FOR_KINKS, _CELL_FOR_BENDS = 1 / 64, 1 / 28
# With cells no longer than this, and the tip rounded off, the spline is everywhere
# within TIP_ERROR of the exponential's own height. A test confirms that.
_CELL_FOR_TIP, TIP_ERROR = 0.5, 7e-4
# The exponential is cut off after this many bandwidths.
_REACH = 18.0
_TIP_PLACES = (1 + chebyshev.chebpts1(8)) / 2
# A pair of a row and a grid point, in nanoseconds of one core.
_PER_PAIR = 0.6


def point_values(mixture: Mixture, axes: tuple[Floats, ...], tolerance: float) -> Floats | None:
    """The density, or None if this would not pay or might err by `tolerance` of the peak."""
    kernel, bandwidth = mixture.kernel, mixture.bandwidth
    whiten = bandwidth.correlation_power(-0.5) * (grid_steps(axes) / bandwidth.scales)
    add_up = _exponential_sums if kernel.form == EXPONENTIAL else _compact_sums
    if (sums := add_up(mixture, axes, whiten, tolerance)) is None:
        return None
    sums *= math.exp(-mixture.log_volume) / mixture.total
    return sums


def _compact_sums(
    mixture: Mixture, axes: tuple[Floats, ...], whiten: Floats, tolerance: float
) -> Floats | None:
    kernel, rows = mixture.kernel, mixture.rows
    bump = Bump(whiten, np.array(kernel.coefficients[:0:-1]), kernel.form == CONE)
    cost = tiles_cost(rows.rows, np.array([len(axis) for axis in axes]), bump)
    longest = _CELL_FOR_KINKS if kernel.coefficients[1] else _CELL_FOR_BENDS
    parts = np.ceil(np.linalg.norm(whiten, axis=0) / longest)
    for refinement in 1, 2:
        lattice = lay_lattice(rows, axes, parts * refinement, mixture.bandwidth.scales)
        if lattice is None or 1.5 * lattice.cost(rows.rows) > cost:
            break
        squares = squared_radii(whiten / lattice.parts, lattice.offsets())
        misfits = partial(spline_misfits, kernel, squares, cell_length(whiten / lattice.parts))
        heights = partial(to_heights, kernel, squares.copy())
        sums, error = sum_by_spline(rows, lattice, heights, misfits)
        if error <= tolerance * sums.max():
            return np.where(sums > min(error, 1e-5 * sums.max()), sums, 0.0)
    else:
        # Heavy ties defeat the bound, and the tree merges them.
        return None
    sums, error = sum_by_tiles(rows, axes, bump)
    return sums if error <= tolerance * sums.max() else None


def spline_misfits(kernel: Kernel, squares: Floats, cell: float) -> Floats:
    """Spread like a row, these bound a compact kernel's distance from its spline (as tested)."""
    radii = np.sqrt(squares, dtype=np.float32)
    slope = kernel.coefficients[1] * (1 if kernel.form == CONE else 2)
    rim = np.exp(np.maximum(np.abs(radii - 1) / -cell, -60))
    misfits = rim * (0.3 * slope * cell + 0.6 * cell**2)
    misfits += (radii < 1) * (0.25 * len(kernel.coefficients) ** 2 * cell**4)
    if kernel.form == CONE:
        misfits += 0.8 * cell / (1 + radii / cell) ** 3 * 2
    return misfits


def _exponential_sums(
    mixture: Mixture, axes: tuple[Floats, ...], whiten: Floats, tolerance: float
) -> Floats | None:
    rows, sizes = mixture.rows, np.array([len(axis) for axis in axes])
    parts = np.ceil(np.linalg.norm(whiten, axis=0) / _CELL_FOR_TIP)
    if (lattice := lay_lattice(rows, axes, parts, _REACH * mixture.bandwidth.scales)) is None:
        return None
    tip = _tip(whiten, TIP_CELLS * cell_length(whiten / parts))
    cost = lattice.cost(rows.rows) + tiles_cost(rows.rows, sizes, tip)
    if cost > _PER_PAIR * rows.rows * sizes.prod():
        return None

    def blunt() -> Floats:
        offsets = lattice.offsets()
        heights = to_heights(mixture.kernel, squared_radii(whiten / parts, offsets))
        near = [np.flatnonzero(abs(o) < s) for o, s in zip(offsets, tip.spans * parts, strict=True)]
        squares = squared_radii(tip.whiten / parts, list(map(np.take, offsets, near)))
        depths = np.maximum(1 - np.sqrt(squares), 0)
        heights[np.ix_(*near)] -= depths * np.polyval(tip.coefficients, depths)
        return heights

    sums, error = sum_by_spline(rows, lattice, blunt, None)
    tips, rounding = sum_by_tiles(rows, axes, tip)
    sums += tips
    error += rounding + 2 * math.exp(-_REACH) * mixture.total
    if not error <= (tolerance - TIP_ERROR) * sums.max():
        return None
    sums[sums < min(error, 1e-6 * sums.max())] = 0.0
    return sums


def _tip(whiten: Floats, radius: float) -> Bump:
    """What e^−r exceeds its Taylor polynomial in r² by, from `radius` inwards."""
    radii = radius * (1 - _TIP_PLACES)
    excess = np.exp(-radii) - blunt_heights(radius, radii**2)
    coefficients = np.linalg.solve(np.vander(_TIP_PLACES), excess / _TIP_PLACES).astype(np.float64)
    return Bump(whiten / radius, coefficients, True)
