"""Waiting times at a steady rate."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import NON_NEGATIVE, POSITIVE
from densitas.families.rates import HazardFamily


class Exponential(HazardFamily):
    """p(x) = rate · exp(−rate · x) for x ≥ 0. u(x) = x and η = −rate.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Exponential.fit([1, 3, 8])
    Exponential(rate=0.25)
    """

    rate: Any
    _domains: ClassVar = {"rate": POSITIVE}
    _space = NON_NEGATIVE

    def __init__(self, rate: Data) -> None:
        super().__init__(rate=rate)

    def _rate(self) -> Any:
        return self.rate

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"rate": rate}

    def _at_hazard(self, hazard: Any) -> Any:
        return hazard / self.rate

    def _mean(self) -> Any:
        return 1 / self.rate

    def _variance(self) -> Any:
        return self.rate**-2

    def _entropy(self) -> Any:
        return 1 - np.log(self.rate)

    def _mode(self) -> Any:
        return 0.0
