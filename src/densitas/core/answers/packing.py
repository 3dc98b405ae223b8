"""A density on the line whose islands of mass are moved close to zero, where floats resolve them.

A bump at 1e18 lies on a single float, so no table of it has the right mass. Sliding each island
along, and shortening the empty gaps between them, changes no height and no mass.
"""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.table import Table
from densitas.core.density import Density


class Packing:
    """The map that shortens each gap between the rising `marks` to twice `reach` at most."""

    def __init__(self, marks: Floats, reach: float) -> None:
        gaps = np.flatnonzero(marks[1:] / 2 - marks[:-1] / 2 > reach)
        lows, highs = marks[np.append(0, gaps + 1)], marks[np.append(gaps, -1)]
        # Each island is measured from its point nearest to zero, which loses no digit.
        self._anchors = np.clip(0.0, lows, highs)
        befores, afters = lows - self._anchors - reach, highs - self._anchors + reach
        places = np.append(0.0, np.cumsum(afters[:-1] - befores[1:]))
        self._places = places - places[np.argmin(np.abs(self._anchors))]
        self._seams = highs[:-1] / 2 + lows[1:] / 2
        self._packed_seams = (self._places + afters)[:-1]

    def pack(self, x: Floats) -> Floats:
        """All of a gap's empty middle goes to one point."""
        island = np.searchsorted(self._seams, x)
        ends = np.concatenate([[-np.inf], self._packed_seams, [np.inf]])
        with np.errstate(over="ignore"):
            moved = (x - self._anchors[island]) + self._places[island]
        return np.clip(moved, ends[island], ends[island + 1])

    def unpack(self, y: Floats, origin: float = 0.0) -> Floats:
        """Less `origin`, which is taken off before digits can be rounded away."""
        island = np.searchsorted(self._packed_seams, y)
        return (self._anchors[island] - origin) + (y - self._places[island])


class Packed:
    """Answers about a density on `support`, from the `density` that `packing` makes of it."""

    def __init__(self, density: Density, packing: Packing, support: Floats) -> None:
        self.density, self._packing, self._support = density, packing, support

    def unpack(self, y: Floats) -> Floats:
        return np.clip(self._packing.unpack(y), *self._support)

    def tail(self, x: Floats, upper: bool) -> Floats:
        return self.density._tail_anywhere(self._packing.pack(x), upper)

    def quantile(self, q: Floats, upper: bool) -> Floats:
        return self.unpack(self.density._quantile_anywhere(q, upper))

    def quadrature(self, table: Table, origin: float) -> tuple[float, Floats, Floats]:
        """The place that `origin` stands for, Gauss's points less it, and their shares."""
        points, shares = table.quadrature(0.0)
        origin = self.unpack(np.array([origin]))[0]
        return origin, self._packing.unpack(points, origin), shares
