"""Any family with its (χ, ν) prior, which is the statistics of ν imagined rows."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.pool import parallel_map
from densitas.bayes.natural_prior import NaturalPrior
from densitas.bayes.pairs.pair import Pair
from densitas.bayes.predictives.mixture import Mixture
from densitas.families.distribution import quietly
from densitas.families.moments import Moments
from densitas.families.von_mises import VonMises


class General(Pair):
    priors = (NaturalPrior,)

    def default(self, moments: Moments | None) -> Any:
        if moments is None:
            return None
        return self.of((moments.select(0) if np.ndim(moments.size) else moments).scaled(0.0))

    def of(self, moments: Moments) -> NaturalPrior:
        return NaturalPrior._unchecked(family=self.family, moments=moments)

    def update(self, prior: Any, moments: Moments) -> Any:
        return prior._after(moments)

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        return moments.base + posterior._log_normaliser() - prior._log_normaliser()

    def predictive(self, posterior: Any, size: Any) -> Any:
        if posterior.batch_shape:
            raise TypeError(
                f"The predictive of {self.family} is integrated for one group at a time. Use "
                "model[label].predictive()."
            )
        nodes, weights = posterior._nodes()
        typical = posterior.peak._labelled(sample_size=posterior.nu)
        return Mixture.of(posterior._members(nodes), weights, typical, posterior.method)

    def mode(self, posterior: Any) -> dict[str, Any]:
        return posterior.peak.parameters

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        if posterior.batch_shape:
            single = posterior._labelled(groups=None)
            of_group = quietly(lambda i: self.intervals(single[i], level))
            each = parallel_map(of_group, range(len(single.nu)))
            ends = {name: np.array([one[name] for one in each]) for name in each[0]}
            return {name: (both[:, 0], both[:, 1]) for name, both in ends.items()}
        nodes, weights = posterior._nodes(fine=True)
        values = posterior._members(nodes).parameters
        if isinstance(peak := posterior.peak, VonMises):
            values["mu"] = peak.mu + (values["mu"] - peak.mu + np.pi) % (2 * np.pi) - np.pi
        ends = {
            name: np.apply_along_axis(_equal_tails, 0, each, weights, level)
            for name, each in values.items()
        }
        return {name: (both[0], both[1]) for name, both in ends.items()}

    def from_general(self, member: Any, nu: Any) -> Any:
        mean, gap = self.blank._mean_and_gap(member.expectation)
        return self.of(Moments.of(mean, gap, np.float64(nu)))

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        return self.mode(posterior), posterior.nu

    def method(self, prior: Any) -> str:
        if prior is None:  # Only data show how many parameters some families have.
            return "laplace" if self.blank._space.rank else "quadrature"
        return prior.method

    def check_prior(self, prior: Any) -> None:
        super().check_prior(prior)
        if prior.family != self.family:
            raise ValueError(f"That prior is for {prior.family}, not for {self.family}.")

    def width(self, prior: Any) -> int | None:
        return prior.moments.shift.shape[-1]


def _equal_tails(values: Floats, weights: Floats, level: float) -> Floats:
    order = np.argsort(values)
    below = np.cumsum(weights[order]) - weights[order] / 2
    return np.interp([(1 - level) / 2, (1 + level) / 2], below, values[order])
