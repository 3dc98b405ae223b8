"""One query's list of points as the rows and distances that users get."""

import math

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.vectors import peek, store
from densitas.neighbors.collecting import LONGEST_SORTED, Found, last_slot, offer
from densitas.neighbors.lists import precedes
from densitas.neighbors.ranking import LARGEST_VALUE, Ranker


@inlined
def are_measurable(queries: Floats) -> bool:
    """Whether no coordinate is NaN or too far out."""
    count = 0
    for cell in range(queries.size):
        count += abs(peek(queries, cell)) <= LARGEST_VALUE
    return count == queries.size


@inlined
def write_rows(
    listed: tuple[Floats, Integers, int, int],
    own_row: int,
    takes_root: bool,
    factor: float,
    distances: Floats,
    rows: Integers,
    places: tuple[int, int],
) -> None:
    """Fill a range of flat `places` from a sorted list, passing over `own_row`.

    The list is given as its keys, its points, its first slot and the step to the next.
    """
    keys, points, slot, step = listed
    for place in range(places[0], places[1]):
        slot += step if peek(points, slot) == own_row else 0
        key = peek(keys, slot)
        store(distances, place, (math.sqrt(key) if takes_root else key) * factor)
        store(rows, place, peek(points, slot))
        slot += step


@inlined
def offer_copies(
    norm: int,
    ranker: Ranker,
    starts: Integers,
    members: Integers,
    found: Found,
    source: int,
    rows: Found,
    query: int,
) -> None:
    """Offer `query` of `rows` the members of each point that `source` of `found` has.

    A point's copies rise by row, so the first that is too late ends them.
    """
    is_sorted = rows.keys.shape[1] <= LONGEST_SORTED
    first, last, previous = query * rows.keys.shape[1], last_slot(rows, query), -1.0
    for place in range(min(found.k, found.filled[source])):
        key, point = found.keys[source, place], found.points[source, place]
        begin, end, count = peek(starts, point), peek(starts, point + 1), peek(rows.filled, query)
        if key > previous and count >= rows.k:
            break
        if key > previous:  # No tie with an earlier point: the copies simply follow.
            for member in range(begin, min(end, begin + rows.k - count)):
                store(rows.keys, first + count, key)
                store(rows.points, first + count, peek(members, member))
                count += 1
            rows.filled[query], previous = count, key
            continue
        for member in range(begin, min(end, begin + rows.k)):
            row = peek(members, member)
            if is_sorted and precedes(peek(rows.keys, last), peek(rows.points, last), key, row):
                break
            offer(norm, ranker, rows, query, key, row)
