"""The kd-tree as a search method."""

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges, thread_count
from densitas.neighbors.collecting import Found, new_found, reset
from densitas.neighbors.metrics import Table
from densitas.neighbors.ranking import Ranker
from densitas.neighbors.searcher import Points, Searcher
from densitas.neighbors.tree import JUMP, START, STOP, build_tree
from densitas.neighbors.tree_walk import LARGEST_LEAF, RUN, Leaves, descend, tree_walker

_FEWEST_TO_ORDER = 2**12


def leaf_size(dimension: int) -> int:
    """Larger leaves build faster; smaller ones pay where a ball touches many."""
    return LARGEST_LEAF if dimension <= 2 else LARGEST_LEAF // 2


class TreeSearcher(Searcher):
    def __init__(self, points: Points) -> None:
        self.points = points
        rows, dimension = points.located.shape
        self.tree = tree = build_tree(points.located.T, leaf_size(dimension))
        is_leaf = tree.nodes[:, JUMP] == 0
        edges = np.append(tree.nodes[is_leaf, START], rows)
        corners = np.zeros((2, dimension, len(edges) + RUN))
        corners[:, :, : len(edges) - 1] = tree.boxes[is_leaf].transpose(1, 2, 0)
        copies = points.ranker.copies
        rows_before = np.append(0, copies[tree.order].cumsum()) if len(copies) else copies
        spans = edges.searchsorted(tree.nodes[:, START : STOP + 1])
        self.leaves = Leaves(spans, edges, corners, rows_before)

    def collect(self, queries: Floats, located: Floats, found: Found) -> None:
        self._walk(self.points.ranker, queries, located, found)

    def _walk(self, ranker: Ranker, queries: Floats, located: Floats, found: Found) -> int:
        return tree_walker(self.points.norm)(
            tuple(self.tree), tuple(self.leaves), tuple(ranker), queries, located, tuple(found)
        )

    def visits(self, located: Floats, limits: Floats) -> float:
        """How many points a search looks at, on average, to count those within the limits."""
        norm, found = self.points.norm, new_found(len(located), 0, 0)
        plain = self.points.ranker._replace(form=norm)
        reset(found, norm, plain, limits, NO_FLOATS)
        return self._walk(plain, located, located, found) / len(located)

    def batch_size(self, queries: int, k: int) -> int:
        rows, dimension = self.points.located.shape
        values = min(rows, 128 << min(dimension, 30)) * dimension
        if self.points.ranker.form != self.points.norm:
            values *= 32
        share = queries // (4 * thread_count()) + 1 if queries > 64 else queries
        return max(1, min(max(share, 2**18 // values), 2**28 // values, 2048))

    def order(self, located: Table) -> Integers | None:
        if min(len(located), len(self.tree.order) // 8) < _FEWEST_TO_ORDER:
            return None
        nodes = np.zeros(len(located), np.int64)

        def place(start: int, stop: int) -> None:
            descend(self.tree, np.asarray(located[start:stop], np.float64), nodes[start:stop])
            nodes[start:stop] = nodes[start:stop] << 32 | np.arange(start, stop)

        map_ranges(place, len(located), 2**14)
        nodes.sort()  # Several times faster than argsort.
        return nodes & (2**32 - 1)
