"""Counts in K categories."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import deviance, stirling_rest
from densitas.families.binomial import Binomial
from densitas.families.counts import CountFamily
from densitas.families.domains import COUNT, COUNT_VECTOR, SHARES, Domain
from densitas.families.matrices import diagonal_matrix, lift, outer
from densitas.families.moments import Block, Moments
from densitas.families.parts import conditional_of_parts, marginal_of_parts


class ShareFamily(CountFamily):
    """n draws from K categories. u(x) is the first K − 1 counts, and ηₖ = ln(pₖ / p_K)."""

    n: Any
    p: Any
    discrete = True

    def _takes_length(self, length: int) -> bool:
        return True

    def _natural(self) -> Floats:
        return np.where(self.p == 0, -np.inf, np.log(self.p / self.p[..., -1:]))[..., :-1]

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        logs = np.concatenate([eta, np.zeros((*eta.shape[:-1], 1))], axis=-1)
        return {"p": np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))}

    def _log_partition(self) -> Any:
        return -self.n * np.log(self.p[..., -1])

    def _expectation(self) -> Floats:
        return lift(self.n) * self.p[..., :-1]

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        last = 1 - expectation.sum(axis=-1, keepdims=True) / self.n
        last = np.where(np.abs(last) < 1e-15, 0.0, last)
        return np.concatenate([expectation / self.n, last], axis=-1), 0.0 * last[..., 0]

    def _count_covariance(self) -> Floats:
        return lift(self.n, 2) * (diagonal_matrix(self.p) - outer(self.p))

    def _fisher(self) -> Floats:
        return self._count_covariance()[..., :-1, :-1]

    def _at(self, mean: Any, exposure: Any) -> Any:
        return Multinomial._unchecked(n=exposure, p=mean)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"p": moments.mean}

    def _unit_errors(self) -> dict[str, Any]:
        return {"p": np.sqrt(self.p * (1 - self.p))}

    def _kl(self, other: Self) -> Any:
        return self.n * deviance(self.p, other.p).sum(axis=-1)


class Multinomial(ShareFamily):
    """How many of `n` draws fall in each category, when `p` are the categories' probabilities.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Multinomial.fit([[3, 1, 1], [2, 3, 0]])
    Multinomial(n=5, p=[0.5, 0.4, 0.1])
    """

    _domains: ClassVar = {"n": COUNT, "p": SHARES}
    _needs = ("n",)
    _sized_by_rows = True

    def __init__(self, n: Data, p: Data) -> None:
        super().__init__(n=n, p=p)

    @property
    def _space(self) -> Domain:  # type: ignore[override]
        return counts_that_add_to(self.n) if hasattr(self, "n") else COUNT_VECTOR

    def _sufficient(self, x: Any) -> Floats:
        return x[..., :-1].copy()

    def _log_base(self, x: Any) -> Any:
        even = np.full(x.shape[-1], 1 / x.shape[-1])
        return self._member(p=even)._log_density(x) + self.n * np.log(x.shape[-1])

    def _sizes(self, block: Block) -> Any:
        return block.x @ np.ones(block.x.shape[1])

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        totals = self._sizes(block)
        if totals.min() != totals.max():
            raise ValueError(
                f"A Multinomial's rows all add up to n, but these add up to {totals.min():g} to "
                f"{totals.max():g}. For rows of any total, use ds.Conjugate(ds.Multinomial)."
            )
        p = self._moments(block, False).mean
        return {"n": totals[0], "p": p}, {"p": np.sqrt(p * (1 - p) / (size * totals[0]))}

    def _log_density(self, x: Any) -> Any:
        each = deviance(x, self._expected) + stirling_rest(x)
        return self._whole_rest - each @ np.ones(each.shape[-1])

    @cached_property
    def _expected(self) -> Any:
        return self._mean()

    @cached_property
    def _whole_rest(self) -> Any:
        return stirling_rest(self.n)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return rng.multinomial(np.int64(self.n), self.p, size)

    def _mean(self) -> Any:
        return lift(self.n) * self.p

    def _variance(self) -> Any:
        return self._mean() * (1 - self.p)

    def _covariance(self) -> Any:
        return self._count_covariance()

    def _counts(self) -> Binomial:
        return Binomial._unchecked(n=lift(self.n), p=self.p)

    def _marginal(self, positions: list[int]) -> Any:
        if len(positions) > 1:
            return marginal_of_parts(self, "p", positions)
        return self._one_column(self._counts(), positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        return conditional_of_parts(self, "p", positions, values)

    def _entropy(self) -> Any:
        """logpdf is a sum over the columns, and each column is binomial."""
        each = self._counts()._expect(lambda x: deviance(x, self._mean()) + stirling_rest(x))
        return each.sum(axis=-1) - stirling_rest(self.n)

    def _mode(self) -> Any:
        """Round down, then give each draw that is left to the column that gains most by it."""
        counts = np.floor(self._mean())
        while np.any(left := counts.sum(axis=-1) < self.n):
            best = np.argmax(self.p / (counts + 1), axis=-1, keepdims=True)
            counts += lift(left) & (np.arange(counts.shape[-1]) == best)
        return counts


def counts_that_add_to(n: Any) -> Domain:
    text = "a vector of counts that add up to n"
    return Domain(text, 0.0, whole=True, rank=1, condition=lambda x: x @ np.ones(x.shape[-1]) == n)
