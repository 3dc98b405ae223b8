"""Cell averages of any kernel estimate, by Gauss's rule on the parts of cells near its rows."""

import math

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas._compute.gauss import gauss_rule
from densitas.core.checks import check_size
from densitas.core.grid import grid_steps
from densitas.kernels.domain import FREE, PERIODIC, TRANSFORM, Side
from densitas.kernels.landmarks import points_near_rows
from densitas.kernels.mixture import Mixture
from densitas.kernels.scattering import Rule, average_by_scattering
from densitas.kernels.shapes import GAUSSIAN

# Of the 1e-3 of the peak that a grid may be off by.
_TOLERANCE = 3e-4
_MOST_NODES = 2**27
_NODES_PER_CALL = 2**21
# A row's visit to a node costs a small part of a query at that node.
_VISITS_PER_NODE, _MOST_VISITS = 16, 2**31
# A Gaussian is integrated in pieces of at most this many bandwidths.
_PIECE = 3.0
# A kernel is averaged as if it were at least this thick, in bandwidths.
_THINNEST = 1e-3
# Other kernels have kinks and jumps, and get as many nodes as this, in all, allows.
_NODES_FOR_KINKS = 2**22


def average_by_quadrature(mixture: Mixture, axes: tuple[Floats, ...]) -> Floats:
    mixture = _thickened(mixture)
    rules = [_axis_rule(mixture, at, axis, len(axes)) for at, axis in enumerate(axes)]
    averages, rest = (
        np.zeros([len(axis) for axis in axes]),
        math.prod(len(r.nodes) for r in rules[1:]),
    )
    nodes = rest * len(rules[0].nodes)
    if mixture.kernel.form == GAUSSIAN and len(axes) > 1:
        # In up to three columns a lattice answers each node, however many the rows.
        most = _VISITS_PER_NODE * nodes if len(axes) <= 3 else math.inf
        most = most if nodes <= _MOST_NODES else _MOST_VISITS
        if (found := average_by_scattering(mixture, rules, axes, _TOLERANCE / 3, most)) is not None:
            return found
    advice = "Pass a smaller size or narrower limits, or take a marginal of one or two columns."
    check_size(nodes, "Averaging over these cells", advice, limit=_MOST_NODES)
    is_free = all(side.kind == FREE for side in mixture.domain)
    step = _NODES_PER_CALL // max(rest, 1) + 1
    for start in range(0, len(rules[0].nodes) if rest else 0, step):
        slab = [Rule._make(field[start : start + step] for field in rules[0]), *rules[1:]]
        points = np.stack(np.meshgrid(*(rule.nodes for rule in slab), indexing="ij", copy=False))
        logs = mixture.log_density(
            points.reshape(len(axes), -1), _TOLERANCE / 10, "peak" if is_free else None
        )
        values, cells = np.exp(logs).reshape(points.shape[1:]), []
        for at, rule in enumerate(slab):
            firsts = np.flatnonzero(np.diff(rule.cells, prepend=-1))
            weighted = values * rule.weights.reshape(-1, *[1] * (len(axes) - at - 1))
            values = np.add.reduceat(weighted, firsts, axis=at)
            cells.append(rule.cells[firsts])
        averages[np.ix_(*cells)] += values
    return averages


def _thickened(mixture: Mixture) -> Mixture:
    """A ridge thinner than the nodes' spacing would fall on them or between them by chance."""
    scales, correlation = mixture.bandwidth
    if correlation is None or (mixture.bandwidth.slice_widths() >= _THINNEST * scales).all():
        return mixture
    blend = correlation + (np.eye(len(scales)) - correlation) * _THINNEST**2
    thicker = mixture.bandwidth._replace(correlation=blend)
    return Mixture(mixture.rows, thicker, mixture.kernel, mixture.domain, mixture.factors)


def _axis_rule(mixture: Mixture, at: int, axis: Floats, dimension: int) -> Rule:
    """Gauss–Legendre on the pieces of each cell that lie near a row. Empty space costs nothing."""
    side = mixture.domain[at]
    edges = cell_edges(side, axis)
    # A point outside the bounds is no edge, so it spreads what its cell holds over the whole cell.
    is_inside = (side.low <= axis) & (axis <= side.high)
    lengths = np.where(is_inside, np.diff(edges), grid_steps((axis,))[0])
    edges = side.to_working(edges) if side.kind == TRANSFORM else edges

    width, scale = mixture.narrowest.slice_widths()[at], mixture.narrowest.scales[at]
    piece = _PIECE * width / scale if mixture.kernel.form == GAUSSIAN else 0.5
    radius = mixture.kernel.reach(dimension, 1e-5) / min(mixture.kernel.reach(1, 0.3), 1.0)
    near = points_near_rows(mixture, at, piece, min(math.ceil(radius / piece), 4096))
    if side.folds:
        near = _folded_copies(mixture, at, near, edges)
    cuts = np.unique(np.r_[near[(near > edges[0]) & (near < edges[-1])], edges[np.isfinite(edges)]])
    starts, sizes = cuts[:-1], np.diff(cuts)
    # A gap longer than the spacing of those points lies between distant rows, and holds nothing.
    places = np.searchsorted(near, starts + sizes / 2)
    gaps = np.diff(near, prepend=-math.inf, append=math.inf)[places]
    occupied = gaps <= 1.01 * piece * mixture.widest[at]
    starts, sizes = starts[occupied], sizes[occupied]
    if mixture.kernel.form == GAUSSIAN and mixture.factors is None and len(starts):
        follows = np.r_[False, occupied[:-1]][occupied] & ~np.isin(starts, edges)
        starts, sizes = _recut(starts, sizes, follows, _PIECE * width)

    if mixture.kernel.form == GAUSSIAN:
        order = _order(min(sizes.max(initial=0.0) / width, _PIECE), _TOLERANCE / dimension)
    else:
        order = int(np.clip(_NODES_FOR_KINKS ** (1 / dimension) / max(len(starts), 1), 2, 256))
    nodes, weights = gauss_rule(order)
    cells = np.searchsorted(edges, starts + sizes / 2, side="right") - 1
    places = (starts[:, None] + sizes[:, None] * nodes).ravel()
    shares = np.outer(sizes / lengths[cells], weights).ravel()
    return Rule(side.fold(places), shares, cells.repeat(order))


def _recut(starts: Floats, sizes: Floats, follows: Booleans, longest: float) -> tuple[Floats, ...]:
    """Join each piece that `follows` to the one before, and cut again into as few as will do."""
    firsts = np.flatnonzero(~follows)
    lengths = np.add.reduceat(sizes, firsts)
    counts = np.ceil(lengths / longest).astype(np.int64)
    sizes = (lengths / counts).repeat(counts)
    ranks = np.arange(len(sizes)) - (np.cumsum(counts) - counts).repeat(counts)
    return starts[firsts].repeat(counts) + ranks * sizes, sizes


def _folded_copies(mixture: Mixture, at: int, near: Floats, edges: Floats) -> Floats:
    """The points, and where folding takes them, over the whole grid."""
    side = mixture.domain[at]
    folded = np.r_[side.fold(near), [edge for edge in side[1:] if math.isfinite(edge)]]
    maps = side.images(edges[0] - side.cycle, edges[-1] + side.cycle)
    return np.unique([folded, *(sign * folded + offset for sign, offset in maps)])


def _order(length: float, error: float) -> int:
    """The fewest nodes whose remainder on a piece of a unit Gaussian is within `error`."""
    for n in range(1, 8):
        # The n-node remainder times (2n − 1)!!, the Gaussian's largest derivative of order 2n.
        remainder = (length**2 / 2) ** n * math.factorial(n) ** 3 / math.factorial(2 * n) ** 2
        if remainder / (2 * n + 1) <= error / (1 + length / 2):
            break
    return n


def cell_edges(side: Side, axis: Floats) -> Floats:
    """A cell that straddles a bound is only its inner part, or the edge would show a dip."""
    step = grid_steps((axis,))[0]
    edges = np.r_[axis - step / 2, axis[-1] + step / 2]
    return edges if side.kind == PERIODIC else np.clip(edges, side.low, side.high)
