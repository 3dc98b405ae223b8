"""The predictive where it has no name: a family's members, averaged over a posterior's nodes."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.gauss import gauss_rule
from densitas.bayes.predictives.far_tails import exact_ratios, mend, posterior_about
from densitas.bayes.predictives.ladder import Ladder
from densitas.bayes.volumes import has_rule
from densitas.families import matrices as mx
from densitas.families.distribution import Distribution, quietly
from densitas.families.scanned import Scanned
from densitas.families.univariate import Symmetric, Univariate
from densitas.families.von_mises import VonMises

_PAIRS_PER_STEP = 2**16
_MOST_ROWS_FOR_RATIOS = 1e6  # Their rounding grows with ν, while a mixture only gets better.
_FAR_GAIN = 3.0  # in nats


class Mixture(Distribution):
    """Σ weights[i] · members[i]. `method` says how the posterior was integrated."""

    members: Any
    weights: Floats
    typical: Any  # the member at the posterior's mode, with ν as its sample size
    method: str
    _domains: ClassVar = {}

    @staticmethod
    def of(members: Any, weights: Floats, typical: Any, method: str) -> "Mixture":
        kind: Any = UnivariateMixture if isinstance(typical, Univariate) else NamedMixture
        kind = ScannedMixture if isinstance(typical, Scanned) else kind
        return (CircularMixture if isinstance(typical, VonMises) else kind)._unchecked(
            members=members,
            weights=weights,
            typical=typical,
            method=method,
            discrete=typical.discrete,
            _space=typical._space,
        )

    @property
    def _event_shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.typical._event_shape

    def __repr__(self) -> str:
        return f"Mixture({len(self.weights):,} {self.typical._name()} densities, by {self.method})"

    def _points_per_task(self) -> int:
        return 64 * max(_PAIRS_PER_STEP // len(self.weights), 1)

    def _across_members(self, x: Any, reduce: Callable[[Any], Floats]) -> Any:
        """`reduce` of a few points at a time, each set against every member."""
        x = np.asarray(x)
        points = x.reshape(-1, 1, *self._event_shape)
        step = max(_PAIRS_PER_STEP // (len(self.weights) * self.dimension), 1)
        parts = [reduce(points[start : start + step]) for start in range(0, len(points), step)]
        return np.concatenate([[], *parts]).reshape(x.shape[: x.ndim - len(self._event_shape)])

    @cached_property
    def _posterior(self) -> Any:
        return posterior_about(self.typical)

    @cached_property
    @quietly
    def _ladder(self) -> Ladder:
        return Ladder(self._posterior)

    def _log_density(self, x: Any) -> Any:
        if not self._is_exact:
            return self._log_mended(x)
        logs = np.array(exact_ratios(self._posterior, x))
        if (doubtful := np.isnan(logs)).any():
            logs[doubtful] = self._log_mended(np.asarray(x)[doubtful])
        return logs

    @property
    def _is_exact(self) -> bool:
        return has_rule(self.typical) and self.typical.sample_size < _MOST_ROWS_FOR_RATIOS

    def _log_mended(self, x: Any) -> Any:
        logs = self._log_average(x)
        if self.dimension == 1 and not isinstance(self.typical, VonMises):
            return self._ladder.mend(x, logs, None)
        return self._mended(x, logs)

    def _mended(self, x: Any, logs: Any) -> Any:
        return mend(self._posterior, x, logs)

    def _log_average(self, x: Any) -> Any:
        def reduce(points: Any) -> Floats:
            logs = self.members._log_density(points)
            top = np.maximum(logs.max(axis=1), -1e308)
            return top + np.log(np.exp(logs - top[:, None]) @ self.weights)

        return self._across_members(x, reduce)


class ScannedMixture(Scanned, Mixture):
    """Of a user's own family, whose members give only their logpdf."""

    def _rough_log_density(self, x: Any) -> Any:
        return np.where(self._space.contains(x), self._log_average(x), -np.inf)

    def _mended(self, x: Any, logs: Any) -> Any:
        """Each point costs a numerical fit, so only those far from the mode's member get one."""
        logs = np.array(logs)
        if (far := logs - self.typical._log_density(x) > _FAR_GAIN).any():
            logs[far] = super()._mended(x[far], logs[far])
        return logs


class NamedMixture(Mixture):
    """Of members that can be sampled, and whose moments are known."""

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self.members[rng.choice(len(self.weights), size, p=self.weights)]._draw(rng, size)

    def _mean(self) -> Any:
        return np.tensordot(self.weights, self.members.mean(), axes=1)

    def _variance(self) -> Any:
        within = self.members.variance()
        between = np.square(self.members.mean() - self._mean())
        return np.tensordot(
            self.weights, np.where(np.isinf(within), within, within + between), axes=1
        )

    def _covariance(self) -> Any:
        between = mx.outer((self.members.mean() - self._mean()).reshape(len(self.weights), -1))
        return np.tensordot(self.weights, self.members.covariance() + between, axes=1)

    def _extent(self) -> Floats:
        return self.typical._extent()


class UnivariateMixture(NamedMixture, Univariate):  # type: ignore[misc]
    _covariance, _extent = Univariate._covariance, Univariate._extent

    def _tail(self, x: Any, upper: bool) -> Any:
        tails = self._across_members(x, lambda y: self.members._tail(y, upper) @ self.weights)
        logs = np.log(tails)
        mended = self._ladder.mend(x, logs, upper)
        return np.where(mended == logs, tails, np.exp(mended))

    def _knots(self) -> Floats:
        return self.typical._knots()

    def _rough_quantile(self, q: Any, upper: bool) -> Any:
        return self.typical._quantile(q, upper)


class CircularMixture(Symmetric, UnivariateMixture):  # type: ignore[misc]
    """The posterior of a mean angle is symmetric, so this is too. It lives on one turn."""

    _is_angle = True

    def _centre(self) -> Any:
        return self.typical.mu

    def _ends(self) -> tuple[Any, Any]:
        return self.typical._ends()

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        angles = NamedMixture._draw(self, rng, size)
        return angles - 2 * np.pi * np.round((angles - self._centre()) / (2 * np.pi))

    def _periodic(self) -> Any:
        return self.typical._periodic()

    def _beyond(self, distance: Any) -> Any:
        def integrate(start: Any) -> Floats:
            """By Gauss's rule on pieces that double in length, from the density's own width on."""
            room, width = np.pi - start, np.sqrt(self.typical._variance())
            edges = np.minimum(width * (2.0 ** np.arange(np.log2(4 / width) + 2) - 1), room)
            lengths = np.diff(edges)[..., None]
            angles = self._centre() + (start + edges[:, :-1])[..., None] + lengths * nodes
            return (lengths * weights * np.exp(self._log_density(angles))).sum(axis=(1, 2))

        nodes, weights = gauss_rule(12)
        return self._across_members(distance, integrate)

    def _variance(self) -> Any:
        return Univariate._variance(self)
