"""Adaptive Gaussians as a few sets of rows with one bandwidth each, which a lattice can sum.

Where the factors are too many, each row's kernel is interpolated in 1/factor² between Chebyshev
points in its half octave, so each row is in all those sets, with a mass of either sign.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from densitas._compute.arrays import Floats
from densitas.kernels.sums.summands import MOST_OCTAVES, Summands

_POINTS = 16
_PLACES = np.cos((np.arange(_POINTS) + 0.5) * np.pi / _POINTS)
_SLOPES = (_PLACES[:, None] - _PLACES + np.eye(_POINTS)).prod(axis=1)
# The interpolation errs by at most this times a Gaussian √2 times as wide as the half octave's
# widest. docs/accuracy.md derives it, and the last term is for rounding.
DOUBT = 4 * (2 + math.sqrt(3)) ** -_POINTS + 1e-12
# The sizes of a row's shares add up to less than this.
_LEBESGUE = 3.0


class Level(NamedTuple):
    rows: Summands  # read for their coordinates and box
    widths: Floats
    masses: Callable[[], Floats | None]  # made when needed, since a row is in many levels
    # If not zero, the level is no part of the sum: this share of it bounds the others' error.
    doubt: float = 0.0


_interpolated: WeakKeyDictionary[Summands, list[Level]] = WeakKeyDictionary()


def levels_of(summands: Summands) -> list[Level]:
    """Empty if the factors differ too widely."""
    if groups := summands.groups:
        return [Level(group, group.widths, partial(getattr, group, "masses")) for group in groups]
    if summands.widest >= 2**MOST_OCTAVES:
        return []
    if summands not in _interpolated:
        _interpolated[summands] = _interpolate(summands)
    return _interpolated[summands]


def mass_in_levels(summands: Summands) -> float:
    """At least the sum of the sizes of all the levels' masses."""
    return summands.total * (1.0 if summands.groups else _LEBESGUE)


def _interpolate(summands: Summands) -> list[Level]:
    assert summands.factors is not None
    bands, levels = (2 * np.log2(summands.factors)).astype(np.uint8), []
    for band in np.unique(bands).tolist():
        members, widest = np.flatnonzero(bands == band), 2 ** ((band + 1) / 2)
        rows = summands.subset(members, widest)
        places = 2 * (widest / summands.factors[members]) ** 2 - 3
        places[np.isin(places, _PLACES)] += 2.0**-52
        product = reduce(np.multiply, (places - place for place in _PLACES))
        for place, slope in zip(_PLACES, _SLOPES, strict=True):
            masses = partial(_shares, rows.masses, places, product, place, slope)
            levels.append(Level(rows, rows.widths / math.sqrt((3 + place) / 2), masses))
        levels.append(
            Level(rows, rows.widths * math.sqrt(2), partial(getattr, rows, "masses"), DOUBT)
        )
    return levels


def _shares(
    masses: Floats | None, places: Floats, product: Floats, place: float, slope: float
) -> Floats:
    """The Lagrange polynomial of one Chebyshev point, in the first barycentric form."""
    shares = product / ((places - place) * slope)
    return shares if masses is None else shares * masses
