"""The far tails of a predictive of one number, from exact values at a few points.

At a rung x the density is the ratio of the posterior's normalisers with and without that row, and a
tail is that times the average of tail / density over the posterior with the row. Rungs grow apart
on a scale on which the logarithms are mostly smooth, and steps are halved where they are not. Each
rung is computed when a query first needs it.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.bayes.natural_prior import NaturalPrior
from densitas.families.moments import Block
from densitas.families.scanned import Scanned

_STEP = 0.1
_STENCIL = np.arange(4)
# A step is halved while one more rung would move its logarithms by this share.
_TOLERANCE, _MOST_HALVINGS = 5e-5, 6
# In nats. Numerical derivatives are slow to follow a user's family farther than this.
_REACH, _CUSTOM_REACH = 690.0, 50.0
# A mixture is trusted down to this mass, and beyond while its log is this near the ladder's.
_TRUSTED_MASS, _AGREEMENT = 1e-4, 1e-4


class Ladder:
    """A side is None for the density, or else whether the tail is the upper one."""

    def __init__(self, posterior: NaturalPrior) -> None:
        self.posterior, peak = posterior, posterior.peak
        self.low, self.high = np.add(peak._space.ends, np.array([-1, 1]) * peak.discrete)
        bulk = peak._extent()[0]
        self.middle, self.unit = bulk.mean(), np.ptp(bulk) / 6
        ends = np.clip(self._stretch(bulk)[0], -_REACH, _REACH)
        self.centre, self.width = ends.mean(), max(np.ptp(ends) / 6, 1e-15)
        is_custom = isinstance(peak, Scanned)
        reach = np.arcsinh((_CUSTOM_REACH if is_custom else 2 * _REACH) / self.width)
        places = self.centre + self.width * np.sinh(np.arange(-reach, reach, _STEP))
        self.levels = [self._rungs_at(places[np.abs(places) <= _REACH])]
        for _ in range(_MOST_HALVINGS):
            places = self._stretch(x := self.levels[-1])[0]
            self.levels.append(np.union1d(x, self._rungs_at((places[:-1] + places[1:]) / 2)))
        self.known: dict[tuple[float, bool | None], float] = {}

    def mend(self, x: Any, logs: Any, side: bool | None) -> Any:
        """A mixture's `logs` at `x`, passing over continuously to the ladder's where they stray."""
        places, slopes = self._stretch(np.asarray(x))
        scale = slopes + np.log(self.width) if side is None else np.zeros(np.shape(x))
        masses, logs = np.asarray(logs + scale), np.array(logs)
        far = (masses < np.log(_TRUSTED_MASS)) & np.isfinite(places)
        if not far.any() or len(self.levels[0]) < len(_STENCIL):
            return logs
        own, exact = masses[far], self._interpolate(places[far], side)
        share = np.clip(np.abs(own / exact - 1) / _AGREEMENT - 1, 0, 1)
        mended = np.where(share < 1, own + share * (exact - own), exact)
        logs[far] = np.where(np.isnan(exact), logs[far], mended - scale[far])
        return logs

    def _stretch(self, x: Floats) -> tuple[Any, Any]:
        """A place y on the whole line that grows as a logarithm toward each end, and ln dx/dy."""
        if np.isinf(self.low) and np.isinf(self.high):
            offset = x - self.middle
            return np.arcsinh(offset / self.unit), np.log(np.hypot(offset, self.unit))
        above = np.log(x - self.low) if np.isfinite(self.low) else 0.0
        below = np.log(self.high - x) if np.isfinite(self.high) else 0.0
        return above - below, above + below - np.nan_to_num(np.log(self.high - self.low), posinf=0)

    def _unstretch(self, y: Floats) -> Floats:
        if np.isinf(self.low) and np.isinf(self.high):
            return self.middle + self.unit * np.sinh(y)
        if np.isinf(self.low):
            return self.high - np.exp(-y)
        return self.low + 1 / (np.exp(-y) + 1 / (self.high - self.low))

    def _rungs_at(self, places: Floats) -> Floats:
        peak, x = self.posterior.peak, self._unstretch(places)
        x = np.unique(np.round(x) if peak.discrete else x)
        return x[peak._space.contains(x) & (x > self.low) & (x < self.high)]

    def _interpolate(self, places: Floats, side: bool | None, level: int = 0) -> Floats:
        """Cubics through ln(5 − log mass), and a power law past the last rung that has a value."""
        x = self.levels[level]
        marks, last = self._stretch(x)[0], len(x) - len(_STENCIL)
        firsts, logs = np.clip(marks.searchsorted(places) - 2, 0, last), np.nan * places
        middle = np.clip(marks.searchsorted(self.centre) - 2, 0, last)
        for first in np.unique(firsts):
            rows, rungs = firsts == first, first + _STENCIL
            while not np.isfinite(values := [self._at(each, side) for each in x[rungs]]).all():
                if rungs[0] == middle:
                    break
                rungs = rungs + np.sign(middle - rungs[0])
            knots, heights = marks[rungs], np.log(5 - np.array(values))
            inside = np.clip(places[rows], knots[0], knots[-1])
            cubic = _through(knots, heights, inside)
            slopes, beyond = np.diff(values) / np.diff(knots), places[rows] - inside
            logs[rows] = 5 - np.exp(cubic) - np.abs(beyond * slopes[np.where(beyond < 0, 0, -1)])
            if level < _MOST_HALVINGS and last and rungs[0] == first:
                fifth = x[first - 1 if first > middle or first == last else first + len(_STENCIL)]
                if self._doubt(np.append(x[rungs], fifth), side) > _TOLERANCE:
                    rows[rows] = beyond == 0
                    logs[rows] = self._interpolate(places[rows], side, level + 1)
        return logs

    def _doubt(self, x: Floats, side: bool | None) -> float:
        """How far the last of five rungs moves the middle of the cubic through the others."""
        knots, heights = self._stretch(x)[0], np.log([5 - self._at(each, side) for each in x])
        place = knots[1:3].mean(keepdims=True)
        return abs(_through(knots, heights, place) - _through(knots[:-1], heights[:-1], place))[0]

    def _at(self, rung: float, side: bool | None) -> float:
        if (rung, side) not in self.known:
            value = np.nan
            with suppress(ValueError):  # Rounding has left the posterior no normaliser.
                value = self._log_mass(rung, side)
            self.known[rung, side] = value
        return self.known[rung, side]

    def _log_mass(self, rung: float, side: bool | None) -> float:
        """Of a tail, or within one width of the rung's place."""
        before, x = self.posterior, np.array([rung])
        after = before._after(before.family._blank._moments(Block(x), False))
        if after.peak is None:
            return np.nan
        log = after.peak._log_density(x)[0] - before.nu * before.peak._kl(after.peak)
        log += after._log_volume - before._log_volume
        length = np.exp(self._stretch(x)[1][0]) * self.width
        if side is None or not np.isfinite(log):
            return log + np.log(length)
        nodes, weights = after._nodes()
        members, nudge = after._members(nodes), 1e-6 * length
        logs, tails = members._log_density(x), members._tail(x, side)
        # Where a tail underflows, it is as long as the density takes to fall by one nat.
        falls = logs - members._log_density(x + (nudge if side else -nudge))
        ratios = np.where(tails > 1e-300, np.exp(np.log(tails) - logs), nudge / falls)
        return log + np.log(weights @ ratios)


def _through(knots: Floats, heights: Floats, places: Floats) -> Floats:
    """Lagrange's polynomial."""
    total = np.zeros(len(places))
    for k, (knot, height) in enumerate(zip(knots, heights, strict=True)):
        others = np.delete(knots, k)[:, None]
        total += height * np.prod((places - others) / (knot - others), axis=0)
    return total
