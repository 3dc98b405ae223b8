"""Equal points as one, so that rounded or whole-number tables cost only their distinct rows."""

from weakref import WeakKeyDictionary

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.families.factorising import factorise
from densitas.kernels.sums.costs import scatter
from densitas.kernels.sums.summands import Summands

FEWEST_POINTS = 2**12
_PROBED = 2**10

_merged: WeakKeyDictionary[Summands, Summands | None] = WeakKeyDictionary()


def merge_points(points: Floats) -> tuple[Floats, Integers] | None:
    """The distinct D × N points and which each point is, if a typical one has several copies."""
    count = points.shape[1]
    if count < FEWEST_POINTS:
        return None
    # Among P probed points with c copies each, about c·P²/2N repeat an earlier one.
    repeats = _PROBED - _distinct(scatter(points, _PROBED))[0].shape[1]
    return _distinct(points) if repeats > max(2 * _PROBED**2 / count, 8) else None


def merge_rows(summands: Summands) -> Summands:
    """The same sum, over distinct rows if there are far fewer of them."""
    if summands not in _merged:
        merged = None
        if summands.factors is None and (found := merge_points(summands.coordinates)):
            masses = np.asarray(np.bincount(found[1], summands.masses), dtype=np.float64)
            merged = Summands(found[0], masses, summands.kernel, summands.widths)
        _merged[summands] = merged
    return _merged[summands] or summands


def _distinct(points: Floats) -> tuple[Floats, Integers]:
    rows = points.T if len(points) == 1 else np.stack(list(points), axis=1)
    codes, values = factorise(rows.view(f"V{8 * len(points)}")[:, 0])
    return np.ascontiguousarray(values.view(np.float64).reshape(-1, len(points)).T), codes
