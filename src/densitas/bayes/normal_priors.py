"""Joint priors for a normal's mean and spread. Given the spread, the mean is worth `kappa` rows."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.bayes.predictives.student import StudentT
from densitas.families.distribution import Distribution
from densitas.families.domains import POSITIVE, REAL, VECTOR
from densitas.families.gamma import Gamma
from densitas.families.gamma_powers import GammaFamily
from densitas.families.inverse_gamma import InverseGamma
from densitas.families.labels import Labels, as_labels
from densitas.families.matrices import symmetric, vector
from densitas.families.naming import by_name, split_names
from densitas.families.normal import Normal


class NormalAndSpread(Distribution):
    """A density of rows (mean, spread), where the spread is a precision or a variance."""

    mu: Any
    kappa: Any
    shape: Any
    labels: Labels | None = None  # of the data's columns, if the batch has a density for each
    dimension = 2
    _event_shape = (2,)
    _space = VECTOR._replace(condition=lambda x: x[..., 1] > 0)
    _spread_kind: ClassVar[type[GammaFamily]]

    def __init__(self, **values: Data) -> None:
        found = (split_names(value, 1, key)[0] for key, value in values.items())
        if names := next(filter(None, found), None):
            self.labels = as_labels(list(names))
            values = {
                key: by_name(value, 1, names, f"{self._name()}'s {key}")
                for key, value in values.items()
            }
        super().__init__(**values)

    @cached_property
    def _spread(self) -> Any:
        kind = self._spread_kind
        return kind._unchecked(**{name: getattr(self, name) for name in kind._domains})

    def _mean_given(self, spread: Any) -> Normal:
        precision = self._spread._coordinates(spread)
        return Normal._unchecked(mu=self.mu, sigma=(self.kappa * precision) ** -0.5)

    def _mean_alone(self) -> StudentT:
        sigma = np.sqrt(self._spread._rate() / (self.shape * self.kappa))
        return StudentT._unchecked(df=2 * self.shape, mu=self.mu, sigma=sigma)

    def _marginal(self, positions: list[int]) -> Any:
        if len(positions) > 1:
            return super()._marginal(positions)
        return self._kept(
            self._spread._labelled(shape=self._over_batch(self.shape))
            if positions[0]
            else self._mean_alone(),
            positions,
        )

    def _condition(self, positions: list[int], values: Floats) -> Any:
        if positions[0]:
            return self._kept(self._mean_given(POSITIVE.read(values[0], "The spread")), [0])
        rate = self._spread._rate() + self.kappa * np.square(values[0] - self.mu) / 2
        return self._kept(type(self._spread)(self.shape + 0.5, rate), [1])

    def _support(self) -> Floats:
        return np.array([super()._support()[0], [0.0, np.inf]])

    def _log_density(self, x: Any) -> Any:
        mean, spread = x[..., 0], x[..., 1]
        return self._spread._log_density(spread) + self._mean_given(spread)._log_density(mean)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        spread = np.clip(self._spread._draw(rng, size), 1e-300, 1e300)
        return vector(self._mean_given(spread)._draw(rng, size), spread)

    def _mean(self) -> Any:
        return vector(self._mean_alone()._mean(), self._spread._mean())

    def _covariance(self) -> Any:
        return symmetric(self._mean_alone()._variance(), 0.0, self._spread._variance())

    def _entropy(self) -> Any:
        at_one = self._mean_given(1.0)._entropy()
        return self._spread._entropy() + at_one - self._spread._power * self._spread._mean_log() / 2

    def _mode(self) -> Any:
        return vector(self.mu, self._spread._labelled(shape=self.shape + 0.5)._mode())

    def _extent(self) -> Floats:
        self._require_single("draw a grid")
        return np.concatenate([self._mean_alone()._extent(), self._spread._extent()])


class NormalGamma(NormalAndSpread):
    """precision ~ `Gamma(shape, rate)`, and the mean is normal about `mu` with kappa times that.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.NormalGamma(mu=0, kappa=1, shape=2, rate=8).marginal("mu")
    StudentT(df=4, mu=0, sigma=2)
    """

    rate: Any
    columns = ("mu", "precision")
    _domains: ClassVar = {"mu": REAL, "kappa": POSITIVE, "shape": POSITIVE, "rate": POSITIVE}
    _spread_kind = Gamma

    def __init__(self, mu: Data, kappa: Data, shape: Data, rate: Data) -> None:
        super().__init__(mu=mu, kappa=kappa, shape=shape, rate=rate)


class NormalInverseGamma(NormalAndSpread):
    """variance ~ `InverseGamma(shape, scale)`, and the mean is normal with that over `kappa`."""

    scale: Any
    columns = ("mu", "variance")
    _domains: ClassVar = {"mu": REAL, "kappa": POSITIVE, "shape": POSITIVE, "scale": POSITIVE}
    _spread_kind = InverseGamma

    def __init__(self, mu: Data, kappa: Data, shape: Data, scale: Data) -> None:
        super().__init__(mu=mu, kappa=kappa, shape=shape, scale=scale)
