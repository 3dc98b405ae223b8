"""Waiting for successes: what Geometric and NegativeBinomial share."""

from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.incomplete import beta_tail
from densitas._compute.saddle import split_deviance
from densitas.families.counts import CountFamily
from densitas.families.discrete import Discrete
from densitas.families.matrices import lift, vector
from densitas.families.moments import Moments
from densitas.families.poisson import draw_poisson


class Waiting(Discrete, CountFamily):
    """`_first` plus the failures before the r-th success. u(x) = x − `_first`, η = ln(1 − p)."""

    r: Any
    p: Any
    _q: Any = None  # 1 − p, where it is known to more digits than p shows
    _first: ClassVar[float] = 0.0

    @property
    def _complement(self) -> Any:
        return 1 - self.p if self._q is None else self._q

    def _selected(self, index: Any) -> dict[str, Any]:
        return super()._selected(index) | {"_q": self._over_batch(self._complement)[index]}

    def _coordinates(self, x: Any) -> Any:
        return x - self._first if self._first else x

    def _natural(self) -> Floats:
        return vector(np.log1p(-self.p))

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"p": -np.expm1(eta[..., 0])}

    def _log_partition(self) -> Any:
        return -self.r * np.log(self.p)

    def _expectation(self) -> Floats:
        return vector(self.r * self._complement / self.p)

    def _fisher(self) -> Floats:
        return lift(self._variance(), 2)

    def _at(self, mean: Any, exposure: Any) -> Self:
        return self._member(p=self.r / (self.r + mean), _q=mean / (self.r + mean))

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"p": self.r / (self.r + moments.mean)}

    def _unit_errors(self) -> dict[str, Any]:
        return {"p": self.p * np.sqrt(self._complement / self.r)}

    def _kl(self, other: Self) -> Any:
        per_trial = split_deviance(self.p, self._complement, other.p, other._complement)
        return self.r / self.p * per_trial

    def _tail(self, x: Any, upper: bool) -> Any:
        return beta_tail(self.r, x - self._first + 1, self.p, self._complement, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        rates = rng.standard_gamma(self.r, size) * self._complement / self.p
        return draw_poisson(rng, rates, size) + int(self._first)

    def _mean(self) -> Any:
        return self._first + self.r * self._complement / self.p

    def _variance(self) -> Any:
        return self.r * self._complement / self.p / self.p

    def _mode(self) -> Any:
        return self._first + np.floor(np.maximum(self.r - 1, 0) * self._complement / self.p)
