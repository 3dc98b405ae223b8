"""Classification by the vote of the K nearest rows, and the choice of K."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densitas._compute.absent import NO_INTEGERS
from densitas._compute.arrays import Booleans, Floats, Integers
from densitas.core.checks import check_size
from densitas.neighbors.ballots import Ballots, keep_ballots
from densitas.neighbors.collecting import Found
from densitas.neighbors.distinct import sample_positions
from densitas.neighbors.metrics import Table
from densitas.neighbors.search import Search
from densitas.neighbors.tally import Poll, tally

# "uniform", "distance", or a function from a (queries, K) array of distances to their weights.
Weighting: TypeAlias = str | Callable[[Floats], Any]

# Enough left-out rows to know an error rate to about 0.002.
_MOST_TRIALS = 50_000
_UNWANTED = np.empty((0, 0))


class Electorate(NamedTuple):
    """Labelled points that vote. `own` names, for each query, a ballot to leave one copy of out."""

    search: Search
    ballots: Ballots
    weighting: Weighting = "uniform"

    @property
    def size(self) -> int:
        """The largest K that the rows can fill."""
        return int(self.ballots.masses.sum() * (1 + 1e-12))

    def winners(
        self, queries: Table, fewest: int, most: int, own: Integers = NO_INTEGERS
    ) -> Integers:
        """Each query's class for every K from `fewest` to `most`."""
        return self._poll(queries, fewest, most, own, _UNWANTED).winners

    def probabilities(self, queries: Table, k: int, own: Integers = NO_INTEGERS) -> Floats:
        check_size(len(queries) * len(self.ballots.ranks), "The result", "Predict in parts.")
        shares = np.zeros((len(queries), len(self.ballots.ranks)))
        return self._poll(queries, k, k, own, shares).probabilities

    def subset(self, kept: Integers, *, one_each: bool = False) -> "Electorate":
        """The electorate of the `kept` ballots alone, under the same metric and priors."""
        ballots, points = keep_ballots(self.ballots, kept, one_each)
        search = Search(self.search.table.take(points, axis=0), self.search.metric)
        return Electorate(search, ballots, self.weighting)

    def error_curve(self, most: int, jury: "Electorate", own: Integers) -> Floats:
        """The error of K = 1, …, `most` on the ballots of `jury`, each left out if it is `own`."""
        trials = np.arange(len(own))
        if len(own) > _MOST_TRIALS:
            trials = sample_positions(len(own), _MOST_TRIALS)
        _, points, classes, masses, factors, *_ = jury.ballots
        queries = jury.search.table.take(points[trials], axis=0)
        wrong = self.winners(queries, 1, most, own[trials]) != classes[trials, None]
        stakes = masses[trials] * factors[classes[trials]]
        return np.einsum("i,ik->k", stakes, wrong) / stakes.sum()

    def _poll(self, queries: Table, fewest: int, most: int, own: Integers, shares: Floats) -> Poll:
        check_size(len(queries) * (most - fewest + 1), "The table of votes", "Lower max_neighbors.")
        winners = np.zeros((len(queries), most - fewest + 1), np.int64)
        by_distance, root = self.weighting == "distance", self.search.metric.takes_root
        poll = Poll(fewest, most, by_distance, root, own, _UNWANTED, winners, _UNWANTED, shares)
        if callable(self.weighting):
            distances, unused = (
                np.zeros((len(queries), most)),
                np.zeros((len(queries), most), np.int64),
            )
            first = poll._replace(
                fewest=1, winners=unused, distances=distances, probabilities=_UNWANTED
            )
            self._count(queries, first)
            weights = self.weighting(distances * self.search.metric.factor)
            poll = poll._replace(place_weights=_checked_weights(weights, distances.shape))
        self._count(queries, poll)
        return poll

    def _count(self, queries: Table, poll: Poll) -> None:
        def count(batch: Integers, found: Found, short: Booleans) -> None:
            tally(batch, found, short, self.ballots, poll)

        ask = math.ceil(poll.most * self.ballots.points_per_row) + (len(poll.own_ballots) > 0)
        self.search.run_until_enough(queries, ask, count)


def best_k(errors: Floats) -> int:
    """The smallest K whose error is the lowest, up to rounding."""
    return int(np.argmax(errors <= errors.min() * (1 + 1e-12))) + 1


def _checked_weights(weights: Any, shape: tuple[int, ...]) -> Floats:
    values = np.array(weights, dtype=np.float64, order="C")
    if values.shape != shape or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            "The weights function must return a finite, non-negative weight for each distance, "
            "zero distances included."
        )
    # Only ratios matter. A power of two keeps their sums finite, and rounds nothing.
    return np.ldexp(values, -np.frexp(values.max(axis=1, keepdims=True))[1])
