"""The kd-tree as a search method."""

from functools import partial

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges, thread_count
from densitas.neighbors.collecting import Found
from densitas.neighbors.metrics import Table
from densitas.neighbors.searcher import Points, Searcher
from densitas.neighbors.tree import build_tree
from densitas.neighbors.tree_calls import list_leaves, row_finder, tree_walker
from densitas.neighbors.tree_walk import LARGEST_LEAF, RUN, descend

_FEWEST_TO_ORDER = 2**12


def leaf_size(rows: int, dimension: int) -> int:
    """Larger leaves build faster, which tells on a large table; smaller ones search faster."""
    return LARGEST_LEAF if dimension <= 2 and rows > 2**15 else LARGEST_LEAF // 2


class TreeSearcher(Searcher):
    """Under a plain metric, `find_rows` takes the arguments of `row_finder` after the tree's."""

    def __init__(self, points: Points) -> None:
        self.points = points
        located, norm, ranker = points
        rows, dimension = located.shape
        self.tree = tree = build_tree(located.T, leaf_size(rows, dimension))
        count = len(tree.nodes) // 2 + 1
        spans, edges = np.empty((2 * count - 1, 2), np.int64), np.empty(count + 1, np.int64)
        corners, copies = np.zeros((2, dimension, count + RUN)), ranker.copies
        list_leaves(tree.nodes, tree.boxes, spans, edges, corners)
        rows_before = np.append(0, copies[tree.order].cumsum()) if len(copies) else copies
        self._leaves = spans, edges, corners, rows_before
        self.find_rows = partial(row_finder(norm), *tree, spans, edges, corners)
        # About as many as a query may read, with an exact key as dear as 32 plain ones.
        self._values = min(rows, 128 << dimension) * dimension * (1 if ranker.form == norm else 32)

    def collect(self, queries: Floats, located: Floats, found: Found) -> None:
        _, norm, ranker = self.points
        walk = tree_walker(norm)
        walk(tuple(self.tree), self._leaves, tuple(ranker), queries, located, tuple(found))

    def batch_size(self, queries: int, k: int) -> int:
        size = min(self.smallest_batch(k), 2048)
        if queries <= size:
            return size
        threads = thread_count()
        most = min(max(size, queries // (4 * threads) + 1), 2**28 // self._values + 1, 2048)
        # Whole rounds, so that no thread waits for another's last batch.
        batches = -(-queries // most)
        return -(-queries // (batches + -batches % threads if batches > threads else batches))

    def smallest_batch(self, k: int) -> int:
        """Fewer queries than this would not repay a thread."""
        return 2**22 // (self._values + 512 * (k + 4)) + 1

    def is_worth_ordering(self, queries: int) -> bool:
        return queries >= _FEWEST_TO_ORDER and len(self.tree.order) >= 8 * _FEWEST_TO_ORDER

    def order(self, located: Table) -> Integers | None:
        if not self.is_worth_ordering(len(located)):
            return None
        nodes = np.zeros(len(located), np.int64)

        def place(start: int, stop: int) -> None:
            descend(self.tree, np.asarray(located[start:stop], np.float64), nodes[start:stop])
            nodes[start:stop] = nodes[start:stop] << 32 | np.arange(start, stop)

        map_ranges(place, len(located), 2**14)
        nodes.sort()  # Several times faster than argsort.
        return nodes & (2**32 - 1)
