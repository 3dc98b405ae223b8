"""A kernel's height at many offsets, for the grids that convolve with it."""

import math
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from densitas._compute.arrays import Floats
from densitas._compute.elementary import exp2
from densitas._compute.jit import compiled, inlined
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, load, store
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.shapes import BALL, CUBE, KERNELS, Kernel
from densitas.kernels.sums.terms import Ruler, cost, decays, height, make_ruler

# A spline can stand for the exponential once its tip is rounded off over so many cells.
TIP_CELLS, _TIP_ORDER = 5.0, 5


def cell_length(whiten: Floats) -> float:
    """The most that the radius changes, in bandwidths, over one cell's length in any direction."""
    return float(np.linalg.norm(whiten, 2))


def squared_radii(whiten: Floats, offsets: list[Floats]) -> Floats:
    """|whiten · offset|² at every combination of the offsets along each axis."""
    return reduce(np.add, map(np.square, _whitened(whiten, offsets)))


def _whitened(whiten: Floats, offsets: list[Floats]) -> list[Any]:
    axes = np.ix_(*offsets)
    return [sum(w * axis for w, axis in zip(line, axes, strict=True) if w) for line in whiten]


def heights_at(kernel: Kernel, whiten: Floats, offsets: list[Floats]) -> Floats:
    """Any kernel's, for the midpoint rule on cells of length 1. A disc's rim gets its share."""
    if kernel.form == CUBE:
        return np.where(reduce(np.maximum, map(np.abs, _whitened(whiten, offsets))) <= 0.5, 1.0, 0)
    squares = squared_radii(whiten, offsets)
    if isinstance(kernel, ProfileKernel):
        return kernel(np.sqrt(squares))
    if kernel.form == BALL and len(offsets) > 1:
        rises = np.sqrt(squared_radii(whiten.T @ whiten, offsets))
        return np.clip((1 - squares) / (2 * rises) + 0.5, 0, 1)
    return to_heights(kernel, squares)


def blunt_heights(radius: float, squares: Floats) -> Floats:
    """e^−r, but from `radius` inwards its Taylor polynomial in r² there."""
    # The coefficients in 1 − (r/radius)², from the differential equation of e^−r in that variable.
    series = [1.0, radius / 2]
    for n in range(_TIP_ORDER - 1):
        series.append((radius**2 * series[n] / (n + 1) + (4 * n + 2) * series[n + 1]) / (4 * n + 8))
    heights, inside = to_heights(KERNELS["exponential"], squares.copy()), squares < radius**2
    depths = 1 - squares[inside] / radius**2
    heights[inside] = math.exp(-radius) * polynomial.polyval(depths, series)
    return heights


def to_heights(kernel: Kernel, squares: Floats) -> Floats:
    """Overwrite squared radii, in bandwidths, with the heights there. A cube has one column."""
    if kernel.form == CUBE:
        squares *= 4
        kernel = KERNELS["tophat"]
    _fill(kernel.form, _unit_ruler(kernel), squares.reshape(-1))
    return squares


@lru_cache(16)
def _unit_ruler(kernel: Kernel) -> Ruler:
    return make_ruler(kernel, np.ones(1), adaptive=False)[0]


@compiled
def _fill(form: int, ruler: Ruler, values: Floats) -> None:
    whole = len(values) - len(values) % LANES
    for at in range(0, whole, LANES):
        store(values, at, _height(form, ruler, load(values, at, LANES)))
    for at in range(whole, len(values)):
        values[at] = _height(form, ruler, values[at])


@inlined
def _height(form: int, ruler: Ruler, separation: Vector) -> Vector:
    if decays(form):
        return exp2(0.0 - cost(form, ruler, separation, 0.0))
    return height(form, ruler, separation)
