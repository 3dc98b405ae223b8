"""A decaying kernel's walk.

A node is skipped, or replaced by its proxies, only while the bounds on all that a query has missed
stay within `budget` of what it has added. Bounds are only ever added up, never subtracted, so no
digits are lost in the tails.
"""

from densitas._compute.elementary import add_exp2, exp2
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
    four_separations,
    holds_own,
    row_load,
)
from densitas.kernels.sums.proxies import MOST_POINTS, Proxies, proxy_error
from densitas.kernels.sums.terms import NO_TERM, cost, log_of_sum
from densitas.kernels.sums.walk import (
    Room,
    Walk,
    box_separations,
    line_separation,
    measure_proxies,
    rows_of,
)
from densitas.neighbors.tree import AXIS, JUMP, Tree

# One node may use this share of the budget that is left. It affects speed, never the bound.
_SHARE = 0.125
# Above the error of an exact exponential at any cost that proxies span, and of their shares.
_PROXY_ROUNDING = 1e-12
_ROUNDING = 2.0**-50

# The total and the bound on what it misses, both in units of 2^−shift, and the shift.
_Sums = tuple[Vector, Vector, Vector]


@inlined
def walk_decaying(
    variant: Variant, walk: Walk, packet: Packet, room: Room, proxies: Proxies | None
) -> Vector:
    """Depth first, the nearer child first, so that the sums are large before much is skipped.

    If `proxies` is None, the code for them and for sides is not even compiled.
    """
    form, ruler, waiting = variant[0], walk.rows.ruler, room.waiting
    total, missed, shift = splat(0.0, PACKET), splat(0.0, PACKET), splat(NO_TERM, PACKET)
    waiting[0], depth = 0, 1
    while depth > 0:
        depth -= 1
        node = peek(waiting, depth)
        nearest, farthest = box_separations(variant, walk, packet, node)
        penalty = peek(walk.summaries.loads, node)
        lowest = cost(form, ruler, nearest, penalty)
        bound = add_exp2(splat(0.0, PACKET), minimum(shift - lowest, 1000.0), True) * 1.001
        allowed = (total * room.budget - missed) * _SHARE
        if lane_bits(bound > allowed) == 0:
            missed += bound
            continue
        span = rows_of(walk.tree, node)
        skips_own = holds_own(packet, span)
        is_one_row = lane_bits(nearest != farthest) == 0
        if proxies is not None and _has_sides(walk, node) and lane_bits(nearest == 0.0) == 0:
            is_one_row, lowest = True, cost(form, ruler, nearest, _side(walk, packet, node))
        if is_one_row and not skips_own:
            total, missed, shift = _lower_shift((total, missed, shift), lowest)
            total += exp2(shift - lowest)
            continue
        if proxies is not None and peek(proxies.starts, node) >= 0 and not skips_own:
            least = exp2(minimum(shift - cost(form, ruler, farthest, penalty), 500.0))
            error = bound * proxy_error(form, proxies, node, nearest * (1 / ruler.edge))
            # What any sum of the node's terms would lose to rounding is not charged.
            error = maximum(0.0, error - least * _ROUNDING)
            error += maximum(0.0, bound - 8 * least) * _PROXY_ROUNDING
            # The node brings some budget of its own.
            if lane_bits(error <= fma(least, room.budget / 2, allowed)) == EVERY_LANE:
                total, missed, shift = _lower_shift((total, missed + error, shift), lowest)
                total += _sum_proxies(variant, walk, packet, room, node, shift)
                continue
        jump = peek(walk.tree.nodes, 4 * node + JUMP)
        if jump == 0:
            sums = total, missed, shift
            total, missed, shift = _add_rows(variant, walk, packet, room, span, sums)
            continue
        second_is_nearer = _lies_past_split(walk.tree, packet, node, jump)
        store(waiting, depth, node + select(second_is_nearer, 1, jump))
        store(waiting, depth + 1, node + select(second_is_nearer, jump, 1))
        depth += 2
    return log_of_sum(form, total, shift)


@inlined
def _lower_shift(sums: _Sums, lowest: Vector) -> _Sums:
    lowered = minimum(lowest, sums[2])
    factor = exp2(lowered - sums[2])
    return sums[0] * factor, sums[1] * factor, lowered


@inlined
def _has_sides(walk: Walk, node: int) -> bool:
    sharpness = walk.summaries.sharpness
    has_one_width = peek(sharpness, 2 * node) == peek(sharpness, 2 * node + 1)
    return has_one_width & (len(walk.summaries.moments) > 0)


@inlined
def _side(walk: Walk, packet: Packet, node: int) -> Vector:
    """In one column, the penalty with which the node is one row at the nearer end of its box."""
    is_below = load(packet.queries, 0, PACKET) <= peek(walk.tree.boxes, 2 * node)
    ends = walk.summaries.moments
    return select(is_below, peek(ends, 2 * node), peek(ends, 2 * node + 1))


@inlined
def _lies_past_split(tree: Tree, packet: Packet, node: int, jump: int) -> bool:
    axis, dimension = peek(tree.nodes, 4 * node + AXIS), tree.boxes.shape[2]
    first_ends = peek(tree.boxes, (2 * node + 3) * dimension + axis)
    second_starts = peek(tree.boxes, 2 * (node + jump) * dimension + axis)
    return 2 * peek(packet.queries, axis * PACKET + PACKET // 2) > first_ends + second_starts


@inlined
def _add_rows(
    variant: Variant,
    walk: Walk,
    packet: Packet,
    room: Room,
    span: tuple[int, int],
    sums: _Sums,
) -> _Sums:
    """All the costs first, because the lowest sets the shift."""
    form, ruler, (start, stop), lowest = variant[0], walk.rows.ruler, span, sums[2]
    skips_own = holds_own(packet, span)
    for row in range(start, stop, 4):
        a, b, c, d = four_separations(variant, walk.rows, packet, row, skips_own)
        a = cost(form, ruler, a, peek(walk.rows.loads, row))
        b = cost(form, ruler, b, row_load(walk.rows, row + 1, stop))
        c = cost(form, ruler, c, row_load(walk.rows, row + 2, stop))
        d = cost(form, ruler, d, row_load(walk.rows, row + 3, stop))
        at = (row - start) * PACKET
        store(room.terms, at, a)
        store(room.terms, at + PACKET, b)
        store(room.terms, at + 2 * PACKET, c)
        store(room.terms, at + 3 * PACKET, d)
        lowest = minimum(minimum(minimum(a, b), minimum(c, d)), lowest)
    total, missed, shift = _lower_shift(sums, lowest) if lane_bits(lowest < sums[2]) else sums
    other = splat(0.0, PACKET)
    for row in range(0, stop - start, 2):
        total = add_exp2(total, shift - load(room.terms, row * PACKET, PACKET), variant[2])
        other = add_exp2(other, shift - load(room.terms, (row + 1) * PACKET, PACKET), variant[2])
    return total + other, missed, shift


@inlined
def _sum_proxies(
    variant: Variant, walk: Walk, packet: Packet, room: Room, node: int, shift: Vector
) -> Vector:
    """With the exact exponential: shares of either sign would magnify the rough one's error."""
    measure_proxies(variant, walk, packet, node, room.terms)
    first, penalty = peek(walk.proxies.starts, node), peek(walk.summaries.loads, node)
    total = splat(0.0, PACKET)
    for line in range(len(walk.proxies.lines)):
        shared = line_separation(walk, room.terms, line)
        for point in range(MOST_POINTS):
            separation = shared + load(room.terms, point * PACKET, PACKET)
            value = exp2(shift - cost(variant[0], walk.rows.ruler, separation, penalty))
            total = fma(value, peek(walk.proxies.shares, first + line * MOST_POINTS + point), total)
    return total
