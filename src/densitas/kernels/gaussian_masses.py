"""The mass that a mixture of Gaussians gives to a box or a tail, in closed form."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementary import exp, polynomial
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import absolute, maximum, minimum, peek, select, store
from densitas.kernels.domain import TRANSFORM
from densitas.kernels.mixture import Mixture

# Past this many standard deviations a normal tail is below the smallest float.
_GAUSSIAN_END = 39.0
# Φ(−z)·exp(z²/2)·(z + 5) in powers of (z − 5) / (z + 5), the highest first: its Chebyshev
# interpolant from 0 to that end, which is exact to rounding.
_SCALED_TAIL = (
    2.352082405665796e-09,
    -7.389204600141193e-09,
    -5.12176335203692e-08,
    4.5359556863040614e-08,
    4.151939755132271e-07,
    -3.440325800941884e-07,
    -2.757029083229564e-06,
    3.9871651229775396e-06,
    1.6676129498416067e-05,
    -4.976565041874776e-05,
    -5.937440617755696e-05,
    0.0005448998108227089,
    -0.0007978696113208544,
    -0.002993376883613333,
    0.020795066820094334,
    -0.06911863869712301,
    0.16502036616937343,
    -0.313533156671641,
    0.495305615969997,
    -0.6653825028900531,
    0.7691930497500629,
)
# A polynomial this long is not unrolled, and then no loop around it vectorises.
_EVEN_POWERS, _ODD_POWERS = _SCALED_TAIL[::2], _SCALED_TAIL[1::2]
_ROWS_PER_TASK = 2**16


def upright_box_probability(mixture: Mixture, low: Floats, high: Floats) -> float:
    """For a Gaussian without correlation, each row's mass in a box is a product over columns."""
    maps: list[list[tuple[float, float]]] = [[]] * len(low)
    if mixture.folds:
        from densitas.kernels.folding import image_maps

        maps = image_maps(mixture, _GAUSSIAN_END * mixture.widest)
    spans = {}
    for at, side in enumerate(mixture.domain):
        if (ends := (low[at], high[at])) != side[1:]:
            first, last = side.to_working(np.array(ends)) if side.kind == TRANSFORM else ends
            images = (sorted([s * first + shift, s * last + shift]) for s, shift in maps[at])
            spans[at] = [(first, last), *images]

    def add_up(start: int, stop: int) -> float:
        masses = 1.0 if mixture.rows.masses is None else mixture.rows.masses[start:stop]
        for at, intervals in spans.items():
            x, shares = mixture.rows.coordinates[at, start:stop], np.zeros(stop - start)
            for first, last in intervals:
                _add_shares(x, _widths(mixture, at, start, stop), first, last, shares)
            masses = np.multiply(shares, masses, out=shares)
        return float(np.add.reduce(masses))

    parts = map_ranges(add_up, mixture.rows.rows, _ROWS_PER_TASK) if spans else [mixture.total]
    return min(sum(parts) / mixture.total, 1.0)


def gaussian_tails(mixture: Mixture, x: Floats, upper: bool) -> Floats:
    """In one free column: the mass below each point, or above it, summed over every row."""
    rows, widths = mixture.rows, _widths(mixture, 0, 0, mixture.rows.rows)
    tails = _tails(rows.coordinates[0], -widths if upper else widths, x)
    if rows.masses is not None:
        tails *= rows.masses
    return np.minimum(tails.sum(axis=1) / mixture.total, 1.0)


def _widths(mixture: Mixture, at: int, start: int, stop: int) -> Floats:
    width, factors = mixture.bandwidth.scales[at], mixture.factors
    return np.full(stop - start, width) if factors is None else width * factors[start:stop]


@inlined
def _normal_cdf(score: float) -> float:
    """It vectorises, and keeps a small relative error down the lower tail."""
    # Subnormal tails are slow to compute, and too small to count.
    z = absolute(score)
    is_lost, z = z > 37.5, minimum(z, 37.5)
    inverse = 1 / (z + 5)
    t = (z - 5) * inverse
    scaled = polynomial(_EVEN_POWERS, t * t) + t * polynomial(_ODD_POWERS, t * t)
    tail = select(is_lost, 0.0, inverse) * scaled * exp(-0.5 * z * z)
    return select(score > 0, 1 - tail, tail)


@compiled
def _tails(rows: Floats, widths: Floats, x: Floats) -> Floats:
    tails = np.empty((len(x), len(rows)))
    for point in range(len(x)):
        place = peek(x, point)
        for row in range(len(rows)):
            score = (place - peek(rows, row)) / peek(widths, row)
            store(tails, point * len(rows) + row, _normal_cdf(score))
    return tails


@compiled
def _add_shares(rows: Floats, widths: Floats, first: float, last: float, shares: Floats) -> None:
    for row in range(len(rows)):
        low = (first - peek(rows, row)) / peek(widths, row)
        high = (last - peek(rows, row)) / peek(widths, row)
        # Mirrored into the lower tail, where the difference keeps its digits.
        share = _normal_cdf(minimum(high, -low)) - _normal_cdf(minimum(low, -high))
        store(shares, row, peek(shares, row) + maximum(share, 0.0))
