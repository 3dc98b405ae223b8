"""The length of a two-dimensional normal vector."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import POSITIVE
from densitas.families.rates import HazardFamily


class Rayleigh(HazardFamily):
    """p(x) = x/σ² · exp(−x²/2σ²) for x > 0. u(x) = x²/2 and η = −1/σ².

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Rayleigh.fit([6, 8])
    Rayleigh(sigma=5)
    """

    sigma: Any
    _domains: ClassVar = {"sigma": POSITIVE}
    _space = POSITIVE

    def __init__(self, sigma: Data) -> None:
        super().__init__(sigma=sigma)

    def _coordinates(self, x: Any) -> Any:
        return 0.5 * x * x

    def _log_base(self, x: Any) -> Any:
        return np.log(x)

    def _rate(self) -> Any:
        return self.sigma**-2

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"sigma": rate**-0.5}

    def _at_hazard(self, hazard: Any) -> Any:
        return self.sigma * np.sqrt(2 * hazard)

    def _mean(self) -> Any:
        return self.sigma * np.sqrt(np.pi / 2)

    def _variance(self) -> Any:
        return (2 - np.pi / 2) * self.sigma**2

    def _entropy(self) -> Any:
        return 1 + np.log(self.sigma / np.sqrt(2)) + np.euler_gamma / 2

    def _mode(self) -> Any:
        return self.sigma
