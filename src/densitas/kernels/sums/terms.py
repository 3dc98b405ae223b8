"""One term of a kernel sum: the distance from a row to a query, and the kernel at that distance.

Kernels that decay are summed in log space. A term is 2^−cost, and a running sum is kept as
total · 2^−shift, where shift is the lowest cost so far, so no tail underflows.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementary import LN2, LOG2_E, log
from densitas._compute.jit import inlined
from densitas._compute.vectors import Vector, absolute, fma, maximum, peek, select, sqrt
from densitas.kernels.shapes import BALL, CONE, CUBE, CUSTOM, DOME, EXPONENTIAL, GAUSSIAN, Kernel

# The shift of a sum with no term yet. It is finite, so that no difference is NaN.
NO_TERM = 1.7e308
# Epanechnikov's dome as a form of its own: its sum over any rows follows from two moments.
PARABOLA = CUSTOM + 1


class Ruler(NamedTuple):
    """Turns coordinate differences into a separation, which is `edge` at one bandwidth."""

    edge: float
    per_axis: Floats  # 1/h² where bandwidths differ by axis; for the cube, h/2 or 4/h²
    coefficients: Floats  # of a DOME, highest power first, then 1 for a further square root or 0


def summed_form(kernel: Kernel) -> int:
    is_parabola = kernel.form == DOME and kernel.coefficients == (0, 1) and not kernel.half_power
    return PARABOLA if is_parabola else kernel.form


def make_ruler(kernel: Kernel, widths: Floats, *, adaptive: bool) -> tuple[Ruler, bool]:
    """The ruler, and whether it must weigh the axes. A row exactly at the edge measures so."""
    coefficients = np.array([*kernel.coefficients[::-1], kernel.half_power], dtype=np.float64)
    if kernel.form == CUBE and adaptive:
        # Less exact at the faces, but a row's factor can scale it.
        return Ruler(1.0 + 2.0**-50, 4 / widths**2, coefficients), True
    if kernel.form == CUBE:
        return Ruler(0.0, widths / 2, coefficients), False
    sizes = widths.tolist()
    if min(sizes) == max(sizes):
        return Ruler(sizes[0] * sizes[0], widths, coefficients), False
    weights = 1 / widths**2
    for _ in range(2):
        weights = np.where(widths * weights * widths > 1, weights, np.nextafter(weights, math.inf))
    return Ruler(1.0, weights, coefficients), True


@inlined
def decays(form: int) -> bool:
    return (form == GAUSSIAN) | (form == EXPONENTIAL)


@inlined
def is_flat(form: int) -> bool:
    return (form == BALL) | (form == CUBE)


@inlined
def separate(form: int, weighted: bool, so_far: Vector, difference: Vector, axis: float) -> Vector:
    """The separation with one more axis. It never falls as |difference| grows, even in rounding."""
    if form == CUBE:
        excess = difference * axis * difference if weighted else absolute(difference) - axis
        return maximum(so_far, excess)
    if weighted:
        return fma(difference * axis, difference, so_far)
    return fma(difference, difference, so_far)


@inlined
def cost(form: int, ruler: Ruler, separation: Vector, penalty: Vector) -> Vector:
    """−log₂ of a decaying kernel times a mass, where penalty = −log₂ mass."""
    if form == GAUSSIAN:
        return fma(separation, LOG2_E / 2 / ruler.edge, penalty)
    return fma(sqrt(separation), LOG2_E / sqrt(ruler.edge), penalty)


@inlined
def within(form: int, ruler: Ruler, separation: Vector) -> Vector:
    """A compact kernel's support: the cube includes its faces, and a ball excludes its surface."""
    if form == CUBE:
        return separation <= ruler.edge
    return separation < ruler.edge


@inlined
def height(form: int, ruler: Ruler, separation: Vector) -> Vector:
    """A compact kernel's value."""
    if is_flat(form):
        return select(within(form, ruler, separation), 1.0, 0.0)
    if form == CONE:
        radius = sqrt(ruler.edge)
        return maximum(radius - sqrt(separation), 0.0) * (1 / radius)
    depth = maximum(ruler.edge - separation, 0.0) * (1 / ruler.edge)
    if form == PARABOLA:
        return depth
    last = len(ruler.coefficients) - 1
    value = fma(depth, peek(ruler.coefficients, 0), peek(ruler.coefficients, 1))
    for position in range(2, last):
        value = fma(value, depth, peek(ruler.coefficients, position))
    # A loop, because the compiler would take a conditional root every time.
    for _ in range(int(peek(ruler.coefficients, last))):
        value *= sqrt(depth)
    return value


@inlined
def log_of_sum(form: int, total: Vector, shift: Vector) -> Vector:
    if decays(form):
        return select(shift < NO_TERM, log(total) - shift * LN2, -math.inf)
    return log(total)
