"""Normal vectors with the same spread in every direction."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families import matrices as mx
from densitas.families.diagonal_normal import DiagonalNormal
from densitas.families.domains import POSITIVE, VECTOR
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.moments import Moments
from densitas.families.normal import Normal


class IsotropicNormal(DiagonalNormal):
    """A mean `mu` for each column, and one standard deviation `sigma`. u(x) is x, then ‖x‖².

    Examples
    --------
    >>> import densitas as ds
    >>> ds.IsotropicNormal.fit([[0, 10], [2, 24]])
    IsotropicNormal(mu=[1, 17], sigma=5)
    """

    _domains: ClassVar = {"mu": VECTOR, "sigma": POSITIVE}
    _degenerate = ExponentialFamily._degenerate

    @cached_property
    def _each(self) -> Normal:
        return Normal._unchecked(mu=self.mu, sigma=mx.lift(self.sigma))

    def _pooling(self, sides: int) -> Floats:
        """The matrix that takes a diagonal normal's u to this one's, by adding up the squares."""
        return np.eye(sides + 1)[np.minimum(np.arange(2 * sides), sides)]

    def _takes_length(self, length: int) -> bool:
        return length > 1

    def _sufficient(self, x: Any) -> Floats:
        return np.concatenate([x, mx.lift(np.vecdot(x, x))], axis=-1)

    def _natural(self) -> Floats:
        return super()._natural()[..., : self.dimension + 1]

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        variance = -0.5 / eta[..., -1:]
        return {"mu": eta[..., :-1] * variance, "sigma": np.sqrt(variance[..., 0])}

    def _expectation(self) -> Floats:
        means, squares = np.split(super()._expectation(), 2, axis=-1)
        return np.concatenate([means, mx.lift(squares.sum(axis=-1))], axis=-1)

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        mean = expectation[..., :-1]
        variance = (expectation[..., -1] - np.vecdot(mean, mean)) / mean.shape[-1]
        return mean, np.zeros_like(mean) + mx.lift(variance)

    def _fisher(self) -> Floats:
        return self._pooling(self.dimension).T @ super()._fisher() @ self._pooling(self.dimension)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean, "sigma": np.sqrt(moments.spread.mean(axis=-1))}

    def _unit_errors(self) -> dict[str, Any]:
        return super()._unit_errors() | {"sigma": self.sigma / np.sqrt(2 * self.dimension)}
