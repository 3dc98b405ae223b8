"""The multivariate normal with its mean or its covariance known. The statistics stay the same."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families import matrices as mx
from densitas.families.moments import Moments
from densitas.families.multivariate_normal import MultivariateNormal


class MultivariateNormalGivenCov(MultivariateNormal, given="cov"):
    """u(x) = x and η = cov⁻¹ mu."""

    def _takes_length(self, length: int) -> bool:
        return length == self.cov.shape[-1]

    def _sufficient(self, x: Any) -> Floats:
        return x.copy()

    def _log_base(self, x: Any) -> Any:
        return self._member(mu=np.zeros(x.shape[-1]))._log_density(x)

    def _natural(self) -> Floats:
        return mx.times(mx.inverse(self.cov), self.mu)

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"mu": mx.times(self.cov, eta)}

    def _log_partition(self) -> Any:
        return self._squared_distance(np.zeros(self.dimension)) / 2

    def _expectation(self) -> Floats:
        return self.mu

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return expectation, 0.0 * mx.outer(expectation)

    def _fisher(self) -> Floats:
        return self.cov

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean}


class MultivariateNormalGivenMu(MultivariateNormal, given="mu"):
    """u(x) is the products of the entries of x − mu, and η the precision's entries to match."""

    def _takes_length(self, length: int) -> bool:
        return 2 * length == len(self.mu) * (len(self.mu) + 1)

    def _sufficient(self, x: Any) -> Floats:
        return mx.pack(mx.outer(x - self.mu))

    def _natural(self) -> Floats:
        return super()._natural()[..., self.dimension :]

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"cov": mx.inverse(mx.unpack(-2 * eta, 2))}

    def _log_partition(self) -> Any:
        return mx.log_determinant(self.cov) / 2

    def _expectation(self) -> Floats:
        return mx.pack(self.cov)

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return self.mu + np.zeros_like(expectation[..., :1]), mx.unpack(expectation)

    def _fisher(self) -> Floats:
        return mx.pair_products(self.cov, self.cov)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"cov": moments.spread + mx.outer(moments.offset_from(self.mu))}
