"""Gates's reduction: dropping the kept points that later ones have made needless."""

import numpy as np

from densitas._compute.arrays import Booleans, Integers
from densitas._compute.jit import compiled
from densitas.neighbors.collecting import Found
from densitas.neighbors.distinct import Groups, group_by
from densitas.neighbors.search import Search

_GUARDS = 4


def prune(search: Search, labels: Integers, kept: Integers) -> Integers:
    """A subset of `kept` that still classifies every point, given that `kept` does.

    A point's *guards* are the kept points of its class that are nearer than any other kept point.
    Dropping kept points brings no other class nearer, so a point is safe while it has one guard.
    """
    store = Search(search.table.take(kept, axis=0), search.metric)
    k, nobody = min(_GUARDS + 1, len(kept)), len(kept)
    guards, kept_labels = np.full((len(labels), _GUARDS), nobody), labels[kept]

    def find_guards(batch: Integers, found: Found) -> None:
        _find_guards(batch, found, labels, kept_labels, guards)

    store.run(search.table, k, find_guards)
    guarded = group_by(guards.ravel(), nobody + 1)
    # Those that guard the fewest go first. Coordinates settle ties, so that row order does not.
    order = np.lexsort((*store.table.T[::-1], guarded.sizes[:nobody]))
    needed = np.zeros(nobody, bool)
    _mark_needed(order, guarded, np.count_nonzero(guards < nobody, axis=1), needed)
    return kept[needed]


@compiled
def _find_guards(
    batch: Integers, found: Found, labels: Integers, kept_labels: Integers, guards: Integers
) -> None:
    for query in range(len(batch)):
        point, end = batch[query], 0
        while end < found.k - 1 and kept_labels[found.points[query, end]] == labels[point]:
            end += 1
        for place in range(max(end, 1)):
            if place == 0 or found.keys[query, place] < found.keys[query, end]:
                guards[point, place] = found.points[query, place]


@compiled
def _mark_needed(order: Integers, guarded: Groups, counts: Integers, needed: Booleans) -> None:
    for guard in order:
        slots = guarded.members[guarded.starts[guard] : guarded.starts[guard + 1]]
        for slot in slots:
            needed[guard] |= counts[slot // _GUARDS] == 1
        if not needed[guard]:
            for slot in slots:
                counts[slot // _GUARDS] -= 1
