"""Families in which x or 1/x has a gamma density: what Gamma and InverseGamma share."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.incomplete import LARGE_SHAPE, gamma_tail
from densitas._compute.polygamma import digamma_gap, invert_digamma_gap, trigamma, trigamma_gap
from densitas._compute.saddle import deviance, stirling_rest
from densitas.families.domains import POSITIVE
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.matrices import symmetric, vector
from densitas.families.moments import Moments
from densitas.families.rates import RateFamily
from densitas.families.reduction import LOGARITHM
from densitas.families.univariate import Univariate


class GammaFamily(Univariate, ExponentialFamily):
    """t = x^power ~ Gamma(shape, rate) for a power of ±1. u = (ln x, t)."""

    shape: Any
    _power: ClassVar[int]
    _space = POSITIVE
    _gap_kind = LOGARITHM
    _length = 2

    @abstractmethod
    def _rate(self) -> Any: ...

    @abstractmethod
    def _from_rate(self, rate: Any) -> dict[str, Any]: ...

    def _sufficient(self, x: Any) -> Floats:
        return vector(np.log(x), self._coordinates(x))

    def _natural(self) -> Floats:
        return vector(self._power * self.shape - 1, -self._rate())

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"shape": self._power * (eta[..., 0] + 1), **self._from_rate(-eta[..., 1])}

    def _log_partition(self) -> Any:
        return self.shape * (np.log(self.shape / self._rate()) - 1) - log_peak(self.shape)

    def _mean_log(self) -> Any:
        return self._power * (np.log(self.shape / self._rate()) - digamma_gap(self.shape))

    def _expectation(self) -> Floats:
        return vector(self._mean_log(), self.shape / self._rate())

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        mean = expectation[..., 1]
        return mean, np.log(mean) - self._power * expectation[..., 0]

    def _own_mean_and_gap(self) -> tuple[Any, Any]:
        return self.shape / self._rate(), digamma_gap(self.shape)

    def _fisher(self) -> Floats:
        rate = self._rate()
        return symmetric(trigamma(self.shape), self._power / rate, self.shape / rate**2)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        shape = invert_digamma_gap(moments.spread)
        return {"shape": shape, **self._from_rate(shape / moments.mean)}

    def _unit_errors(self) -> dict[str, Any]:
        gap = trigamma_gap(self.shape)
        rate_error = self._rate() * np.sqrt(trigamma(self.shape) / gap)
        return {"shape": np.sqrt(self.shape / gap), **self._from_rate(rate_error)}

    def _kl(self, other: Self) -> Any:
        apart = deviance(other.shape, self.shape * (other._rate() / self._rate()))
        return shape_divergence(self.shape, other.shape) + apart

    @cached_property
    def _peak(self) -> Any:
        return log_peak(self.shape)

    def _log_density(self, x: Any) -> Any:
        return self._peak - deviance(self.shape, self._rate() * self._coordinates(x)) - np.log(x)

    def _tail(self, x: Any, upper: bool) -> Any:
        return gamma_tail(
            self.shape, self._rate() * self._coordinates(x), upper == (self._power > 0)
        )

    def _rough_quantile(self, q: Any, upper: bool) -> Any:
        from scipy.special import gammainccinv, gammaincinv

        invert = gammainccinv if upper == (self._power > 0) else gammaincinv
        return self._coordinates(invert(self.shape, q) / self._rate())

    def _quantile(self, q: Any, upper: bool) -> Any:
        if not np.count_nonzero(self.shape >= LARGE_SHAPE):
            return self._rough_quantile(q, upper)
        return super()._quantile(q, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self._coordinates(rng.standard_gamma(self.shape, size) / self._rate())

    def _entropy(self) -> Any:
        return self.shape * digamma_gap(self.shape) - self._peak + self._mean_log()


class KnownShape(RateFamily, GammaFamily):
    """u = t and η = −rate."""

    _own_mean_and_gap = ExponentialFamily._own_mean_and_gap

    def _order(self) -> Any:
        return self.shape

    def _log_base(self, x: Any) -> Any:
        from scipy.special import gammaln

        return (self._power * self.shape - 1) * np.log(x) - gammaln(self.shape)


def log_peak(shape: Any) -> Any:
    """a ln a − a − ln Γ(a): the log density of ln x at its peak."""
    return np.log(shape) - stirling_rest(shape)


def shape_divergence(shape: Any, other: Any) -> Any:
    """KL between two gamma densities of one mean."""
    return (other - shape) * digamma_gap(shape) + (log_peak(shape) - log_peak(other))


def draw_log_gammas(rng: np.random.Generator, shape: Any, size: tuple[int, ...]) -> Floats:
    """Logarithms of draws at rate 1. For a small shape the draws themselves underflow."""
    return np.log(rng.standard_gamma(shape + 1, size)) - rng.standard_exponential(size) / shape
