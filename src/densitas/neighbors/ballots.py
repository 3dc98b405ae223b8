"""Labelled rows as votes. A *ballot* is all the rows of one class at one point."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas.neighbors.distinct import comes_first
from densitas.neighbors.metrics import Table
from densitas.neighbors.places import points_per_row


class Ballots(NamedTuple):
    """Sorted by point, then class: point p has those from `starts[p]` to `starts[p + 1]`."""

    starts: Integers
    points: Integers
    classes: Integers
    masses: Floats
    factors: Floats  # for each class, its prior over its share of the mass
    ranks: Integers  # for each class, its place in a tie that nothing else settles
    points_per_row: float


def cast_ballots(
    table: Table, points: Integers, codes: Integers, masses: Floats | None, classes: int
) -> tuple[Ballots, Integers]:
    """The ballots of rows at the given `points`, and each row's ballot."""
    if len(points) == len(table):
        of_row = at = points
    else:
        pairs, of_row = np.unique(points * classes + codes, return_inverse=True)
        at, codes = np.divmod(pairs, classes)
    masses = np.bincount(of_row, masses).astype(np.float64)
    ranks = _rank_classes(table, at, codes, masses, classes)
    return _ballots(at, codes, masses, np.ones(classes), ranks), of_row


def _rank_classes(
    table: Table, points: Integers, codes: Integers, masses: Floats, classes: int
) -> Integers:
    """The larger class first, then the one whose points come first. Neither depends on names."""
    firsts, totals = np.full(classes, -1), np.bincount(codes, masses, classes)
    _first_of_each_class(table, points, codes, firsts)
    lateness = np.zeros(classes)
    if len(set(zip(firsts.tolist(), totals.tolist(), strict=True))) < classes:
        places = np.argsort(np.lexsort(table.T[::-1]))
        lateness += np.bincount(codes, masses * np.sqrt(places[points] + np.pi), classes)
    return np.argsort(np.lexsort((lateness, *table[firsts].T[::-1], -totals)))


def keep_ballots(ballots: Ballots, kept: Integers, one_each: bool) -> tuple[Ballots, Integers]:
    """The `kept` ballots, on points numbered afresh, and those points' old numbers."""
    used, points = np.unique(ballots.points[kept], return_inverse=True)
    classes, masses = (
        ballots.classes[kept],
        np.ones(len(kept)) if one_each else ballots.masses[kept],
    )
    return _ballots(points, classes, masses, ballots.factors, ballots.ranks), used


def _ballots(
    points: Integers, classes: Integers, masses: Floats, factors: Floats, ranks: Integers
) -> Ballots:
    starts = np.append(0, np.bincount(points).cumsum())
    return Ballots(starts, points, classes, masses, factors, ranks, points_per_row(masses))


@compiled
def _first_of_each_class(table: Table, points: Integers, codes: Integers, firsts: Integers) -> None:
    for ballot in range(len(points)):
        first = firsts[codes[ballot]]
        if first < 0 or comes_first(table, points[ballot], first):
            firsts[codes[ballot]] = points[ballot]
