"""Least-squares cross-validation for one column (Rudemo 1982, Bowman 1984)."""

import math

import numpy as np

from densitas.core.sample import Sample
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.cutoff import spectral_cutoff
from densitas.kernels.bandwidth.roots import root_between
from densitas.kernels.bandwidth.spectrum import Column

_STRIDE = 1.08
# In extents.
_WIDEST = 4.0


def least_squares(sample: Sample) -> Choice:
    """The lowest interior local minimum of the criterion.

    On tied data the criterion falls without bound as the width shrinks. Where it has no other
    minimum, the default rule answers: it is this criterion with the ties and noise taken out.
    """
    column = Column(sample, as_given=True)
    size = column.size

    def slope(width: float) -> float:
        """The criterion's derivative by ln h. Unlike the criterion, it is alike on every level."""
        frequencies, widths, power, _ = column.spectrum_for(width)
        squares = (frequencies * width) ** 2
        kernel = np.exp(-0.5 * squares)
        pairs = float((squares * kernel * (size / (size - 1) - kernel)) @ (power * widths))
        # The power counts each row as paired with itself, which the criterion leaves out.
        return 2 * pairs - 2 / ((size - 1) * width * math.sqrt(2 * math.pi))

    bottom = max(column.spectrum(0).finest, column.least_width)
    widths, slopes = [_WIDEST], [slope(_WIDEST)]
    while (width := widths[-1] / _STRIDE) > (column.least_width if slopes[-1] > 0 else bottom):
        widths.append(width)
        slopes.append(slope(width))
    steep = np.array(slopes)
    heights = -np.cumsum(steep[:-1] + steep[1:])
    minima = np.flatnonzero((steep[:-1] > 0) & (steep[1:] <= 0))
    if not len(minima):
        return spectral_cutoff(sample)
    at = int(minima[heights[minima].argmin()])
    width = root_between(slope, widths[at + 1], widths[at])
    return column.choice(width, "least-squares cross-validation")
