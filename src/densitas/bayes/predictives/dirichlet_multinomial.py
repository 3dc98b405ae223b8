"""Counts in K categories whose probabilities have a Dirichlet density."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import split_deviance, stirling_rest
from densitas.bayes.predictives.beta_counts import BetaBinomial
from densitas.families.dirichlet import Dirichlet
from densitas.families.distribution import Distribution
from densitas.families.domains import COUNT, POSITIVE_VECTOR, Domain
from densitas.families.gamma_powers import log_peak
from densitas.families.matrices import lift
from densitas.families.multinomial import counts_that_add_to
from densitas.families.negative_binomial import NegativeBinomial
from densitas.families.parts import conditional_of_parts, marginal_of_parts


class DirichletMultinomial(Distribution):
    """How many of `n` draws fall in each category, with probabilities from `Dirichlet(alpha)`.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.DirichletMultinomial(n=4, alpha=[1, 3]).mean()
    array([1., 3.])
    """

    n: Any
    alpha: Any
    discrete = True
    _domains: ClassVar = {"n": COUNT, "alpha": POSITIVE_VECTOR}

    def __init__(self, n: Data, alpha: Data) -> None:
        super().__init__(n=n, alpha=alpha)

    @property
    def _space(self) -> Domain:  # type: ignore[override]
        return counts_that_add_to(self.n)

    @cached_property
    def _prior(self) -> Dirichlet:
        return Dirichlet._unchecked(alpha=self.alpha)

    def _log_density(self, x: Any) -> Any:
        """By Bayes' rule at the posterior's mean, in deviances from it, which do not cancel."""
        total = self.alpha.sum(axis=-1)
        share, rest = lift(total / (total + self.n)), lift(self.n / (total + self.n))
        each = split_deviance(self.alpha, x, share, rest) + log_peak(self.alpha + x)
        return self._peak - (each + stirling_rest(x)) @ np.ones(x.shape[-1])

    @cached_property
    def _peak(self) -> Any:
        total = self.alpha.sum(axis=-1) + self.n
        return self._prior._peak + stirling_rest(self.n) + log_peak(total)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return rng.multinomial(np.int64(self.n), self._prior._draw(rng, size))

    def _mean(self) -> Any:
        return lift(self.n) * self._prior._mean()

    def _variance(self) -> Any:
        return lift(self.n * (self.n + self.alpha.sum(axis=-1))) * self._prior._variance()

    def _covariance(self) -> Any:
        return lift(self.n * (self.n + self.alpha.sum(axis=-1)), 2) * self._prior._covariance()

    def _counts(self) -> BetaBinomial:
        return BetaBinomial._unchecked(n=lift(self.n), **self._prior._shares().parameters)

    def _marginal(self, positions: list[int]) -> Any:
        if len(positions) > 1:
            return marginal_of_parts(self, "alpha", positions)
        return self._one_column(self._counts(), positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        return conditional_of_parts(self, "alpha", positions, values)

    def _entropy(self) -> Any:
        """The counts are independent negative binomials, given that they add up to n."""
        total = self.alpha.sum(axis=-1)
        whole = NegativeBinomial._unchecked(r=total, p=total / (total + self.n))
        each = NegativeBinomial._unchecked(r=self.alpha, p=lift(whole.p))
        return whole._log_density(self.n) - self._counts()._expect(each._log_density).sum(axis=-1)
