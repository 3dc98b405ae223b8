"""A density on the line, a stretch at a time, where one table of it would take too much memory."""

from collections.abc import Iterator

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.line import fine_logpdf, integrate
from densitas.core.density import Density

MOST_KNOTS, _KNOTS_PER_WINDOW = 2**15, 2**14
# Stretches meet this far from one knot to the next, where no symmetry puts a peak.
_SEAM = 0.381966


class Window(Density):
    """The whole density's values between two points. They are not scaled to a mass of 1."""

    def __init__(self, whole: Density, low: float, high: float) -> None:
        self.dimension, self.rtol = 1, whole.rtol
        self._whole, self._ends = whole, np.array([[low, high]])

    def _logpdf(self, queries: Floats) -> Floats:
        return self._whole._logpdf(queries)

    def _logpdf_within(self, queries: Floats, rtol: float) -> Floats:
        return self._whole._logpdf_within(queries, rtol)

    def _support(self) -> Floats:
        return self._ends

    def _resolution(self) -> Floats:
        return self._whole._resolution()

    def _knots(self) -> Floats:
        knots = self._whole._ordered_knots
        return knots[slice(*np.searchsorted(knots, self._ends[0]))]


def windows(
    density: Density, overlap: int = 0, cut_circle: bool = False
) -> Iterator[tuple[Density, float, float]]:
    """Each window with mass, and the stretch it stands for, which it exceeds by `overlap` knots.

    With few knots, the only window is the density itself. So it is on a circle, whose peaks and
    intervals wrap round, unless `cut_circle`.
    """
    start, stop = density._support()[0]
    is_tabulated = density._normalized and density._has_volume()
    is_circle = density._periodic()[0] and not cut_circle
    if is_circle or not is_tabulated or len(knots := density._ordered_knots) <= MOST_KNOTS:
        yield density, -np.inf, np.inf
        return
    cuts = np.arange(_KNOTS_PER_WINDOW, len(knots) - _KNOTS_PER_WINDOW // 2, _KNOTS_PER_WINDOW)
    before, seams, after = (
        (knots[at] + _SEAM * (knots[at + 1] - knots[at])).tolist()
        for at in (cuts - overlap, cuts, cuts + overlap)
    )
    sides = [start, *before], [*after, stop], [-np.inf, *seams], [*seams, np.inf]
    is_empty = True
    for low, high, first, last in zip(*sides, strict=True):
        window = Window(density, low, high)
        if (table := integrate(window, fine_logpdf(window))) is not None:
            window._table, is_empty = table, False
            yield window, first, last
    if is_empty:  # Its own table says so.
        yield density, -np.inf, np.inf
