"""Condensing: keeping few rows, such that their nearest still classifies every row."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.progress import Progress, reporting
from densitas.core.checks import one_of, whole_number
from densitas.neighbors.collecting import Found, whole_shells
from densitas.neighbors.distinct import comes_first, group_by
from densitas.neighbors.editing import read_electorate
from densitas.neighbors.metrics import Table, choose_metric
from densitas.neighbors.pruning import prune
from densitas.neighbors.ranking import Ranker, exact_key
from densitas.neighbors.search import Search
from densitas.neighbors.voting import Electorate

_PLAIN_ROUNDS = 16


class Store(NamedTuple):
    """The kept points, and for every point how it stands with them."""

    table: Table
    labels: Integers
    kept: Booleans
    keys: Floats  # to the nearest kept point
    enemies: Integers  # a kept point of another class that is as near as that, or −1


def condense(
    X: Data,
    y: Data,
    *,
    method: str = "fast",
    k: int = 10,
    metric: str = "euclidean",
    p: float = 2,
    metric_params: Mapping[str, Any] | None = None,
    progress: Progress = None,
) -> Integers:
    """The sorted positions of a few rows, the nearest of which classifies every row correctly.

    Each row ends strictly nearer to a kept row of its own class than to any other, so this holds
    under every rule for ties. Equal rows with different labels count as their commonest label.

    Parameters
    ----------
    X, y : the rows and their labels
    method : str
        "fast" is Angiulli's rule: it starts from the class centres, and in each round adds the
        nearest misclassified row of each kept row. "hart" goes through the rows in order and adds
        each that is misclassified. Both then drop the kept rows that later ones made needless.
        "interior" drops only the rows whose `k` nearest others are all
        of their own class, and puts back any that are needed.
    k : int
        The size of a row's surroundings, for "interior".
    metric, p, metric_params
        As for `NeighborIndex`.
    progress : function, optional
        Called as `progress(done, total)`. Each further round adds to `total`.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.condense([0, 1, 2, 10, 11, 12], list("aaabbb"))
    array([1, 4])
    """
    method = one_of(method, "method", ["fast", "hart", "interior"])
    k = whole_number(k, "k", least=1)
    voters, of_row = read_electorate(X, y, choose_metric(metric, p, metric_params))
    first_rows = group_by(of_row, len(voters.ballots.points)).firsts
    with reporting(progress):
        return np.sort(first_rows[consistent_ballots(voters, method, k)])


def consistent_ballots(voters: Electorate, method: str = "fast", k: int = 10) -> Integers:
    """At most one ballot at each point: the heaviest."""
    search, ballots = voters.search, voters.ballots
    total = len(search.table)
    leaders = np.arange(total)
    if len(ballots.points) > total:
        order = np.lexsort((ballots.ranks[ballots.classes], -ballots.masses, ballots.points))
        leaders = order[ballots.starts[:-1]]
    labels, kept = ballots.classes[leaders], np.zeros(total, bool)
    store = Store(search.table, labels, kept, np.full(total, math.inf), np.full(total, -1))
    if method == "hart":
        _hart(search, store)
    else:
        border = _border(voters, labels, k) if method == "interior" else kept
        missing = ~np.isin(labels, labels[border], kind="table")
        fresh = np.union1d(np.flatnonzero(border), _central_points(search, store, missing))
        _angiulli(search, store, fresh)
    chosen = np.flatnonzero(kept)
    return leaders[chosen if method == "interior" else prune(search, labels, chosen)]


def _angiulli(search: Search, store: Store, fresh: Integers) -> None:
    """The rule creeps along a long border, a step a round. Late rounds also jump to the far end."""
    rounds = 0
    while len(fresh):
        _keep(search, store, fresh)
        enemies, rounds = np.where(store.kept, -1, store.enemies), rounds + 1
        fresh = _nearest_in_each_group(store, enemies, store.keys)
        if rounds > _PLAIN_ROUNDS:
            fresh = np.union1d(fresh, _nearest_in_each_group(store, enemies, -store.keys))


def _border(voters: Electorate, labels: Integers, k: int) -> Booleans:
    """Whether another class has any vote among a point and its k nearest others."""
    table, border = voters.search.table, np.empty(len(labels), bool)
    step = 2**22 // len(voters.ballots.ranks) + 1
    for start in range(0, len(table), step):
        shares = voters.probabilities(table[start : start + step], min(k + 1, voters.size))
        border[start : start + step] = np.count_nonzero(shares, axis=1) > 1
    return border


def _central_points(search: Search, store: Store, wanted: Booleans) -> Integers:
    """Of each class that is `wanted`, the point nearest to its mean."""
    located, sizes = search.points.located, np.maximum(np.bincount(store.labels), 1)
    squares = np.zeros(len(located))
    for column in located.T:
        column = column - np.float64(column.min())
        squares += (column - (np.bincount(store.labels, column) / sizes)[store.labels]) ** 2
    # Rounded, so that the order of the sums does not settle a tie.
    squares = (squares / (squares.max() or 1.0)).astype(np.float32).astype(np.float64)
    return _nearest_in_each_group(store, np.where(wanted, store.labels, -1), squares)


def _nearest_in_each_group(store: Store, groups: Integers, keys: Floats) -> Integers:
    best = np.full(groups.max() + 1, -1)
    _find_nearest(store.table, groups, keys, best)
    return best[best >= 0]


def _hart(search: Search, store: Store) -> None:
    """The result of adding rows one by one, with the search brought up to date in batches."""
    total, position = len(store.table), 1
    doubles, fresh = np.asarray(store.table, np.float64), np.zeros(1, np.int64)
    while len(fresh):
        _keep(search, store, fresh)
        fresh = np.empty(16 + 2 * math.isqrt(np.count_nonzero(store.kept)), np.int64)
        count, position = _next_misclassified(*search.points[1:], doubles, store, position, fresh)
        fresh, position = fresh[:count], position % total


def _keep(search: Search, store: Store, fresh: Integers) -> None:
    store.kept[fresh] = True

    def update(batch: Integers, found: Found, short: Booleans) -> None:
        _update(batch, found, short, fresh, store)

    newcomers = Search(store.table.take(fresh, axis=0), search.metric)
    newcomers.run_until_enough(store.table, 1, update, store.keys.copy())


@inlined
def _meet(store: Store, point: int, kept: int, key: float) -> None:
    if key < store.keys[point]:
        store.keys[point], store.enemies[point] = key, -1
    if key == store.keys[point] and store.labels[kept] != store.labels[point]:
        enemy = store.enemies[point]
        if enemy < 0 or comes_first(store.table, kept, enemy):
            store.enemies[point] = kept


@compiled
def _update(batch: Integers, found: Found, short: Booleans, fresh: Integers, store: Store) -> None:
    for query in range(len(batch)):
        known = whole_shells(found, query, len(fresh))
        short[query] = known == 0 and found.filled[query] > 0
        for place in range(known):
            _meet(store, batch[query], fresh[found.points[query, place]], found.keys[query, place])


@compiled
def _find_nearest(table: Table, groups: Integers, keys: Floats, best: Integers) -> None:
    for point in range(len(groups)):
        if groups[point] >= 0:
            rival = best[groups[point]]
            if (
                rival < 0
                or keys[point] < keys[rival]
                or (keys[point] == keys[rival] and comes_first(table, point, rival))
            ):
                best[groups[point]] = point


@compiled
def _next_misclassified(
    norm: int, ranker: Ranker, doubles: Floats, store: Store, start: int, fresh: Integers
) -> tuple[int, int]:
    """Go round the points from `start`, at most once, until `fresh` is full."""
    count, total = 0, len(doubles)
    for position in range(start, start + total):
        point = position % total
        if store.kept[point]:
            continue
        for other in fresh[:count]:
            _meet(
                store,
                point,
                other,
                exact_key(norm, ranker, doubles, point, other, store.keys[point]),
            )
        if store.enemies[point] >= 0:
            fresh[count], count = point, count + 1
            if count == len(fresh):
                break
    return count, position + 1
