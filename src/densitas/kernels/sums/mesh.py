"""Moving between points and lattice nodes: spreading rows, and gathering at queries."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.scratch import aligned_empty
from densitas._compute.vectors import (
    Vector,
    fma,
    lane,
    load,
    peek,
    select,
    splat,
    store,
    sum_lanes,
    to_integer,
)
from densitas.kernels.sums.stencil import ORDER, SPLINE

_BATCH = 256
_POINTS_PER_TASK = 2**16
# A slab is ORDER cells thick, so slabs two apart share no node.
_SLAB_BITS = 3


class Mesh(NamedTuple):
    """A point x is in cell j = ⌊(x − origin)·cells_per_unit + shift⌋, with nodes j to j + 7."""

    origin: Floats
    cells_per_unit: Floats
    shift: Floats  # whole blocks, so that meshes with one origin nest exactly
    nodes: Integers  # the shape of the lattice
    blocks: Integers  # the shape of the coarser array on which errors are bounded
    block_bits: int


class Points(NamedTuple):
    coordinates: Floats  # D × N
    low: Floats  # points outside this box are passed over
    high: Floats


class Batch(NamedTuple):
    """Located points. Locating many at once lets their cache misses overlap."""

    points: Integers
    nodes: Integers
    blocks: Integers
    fractions: Floats  # D × _BATCH


class Mover(NamedTuple):
    """Each works on `order[start:stop]`, or on the points start to stop if `order` is empty."""

    spread: Callable[..., None]
    gather: Callable[..., None]


@cache
def mover(dimension: int) -> Mover:
    @compiled
    def spread(
        mesh: Mesh,
        rows: Points,
        masses: Floats,
        order: Integers,
        span: tuple[int, int],
        lattice: Floats,
        block_masses: Floats,
    ) -> None:
        """Add each row's mass to its nodes, and its size to its block."""
        batch = Batch(*_index_arrays(), aligned_empty(dimension * _BATCH))
        line, plane = mesh.nodes[-1], mesh.nodes[-1] * mesh.nodes[dimension // 2]
        for start in range(span[0], span[1], _BATCH):
            for slot in range(_locate(dimension, mesh, rows, order, start, span[1], batch)):
                mass = peek(masses, peek(batch.points, slot)) if len(masses) else 1.0
                block, node = peek(batch.blocks, slot), peek(batch.nodes, slot)
                store(block_masses, block, peek(block_masses, block) + abs(mass))
                last = _weights(batch, dimension - 1, slot) * mass
                if dimension == 1:
                    store(lattice, node, load(lattice, node, ORDER) + last)
                elif dimension == 2:
                    _add_square(lattice, node, line, _weights(batch, 0, slot), last)
                else:
                    first, middle = _weights(batch, 0, slot), _weights(batch, 1, slot)
                    for k in range(ORDER):
                        _add_square(lattice, node + k * plane, line, middle, last * lane(first, k))

    @compiled
    def gather(
        mesh: Mesh,
        queries: Points,
        order: Integers,
        span: tuple[int, int],
        lattice: Floats,
        block_errors: Floats,
        out: Floats,
    ) -> None:
        """Write each query's sum to out[0], and the bound on its error to out[1]."""
        batch = Batch(*_index_arrays(), aligned_empty(dimension * _BATCH))
        line, plane = mesh.nodes[-1], mesh.nodes[-1] * mesh.nodes[dimension // 2]
        for start in range(span[0], span[1], _BATCH):
            for slot in range(_locate(dimension, mesh, queries, order, start, span[1], batch)):
                node, query = peek(batch.nodes, slot), peek(batch.points, slot)
                if dimension == 1:
                    total = load(lattice, node, ORDER)
                elif dimension == 2:
                    total = _sum_square(lattice, node, line, _weights(batch, 0, slot))
                else:
                    first, middle = _weights(batch, 0, slot), _weights(batch, 1, slot)
                    total = splat(0.0, ORDER)
                    for k in range(ORDER):
                        square = _sum_square(lattice, node + k * plane, line, middle)
                        total = fma(square, lane(first, k), total)
                store(out, query, sum_lanes(total * _weights(batch, dimension - 1, slot)))
                store(out, out.shape[1] + query, peek(block_errors, peek(batch.blocks, slot)))

    return Mover(spread, gather)


@compiled
def _index_arrays() -> tuple[Integers, Integers, Integers]:
    return np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int64)


@inlined
def _place(mesh: Mesh, points: Points, point: int, axis: int) -> tuple[float, bool]:
    """A coordinate in cells, and whether it is in the box. Outside, it is 0."""
    value = peek(points.coordinates, axis * points.coordinates.shape[1] + point)
    inside = (value >= peek(points.low, axis)) & (value <= peek(points.high, axis))
    place = (value - peek(mesh.origin, axis)) * peek(mesh.cells_per_unit, axis)
    return select(inside, place + peek(mesh.shift, axis), 0.0), inside


@inlined
def _locate(
    dimension: int, mesh: Mesh, points: Points, order: Integers, start: int, stop: int, batch: Batch
) -> int:
    """Fill the batch from the next _BATCH points, and count those in the box."""
    count = 0
    for position in range(start, min(start + _BATCH, stop)):
        point = peek(order, position) if len(order) else position
        node, block, inside = 0, 0, True
        for axis in range(dimension):
            place, in_range = _place(mesh, points, point, axis)
            cell = to_integer(place)
            store(batch.fractions, axis * _BATCH + count, place - cell)
            node = node * peek(mesh.nodes, axis) + cell
            block = block * peek(mesh.blocks, axis) + (cell >> mesh.block_bits)
            inside &= in_range
        store(batch.points, count, point)
        store(batch.nodes, count, node)
        store(batch.blocks, count, block)
        count += inside
    return count


@inlined
def _weights(batch: Batch, axis: int, slot: int) -> Vector:
    fraction = peek(batch.fractions, axis * _BATCH + slot)
    value = load(SPLINE, 0, ORDER)
    for power in range(1, ORDER):
        value = fma(value, fraction, load(SPLINE, power * ORDER, ORDER))
    return value


@inlined
def _add_square(lattice: Floats, node: int, line: int, across: Vector, along: Vector) -> None:
    for k in range(ORDER):
        at = node + k * line
        store(lattice, at, fma(along, lane(across, k), load(lattice, at, ORDER)))


@inlined
def _sum_square(lattice: Floats, node: int, line: int, across: Vector) -> Vector:
    total = load(lattice, node, ORDER) * lane(across, 0)
    for k in range(1, ORDER):
        total = fma(load(lattice, node + k * line, ORDER), lane(across, k), total)
    return total


def sort_into_slabs(mesh: Mesh, points: Points) -> tuple[Integers, Integers]:
    """The points in the box, ordered so that neighbours share cache, and where each slab starts."""
    count = points.coordinates.shape[1]
    slabs = (int(mesh.nodes[0]) >> _SLAB_BITS) + 1
    per_slab = (int(mesh.nodes[1]) >> _SLAB_BITS) + 1 if len(mesh.nodes) > 2 else 1
    keys, outside = np.empty(count, np.int64), slabs * per_slab

    def tally(start: int, stop: int) -> Integers:
        counts = np.zeros(outside + 1, np.int64)
        _find_keys(mesh, points, per_slab, (start, stop), keys, counts)
        return counts

    counts = np.array(map_ranges(tally, count, _POINTS_PER_TASK))
    starts = (np.cumsum(counts.T) - counts.T.ravel()).reshape(counts.T.shape).T.copy()
    slab_starts, order = starts[0, ::per_slab].copy(), np.empty(count, np.int64)
    map_ranges(
        lambda *span: _deal(keys, span, starts[span[0] // _POINTS_PER_TASK], order),
        count,
        _POINTS_PER_TASK,
    )
    return order, slab_starts


@compiled
def _find_keys(
    mesh: Mesh,
    points: Points,
    per_slab: int,
    span: tuple[int, int],
    keys: Integers,
    counts: Integers,
) -> None:
    for point in range(span[0], span[1]):
        across, inside = _place(mesh, points, point, 0)
        along, in_range = _place(mesh, points, point, 1)
        key = (to_integer(across) >> _SLAB_BITS) * per_slab
        key += min(to_integer(along) >> _SLAB_BITS, per_slab - 1)
        key = select(inside & in_range, key, len(counts) - 1)
        store(keys, point, key)
        store(counts, key, peek(counts, key) + 1)


@compiled
def _deal(keys: Integers, span: tuple[int, int], next_free: Integers, order: Integers) -> None:
    for point in range(span[0], span[1]):
        position = peek(next_free, peek(keys, point))
        store(order, position, point)
        store(next_free, peek(keys, point), position + 1)
