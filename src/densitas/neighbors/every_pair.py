"""Search with nothing built: a query in each lane, measured against one row after another."""

import math
from functools import cache
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.lanes import lowest_bit
from densitas._compute.stack import on_stack
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    Vector,
    lane_bits,
    load,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
)
from densitas.neighbors.collecting import Fields
from densitas.neighbors.metrics import Table
from densitas.neighbors.ranking import accumulate
from densitas.neighbors.rows import are_measurable, write_rows

WIDTH = 2 * LANES
# The queries in the lanes are held on the stack.
MOST_COLUMNS = 256


@cache
def pair_finder(norm: int) -> Any:
    """As `row_finder`, for a plain table."""

    @compiled
    def find(
        table: Table,
        takes_root: bool,
        factor: float,
        queries: Floats,
        first_row: int,
        distances: Floats,
        rows: Integers,
    ) -> bool:
        if not are_measurable(queries):
            return False
        (count, k), dimension = rows.shape, table.shape[1]
        wanted = k + (first_row >= 0)
        lanes = on_stack((dimension, WIDTH), np.float64)
        keys, points = on_stack((wanted, WIDTH), np.float64), on_stack((wanted, WIDTH), np.int64)
        for first in range(0, count, WIDTH):
            _fill_lanes(lanes, queries, first)
            for slot in range(wanted):
                store(keys, slot * WIDTH, splat(math.inf, WIDTH))
            reach, nearest = splat(math.inf, WIDTH), splat(0, WIDTH)
            for row in range(len(table)):
                key = _keys(norm, lanes, table, row)
                if wanted == 1:  # A list of one stays in registers, and needs no branch.
                    reach, nearest = minimum(key, reach), select(key < reach, row, nearest)
                elif lane_bits(key < reach):
                    _insert(keys, points, min(wanted, row + 1), key, row)
                    reach = load(keys, (wanted - 1) * WIDTH, WIDTH)
            if wanted == 1:
                store(keys, 0, reach)
                store(points, 0, nearest)
            for query in range(first, min(first + WIDTH, count)):
                own, places = (
                    first_row + query if first_row >= 0 else -1,
                    (query * k, query * k + k),
                )
                listed = keys, points, query - first, WIDTH
                write_rows(listed, own, takes_root, factor, distances, rows, places)
        return True

    return find


@cache
def pair_counter(norm: int) -> Any:
    """Counts the rows whose keys are within each query's reach."""

    @compiled
    def count(table: Table, queries: Floats, reaches: Floats, counts: Integers) -> None:
        lanes = on_stack((table.shape[1], WIDTH), np.float64)
        each = on_stack((1, WIDTH), np.float64)
        for first in range(0, len(queries), WIDTH):
            _fill_lanes(lanes, queries, first)
            reach, within = _reaches(each, reaches, first), splat(0.0, WIDTH)
            for row in range(len(table)):
                within += select(_keys(norm, lanes, table, row) <= reach, 1.0, 0.0)
            store(each, 0, within)
            for query in range(first, min(first + WIDTH, len(queries))):
                store(counts, query, int(peek(each, query - first)))

    return count


@cache
def pair_lister(norm: int) -> Any:
    """Fills a `Listing` with the rows within reach, of which a query has `most` at most."""

    @compiled
    def fill(
        table: Table, queries: Floats, reaches: Floats, start: int, most: int, listing: Fields
    ) -> None:
        edges, distances, rows, skips_own_row, takes_root, factor = listing
        lanes, room = on_stack((table.shape[1], WIDTH), np.float64), most + LANES
        each, filled = on_stack((1, WIDTH), np.float64), on_stack((1, WIDTH), np.int64)
        # A list for each lane, and one more to sort into.
        keys = on_stack((WIDTH + 1, room), np.float64)
        points = on_stack((WIDTH + 1, room), np.int64)
        for first in range(0, len(queries), WIDTH):
            _fill_lanes(lanes, queries, first)
            reach = _reaches(each, reaches, first)
            store(filled, 0, splat(0, WIDTH))
            for row in range(len(table)):
                key = _keys(norm, lanes, table, row)
                store(each, 0, key)
                bits = lane_bits(key <= reach)
                while bits:
                    lane, bits = lowest_bit(bits), bits & (bits - 1)
                    store(keys, lane * room + peek(filled, lane), peek(each, lane))
                    store(points, lane * room + peek(filled, lane), row)
                    store(filled, lane, peek(filled, lane) + 1)
            for lane in range(min(WIDTH, len(queries) - first)):
                _sort_by_rank(keys, points, lane * room, peek(filled, lane), WIDTH * room)
                query, listed = start + first + lane, (keys, points, WIDTH * room, 1)
                own, places = query if skips_own_row else -1, (edges[query], edges[query + 1])
                write_rows(listed, own, takes_root, factor, distances, rows, places)

    return fill


@inlined
def _sort_by_rank(keys: Floats, points: Integers, source: int, length: int, target: int) -> None:
    """Copy a short list in order, ties as they came. Counting smaller keys needs no branch."""
    store(keys, source + length, splat(math.inf, LANES))
    for place in range(target, target + length):
        store(points, place, -1)
    for at in range(source, source + length):
        key, smaller = peek(keys, at), splat(0.0, LANES)
        for others in range(source, source + length, LANES):
            smaller += select(load(keys, others, LANES) < key, 1.0, 0.0)
        place = target + int(sum_lanes(smaller))
        while peek(points, place) >= 0:
            place += 1
        store(keys, place, key)
        store(points, place, peek(points, at))


@inlined
def _reaches(buffer: Floats, reaches: Floats, first: int) -> Vector:
    for lane in range(WIDTH):
        store(buffer, lane, peek(reaches, min(first + lane, len(reaches) - 1)))
    return load(buffer, 0, WIDTH)


@inlined
def _fill_lanes(lanes: Floats, queries: Floats, first: int) -> None:
    """With the queries from `first` on. The last of all fills any lanes left over."""
    count, dimension = queries.shape
    for lane in range(WIDTH):
        at = min(first + lane, count - 1) * dimension
        for axis in range(dimension):
            store(lanes, axis * WIDTH + lane, peek(queries, at + axis))


@inlined
def _keys(norm: int, lanes: Floats, table: Table, row: int) -> Vector:
    key, dimension = splat(0.0, WIDTH), table.shape[1]
    for axis in range(dimension):
        value = np.float64(peek(table, row * dimension + axis))
        key = accumulate(norm, key, load(lanes, axis * WIDTH, WIDTH) - value)
    return key


@inlined
def _insert(keys: Floats, points: Integers, length: int, key: Vector, row: int) -> None:
    """Into each lane's sorted list, after any equal keys, since those are of earlier rows."""
    carried, carried_point = key, splat(row, WIDTH)
    for at in range(0, length * WIDTH, WIDTH):
        held, held_point = load(keys, at, WIDTH), load(points, at, WIDTH)
        moves = key < held
        store(keys, at, select(moves, carried, held))
        store(points, at, select(moves, carried_point, held_point))
        carried, carried_point = select(moves, held, key), select(moves, held_point, row)
