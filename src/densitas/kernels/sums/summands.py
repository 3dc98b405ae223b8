"""What a kernel sum runs over."""

from functools import cached_property

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementary import ROUGH_ERROR
from densitas._compute.pool import map_ranges
from densitas.kernels.shapes import Kernel
from densitas.kernels.sums.terms import decays, make_ruler
from densitas.neighbors.tree import Tree, build_tree

LEAF_SIZE = 64
_POINTS_PER_TASK = 2**18


def bounding_box(points: Floats) -> tuple[Floats, Floats]:
    """The lower and upper corner of D × N points."""

    def corners(start: int, stop: int) -> tuple[Floats, Floats]:
        return points[:, start:stop].min(axis=1), points[:, start:stop].max(axis=1)

    parts = np.concatenate(map_ranges(corners, points.shape[1], _POINTS_PER_TASK))
    return parts.min(axis=0), parts.max(axis=0)


class Summands:
    """S(q) = Σ masses[n] · k((q − coordinates[:, n]) / widths), with what its sums derive from it.

    Every way to sum takes `(summands, queries, rtol, own)` and returns ln S to within `rtol`.
    `queries` is D × M. `own`, if not None, is the row that each query leaves out.
    """

    def __init__(
        self, coordinates: Floats, masses: Floats | None, kernel: Kernel, widths: Floats
    ) -> None:
        self.coordinates = coordinates
        self.dimension, self.rows = coordinates.shape
        self.masses, self.kernel, self.widths = masses, kernel, widths
        self.total = float(self.rows if masses is None else masses.sum())
        self.form = kernel.form
        self.ruler, self.weighted_axes = make_ruler(kernel, widths)

    @cached_property
    def loads(self) -> Floats:
        """The masses as sums use them. Empty stands for a mass of 1 in every row."""
        return np.empty(0) if self.masses is None else self.as_loads(self.masses)

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return bounding_box(self.coordinates)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.coordinates, LEAF_SIZE)

    def as_loads(self, masses: Floats) -> Floats:
        """Masses for a compact kernel, penalties for a decaying one."""
        return -np.log2(masses) if decays(self.form) else masses

    def allows_rough(self, rtol: float) -> bool:
        """Whether the short exponential fits in the tolerance. Its error enters a sum once."""
        return decays(self.form) and rtol >= 2 * ROUGH_ERROR
