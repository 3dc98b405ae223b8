"""The mass that a mixture of Gaussians gives to a box or a tail, in closed form."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.kernels.domain import TRANSFORM
from densitas.kernels.folding import image_maps
from densitas.kernels.mixture import Mixture

# Past this many standard deviations a normal tail is below the smallest float.
_GAUSSIAN_END = 39


def upright_box_probability(mixture: Mixture, low: Floats, high: Floats) -> float:
    """For a Gaussian without correlation, each row's mass in a box is a product over columns."""
    from scipy.special import ndtr

    masses = mixture.masses / mixture.total
    maps = image_maps(mixture, _GAUSSIAN_END * mixture.widest)
    for at, side in enumerate(mixture.domain):
        if (low[at], high[at]) == side[1:]:
            continue
        ends = np.array([low[at], high[at]])
        ends = side.to_working(ends) if side.kind == TRANSFORM else ends
        widths = mixture.bandwidth.scales[at] * (
            1.0 if mixture.factors is None else mixture.factors
        )
        share = 0.0
        for sign, offset in [(1.0, 0.0), *maps[at]]:
            first, last = (
                np.sort(sign * ends + offset)[:, None] - mixture.rows.coordinates[at]
            ) / widths
            # Mirrored into the lower tail, where the difference keeps its digits.
            share += ndtr(np.minimum(last, -first)) - ndtr(np.minimum(first, -last))
        masses = masses * share
    return min(float(masses.sum()), 1.0)


def gaussian_tails(mixture: Mixture, x: Floats, upper: bool) -> Floats:
    """In one free column: the mass below each point, or above it, summed over every row."""
    from scipy.special import ndtr

    widths = mixture.bandwidth.scales * (1.0 if mixture.factors is None else mixture.factors)
    with np.errstate(over="ignore"):
        scores = (x[:, None] - mixture.rows.coordinates) / (-widths if upper else widths)
    masses = mixture.masses
    return (ndtr(scores) * masses).sum(axis=1) / masses.sum()
