"""Tails, quantiles and draws, all read from running sums of the cells' probabilities."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import maximum, minimum, peek, select, store
from densitas.histograms.cells import find_cells
from densitas.histograms.mesh import BEGIN, BINS, Mesh, make_mesh

_POINTS_PER_TASK = 2**16
_TINY = math.ulp(0.0)


class Polyline(NamedTuple):
    """A function that is straight in each bin of `mesh`, between these `heights` at the edges.

    Each piece grows from its `origins`' side, 0 or 1, so that small values keep their digits.
    """

    mesh: Mesh
    heights: Floats
    origins: Integers

    def replace(self, points: Floats, keys: Floats) -> None:
        """Put its values in place of `points`, each from the piece that holds its key."""
        bins = find_cells(keys[:, None], self.mesh)
        _interpolate(self.mesh.edges, self.heights, self.origins, bins, points)


def running_sums(probabilities: Floats) -> Floats:
    sums = np.zeros(len(probabilities) + 1)
    probabilities.cumsum(out=sums[1:])
    sums /= sums[-1]
    return sums


class Cumulative:
    """Each table is made when it is first needed. Tails and quantiles are for one column."""

    def __init__(self, mesh: Mesh, probabilities: Floats) -> None:
        self._mesh, self._probabilities = mesh, probabilities

    def tail(self, x: Floats, upper: bool) -> Floats:
        line, edges, out = self._above if upper else self._below, self._mesh.edges, np.empty(len(x))

        def fill(start: int, stop: int) -> None:
            points = x[start:stop].clip(edges[0], edges[-1], out=out[start:stop])
            line.replace(points, points)

        map_ranges(fill, len(x), _POINTS_PER_TASK)
        return out

    def quantile(self, q: Floats, upper: bool) -> Floats:
        """From whichever end is nearer. A share that a gap holds gives the gap's lower end."""
        line, out = self._inverse, np.empty(len(q))

        def fill(start: int, stop: int) -> None:
            shares, keys = out[start:stop], np.empty(stop - start)
            _signed_shares(q[start:stop], upper, shares, keys)
            line.replace(shares, keys)

        map_ranges(fill, len(q), _POINTS_PER_TASK)
        return out

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """A row's first uniform picks its cell, and what is left of it the place in column 0."""
        (sums, guide), (edges, plan) = self._guided_sums, self._mesh[:2]
        draws = rng.random((n, len(plan)))

        def place(start: int, stop: int) -> None:
            _place(draws[start:stop], sums, guide, edges, plan)

        map_ranges(place, n, 4 * _POINTS_PER_TASK)
        return draws

    @cached_property
    def _below(self) -> Polyline:
        sums = running_sums(self._probabilities)
        return Polyline(self._mesh, sums, np.zeros(self._mesh.cells, np.int64))

    @cached_property
    def _above(self) -> Polyline:
        sums = running_sums(self._probabilities[::-1])[::-1].copy()
        return Polyline(self._mesh, sums, np.ones(self._mesh.cells, np.int64))

    @cached_property
    def _inverse(self) -> Polyline:
        """The point with a given share above it, or, for a negative share, below it."""
        shares = np.append(-self._below.heights[::-1], self._above.heights[::-1])
        origins = (np.arange(len(shares) - 1) < self._mesh.cells).astype(np.int64)
        return Polyline(make_mesh([shares]), np.tile(self._mesh.edges[::-1], 2), origins)

    @cached_property
    def _guided_sums(self) -> tuple[Floats, Integers]:
        """Running sums, and the cell at the start of each of many even slots from 0 to 1."""
        sums = running_sums(self._probabilities)
        # A power of two, so that a draw's slot is exact.
        slots = 1 << max(len(sums).bit_length() - 1, min(len(sums).bit_length() + 4, 12))
        return sums, sums.searchsorted(np.arange(slots) / slots, "right") - 1


@compiled
def _interpolate(
    edges: Floats, heights: Floats, origins: Integers, bins: Integers, points: Floats
) -> None:
    for at in range(len(points)):
        left = peek(bins, at)
        origin = left + peek(origins, left)
        part = (peek(points, at) - peek(edges, origin)) / (
            peek(edges, left + 1) - peek(edges, left)
        )
        gain = peek(heights, left + 1) - peek(heights, left)
        store(points, at, peek(heights, origin) + part * gain)


@compiled
def _signed_shares(q: Floats, upper: bool, shares: Floats, keys: Floats) -> None:
    """The `keys` are the same, except that a share of zero from below is still negative."""
    for at in range(len(q)):
        share, from_above = minimum(peek(q, at), 1 - peek(q, at)), (peek(q, at) > 0.5) != upper
        store(shares, at, select(from_above, share, -share))
        store(keys, at, select(from_above, share, -maximum(share, _TINY)))


@compiled
def _place(draws: Floats, sums: Floats, guide: Integers, edges: Floats, plan: Integers) -> None:
    dimension = len(plan)
    for row in range(len(draws)):
        uniform = peek(draws, row * dimension)
        cell = peek(guide, int(uniform * len(guide)))
        while peek(sums, cell + 1) <= uniform:
            cell += 1
        part = (uniform - peek(sums, cell)) / (peek(sums, cell + 1) - peek(sums, cell))
        for axis in range(dimension - 1, 0, -1):
            at, bins = row * dimension + axis, plan[axis, BINS]
            store(draws, at, _within(edges, plan[axis, BEGIN] + cell % bins, peek(draws, at)))
            cell //= bins
        store(draws, row * dimension, _within(edges, cell, part))


@inlined
def _within(edges: Floats, number: int, part: float) -> float:
    """Rounding must not carry a draw onto the next bin's edge."""
    left, right = peek(edges, number), peek(edges, number + 1)
    point = left + part * (right - left)
    return select(point < right, point, left)
