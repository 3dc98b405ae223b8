"""Positive numbers whose reciprocal has a gamma density."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import POSITIVE
from densitas.families.gamma_powers import GammaFamily, KnownShape


class InverseGamma(GammaFamily):
    """p(x) ∝ x^(−shape − 1) exp(−scale / x). u(x) = (ln x, 1/x) and η = (−shape − 1, −scale).

    `given` takes the shape.

    Examples
    --------
    >>> import densitas as ds
    >>> print(ds.InverseGamma(shape=3, scale=4).mean())
    2.0
    """

    scale: Any
    _domains: ClassVar = {"shape": POSITIVE, "scale": POSITIVE}
    _power = -1

    def __init__(self, shape: Data, scale: Data) -> None:
        super().__init__(shape=shape, scale=scale)

    def _coordinates(self, x: Any) -> Any:
        return 1 / x

    def _rate(self) -> Any:
        return self.scale

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"scale": rate}

    def _mean(self) -> Any:
        return self.scale / np.maximum(self.shape - 1, 0)

    def _variance(self) -> Any:
        return np.square(self._mean()) / np.maximum(self.shape - 2, 0)

    def _mode(self) -> Any:
        return self.scale / (self.shape + 1)


class InverseGammaGivenShape(KnownShape, InverseGamma, given="shape"):
    """`InverseGamma.given(shape=...)`."""
