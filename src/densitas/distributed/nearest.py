"""What one partition's index answers, and how those answers merge."""

from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.checks import check_size
from densitas.distributed.pieces import Piece
from densitas.neighbors.listing import Listing, list_rows


class Nearest(NamedTuple):
    """Each is queries × K, nearest first. Squares order the distances that round to one root."""

    distances: Floats
    squares: Floats
    rows: Integers


def nearest(k: int, piece: Piece, queries: Floats | None) -> Nearest | None:
    if queries is None:
        return None
    index, metric = piece.model, piece.model._lookup.metric
    k = min(k, len(index))
    listing = Listing.empty(np.arange(0, len(queries) * k + 1, k), False, metric)
    listing = listing._replace(takes_root=False, factor=1.0)
    list_rows(index._lookup.search, index._lookup.groups, index._read(queries), k, listing)
    keys = listing.distances.reshape(-1, k)
    with np.errstate(over="ignore"):
        squares = keys * metric.factor * metric.factor if metric.takes_root else 0 * keys
    return Nearest(metric.distances(keys), squares, listing.rows.reshape(-1, k) + piece.place)


def merge_nearest(k: int, earlier: Nearest, later: Nearest) -> Nearest:
    """The sort is stable, so ties go to the earlier row."""
    both = Nearest._make(map(np.hstack, zip(earlier, later, strict=True)))
    # Complex numbers sort by their real part, then by their imaginary part.
    ranks = np.stack(both[:2], axis=-1).view(np.complex128)[..., 0]
    order = np.argsort(ranks, axis=1, kind="stable")[:, :k]
    return Nearest._make(np.take_along_axis(each, order, axis=1) for each in both)


def finish(found: Nearest | None, start: int | None) -> tuple[Any, Any]:
    """The distances and rows. If the queries are the rows from `start`, each loses itself."""
    if found is None:
        return None, None
    if start is None:
        return found.distances, found.rows
    kept = found.rows != start + np.arange(len(found.rows))[:, None]
    # A row with enough earlier copies is not in its own list.
    kept[:, -1] &= ~kept.all(axis=1)
    return found.distances[kept].reshape(len(kept), -1), found.rows[kept].reshape(len(kept), -1)


def count(radii: Floats, piece: Piece, queries: Floats | None) -> Integers | None:
    return None if queries is None else piece.model.count_within(queries, radii)


def within(piece: Piece, queries: Floats, radii: Floats) -> tuple[Any, ...]:
    """For each pair within the radius: the query, the distance and the row."""
    distances, rows = piece.model.query_radius(queries, radii)
    owners = np.repeat(np.arange(len(queries)), np.array([len(each) for each in rows], np.int64))
    flat_rows = np.concatenate([np.empty(0, np.int64), *rows]) + piece.place
    return owners, np.concatenate([np.empty(0), *distances]), flat_rows


def join_within(earlier: tuple[Any, ...], later: tuple[Any, ...]) -> tuple[Any, ...]:
    check_size(2 * (len(earlier[0]) + len(later[0])), "The result", "Use a smaller r.")
    return tuple(map(np.concatenate, zip(earlier, later, strict=True)))
