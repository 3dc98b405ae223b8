"""What both walks of the tree read: the nodes' boxes and proxies, as seen from a packet."""

from typing import NamedTuple

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.vectors import Vector, load, maximum, minimum, peek, splat, store
from densitas.kernels.sums.nodes import Summaries
from densitas.kernels.sums.packets import PACKET, Packet, Rows, Variant
from densitas.kernels.sums.proxies import MOST_POINTS, Proxies, proxy_offset
from densitas.kernels.sums.terms import separate
from densitas.neighbors.tree import START, STOP, Tree


class Walk(NamedTuple):
    """What stays the same for every packet."""

    tree: Tree
    rows: Rows
    summaries: Summaries
    proxies: Proxies


class Room(NamedTuple):
    """What one task may use."""

    budget: float  # the share of a sum that may be missed
    terms: Floats  # for one leaf's costs, or for the separations of one node's proxies
    waiting: Integers  # for every node twice


@inlined
def rows_of(tree: Tree, node: int) -> tuple[int, int]:
    return peek(tree.nodes, 4 * node + START), peek(tree.nodes, 4 * node + STOP)


@inlined
def box_separations(
    variant: Variant, walk: Walk, packet: Packet, node: int
) -> tuple[Vector, Vector]:
    """The least and the greatest separation that a row of the node can have, even in rounding."""
    boxes, dimension = walk.tree.boxes, walk.tree.boxes.shape[2]
    nearest = farthest = splat(0.0, PACKET)
    for axis in range(dimension):
        queries = load(packet.queries, axis * PACKET, PACKET)
        below = peek(boxes, 2 * node * dimension + axis) - queries
        above = queries - peek(boxes, (2 * node + 1) * dimension + axis)
        gap, per_axis = maximum(maximum(below, above), 0.0), peek(walk.rows.ruler.per_axis, axis)
        nearest = separate(variant[0], variant[1], nearest, gap, per_axis)
        farthest = separate(variant[0], variant[1], farthest, minimum(below, above), per_axis)
    sharpness = walk.summaries.sharpness
    return nearest * peek(sharpness, 2 * node), farthest * peek(sharpness, 2 * node + 1)


@inlined
def measure_proxies(variant: Variant, walk: Walk, packet: Packet, node: int, terms: Floats) -> None:
    """Write each axis's part of the separations from the node's proxies to `terms`."""
    boxes, dimension = walk.tree.boxes, walk.tree.boxes.shape[2]
    sharpness = peek(walk.summaries.sharpness, 2 * node)
    for axis in range(dimension):
        low = peek(boxes, 2 * node * dimension + axis)
        per_axis = peek(walk.rows.ruler.per_axis, axis)
        from_low = load(packet.queries, axis * PACKET, PACKET) - low
        for point in range(len(walk.proxies.places)):
            offset = from_low - proxy_offset(walk.tree, walk.proxies, node, axis, point)
            part = separate(variant[0], variant[1], splat(0.0, PACKET), offset, per_axis)
            store(terms, (axis * MOST_POINTS + point) * PACKET, part * sharpness)


@inlined
def line_separation(walk: Walk, terms: Floats, line: int) -> Vector:
    """The part that one line of proxies along axis 0 shares, after `measure_proxies`."""
    separation = splat(0.0, PACKET)
    for axis in range(1, walk.tree.boxes.shape[2]):
        point = peek(walk.proxies.lines, 2 * line + axis - 1)
        separation += load(terms, (axis * MOST_POINTS + point) * PACKET, PACKET)
    return separation
