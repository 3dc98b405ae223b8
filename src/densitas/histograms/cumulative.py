"""Tails, quantiles and draws, all read from running sums of the cells' probabilities."""

import math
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

    def fill(self, bins: Integers, points: Floats, out: Floats) -> None:
        _interpolate(self.mesh.edges, self.heights, self.origins, bins, points, out)


def running_sums(probabilities: Floats) -> Floats:
    sums = np.zeros(len(probabilities) + 1)
    probabilities.cumsum(out=sums[1:])
    sums /= sums[-1]
    return sums


def tail_line(mesh: Mesh, probabilities: Floats, upper: bool) -> Polyline:
    sums = running_sums(probabilities[::-1])[::-1].copy() if upper else running_sums(probabilities)
    return Polyline(mesh, sums, np.full(mesh.cells, int(upper)))


def tail(line: Polyline, x: Floats) -> Floats:
    edges, out = line.mesh.edges, np.empty(len(x))

    def fill(start: int, stop: int) -> None:
        points = x[start:stop].clip(edges[0], edges[-1], out=out[start:stop])
        line.fill(find_cells(points[:, None], line.mesh), points, points)

    map_ranges(fill, len(x), _POINTS_PER_TASK)
    return out


def quantile_line(edges: Floats, probabilities: Floats) -> Polyline:
    """The point with a given share above it, or, for a negative share, below it."""
    shares = np.append(-running_sums(probabilities)[::-1], running_sums(probabilities[::-1]))
    origins = np.arange(len(shares) - 1) < len(probabilities)
    return Polyline(make_mesh([shares]), np.tile(edges[::-1], 2), origins.astype(np.int64))


def quantile(line: Polyline, q: Floats, upper: bool) -> Floats:
    """From whichever end is nearer. A share that a gap holds gives the gap's lower end."""
    out = np.empty(len(q))

    def fill(start: int, stop: int) -> None:
        shares, keys = out[start:stop], np.empty(stop - start)
        _signed_shares(q[start:stop], upper, shares, keys)
        line.fill(find_cells(keys[:, None], line.mesh), shares, shares)

    map_ranges(fill, len(q), _POINTS_PER_TASK)
    return out


def guided_sums(probabilities: Floats) -> tuple[Floats, Integers]:
    """Running sums, and the cell at the start of each of many even slots from 0 to 1."""
    sums = running_sums(probabilities)
    # A power of two, so that a draw's slot is exact.
    slots = 1 << max(len(sums).bit_length() - 1, min(len(sums).bit_length() + 4, 12))
    return sums, sums.searchsorted(np.arange(slots) / slots, "right") - 1


def draw(mesh: Mesh, sums: Floats, guide: Integers, n: int, rng: np.random.Generator) -> Floats:
    """A row's first uniform picks its cell, and what is left of it the place in column 0."""
    draws = rng.random((n, len(mesh.plan)))

    def place(start: int, stop: int) -> None:
        _place(draws[start:stop], sums, guide, mesh.edges, mesh.plan)

    map_ranges(place, n, 4 * _POINTS_PER_TASK)
    return draws


@compiled
def _interpolate(
    edges: Floats, heights: Floats, origins: Integers, bins: Integers, points: Floats, out: Floats
) -> None:
    for at in range(len(points)):
        left = peek(bins, at)
        origin = left + peek(origins, left)
        part = (peek(points, at) - peek(edges, origin)) / (
            peek(edges, left + 1) - peek(edges, left)
        )
        gain = peek(heights, left + 1) - peek(heights, left)
        store(out, at, peek(heights, origin) + part * gain)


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
