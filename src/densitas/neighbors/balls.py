"""The ball out to a query's K-th neighbour: its radius, and what it holds."""

import math
from typing import NamedTuple

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas.neighbors.collecting import Found, whole_shells
from densitas.neighbors.metrics import Table

# The fields of a point's contents: its rows, their weight, and their squared weights.
ROWS, WEIGHT, SQUARES = range(3)
# Distances this close, or coordinates that close, differ only by rounding.
_SAME_DISTANCE, _SAME_COORDINATE = 1e-9, 5e-16


class Question(NamedTuple):
    """If `fewest_points` is not 0, a repeated K-th row always widens the ball, to that many."""

    table: Table
    contents: Floats  # (points, 3)
    k: float
    fewest_points: int
    takes_root: bool
    own_points: Integers  # for each query, the point that it is left out of; or empty
    own_contents: Floats  # what that point holds without it


@compiled
def measure_balls(
    batch: Integers, found: Found, short: Booleans, question: Question, radii: Floats, held: Floats
) -> None:
    """Rows tied at the K-th distance share the remaining places.

    A ball of radius zero, or one that a single repeated row fills, is widened: it takes in every
    row at that distance and reaches halfway to the next. On a lattice that is the cell's width.
    """
    total = len(question.table)
    for query in range(len(batch)):
        known, who = whole_shells(found, query, total), batch[query]
        rows = weight = squares = radius = 0.0
        place, points, widening, done = 0, 0, False, False
        while place < known and not done:
            key = found.keys[query, place]
            distance = math.sqrt(key) if question.takes_root else key
            if widening and not (
                points < question.fewest_points
                or distance <= radius * (1 + _SAME_DISTANCE)
                or _coincide(
                    question.table, found.points[query, place], found.points[query, place - 1]
                )
            ):
                radius, done = (radius + distance) / 2, True
                break
            more_rows = more_weight = more_squares = 0.0
            repeated = False
            while place < known and found.keys[query, place] == key:
                copies = _content(question, who, found.points[query, place], ROWS)
                more_rows, repeated = more_rows + copies, repeated or copies > 1
                more_weight += _content(question, who, found.points[query, place], WEIGHT)
                more_squares += _content(question, who, found.points[query, place], SQUARES)
                place, points = place + 1, points + (copies > 0)
            share, radius = 1.0, distance
            if not widening and rows + more_rows >= question.k:
                widening = distance == 0 or (repeated and (question.fewest_points > 0 or rows == 0))
                if not widening:
                    share, done = (question.k - rows) / more_rows, True
            rows += more_rows
            weight, squares = weight + share * more_weight, squares + share * more_squares
        short[query] = not done and known < total
        radii[who], held[who, WEIGHT], held[who, SQUARES] = radius, weight, squares


@inlined
def _content(question: Question, who: int, point: int, field: int) -> float:
    if len(question.own_points) and question.own_points[who] == point:
        return question.own_contents[who, field]
    return question.contents[point, field]


@inlined
def _coincide(table: Table, point: int, other: int) -> bool:
    for axis in range(table.shape[1]):
        if abs(table[point, axis] - table[other, axis]) > _SAME_COORDINATE * abs(
            table[point, axis]
        ):
            return False
    return True
