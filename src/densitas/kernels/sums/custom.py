"""Sums of a user's own profile, which compiled code cannot call. Every term is exact."""

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.progress import map_queries
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.sums.summands import Summands
from densitas.neighbors.tree import JUMP, START, STOP, build_tree

_QUERIES_PER_BLOCK = 64
_ROWS_PER_BLOCK = 1024


def custom_sum(summands: Summands, queries: Floats, own: Integers | None) -> Floats:
    """Blocks of nearby queries visit the leaves that the profile's support can reach."""
    from scipy.spatial.distance import cdist

    kernel, tree, widths = summands.kernel, summands.tree, summands.widths
    assert isinstance(kernel, ProfileKernel)
    leaves = tree.nodes[:, JUMP] == 0
    lows, highs = tree.boxes[leaves, 0], tree.boxes[leaves, 1]
    starts, stops = tree.nodes[leaves, START], tree.nodes[leaves, STOP]
    masses = np.ones(summands.rows) if summands.masses is None else summands.masses
    stretch = {"w": (widths[0] / widths) ** 2} if summands.weighted_axes else {}
    sums = np.zeros(queries.shape[1])
    if not len(sums):
        return sums
    order = build_tree(queries, _QUERIES_PER_BLOCK).order

    def add_up(start: int, stop: int) -> None:
        chosen = order[start:stop]
        block = queries[:, chosen].T
        gaps = np.maximum(np.maximum(lows - block.max(axis=0), block.min(axis=0) - highs), 0.0)
        near = np.hypot.reduce(gaps / widths, axis=1) <= kernel.support * summands.widest
        sizes = (stops - starts)[near]
        positions = np.arange(sizes.sum()) + np.repeat(stops[near] - np.cumsum(sizes), sizes)
        step = _ROWS_PER_BLOCK * _QUERIES_PER_BLOCK // len(chosen)
        for first in range(0, len(positions), step):
            part = positions[first : first + step]
            radii = cdist(block, tree.points[:, part].T, **stretch)
            rows = tree.order[part]
            radii /= widths[0] * (1.0 if summands.factors is None else summands.factors[rows])
            heights = kernel(radii)
            if own is not None:
                heights = np.where(own[chosen, None] == rows, 0.0, heights)
            sums[chosen] += np.einsum("qr,r->q", heights, masses[rows])

    map_queries(add_up, len(sums), _QUERIES_PER_BLOCK)
    with np.errstate(divide="ignore"):
        return np.log(sums)
