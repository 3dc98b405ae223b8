"""The gamma density."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import POSITIVE
from densitas.families.gamma_powers import GammaFamily, KnownShape
from densitas.families.univariate import power_law_at_zero


class Gamma(GammaFamily):
    """p(x) ∝ x^(shape − 1) exp(−rate · x) for x > 0. u(x) = (ln x, x), η = (shape − 1, −rate).

    `given` takes the shape.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Gamma(shape=2, rate=0.5).natural
    array([ 1. , -0.5])
    """

    rate: Any
    _domains: ClassVar = {"shape": POSITIVE, "rate": POSITIVE}
    _power = 1

    def __init__(self, shape: Data, rate: Data) -> None:
        super().__init__(shape=shape, rate=rate)

    def _rate(self) -> Any:
        return self.rate

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"rate": rate}

    def _log_outside(self, x: Any) -> Any:
        return power_law_at_zero(x, self.shape, np.log(self.rate))

    def _mean(self) -> Any:
        return self.shape / self.rate

    def _variance(self) -> Any:
        return self.shape / self.rate**2

    def _mode(self) -> Any:
        return np.maximum(self.shape - 1, 0) / self.rate


class GammaGivenShape(KnownShape, Gamma, given="shape"):
    """`Gamma.given(shape=...)`."""
