"""Modes in several columns: climb from many starts at once, and merge those that meet."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.arguments import require_mass, wrap
from densitas.core.answers.line import fine_logpdf, tolerance
from densitas.core.density import Density

# Lengths are in units of the density's resolution.
_LONGEST_STEP, _SHORTEST_STEP, _SAME_PEAK = 1.0, 1e-6, 0.25
_MOST_STEPS = 400


def find_modes(density: Density) -> Floats:
    require_mass(density, "give modes")
    if not density._has_volume():
        raise density._unanswerable("give modes", "it has no slope to climb. Compare its pdf")
    land = _Landscape(density)
    starts = np.asarray(density._peak_starts(), np.float64)
    # A start that lies on a saddle by symmetry would never leave it.
    starts = land.moved(starts, np.random.default_rng(0).normal(0, 0.01, starts.shape))
    heights = land.logpdf(starts)
    points, heights = starts[heights > -np.inf], heights[heights > -np.inf]
    for _ in range(8):
        points, heights = land.distinct(*_ascend(land, points, heights))
        if not _look_around(land, points, heights):
            break
    return land.distinct(points, heights)[0]


class _Landscape:
    def __init__(self, density: Density) -> None:
        self.density, self.logpdf = density, fine_logpdf(density)
        self.unit, self.wraps = density._resolution(), density._periodic()
        self.low, self.high = density._support().T
        self.noise = tolerance(density) / 10

    def moved(self, points: Floats, steps: Floats) -> Floats:
        points, wraps = points + steps * self.unit, self.wraps
        points[..., wraps] = wrap(points[..., wraps], self.low[wraps], self.high[wraps])
        return np.clip(points, self.low, self.high)

    def offsets(self, points: Floats, origins: Floats) -> Floats:
        offsets, half = points - origins, (self.high - self.low)[self.wraps] / 2
        offsets[..., self.wraps] = wrap(offsets[..., self.wraps], -half, half)
        return offsets / self.unit

    def slopes(self, points: Floats) -> Floats:
        """The gradient, without the parts that lead out of the support."""
        slopes = np.nan_to_num(self.density._gradient(points) * self.unit, posinf=0, neginf=0)
        blocked = np.where(slopes < 0, points <= self.low, points >= self.high) & ~self.wraps
        return np.where(blocked, 0.0, slopes)

    def distinct(self, points: Floats, heights: Floats) -> tuple[Floats, Floats]:
        """The highest point of each group of near ones, highest first."""
        waiting, kept = np.argsort(-heights, kind="stable"), []
        while len(waiting):
            kept.append(waiting[0])
            apart = np.linalg.norm(self.offsets(points[waiting], points[waiting[0]]), axis=1)
            waiting = waiting[apart > _SAME_PEAK]
        return points[kept], heights[kept]


def _ascend(land: _Landscape, points: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """Steepest ascent with Barzilai and Borwein's step lengths. The first step is a mean shift."""
    slopes, rates = land.slopes(points), np.ones(len(points))
    active = np.arange(len(points))
    for _ in range(_MOST_STEPS):
        norms = np.linalg.norm(slopes[active], axis=1)
        moving = norms * rates[active] > _SHORTEST_STEP
        active, norms = active[moving], norms[moving]
        if not len(active):
            break
        rates[active] = np.minimum(rates[active], _LONGEST_STEP / norms)
        trials = land.moved(points[active], slopes[active] * rates[active, None])
        values = land.logpdf(trials)
        better = values >= heights[active] - land.noise
        rates[active[~better]] /= 4
        if not better.any():
            continue
        rows, trials = active[better], trials[better]
        steps, fresh = land.offsets(trials, points[rows]), land.slopes(trials)
        bend = np.einsum("ij,ij->i", steps, slopes[rows] - fresh)
        squares = np.einsum("ij,ij->i", steps, steps)
        rates[rows] = np.where(bend > 0, squares / np.where(bend > 0, bend, 1), 4 * rates[rows])
        rates[rows[squares == 0]] = 0.0
        points[rows], heights[rows], slopes[rows] = trials, values[better], fresh
    return points, heights


def _look_around(land: _Landscape, points: Floats, heights: Floats) -> bool:
    """Move to higher ground nearby, which kinks and terraces hide from the gradient. Any moved?"""
    count, dimension = points.shape
    axes = np.vstack([np.eye(dimension), -np.eye(dimension)])
    steps = np.vstack([axes * length for length in (2 * _SAME_PEAK, _SAME_PEAK, _SAME_PEAK / 4)])
    active, moved = np.arange(count), False
    while len(active):
        probes = land.moved(points[active, None], steps)
        values = land.logpdf(probes.reshape(-1, dimension)).reshape(len(active), -1)
        best = values.argmax(axis=1)
        better = np.flatnonzero(values.max(axis=1) > heights[active] + 2 * land.noise)
        active, moved = active[better], moved or bool(len(better))
        points[active], heights[active] = probes[better, best[better]], values[better, best[better]]
    return moved
