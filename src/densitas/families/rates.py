"""Families in which some t(x) has a gamma density of known shape, so only a rate is unknown."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.saddle import deviance
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.matrices import lift, vector
from densitas.families.moments import Moments
from densitas.families.reduction import NONE, SHIFT, SIZE, reduce_columns
from densitas.families.univariate import Univariate


class RateFamily(ExponentialFamily):
    """u(x) = t(x) ~ Gamma(order, rate), so η = −rate and A = −order · ln rate."""

    _rate: Callable[[], Any]
    _from_rate: Callable[[Any], dict[str, Any]]  # the unknown parameter, a power of the rate
    _gap_kind = NONE
    _length = 1

    def _order(self) -> Any:
        return 1.0

    def _sufficient(self, x: Any) -> Floats:
        return self._coordinates(x)[..., None].copy()

    def _natural(self) -> Floats:
        return vector(-self._rate())

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return self._from_rate(np.where(eta[..., 0] < 0, -eta[..., 0], np.nan))

    def _log_partition(self) -> Any:
        return -self._order() * np.log(self._rate())

    def _expectation(self) -> Floats:
        return vector(self._order() / self._rate())

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return np.where(expectation > 0, expectation, np.nan)[..., 0], 0.0 * expectation[..., 0]

    def _fisher(self) -> Floats:
        return lift(self._order() / np.square(self._rate()), 2)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return self._from_rate(self._order() / moments.mean)

    def _fit_rows(self, x: Floats) -> Self | None:
        """Straight from the sums: so little is computed that building `Moments` would show."""
        sums = reduce_columns(NONE, self._coordinates(x), None)
        rate = self._order() * (size := sums[SIZE]) / sums[SHIFT]
        return self._member_if_valid(self._from_rate(rate), sample_size=size)

    def _fit_weighted_rows(self, x: Floats, weights: Floats) -> Self | None:
        sums = reduce_columns(NONE, self._coordinates(x), weights)
        rate = self._order() * (mass := sums[SIZE]) / sums[SHIFT]
        size = mass * mass / reduce_columns(NONE, weights, weights)[SHIFT]
        return self._member_if_valid(self._from_rate(rate), sample_size=size)

    def _unit_errors(self) -> dict[str, Any]:
        ((name, at_two),) = self._from_rate(2.0).items()
        power = np.abs(np.log2(at_two))
        return {name: power * getattr(self, name) / np.sqrt(self._order())}


class HazardFamily(Univariate, RateFamily):
    """t(x) increases from 0, and sf(x) = exp(−rate · t(x)). Then h(x) is the slope of t."""

    _degenerate = "they all lie at the lower end of the support"

    @abstractmethod
    def _at_hazard(self, hazard: Any) -> Any:
        """The inverse of `_hazard`."""

    def _hazard(self, x: Any) -> Any:
        return self._rate() * self._coordinates(x)

    def _log_hazard_slope(self, x: Any) -> Any:
        return self._log_base(x) + np.log(self._rate())

    def _log_density(self, x: Any) -> Any:
        return self._log_hazard_slope(x) - self._hazard(x)

    def _kl(self, other: Self) -> Any:
        return deviance(1.0, other._rate() / self._rate())

    def _tail(self, x: Any, upper: bool) -> Any:
        return np.exp(-self._hazard(x)) if upper else -np.expm1(-self._hazard(x))

    def _quantile(self, q: Any, upper: bool) -> Any:
        return self._at_hazard(-np.log(q) if upper else -np.log1p(-q))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self._at_hazard(rng.standard_exponential(size))
