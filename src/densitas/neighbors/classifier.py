"""Fitting the neighbour classifier: priors, the choice of K, and editing and condensing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.absent import NO_INTEGERS
from densitas._compute.arrays import Data, Floats, Integers
from densitas.core.checks import one_of
from densitas.core.rows import Rows, read_numbers
from densitas.neighbors.ballots import cast_ballots
from densitas.neighbors.condensing import consistent_ballots
from densitas.neighbors.distinct import group_by
from densitas.neighbors.editing import wilson
from densitas.neighbors.metrics import MetricChoice
from densitas.neighbors.places import Places, find_places
from densitas.neighbors.voting import Electorate, Weighting, best_k

_FEWEST_TO_EDIT = 3
_MOST_COUNTED = 1e307


class Rules(NamedTuple):
    k: int | None  # None: choose it
    most: int  # the largest K to try
    weighting: Weighting
    priors: Any
    reduce: str | None


class Output(NamedTuple):
    """One column of labels."""

    voters: Electorate
    of_row: Integers  # each row's ballot


class Classifier(NamedTuple):
    places: Places
    outputs: list[Output]
    k: int
    errors: Floats | None  # of K = 1, 2, …, if K was chosen

    def ask(self, X: Data, k: int, weighting: Weighting) -> list[tuple[Electorate, Any, Integers]]:
        """For each output: who votes, on which queries, and which ballots to leave out."""
        size = self.outputs[0].voters.size
        _require_voters(k, size)
        if X is None and k == size:
            raise ValueError(f"n_neighbors is {k}, but each row has only {size - 1} others.")
        queries = self.places.rows if X is None else self.places.read_queries(X, "X")
        return [
            (voters._replace(weighting=weighting), queries, of_row if X is None else NO_INTEGERS)
            for voters, of_row in self.outputs
        ]


def fit_classifier(
    rows: Rows,
    labels: list[tuple[NDArray[Any], Integers]],
    counts: Floats | None,
    choice: MetricChoice,
    rules: Rules,
) -> Classifier:
    """`labels` has, for each output, its classes and each row's number among them."""
    masses = None if counts is None else as_counts(counts)
    places = find_places(rows, choice, masses, None if masses is None else masses.sum())
    masses = None if masses is None else masses[places.positions]
    outputs = []
    for classes, codes in labels:
        table, points = places.search.table, places.groups.labels
        ballots, of_row = cast_ballots(table, points, codes[places.positions], masses, len(classes))
        if rules.priors is not None:
            totals = np.bincount(ballots.classes, ballots.masses, len(classes))
            factors = read_priors(rules.priors, classes) / np.where(totals > 0, totals, np.inf)
            ballots = ballots._replace(factors=factors / factors.max())
        outputs.append(Output(Electorate(places.search, ballots, rules.weighting), of_row))
    k, errors, size = rules.k, None, outputs[0].voters.size
    if k is None:
        curves = [_left_out_errors(output.voters, rules.most) for output in outputs]
        errors = np.mean(curves, axis=0)
        k = best_k(errors)
    _require_voters(k, size)
    fitted = Classifier(places, outputs, k, errors)
    return fitted if rules.reduce is None else _reduce(fitted, rules)


def _require_voters(k: int, size: int) -> None:
    if k > size:
        raise ValueError(
            f"n_neighbors is {k}, but X has only {size} sample{'s' * (size > 1)}. "
            "Lower it, or pass 'auto'."
        )


def as_counts(counts: Floats) -> Floats:
    """Weights that were scaled down, say to sum to 1, are scaled up to their Kish size."""
    relative = counts / counts.max()
    if float(relative.sum()) * float(counts.max()) > _MOST_COUNTED:
        raise ValueError("sample_weight counts rows, and its sum is too large. Scale it down.")
    kish = relative.sum() ** 2 / np.square(relative).sum()
    return counts if counts.sum() >= kish else relative * (kish / relative.sum())


def _left_out_errors(voters: Electorate, most: int) -> Floats:
    if voters.size < 2:
        return np.zeros(1)
    everyone = np.arange(len(voters.ballots.points))
    return voters.error_curve(min(most, voters.size - 1), voters, everyone)


def _reduce(fitted: Classifier, rules: Rules) -> Classifier:
    """K is chosen again by classifying all the original rows, each without itself."""
    ((jury, of_row),), places = fitted.outputs, fitted.places
    voters, kept = jury, np.arange(len(jury.ballots.points))
    if rules.reduce != "condense":
        kept = wilson(jury, max(fitted.k, _FEWEST_TO_EDIT) if rules.k is None else rules.k)
        if not len(kept):
            raise ValueError("Editing drops every row: no row's neighbours agree with its class.")
        voters = jury.subset(kept)
    rows = np.flatnonzero(np.isin(of_row, kept, kind="table"))
    if rules.reduce != "edit":
        kept = kept[consistent_ballots(voters)]
        rows = np.sort(group_by(of_row, len(jury.ballots.points)).firsts[kept])
    voters = jury.subset(kept, one_each=rules.reduce != "edit")
    renumbered = np.full(len(jury.ballots.points), -1)
    renumbered[kept] = np.arange(len(kept))
    errors = voters.error_curve(max(min(rules.most, voters.size - 1), 1), jury, renumbered)
    of_row = renumbered[of_row[rows]]
    groups = group_by(voters.ballots.points[of_row], len(voters.search.table))
    places = Places(voters.search, groups, places.positions[rows], places.columns)
    return Classifier(places, [Output(voters, of_row)], best_k(errors), errors)


def read_priors(priors: Any, classes: NDArray[Any]) -> Floats:
    if isinstance(priors, str):
        one_of(priors, "priors", ["uniform"])
        return np.ones(len(classes))
    # A pandas Series, as from `value_counts`, names its classes unless its index just counts.
    if hasattr(priors, "keys") and list(priors.keys()) != list(range(len(priors))):
        priors = dict(priors)
    if isinstance(priors, Mapping):
        if missing := [label for label in classes.tolist() if label not in priors]:
            raise ValueError(f"priors has no entry for the class {missing[0]!r}.")
        priors = [priors[label] for label in classes.tolist()]
    values = read_numbers(priors, "priors").values.astype(np.float64)
    if values.shape != classes.shape or not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(
            f"priors must have a positive number for each of the {len(classes)} classes, "
            f"not {values.tolist()}."
        )
    return values
