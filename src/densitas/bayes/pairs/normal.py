"""Priors for the normal and the log-normal, and for normal vectors with independent columns."""

from typing import Any

import numpy as np

from densitas._compute.saddle import LOG_2PI
from densitas.bayes.normal_priors import NormalGamma, NormalInverseGamma
from densitas.bayes.pairs.pair import Pair, where_equal
from densitas.bayes.pairs.rates import log_rate_average, update_rate
from densitas.bayes.predictives.multivariate_student import DiagonalStudentT, MultivariateStudentT
from densitas.bayes.predictives.student import LogStudentT, StudentT
from densitas.core.checks import check_matrix
from densitas.core.rows import Columns
from densitas.families.labels import as_labels
from densitas.families.log_normal import LogNormal
from densitas.families.matrices import lift
from densitas.families.moments import Moments
from densitas.families.normal import Normal


class MeanNormal(Pair):
    """sigma is known."""

    priors = (Normal,)

    def default(self, moments: Moments | None) -> Any:
        return Normal._unchecked(mu=np.float64(0), sigma=np.float64(np.inf))

    def worth(self, prior: Any) -> Any:
        """In rows."""
        return np.square(self.blank.sigma / prior.sigma)

    def update(self, prior: Any, moments: Moments) -> Any:
        worth = self.worth(prior) + moments.size
        mu = (self.worth(prior) * prior.mu + moments.total) / worth
        return Normal._unchecked(mu=mu, sigma=self.blank.sigma / np.sqrt(worth))

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        sigma, size = self.blank.sigma, moments.size
        squares = sum_of_squares(moments, size, prior.mu, self.worth(prior)) / sigma**2
        base = self.blank._log_slope(moments.total) - size * (np.log(sigma) + LOG_2PI / 2)
        return base - (squares + np.log1p(size / self.worth(prior))) / 2

    def predictive(self, posterior: Any, size: Any) -> Any:
        return self.blank._root()(posterior.mu, np.hypot(posterior.sigma, self.blank.sigma))

    def mode(self, posterior: Any) -> dict[str, Any]:
        return {"mu": posterior.mu}

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        return {"mu": posterior.interval(level)}

    def from_general(self, member: Any, nu: Any) -> Any:
        return Normal(member.mu, member.sigma / np.sqrt(nu))

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        return {"mu": posterior.mu}, self.worth(posterior)


class NormalBoth(Pair):
    """mu and sigma are both unknown."""

    priors = (NormalGamma, NormalInverseGamma)

    def shared(self, mean: Any) -> int:
        """How many columns share one precision."""
        return 1

    def rows(self, moments: Moments) -> Any:
        return moments.size

    def pooled(self, values: Any) -> Any:
        """Added up over the columns that share a precision."""
        return values

    def default(self, moments: Moments | None) -> Any:
        shape = np.float64(-0.5 * (1 if moments is None else self.shared(moments.shift)))
        return NormalGamma._unchecked(mu=0 * shape, kappa=0 * -shape, shape=shape, rate=0 * -shape)

    def width(self, prior: Any) -> int | None:
        return prior.batch_shape[-1] if prior.batch_shape else None

    def spread_terms(self, prior: Any, moments: Moments) -> tuple[Any, Any]:
        rows = self.rows(moments)
        squares = self.pooled(sum_of_squares(moments, rows, prior.mu, prior.kappa))
        return rows * self.shared(moments.shift) / 2, squares / 2

    def update(self, prior: Any, moments: Moments) -> Any:
        kappa = prior.kappa + self.rows(moments)
        spread = update_rate(prior._spread, *self.spread_terms(prior, moments))
        mu = (prior.kappa * prior.mu + moments.total) / kappa
        return prior._unchecked(mu=mu, kappa=kappa, **spread.parameters)

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        return self.normal_evidence(prior, posterior, moments) + self.blank._log_slope(
            moments.total
        )

    def normal_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        order, total = self.spread_terms(prior, moments)
        narrowing = self.shared(moments.shift) * np.log1p(self.rows(moments) / prior.kappa) / 2
        average = log_rate_average(prior._spread, posterior._spread, order, total)
        return average - order * LOG_2PI - narrowing

    def student(self, posterior: Any) -> tuple[Any, Any, Any]:
        mean = posterior._mean_alone()
        return mean.df, mean.mu, mean.sigma * np.sqrt(posterior.kappa + 1)

    def predictive(self, posterior: Any, size: Any) -> Any:
        kind = LogStudentT if self.family.kind is LogNormal else StudentT
        return kind(*self.student(posterior))

    def sigma(self, precision: Any) -> Any:
        return precision**-0.5

    def mode(self, posterior: Any) -> dict[str, Any]:
        spread = posterior._spread._labelled(shape=posterior.shape + self.shared(posterior.mu) / 2)
        return {"mu": posterior.mu, "sigma": self.sigma(spread._coordinates(spread._mode()))}

    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]:
        spread = posterior._spread
        ends = [self.sigma(spread._coordinates(end)) for end in spread.interval(level)]
        return {
            "mu": posterior._mean_alone().interval(level),
            "sigma": (np.minimum(*ends), np.maximum(*ends)),
        }

    def from_general(self, member: Any, nu: Any) -> Any:
        shared = self.shared(member.mu)
        return NormalGamma(
            member.mu, nu, (nu + 1) * shared / 2 + 1, nu * shared * member.sigma**2 / 2
        )

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        nu, shared = posterior.kappa, self.shared(posterior.mu)
        sigma = self.sigma(nu * shared / (2 * posterior._spread._rate()))
        return {"mu": posterior.mu, "sigma": sigma}, where_equal(
            nu, posterior.shape, (nu + 1) * shared / 2 + 1
        )


class DiagonalBoth(NormalBoth):
    """The prior and the posterior are batches, with one density for each column."""

    def rows(self, moments: Moments) -> Any:
        return lift(moments.size)

    def columns(self, prior: Any) -> Columns:
        return None if prior.labels is None else tuple(prior.labels.tolist())

    def named(self, posterior: Any, columns: Columns) -> Any:
        return posterior._labelled(labels=as_labels(list(columns))) if columns else posterior

    def check_prior(self, prior: Any) -> None:
        if len(prior.batch_shape) > 1:
            raise ValueError("The prior's parameters must be numbers, or one for each column.")

    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any:
        return self.normal_evidence(prior, posterior, moments).sum(axis=-1)

    def predictive(self, posterior: Any, size: Any) -> Any:
        return DiagonalStudentT(*map(np.atleast_1d, np.broadcast_arrays(*self.student(posterior))))

    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        member, nu = super().to_general(posterior)
        nu = np.atleast_1d(nu)
        return member, where_equal(nu[..., 0], nu.min(axis=-1), nu.max(axis=-1))


class IsotropicBoth(DiagonalBoth):
    """The same, but the columns of the batch share their precision."""

    def shared(self, mean: Any) -> int:
        return np.shape(mean)[-1]

    def pooled(self, values: Any) -> Any:
        return values.sum(axis=-1, keepdims=True)

    def sigma(self, precision: Any) -> Any:
        return np.atleast_1d(precision)[..., 0] ** -0.5

    def check_prior(self, prior: Any) -> None:
        _, *shared = prior.parameters.values()
        if np.ndim(prior.mu) != 1 or any(np.shape(value) not in ((), (1,)) for value in shared):
            raise ValueError("The prior needs a mu for each column, and numbers for the rest.")

    def predictive(self, posterior: Any, size: Any) -> Any:
        df, mu, sigma = np.broadcast_arrays(*self.student(posterior))
        check_matrix(mu.shape[-1], "The predictive's scale", "Use DiagonalNormal.")
        return MultivariateStudentT(df[..., 0], mu, lift(sigma**2) * np.eye(mu.shape[-1]))


def sum_of_squares(moments: Moments, rows: Any, mu: Any, worth: Any) -> Any:
    """About the posterior mean, of the rows and of `worth` more at `mu`."""
    return moments.gap + np.square(moments.offset_from(mu)) * (worth * rows / (worth + rows))
