"""The general conjugate density of η, for a family whose prior has no name."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.saddle import LOG_2PI
from densitas.bayes.cubature import Rays, cast_rays
from densitas.bayes.volumes import log_volumes
from densitas.families import matrices as mx
from densitas.families.distribution import Distribution, quietly
from densitas.families.domains import POSITIVE, VECTOR
from densitas.families.family import Family
from densitas.families.moments import Moments, merge

_MOST_INTEGRATED = 2
_LAPLACE_DRAWS = 4096
_FINE_NODES = 2**17
_ILL_CONDITIONED = "normal approximation", "a Fisher information that rounding leaves invertible"


class NaturalPrior(Distribution):
    """p(η) ∝ exp(ν (ηᵀχ − A(η))). `Conjugate` makes these, and takes one back as a prior.

    That is exp(−ν KL(peak ‖ η)) for the member `peak` whose E[u(x)] is χ, and this form keeps its
    digits. Turn draws into the family's members with `family.from_natural`.

    Attributes
    ----------
    chi, nu
    method : str
        How it is normalised: "quadrature" for up to two parameters, "laplace" above.
    """

    family: Family
    moments: Moments
    _domains: ClassVar = {"chi": VECTOR, "nu": POSITIVE}
    _space = VECTOR

    @cached_property
    @quietly
    def peak(self) -> Any:
        """None where the density is improper."""
        blank = self.family._blank
        return blank._member_if_valid(blank._solve(self.moments)) if np.all(self.nu > 0) else None

    @cached_property
    def chi(self) -> Floats:
        return self.peak.expectation

    @property
    def nu(self) -> Any:
        return self.moments.size

    @property
    def method(self) -> str:
        # The mean of t(x) has at most two entries just when η has, and needs no proper density.
        entries = np.shape(self.moments.shift)[np.ndim(self.nu) :]
        return "quadrature" if np.prod(entries) <= _MOST_INTEGRATED else "laplace"

    def __repr__(self) -> str:
        return f"{super().__repr__()} of {self.family}, by {self.method}"

    def _selected(self, index: Any) -> dict[str, Any]:
        return {"family": self.family, "moments": self.moments.select(index)}

    def _after(self, seen: Moments) -> "NaturalPrior":
        """The posterior, or a batch of them if the moments are of groups."""
        pairs = zip(self.moments, seen, strict=True)
        imagined = Moments(*(np.broadcast_to(own, np.shape(theirs)) for own, theirs in pairs))
        moments = merge([imagined, seen], self.family._blank._divergence)
        return self._unchecked(family=self.family, moments=moments)

    def _members(self, eta: Floats) -> Any:
        return self.peak._member(**self.peak._from_natural(eta))

    @cached_property
    def _centre(self) -> Floats:
        self._require_single("be integrated")
        return self.peak.natural

    def _kernel(self, offsets: Floats) -> Floats:
        members = self._members(self._centre + offsets)
        logs = -self.nu * self.peak._kl(members)
        for name, values in members.parameters.items():
            logs = np.where(members._domains[name].contains(values), logs, np.nan)
        return np.where(np.isnan(logs), -np.inf, logs)

    @cached_property
    def _rays(self) -> Rays:
        return cast_rays(self._kernel, (self.nu * mx.diagonal(self.peak.fisher())) ** -0.5)

    @cached_property
    def _root(self) -> Floats:
        """W, where WᵀW is the covariance of Laplace's approximation."""
        self._require_single("be integrated")
        root = mx.whitener(self.nu * self.peak.fisher())
        self._require(np.isfinite(root), *_ILL_CONDITIONED)
        return root

    @cached_property
    @quietly
    def _log_volume(self) -> Any:
        """ln of the kernel's integral."""
        if self.method == "quadrature":
            logs = log_volumes(self.peak, self.nu)
            for i in np.flatnonzero(np.isnan(logs)):
                one = self._unchecked(**self._selected(i)) if self.batch_shape else self
                logs[i] = np.log(one._rays.nodes(one._kernel)[1].sum())
            return logs.reshape(np.shape(self.nu))[()]
        self._require(np.isfinite(volume := self._laplace_volume()), *_ILL_CONDITIONED)
        return volume

    def _laplace_volume(self) -> Any:
        information = mx.log_determinant(self.peak.fisher())
        return (self.dimension * (LOG_2PI - np.log(self.nu)) - information) / 2

    def _log_normaliser(self, roughly: bool = False) -> Any:
        peak = np.vecdot(self.peak.natural, self.chi) - self.peak.log_partition()
        return self.nu * peak + (self._laplace_volume() if roughly else self._log_volume)

    @quietly
    def _nodes(self, fine: bool = False) -> tuple[Floats, Floats]:
        """Values of η and weights that stand for the density. `fine` ones resolve quantiles."""
        if self.method == "laplace":
            draws = self._draw(np.random.default_rng(0), (_LAPLACE_DRAWS * (8 if fine else 1),))
            return draws, np.full(len(draws), 1 / len(draws))
        count = [min(_FINE_NODES // len(self._rays.tips) + 40, 1000)] if fine else []
        offsets, masses = self._rays.nodes(self._kernel, *count)
        kept = masses > 1e-18 * masses.sum()
        return self._centre + offsets[kept], masses[kept] / masses[kept].sum()

    @cached_property
    def _fine_nodes(self) -> tuple[Floats, Floats]:
        return self._nodes(fine=True)

    def _log_density(self, x: Any) -> Any:
        return self._kernel(x - self._centre) - self._log_volume

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        if self.method == "laplace":
            return self._centre + self._draw_normal(rng, size[0])
        nodes, weights = self._fine_nodes
        offsets = nodes[rng.choice(len(weights), size, p=weights)] - self._centre
        for _ in range(8):  # Metropolis steps keep the density, and move the draws off the nodes.
            steps = np.subtract(*nodes[rng.choice(len(weights), (2, *size), p=weights)]) / 2
            rise = self._kernel(offsets + steps) - self._kernel(offsets)
            offsets += steps * mx.lift(rise > -rng.standard_exponential(size))
        return self._centre + offsets

    def _draw_normal(self, rng: np.random.Generator, count: int) -> Floats:
        """Offsets from Laplace's approximation, cut to the valid η."""
        kept, found = [np.empty((0, self.dimension))], 0
        while found < count:
            offsets = rng.standard_normal((max(count - found, 1024), self.dimension)) @ self._root
            kept.append(offsets[self._kernel(offsets) > -np.inf])
            self._require(len(kept[-1]) > len(offsets) / 100, "normal approximation", "more data")
            found += len(kept[-1])
        return np.concatenate(kept)[:count]

    def _mean(self) -> Any:
        return self._centre if self.method == "laplace" else np.dot(*self._nodes()[::-1])

    def _covariance(self) -> Any:
        if self.method == "laplace":
            return self._root.T @ self._root
        nodes, weights = self._nodes()
        return np.atleast_2d(np.cov(nodes.T, aweights=weights, ddof=0))

    def _entropy(self) -> Any:
        if self.method == "laplace":
            return self._log_volume + self.dimension / 2
        nodes, weights = self._nodes()
        return -weights @ self._log_density(nodes)

    def _mode(self) -> Any:
        return self.peak.natural
