"""Gaussian sums through a lattice: spread the rows, filter each axis, gather at the queries.

The time is linear in rows, queries and nodes. Every query gets a bound on its error, and an answer
only if the bound is within the tolerance.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from densitas._compute.absent import NO_FLOATS, NO_INTEGERS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges, parallel_map
from densitas.kernels.sums.convolve import convolve_axis
from densitas.kernels.sums.levels import Level, levels_of, mass_in_levels
from densitas.kernels.sums.mesh import Mesh, Points, mover, sort_into_slabs
from densitas.kernels.sums.stencil import ORDER, Stencil, block_bits, make_stencil
from densitas.kernels.sums.summands import Summands

# Past this many nodes, sorting the rows costs less than the cache misses that it saves. Queries
# only read, and gain from it on a lattice four times as large.
_NODES_IN_CACHE = 2**20
_POINTS_PER_TASK = 2**16
_MOST_COPIES = 8
_EPSILON = 2.0**-52
# Above anything that underflow can lose.
_UNDERFLOW = 1e-290
# A B-spline is this combination of nine that are half as wide.
_TWO_SCALES = np.array([math.comb(ORDER, k) / 2 ** (ORDER - 1) for k in range(ORDER + 1)])

# The error of S may be `rtol` times this, if that is more than S: "peak" for the largest S among
# the queries, or the logarithm of a value for each.
Floors: TypeAlias = Floats | Literal["peak"] | None


class Window(NamedTuple):
    """The box of queries that one lattice serves, and how closely it follows the kernel."""

    low: Floats
    high: Floats
    fineness: float  # cells in one bandwidth
    reach: float  # bandwidths beyond which a row counts as error


class _Field(NamedTuple):
    """A sum of kernels as a spline, with a bound on its error in each block."""

    mesh: Mesh
    nodes: Floats
    block_errors: Floats


def octaves(summands: Summands) -> list[list[Level]]:
    """The levels of bandwidth by powers of two. Each octave's lattice is half as fine again."""
    levels = levels_of(summands)
    numbers = [math.frexp(level.widths[0] / summands.widths[0])[1] - 1 for level in levels]
    pairs = list(zip(numbers, levels, strict=True))
    return [[level for n, level in pairs if n == number] for number in range(max(numbers) + 1)]


def lattice_box(levels: list[Level], window: Window) -> tuple[Floats, Floats]:
    """The window, widened to hold every row within reach. Leading axes are separate windows."""
    low, high = window.low, window.high
    # Of the levels that share their rows, only the widest matters.
    for level in {
        level.rows: level for level in sorted(levels, key=lambda x: x.widths[0])
    }.values():
        margin, box = window.reach * level.widths, level.rows.box
        low = np.minimum(low, np.maximum(box[0], np.nextafter(window.low - margin, -math.inf)))
        high = np.maximum(high, np.minimum(box[1], np.nextafter(window.high + margin, math.inf)))
    return low, high


def lattice_sum(
    summands: Summands,
    queries: Floats,
    rtol: float,
    own: Integers | None,
    window: Window,
    floors: Floors = None,
) -> Floats:
    """ln S, or NaN where a query is outside the window or its bound is too large."""
    field = None
    for number, levels in reversed(list(enumerate(octaves(summands)))):
        field = _octave_field(levels, window, summands.widths * 2.0**number, field)
    assert field is not None
    block_errors = field.block_errors
    block_errors += mass_in_levels(summands) * math.exp(-(window.reach**2) / 2) + _UNDERFLOW
    targets = Points(queries, window.low, window.high)
    sums, errors = _gather(field.mesh, targets, field.nodes, block_errors)
    peak = np.max(sums - errors, initial=0.0) if isinstance(floors, str) else 0.0

    def accept(start: int, stop: int) -> None:
        part = sums[start:stop]
        if own is not None:
            part -= _own_terms(summands, queries, own, slice(start, stop))
        floor = np.exp(floors[start:stop]) if isinstance(floors, np.ndarray) else peak
        rejected = errors[start:stop] * (1 + 1 / rtol) > np.maximum(part, floor)
        with np.errstate(divide="ignore"):
            np.log(np.maximum(part, 0.0, out=part), out=part)
        part[rejected] = math.nan

    map_ranges(accept, len(sums), _POINTS_PER_TASK)
    return sums


def _own_terms(summands: Summands, queries: Floats, own: Integers, part: slice) -> Floats | float:
    rows = own[part]
    masses = 1.0 if summands.masses is None else summands.masses[rows]
    if queries is summands.coordinates:
        return masses
    with np.errstate(over="ignore"):
        offsets = (queries[:, part] - summands.coordinates[:, rows]) / summands.widths[:, None]
        offsets /= 1.0 if summands.factors is None else summands.factors[rows]
        return masses * np.exp(-0.5 * (offsets * offsets).sum(axis=0)) * (rows >= 0)


def _octave_field(
    levels: list[Level], window: Window, widths: Floats, coarser: _Field | None
) -> _Field:
    """The sum of these levels and of every wider one, on a lattice that suits `widths`."""
    low, high = lattice_box(levels, window)
    bits, cells_per_unit = block_bits(window.fineness), window.fineness / widths
    shift = np.ceil((window.low - low) * cells_per_unit / 2**bits) * 2**bits
    # One cell more, in case a fused multiply-add rounds the last row up.
    last_cell = ((high - window.low) * cells_per_unit + shift).astype(np.int64) + 1
    mesh = Mesh(window.low, cells_per_unit, shift, last_cell + ORDER, (last_cell >> bits) + 1, bits)
    field = None if coarser is None else _refine(coarser, mesh, window)
    for level in levels:
        fineness = round(window.fineness * level.widths[0] / widths[0], 14)
        stencil = make_stencil(fineness, window.reach, bits)
        nodes, block_masses = _spread(
            mesh, Points(level.rows.coordinates, low, high), level.masses()
        )
        # Rounding moves a point by ulps of the lattice's length, on a slope of reach/fineness.
        rounding = _EPSILON * (
            4 * last_cell.max() * window.reach / fineness + 2 * len(stencil.taps)
        )
        if level.doubt:
            nodes[...], block_errors = 0.0, block_masses * level.doubt
            for axis in range(nodes.ndim):
                convolve_axis(block_errors, stencil.ceilings, axis)
        else:
            for axis in range(nodes.ndim):
                convolve_axis(nodes, stencil.taps, axis)
            block_errors = _bound_errors(block_masses, stencil, rounding)
        if field is not None:
            nodes += field.nodes
            block_errors += field.block_errors
        field = _Field(mesh, nodes, block_errors)
    assert field is not None
    return field


def _refine(coarse: _Field, mesh: Mesh, window: Window) -> _Field:
    """The same function within the window, on a mesh twice as fine. For splines this is exact."""
    cells = ((window.high - window.low) * mesh.cells_per_unit).astype(np.int64) + 2
    bits = mesh.block_bits
    starts, targets = coarse.mesh.shift.astype(np.int64), mesh.shift.astype(np.int64)
    cells = np.minimum(cells, mesh.nodes - (ORDER - 1) - targets)

    def box(firsts: Integers, lengths: Integers) -> tuple[slice, ...]:
        return tuple(map(slice, firsts, firsts + lengths))

    values = coarse.nodes[box(starts, (cells - 1) // 2 + ORDER)]
    for axis, count in enumerate(cells):
        # Coarse node n is centred on fine node 2n − 3.
        before = (slice(None),) * axis
        doubled = np.zeros([2 * n if a == axis else n for a, n in enumerate(values.shape)])
        doubled[(*before, slice(0, None, 2))] = values
        values = convolve_axis(doubled, _TWO_SCALES, axis)[(*before, slice(3, count + ORDER + 2))]
    blocks = ((cells - 1) >> bits) + 1
    parents = (first + np.arange(n) // 2 for first, n in zip(starts >> bits, blocks, strict=True))
    fine = _Field(mesh, np.zeros(mesh.nodes), np.zeros(mesh.blocks))
    fine.nodes[box(targets, cells + ORDER - 1)] = values
    fine.block_errors[box(targets >> bits, blocks)] = coarse.block_errors[np.ix_(*parents)]
    return fine


def _spread(mesh: Mesh, rows: Points, given: Floats | None) -> tuple[Floats, Floats]:
    """Threads never share a node: small lattices are copied, and large ones cut into slabs."""
    (dimension, count), nodes = rows.coordinates.shape, mesh.nodes.prod()
    spread, masses = mover(dimension).spread, NO_FLOATS if given is None else given

    def on_a_copy(start: int, stop: int) -> tuple[Floats, Floats]:
        arrays = np.zeros(mesh.nodes), np.zeros(mesh.blocks)
        spread(mesh, rows, masses, NO_INTEGERS, (start, stop), *arrays)
        return arrays

    if nodes <= _NODES_IN_CACHE or dimension == 1:
        # The square root weighs the cost of more copies against that of longer tasks.
        worthwhile = math.sqrt(count * 3**dimension / max(nodes, 2**14))
        copies = min(2 ** int(math.log2(max(worthwhile, 1))), _MOST_COPIES)
        (lattice, block_masses), *others = map_ranges(on_a_copy, count, -(-count // copies))
        for other in others:
            lattice += other[0]
            block_masses += other[1]
        return lattice, block_masses

    arrays = np.zeros(mesh.nodes), np.zeros(mesh.blocks)
    order, starts = sort_into_slabs(mesh, rows)
    slabs = list(zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True))
    for alternate in slabs[0::2], slabs[1::2]:
        spans = [(start, stop) for start, stop in alternate if start < stop]
        parallel_map(lambda span: spread(mesh, rows, masses, order, span, *arrays), spans)
    return arrays


def _bound_errors(block_masses: Floats, stencil: Stencil, rounding: float) -> Floats:
    """Σ over rows of Σ over axes of (this axis's error) × (the other axes' ceilings)."""
    errors = stencil.errors + rounding * stencil.ceilings
    ceiling = block_masses
    bound = convolve_axis(ceiling.copy(), errors, 0)
    for axis in range(1, ceiling.ndim):
        convolve_axis(ceiling, stencil.ceilings, axis - 1)
        convolve_axis(bound, stencil.ceilings, axis)
        bound += convolve_axis(ceiling.copy() if axis + 1 < ceiling.ndim else ceiling, errors, axis)
    return bound


def _gather(mesh: Mesh, queries: Points, lattice: Floats, block_errors: Floats) -> Floats:
    """Each query's sum and error bound. Outside the window they are 0 and infinity."""
    count = queries.coordinates.shape[1]
    out = np.zeros((2, count))
    out[1] = math.inf
    gather, order = mover(lattice.ndim).gather, NO_INTEGERS
    if lattice.size > 4 * _NODES_IN_CACHE and lattice.ndim > 1:
        order, starts = sort_into_slabs(mesh, queries)
        count = int(starts[-1])
    map_ranges(
        lambda *span: gather(mesh, queries, order, span, lattice, block_errors, out),
        count,
        _POINTS_PER_TASK >> lattice.ndim,
    )
    return out
