"""A kernel estimate on a grid: point values, or averages over cells too long for the kernel."""

import itertools
import math
import operator
from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.grid import Grid, grid_points, grid_steps
from densitas.kernels.cell_quadrature import average_by_quadrature, cell_edges
from densitas.kernels.domain import FREE, PERIODIC, TRANSFORM
from densitas.kernels.mixture import Mixture
from densitas.kernels.shapes import BALL, CUBE, CUSTOM, GAUSSIAN

# Of the 1e-3 of the peak that a grid may be off by.
_TOLERANCE = 3e-4
# Far from zero a grid's points are rounded, and no longer even. This is in bandwidths.
_MOST_ROUNDING = 1e-5
# So few pairs of a row and a grid point are summed before any other way is set up.
_FEW_PAIRS = 2**17
_MOST_IMAGES = 25
# A table blurs a ridge that is thinner than this share of its width, and quadrature does less.
_THIN = 0.1


def kernel_grid(mixture: Mixture, logpdf: Callable[..., Floats], axes: tuple[Floats, ...]) -> Grid:
    steps, widths = grid_steps(axes).tolist(), mixture.narrowest.slice_widths().tolist()
    is_plain = mixture.factors is None and all(side.kind == FREE for side in mixture.domain)
    longest = steps if is_plain else [_longest_step(mixture, *pair) for pair in enumerate(axes)]
    if all(map(operator.le, longest, widths)):
        if is_plain and (values := _convolved(mixture, axes, widths)) is not None:
            return Grid(axes, values)
        logs = logpdf(grid_points(axes), _TOLERANCE, "peak")
        return Grid(axes, np.exp(logs, out=logs).reshape([len(axis) for axis in axes]))
    if (masses := _tabulated_masses(mixture, axes)) is not None:
        return Grid(axes, masses / mixture.total / math.prod(steps), averaged=True)
    return Grid(axes, average_by_quadrature(mixture, axes), averaged=True)


def _tabulated_masses(mixture: Mixture, axes: tuple[Floats, ...]) -> Floats | None:
    """The masses in the cells and in their images, unless those are many or not whole cells."""
    if mixture.factors is not None or len(axes) > 2:
        return None
    bandwidth = mixture.bandwidth
    if mixture.folds and (bandwidth.slice_widths() < _THIN * bandwidth.scales).any():
        return None
    from densitas.kernels.cell_masses import cell_masses

    images = [_axis_images(mixture, *pair) for pair in enumerate(axes)]
    if not 0 < math.prod(map(len, images)) <= _MOST_IMAGES:
        return None
    total = np.zeros([len(axis) for axis in axes])
    for parts in itertools.product(*images):
        moved, ways = zip(*parts, strict=True)
        try:
            total += cell_masses(mixture.rows, bandwidth, mixture.kernel, moved)[ways]
        except ValueError:
            # The table would be too large. With bounds or periods, Gauss's rule takes over.
            if not mixture.folds:
                raise
            return None
    return total


def _axis_images(mixture: Mixture, at: int, axis: Floats) -> list[tuple[Floats, slice]]:
    """The axis and its images near the rows, each rising, and the way to read it. Or none.

    A cell centred on a reflecting bound is its own image, so it gets its inner half's average.
    """
    side, found = mixture.domain[at], [(axis, slice(None))]
    if side.kind in (FREE, TRANSFORM):
        return found if side.kind == FREE else []
    half = grid_steps((axis,))[0] / 2
    insets = axis[0] - side.low, side.high - axis[-1]
    if side.kind == PERIODIC and min(insets) < 0:
        return []
    if side.kind != PERIODIC and any(0 != inset < half for inset in insets):
        return []
    margin = mixture.kernel.reach(len(mixture.domain), 1e-5) * mixture.widest[at] + half
    if margin > _MOST_IMAGES * side.cycle:
        return []
    low, high = mixture.rows.low[at] - margin, mixture.rows.high[at] + margin
    for sign, offset in side.images(low, high):
        way = slice(None, None, int(sign))
        moved = (sign * axis + offset)[way]
        found += [(moved, way)] * bool(moved[0] < high and moved[-1] > low)
    return found


def _convolved(mixture: Mixture, axes: tuple[Floats, ...], widths: list[float]) -> Floats | None:
    """Point values by a way that relies on even steps, if there is one and it keeps the bound."""
    kernel = mixture.kernel
    if (
        mixture.rows.rows * math.prod(map(len, axes)) <= _FEW_PAIRS
        or kernel.form == CUSTOM
        or kernel.half_power
        or len(axes) > 3
        or any(
            math.ulp(max(-axis[0], axis[-1])) > _MOST_ROUNDING * width
            for axis, width in zip(axes, widths, strict=True)
        )
    ):
        return None
    if len(axes) == 1:
        from densitas.kernels.line_grid import grid_from_bins

        return grid_from_bins(mixture, axes[0], 3 * _TOLERANCE)
    if kernel.form in (BALL, CUBE) and len(axes) == 2:
        from densitas.kernels.chords import grid_from_chords

        return grid_from_chords(mixture, axes, 3 * _TOLERANCE)
    if kernel.form in (GAUSSIAN, BALL, CUBE):
        return None
    from densitas.kernels.point_values import point_values

    return point_values(mixture, axes, 3 * _TOLERANCE)


def _longest_step(mixture: Mixture, at: int, axis: Floats) -> float:
    """In working coordinates, and where there is mass."""
    side = mixture.domain[at]
    if side.kind != TRANSFORM:
        return float(grid_steps((axis,))[0])
    places = side.to_working(cell_edges(side, axis))
    margin = mixture.kernel.reach(len(mixture.domain), 1e-5) * mixture.widest[at]
    ends = np.clip(places, mixture.rows.low[at] - margin, mixture.rows.high[at] + margin)
    return float(np.diff(ends).max())
