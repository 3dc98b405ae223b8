"""Families in which some t(x) is normal: what Normal and LogNormal share."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import LOG_2PI, deviance
from densitas.families.domains import POSITIVE, REAL
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.matrices import lift, symmetric, vector
from densitas.families.moments import Moments
from densitas.families.rates import RateFamily
from densitas.families.reduction import SQUARE
from densitas.families.univariate import Univariate


class GaussianFamily(Univariate, ExponentialFamily):
    """t(x) ~ N(mu, sigma²), with u = (t, t²) and η = (mu/sigma², −1/2sigma²)."""

    mu: Any
    sigma: Any
    _domains: ClassVar = {"mu": REAL, "sigma": POSITIVE}
    _gap_kind = SQUARE
    _length = 2

    def __init__(self, mu: Data, sigma: Data) -> None:
        super().__init__(mu=mu, sigma=sigma)

    @abstractmethod
    def _forward(self, x: Any) -> Any:
        """t(x)."""

    @abstractmethod
    def _backward(self, t: Any) -> Any: ...

    @abstractmethod
    def _log_slope(self, t: Any) -> Any:
        """ln dt/dx. It is linear in t, so that of a total is the total of those."""

    def _coordinates(self, x: Any) -> Any:
        return self._forward(x)

    def _sufficient(self, x: Any) -> Floats:
        return vector(t := self._forward(x), t * t)

    def _log_base(self, x: Any) -> Any:
        return self._log_slope(self._forward(x)) - LOG_2PI / 2

    def _natural(self) -> Floats:
        return vector(self.mu / self.sigma**2, -0.5 / self.sigma**2)

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        variance = -0.5 / eta[..., 1]
        return {"mu": eta[..., 0] * variance, "sigma": np.sqrt(variance)}

    def _log_partition(self) -> Any:
        return np.square(self.mu / self.sigma) / 2 + np.log(self.sigma)

    def _expectation(self) -> Floats:
        return vector(self.mu, self.mu**2 + self.sigma**2)

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return expectation[..., 0], expectation[..., 1] - expectation[..., 0] ** 2

    def _fisher(self) -> Floats:
        variance = self.sigma**2
        return lift(variance, 2) * symmetric(1.0, 2 * self.mu, 4 * self.mu**2 + 2 * variance)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean, "sigma": moments.spread**0.5}

    def _unit_errors(self) -> dict[str, Any]:
        return {"mu": self._over_batch(self.sigma), "sigma": self.sigma / np.sqrt(2)}

    def _kl(self, other: Self) -> Any:
        ratio, excess = self.sigma / other.sigma, (self.sigma - other.sigma) / other.sigma
        spread = deviance(1.0, ratio * ratio, excess * (ratio + 1))
        return (spread + np.square((self.mu - other.mu) / other.sigma)) / 2

    def _log_density(self, x: Any) -> Any:
        t = self._forward(x)
        z = (t - self.mu) * (0.5**0.5 / self.sigma)
        z *= z
        return (self._log_slope(t) - (np.log(self.sigma) + LOG_2PI / 2)) - z

    def _tail(self, x: Any, upper: bool) -> Any:
        from scipy.special import ndtr

        return ndtr((self._forward(x) - self.mu) / (-self.sigma if upper else self.sigma))

    def _quantile(self, q: Any, upper: bool) -> Any:
        from scipy.special import ndtri

        return self._backward(self.mu + ndtri(q) * (-self.sigma if upper else self.sigma))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        draws = rng.standard_normal(size)
        draws *= self.sigma
        return self._backward(np.add(draws, self.mu, out=draws))

    def _entropy(self) -> Any:
        return (1 + LOG_2PI) / 2 + np.log(self.sigma) - self._log_slope(self.mu)


class KnownSigma(GaussianFamily):
    """u = t and η = mu/sigma². The statistics keep the spread all the same, for the evidence."""

    _length = 1

    def _sufficient(self, x: Any) -> Floats:
        return vector(self._forward(x))

    def _log_base(self, x: Any) -> Any:
        return self._member(mu=0.0)._log_density(x)

    def _natural(self) -> Floats:
        return super()._natural()[..., :1]

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"mu": eta[..., 0] * self.sigma**2}

    def _log_partition(self) -> Any:
        return np.square(self.mu / self.sigma) / 2

    def _expectation(self) -> Floats:
        return vector(self.mu)

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return expectation[..., 0], 0.0 * expectation[..., 0]

    def _fisher(self) -> Floats:
        return lift(self.sigma**2, 2)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean}


class KnownMu(RateFamily, GaussianFamily):
    """u = (t − mu)²/2, whose rate is the precision."""

    _degenerate = "they all equal the known centre"

    def _coordinates(self, x: Any) -> Any:
        return np.square(self._forward(x) - self.mu) / 2

    def _order(self) -> Any:
        return 0.5

    def _rate(self) -> Any:
        return self.sigma**-2

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"sigma": rate**-0.5}
