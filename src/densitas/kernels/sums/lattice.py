"""Gaussian sums through a lattice: spread the rows, filter each axis, gather at the queries.

The time is linear in rows, queries and nodes. Every query gets a bound on its error, and an answer
only if the bound is within the tolerance.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges, parallel_map
from densitas.kernels.sums.convolve import convolve_axis
from densitas.kernels.sums.direct import NO_ROWS
from densitas.kernels.sums.mesh import Mesh, Points, mover, sort_into_slabs
from densitas.kernels.sums.stencil import ORDER, Stencil, make_stencil
from densitas.kernels.sums.summands import Summands

# Past this many nodes, sorting the rows costs less than the cache misses that it saves. Queries
# only read, and gain from it on a lattice four times as large.
_NODES_IN_CACHE = 2**20
_POINTS_PER_TASK = 2**16
_MOST_COPIES = 8
_EPSILON = 2.0**-52
# Above anything that underflow can lose.
_UNDERFLOW = 1e-290


class Window(NamedTuple):
    """The box of queries that one lattice serves, and how closely it follows the kernel."""

    low: Floats
    high: Floats
    fineness: float  # cells in one bandwidth
    reach: float  # bandwidths beyond which a row counts as error


def lattice_box(summands: Summands, window: Window) -> tuple[Floats, Floats]:
    """The window, widened to hold every row within reach. Leading axes are separate windows."""
    margin = window.reach * summands.widths
    low = np.clip(summands.box[0], np.nextafter(window.low - margin, -math.inf), window.low)
    high = np.clip(summands.box[1], window.high, np.nextafter(window.high + margin, math.inf))
    return low, high


def lattice_sum(
    summands: Summands,
    queries: Floats,
    rtol: float,
    own: Integers | None,
    window: Window,
    *,
    of_peak: bool = False,
) -> Floats:
    """ln S, or NaN where a query is outside the window or its bound is too large.

    With `of_peak`, the error of S is held to `rtol` times the largest S instead of its own.
    """
    stencil = make_stencil(window.fineness, window.reach)
    low, high = lattice_box(summands, window)
    cells_per_unit = window.fineness / summands.widths
    last_cell = ((high - low) * cells_per_unit).astype(np.int64)
    blocks = (last_cell >> stencil.block_bits) + 1
    mesh = Mesh(low, cells_per_unit, last_cell + ORDER, blocks, stencil.block_bits)

    rows = Points(summands.coordinates, low, high)
    lattice, block_masses = _spread(mesh, rows, summands)
    for axis in range(summands.dimension):
        convolve_axis(lattice, stencil.taps, axis)
    # Rounding moves a point by a few ulps of the lattice's length, on a slope of reach / fineness.
    rounding = _EPSILON * (4 * last_cell.max() * window.reach / window.fineness + len(stencil.taps))
    block_errors = _bound_errors(block_masses, stencil, rounding)
    block_errors += summands.total * math.exp(-(window.reach**2) / 2) + _UNDERFLOW

    sums, errors = _gather(mesh, Points(queries, window.low, window.high), lattice, block_errors)
    if own is not None:
        sums -= 1.0 if summands.masses is None else summands.masses[own]
    peak = np.max(sums - errors, initial=0.0) if of_peak else 0.0

    def accept(start: int, stop: int) -> None:
        part = sums[start:stop]
        rejected = errors[start:stop] * (1 + 1 / rtol) > np.maximum(part, peak)
        with np.errstate(divide="ignore"):
            np.log(np.maximum(part, 0.0, out=part), out=part)
        part[rejected] = math.nan

    map_ranges(accept, len(sums), _POINTS_PER_TASK)
    return sums


def _spread(mesh: Mesh, rows: Points, summands: Summands) -> tuple[Floats, Floats]:
    """Threads never share a node: small lattices are copied, and large ones cut into slabs."""
    spread, count, nodes = mover(summands.dimension).spread, summands.rows, mesh.nodes.prod()
    masses = np.empty(0) if summands.masses is None else summands.masses

    def on_a_copy(start: int, stop: int) -> tuple[Floats, Floats]:
        arrays = np.zeros(mesh.nodes), np.zeros(mesh.blocks)
        spread(mesh, rows, masses, NO_ROWS, (start, stop), *arrays)
        return arrays

    if nodes <= _NODES_IN_CACHE or summands.dimension == 1:
        # The square root weighs the cost of more copies against that of longer tasks.
        worthwhile = math.sqrt(count * 3**summands.dimension / max(nodes, 2**14))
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
    gather, order = mover(lattice.ndim).gather, NO_ROWS
    if lattice.size > 4 * _NODES_IN_CACHE and lattice.ndim > 1:
        order, starts = sort_into_slabs(mesh, queries)
        count = int(starts[-1])
    map_ranges(
        lambda *span: gather(mesh, queries, order, span, lattice, block_errors, out),
        count,
        _POINTS_PER_TASK >> lattice.ndim,
    )
    return out
