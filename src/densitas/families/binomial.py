"""Successes in n trials."""

from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.incomplete import beta_tail
from densitas._compute.saddle import log_binomial, split_deviance
from densitas.families.counts import CountFamily
from densitas.families.discrete import Discrete
from densitas.families.domains import COUNT, PROBABILITY, Domain
from densitas.families.matrices import lift, vector
from densitas.families.moments import Moments


class Binomial(Discrete, CountFamily):
    """The number of successes in `n` trials that each succeed with probability `p`.

    u(x) = x and η = ln(p / (1 − p)). Fit it with `Binomial.given(n=...)`, or with `trials=`.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Binomial.given(n=10).fit([2, 3, 7])
    Binomial(n=10, p=0.4)
    """

    n: Any
    p: Any
    _domains: ClassVar = {"n": COUNT, "p": PROBABILITY}
    _needs: ClassVar[tuple[str, ...]] = ("n",)
    _exposure_name = "trials"

    def __init__(self, n: Data, p: Data) -> None:
        super().__init__(n=n, p=p)

    @property
    def _space(self) -> Domain:  # type: ignore[override]
        if not hasattr(self, "n"):
            return COUNT
        return Domain("a whole number from 0 to n", 0.0, self.n, True)

    def _allows(self, x: Any, exposure: Any) -> Any:
        return x <= exposure

    def _log_base(self, x: Any) -> Any:
        return log_binomial(x, self.n - x, 0.5, 0.5, self.n) + self.n * np.log(2)

    def _natural(self) -> Floats:
        return vector(np.log(self.p) - np.log1p(-self.p))

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"p": np.exp(-np.logaddexp(0.0, -eta[..., 0]))}

    def _log_partition(self) -> Any:
        return -self.n * np.log1p(-self.p)

    def _expectation(self) -> Floats:
        return vector(self._mean())

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return super()._mean_and_gap(expectation / self.n)

    def _fisher(self) -> Floats:
        return lift(self._variance(), 2)

    def _row_size(self) -> Any:
        return self.n

    def _at(self, mean: Any, exposure: Any) -> Self:
        return self._unchecked(n=exposure, p=np.minimum(mean, 1.0))

    def _solve(self, moments: Moments) -> dict[str, Any]:
        # Weighted sums of successes and of trials round differently, but χ past 1 is no member.
        return {"p": np.where(moments.mean < 1 + 1e-12, np.minimum(moments.mean, 1.0), np.nan)[()]}

    def _unit_errors(self) -> dict[str, Any]:
        return {"p": np.sqrt(self.p * (1 - self.p))}

    def _kl(self, other: Self) -> Any:
        return self.n * split_deviance(self.p, 1 - self.p, other.p, 1 - other.p)

    def _log_density(self, x: Any) -> Any:
        return log_binomial(x, self.n - x, self.p, 1 - self.p, self.n)

    def _tail(self, x: Any, upper: bool) -> Any:
        return beta_tail(x + 1, self.n - x, self.p, 1 - self.p, not upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return rng.binomial(np.int64(self.n), self.p, size)

    def _mean(self) -> Any:
        return self.n * self.p

    def _variance(self) -> Any:
        return self.n * self.p * (1 - self.p)

    def _mode(self) -> Any:
        return np.minimum(np.floor((self.n + 1) * self.p), self.n)
