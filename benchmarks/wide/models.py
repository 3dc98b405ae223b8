"""Predictives, the exponential form, and the estimators' less used methods."""

import numpy as np

import densitas as ds
from benchmarks.wide import FEW, Call, peer, plain
from benchmarks.wide.families import ask


class Maxwell(ds.CustomFamily):
    support = (0, np.inf)

    @staticmethod
    def u(x):
        return [x**2]

    @staticmethod
    def log_h(x):
        return np.log(4 * x**2 / np.sqrt(np.pi))

    @staticmethod
    def A(eta):
        return -1.5 * np.log(-eta[0])


def predicted(family, dimension=1, counted=False, **known):
    def ours(c):
        X, Q = (np.ceil(c.x), np.ceil(c.q)) if counted else (c.X, c.Q)
        model = getattr(ds, family)
        return ds.Conjugate(model.given(**known) if known else model).update(X).predictive().pdf(Q)

    return Call(f"{family} predictive", dimension, ours, positive=True)


def best_arm(c):
    arms = ds.Conjugate(ds.Bernoulli).update(c.y, by=np.arange(len(c.y)) % 20)
    return ds.prob_greater(arms.posterior, arms[0].posterior)


def exponential_form(c):
    fit = ds.Gamma.fit(c.X)
    twin = ds.Gamma.from_expectation(ds.Gamma.from_natural(fit.natural).expectation)
    logs = ds.Gamma.log_base(c.q) + np.einsum("ns,s", ds.Gamma.sufficient(c.q), fit.natural)
    return np.r_[logs - fit.log_partition(), fit.fisher().ravel(), fit.kl(twin)]


def streamed(c):
    model = ds.ParametricDensity(ds.MultivariateNormal)
    for batch in np.array_split(plain(c.X), 10):
        model.partial_fit(batch)
    return model.score_samples(plain(c.Q))


def graph(make):
    return lambda c: make()(5).fit(c.X, c.y).kneighbors_graph(c.Q, mode="distance").data


CALLS = [
    ask("StudentT", (5, 1, 2), ("t", 5, 1, 2), "logpdf"),
    ask("StudentT", (5, 1, 2), ("t", 5, 1, 2), "cdf", most_rows=10**5),
    ask("Lomax", (3, 2), ("lomax", 3, 0, 2), "logpdf"),
    ask("BetaPrime", (3, 4), ("betaprime", 3, 4), "logpdf"),
    ask("Burr", (3, 2, 1.5), ("burr12", 2, 3, 0, 1.5), "logpdf"),
    ask("BetaBinomial", (40, 2, 3), ("betabinom", 40, 2, 3), "logpdf"),
    predicted("LogNormal"),
    predicted("Geometric", counted=True),
    predicted("Laplace", location=1.0),
    predicted("Pareto", minimum=0.05),
    predicted("DiagonalNormal", 3),
    predicted("IsotropicNormal", 3),
    predicted("MultivariateNormal", 3),
    Call("prob_greater, 20 groups", 1, best_arm),
    Call("natural parameters, fisher, kl", 1, exponential_form, positive=True),
    Call("CustomFamily fit, logpdf", 1, lambda c: Maxwell.fit(c.X).logpdf(c.q), positive=True),
    Call("ParametricDensity partial_fit", 3, streamed),
    Call(
        "kneighbors_graph",
        3,
        graph(lambda: ds.KNeighborsClassifier),
        {"scikit-learn": graph(lambda: peer("sklearn.neighbors.KNeighborsClassifier"))},
        "scikit-learn",
        **FEW,
    ),
    Call("pvalue", 2, lambda c: ds.DensityOutlierDetector().fit(c.X).pvalue(c.Q), queries=2000),
    Call("score_columns", 3, lambda c: ds.IndependentDensity().fit(c.X).score_columns(c.Q)),
]
