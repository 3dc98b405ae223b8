"""Beta, Dirichlet and Gamma priors for counts."""

from typing import Any

import numpy as np

from densitas.bayes.pairs.pair import Pair, occam
from densitas.bayes.predictives.beta_counts import BetaBinomial, BetaGeometric, BetaNegativeBinomial
from densitas.bayes.predictives.dirichlet_multinomial import DirichletMultinomial
from densitas.families.bernoulli import Bernoulli
from densitas.families.beta import Beta
from densitas.families.categorical import Categorical
from densitas.families.dirichlet import Dirichlet
from densitas.families.domains import NON_NEGATIVE, show, to_shares
from densitas.families.gamma import Gamma
from densitas.families.geometric import Geometric
from densitas.families.labels import as_labels, locate
from densitas.families.matrices import lift
from densitas.families.moments import Moments
from densitas.families.negative_binomial import NegativeBinomial
from densitas.families.statistics import Statistics


class CountPair(Pair):
    """The prior is a density of the family's one unknown parameter, `name`."""

    name = "p"

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        at = np.clip(posterior._mean(), posterior._space.low, posterior._space.high)
        shortfall = self.blank._shortfall(moments, self.blank._member(**{self.name: at}))
        return occam(prior, posterior, at) - moments.gap - shortfall

    def mode(self, posterior: Any) -> dict[str, Any]:
        return {self.name: posterior._mode()}

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        return {self.name: posterior.interval(level)}

    def trials(self, size: Any) -> Any:
        if size is None and self.family._missing:
            raise TypeError(
                f"{self.family} has no fixed n, so predictive needs trials=. Or fix it with "
                f"{self.family}.given(n=...)."
            )
        return self.blank.n if size is None else size


class BinomialBeta(CountPair):
    priors = (Beta,)
    option = "trials"

    def default(self, moments: Moments | None) -> Any:
        return Beta(1, 1)

    def outcomes(self, moments: Moments) -> tuple[Any, Any]:
        return moments.total, np.maximum(moments.size - moments.total, 0)

    def update(self, prior: Any, moments: Moments) -> Any:
        successes, failures = self.outcomes(moments)
        return Beta._unchecked(a=prior.a + successes, b=prior.b + failures)

    def predictive(self, posterior: Any, size: Any) -> Any:
        if size is None and self.family.kind is Bernoulli:
            return Bernoulli(posterior._mean())
        return BetaBinomial(self.trials(size), posterior.a, posterior.b)

    def from_general(self, member: Any, nu: Any) -> Any:
        return Beta(nu * member.n * member.p, nu * member.n * (1 - member.p))

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        return {"p": posterior._mean()}, (posterior.a + posterior.b) / self.blank.n


class WaitingBeta(BinomialBeta):
    option = ""

    def outcomes(self, moments: Moments) -> tuple[Any, Any]:
        return self.blank.r * moments.size, moments.total

    def predictive(self, posterior: Any, size: Any) -> Any:
        if self.family.kind is Geometric:
            return BetaGeometric(posterior.a, posterior.b)
        return BetaNegativeBinomial(self.blank.r, posterior.a, posterior.b)

    def from_general(self, member: Any, nu: Any) -> Any:
        return Beta(nu * member.r + 1, nu * member.expectation[..., 0])

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        successes = posterior.a - 1
        return {"p": successes / (successes + posterior.b)}, successes / self.blank.r


class PoissonGamma(CountPair):
    priors = (Gamma,)
    name = "rate"
    option = "exposure"

    def default(self, moments: Moments | None) -> Any:
        return Gamma._unchecked(shape=np.float64(0.5), rate=np.float64(0))

    def update(self, prior: Any, moments: Moments) -> Any:
        return Gamma._unchecked(shape=prior.shape + moments.total, rate=prior.rate + moments.size)

    def predictive(self, posterior: Any, size: Any) -> Any:
        exposure = 1.0 if size is None else NON_NEGATIVE.read(size, "exposure")
        total = posterior.rate + exposure
        return NegativeBinomial(posterior.shape, posterior.rate / total)._labelled(
            _q=exposure / total
        )

    def from_general(self, member: Any, nu: Any) -> Any:
        return Gamma(nu * member.rate, nu)

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        return {"rate": posterior._mean()}, posterior.rate


class MultinomialDirichlet(CountPair):
    priors = (Dirichlet,)
    option = "trials"

    def default(self, moments: Moments | None) -> Any:
        if moments is None:
            labels = self.family.known.get("labels")
            return None if labels is None else Dirichlet(np.ones(len(labels)))
        return Dirichlet(np.ones(moments.shift.shape[-1]))

    def update(self, prior: Any, moments: Moments) -> Any:
        return Dirichlet._unchecked(alpha=prior.alpha + moments.total)

    def predictive(self, posterior: Any, size: Any) -> Any:
        return DirichletMultinomial(self.trials(size), posterior.alpha)

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        return {"p": posterior._shares().interval(level)}

    def from_general(self, member: Any, nu: Any) -> Any:
        return Dirichlet(nu * member.n * member.p)

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        return {"p": posterior._mean()}, posterior.alpha.sum(axis=-1) / self.blank.n

    def adopt(self, prior: Any, statistics: Statistics) -> Statistics:
        """A prior's labels meet named columns by name."""
        labels, columns = getattr(prior, "labels", None), statistics.columns
        statistics = super().adopt(prior, statistics)
        if labels is None and getattr(prior, "columns", None):
            labels = as_labels(list(prior.columns))
        if labels is None or columns is None:
            return statistics
        if (order := locate(labels, as_labels(list(columns)))).min() < 0:
            raise ValueError(
                f"The prior is for the columns {show(labels)}, but the rows have {list(columns)}."
            )
        moments = statistics.moments._replace(shift=statistics.moments.shift[..., order])
        return statistics._with(moments=moments, columns=tuple(columns[k] for k in order))


class CategoricalDirichlet(MultinomialDirichlet):
    option = "unseen"

    def predictive(self, posterior: Any, size: Any) -> Any:
        alpha, labels = posterior.alpha, posterior.labels
        labels = np.arange(alpha.shape[-1]) if labels is None else labels
        if size is not None:
            unseen = np.zeros_like(alpha[..., :1]) + lift(NON_NEGATIVE.read(size, "unseen"))
            alpha, labels = np.concatenate([alpha, unseen], axis=-1), [*labels.tolist(), None]
        return Categorical(to_shares(alpha), labels)

    def check_prior(self, prior: Any) -> None:
        super().check_prior(prior)
        known = self.family.known.get("labels")
        if (
            known is not None
            and prior.labels is not None
            and known.tolist() != prior.labels.tolist()
        ):
            raise ValueError(
                f"The prior has the labels {show(prior.labels)}, unlike {self.family}."
            )

    def adopt(self, prior: Any, statistics: Statistics) -> Statistics:
        """A prior without labels is for 0, 1, …, or for the data's own if they are as many."""
        seen: Any = statistics.labels
        labels = self.family.known.get("labels", getattr(prior, "labels", None))
        if labels is None and prior is None:
            return statistics
        if labels is None:
            labels = np.arange(prior.dimension)
            labels = seen if len(seen) == len(labels) and locate(seen, labels).min() < 0 else labels
        if (positions := locate(seen, labels)).min() < 0:
            raise ValueError(
                f"The prior is for the labels {show(labels)}, but the rows have {show(seen)}. Give "
                "the prior a count for each label: ds.Dirichlet({label: count, ...})."
            )
        return statistics._over_labels(labels, positions)._with(
            family=Categorical.given(labels=labels)
        )
