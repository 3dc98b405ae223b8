"""A density on the line as piecewise polynomials, which give its tails and quantiles."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.bisection import advance, count_below
from densitas._compute.gauss import gauss_rule
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import maximum, minimum, peek, select, store
from densitas.core.answers.panels import DEGREE, Panels, evaluate, non_negative, powers

_TERMS = DEGREE + 1
# Enough for a panel's polynomial in a cubic, times the cubic's slope.
_ENTROPY_POINTS = 3 * _TERMS // 2 + 1
_POINTS_PER_TASK, _BLOCK = 2**15, 256
# Row k is the mean of s^k from -1 to t, as a polynomial in t.
_RUNNING_MEAN = np.array(
    [[(j <= k) * (-1) ** (k + j) / (k + 1) for j in range(_TERMS)] for k in range(_TERMS)]
)


class Ascent(NamedTuple):
    """At a share u of panel i, the cdf is sums[i] + u · polynomial(means[i], 2u − 1).

    No term is negative, so small values keep their digits. The sf is the mirror image's cdf.
    """

    edges: Floats
    sums: Floats
    means: Floats


def too_narrow(place: float) -> ValueError:
    return ValueError(
        f"The density is too narrow for float64 to resolve at {place:g}. Drop the rows there if "
        "they are stray, or subtract an offset from the data."
    )


class Table:
    """Made from panels of which at least one holds mass. They need not add up to 1.

    Attributes
    ----------
    log_total : float
        The log of what they did add up to.
    nodes, logs : array
        Where the density was evaluated, in order, and its log there, less `log_total`.
    ends : array
        Where the cdf leaves 0 and reaches 1.
    """

    def __init__(self, panels: Panels, support: Floats, unresolved: float | None = None) -> None:
        self._unresolved = unresolved
        alive = np.flatnonzero(panels.top > -np.inf)
        cut = [alive[0] > 0, alive[-1] < len(panels.top) - 1]
        panels = panels.take(np.arange(alive[0], alive[-1] + 1))
        self.edges = np.append(panels.low, panels.high[-1])
        self.ends = np.where(cut, self.edges[[0, -1]], support)
        log_units = panels.log_units()
        units = np.exp(log_units - log_units.max())
        total = units @ panels.mean
        self.log_total = float(log_units.max() + np.log(total))
        self.nodes, self.logs = panels.nodes.ravel(), panels.logs.ravel() - self.log_total
        with np.errstate(all="ignore"):
            self._pdf_errors = panels.error / panels.least
        self._masses = units * panels.mean / total
        self._shapes = non_negative(panels) * (units / total)[:, None]

    def with_masses(self) -> "Table":
        """Itself, if its masses can be trusted. Its heights always can."""
        if self._unresolved is not None:
            raise too_narrow(self._unresolved)
        return self

    def tail(self, x: Floats, upper: bool) -> Floats:
        """P(X ≤ x), or P(X > x) if `upper`."""
        ascent, sign = self.ascents[upper], -1.0 if upper else 1.0
        return in_parts(lambda part, out: _integrate(*ascent, sign, part, out), x)

    def quantile(self, q: Floats, upper: bool) -> Floats:
        """The inverse of `tail`, found in whichever tail is the smaller."""
        near, far, sign = self.ascents[upper], self.ascents[not upper], -1.0 if upper else 1.0
        x = in_parts(lambda part, out: _invert(*near, *far, sign, part, out), q)
        x[q == 0], x[q == 1] = self.ends[:: int(sign)]
        return x

    def logpdf(self, x: Floats, rtol: float) -> Floats:
        """The log density, with `log_total`, where the polynomials give it to `rtol`; else NaN."""
        panel, t, width = self._locate(x)
        heights = evaluate(self._shapes[panel], np.clip(t, -1, 1))
        known = (self._pdf_errors[panel] < rtol) & (np.abs(t) < 1) & (heights > 1e-300)
        return np.log(np.where(known, heights, np.nan)) - np.log(width) + self.log_total

    def rises_at(self, x: Floats) -> Booleans:
        panel, t, _ = self._locate(x)
        return np.vecdot(self._shapes[panel, 1:] * np.arange(1, _TERMS), powers(t).T[:, :-1]) > 0

    def _locate(self, x: Floats) -> tuple[Integers, Floats, Floats]:
        panel = np.searchsorted(self.edges[1:-1], x, side="right")
        width = self.edges[panel + 1] - self.edges[panel]
        return panel, (x - self.edges[panel]) / width * 2 - 1, width

    def entropy(self) -> float:
        """Gauss's points are drawn to the panels' ends, where the log of a kernel may be steep."""
        s, weights = gauss_rule(_ENTROPY_POINTS)
        heights = self.with_masses()._shapes @ powers(2 * s * s * (3 - 2 * s) - 1)
        logs = np.log(np.where(heights > 0, heights, 1.0))
        within = np.einsum("ij,ij,j->", heights, logs, 6 * s * (1 - s) * weights)
        return float(np.einsum("i,i", self._masses, np.log(np.diff(self.edges))) - within)

    def quadrature(self, origin: float) -> tuple[Floats, Floats]:
        """Gauss's points less `origin`, and their shares of the mass."""
        nodes, weights = gauss_rule(_TERMS)
        widths = np.diff(self.edges)[:, None]
        points = (self.edges[:-1, None] - origin) + widths * nodes
        heights = self.with_masses()._shapes @ powers(2 * nodes - 1)
        shares = heights * weights
        held = shares > 0
        return points[held], shares[held]

    @cached_property
    def ascents(self) -> tuple[Ascent, Ascent]:
        """For the cdf, and for the sf."""
        mirrored = self.with_masses()._shapes[::-1] * (-1.0) ** np.arange(_TERMS)
        return (
            _ascent(self.edges, self._masses, self._shapes),
            _ascent(-self.edges[::-1], self._masses[::-1], mirrored),
        )


def _ascent(edges: Floats, masses: Floats, shapes: Floats) -> Ascent:
    sums = np.append(0.0, np.cumsum(masses))
    return Ascent(edges, sums / sums[-1], shapes @ _RUNNING_MEAN / sums[-1])


def in_parts(fill: Callable[[Floats, Floats], None], values: Floats) -> Floats:
    flat, out = np.ravel(values), np.empty(np.size(values))
    map_ranges(lambda a, b: fill(flat[a:b], out[a:b]), len(flat), _POINTS_PER_TASK)
    return out.reshape(np.shape(values))


@inlined
def gain(means: Floats, panel: int, u: float) -> tuple[float, float]:
    """The mass in the first share `u` of a panel, and its derivative."""
    t, value, slope = 2 * u - 1, 0.0, 0.0
    for k in range(_TERMS):
        slope = slope * t + value
        value = value * t + peek(means, (panel + 1) * _TERMS - 1 - k)
    return u * value, value + 2 * u * slope


@compiled
def _integrate(
    edges: Floats, sums: Floats, means: Floats, sign: float, x: Floats, out: Floats
) -> None:
    """A block of points goes through each stage in step, so that no result is waited for."""
    panels, shares, values = np.empty(_BLOCK, np.int64), np.empty(_BLOCK), np.empty(_BLOCK)
    for first in range(0, len(x), _BLOCK):
        count = min(_BLOCK, len(x) - first)
        for i in range(count):
            store(panels, i, 0)
            store(values, i, sign * peek(x, first + i))
        advance(panels, count, len(edges) - 2, edges, values, 0, True)
        for i in range(count):
            low, high = peek(edges, peek(panels, i)), peek(edges, peek(panels, i) + 1)
            store(shares, i, minimum(maximum((peek(values, i) - low) / (high - low), 0.0), 1.0))
        for i in range(count):
            store(values, i, gain(means, peek(panels, i), peek(shares, i))[0])
        for i in range(count):
            below, above = peek(sums, peek(panels, i)), peek(sums, peek(panels, i) + 1)
            value = minimum(below + maximum(peek(values, i), 0.0), above)
            store(out, first + i, select(peek(shares, i) < 1.0, value, above))


@inlined
def _solve(edges: Floats, sums: Floats, means: Floats, share: float) -> float:
    """Newton's method inside one panel, which bisects whenever a step leaves the bracket."""
    panel = minimum(count_below(sums, 1, share, True), len(sums) - 1) - 1
    wanted, low, high = share - sums[panel], 0.0, 1.0
    u = wanted / (sums[panel + 1] - sums[panel])
    for _ in range(64):
        gained, slope = gain(means, panel, u)
        low, high = (u, high) if gained < wanted else (low, u)
        step = (wanted - gained) / slope
        if not low <= u + step <= high:
            u = (low + high) / 2
            continue
        u += step
        if abs(step) <= 1e-9 * u:
            break
    return min(edges[panel] + u * (edges[panel + 1] - edges[panel]), edges[panel + 1])


@compiled
def _invert(
    edges: Floats,
    sums: Floats,
    means: Floats,
    far_edges: Floats,
    far_sums: Floats,
    far_means: Floats,
    sign: float,
    q: Floats,
    out: Floats,
) -> None:
    for i in range(len(q)):
        if q[i] <= 0.5:
            out[i] = sign * _solve(edges, sums, means, q[i])
        else:
            out[i] = -sign * _solve(far_edges, far_sums, far_means, 1 - q[i])
