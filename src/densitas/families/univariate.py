"""What every density of one number shares: tails, quantiles and expectations."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families.distribution import Distribution, quietly
from densitas.families.matrices import lift
from densitas.families.solvers import find_root, integrate

_GRID_TAIL = 1e-3


class Univariate(Distribution):
    """A subclass gives its tails. The rest is derived, and overridden where a closed form is."""

    dimension = 1
    _event_shape = ()
    _is_angle = False  # A periodic pdf has no finite mass on the line.

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        low, high = self._ends()
        below, above = x < low if self.discrete else x <= low, x >= high
        if not np.count_nonzero(below | above):
            return self._tail(x, upper)
        tail = self._tail(np.minimum(np.maximum(x, low), high), upper)
        return np.where(above, 1.0 - upper, np.where(below, float(upper), tail))

    def _quantile_anywhere(self, q: Any, upper: bool) -> Any:
        if not np.count_nonzero(on_end := (q == 0) | (q == 1)):
            return self._quantile(q, upper)
        first, last = self._ends()[:: -1 if upper else 1]
        inner = self._quantile(np.where(on_end, 0.5, q), upper)
        return np.where(q == 0, first, np.where(q == 1, last, inner))

    def _ends(self) -> tuple[Any, Any]:
        """Where `cdf` leaves 0 and reaches 1."""
        return self._space.ends

    @abstractmethod
    def _tail(self, x: Any, upper: bool) -> Any:
        """P(X ≤ x), or P(X > x) if `upper`, between the ends."""

    def _quantile(self, q: Any, upper: bool) -> Any:
        """The inverse of `_tail` for 0 < q < 1, by Newton's method on the smaller tail's log."""
        from_above = (q > 0.5) != upper
        log_share, sign = np.log(np.minimum(q, 1 - q)), np.where(from_above, -1.0, 1.0)

        def miss(x: Any) -> tuple[Any, Any]:
            tail = np.log(either(from_above, lambda side: self._tail_anywhere(x, side)))
            return sign * (tail - log_share), np.exp(self._log_density(x) - tail)

        return find_root(miss, self._rough_quantile(q, upper), *self._ends())

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self._quantile_anywhere(1 - rng.random(size), upper=True)

    def _rough_quantile(self, q: Any, upper: bool) -> Any:
        return self._mean()

    def _at_scores(self, z: Floats, axes: int) -> Any:
        """The quantiles that match the normal's at `z`, along a first axis before `axes` more."""
        from scipy.special import ndtr

        halves = [(lift(ndtr(z[z <= 0]), axes), False), (lift(ndtr(-z[z > 0]), axes), True)]
        return np.concatenate([self._quantile(q, upper) for q, upper in halves if len(q)])

    def _expect(
        self, function: Callable[[Any], Any], axes: int | None = None, far: bool = False
    ) -> Any:
        """E f(X), to relative precision however small it is if `far`.

        `function` gets points along a first axis, before `axes` axes for the batch.
        """
        count = len(self.batch_shape) if axes is None else axes
        low, high = self._ends()
        low, high = np.nextafter(low, high), np.nextafter(high, low)

        def weighted(z: Floats) -> Any:
            values = function(np.clip(self._at_scores(z, count), low, high))
            return values * lift(np.exp(-z * z / 2) / np.sqrt(2 * np.pi), count)

        return integrate(weighted, 37.5) if far else integrate(weighted, 8.5, floor=1e-3)

    def _entropy(self) -> Any:
        return -self._expect(self._log_density)

    def _variance(self) -> Any:
        mean = self._mean()
        return self._expect(lambda x: np.square(x - mean))

    def _covariance(self) -> Any:
        return lift(self._variance(), 2)

    def _support(self) -> Floats:
        self._require_single("give one answer")
        return np.array([self._ends()], dtype=np.float64)

    @quietly
    def _knots(self) -> Floats:
        knots = self._at_scores(np.linspace(-5, 5, 21), 0)
        return knots[np.isfinite(knots)]

    def _extent(self) -> Floats:
        self._require_single("draw a grid")
        margin = 0.5 * self.discrete
        return np.array([[self.ppf(_GRID_TAIL) - margin, self.isf(_GRID_TAIL) + margin]])


class Symmetric(Univariate):
    """A density that is the same on both sides of a centre."""

    @abstractmethod
    def _centre(self) -> Any: ...

    @abstractmethod
    def _beyond(self, distance: Any) -> Any:
        """The mass of one tail."""

    def _distance(self, share: Any) -> Any:
        """The inverse of `_beyond`."""
        return super()._quantile(share, upper=True) - self._centre()

    def _tail(self, x: Any, upper: bool) -> Any:
        outer = self._beyond(np.abs(x - self._centre()))
        return np.where((x > self._centre()) == upper, outer, 1 - outer)

    def _quantile(self, q: Any, upper: bool) -> Any:
        distance = self._distance(np.minimum(q, 1 - q))
        return self._centre() + np.where((q > 0.5) != upper, distance, -distance)

    def _mean(self) -> Any:
        return self._centre()

    def _mode(self) -> Any:
        return self._centre()


def either(upper: Any, of_side: Callable[[bool], Any]) -> Any:
    """`of_side(True)` where `upper` holds and `of_side(False)` elsewhere, each only if needed."""
    if np.all(upper) or not np.any(upper):
        return of_side(bool(np.any(upper)))
    return np.where(upper, of_side(True), of_side(False))


def power_law_at_zero(x: Any, shape: Any, when_flat: Any) -> Any:
    """The log of a density that starts like x^(shape − 1): its limit at 0, and −inf elsewhere."""
    limit = np.where(shape == 1, when_flat, np.where(shape < 1, np.inf, -np.inf))
    return np.where(x == 0, limit, -np.inf)


def tail_table(masses: Floats, upper: bool) -> Floats:
    """cdf, or sf, at each position of the last axis, summed from the tail's own end."""
    if not upper:
        return np.minimum(np.cumsum(masses, axis=-1), 1.0)
    rest = np.minimum(np.cumsum(masses[..., :0:-1], axis=-1), 1.0)[..., ::-1]
    return np.concatenate([rest, np.zeros_like(masses[..., :1])], axis=-1)


def look_up(table: Floats, x: Any) -> Any:
    """The entries at positions `x` of the last axis. `x` broadcasts against the other axes."""
    positions = np.minimum(np.maximum(x, 0), table.shape[-1] - 1).astype(np.int64)
    if table.ndim == 1:
        return table[positions]
    return table[(*np.indices(table.shape[:-1], sparse=True), positions)]
