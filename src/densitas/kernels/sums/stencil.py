"""The lattice's stand-in for the Gaussian along one axis, and a certified bound on its error.

Lengths are in cells, and `fineness` is the cells in one bandwidth. docs/accuracy.md derives it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

from densitas._compute.arrays import Floats

# A point touches this many nodes along each axis, with the weights of a degree-7 B-spline.
ORDER = 8
# Row p holds each node's coefficient of t^(7 − p), for a point at the fraction t of its cell.
SPLINE = np.array(
    [
        [
            sum((-1) ** i * math.comb(8, i) * (7 - node - i) ** p for i in range(8 - node))
            / (math.factorial(p) * math.factorial(7 - p))
            for node in range(ORDER)
        ]
        for p in range(ORDER)
    ]
)
_TAYLOR_DEGREE = 11
_CHEBYSHEV_POINTS = 32


class Stencil(NamedTuple):
    """Symmetric filters. `taps` acts on nodes; the bounds act on blocks of cells.

    For a row and a query whose blocks are m apart, the stand-in is within `errors[m]` of the
    Gaussian, and both are at most `ceilings[m]`. Farther apart, the stand-in is zero.
    """

    taps: Floats
    errors: Floats
    ceilings: Floats


@lru_cache(maxsize=256)
def make_stencil(fineness: float, reach: float, bits: int) -> Stencil:
    """Filters for a Gaussian followed out to `reach` bandwidths; a block is 2^bits cells."""
    taps = _taps(fineness, math.ceil(reach * fineness) + 1)
    errors, ceilings = certify(taps, fineness)
    return Stencil(taps, _by_block(errors, 2**bits), _by_block(ceilings, 2**bits))


def block_bits(fineness: float) -> int:
    """Wider blocks are cheaper, and loosen the bound by the Gaussian's fall across one."""
    return max(math.floor(math.log2(fineness * 0.85)), 1)


def _taps(fineness: float, radius: int) -> Floats:
    """The Gaussian with both splines' blur taken out, to order ω¹⁰. `certify` judges the result.

    The splines multiply the spectrum by exp(−2ω²/3 − ω⁴/180 − ω⁶/11340 − ω⁸/604800 − …).
    """
    width = math.sqrt(fineness**2 - 4 / 3)
    series = np.zeros(11)
    series[[0, 4, 6, 8, 10]] = 1, 1 / 180, -1 / 11340, 1 / 604800 + 1 / 64800, -1 / 1910000
    z = np.arange(-radius, radius + 1) / width
    correction = hermite_e.hermeval(z, series / width ** np.arange(11))
    return fineness / width * correction * np.exp(-z * z / 2)


def certify(taps: Floats, fineness: float) -> tuple[Floats, Floats]:
    """Bounds on the error, and on both functions, for cells 0, 1, 2, … apart.

    Within a pair of cells the error is a polynomial plus a Taylor remainder. A polynomial of
    degree n is at most 1/cos(nπ/2P) times its largest value on P Chebyshev points.
    """
    radius = len(taps) // 2
    apart = np.arange(radius + ORDER)
    points = (1 + np.cos((np.arange(_CHEBYSHEV_POINTS) + 0.5) * np.pi / _CHEBYSHEV_POINTS)) / 2
    weights = np.vander(points, ORDER) @ SPLINE
    node_gaps = np.arange(ORDER)[:, None] - np.arange(ORDER)
    couplings = np.pad(taps, (ORDER, 2 * ORDER))[radius + ORDER + apart[:, None, None] + node_gaps]
    stand_in = weights @ couplings @ weights.T
    gaussian = np.exp(-0.5 * ((apart[:, None, None] + points[:, None] - points) / fineness) ** 2)
    sampled = np.abs(stand_in - gaussian).max(axis=(1, 2))

    highest = np.exp(-0.5 * (np.maximum(apart - 1, 0) / fineness) ** 2)
    order = _TAYLOR_DEGREE + 1
    # |He_n(x)| ≤ (x² + n/2)^(n/2) bounds the Gaussian's n-th derivative.
    hermite = (((apart + 1) / fineness) ** 2 + order / 2) ** (order / 2)
    remainder = highest * hermite / fineness**order / math.factorial(order)
    growth = 1 / math.cos(_TAYLOR_DEGREE * math.pi / (2 * _CHEBYSHEV_POINTS)) ** 2
    errors = growth * (sampled + remainder) + remainder
    return errors, highest + errors


def _by_block(by_cell: Floats, cells: int) -> Floats:
    """The largest value that any pair of cells can have, for blocks …, −1, 0, 1, … apart."""
    blocks = range((len(by_cell) + 2 * cells - 2) // cells)
    half = [by_cell[max((m - 1) * cells + 1, 0) : (m + 1) * cells].max() for m in blocks]
    return np.array(half[:0:-1] + half)
