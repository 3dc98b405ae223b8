"""What a kernel sum runs over."""

from functools import cached_property

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import ROUGH_ERROR
from densitas._compute.pool import map_ranges
from densitas.kernels.shapes import Kernel
from densitas.kernels.sums.terms import decays, make_ruler, summed_form
from densitas.neighbors.tree import Tree, build_tree

LEAF_SIZE = 64
_POINTS_PER_TASK = 2**18
_MOST_GROUPS = 48
MOST_OCTAVES = 12


def bounding_box(points: Floats) -> tuple[Floats, Floats]:
    """The lower and upper corner of D × N points."""

    def corners(start: int, stop: int) -> tuple[Floats, Floats]:
        return points[:, start:stop].min(axis=1), points[:, start:stop].max(axis=1)

    parts = np.concatenate(map_ranges(corners, points.shape[1], _POINTS_PER_TASK))
    return parts.min(axis=0), parts.max(axis=0)


class Summands:
    """S(q) = Σ masses[n] · k((q − coordinates[:, n]) / (widths · factors[n])), factors ≥ 1.

    Every way to sum takes `(summands, queries, rtol, own)` and returns ln S to within `rtol`.
    `queries` is D × M. `own`, if not None, is the row that each query leaves out, or −1.
    """

    def __init__(
        self,
        coordinates: Floats,
        masses: Floats | None,
        kernel: Kernel,
        widths: Floats,
        factors: Floats | None = None,
    ) -> None:
        self.coordinates = coordinates
        self.dimension, self.rows = coordinates.shape
        self.masses, self.kernel, self.widths, self.factors = masses, kernel, widths, factors
        self.total = float(self.rows if masses is None else masses.sum())
        self.widest = 1.0 if factors is None else float(factors.max())
        self.form = summed_form(kernel)
        self.ruler, self.weighted_axes = make_ruler(kernel, widths, adaptive=factors is not None)

    @cached_property
    def loads(self) -> Floats:
        """The masses as sums use them. Empty stands for a mass of 1 in every row."""
        return NO_FLOATS if self.masses is None else self.as_loads(self.masses)

    @cached_property
    def sharpness(self) -> Floats:
        """What each row's separations are multiplied by. Empty stands for 1."""
        return NO_FLOATS if self.factors is None else self.factors**-2.0

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return bounding_box(self.coordinates)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.coordinates, LEAF_SIZE)

    @property
    def groups(self) -> "list[Summands]":
        """The rows grouped by factor, each group with its own widths. Empty if there are many."""
        return [self] if self.factors is None else self._groups

    @cached_property
    def _groups(self) -> "list[Summands]":
        assert self.factors is not None
        distinct = np.unique(self.factors)
        if len(distinct) > _MOST_GROUPS or self.widest >= 2**MOST_OCTAVES:
            return []
        ranks = np.searchsorted(distinct, self.factors).astype(np.uint8)
        groups = np.split(np.argsort(ranks, kind="stable"), np.cumsum(np.bincount(ranks))[:-1])
        return [self.subset(*pair) for pair in zip(groups, distinct, strict=True)]

    def subset(self, rows: Integers, shared_factor: float | None = None) -> "Summands":
        masses = None if self.masses is None else self.masses[rows]
        factors = None if self.factors is None or shared_factor else self.factors[rows]
        widths = self.widths * (shared_factor or 1.0)
        return Summands(self.coordinates.take(rows, axis=1), masses, self.kernel, widths, factors)

    def as_loads(self, masses: Floats) -> Floats:
        """Masses for a compact kernel, penalties for a decaying one."""
        return -np.log2(masses) if decays(self.form) else masses

    def allows_rough(self, rtol: float) -> bool:
        """Whether the short exponential fits in the tolerance. Its error enters a sum once."""
        return decays(self.form) and rtol >= 2 * ROUGH_ERROR
