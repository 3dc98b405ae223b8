"""Scatter matrices of normal vectors."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families import matrices as mx
from densitas.families.scatter import ScatterFamily


class Wishart(ScatterFamily):
    """Σ zzᵀ over `df` vectors z ~ N(0, `scale`), for any real df > D − 1. Data are N × D × D.

    u(X) = (Xᵢⱼ for i ≤ j, ln |X|).

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Wishart(3, [[2, 1], [1, 2]]).mean()
    array([[6., 3.],
           [3., 6.]])
    """

    _power = 1

    def _raised(self, matrices: Any) -> Floats:
        return matrices

    def _squares(self) -> Floats:
        return mx.inverse(self.scale)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        root = self._factor @ self._draw_root(rng, size)
        return root @ root.mT

    def _draw_with_roots(self, rng: np.random.Generator, size: tuple[int, ...]) -> tuple[Any, Any]:
        standard = self._draw_root(rng, size)
        root = self._factor @ standard
        return root @ root.mT, (np.linalg.inv(standard) @ mx.whitener(self.scale)).mT

    def _mean(self) -> Any:
        return self._centre()

    def _variance(self) -> Any:
        return mx.lift(self.df, 2) * (self.scale**2 + mx.outer(mx.diagonal(self.scale)))

    def _covariance(self) -> Any:
        return mx.lift(self.df, 2) * self._entry_products()

    def _mode(self) -> Any:
        self._require(self.df > self._sides() + 1, "mode", "df > D + 1")
        return mx.lift(self.df - self._sides() - 1, 2) * self.scale
