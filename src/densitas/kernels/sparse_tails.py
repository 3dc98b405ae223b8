"""Tails and quantiles in one column, where many rows lie far from any other.

A table needs ten panels for each such row. So only the crowded rows get one, and the others' own
tails are added to it.
"""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas._compute.bisection import count_below
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import maximum, minimum, peek
from densitas.core.answers.line import tolerance
from densitas.core.answers.table import Ascent, Table, gain, in_parts
from densitas.core.answers.windowed_tails import WindowedTails, tabulated_tails
from densitas.core.answers.windows import MOST_KNOTS
from densitas.core.sample import read_sample
from densitas.kernels.domain import FREE, REFLECT, Side, with_coordinates
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.landmarks import (
    CROWD,
    KNOT_SPACING,
    KNOTS_AROUND,
    cell_origin,
    cell_size,
    occupied_cells,
)
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import CUSTOM, GAUSSIAN, Kernel
from densitas.kernels.sums.terms import decays

# In nanoseconds: a panel of the table, and a pair of a sparse row and a point near it.
_PER_PANEL, _PER_PAIR = 4000, 25
_FEWEST_ROWS = MOST_KNOTS // (2 * KNOTS_AROUND + 2)
# In a cell with fewer rows, each of their kinks starts a panel.
_CROWDED_CELL = KNOT_SPACING * CROWD
_MOST_STEPS = 2200


class _Rise(NamedTuple):
    """The cdf, or the mirror image's, in the units of the rows' masses."""

    core: Ascent
    core_mass: float
    unit: Ascent  # of one kernel, in bandwidths
    width: float
    reach: float  # beyond which a row's tail is negligible
    rows: Floats  # sorted
    masses: Floats
    sums: Floats  # of the masses before each row, then of all


def tails_of(estimate: KernelEstimate) -> "SparseTails | WindowedTails | Table":
    mixture, (side,) = estimate._mixture, estimate._mixture.domain
    rows, step = mixture.rows, KNOT_SPACING * cell_size(mixture, 0)
    form = mixture.kernel.form
    if mixture.factors is not None or form == CUSTOM or side.kind not in (FREE, REFLECT):
        return tabulated_tails(estimate)
    kinks = 0 if form == GAUSSIAN else 1 if decays(form) else 3
    most_per_cell = 1 + kinks * _CROWDED_CELL
    if rows.rows < _FEWEST_ROWS or (rows.high[0] - rows.low[0]) * most_per_cell < MOST_KNOTS * step:
        return estimate._table
    x = rows.coordinates[0]
    cells, counts = occupied_cells(x, cell_origin(mixture, 0), step)
    is_crowded = _crowded(cells, counts, kinks, mixture.kernel.reach(1, 1e-12))
    if is_crowded.all():
        return estimate._table
    order = None if rows.masses is None else np.argsort(x, kind="stable")
    x, masses = (np.sort(x), mixture.masses) if order is None else (x[order], mixture.masses[order])
    # A row's image in a bound is left to the table.
    margin = _unit_table(mixture.kernel).edges[-1] * mixture.bandwidth.scales[0]
    in_core = is_crowded.repeat(counts) | (x < side.low + margin) | (x > side.high - margin)
    if in_core.all():
        return tabulated_tails(estimate)
    return SparseTails(estimate, x, masses, in_core)


def _crowded(cells: Floats, counts: np.ndarray, kinks: int, reach: float) -> Booleans:
    """The cells worth a table, if points will be asked for where the rows are. At least one is."""
    best, chosen = math.inf, np.zeros(len(cells), dtype=bool)
    for least in 2 ** np.arange(int(counts.max()).bit_length() + 1):
        is_crowded = counts >= least
        panels = np.minimum(np.diff(cells[is_crowded]), 2 * KNOTS_AROUND + 2).sum()
        panels += kinks * counts[is_crowded & (counts < _CROWDED_CELL)].sum()
        cost = _PER_PANEL * panels + _PER_PAIR * reach * np.square(counts[~is_crowded]).sum()
        if panels <= MOST_KNOTS and least == 1:
            return is_crowded
        if panels <= 2 * MOST_KNOTS and cost < best:
            best, chosen = cost, is_crowded
        elif best < math.inf:
            break
    chosen[np.argmax(counts)] = True
    return chosen


@lru_cache(16)
def _unit_table(kernel: Kernel) -> Table:
    parts = read_sample([0.0]), Bandwidth(np.ones(1)), kernel, (Side(),), None
    return KernelEstimate(parts, 0.0, None, None)._table


class SparseTails:
    """`tail` and `quantile` as a table has them, from sorted rows."""

    def __init__(self, whole: KernelEstimate, x: Floats, masses: Floats, in_core: Booleans) -> None:
        rows, bandwidth, kernel, domain, _ = whole._parts
        crowded = with_coordinates(rows, x[None, in_core])
        crowded = crowded._replace(
            masses=None if rows.masses is None else masses[in_core], counts=None
        )
        parts = crowded, bandwidth, kernel, domain, None
        core, unit = KernelEstimate(parts, whole.rtol, None, None)._table, _unit_table(kernel)
        width, core_mass = float(bandwidth.scales[0]), float(masses[in_core].sum())
        x, masses = x[~in_core], masses[~in_core]
        # Every built-in kernel is log-concave, so a row this much farther out than the outermost
        # adds no more than this share of that one's tail, however far away the point is.
        share = tolerance(whole) / 100 * min(masses[0], masses[-1]) / masses.sum()
        reach = -width * float(unit.quantile(np.array([max(share, 1e-300)]), False)[0])
        self._rises = [
            _Rise(
                ascent, core_mass, unit.ascents[0], width, reach, y, m, np.append(0.0, m.cumsum())
            )
            for ascent, y, m in zip(
                core.ascents, (x, -x[::-1]), (masses, masses[::-1].copy()), strict=True
            )
        ]
        both = np.append(core.ends, np.clip(x[[0, -1]] + width * unit.ends, *domain[0][1:]))
        self._ends = np.array([both.min(), both.max()])

    def tail(self, x: Floats, upper: bool) -> Floats:
        rise, sign = self._rises[upper], -1.0 if upper else 1.0
        return in_parts(lambda part, out: _add_up(rise, sign * part, out), x)

    def quantile(self, q: Floats, upper: bool) -> Floats:
        """Found in whichever tail is the smaller."""
        x = np.empty(len(q))
        for side, chosen, shares in (upper, q <= 0.5, q), (not upper, q > 0.5, 1 - q):
            if chosen.any():
                x[chosen] = (-1.0 if side else 1.0) * self._invert(shares[chosen], side)
        x[q == 0], x[q == 1] = self._ends[:: -1 if upper else 1]
        return x

    def _invert(self, shares: Floats, upper: bool) -> Floats:
        rise, marks = self._rises[upper], self._marks[upper]
        return in_parts(lambda part, out: _solve(rise, *marks, part, out), shares)

    @cached_property
    def _marks(self) -> list[tuple[Floats, Floats]]:
        """For each tail, points that bracket every quantile closely, and the tail at them."""
        core, _, unit, width, _, rows, _, _ = self._rises[False]
        ends = rows[[0, -1]] + width * unit.edges[[0, -1]]
        points = np.unique(np.concatenate([core.edges, rows, ends]))
        mirrored = -points[::-1], self.tail(points[::-1].copy(), True)
        return [(points, self.tail(points, False)), mirrored]


@inlined
def _ascend(ascent: Ascent, x: float) -> tuple[float, float]:
    """The cdf and its slope."""
    panel = count_below(ascent.edges, 0, x, True) - 1
    if not 0 <= panel < len(ascent.edges) - 1:
        return (0.0 if panel < 0 else 1.0), 0.0
    low, high = peek(ascent.edges, panel), peek(ascent.edges, panel + 1)
    mass, slope = gain(ascent.means, panel, (x - low) / (high - low))
    value = minimum(peek(ascent.sums, panel) + maximum(mass, 0.0), peek(ascent.sums, panel + 1))
    return value, slope / (high - low)


@inlined
def _tail_at(rise: _Rise, x: float) -> tuple[float, float]:
    """The share of the mass below `x`, and its slope."""
    value, slope = _ascend(rise.core, x)
    row, last = (
        count_below(rise.rows, 0, x - rise.reach, True),
        maximum(x, rise.rows[0]) + rise.reach,
    )
    value, slope = value * rise.core_mass + peek(rise.sums, row), slope * rise.core_mass
    while row < len(rise.rows) and peek(rise.rows, row) <= last:
        share, height = _ascend(rise.unit, (x - peek(rise.rows, row)) / rise.width)
        value += share * peek(rise.masses, row)
        slope += height * peek(rise.masses, row) / rise.width
        row += 1
    total = rise.core_mass + peek(rise.sums, len(rise.rows))
    return minimum(value / total, 1.0), slope / total


@compiled
def _add_up(rise: _Rise, x: Floats, out: Floats) -> None:
    for i in range(len(x)):
        out[i] = _tail_at(rise, x[i])[0]


@compiled
def _solve(rise: _Rise, points: Floats, tails: Floats, shares: Floats, out: Floats) -> None:
    """Newton's method on the tail's log, which bisects whenever a step leaves the bracket."""
    for i in range(len(shares)):
        after = min(max(count_below(tails, 0, shares[i], True), 1), len(points) - 1)
        low, high = points[after - 1], points[after]
        x = low / 2 + high / 2
        for _ in range(_MOST_STEPS):
            value, slope = _tail_at(rise, x)
            low, high = (x, high) if value < shares[i] else (low, x)
            miss = math.log(shares[i] / value)
            if abs(miss) < 1e-14 and slope > 0:
                break
            x += miss * value / slope
            x = x if low < x < high else low / 2 + high / 2
            if not low < x < high:
                x = high
                break
        out[i] = x
