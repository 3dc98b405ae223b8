"""The compiled ways into a kd-tree."""

from functools import cache
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.stack import on_stack
from densitas._compute.vectors import peek, store
from densitas.neighbors.collecting import LONGEST_SORTED, Fields, Found, clear
from densitas.neighbors.lists import SHORT_LIST
from densitas.neighbors.ranking import Ranker
from densitas.neighbors.rows import are_measurable, offer_copies, write_rows
from densitas.neighbors.tree import JUMP, START, STOP, Tree
from densitas.neighbors.tree_walk import Leaves, walk_tree


@compiled
def list_leaves(
    nodes: Integers, boxes: Floats, spans: Integers, edges: Integers, corners: Floats
) -> None:
    """Fill those fields of `Leaves`."""
    sides, count = 2 * boxes.shape[2], 0
    for node in range(len(nodes)):
        store(spans, 2 * node, count)
        if peek(nodes, 4 * node + JUMP) == 0:
            store(edges, count, peek(nodes, 4 * node + START))
            for side in range(sides):
                store(corners, side * corners.shape[2] + count, peek(boxes, node * sides + side))
            count += 1
    store(edges, count, peek(nodes, STOP))
    for node in range(len(nodes) - 1, -1, -1):
        jump = peek(nodes, 4 * node + JUMP)
        last = peek(spans, 2 * (node + jump) + 1) if jump else peek(spans, 2 * node) + 1
        store(spans, 2 * node + 1, last)


@cache
def tree_walker(norm: int) -> Any:
    """The search for one plain norm, into lists that the caller has made."""

    @compiled
    def walk(
        tree: Fields,
        leaves: Fields,
        ranker: Fields,
        queries: Floats,
        located: Floats,
        found: Fields,
    ) -> None:
        walk_tree(
            norm, Tree(*tree), Leaves(*leaves), Ranker(*ranker), queries, located, Found(*found)
        )

    return walk


@cache
def row_finder(norm: int) -> Any:
    """The whole of a query under a plain norm, in one call."""

    @compiled
    def find(
        points: Floats,
        order: Integers,
        nodes: Integers,
        boxes: Floats,
        spans: Integers,
        edges: Integers,
        corners: Floats,
        takes_root: bool,
        factor: float,
        copies: tuple[Integers, Integers] | None,
        queries: Floats,
        first_row: int,
        distances: Floats,
        rows: Integers,
    ) -> bool:
        """Fill `distances` and `rows`, or return False if a query is NaN or too far out.

        `copies` has the starts and members of the points' rows. Unless `first_row` is negative,
        the queries are the rows from there on, and each is left out of its own list.
        """
        if not are_measurable(queries):
            return False
        k, nothing = rows.shape[1], on_stack((0,), np.float64)
        tree, leaves = Tree(points, order, nodes, boxes), Leaves(spans, edges, corners, edges)
        ranker = Ranker(points, on_stack((0, 0), np.float32), order, points, norm, 1.0, 1.0)
        wanted = k + (first_row >= 0)
        shape = 1, min((wanted + SHORT_LIST - 1) // SHORT_LIST * SHORT_LIST, LONGEST_SORTED)
        filled, bounds = on_stack((1,), np.int64), on_stack((1, 3), np.float64)
        keys, held = on_stack(shape, np.float64), on_stack(shape, np.int64)
        found = listed = Found(keys, held, filled, bounds, min(wanted, len(order)))
        if copies is not None:
            keys, held = on_stack(shape, np.float64), on_stack(shape, np.int64)
            listed = Found(keys, held, on_stack((1,), np.int64), bounds, wanted)
        for query in range(len(queries)):
            one = queries[query : query + 1]
            clear(found, norm, ranker, nothing, nothing)
            walk_tree(norm, tree, leaves, ranker, one, one, found)
            if copies is not None:
                clear(listed, norm, ranker, nothing, nothing)
                offer_copies(norm, ranker, copies[0], copies[1], found, 0, listed, 0)
            own, places = first_row + query if first_row >= 0 else -1, (query * k, query * k + k)
            nearest = listed.keys, listed.points, 0, 1
            write_rows(nearest, own, takes_root, factor, distances, rows, places)
        return True

    return find
