"""The time that a drifting random walk takes to reach a level."""

from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import LOG_2PI, deviance
from densitas.families.domains import POSITIVE
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.matrices import lift, symmetric, vector
from densitas.families.moments import Moments
from densitas.families.passage import passage_quantile, passage_tail
from densitas.families.reduction import RECIPROCAL
from densitas.families.univariate import Univariate


class InverseGaussian(Univariate, ExponentialFamily):
    """Mean `mu` and variance mu³/shape. u(x) = (x, 1/x) and η = (−shape/2mu², −shape/2).

    Examples
    --------
    >>> import densitas as ds
    >>> ds.InverseGaussian.fit([1, 3])
    InverseGaussian(mu=2, shape=6)
    """

    mu: Any
    shape: Any
    _domains: ClassVar = {"mu": POSITIVE, "shape": POSITIVE}
    _space = POSITIVE
    _gap_kind = RECIPROCAL
    _length = 2

    def __init__(self, mu: Data, shape: Data) -> None:
        super().__init__(mu=mu, shape=shape)

    def _sufficient(self, x: Any) -> Floats:
        return vector(x, 1 / x)

    def _log_base(self, x: Any) -> Any:
        return -1.5 * np.log(x) - LOG_2PI / 2

    def _natural(self) -> Floats:
        return vector(self.shape / self.mu**2, self.shape) / -2

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"mu": np.sqrt(eta[..., 1] / eta[..., 0]), "shape": -2 * eta[..., 1]}

    def _log_partition(self) -> Any:
        return -self.shape / self.mu - np.log(self.shape) / 2

    def _expectation(self) -> Floats:
        return vector(self.mu, 1 / self.mu + 1 / self.shape)

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return expectation[..., 0], expectation[..., 1] - 1 / expectation[..., 0]

    def _own_mean_and_gap(self) -> tuple[Any, Any]:
        return self.mu, 1 / self.shape

    def _fisher(self) -> Floats:
        return symmetric(self.mu**3, -self.mu, 1 / self.mu + 2 / self.shape) / lift(self.shape, 2)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean, "shape": 1 / moments.spread}

    def _unit_errors(self) -> dict[str, Any]:
        return {"mu": np.sqrt(self._variance()), "shape": np.sqrt(2) * self.shape}

    def _half_square(self, x: Any) -> Any:
        return np.square((x - self.mu) * (1 / self.mu)) * (self.shape / 2 / x)

    def _kl(self, other: Self) -> Any:
        return deviance(1.0, other.shape / self.shape) / 2 + other._half_square(self.mu)

    def _log_density(self, x: Any) -> Any:
        return self._log_base(x) + np.log(self.shape) / 2 - self._half_square(x)

    def _tail(self, x: Any, upper: bool) -> Any:
        return passage_tail(self.shape / self.mu, x / self.mu, (x - self.mu) / self.mu, upper)

    def _quantile(self, q: Any, upper: bool) -> Any:
        return self.mu * passage_quantile(self.shape / self.mu, q, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        """One of the two points that have a drawn χ² (Michael, Schucany and Haas 1976)."""
        half = np.square(rng.standard_normal(size)) * self.mu / (2 * self.shape)
        ratio = 1 + half + np.sqrt(half * (half + 2))
        return self.mu * np.where(rng.random(size) * (1 + ratio) < 1, ratio, 1 / ratio)

    def _mean(self) -> Any:
        return self.mu

    def _variance(self) -> Any:
        return self.mu**2 * (self.mu / self.shape)

    def _entropy(self) -> Any:
        from scipy.special import exp1

        z = 2 * self.shape / self.mu
        fraction = 1 / (z + 1 - 1 / (z + 3 - 4 / (z + 5)))
        mean_log = np.log(self.mu) - np.where(z < 500, np.exp(z) * exp1(z), fraction)
        return (1 + LOG_2PI - np.log(self.shape)) / 2 + 1.5 * mean_log

    def _mode(self) -> Any:
        skew = 1.5 * self.mu / self.shape
        return self.mu / (np.hypot(1, skew) + skew)
