"""The slope of the groups' mean log evidence along each parameter of their prior.

By Fisher's identity it is the posteriors' average of the slope of ln prior. That costs one update,
where finite differences would cost two for each of perhaps hundreds of parameters.
"""

from typing import Any

import numpy as np

from densitas.bayes.matrix_priors import NormalWishart
from densitas.bayes.normal_priors import NormalGamma
from densitas.families import matrices as mx
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.wishart import Wishart


def _normal_vector(prior: Any, posterior: Any) -> dict[str, Any]:
    precision, apart = mx.inverse(prior.cov), posterior.mu - prior.mu
    excess = (posterior.cov + mx.outer(apart)).mean(axis=0) - prior.cov
    return {"mu": precision @ apart.mean(axis=0), "cov": precision @ excess @ precision / 2}


def _wishart(prior: Any, posterior: Any) -> dict[str, Any]:
    excess, squares = posterior._mean().mean(axis=0) - prior._mean(), prior._squares()
    return {
        "df": (posterior._mean_log().mean() - prior._mean_log()) / 2,
        "scale": squares @ excess @ squares / 2,
    }


def _normal_wishart(prior: Any, posterior: Any) -> dict[str, Any]:
    apart = posterior.mu - prior.mu
    pull = mx.times(posterior._spread._mean(), apart)
    return _wishart(prior._spread, posterior._spread) | _mean_slopes(
        prior.kappa, mx.lift(posterior.kappa), apart, pull
    )


def _normal_gamma(prior: Any, posterior: Any) -> dict[str, Any]:
    """With several columns, a parameter that they share gets the sum of their slopes."""
    before, after, apart = prior._spread, posterior._spread, posterior.mu - prior.mu
    rate = before._mean() - after._mean().mean(axis=0)
    return {
        "shape": np.sum(after._mean_log().mean(axis=0) - before._mean_log()),
        "rate": rate if np.ndim(prior.rate) else np.sum(rate),
    } | _mean_slopes(prior.kappa, posterior.kappa, apart, after._mean() * apart)


def _mean_slopes(kappa: Any, kappas: Any, apart: Any, pull: Any) -> dict[str, Any]:
    """`pull` is each group's expected precision times its distance from the prior's mean."""
    return {
        "mu": kappa * pull.mean(axis=0),
        "kappa": np.sum((1 / kappa - 1 / kappas - pull * apart).mean(axis=0)) / 2,
    }


# A Dirichlet has `SparseCounts`, and the other priors have two parameters.
SLOPES: dict[type, Any] = {
    MultivariateNormal: _normal_vector,
    Wishart: _wishart,
    NormalWishart: _normal_wishart,
    NormalGamma: _normal_gamma,
}
