"""Weighted points that stand for a density of several columns: a quadrature rule, or draws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.gauss import gauss_panels, gauss_rule
from densitas.core import answers
from densitas.core.density import Density, UnanswerableError
from densitas.core.grid import grid_points

_MOST_PANELS = 160
_LEAST_PANELS = 48
_NODES_PER_PANEL = 8
# A rule whose total is further than this from 1 has missed something, and draws do better.
_MOST_MISSED = 2e-4
_NEGLIGIBLE = 1e-13
_DRAWS, _SCORED_DRAWS, _MOST_VALUES = 2**20, 2**16, 2**24


class Cloud(NamedTuple):
    points: Floats
    shares: Floats
    logs: Floats


def marginal_or_none(density: Density, positions: list[int]) -> Density | None:
    try:
        return density.marginal(positions)
    except UnanswerableError:
        return None


def draws(density: Density, count: int = _DRAWS) -> Floats:
    """The same on every call."""
    count = min(count, _MOST_VALUES // density.dimension)
    return np.asarray(density._sample(count, np.random.default_rng(0)), np.float64, order="C")


def logs_of_draws(density: Density) -> Floats:
    return density._logpdf(draws(density, _SCORED_DRAWS))


def quadrature(density: Density, box: Floats | None = None) -> Cloud | None:
    """A product rule for two columns, or None if none fits. No panel straddles a side of `box`."""
    if density.dimension != 2 or not density._has_volume():
        return None
    sides = density._support() if box is None else box
    edges = [_edges(density, axis, sides[axis]) for axis in range(2)]
    if max(map(len, edges)) > 2 * _MOST_PANELS:
        return None
    cloud = product_rule(density._logpdf, edges)
    total = cloud.shares.sum()
    return cloud._replace(shares=cloud.shares / total) if abs(total - 1) < _MOST_MISSED else None


def product_rule(logpdf: Callable[[Floats], Floats], edges: list[Floats]) -> Cloud:
    """Gauss's rule on every cell between the edges, without the points of density zero."""
    rule = gauss_rule(_NODES_PER_PANEL)
    nodes, weights = zip(*(gauss_panels(axis, rule) for axis in edges), strict=True)
    points = grid_points(nodes)
    log_weights = grid_points(tuple(map(np.log, weights))).sum(axis=1)
    logs = logpdf(points)
    held = np.isfinite(logs)
    return Cloud(points[held], np.exp(logs + log_weights)[held], logs[held])


def _edges(density: Density, axis: int, side: Floats) -> Floats:
    """Panels for one column: its marginal's, which follow tails and poles, or else even ones."""
    even = answers.line.even_knots(density, axis, _MOST_PANELS)
    if (line := marginal_or_none(density, [axis])) is None:
        beyond = (even[1] - even[0]) * (2.0 ** np.arange(1, 8) - 1)
        edges = np.clip(
            [*(even[0] - beyond), *even, *(even[-1] + beyond)], *density._support()[axis]
        )
    else:
        edges = line._table.edges
        tail = _NEGLIGIBLE * max(line.probability(*side), 1e-280)
        first, last = np.searchsorted(edges, [line.ppf(tail), line.isf(tail)])
        edges = edges[max(first - 1, 0) : last + 1]
    edges = np.unique([*edges, *np.clip(side, edges.min(), edges.max())])
    # A slice is narrower than the marginal where the columns are correlated.
    step = max(2 * density._resolution()[axis], (even[-1] - even[0]) / _MOST_PANELS)
    step = min(step, (even[-1] - even[0]) / _LEAST_PANELS)
    parts = np.ceil(np.diff(np.clip(edges, even[0], even[-1])) / step).clip(1).astype(int)
    pieces = (np.linspace(a, b, n + 1) for a, b, n in zip(edges, edges[1:], parts, strict=False))
    return np.unique(np.concatenate(list(pieces)))
