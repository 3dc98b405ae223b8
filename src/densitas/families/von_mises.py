"""Angles."""

import math
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.elementary import exp, polynomial
from densitas._compute.elementwise import elementwise
from densitas._compute.gauss import gauss_rule
from densitas._compute.jit import compiled, inlined
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import Vector, load, splat, sum_lanes
from densitas.families.domains import NON_NEGATIVE, REAL
from densitas.families.matrices import vector
from densitas.families.sphere import SphereFamily, log_area
from densitas.families.univariate import Symmetric

_NODES, _WEIGHTS = map(np.array, gauss_rule(32))
_NEGLIGIBLE_DROP = 36.0  # in nats
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))


class VonMises(SphereFamily, Symmetric):
    """p(x) ∝ exp(kappa · cos(x − mu)), in radians. u(x) = (cos x, sin x), η = kappa · u(mu).

    `pdf` has period 2π and `fit` takes any angles. Draws, `cdf`, quantiles, `mean` and `variance`
    are those of the turn from mu − π to mu + π.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.VonMises.fit([-1e-9, 1e-9])
    VonMises(mu=0, kappa=1e+18)
    """

    _domains: ClassVar = {"mu": REAL, "kappa": NON_NEGATIVE}
    _length = 2
    _is_angle = True

    def __init__(self, mu: Data, kappa: Data) -> None:
        super().__init__(mu=mu, kappa=kappa)

    def _direction(self) -> Floats:
        return self._sufficient(self.mu)

    def _mu_along(self, vectors: Floats, lengths: Any) -> Any:
        return np.arctan2(vectors[..., 1], vectors[..., 0])

    def _coordinates(self, x: Any) -> Any:
        """Cosine and sine from the half angle's tangent, which NumPy computes far faster."""
        points = np.empty((2, len(x)))
        tangent = np.tan(0.5 * x)
        np.divide(2.0, 1.0 + tangent * tangent, out=points[0])
        np.multiply(points[0], tangent, out=points[1])
        points[0] -= 1.0
        return points

    def _sufficient(self, x: Any) -> Floats:
        return vector(np.cos(x), np.sin(x))

    def _log_base(self, x: Any) -> Any:
        return -log_area(2)

    def _drop(self, distance: Any) -> Any:
        """kappa · (1 − cos), without cancellation."""
        square = np.square(np.tan(0.5 * distance))
        return 2 * self.kappa * (square / (1 + square))

    def _log_density(self, x: Any) -> Any:
        return self._peak - self._drop(x - self.mu)

    def _centre(self) -> Any:
        return self.mu

    def _ends(self) -> tuple[Any, Any]:
        return self.mu - np.pi, self.mu + np.pi

    def _periodic(self) -> Any:
        return np.array([True])

    def _integrate(self, start: Any, power: int) -> Any:
        """∫ d^power · pdf(mu + d) from `start` on, for a power of 0 or 2, by Gauss's rule."""
        return elementwise(_integrals, self.kappa, self._peak, start, power)

    def _beyond(self, distance: Any) -> Any:
        return self._integrate(distance, 0)

    def _rough_quantile(self, q: Any, upper: bool) -> Any:
        from scipy.special import ndtri

        distance = np.clip(ndtri(q) * np.sqrt(self._variance()), -3.0, 3.0)
        return self.mu + (-distance if upper else distance)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        # NumPy wraps its draws by adding and subtracting π, which would round a narrow density.
        narrow = rng.standard_normal(size) / np.sqrt(self.kappa)
        return self.mu + np.where(self.kappa > 1e12, narrow, rng.vonmises(0.0, self.kappa, size))

    def _variance(self) -> Any:
        return 2 * self._integrate(0.0, 2)


@inlined
def _half_sine_squared(angle: Vector) -> Vector:
    """sin²(angle / 2), for an angle from 0 to π."""
    square = 0.25 * angle * angle
    ratio = polynomial(_SINE_SERIES, square)
    return square * ratio * ratio


@compiled
def _integrals(table: Floats, out: Floats) -> None:
    for i in range(len(out)):
        kappa, peak, start, power = table[0, i], table[1, i], table[2, i], table[3, i]
        last = _half_sine_squared(start) + _NEGLIGIBLE_DROP / (2 * kappa)
        length = max((2 * math.asin(math.sqrt(last)) if last < 1 else math.pi) - start, 0.0)
        total = splat(0.0, LANES)
        for node in range(0, len(_NODES), LANES):
            distance = start + length * load(_NODES, node, LANES)
            density = exp(peak - 2 * kappa * _half_sine_squared(distance))
            mass = density * load(_WEIGHTS, node, LANES)
            total += mass * distance * distance if power else mass
        out[i] = length * sum_lanes(total)
