"""Labelled rows as votes. A *ballot* is all the rows of one class at one point."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Floats, Integers
from densitas._compute.jit import compiled
from densitas.core.partitioned import refuse_partitioned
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


def label_array(y: Data) -> NDArray[Any]:
    refuse_partitioned(y, "y")
    labels = np.asarray(y)
    # NumPy turns a list's numbers, and its NaN for a missing label, into text if any item is text.
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and labels.ndim == 1:
        return labels if all(isinstance(label, str) for label in y) else np.array(y, dtype=object)
    return labels


def read_labels(y: Data, rows: int, name: str = "y") -> tuple[NDArray[Any], Integers]:
    """The sorted classes, and each row's number among them."""
    labels = label_array(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} must have one label for each of the {rows} rows, not shape {labels.shape}."
        )
    labels = labels.reshape(rows)
    try:
        if labels.dtype.kind in "OT":  # Hashing is far faster than sorting Python objects.
            values = labels.tolist()
            classes = np.array(sorted(set(values)), dtype=labels.dtype)
            numbers = {label: number for number, label in enumerate(classes.tolist())}
            codes = np.fromiter(map(numbers.__getitem__, values), np.int64, rows)
        else:
            classes = np.unique(labels)
            codes = np.searchsorted(classes, labels)
        missing = [
            label is None or label != label or label in (np.inf, -np.inf)
            for label in classes.tolist()
        ]
    except TypeError:
        raise ValueError(
            f"{name} has missing labels, or labels of mixed types. Give every row one of one type."
        ) from None
    if any(missing):
        raise ValueError(f"{name} has no label in row {np.argmax(np.array(missing)[codes])}.")
    return classes, codes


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
