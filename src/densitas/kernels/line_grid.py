"""Point values on a grid in one column, from rows shared between the nodes of finer bins.

That takes the kernel as a straight line across each bin. Its tip lies on a node, and rows in a bin
that holds its edge are put right one by one, so the error goes with the square of the bins' width.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import sum_ranges
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import (
    fma,
    lane_numbers,
    load,
    maximum,
    minimum,
    peek,
    select,
    splat,
    store,
    sum_lanes,
    to_integer,
)
from densitas.kernels.heights import to_heights
from densitas.kernels.mixture import Mixture
from densitas.kernels.shapes import CUBE, EXPONENTIAL, GAUSSIAN
from densitas.kernels.sums.terms import Ruler, decays, height, separate

# Where a kernel ends, in bandwidths. Those that decay are then below _CUT.
_RADII, _CUT = {GAUSSIAN: 6.1, EXPONENTIAL: 18.5, CUBE: 0.5}, 1e-8
_BINS_PER_WIDTH, _BINS_PER_COMPACT_WIDTH = 16, 48
# Finer bins make the rows that need putting right rarer. In nanoseconds: such a row, a bin, and the
# product of a bin and a tap.
_PER_FIX, _PER_BIN, _PER_PRODUCT = 10.0, 1.0, 0.08
# A bin costs as much as so many pairs of a row and a grid point.
_PAIRS_PER_BIN, _MOST_BINS = 24, 2**22
# A transform costs as much for each bin as this many products.
_PRODUCTS_PER_BIN = 200
_MOST_TASKS, _FEWEST_ROWS_PER_TASK = 16, 2**18
_BLOCK, _WIDTH = 256, 4 * LANES


class _Bins(NamedTuple):
    """Grid point i lies on node `margin` + (i << `bits`)."""

    axis: Floats
    per_unit: float
    margin: int
    bits: int
    taps: Floats  # the kernel's heights at whole offsets, from −margin to margin
    edges: Integers  # the offsets of the bins that may hold a kink or a jump, in order of phase
    firsts: Integers  # of those edges, for each phase: each bin between two grid points


def grid_from_bins(mixture: Mixture, axis: Floats, tolerance: float) -> Floats | None:
    """The density, or None if this would not pay or might err by `tolerance` of the peak."""
    sums, form = mixture.sums, mixture.kernel.form
    if (bins := _lay_bins(mixture, mixture.frame.map(axis[None])[0])) is None:
        return None
    length = ((len(axis) - 1) << bins.bits) + len(bins.taps)
    masses = NO_FLOATS if sums.masses is None else sums.masses

    def deposit(start: int, stop: int) -> Floats:
        own = np.zeros(length + _WIDTH + len(axis))
        rows = sums.coordinates[0, start:stop], masses[start:stop]
        _deposit(form, sums.ruler, *rows, bins, own[:length], own[-len(axis) :])
        return own

    step = max(sums.rows // _MOST_TASKS + 1, _FEWEST_ROWS_PER_TASK, 4 * length)
    total = sum_ranges(deposit, sums.rows, step)
    # The outer nodes caught the rows that are out of reach.
    total[:2] = total[length - 2 : length] = 0.0
    # A compact kernel's curvature is under 4 for each power, and more than that is a kink.
    steepest = 4 * max(len(mixture.kernel.coefficients), 1) / (bins.per_unit * sums.widths[0]) ** 2
    nodes, (taps, misfits) = total[: -len(axis)], _with_misfits(bins.taps, steepest)
    if form == EXPONENTIAL:
        running = _decay_both_ways(nodes, taps[bins.margin + 1], _CUT**4 * sums.total)
        values = running[bins.margin :: 2**bins.bits][: len(axis)] + total[-len(axis) :]
    else:
        values = _correlate(nodes, taps, bins) + total[-len(axis) :]
    peak = values.max()
    allowed = tolerance * peak - _CUT * sums.total
    if misfits.max() * sums.total > allowed and _correlate(nodes, misfits, bins).max() > allowed:
        return None
    values[values < 1e-14 * peak] = 0.0
    return values * (math.exp(-mixture.log_volume) / mixture.total)


def _lay_bins(mixture: Mixture, axis: Floats) -> _Bins | None:
    form, rows, width = mixture.kernel.form, mixture.rows.rows, float(mixture.sums.widths[0])
    first, last = float(axis[0]), float(axis[-1])
    step = (last - first) / (len(axis) - 1)
    wanted = step / width * (_BINS_PER_WIDTH if decays(form) else _BINS_PER_COMPACT_WIDTH)
    # The biweight and the triweight end without a kink.
    is_smooth = decays(form) or mixture.kernel.coefficients[:2] == (0.0, 0.0)
    if not is_smooth:
        per_bin = _PER_BIN + _PER_PRODUCT * min(2 * width / step, _PRODUCTS_PER_BIN)
        fixes = _PER_FIX * min(rows, _FEWEST_ROWS_PER_TASK)
        wanted = max(wanted, math.sqrt(fixes / per_bin / len(axis)))
    bits = math.ceil(math.log2(max(wanted, 1)))
    per_unit = 2**bits / step
    reach = _RADII.get(form, 1.0) * width * per_unit
    most = min(rows * len(axis) / _PAIRS_PER_BIN, _MOST_BINS)
    if not (len(axis) << bits) + 2 * reach <= most:
        return None
    margin, doubt = int(reach) + 4, 8 * math.ulp(max(-first, last, width)) * per_unit
    offsets = np.arange(-margin, margin + 1) / (per_unit * width)
    ends = () if is_smooth else (-reach, reach)
    near = {math.floor(end + shift) for end in ends for shift in (-doubt, doubt)}
    edges = np.array(sorted(near, key=lambda edge: (edge % 2**bits, edge)), np.int64)
    firsts = np.searchsorted(edges % 2**bits, np.arange(2**bits + 1))
    taps = to_heights(mixture.kernel, offsets * offsets)
    return _Bins(axis, per_unit, margin, bits, taps, edges, firsts) if doubt < 0.5 else None


@compiled
def _deposit(
    form: int, ruler: Ruler, x: Floats, masses: Floats, bins: _Bins, nodes: Floats, fixes: Floats
) -> None:
    """Locate a block of rows in vectors, then add each to both of its nodes in one store."""
    cells, shares, marked = np.empty(_BLOCK, np.int64), np.empty(_BLOCK), np.empty(_BLOCK, np.int64)
    origin, last, phases = bins.axis[0], len(nodes) - 2.0, (1 << bins.bits) - 1
    is_lower = lane_numbers(2) == 0
    slopes, heights = select(is_lower, -1.0, 1.0), select(is_lower, 1.0, 0.0)
    for first in range(0, len(x), _BLOCK):
        count = min(_BLOCK, len(x) - first)
        for row in range(count):
            place = (peek(x, first + row) - origin) * bins.per_unit + bins.margin
            place = minimum(maximum(place, 0.0), last)
            store(cells, row, to_integer(place))
            store(shares, row, place - to_integer(place))
        for row in range(count):
            cell, share = peek(cells, row), peek(shares, row)
            mass = peek(masses, first + row) if len(masses) else 1.0
            store(nodes, cell, fma(fma(slopes, share, heights), mass, load(nodes, cell, 2)))
        # Listed without a branch, which would be mispredicted.
        found = 0
        for row in range(count if len(bins.edges) else 0):
            phase = (peek(cells, row) - bins.margin) & phases
            store(marked, found, row)
            found += peek(bins.firsts, phase) < peek(bins.firsts, phase + 1)
        for at in range(found):
            row = peek(marked, at)
            mass = peek(masses, first + row) if len(masses) else 1.0
            facts = peek(x, first + row), peek(shares, row), mass
            _put_right(form, ruler, bins, facts, peek(cells, row), fixes)


@inlined
def _put_right(
    form: int, ruler: Ruler, bins: _Bins, row: tuple[float, float, float], cell: int, fixes: Floats
) -> None:
    """Swap the straight line for the kernel, at the grid points that have an edge in this bin."""
    x, share, mass = row
    phase = (cell - bins.margin) & ((1 << bins.bits) - 1)
    for at in range(peek(bins.firsts, phase), peek(bins.firsts, phase + 1)):
        tap = bins.margin + peek(bins.edges, at)
        point = (cell - tap) >> bins.bits
        if 0 <= point < len(fixes):
            apart = separate(form, False, 0.0, peek(bins.axis, point) - x, peek(ruler.per_axis, 0))
            line = peek(bins.taps, tap) * (1 - share) + peek(bins.taps, tap + 1) * share
            store(fixes, point, peek(fixes, point) + mass * (height(form, ruler, apart) - line))


@compiled
def _with_misfits(taps: Floats, steepest: float) -> Floats:
    """The taps, and what a chord may miss beside each: an eighth of the second difference."""
    both = np.zeros((2, (len(taps) + _WIDTH - 1) // _WIDTH * _WIDTH))
    for at in range(1, len(taps) - 1):
        bend = abs(peek(taps, at - 1) - 2 * peek(taps, at) + peek(taps, at + 1))
        store(both, at, peek(taps, at))
        store(both, both.shape[1] + at, minimum(bend, steepest) * (1.1 / 8))
    return both


def _correlate(nodes: Floats, taps: Floats, bins: _Bins) -> Floats:
    """The taps, slid along the nodes and stopped at each grid point."""
    size, stride = len(bins.axis), 2**bins.bits
    if size * len(taps) <= _PRODUCTS_PER_BIN * len(nodes):
        return _slide(nodes, taps, stride, size)
    from scipy import fft

    # The circle may overlap itself where the nodes are empty.
    is_filled = nodes > 0
    empty = min(np.argmax(is_filled), np.argmax(is_filled[::-1]))
    circle = fft.next_fast_len(max(len(nodes) - empty, len(taps)), real=True)
    spectrum = fft.rfft(taps, circle).conj() * fft.rfft(nodes, circle)
    return fft.irfft(spectrum, circle).take(np.arange(size) * stride, mode="wrap")


@compiled
def _decay_both_ways(nodes: Floats, ratio: float, trace: float) -> Floats:
    """Σ nodes[j] · ratio^|i − j|. A `trace` on every node keeps the sums from going subnormal."""
    sums, from_left, from_right = -nodes, 0.0, 0.0
    for at in range(len(nodes)):
        back = len(nodes) - 1 - at
        from_left = fma(from_left, ratio, peek(nodes, at) + trace)
        from_right = fma(from_right, ratio, peek(nodes, back) + trace)
        store(sums, at, peek(sums, at) + from_left)
        store(sums, back, peek(sums, back) + from_right)
    return sums


@compiled
def _slide(nodes: Floats, taps: Floats, stride: int, size: int) -> Floats:
    sums = np.empty(size)
    for point in range(size):
        total = splat(0.0, _WIDTH)
        for at in range(0, len(taps), _WIDTH):
            total = fma(load(nodes, point * stride + at, _WIDTH), load(taps, at, _WIDTH), total)
        sums[point] = sum_lanes(total)
    return sums
