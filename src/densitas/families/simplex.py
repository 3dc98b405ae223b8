"""Shares of a whole: what Beta and Dirichlet have in common."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled, inlined
from densitas._compute.polygamma import digamma_gap, polygamma_gaps, trigamma, trigamma_gap
from densitas._compute.saddle import deviance
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.gamma_powers import log_peak, shape_divergence
from densitas.families.matrices import diagonal_matrix, lift
from densitas.families.moments import Moments
from densitas.families.reduction import LOGARITHM


class SimplexFamily(ExponentialFamily):
    """p(x) ∝ Π xₖ^(αₖ − 1) over shares that add up to 1. u = ln x and η = α − 1."""

    _gap_kind = LOGARITHM

    @abstractmethod
    def _alphas(self) -> Floats: ...

    @abstractmethod
    def _from_alphas(self, alphas: Floats) -> dict[str, Any]: ...

    def _natural(self) -> Floats:
        return self._alphas() - 1

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return self._from_alphas(eta + 1)

    @cached_property
    def _peak(self) -> Any:
        """The log density at the mean, plus Σ ln x there."""
        alphas = self._alphas()
        return log_peak(alphas).sum(axis=-1) - log_peak(alphas.sum(axis=-1))

    def _log_means(self) -> Floats:
        return -np.log1p(sum_of_others(self._alphas()) / self._alphas())

    def _gaps(self) -> Floats:
        """ln E xₖ − E ln xₖ."""
        return digamma_gap(self._alphas()) - digamma_gap(self._alphas().sum(axis=-1, keepdims=True))

    def _log_partition(self) -> Any:
        return np.vecdot(self._alphas(), self._log_means()) - self._peak

    def _expectation(self) -> Floats:
        return self._log_means() - self._gaps()

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        # u leaves the mean open. Any shares will do, with the gaps that go with them.
        log_total = np.logaddexp.reduce(expectation, axis=-1, keepdims=True)
        return np.exp(expectation - log_total), np.zeros_like(expectation) - log_total

    def _own_mean_and_gap(self) -> tuple[Any, Any]:
        return self._alphas() / self._alphas().sum(axis=-1, keepdims=True), self._gaps()

    def _fisher(self) -> Floats:
        alphas = self._alphas()
        return diagonal_matrix(trigamma(alphas)) - lift(trigamma(alphas.sum(axis=-1)), 2)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        means, gaps = plain(moments.mean), plain(moments.spread)
        alphas, table = np.empty(means.shape), (-1, means.shape[-1])
        _solve_alphas(means.reshape(table), gaps.reshape(table), alphas.reshape(table))
        return self._from_alphas(alphas)

    def _unit_errors(self) -> dict[str, Any]:
        """The information is diagonal minus a constant, so its inverse has a closed form."""
        alphas = self._alphas()
        total = alphas.sum(axis=-1)
        rest = (trigamma_gap(alphas) / trigamma(alphas)).sum(axis=-1)
        rest, own = rest - trigamma_gap(total) / trigamma(total), 1 / trigamma(alphas)
        return self._from_alphas(np.sqrt(own + own * own / lift(rest)))

    def _kl(self, other: Self) -> Any:
        mine, theirs = self._alphas(), other._alphas()
        total, their_total = mine.sum(axis=-1), theirs.sum(axis=-1)
        each = shape_divergence(mine, theirs) + deviance(theirs, mine * lift(their_total / total))
        return each.sum(axis=-1) - shape_divergence(total, their_total)

    def _entropy(self) -> Any:
        return (self._alphas() * self._gaps() + self._expectation()).sum(axis=-1) - self._peak


def sum_of_others(values: Floats) -> Floats:
    """For each entry, the sum of the rest of its vector, without subtracting it from the total."""
    others = np.zeros(values.shape)
    others[..., 1:] += np.cumsum(values[..., :-1], axis=-1)
    others[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return others


@inlined
def _solve_tilt(untilted: float, target: float) -> tuple[float, float]:
    """The δ = g(α) + target for α = untilted · e^δ, where g = ln − ψ; and αψ′(α) − 1 there."""
    tilt, slope = target, 0.0
    digamma = math.log(untilted) + target
    if digamma < -2.0:
        tilt = -math.log(untilted * -digamma)  # ψ(α) is near −1/α for small α.
    for _ in range(50):
        gap, slope = polygamma_gaps(untilted * math.exp(tilt))
        step = (gap + target - tilt) / (1.0 + slope)
        tilt += step
        if not abs(step) > 1e-9 * (abs(tilt) + gap):
            break
    return tilt, slope


@compiled
def _solve_alphas(means: Floats, gaps: Floats, alphas: Floats) -> None:
    """Write αₖ = A · meanₖ · e^δₖ. Each δₖ follows from A, which must make the αₖ add up to A.

    The δₖ are of size 1/A, so working in them keeps the digits that ψ(αₖ) − ψ(A) loses.
    """
    for row in range(len(means)):
        mean, gap, spread = means[row], gaps[row], 0.0
        for k in range(len(mean)):
            spread += mean[k] * gap[k]
        total, low, high = (len(mean) - 1) / (2 * spread), 0.0, math.inf
        for _ in range(200):
            total_gap, total_slope = polygamma_gaps(total)
            excess, descent, step = 0.0, 0.0, 0.0
            for k in range(len(mean)):
                tilt, slope = _solve_tilt(total * mean[k], -total_gap - gap[k])
                alphas[row, k] = total * mean[k] * math.exp(tilt)
                excess += mean[k] * math.expm1(tilt)
                descent += alphas[row, k] / total * (slope - total_slope) / (1.0 + slope)
            step = excess / descent
            if not abs(step) > 1e-13 or high - low < 1e-13 * low:
                break
            low, high = (total, high) if excess > 0 else (low, total)
            total /= 1.0 - min(step, 0.9)  # Newton's step in 1/A
            if not low < total < high:
                total = math.sqrt(low * high)
