"""Families and their conjugate priors."""

import numpy as np

import densitas as ds
from benchmarks.wide import Call, peer


def normal_by_scipy(c):
    normal = peer("scipy.stats.multivariate_normal")
    return normal.logpdf(c.Q, *normal.fit(c.X))


def gamma_by_scipy(c):
    gamma = peer("scipy.stats.gamma")
    return gamma.logpdf(c.q, *gamma.fit(c.x, floc=0))


CALLS = [
    Call(
        "Gamma fit, logpdf",
        1,
        lambda c: ds.Gamma.fit(c.X).logpdf(c.q),
        {"scipy": gamma_by_scipy},
        "scipy",
        positive=True,
    ),
    Call(
        "MultivariateNormal fit, logpdf",
        5,
        lambda c: ds.MultivariateNormal.fit(c.X).logpdf(c.Q),
        {"scipy": normal_by_scipy},
        "scipy",
    ),
    Call(
        "Normal fit, weights",
        1,
        lambda c: ds.Normal.fit(c.X, weights=c.w).sigma,
        {"NumPy": lambda c: np.sqrt(np.cov(c.x, aweights=c.w, ddof=0))},
        "NumPy",
    ),
    Call(
        "Conjugate update, predictive",
        1,
        lambda c: ds.Conjugate(ds.Normal).update(c.X).predictive().logpdf(c.q),
    ),
]
