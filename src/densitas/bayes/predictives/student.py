"""Student's t: a normal whose variance is uncertain."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas._compute.polygamma import digamma_gap
from densitas._compute.saddle import LOG_2PI, deviance
from densitas.families.domains import POSITIVE, REAL
from densitas.families.gamma_powers import log_peak
from densitas.families.univariate import Symmetric, Univariate


class StudentT(Symmetric):
    """`mu` plus `sigma` times a t variable with `df` degrees of freedom.

    Examples
    --------
    >>> import densitas as ds
    >>> print(ds.StudentT(df=4, mu=0, sigma=3).variance())
    18.0
    """

    df: Any
    mu: Any
    sigma: Any
    _domains: ClassVar = {"df": POSITIVE, "mu": REAL, "sigma": POSITIVE}

    def __init__(self, df: Data, mu: Data = 0.0, sigma: Data = 1.0) -> None:
        super().__init__(df=df, mu=mu, sigma=sigma)

    @cached_property
    def _peak(self) -> Any:
        return standard_peak(self.df, 1) - np.log(self.sigma)

    def _log_density(self, x: Any) -> Any:
        z = (x - self.mu) * (1 / (self.sigma * np.sqrt(self.df)))
        fall = np.log1p(z * z)
        if np.isinf(fall).any():
            fall = np.where(np.isinf(fall), 2 * np.log(np.abs(z)), fall)
        return self._peak - (self.df + 1) / 2 * fall

    def _centre(self) -> Any:
        return self.mu

    def _beyond(self, distance: Any) -> Any:
        from scipy.special import stdtr

        return stdtr(self.df, -distance / self.sigma)

    def _distance(self, share: Any) -> Any:
        from scipy.special import stdtrit

        return np.abs(stdtrit(self.df, share)) * self.sigma

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self.mu + self.sigma * rng.standard_t(self.df, size)

    def _mean(self) -> Any:
        self._require(self.df > 1, "mean", "df > 1")
        return self.mu

    def _variance(self) -> Any:
        return self.sigma**2 * self.df / np.maximum(self.df - 2, 0)

    def _entropy(self) -> Any:
        return expected_fall(self.df, 1) - self._peak


class LogStudentT(Univariate):
    """ln x is `StudentT(df, mu, sigma)`. It is the log-normal's predictive, of infinite mean."""

    df: Any
    mu: Any
    sigma: Any
    _domains: ClassVar = StudentT._domains
    _space = POSITIVE

    def __init__(self, df: Data, mu: Data = 0.0, sigma: Data = 1.0) -> None:
        super().__init__(df=df, mu=mu, sigma=sigma)

    @cached_property
    def _log(self) -> StudentT:
        return StudentT._unchecked(**self.parameters)

    def _log_density(self, x: Any) -> Any:
        return self._log._log_density(logs := np.log(x)) - logs

    def _tail(self, x: Any, upper: bool) -> Any:
        return self._log._tail(np.log(x), upper)

    def _quantile(self, q: Any, upper: bool) -> Any:
        return np.exp(self._log._quantile(q, upper))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return np.exp(self._log._draw(rng, size))

    def _mean(self) -> Any:
        return np.inf

    def _variance(self) -> Any:
        return np.inf

    def _entropy(self) -> Any:
        return self._log._entropy() + self._log._mean()

    def _mode(self) -> Any:
        """The hump. The density also rises without bound toward 0, however little mass is there."""
        room = (self.df + 1) ** 2 - 4 * self.df * self.sigma**2
        hump = np.exp(self.mu - 2 * self.df * self.sigma**2 / (self.df + 1 + np.sqrt(room)))
        return np.where(room > 0, hump, 0.0)


def standard_peak(df: Any, dimension: int) -> Any:
    """The log density at the centre when the scale is 1, without subtracting two large ln Γ."""
    half, more = df / 2, dimension / 2
    rise = deviance(half + more, half, -more) + (log_peak(half) - log_peak(half + more))
    return rise - more * LOG_2PI


def expected_fall(df: Any, dimension: int) -> Any:
    """How far the log density is below its peak, on average."""
    half, more = df / 2, dimension / 2
    return (half + more) * (np.log1p(more / half) + digamma_gap(half) - digamma_gap(half + more))
