"""What every density of whole numbers shares. A single one keeps a table of each tail."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families.distribution import quietly
from densitas.families.domains import COUNT
from densitas.families.matrices import lift
from densitas.families.solvers import first_whole_number
from densitas.families.univariate import Univariate

_MANY_POINTS = 1024
_MOST_RUNGS = 128
_DEVIATIONS = 8
_NEARBY = np.arange(-3.0, 5.0)


class Discrete(Univariate):
    """A density of whole numbers."""

    discrete = True
    _space = COUNT

    def _map_points(self, function: Callable[[Any], Any], points: Any, **options: Any) -> Any:
        """Many rows of small counts have few distinct values, so each is computed once."""
        if not self.batch_shape and points.size > _MANY_POINTS and points.dtype.kind in "iub":
            low, high = int(points.min()), int(points.max())
            if 0 <= low <= high < points.size // 4:
                table = super()._map_points(function, np.arange(high + 1), **options)
                return super()._map_points(table.take, points, dtype=np.int64, is_light=True)
        return super()._map_points(function, points, **options)

    def _rungs(self, most: int) -> Floats:
        """At most `most` evenly spaced whole numbers over the bulk."""
        mode, reach = float(self._mode()), _DEVIATIONS * float(self._variance()) ** 0.5 + 4
        reach = reach if reach < np.inf else mode + most
        low, high = map(float, self._ends())
        low, high = max(low, np.floor(mode - reach)), min(high, np.ceil(mode + reach), 1e300)
        return np.arange(low, high + 0.5, (high - low) // most + 1) if high < 2**52 else np.r_[low]

    @cached_property
    def _ladders(self) -> dict[bool, tuple[Floats, Floats] | None]:
        """For each side that has been asked about. None after one quantile."""
        return {}

    def _ladder(self, upper: bool) -> tuple[Floats, Floats]:
        """The rungs and their tails, computed when that side is first asked for."""
        if (ladder := self._ladders.get(upper)) is None:
            rungs = self._rungs(_MOST_RUNGS)
            ladder = self._ladders[upper] = rungs, super()._tail_anywhere(rungs, upper)
        return ladder

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        x = np.floor(x)
        if self.batch_shape or x.size < _MOST_RUNGS // 2:
            return super()._tail_anywhere(x, upper)
        rungs, tails = self._ladder(upper)
        nearest = rungs[:-1].searchsorted(x)
        found, missed = tails[nearest], rungs[nearest] != x
        if np.count_nonzero(missed):
            others = x[missed]
            position: Any = slice(None)
            if len(others) > _MOST_RUNGS:
                others, position = np.unique(others, return_inverse=True)
            found[missed] = super()._tail_anywhere(others, upper)[position]
        return found

    def _quantile(self, q: Any, upper: bool) -> Any:
        sign, low = -1.0 if upper else 1.0, self._ends()[0]

        def search(shares: Any, start: Any, stride: Any) -> Any:
            def reached(x: Any) -> Any:
                return sign * Univariate._tail_anywhere(self, x, upper) >= sign * shares

            return first_whole_number(reached, start, stride)

        if self.batch_shape:
            return search(q, self._over_batch(low) + np.zeros_like(q), self._mode() + 1)
        if q.size == 1 and upper not in self._ladders:  # One question does not pay for a ladder.
            self._ladders[upper] = None
            if (count := self._quantile_near_normal(q.item(), upper)) is not None:
                return np.full(q.shape, count)
        rungs, tails = self._ladder(upper)
        if np.size(q) > _MOST_RUNGS and rungs[-1] - rungs[0] >= len(rungs):
            tails = super()._tail_anywhere(rungs := self._rungs(4 * np.size(q)), upper)
        rung = np.maximum.accumulate(sign * tails).searchsorted(sign * q)
        ends = np.concatenate([[low - 1], rungs, [2 * rungs[-1] + 3]])
        below, found = np.asarray(ends[rung]), np.asarray(ends[rung + 1])
        if np.count_nonzero(wide := found - below > 1):
            start = below[wide] + 1
            found[wide] = search(np.asarray(q)[wide], start, found[wide] - start)
        return found

    def _quantile_near_normal(self, q: float, upper: bool) -> Any:
        """The quantile if it is within a few counts of a normal density's, and else None."""
        from scipy.special import ndtri

        guess = self._mode() + (-1 if upper else 1) * ndtri(q) * self._variance() ** 0.5
        if not abs(guess) < 2**52:
            return None
        counts = _NEARBY + guess // 1
        tails = super()._tail_anywhere(counts, upper)
        first = (tails <= q if upper else tails >= q).argmax()
        return counts[first] if first else None

    @quietly
    def _expect(
        self, function: Callable[[Any], Any], axes: int | None = None, far: bool = False
    ) -> Any:
        """A sum over every value, or over a wide range the midpoints of ever longer runs."""
        tail = np.asarray(1e-300 if far else 1e-17)
        low, high = (self._quantile(tail, upper) for upper in (False, True))
        span = int(min(np.max(high - low), 2.0**62)) + 1
        runs = max(2**21 // np.size(low), 2**10)
        if span <= runs:
            lengths = np.ones(span)
        else:
            growing = np.diff(np.geomspace(1, span, runs))
            lengths = np.append(2 * np.round(growing / 2) + 1, np.ones(1))
        lengths = lift(lengths, len(self.batch_shape) if axes is None else axes)
        x = low + np.cumsum(lengths, axis=0) - (lengths + 1) / 2
        masses = lengths * np.exp(self._log_density_anywhere(x))
        return np.where(masses > 0, masses * function(x), 0.0).sum(axis=0) / masses.sum(axis=0)
