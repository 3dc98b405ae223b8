"""An index's rows, with nothing built over them until the queries have earned it."""

import math
from functools import cached_property, partial

import numpy as np

from densitas._compute.arrays import Data, Floats, Integers
from densitas._compute.elementwise import plain
from densitas._compute.progress import map_queries
from densitas.neighbors.collecting import LONGEST_SORTED, Found
from densitas.neighbors.distinct import Groups, group_equal_rows, has_many_copies
from densitas.neighbors.every_pair import (
    MOST_COLUMNS,
    WIDTH,
    pair_counter,
    pair_finder,
    pair_lister,
)
from densitas.neighbors.listing import (
    Finder,
    Listing,
    check_k,
    find_rows,
    list_rows,
    nearest_rows,
    tree_finder,
)
from densitas.neighbors.metrics import Metric, Table
from densitas.neighbors.search import Search, Settings
from densitas.neighbors.tree_search import TreeSearcher

# In nanoseconds: work that repays a thread, and work that keeps Ctrl-C waiting.
_SHORT_TASK, _LONG_TASK = 200e3, 100e6
_MOST_TO_CONVERT, _FEW_SLOTS = 2**10, 2**13
_FLOAT, _INTEGER = np.dtype(np.float64), np.dtype(np.int64)


class Lookup:
    """It measures every pair until that has cost about as much as a build would have."""

    _pairs: Finder | None = None
    _tree: tuple[TreeSearcher, Finder] | None = None  # while it is the method in use
    _has_measured_pairs = False
    _calls_paid_for = 0

    def __init__(self, table: Table, metric: Metric, settings: Settings) -> None:
        self.table, self.metric, self.settings = table, metric, settings
        rows, columns = table.shape
        self._columns, self._most_at_once = columns, min(rows, LONGEST_SORTED)
        is_plain = metric.form == metric.norm
        if not (is_plain and metric.unit == 1 and metric.name != "cosine"):
            self._most_at_once = 0  # The queries must first be put in the table's terms.
        if is_plain and settings.method == "auto" and columns <= MOST_COLUMNS:
            self._pairs = partial(pair_finder(metric.norm), table, metric.takes_root, metric.factor)
            self._pass_cost = rows * (0.6 + 1.1 * columns)
            self._credit = min(20e3 + rows * (14 + 1.5 * columns), _LONG_TASK)

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.table, self.metric, self.settings)

    @cached_property
    def groups(self) -> Groups | None:
        return group_equal_rows(self.table) if has_many_copies(self.table) else None

    @cached_property
    def search(self) -> Search:
        if (groups := self.groups) is None:
            return Search(self.table, self.metric, settings=self.settings)
        return Search(self.table[groups.firsts], self.metric, groups.sizes, self.settings)

    @property
    def method(self) -> str:
        if self._has_measured_pairs:
            return "scan"
        return self.search.planner.chosen if "search" in vars(self) else self.settings.method

    def nearest(self, queries: Table, k: object, are_rows: bool) -> tuple[Floats, Integers]:
        k = check_k(k, len(queries), len(self.table), are_rows)
        if self._pairs and (cost := self._pay_for_pairs(len(queries), k + are_rows, math.inf)):
            return find_rows(self._pairs, queries, k, are_rows, _task_size(len(queries), cost))
        search = self._leave_pairs()
        if self._calls_paid_for > 1:  # A stream that has come this far is likely to go on.
            search.planner.expect(len(queries), k + are_rows, 32 * self._calls_paid_for)
            self._calls_paid_for = 0
        found = nearest_rows(search, self.groups, queries, k, are_rows)
        self._tree = None
        if search.planner.chosen == "tree" and (tree := search.planner.built.get("tree")):
            self._tree = tree, tree_finder(tree, self.metric, self.groups)
        return found

    def count(self, queries: Table, reaches: Floats) -> Integers:
        """The rows within each query's reach."""
        counts = np.empty(len(queries), _INTEGER)

        def measure(start: int, stop: int) -> None:
            part, count = slice(start, stop), pair_counter(self.metric.norm)
            count(self.table, plain(queries[part]), reaches[part], counts[part])

        def keep(batch: Integers, found: Found) -> None:
            counts[batch] = found.filled

        if self._pairs and (cost := self._pay_for_pairs(len(queries), 0, math.inf)):
            map_queries(measure, len(queries), _task_size(len(queries), cost))
        else:
            self._leave_pairs().run(queries, 0, keep, reaches)
        return counts

    def list_within(
        self, queries: Table, reaches: Floats, counts: Integers, listing: Listing
    ) -> None:
        """Fill the listing with the rows that `count` counted."""
        if not (most := int(counts.max(initial=0))):
            return

        def measure(start: int, stop: int) -> None:
            part, fill = slice(start, stop), pair_lister(self.metric.norm)
            fill(self.table, plain(queries[part]), reaches[part], start, most, tuple(listing))

        if self._pairs and (cost := self._pay_for_pairs(len(queries), most, math.inf)):
            map_queries(measure, len(queries), _task_size(len(queries), cost))
            return
        search = self._leave_pairs()
        for who in _similar_counts(counts):
            k = int(counts[who].max())
            list_rows(search, self.groups, queries[who], k, listing, who, reaches[who])

    def _leave_pairs(self) -> Search:
        """The search, for a call that needs it. With that built, pairs save no build."""
        self._credit, self._has_measured_pairs = 0.0, False
        return self.search

    def nearest_at_once(self, data: Data, k: object) -> tuple[Floats, Integers] | None:
        """For so few queries that the usual checks would take longer than the search.

        None for any other call, a wrong one included, so that `nearest` takes it or refuses it.
        """
        first_row, own, most = -1, 0, self._most_at_once
        if data is None:
            data, first_row, own, most = self.table, 0, 1, most - 1
        if not (type(data) is np.ndarray and type(k) is int and 0 < k <= most):
            return None
        shape, columns = data.shape, self._columns
        if len(shape) == 2 and shape[1] == columns:
            count = shape[0]
        elif shape == (columns,):
            count, data = 1, data[None]
        else:
            return None
        if data.dtype is not _FLOAT or not data.flags.carray:
            if data.dtype.kind not in "fi" or count > _MOST_TO_CONVERT:
                return None
            data = data.astype(_FLOAT, "C")
        if (tree := self._tree) and (count == 1 or count <= tree[0].smallest_batch(k)):
            find = tree[1]
        elif self._pairs and self._pay_for_pairs(count, k + own, _SHORT_TASK):
            find = self._pairs
        else:
            return None
        shape = count, k
        distances, rows = np.empty(shape), np.empty(shape, _INTEGER)
        return (distances, rows) if find(data, first_row, distances, rows) else None

    def _pay_for_pairs(self, queries: int, k: int, most: float) -> float:
        """The nanoseconds that every pair would take, or 0 if a search is the better buy."""
        insertions = min(len(self.table), 64 * k) * (3 + 2.2 * k)
        cost = -(-queries // WIDTH) * (self._pass_cost + insertions)
        excess = cost - queries * (100 + 25 * k)
        if excess > self._credit or k > LONGEST_SORTED or cost > most:
            return 0.0
        if excess > 0:
            self._credit -= excess
            self._calls_paid_for += 1
        self._has_measured_pairs, self._tree = True, None
        return cost


def _task_size(queries: int, cost: float) -> int:
    return int(queries * _SHORT_TASK / cost) // WIDTH * WIDTH + WIDTH


def _similar_counts(counts: Integers) -> list[Integers]:
    """The queries that find any row, grouped so that one crowded query makes no room for all."""
    who = counts.nonzero()[0]
    if len(who) * counts.max(initial=0) <= _FEW_SLOTS:
        return [who]
    brackets = np.frexp(np.maximum(counts[who] - 1, 15))[1]
    return [who[brackets == bracket] for bracket in np.bincount(brackets).nonzero()[0]]


def _restore(table: Table, metric: Metric, settings: Settings) -> Lookup:
    """Loaded arrays may be read-only maps."""
    return Lookup(np.array(table), metric.writeable(), settings)
