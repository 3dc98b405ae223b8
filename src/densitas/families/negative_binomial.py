"""Failures before the r-th success, and trials up to the first."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.incomplete import beta_tail
from densitas._compute.polygamma import digamma_gap, trigamma_gap
from densitas._compute.saddle import deviance, log_binomial, split_deviance
from densitas.families.counts import CountFamily
from densitas.families.domains import COUNT, POSITIVE, POSITIVE_PROBABILITY
from densitas.families.matrices import lift, vector
from densitas.families.moments import Block, Moments
from densitas.families.poisson import draw_poisson
from densitas.families.solvers import find_root
from densitas.families.univariate import Discrete


class Waiting(Discrete, CountFamily):
    """`_first` plus the failures before the r-th success. u(x) = x − `_first`, η = ln(1 − p)."""

    r: Any
    p: Any
    _first: ClassVar[float] = 0.0

    @cached_property
    def _q(self) -> Any:
        """1 − p. A caller that knows it to more digits sets it."""
        return 1 - self.p

    def _selected(self, index: Any) -> dict[str, Any]:
        return super()._selected(index) | {"_q": self._over_batch(self._q)[index]}

    def _coordinates(self, x: Any) -> Any:
        return x - self._first if self._first else x

    def _natural(self) -> Floats:
        return vector(np.log1p(-self.p))

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"p": -np.expm1(eta[..., 0])}

    def _log_partition(self) -> Any:
        return -self.r * np.log(self.p)

    def _expectation(self) -> Floats:
        return vector(self.r * self._q / self.p)

    def _fisher(self) -> Floats:
        return lift(self._variance(), 2)

    def _at(self, mean: Any, exposure: Any) -> Self:
        return self._member(p=self.r / (self.r + mean), _q=mean / (self.r + mean))

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"p": self.r / (self.r + moments.mean)}

    def _unit_errors(self) -> dict[str, Any]:
        return {"p": self.p * np.sqrt(self._q / self.r)}

    def _kl(self, other: Self) -> Any:
        return self.r / self.p * split_deviance(self.p, self._q, other.p, other._q)

    def _tail(self, x: Any, upper: bool) -> Any:
        return beta_tail(self.r, x - self._first + 1, self.p, self._q, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        rates = rng.standard_gamma(self.r, size) * self._q / self.p
        return draw_poisson(rng, rates, size) + int(self._first)

    def _mean(self) -> Any:
        return self._first + self.r * self._q / self.p

    def _variance(self) -> Any:
        return self.r * self._q / self.p / self.p

    def _mode(self) -> Any:
        return self._first + np.floor(np.maximum(self.r - 1, 0) * self._q / self.p)


class Geometric(Waiting):
    """The trial, from 1 on, that brings the first success, as in SciPy and NumPy.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Geometric.fit([1, 2, 9])
    Geometric(p=0.25)
    """

    r = _first = 1.0
    _domains: ClassVar = {"p": POSITIVE_PROBABILITY}
    _space = COUNT._replace(text="a whole number of at least 1", low=1.0)

    def __init__(self, p: Data) -> None:
        super().__init__(p=p)

    def _log_density(self, x: Any) -> Any:
        return np.log(self.p) + np.where(x > 1, (x - 1) * np.log1p(-self.p), 0.0)


class NegativeBinomial(Waiting):
    """The failures before the `r`-th success, for any real r > 0: counts wider than Poisson's.

    `NegativeBinomial.given(r=...)` is an exponential family. Without it, `fit` estimates r too.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.NegativeBinomial.given(r=2).fit([0, 5, 13])
    NegativeBinomial(r=2, p=0.25)
    """

    _domains: ClassVar = {"r": POSITIVE, "p": POSITIVE_PROBABILITY}
    _needs = ("r",)
    _degenerate = "their variance is no more than their mean, so ds.Poisson fits them better"

    def __init__(self, r: Data, p: Data) -> None:
        super().__init__(r=r, p=p)

    def _log_base(self, x: Any) -> Any:
        return self._member(p=0.5)._log_density(x) + (self.r + x) * np.log(2)

    def _log_density(self, x: Any) -> Any:
        total = self.r + x
        return np.log(self.r / total) + log_binomial(self.r, x, self.p, self._q, total)

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        x, shares = _tally(block)
        mean = np.sum(shares * x)
        excess = np.sum(shares * np.square(x - mean)) - mean
        if not excess > 1e-12 * mean:
            return {"r": np.nan, "p": np.nan}, {"r": np.nan, "p": np.nan}

        def score(r: Any) -> tuple[Any, ...]:
            """The slope of the profile log likelihood is gain − loss. Each comes with its own."""
            relative = (x - mean) / (mean + r)
            terms = (
                digamma_gap(r) - digamma_gap(x + r),
                trigamma_gap(x + r) / (x + r) - trigamma_gap(r) / r,
                deviance(1.0, (x + r) / (mean + r), relative),
                -relative * relative / (x + r),
            )
            return tuple(np.sum(shares * term) for term in terms)

        def miss(r: Any) -> tuple[Any, Any]:
            gain, gain_slope, loss, loss_slope = score(r)
            return np.log(loss / gain), loss_slope / loss - gain_slope / gain

        r = find_root(miss, mean * mean / excess, 0.0, np.inf)
        _, gain_slope, _, loss_slope = score(r)
        r_error = 1 / np.sqrt(size * (loss_slope - gain_slope))
        mean_error = np.sqrt((mean + mean * mean / r) / size)
        p_error = np.hypot(mean * r_error, r * mean_error) / (r + mean) ** 2
        return {"r": r, "p": r / (r + mean)}, {"r": r_error, "p": p_error}


def _tally(block: Block) -> tuple[Floats, Floats]:
    """The distinct counts, and the share of the rows that has each."""
    if block.x.max() < 4 * len(block.x):
        x, position = np.arange(block.x.max() + 1), block.x.astype(np.int64)
    else:
        x, position = np.unique(block.x, return_inverse=True)
    masses = np.bincount(position, block.masses)
    return x[masses > 0], masses[masses > 0] / masses.sum()
