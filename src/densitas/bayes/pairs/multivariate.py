"""Priors for the multivariate normal: of its mean, of its covariance, and of both."""

from typing import Any

import numpy as np

from densitas._compute.saddle import LOG_2PI
from densitas.bayes.matrix_priors import NormalInverseWishart, NormalWishart
from densitas.bayes.pairs.pair import Pair, occam, where_equal
from densitas.bayes.predictives.multivariate_student import MultivariateStudentT
from densitas.families import matrices as mx
from densitas.families.inverse_wishart import InverseWishart
from densitas.families.moments import Moments
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.normal import Normal
from densitas.families.wishart import Wishart


class MeanVector(Pair):
    """cov is known."""

    priors = (MultivariateNormal,)

    def default(self, moments: Moments | None) -> Any:
        cov = self.blank.cov
        return MultivariateNormal._unchecked(
            mu=np.zeros(len(cov)), cov=cov + np.inf, _whitener=0 * cov
        )

    def update(self, prior: Any, moments: Moments) -> Any:
        own, theirs = prior._whitener.T @ prior._whitener, mx.inverse(self.blank.cov)
        cov = mx.inverse(own + mx.lift(moments.size, 2) * theirs)
        pull = mx.times(cov, mx.times(own, moments.offset_from(prior.mu)))
        return MultivariateNormal._unchecked(mu=moments.offset_from(0.0) - pull, cov=cov)

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        squares = _squares_about(moments, posterior.mu)
        return _log_likelihood(mx.inverse(self.blank.cov), moments.size, squares) + occam(
            prior, posterior, posterior.mu
        )

    def predictive(self, posterior: Any, size: Any) -> Any:
        return MultivariateNormal(posterior.mu, posterior.cov + self.blank.cov)

    def mode(self, posterior: Any) -> dict[str, Any]:
        return {"mu": posterior.mu}

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        return {"mu": Normal(posterior.mu, np.sqrt(posterior.variance())).interval(level)}

    def from_general(self, member: Any, nu: Any) -> Any:
        return MultivariateNormal(member.mu, member.cov / nu)

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        nu = self.blank.cov[0, 0] / posterior.cov[..., 0, 0]
        scaled = posterior.cov * mx.lift(nu, 2)
        apart = mx.determinant_gap(scaled, self.blank.cov, scaled - self.blank.cov)
        return {"mu": posterior.mu}, np.where(apart < 1e-18, nu, np.nan)


class CovarianceWishart(Pair):
    """mu is known."""

    priors = (Wishart, InverseWishart)

    def default(self, moments: Moments | None) -> Any:
        return InverseWishart._unchecked(df=np.float64(0), scale=0 * mx.outer(self.blank.mu))

    def update(self, prior: Any, moments: Moments) -> Any:
        return _update_spread(prior, moments.size, _squares_about(moments, self.blank.mu))

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        return _log_average(prior, posterior, moments.size, _squares_about(moments, self.blank.mu))

    def predictive(self, posterior: Any, size: Any) -> Any:
        df = posterior.df - len(self.blank.mu) + 1
        return MultivariateStudentT(df, self.blank.mu, posterior._squares() / mx.lift(df, 2))

    def mode(self, posterior: Any) -> dict[str, Any]:
        return {"cov": _modal_covariance(posterior)}

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        return {"variance": _variances(posterior).interval(level)}

    def from_general(self, member: Any, nu: Any) -> Any:
        return Wishart(nu + member.dimension + 1, mx.inverse(nu * member.cov))

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        nu = posterior.df - len(self.blank.mu) - 1
        return {"cov": posterior._squares() / mx.lift(nu, 2)}, nu


class MultivariateBoth(Pair):
    priors = (NormalWishart, NormalInverseWishart)

    def default(self, moments: Moments | None) -> Any:
        if moments is None:
            return None
        mu, one = np.zeros(moments.shift.shape[-1]), np.float64(1)
        return NormalInverseWishart._unchecked(mu=mu, kappa=0 * one, df=-one, scale=mx.outer(mu))

    def squares(self, prior: Any, moments: Moments) -> Any:
        share = prior.kappa * moments.size / (prior.kappa + moments.size)
        return moments.gap + mx.lift(share, 2) * mx.outer(moments.offset_from(prior.mu))

    def update(self, prior: Any, moments: Moments) -> Any:
        kappa = prior.kappa + moments.size
        spread = _update_spread(prior._spread, moments.size, self.squares(prior, moments))
        mu = (prior.kappa * prior.mu + moments.total) / mx.lift(kappa)
        return prior._unchecked(mu=mu, kappa=kappa, **spread.parameters)

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        squares = self.squares(prior, moments)
        average = _log_average(prior._spread, posterior._spread, moments.size, squares)
        return average - prior.dimension * np.log1p(moments.size / prior.kappa) / 2

    def predictive(self, posterior: Any, size: Any) -> Any:
        mean = posterior._mean_alone()
        return MultivariateStudentT(mean.df, mean.mu, mean.scale * mx.lift(posterior.kappa + 1, 2))

    def mode(self, posterior: Any) -> dict[str, Any]:
        spread = posterior._spread._labelled(df=posterior.df + 1)
        return {"mu": posterior.mu, "cov": _modal_covariance(spread)}

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        each = {"mu": posterior._mean_alone()._each, "variance": _variances(posterior._spread)}
        return {name: density.interval(level) for name, density in each.items()}

    def from_general(self, member: Any, nu: Any) -> Any:
        return NormalWishart(member.mu, nu, nu + member.dimension + 2, mx.inverse(nu * member.cov))

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        nu = posterior.kappa
        member = {"mu": posterior.mu, "cov": posterior._spread._squares() / mx.lift(nu, 2)}
        return member, where_equal(nu, posterior.df, nu + posterior.dimension + 2)


def _squares_about(moments: Moments, centre: Any) -> Any:
    return moments.gap + mx.lift(moments.size, 2) * mx.outer(moments.offset_from(centre))


def _log_likelihood(precision: Any, rows: Any, squares: Any) -> Any:
    each = mx.log_determinant(precision) - precision.shape[-1] * LOG_2PI
    return (rows * each - (precision * squares).sum(axis=(-2, -1))) / 2


def _update_spread(prior: Any, rows: Any, squares: Any) -> Any:
    squares = prior._squares() + squares
    return prior._unchecked(
        df=prior.df + rows, scale=mx.inverse(squares) if prior._power > 0 else squares
    )


def _log_average(prior: Any, posterior: Any, rows: Any, squares: Any) -> Any:
    """ln of the prior's average likelihood of `rows` centred rows with this sum of squares."""
    precision = posterior._centre()
    return _log_likelihood(precision, rows, squares) + occam(
        prior, posterior, prior._raised(precision)
    )


def _modal_covariance(spread: Any) -> Any:
    return mx.inverse(spread._mode()) if spread._power > 0 else spread._mode()


def _variances(spread: Any) -> Any:
    return InverseWishart._unchecked(df=spread.df, scale=spread._squares())._diagonal()
