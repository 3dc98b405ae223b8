"""From the points that a search found to the rows and distances that users get."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled
from densitas._compute.progress import map_queries
from densitas.core.checks import check_size, whole_number
from densitas.neighbors.collecting import (
    LONGEST_SORTED,
    Fields,
    Found,
    in_order,
    new_found,
    reset,
)
from densitas.neighbors.distinct import Groups, group_equal_rows, has_many_copies
from densitas.neighbors.metrics import Metric, Table
from densitas.neighbors.ranking import Ranker
from densitas.neighbors.rows import offer_copies, write_rows
from densitas.neighbors.search import SLOTS_PER_BATCH, Search
from densitas.neighbors.searcher import Searcher
from densitas.neighbors.tree_search import TreeSearcher

# A whole search in one compiled call: the last four arguments of `row_finder`.
Finder: TypeAlias = Callable[[Floats, int, Floats, Integers], bool]


class Listing(NamedTuple):
    """Query q's neighbours go from `edges[q]` to `edges[q + 1]` of the flat arrays."""

    edges: Integers
    distances: Floats
    rows: Integers
    skips_own_row: bool
    takes_root: bool
    factor: float

    @classmethod
    def empty(cls, edges: Integers, skips_own_row: bool, metric: Metric) -> "Listing":
        distances, rows = np.empty(edges[-1]), np.empty(edges[-1], np.int64)
        return cls(edges, distances, rows, skips_own_row, metric.takes_root, metric.factor)


def check_k(k: object, queries: int, rows: int, skips_own_row: bool) -> int:
    k, available = whole_number(k, "k", least=1), rows - skips_own_row
    if k > available:
        other = " other" * skips_own_row
        raise ValueError(
            f"{k} neighbours were asked for, but there are only {available}{other} rows."
        )
    check_size(2 * queries * k, "The result", "Query in parts.")
    return k


def nearest_rows(
    search: Search, groups: Groups | None, queries: Table, k: object, skips_own_row: bool
) -> tuple[Floats, Integers]:
    """The distances and positions of the k nearest rows, which `groups` maps to the points."""
    total = len(search.table if groups is None else groups.labels)
    k = check_k(k, len(queries), total, skips_own_row)
    if groups is not None and not skips_own_row and has_many_copies(queries):
        equal = group_equal_rows(queries)  # Where rows repeat, queries often do too.
        distances, rows = nearest_rows(search, groups, queries[equal.firsts], k, False)
        return distances.take(equal.labels, axis=0), rows.take(equal.labels, axis=0)
    wanted, metric, searcher = k + skips_own_row, search.metric, None
    if metric.form == metric.norm and wanted <= LONGEST_SORTED and len(queries):
        searcher = search.planner.searcher(queries, min(wanted, len(search.table)), NO_FLOATS)
        if type(searcher) is TreeSearcher and not searcher.is_worth_ordering(len(queries)):
            find, step = tree_finder(searcher, metric, groups), searcher.batch_size(len(queries), k)
            return find_rows(find, queries, k, skips_own_row, step)
    listing = Listing.empty(np.arange(0, len(queries) * k + 1, k), skips_own_row, metric)
    list_rows(search, groups, queries, wanted, listing, searcher=searcher)
    return listing.distances.reshape(-1, k), listing.rows.reshape(-1, k)


def tree_finder(tree: TreeSearcher, metric: Metric, groups: Groups | None) -> Finder:
    copies = None if groups is None else (groups.starts, groups.members)
    return partial(tree.find_rows, metric.takes_root, metric.factor, copies)


def find_rows(
    find: Finder, queries: Table, k: int, skips_own_row: bool, step: int
) -> tuple[Floats, Integers]:
    distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

    def find_some(start: int, stop: int) -> None:
        part, first_row = slice(start, stop), start if skips_own_row else -1
        find(plain(queries[part]), first_row, distances[part], rows[part])

    map_queries(find_some, len(queries), step)
    return distances, rows


def list_rows(
    search: Search,
    groups: Groups | None,
    queries: Table,
    k: int,
    listing: Listing,
    positions: Integers | None = None,
    reaches: Floats = NO_FLOATS,
    searcher: Searcher | None = None,
) -> None:
    """Fill the listing at the queries' `positions`, from the k nearest rows of each."""

    def write(batch: Integers, found: Found) -> None:
        batch = batch if positions is None else positions[batch]
        if groups is None:
            return _write_listing(batch, tuple(found), tuple(listing))
        _, norm, ranker = search.points
        step = SLOTS_PER_BATCH // k + 1
        for start in range(0, len(batch), step):
            part = batch[start : start + step]
            rows = new_found(len(part), k, k)
            reset(rows, norm, ranker, NO_FLOATS, NO_FLOATS)
            _offer_copies(found, start, norm, ranker, groups, rows)
            rows = in_order(rows)
            _write_listing(part, tuple(rows), tuple(listing))

    points = min(k, len(search.table))
    if groups is None or k <= LONGEST_SORTED or len(reaches) or not search.settings.is_exact:
        are_rows = listing.skips_own_row
        return search.run(queries, points, write, reaches, are_rows=are_rows, searcher=searcher)
    copies = search.points.ranker.copies

    def write_if_enough(batch: Integers, found: Found, short: Booleans) -> None:
        """Far fewer than k points may hold k rows. Those that tie with the last are unsure."""
        keys, held = found.keys[:, : found.k], copies[found.points[:, : found.k]]
        short[:] = ((held * (keys < keys[:, -1:])).sum(axis=1) < k) & (found.k < points)
        write(batch, found)

    search.run_until_enough(queries, min(int(2 * k / copies.mean()) + 8, k), write_if_enough)


@compiled
def _write_listing(batch: Integers, lists: Fields, fields: Fields) -> None:
    found, (edges, distances, rows, skips_own_row, takes_root, factor) = Found(*lists), fields
    for query in range(len(batch)):
        who, listed = batch[query], (found.keys, found.points, query * found.keys.shape[1], 1)
        own, places = who if skips_own_row else -1, (edges[who], edges[who + 1])
        write_rows(listed, own, takes_root, factor, distances, rows, places)


@compiled
def _offer_copies(
    found: Found, start: int, norm: int, ranker: Ranker, groups: Groups, rows: Found
) -> None:
    for query in range(len(rows.keys)):
        offer_copies(norm, ranker, groups.starts, groups.members, found, start + query, rows, query)
