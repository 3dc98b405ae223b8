"""The vote among a query's neighbours, for a whole range of K in one walk outward."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas.neighbors.ballots import Ballots
from densitas.neighbors.collecting import Found, whole_shells

# A class's running figures: from the finished shells its votes, mass and total distance; its mass
# in the open shell; its nearest distance; and its vote and mean distance for the current K.
_VOTES, _MASS, _DISTANCE, _OPEN, _NEAREST, _SCORE, _MEAN = range(7)
# Sums that agree this well differ only in the order of their terms.
_TIE = 1e-12


class Poll(NamedTuple):
    """What to count, and where the results go. Each array has a row for each query, or none."""

    fewest: int
    most: int
    by_distance: bool
    takes_root: bool
    own_ballots: Integers  # one copy of it is left out; −1 for none
    place_weights: Floats  # (queries, most)
    winners: Integers  # (queries, most − fewest + 1)
    distances: Floats  # likewise: the K-th distance, in the table's unit
    probabilities: Floats  # (queries, classes), zeroed; for K = most


@compiled
def tally(batch: Integers, found: Found, short: Booleans, ballots: Ballots, poll: Poll) -> None:
    """A shell is the rows at one distance. Those of the last shell share the remaining places."""
    figures = np.empty((len(ballots.ranks), 7))
    present, seen_by = np.empty(len(figures), np.int64), np.empty(len(figures), np.int64)
    for label in range(len(figures)):
        seen_by[label] = -1
    total = len(ballots.starts) - 1
    for query in range(len(batch)):
        known, who = whole_shells(found, query, total), batch[query]
        own = poll.own_ballots[who] if len(poll.own_ballots) else -1
        k, place, count, taken, nearest = poll.fewest, 0, 0, 0.0, 0.0
        while k <= poll.most and place < known:
            key, shell = found.keys[query, place], 0.0
            distance = math.sqrt(key) if poll.takes_root else key
            while place < known and found.keys[query, place] == key:
                point = found.points[query, place]
                for ballot in range(ballots.starts[point], ballots.starts[point + 1]):
                    label, mass = ballots.classes[ballot], ballots.masses[ballot] - (ballot == own)
                    if mass <= 0:
                        continue
                    if seen_by[label] != query:
                        seen_by[label], present[count], count = query, label, count + 1
                        for field in range(_NEAREST):
                            figures[label, field] = 0.0
                        figures[label, _NEAREST] = distance
                    figures[label, _OPEN] += mass
                    shell += mass
                place += 1
            if shell == 0:
                continue
            nearest = distance if taken == 0 else nearest
            # Relative to the nearest, so that rows at distance zero take the whole vote.
            closeness = nearest / distance if poll.by_distance and distance > 0 else 1.0
            while k <= poll.most and (k <= (taken + shell) * (1 + _TIE) or place == total):
                share = min((k - taken) / shell, 1.0)
                weight = closeness * _place_weight(poll, who, taken, share * shell) / shell
                winner = _elect(figures, present, count, ballots, share, weight, distance)
                poll.winners[who, k - poll.fewest] = winner
                if len(poll.distances):
                    poll.distances[who, k - poll.fewest] = distance
                if k == poll.most and len(poll.probabilities):
                    _publish(figures, present, count, winner, poll.probabilities, who)
                k += 1
            if k <= poll.most:
                weight = closeness * _place_weight(poll, who, taken, shell) / shell
                _close_shell(figures, present, count, weight, distance)
                taken += shell
        short[query] = k <= poll.most and known < total


@inlined
def _place_weight(poll: Poll, who: int, taken: float, places: float) -> float:
    """The weight of the `places` that follow those `taken`."""
    if not len(poll.place_weights):
        return places
    total = 0.0
    for place in range(int(taken), min(int(taken + places) + 1, poll.most)):
        total += poll.place_weights[who, place] * (
            min(taken + places, place + 1) - max(taken, place)
        )
    return total


@inlined
def _close_shell(
    figures: Floats, present: Integers, count: int, weight: float, distance: float
) -> None:
    for position in range(count):
        label = present[position]
        mass, figures[label, _OPEN] = figures[label, _OPEN], 0.0
        figures[label, _VOTES] += weight * mass
        figures[label, _MASS] += mass
        figures[label, _DISTANCE] += distance * mass


@inlined
def _elect(
    figures: Floats,
    present: Integers,
    count: int,
    ballots: Ballots,
    share: float,
    weight: float,
    distance: float,
) -> int:
    """Most votes; then nearer on average; then with the nearest row; then by rank."""
    best = present[0]
    for position in range(count):
        label = present[position]
        mass = figures[label, _OPEN]
        score = (figures[label, _VOTES] + weight * mass) * ballots.factors[label]
        figures[label, _SCORE] = score
        if score < figures[best, _SCORE] * (1 - _TIE):
            continue
        mean = figures[label, _DISTANCE] + share * mass * distance
        figures[label, _MEAN] = mean = mean / (figures[label, _MASS] + share * mass)
        if score > figures[best, _SCORE] * (1 + _TIE):
            wins = True
        elif abs(mean - figures[best, _MEAN]) > _TIE * mean:
            wins = mean < figures[best, _MEAN]
        elif figures[label, _NEAREST] != figures[best, _NEAREST]:
            wins = figures[label, _NEAREST] < figures[best, _NEAREST]
        else:
            wins = ballots.ranks[label] < ballots.ranks[best]
        best = label if wins else best
    return best


@inlined
def _publish(
    figures: Floats, present: Integers, count: int, winner: int, probabilities: Floats, who: int
) -> None:
    """The winner of a tie is raised by one ulp, so that it is also the argmax."""
    total, rival = 0.0, 0.0
    for position in range(count):
        total += figures[present[position], _SCORE]
    for position in range(count):
        label = present[position]
        probabilities[who, label] = figures[label, _SCORE] / total if total > 0 else 1 / count
        rival = rival if label == winner else max(rival, probabilities[who, label])
    if probabilities[who, winner] <= rival:
        probabilities[who, winner] = np.nextafter(rival, 2.0)
