"""Normal vectors with independent columns. Fitting, logpdf and draws take O(D) for each row."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import LOG_2PI
from densitas.core.columns import other_positions
from densitas.families import matrices as mx
from densitas.families.domains import POSITIVE_VECTOR, VECTOR
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.moments import Moments
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.normal import Normal


class DiagonalNormal(MultivariateNormal):
    """A mean `mu` and a standard deviation `sigma` for each column. u(x) is x, then each xᵢ².

    Examples
    --------
    >>> import densitas as ds
    >>> ds.DiagonalNormal.fit([[0, 10], [2, 30]])
    DiagonalNormal(mu=[1, 20], sigma=[1, 10])
    """

    sigma: Any
    _domains: ClassVar = {"mu": VECTOR, "sigma": POSITIVE_VECTOR}
    _degenerate = "there is only 1 sample, or a column is constant"
    _divergence, _moments = ExponentialFamily._divergence, ExponentialFamily._moments

    def __init__(self, mu: Data, sigma: Data) -> None:
        super(MultivariateNormal, self).__init__(mu=mu, sigma=sigma)

    @cached_property
    def _each(self) -> Normal:
        return Normal._unchecked(mu=self.mu, sigma=self.sigma)

    @property
    def cov(self) -> Floats:
        return mx.diagonal_matrix(self._variance())

    def _takes_length(self, length: int) -> bool:
        return length % 2 == 0

    def _sufficient(self, x: Any) -> Floats:
        return np.concatenate([x, x * x], axis=-1)

    def _natural(self) -> Floats:
        return self._joined(self.mu / self._variance(), -0.5 / self._variance())

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return Normal._whole._blank._from_natural(mx.vector(*np.split(eta, 2, axis=-1)))

    def _expectation(self) -> Floats:
        return self._joined(self.mu, self.mu**2 + self._variance())

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        mean, second = np.split(expectation, 2, axis=-1)
        return mean, second - mean * mean

    def _fisher(self) -> Floats:
        each = self._each._fisher()
        return mx.blocks(
            *(mx.diagonal_matrix(each[..., i, j]) for i, j in ((0, 0), (0, 1), (1, 1)))
        )

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean, "sigma": np.sqrt(moments.spread)}

    def _unit_errors(self) -> dict[str, Any]:
        return self._each._unit_errors()

    def _kl(self, other: Any) -> Any:
        if isinstance(other, DiagonalNormal):
            return self._each._kl(other._each).sum(axis=-1)
        return super()._kl(other)

    @cached_property
    def _peak(self) -> Any:
        return -(np.log(self._variance()) + LOG_2PI).sum(axis=-1) / 2

    def _squared_distance(self, x: Any) -> Any:
        z = (x - self.mu) * (1 / self._each.sigma)
        return np.square(z, out=z) @ np.ones(self.dimension)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self._each._draw(rng, (*size, self.dimension))

    def _variance(self) -> Any:
        return self._each.variance()

    def _marginal(self, positions: list[int]) -> Any:
        if len(positions) == 1:
            return self._one_column(self._each, positions)
        return self._kept(DiagonalNormal(**self._each[..., positions].parameters), positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        return self._marginal(other_positions(self.dimension, positions))
