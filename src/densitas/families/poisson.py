"""Counts of events that come at a steady rate."""

from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.incomplete import gamma_tail
from densitas._compute.saddle import deviance, stirling_rest
from densitas.families.counts import CountFamily
from densitas.families.discrete import Discrete
from densitas.families.domains import NON_NEGATIVE
from densitas.families.matrices import lift, vector
from densitas.families.moments import Moments


class Poisson(Discrete, CountFamily):
    """The number of events in one unit of exposure, when `rate` are expected.

    u(x) = x and η = ln rate.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Poisson.fit([3, 9], exposure=[1.0, 2.0])
    Poisson(rate=4)
    """

    rate: Any
    _domains: ClassVar = {"rate": NON_NEGATIVE}
    _exposure_name = "exposure"

    def __init__(self, rate: Data) -> None:
        super().__init__(rate=rate)

    def _allows(self, x: Any, exposure: Any) -> Any:
        return (exposure > 0) | (x == 0)

    def _log_base(self, x: Any) -> Any:
        from scipy.special import gammaln

        return -gammaln(x + 1)

    def _natural(self) -> Floats:
        return vector(np.log(self.rate))

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"rate": np.exp(eta[..., 0])}

    def _log_partition(self) -> Any:
        return self.rate

    def _expectation(self) -> Floats:
        return vector(self.rate)

    def _fisher(self) -> Floats:
        return lift(self.rate, 2)

    def _at(self, mean: Any, exposure: Any) -> Self:
        return self._unchecked(rate=mean * exposure)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"rate": moments.mean}

    def _unit_errors(self) -> dict[str, Any]:
        return {"rate": np.sqrt(self.rate)}

    def _kl(self, other: Self) -> Any:
        return deviance(self.rate, other.rate)

    def _log_density(self, x: Any) -> Any:
        return -deviance(x, self.rate) - stirling_rest(x)

    def _tail(self, x: Any, upper: bool) -> Any:
        # Near the largest float SciPy's terms overflow, long after the tail has ended.
        return gamma_tail(np.minimum(x + 1, 1e300 + 2 * self.rate), self.rate, not upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return draw_poisson(rng, self.rate, size)

    def _mean(self) -> Any:
        return self.rate

    def _variance(self) -> Any:
        return self.rate

    def _mode(self) -> Any:
        return np.floor(self.rate)


def draw_poisson(rng: np.random.Generator, rate: Any, size: tuple[int, ...]) -> Any:
    """NumPy's test of a draw loses its digits for a huge rate, where skewness is all that is left.

    Past 1e9 a normal draw, bent by that skewness, is off by less than 1e-9 in probability.
    """
    if not np.count_nonzero(huge := rate > 1e9):
        return rng.poisson(rate, size)
    draws, z = rng.poisson(np.where(huge, 0.0, rate), size), rng.standard_normal(size)
    draws = np.where(huge, np.round(rate + np.sqrt(rate) * z + (z * z - 1) / 6), draws)
    return draws.astype(np.int64) if np.all(draws < 2.0**63) else draws
