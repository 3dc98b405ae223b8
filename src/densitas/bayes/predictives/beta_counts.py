"""Counts of trials whose chance of success has a beta density."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import log_binomial
from densitas.bayes.comparison import beta_exceeds
from densitas.families.beta import Beta
from densitas.families.discrete import Discrete
from densitas.families.domains import COUNT, POSITIVE, Domain
from densitas.families.gamma_powers import log_peak
from densitas.families.geometric import Geometric
from densitas.families.matrices import lift
from densitas.families.negative_binomial import NegativeBinomial
from densitas.families.univariate import look_up, tail_table

_MOST_COUNTS, _MOST_LISTED = 2**14, 2**23
_SUMMED = 128
# Past this count the integral's shares underflow, and sf is a pure power of the count.
_FAR_COUNT = 1e240


class BetaCounts(Discrete):
    """Bayes' rule gives the probability: likelihood · prior / posterior, at any one chance p."""

    a: Any
    b: Any

    @cached_property
    def _prior(self) -> Beta:
        return Beta._unchecked(a=self.a, b=self.b)

    @abstractmethod
    def _threshold(self, x: Any) -> Beta:
        """The density of the order statistic that p must pass for the count to cross x."""

    def _log_arrangements(self, successes: Any, failures: Any, trials: Any) -> Any:
        """The log probability of these counts in a fixed number of trials."""
        total = self.a + self.b + trials
        a, b = self.a + successes, self.b + failures
        p, q = a / total, b / total
        peak = log_peak(a) + log_peak(b) - log_peak(total)  # of the posterior
        update = self._prior._log_density_of_logit(p, q) - peak
        return log_binomial(successes, failures, p, q, trials) + update

    def _points_per_task(self) -> int:
        return 2**12


class BetaBinomial(BetaCounts):
    """Successes in `n` trials that share one chance, drawn from `Beta(a, b)`.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.BetaBinomial(n=3, a=1, b=1).pdf([0, 1, 2, 3])
    array([0.25, 0.25, 0.25, 0.25])
    """

    n: Any
    _domains: ClassVar = {"n": COUNT, "a": POSITIVE, "b": POSITIVE}

    def __init__(self, n: Data, a: Data, b: Data) -> None:
        super().__init__(n=n, a=a, b=b)

    @property
    def _space(self) -> Domain:  # type: ignore[override]
        return COUNT._replace(high=self.n)

    def _log_density(self, x: Any) -> Any:
        return self._log_arrangements(x, self.n - x, self.n)

    def _threshold(self, x: Any) -> Beta:
        return Beta._unchecked(a=x + 1, b=np.maximum(self.n - x, 1))

    def _tail(self, x: Any, upper: bool) -> Any:
        if self._tables is not None:
            return look_up(self._tables[upper], x)
        return beta_exceeds(*(self._prior, self._threshold(x))[:: 1 if upper else -1])

    @cached_property
    def _tables(self) -> tuple[Floats, Floats] | None:
        """Both tails at every count, where listing them is cheaper than an integral for each."""
        counts = int(np.max(self.n)) + 1
        if counts > _MOST_COUNTS or counts * math.prod(self.batch_shape) > _MOST_LISTED:
            return None
        masses = np.moveaxis(self.pdf(lift(np.arange(counts), len(self.batch_shape))), 0, -1)
        return tail_table(masses, upper=False), tail_table(masses, upper=True)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return rng.binomial(np.int64(self.n), rng.beta(self.a, self.b, size))

    def _mean(self) -> Any:
        return self.n * self._prior._mean()

    def _variance(self) -> Any:
        return self.n * (self.a + self.b + self.n) * self._prior._variance()

    def _mode(self) -> Any:
        return np.minimum(np.floor((self.n + 1) * self._prior._mode()), self.n)


class BetaWaiting(BetaCounts):
    """`_first` plus the failures before the r-th success."""

    r: Any
    _first: ClassVar[float] = 0.0

    def _log_density(self, x: Any) -> Any:
        failures = x - self._first
        trials = self.r + failures
        return np.log(self.r / trials) + self._log_arrangements(self.r, failures, trials)

    def _threshold(self, x: Any) -> Beta:
        return Beta._unchecked(a=self.r, b=np.minimum(x - self._first + 1, _FAR_COUNT))

    def _tail(self, x: Any, upper: bool) -> Any:
        """A sum of the first masses where that keeps its digits, and else an integral."""
        if self.batch_shape:
            return self._integrated_tail(x, upper)
        below = look_up(self._first_sums, x - self._first)
        tail = np.asarray(1 - below if upper else below)
        lossy = (x - self._first >= _SUMMED) | (upper & (tail < 0.01))
        if np.count_nonzero(lossy):
            tail[lossy] = self._integrated_tail(np.asarray(x)[lossy], upper)
        return tail

    def _integrated_tail(self, x: Any, upper: bool) -> Any:
        excess = np.maximum(x / _FAR_COUNT, 1.0)
        # Beside a huge b the power law has not begun, but only the count's ratio to b matters.
        scale = np.where((self.b > _FAR_COUNT**0.5) & (excess < np.inf), excess, 1.0)
        prior = Beta._unchecked(a=self.a, b=self.b / scale)
        tail = beta_exceeds(*(self._threshold(x), prior)[:: 1 if upper else -1])
        fall = -self.a * np.log(excess / scale)
        return tail * np.exp(fall) if upper else tail - (1 - tail) * np.expm1(fall)

    @cached_property
    def _first_sums(self) -> Floats:
        return tail_table(np.exp(self._log_density(self._first + np.arange(_SUMMED))), upper=False)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        chances = np.maximum(rng.beta(self.a, self.b, size), 1e-300)
        return NegativeBinomial._unchecked(r=self.r, p=chances)._draw(rng, size) + int(self._first)

    def _mean(self) -> Any:
        return self._first + self.r * self.b / np.maximum(self.a - 1, 0)

    def _variance(self) -> Any:
        spare = np.maximum(self.a - 1, 0)
        top = self.r * self.b * (self.r + spare) * (self.b + spare)
        return top / (np.maximum(self.a - 2, 0) * spare**2)

    def _mode(self) -> Any:
        rising = np.maximum(self.r - 1, 0) * np.maximum(self.b - 1, 0)
        return self._first + np.floor(rising / (self.a + 1))


class BetaNegativeBinomial(BetaWaiting):
    """Failures before the `r`-th success, when the chance of success is drawn from `Beta(a, b)`."""

    _domains: ClassVar = {"r": POSITIVE, "a": POSITIVE, "b": POSITIVE}

    def __init__(self, r: Data, a: Data, b: Data) -> None:
        super().__init__(r=r, a=a, b=b)


class BetaGeometric(BetaWaiting):
    """The trial, from 1 on, of the first success, when its chance is drawn from `Beta(a, b)`."""

    r = _first = 1.0
    _domains: ClassVar = {"a": POSITIVE, "b": POSITIVE}
    _space = Geometric._space

    def __init__(self, a: Data, b: Data) -> None:
        super().__init__(a=a, b=b)
