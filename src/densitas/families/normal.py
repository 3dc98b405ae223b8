"""The normal density."""

from typing import Any

from densitas.families.gaussian import GaussianFamily, KnownMu, KnownSigma


class Normal(GaussianFamily):
    """Mean `mu` and standard deviation `sigma`. u(x) = (x, x²) and η = (mu/σ², −1/2σ²).

    `given` takes either parameter.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Normal.fit([1.7e9 - 1, 1.7e9 + 1])
    Normal(mu=1.7e+09, sigma=1)
    """

    def _forward(self, x: Any) -> Any:
        return x

    def _backward(self, t: Any) -> Any:
        return t

    def _log_slope(self, t: Any) -> Any:
        return 0.0

    def _mean(self) -> Any:
        return self.mu

    def _variance(self) -> Any:
        return self.sigma**2

    def _mode(self) -> Any:
        return self.mu


class NormalGivenSigma(KnownSigma, Normal, given="sigma"):
    """`Normal.given(sigma=...)`."""


class NormalGivenMu(KnownMu, Normal, given="mu"):
    """`Normal.given(mu=...)`."""
