"""From the points that a search found to the rows and distances that users get."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.vectors import peek, store
from densitas.core.checks import check_size, whole_number
from densitas.neighbors.collecting import (
    LONGEST_SORTED,
    Fields,
    Found,
    in_order,
    last_slot,
    new_found,
    offer,
    reset,
)
from densitas.neighbors.distinct import Groups, group_equal_rows, has_many_copies
from densitas.neighbors.lists import precedes
from densitas.neighbors.metrics import Metric, Table
from densitas.neighbors.ranking import Ranker
from densitas.neighbors.search import SLOTS_PER_BATCH, Search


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


def nearest_rows(
    search: Search, groups: Groups | None, queries: Table, k: object, skips_own_row: bool
) -> tuple[Floats, Integers]:
    """The distances and positions of the k nearest rows, which `groups` maps to the points."""
    k = whole_number(k, "k", least=1)
    available = len(search.table if groups is None else groups.labels) - skips_own_row
    if k > available:
        other = " other" * skips_own_row
        raise ValueError(
            f"{k} neighbours were asked for, but there are only {available}{other} rows."
        )
    check_size(2 * len(queries) * k, "The result", "Query in parts.")
    if groups is not None and not skips_own_row and has_many_copies(queries):
        equal = group_equal_rows(queries)  # Where rows repeat, queries often do too.
        distances, rows = nearest_rows(search, groups, queries[equal.firsts], k, False)
        return distances.take(equal.labels, axis=0), rows.take(equal.labels, axis=0)
    listing = Listing.empty(np.arange(0, len(queries) * k + 1, k), skips_own_row, search.metric)
    list_rows(search, groups, queries, k + skips_own_row, listing)
    return listing.distances.reshape(-1, k), listing.rows.reshape(-1, k)


def list_rows(
    search: Search,
    groups: Groups | None,
    queries: Table,
    k: int,
    listing: Listing,
    positions: Integers | None = None,
    reaches: Floats = NO_FLOATS,
) -> None:
    """Fill the listing at the queries' `positions`, from the k nearest rows of each."""

    def write(batch: Integers, found: Found) -> None:
        batch = batch if positions is None else positions[batch]
        if groups is None:
            return _write_listing(batch, found.keys, found.points, tuple(listing))
        _, norm, ranker = search.points
        step = SLOTS_PER_BATCH // k + 1
        for start in range(0, len(batch), step):
            part = batch[start : start + step]
            rows = new_found(len(part), k, k)
            reset(rows, norm, ranker, NO_FLOATS, NO_FLOATS)
            _offer_copies(found, start, norm, ranker, groups, rows)
            rows = in_order(rows)
            _write_listing(part, rows.keys, rows.points, tuple(listing))

    search.run(queries, min(k, len(search.table)), write, reaches, are_rows=listing.skips_own_row)


@compiled
def _write_listing(batch: Integers, keys: Floats, points: Integers, fields: Fields) -> None:
    listing = Listing(*fields)
    for query in range(len(batch)):
        slot = query * keys.shape[1]
        for place in range(listing.edges[batch[query]], listing.edges[batch[query] + 1]):
            slot += listing.skips_own_row and peek(points, slot) == batch[query]
            key = peek(keys, slot)
            distance = math.sqrt(key) if listing.takes_root else key
            store(listing.distances, place, distance * listing.factor)
            store(listing.rows, place, peek(points, slot))
            slot += 1


@compiled
def _offer_copies(
    found: Found, start: int, norm: int, ranker: Ranker, groups: Groups, rows: Found
) -> None:
    """A point's copies rise by row, so the first that is too late ends them."""
    is_sorted = rows.keys.shape[1] <= LONGEST_SORTED
    for query in range(len(rows.keys)):
        first, last, previous = query * rows.keys.shape[1], last_slot(rows, query), -1.0
        for place in range(min(found.k, found.filled[start + query])):
            key, point = found.keys[start + query, place], found.points[start + query, place]
            begin, end, count = groups.starts[point], groups.starts[point + 1], rows.filled[query]
            if key > previous and count >= rows.k:
                break
            if key > previous:  # No tie with an earlier point: the copies simply follow.
                for member in range(begin, min(end, begin + rows.k - count)):
                    store(rows.keys, first + count, key)
                    store(rows.points, first + count, peek(groups.members, member))
                    count += 1
                rows.filled[query], previous = count, key
                continue
            for member in range(begin, min(end, begin + rows.k)):
                row = peek(groups.members, member)
                if is_sorted and precedes(peek(rows.keys, last), peek(rows.points, last), key, row):
                    break
                offer(norm, ranker, rows, query, key, row)
