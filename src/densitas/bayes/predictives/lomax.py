"""Lomax and its relatives: waiting times whose rate has a gamma density."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import POSITIVE, REAL
from densitas.families.exponential import Exponential
from densitas.families.pareto import Pareto
from densitas.families.rates import HazardFamily
from densitas.families.univariate import Symmetric, Univariate, power_law_at_zero
from densitas.families.weibull import Weibull


class UncertainHazard(Univariate):
    """sf(x) = (1 + H(x))^−shape, for the cumulative hazard H of the density `_unit`."""

    shape: Any
    scale: Any
    _unit: HazardFamily

    @property
    def _space(self) -> Any:  # type: ignore[override]
        return self._unit._space

    def _log_density(self, x: Any) -> Any:
        start = np.log(self.shape) + self._unit._log_hazard_slope(x)
        return start - (self.shape + 1) * np.log1p(self._unit._hazard(x))

    def _tail(self, x: Any, upper: bool) -> Any:
        log_tail = -self.shape * np.log1p(self._unit._hazard(x))
        return np.exp(log_tail) if upper else -np.expm1(log_tail)

    def _quantile(self, q: Any, upper: bool) -> Any:
        return self._unit._at_hazard(np.expm1(-(np.log(q) if upper else np.log1p(-q)) / self.shape))

    def _mode(self) -> Any:
        return self._unit._mode()


class Lomax(UncertainHazard):
    """sf(x) = (1 + x / scale)^−shape for x ≥ 0: the exponential's predictive.

    Examples
    --------
    >>> import densitas as ds
    >>> print(ds.Lomax(shape=3, scale=4).mean())
    2.0
    """

    _domains: ClassVar = {"shape": POSITIVE, "scale": POSITIVE}

    def __init__(self, shape: Data, scale: Data) -> None:
        super().__init__(shape=shape, scale=scale)

    @cached_property
    def _unit(self) -> HazardFamily:  # type: ignore[override]
        return Exponential._unchecked(rate=1 / self.scale)

    def _mean(self) -> Any:
        return self.scale / np.maximum(self.shape - 1, 0)

    def _variance(self) -> Any:
        return np.square(self._mean()) * self.shape / np.maximum(self.shape - 2, 0)

    def _entropy(self) -> Any:
        return 1 + 1 / self.shape + np.log(self.scale / self.shape)


class Burr(UncertainHazard):
    """sf(x) = (1 + (x / scale)^power)^−shape, Burr's type XII: the Weibull's predictive."""

    power: Any
    _domains: ClassVar = {"shape": POSITIVE, "power": POSITIVE, "scale": POSITIVE}

    def __init__(self, shape: Data, power: Data, scale: Data) -> None:
        super().__init__(shape=shape, power=power, scale=scale)

    @cached_property
    def _unit(self) -> HazardFamily:  # type: ignore[override]
        return Weibull._unchecked(shape=self.power, scale=self.scale)

    def _log_outside(self, x: Any) -> Any:
        return power_law_at_zero(x, self.power, np.log(self.shape / self.scale))

    def _moment(self, order: int) -> Any:
        from scipy.special import gamma, poch

        step = order / self.power
        finite = self.scale**order * gamma(1 + step) * poch(self.shape, -step)
        return np.where(self.shape > step, finite, np.inf)

    def _mean(self) -> Any:
        return self._moment(1)

    def _variance(self) -> Any:
        return np.where(np.isinf(self._moment(2)), np.inf, self._moment(2) - self._moment(1) ** 2)

    def _mode(self) -> Any:
        return self._unit._at_hazard(np.maximum(self.power - 1, 0) / (self.shape * self.power + 1))


class LogLomax(UncertainHazard):
    """ln(x / minimum) is `Lomax(shape, scale)`. It is Pareto's predictive, of infinite mean."""

    minimum: Any
    _domains: ClassVar = {"shape": POSITIVE, "scale": POSITIVE, "minimum": POSITIVE}

    def __init__(self, shape: Data, scale: Data, minimum: Data) -> None:
        super().__init__(shape=shape, scale=scale, minimum=minimum)

    @cached_property
    def _unit(self) -> HazardFamily:  # type: ignore[override]
        return Pareto._unchecked(shape=1 / self.scale, minimum=self.minimum)

    def _mean(self) -> Any:
        return np.inf

    def _variance(self) -> Any:
        return np.inf

    def _entropy(self) -> Any:
        log = Lomax._unchecked(shape=self.shape, scale=self.scale)
        return log._entropy() + log._mean() + np.log(self.minimum)


class DoubleLomax(Symmetric):
    """|x − location| is `Lomax(shape, scale)`, on either side alike: Laplace's predictive."""

    shape: Any
    location: Any
    scale: Any
    _domains: ClassVar = {"shape": POSITIVE, "location": REAL, "scale": POSITIVE}

    def __init__(self, shape: Data, location: Data, scale: Data) -> None:
        super().__init__(shape=shape, location=location, scale=scale)

    @cached_property
    def _side(self) -> Lomax:
        return Lomax._unchecked(shape=self.shape, scale=self.scale)

    def _log_density(self, x: Any) -> Any:
        return self._side._log_density(np.abs(x - self.location)) - np.log(2)

    def _centre(self) -> Any:
        return self.location

    def _beyond(self, distance: Any) -> Any:
        return self._side._tail(distance, upper=True) / 2

    def _distance(self, share: Any) -> Any:
        return self._side._quantile(2 * share, upper=True)

    def _mean(self) -> Any:
        self._require(self.shape > 1, "mean", "shape > 1")
        return self.location

    def _variance(self) -> Any:
        return self._side._variance() + np.square(self._side._mean())

    def _entropy(self) -> Any:
        return self._side._entropy() + np.log(2)
