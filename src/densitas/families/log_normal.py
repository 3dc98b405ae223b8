"""Positive numbers whose logarithm is normal."""

from typing import Any

import numpy as np

from densitas.families.domains import POSITIVE
from densitas.families.gaussian import GaussianFamily, KnownMu, KnownSigma


class LogNormal(GaussianFamily):
    """ln x has mean `mu` and standard deviation `sigma`. u(x) = (ln x, ln² x).

    `given` takes either parameter.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.LogNormal.fit([0.5, 2])
    LogNormal(mu=0, sigma=0.6931472)
    """

    _space = POSITIVE

    def _forward(self, x: Any) -> Any:
        return np.log(x)

    def _backward(self, t: Any) -> Any:
        return np.exp(t)

    def _log_slope(self, t: Any) -> Any:
        return -t

    def _mean(self) -> Any:
        return np.exp(self.mu + self.sigma**2 / 2)

    def _variance(self) -> Any:
        return np.expm1(self.sigma**2) * np.square(self._mean())

    def _mode(self) -> Any:
        return np.exp(self.mu - self.sigma**2)


class LogNormalGivenSigma(KnownSigma, LogNormal, given="sigma"):
    """`LogNormal.given(sigma=...)`."""


class LogNormalGivenMu(KnownMu, LogNormal, given="mu"):
    """`LogNormal.given(mu=...)`."""
