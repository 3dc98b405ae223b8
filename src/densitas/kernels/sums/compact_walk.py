"""A compact kernel's walk. Only nodes that the edge of the support crosses are summed by row."""

from densitas._compute.jit import inlined
from densitas._compute.vectors import (
    Vector,
    fma,
    lane_bits,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
)
from densitas.kernels.sums.packets import (
    EVERY_LANE,
    PACKET,
    Packet,
    Variant,
    holds_own,
    sum_compact,
)
from densitas.kernels.sums.proxies import MOST_POINTS, ROUNDING, Proxies, proxy_error
from densitas.kernels.sums.terms import PARABOLA, height, is_flat, log_of_sum, separate, within
from densitas.kernels.sums.walk import (
    Room,
    Walk,
    box_separations,
    line_separation,
    measure_proxies,
    rows_of,
)
from densitas.neighbors.tree import JUMP


@inlined
def walk_compact(
    variant: Variant, walk: Walk, packet: Packet, room: Room, proxies: Proxies | None
) -> Vector:
    """Breadth first, so that nodes are queued without a branch that could be mispredicted.

    If `proxies` is None, the code for them is not even compiled.
    """
    form, ruler, waiting = variant[0], walk.rows.ruler, room.waiting
    total = splat(0.0, PACKET)
    first_leaf = len(walk.tree.nodes) + 2
    head, tail, last_leaf = 0, 1, first_leaf
    store(waiting, 0, 0)
    while head < tail:
        node = peek(waiting, head)
        head += 1
        nearest, farthest = box_separations(variant, walk, packet, node)
        reached = lane_bits(within(form, ruler, nearest))
        is_open = reached != 0
        is_covered = is_open & (lane_bits(within(form, ruler, farthest)) == reached)
        if is_covered and not holds_own(packet, rows_of(walk.tree, node)):
            mean, is_known = _mean_height(variant, walk, packet, node, (nearest, farthest))
            if proxies is not None and not is_known and peek(proxies.starts, node) >= 0:
                mean, is_known = _mean_of_proxies(
                    variant, walk, packet, room, node, (nearest, farthest)
                )
            if is_known:
                total = fma(mean, peek(walk.summaries.loads, node), total)
                continue
        jump = peek(walk.tree.nodes, 4 * node + JUMP)
        store(waiting, tail, node + 1)
        store(waiting, tail + 1, node + jump)
        store(waiting, last_leaf, node)
        tail += 2 * (is_open & (jump != 0))
        last_leaf += is_open & (jump == 0)
    for entry in range(first_leaf, last_leaf):
        total += sum_compact(variant, walk.rows, packet, rows_of(walk.tree, peek(waiting, entry)))
    return log_of_sum(form, total, total)


@inlined
def _mean_height(
    variant: Variant, walk: Walk, packet: Packet, node: int, ends: tuple[Vector, Vector]
) -> tuple[Vector, bool]:
    """Over a node that is wholly inside or outside each query's kernel, and whether it is known."""
    form, ruler, (nearest, farthest) = variant[0], walk.rows.ruler, ends
    if form == PARABOLA:
        # Held between the two, so that rounding moves no node across the edge.
        mean = maximum(minimum(_mean_separation(variant, walk, packet, node), farthest), nearest)
        return height(form, ruler, mean), True
    return height(form, ruler, nearest), is_flat(form) | (lane_bits(nearest != farthest) == 0)


@inlined
def _mean_of_proxies(
    variant: Variant, walk: Walk, packet: Packet, room: Room, node: int, ends: tuple[Vector, Vector]
) -> tuple[Vector, bool]:
    form, ruler, (nearest, farthest) = variant[0], walk.rows.ruler, ends
    highest, lowest = height(form, ruler, nearest), height(form, ruler, farthest)
    error = proxy_error(form, walk.proxies, node, nearest * (1 / ruler.edge)) + ROUNDING * highest
    # The floor on the budget admits nodes that lose no more digits than any sum does.
    is_close = error <= lowest * max(room.budget, 8 * ROUNDING)
    if lane_bits(is_close | (highest == 0.0)) != EVERY_LANE:
        return highest, False
    measure_proxies(variant, walk, packet, node, room.terms)
    first, mean = peek(walk.proxies.starts, node), splat(0.0, PACKET)
    for line in range(len(walk.proxies.lines)):
        shared, along = line_separation(walk, room.terms, line), splat(0.0, PACKET)
        for point in range(len(walk.proxies.places)):
            value = height(form, ruler, shared + load(room.terms, point * PACKET, PACKET))
            along = fma(value, peek(walk.proxies.shares, first + line * MOST_POINTS + point), along)
        mean += along
    return select(highest > 0.0, mean, 0.0), True


@inlined
def _mean_separation(variant: Variant, walk: Walk, packet: Packet, node: int) -> Vector:
    """The squared distance to the centre of mass, plus the rows' own spread about it."""
    moments, dimension = walk.summaries.moments, walk.tree.boxes.shape[2]
    at = node * (dimension + 2)
    separation = splat(peek(moments, at + dimension), PACKET)
    for axis in range(dimension):
        low = peek(walk.tree.boxes, 2 * node * dimension + axis)
        offset = (load(packet.queries, axis * PACKET, PACKET) - low) - peek(moments, at + axis)
        per_axis = peek(walk.rows.ruler.per_axis, axis)
        separation = separate(variant[0], variant[1], separation, offset, per_axis)
    return separation * peek(moments, at + dimension + 1)
