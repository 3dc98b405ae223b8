"""A Gamma prior for a rate or a precision, or an InverseGamma prior for its reciprocal."""

from typing import Any

import numpy as np

from densitas.bayes.pairs.pair import Pair, occam
from densitas.bayes.predictives.beta_prime import BetaPrime
from densitas.bayes.predictives.lomax import Burr, DoubleLomax, LogLomax, Lomax
from densitas.bayes.predictives.student import LogStudentT, StudentT
from densitas.families.exponential import Exponential
from densitas.families.gamma import Gamma
from densitas.families.inverse_gamma import InverseGamma
from densitas.families.laplace import Laplace
from densitas.families.log_normal import LogNormal
from densitas.families.moments import Moments
from densitas.families.normal import Normal
from densitas.families.pareto import Pareto
from densitas.families.rayleigh import Rayleigh
from densitas.families.weibull import Weibull

# From the family's known parameter and the rate's posterior, Gamma(a, b).
_PREDICTIVES: dict[type, Any] = {
    Exponential: lambda known, a, b: Lomax(a, b),
    Rayleigh: lambda known, a, b: Burr(a, 2, np.sqrt(2 * b)),
    Weibull: lambda known, a, b: Burr(a, known.shape, b ** (1 / known.shape)),
    Pareto: lambda known, a, b: LogLomax(a, b, known.minimum),
    Laplace: lambda known, a, b: DoubleLomax(a, known.location, b),
    Gamma: lambda known, a, b: BetaPrime(known.shape, a, b),
    InverseGamma: lambda known, a, b: BetaPrime(a, known.shape, 1 / b),
    Normal: lambda known, a, b: StudentT(2 * a, known.mu, np.sqrt(b / a)),
    LogNormal: lambda known, a, b: LogStudentT(2 * a, known.mu, np.sqrt(b / a)),
}


class RateGamma(Pair):
    priors = (Gamma, InverseGamma)

    def default(self, moments: Moments | None) -> Any:
        return Gamma._unchecked(shape=np.float64(0), rate=np.float64(0))

    def update(self, prior: Any, moments: Moments) -> Any:
        return update_rate(prior, self.blank._order() * moments.size, moments.total)

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        order = self.blank._order() * moments.size
        return moments.base + log_rate_average(prior, posterior, order, moments.total)

    def predictive(self, posterior: Any, size: Any) -> Any:
        return _PREDICTIVES[self.blank._root()](self.blank, posterior.shape, posterior._rate())

    def mode(self, posterior: Any) -> dict[str, Any]:
        return self.blank._from_rate(posterior._coordinates(posterior._mode()))

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        ends = self.blank._from_rate(posterior._coordinates(np.array(posterior.interval(level))))
        return {name: (both.min(axis=0), both.max(axis=0)) for name, both in ends.items()}

    def from_general(self, member: Any, nu: Any) -> Any:
        order = nu * member._order()
        return Gamma(order + 1, order / member._rate())

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        order = posterior.shape - 1
        return self.blank._from_rate(order / posterior._rate()), order / self.blank._order()


def update_rate(prior: Any, order: Any, total: Any) -> Any:
    """The prior times rate^order · exp(−rate · total), in the prior's own form."""
    return prior._root()._unchecked(
        shape=prior.shape + order, **prior._from_rate(prior._rate() + total)
    )


def log_rate_average(prior: Any, posterior: Any, order: Any, total: Any) -> Any:
    """ln of the prior's average of that factor."""
    rate = posterior.shape / posterior._rate()
    return (
        order * np.log(rate) - rate * total + occam(prior, posterior, posterior._coordinates(rate))
    )
