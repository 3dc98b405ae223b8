"""A power-law tail above a minimum."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas._compute.saddle import deviance
from densitas.families.domains import POSITIVE, Domain
from densitas.families.moments import Block
from densitas.families.rates import HazardFamily


class Pareto(HazardFamily):
    """sf(x) = (minimum / x)^shape for x ≥ minimum. u(x) = ln(x / minimum) and η = −shape.

    `Pareto.given(minimum=...)` is an exponential family. Without it, `fit` takes the least row.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Pareto.fit([2, 4, 8])
    Pareto(shape=1.442695, minimum=2)
    """

    shape: Any
    minimum: Any
    _domains: ClassVar = {"shape": POSITIVE, "minimum": POSITIVE}
    _needs = ("minimum",)
    _degenerate = "there is only 1 sample, or all the rows equal the minimum"

    def __init__(self, shape: Data, minimum: Data) -> None:
        super().__init__(shape=shape, minimum=minimum)

    @property
    def _space(self) -> Domain:  # type: ignore[override]
        return Domain("at least the minimum", self.minimum) if "minimum" in vars(self) else POSITIVE

    def _coordinates(self, x: Any) -> Any:
        return np.log1p((x - self.minimum) / self.minimum)

    def _log_base(self, x: Any) -> Any:
        return -np.log(x)

    def _rate(self) -> Any:
        return self.shape

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"shape": rate}

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        minimum = block.x[block.x.argmin()]
        shape = size / block.total_of(self._unchecked(minimum=minimum)._coordinates)
        errors = {"shape": shape / size**0.5, "minimum": minimum / (shape * size)}
        return {"shape": shape, "minimum": minimum}, errors

    def _shares_family(self, other: Any) -> bool:
        return isinstance(other, Pareto)

    def _kl(self, other: Any) -> Any:
        within = deviance(1.0, other.shape / self.shape) + other._hazard(self.minimum)
        return np.where(self.minimum >= other.minimum, within, np.inf)

    def _at_hazard(self, hazard: Any) -> Any:
        return self.minimum * np.exp(hazard / self.shape)

    def _mean(self) -> Any:
        return self.minimum * self.shape / np.maximum(self.shape - 1, 0)

    def _variance(self) -> Any:
        return np.square(self._mean()) / (self.shape * np.maximum(self.shape - 2, 0))

    def _entropy(self) -> Any:
        return 1 + 1 / self.shape + np.log(self.minimum / self.shape)

    def _mode(self) -> Any:
        return self.minimum
