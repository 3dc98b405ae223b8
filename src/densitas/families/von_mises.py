"""Angles."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.gauss import gauss_rule
from densitas.families.domains import NON_NEGATIVE, REAL
from densitas.families.matrices import vector
from densitas.families.sphere import SphereFamily, log_area
from densitas.families.univariate import Symmetric

_NODES, _WEIGHTS = gauss_rule(32)
_NEGLIGIBLE_DROP = 36.0  # in nats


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
        """∫ d^power · pdf(mu + d) from `start` on, by Gauss's rule while the density matters."""
        last_drop = (self._drop(start) + _NEGLIGIBLE_DROP) / (2 * self.kappa)
        length = np.maximum(2 * np.arcsin(np.sqrt(np.minimum(last_drop, 1.0))) - start, 0)
        total = 0.0
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            distance = start + length * node
            total = total + weight * distance**power * np.exp(self._peak - self._drop(distance))
        return length * total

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
