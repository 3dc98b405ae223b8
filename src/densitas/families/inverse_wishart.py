"""Covariance matrices whose inverse has a Wishart density."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families import matrices as mx
from densitas.families.inverse_gamma import InverseGamma
from densitas.families.scatter import ScatterFamily


class InverseWishart(ScatterFamily):
    """A matrix whose inverse is Wishart(`df`, `scale`⁻¹). Data are N × D × D.

    u(X) = ((X⁻¹)ᵢⱼ for i ≤ j, ln |X|).

    Examples
    --------
    >>> import densitas as ds
    >>> ds.InverseWishart(5, [[2, 1], [1, 2]]).mean()
    array([[1. , 0.5],
           [0.5, 1. ]])
    """

    _power = -1

    def _raised(self, matrices: Any) -> Floats:
        return mx.inverse(matrices)

    def _squares(self) -> Floats:
        return self.scale

    def _draw_with_roots(self, rng: np.random.Generator, size: tuple[int, ...]) -> tuple[Any, Any]:
        root = self._factor @ np.linalg.inv(self._draw_root(rng, size).mT)
        return root @ root.mT, root

    def _diagonal(self) -> InverseGamma:
        """The density of each diagonal entry by itself."""
        shape = mx.lift(self.df - self._sides() + 1) / 2
        return InverseGamma._unchecked(shape=shape, scale=mx.diagonal(self.scale) / 2)

    def _mean(self) -> Any:
        self._require(self.df > self._sides() + 1, "mean", "df > D + 1")
        return self.scale / mx.lift(self.df - self._sides() - 1, 2)

    def _second_moments(self, products: Floats, crossed: Floats) -> Floats:
        self._require(self.df > self._sides() + 3, "variance", "df > D + 3")
        spare = mx.lift(self.df - self._sides(), 2)
        return (2 * products + (spare - 1) * crossed) / (spare * (spare - 1) ** 2 * (spare - 3))

    def _variance(self) -> Any:
        return self._second_moments(
            self.scale**2, self.scale**2 + mx.outer(mx.diagonal(self.scale))
        )

    def _covariance(self) -> Any:
        entries = self.scale.reshape(*self.scale.shape[:-2], -1)
        return self._second_moments(mx.outer(entries), self._entry_products())

    def _mode(self) -> Any:
        return self.scale / mx.lift(self.df + self._sides() + 1, 2)
