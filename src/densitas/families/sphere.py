"""Directions: what VonMises and VonMisesFisher have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.bessel import (
    bessel_complement,
    bessel_ratio,
    bessel_variances,
    invert_bessel_ratio,
    log_sphere_average,
)
from densitas.core.geometry import log_ball_volume
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.matrices import lift, outer
from densitas.families.moments import Moments
from densitas.families.reduction import SQUARE


class SphereFamily(ExponentialFamily):
    """p(x) ∝ exp(kappa · directionᵀx) over unit vectors. u = x and η = kappa · direction.

    The statistics are the mean vector and the variance about it, which is 1 − R² exactly. That
    keeps its digits when the length R of the mean rounds to 1.
    """

    mu: Any
    kappa: Any
    _gap_kind = SQUARE

    @abstractmethod
    def _direction(self) -> Floats: ...

    @abstractmethod
    def _mu_along(self, vectors: Floats, lengths: Any) -> Any:
        """The `mu` that points along these vectors."""

    def _sides(self) -> int:
        return max(self.dimension, 2)

    def _natural(self) -> Floats:
        return lift(self.kappa) * self._direction()

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        kappa = np.linalg.norm(eta, axis=-1)
        return {"mu": self._mu_along(eta, kappa), "kappa": kappa}

    @cached_property
    def _peak(self) -> Any:
        """The log density at the mean direction."""
        return -log_sphere_average(self._sides(), self.kappa) - log_area(self._sides())

    def _log_partition(self) -> Any:
        return self.kappa + log_sphere_average(self._sides(), self.kappa)

    def _expectation(self) -> Floats:
        return lift(bessel_ratio(self._sides(), self.kappa)) * self._direction()

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        gap = (1 - np.vecdot(expectation, expectation)) / expectation.shape[-1]
        return expectation, np.zeros_like(expectation) + lift(np.where(gap > 0, gap, np.nan))

    def _own_mean_and_gap(self) -> tuple[Any, Any]:
        mean, rest = self.expectation, bessel_complement(self._sides(), self.kappa)
        return mean, np.zeros_like(mean) + lift(rest * (2 - rest) / self._sides())

    def _fisher(self) -> Floats:
        along, across = bessel_variances(self._sides(), self.kappa)
        projection = outer(self._direction())
        return lift(along, 2) * projection + lift(across, 2) * (np.eye(self._sides()) - projection)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        mean = moments.mean
        length = np.sqrt(np.vecdot(mean, mean))
        complement = moments.spread.sum(axis=-1) / (1 + length)
        kappa = invert_bessel_ratio(mean.shape[-1], length, complement)
        return {"mu": self._mu_along(mean, length), "kappa": kappa}

    def _unit_errors(self) -> dict[str, Any]:
        """That of `mu` is of an angle."""
        along, across = bessel_variances(self._sides(), self.kappa)
        return {"mu": 1 / (self.kappa * np.sqrt(across)), "kappa": 1 / np.sqrt(along)}

    def _kl(self, other: Self) -> Any:
        sides = self._sides()
        apart = np.square(self._direction() - other._direction()).sum(axis=-1) / 2
        tighter = (other.kappa - self.kappa) * bessel_complement(sides, self.kappa)
        return (
            self._peak
            - other._peak
            + tighter
            + other.kappa * bessel_ratio(sides, self.kappa) * apart
        )

    def _entropy(self) -> Any:
        return self.kappa * bessel_complement(self._sides(), self.kappa) - self._peak

    def _mode(self) -> Any:
        return self.mu


def log_area(dimension: int) -> float:
    """Of the unit sphere in this many dimensions."""
    return np.log(dimension) + log_ball_volume(dimension)
