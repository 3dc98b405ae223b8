"""Exponential tails on both sides of a location."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas._compute.partitioning import partition_near
from densitas._compute.saddle import deviance
from densitas.families.domains import POSITIVE, REAL
from densitas.families.moments import Block
from densitas.families.rates import RateFamily
from densitas.families.univariate import Symmetric


class Laplace(Symmetric, RateFamily):
    """p(x) = exp(−|x − location| / scale) / (2 scale). u(x) = |x − location| and η = −1/scale.

    `Laplace.given(location=...)` is an exponential family. Without it, `fit` takes the median.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Laplace.fit([1, 3, 10])
    Laplace(location=3, scale=3)
    """

    location: Any
    scale: Any
    _domains: ClassVar = {"location": REAL, "scale": POSITIVE}
    _needs = ("location",)
    _degenerate = "there is only 1 sample, or all the rows equal the location"

    def __init__(self, location: Data, scale: Data) -> None:
        super().__init__(location=location, scale=scale)

    def _coordinates(self, x: Any) -> Any:
        return np.abs(x - self.location)

    def _log_base(self, x: Any) -> Any:
        return -np.log(2)

    def _rate(self) -> Any:
        return 1 / self.scale

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"scale": 1 / rate}

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        location = _median(block)
        scale = block.total_of(self._unchecked(location=location)._coordinates) / size
        error = scale / size**0.5
        return {"location": location, "scale": scale}, {"location": error, "scale": error}

    def _shares_family(self, other: Any) -> bool:
        return isinstance(other, Laplace)

    def _kl(self, other: Any) -> Any:
        apart, ratio = self._coordinates(other.location) / self.scale, self.scale / other.scale
        return deviance(1.0, ratio) + ratio * (np.expm1(-apart) + apart)

    def _log_density(self, x: Any) -> Any:
        return -np.log(2 * self.scale) - self._coordinates(x) * self._rate()

    def _centre(self) -> Any:
        return self.location

    def _beyond(self, distance: Any) -> Any:
        return 0.5 * np.exp(-distance / self.scale)

    def _distance(self, share: Any) -> Any:
        return -self.scale * np.log(2 * share)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return rng.laplace(self.location, self.scale, size)

    def _variance(self) -> Any:
        return 2 * self.scale**2

    def _entropy(self) -> Any:
        return 1 + np.log(2 * self.scale)


def _median(block: Block) -> Any:
    """The middle of the values that have half of the mass on each side."""
    if block.masses is None:
        x, half = partition_near(block.x, len(block.x) // 2)
        return x[half] if len(block.x) % 2 else x[x[:half].argmax()] / 2 + x[half] / 2
    order = np.argsort(block.x)
    below = np.cumsum(block.masses[order])
    low, high = np.searchsorted(below, below[-1] / 2 * np.array([1 - 1e-13, 1 + 1e-13]))
    return block.x[order[low]] / 2 + block.x[order[high]] / 2
