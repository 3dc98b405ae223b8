"""Editing: dropping the rows that their neighbours contradict."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Booleans, Data, Integers
from densitas._compute.progress import Progress, reporting
from densitas.core.checks import one_of, whole_number
from densitas.core.rows import read_rows
from densitas.neighbors.ballots import cast_ballots
from densitas.neighbors.collecting import Found
from densitas.neighbors.labels import read_labels
from densitas.neighbors.metrics import MetricChoice, choose_metric
from densitas.neighbors.places import find_places
from densitas.neighbors.voting import Electorate


def edit(
    X: Data,
    y: Data,
    *,
    k: int = 3,
    method: str = "wilson",
    metric: str = "euclidean",
    p: float = 2,
    metric_params: Mapping[str, Any] | None = None,
    progress: Progress = None,
) -> Integers:
    """The sorted positions of the rows that are left after dropping noise, from every class.

    Parameters
    ----------
    X, y : the rows and their labels
    k : int
        The neighbours that vote on each row, under the tie rules of `KNeighborsClassifier`.
    method : str
        "wilson" drops each row that the others misclassify, and "repeated" does so until nothing
        changes. "tomek" drops both rows of each pair of different classes that have no nearer row.
    metric, p, metric_params
        As for `NeighborIndex`.
    progress : function, optional
        Called as `progress(done, total)`. Each further round adds to `total`.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.edit([0, 1, 2, 3, 4, 1.4, 20, 21, 22, 23], [0] * 5 + [1] * 5)
    array([0, 1, 2, 3, 4, 6, 7, 8, 9])
    """
    method = one_of(method, "method", ["wilson", "repeated", "tomek"])
    k = whole_number(k, "k", least=1)
    voters, of_row = read_electorate(X, y, choose_metric(metric, p, metric_params))
    if method != "tomek" and k >= len(of_row):
        raise ValueError(f"k is {k}, but each row has only {len(of_row) - 1} others. Lower k.")
    with reporting(progress):
        if method == "tomek":
            kept = _outside_tomek_links(voters)
        else:
            kept = wilson(voters, k, repeat=method == "repeated")
    return np.flatnonzero(np.isin(of_row, kept, kind="table"))


def read_electorate(X: Data, y: Data, choice: MetricChoice) -> tuple[Electorate, Integers]:
    """The voters that labelled rows make, and each row's ballot."""
    rows = read_rows(X)
    classes, codes = read_labels(y, len(rows.values))
    search, groups, _, _ = find_places(rows, choice)
    ballots, of_row = cast_ballots(search.table, groups.labels, codes, None, len(classes))
    return Electorate(search, ballots), of_row


def wilson(voters: Electorate, k: int, *, repeat: bool = False) -> Integers:
    """The ballots whose class wins the vote of the other rows."""
    kept = np.arange(len(voters.ballots.points))
    while voters.size > k:
        queries = voters.search.table.take(voters.ballots.points, axis=0)
        winners = voters.winners(queries, k, k, np.arange(len(queries)))[:, 0]
        right = np.flatnonzero(winners == voters.ballots.classes)
        kept = kept[right]
        if not repeat or len(right) in (0, len(queries)):
            break
        voters = voters.subset(right)
    return kept


def _outside_tomek_links(voters: Electorate) -> Integers:
    """A repeated row's nearest rows are its copies, so it links only to those."""
    search, ballots = voters.search, voters.ballots
    total = len(search.table)
    linked = np.diff(ballots.starts) > 1
    labels = ballots.classes[ballots.starts[:-1]]
    nearest = np.zeros(total)
    alone = np.flatnonzero(~linked & (ballots.masses[ballots.starts[:-1]] == 1))

    def find_nearest(batch: Integers, found: Found) -> None:
        nearest[alone[batch]] = found.keys[:, 1]

    search.run(search.table[alone], 2, find_nearest)

    def find_links(batch: Integers, found: Found, short: Booleans) -> None:
        own, points = alone[batch], np.minimum(found.points, total - 1)
        mutual = (found.keys <= nearest[own, None]) & (found.keys <= nearest[points])
        linked[own] = (mutual & (labels[points] != labels[own, None])).any(axis=1)
        short[:] = (found.filled > found.k) & ~linked[own]

    search.run_until_enough(search.table[alone], 8, find_links, nearest[alone])
    return np.flatnonzero(~linked[ballots.points])
