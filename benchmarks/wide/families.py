"""Families and their conjugate priors."""

import numpy as np

import densitas as ds
from benchmarks.wide import FEW, Call, peer, plain


def normal_by_scipy(c):
    normal = peer("scipy.stats.multivariate_normal")
    return normal.logpdf(c.Q, *normal.fit(c.X))


def gamma_by_scipy(c):
    gamma = peer("scipy.stats.gamma")
    return gamma.logpdf(c.q, *gamma.fit(c.x, floc=0))


def ask(name, parameters, twin, question, **sizes):
    """One question to a member, made in the call, beside its twin in scipy.stats."""

    def answer(c, method, *arguments):
        points = c.w / (c.w.max() * 1.001) if question == "ppf" else c.q
        is_count = discrete and question != "ppf"
        return method(np.floor(3 * points) if is_count else points, *arguments)

    discrete, (other, *arguments) = getattr(ds, name).discrete, twin
    theirs = "logpmf" if discrete and question == "logpdf" else question
    return Call(
        f"{name} {question}",
        1,
        lambda c: answer(c, getattr(getattr(ds, name)(*parameters), question)),
        {"scipy": lambda c: answer(c, getattr(peer(f"scipy.stats.{other}"), theirs), *arguments)},
        "scipy",
        positive=True,
        **sizes,
    )


def draw(name, parameters, twin):
    def by_scipy(c):
        rng = np.random.default_rng(0)
        return peer(f"scipy.stats.{twin[0]}").rvs(*twin[1:], size=len(c.x), random_state=rng)

    return Call(
        f"{name} sample",
        1,
        lambda c: getattr(ds, name)(*parameters).sample(len(c.x), rng=0),
        {"scipy": by_scipy},
    )


def one_at_a_time(density, question, c):
    return [getattr(density, question)(point) for point in c.q.tolist()]


def singly(name, parameters, twin, question):
    """200 calls for one point each to a density of vectors or matrices, made once."""

    def make():
        return getattr(ds, name)(*parameters)

    def answers(density, method):
        if question == "sample":
            rng = np.random.default_rng(0)
            options = {"rng" if method == "sample" else "random_state": rng}
            return [getattr(density, method)(1, **options) for _ in range(200)]
        return np.ravel([getattr(density, method)(x) for x in make().sample(200, rng=0)])

    theirs = "rvs" if question == "sample" else "logpmf" if name == "Multinomial" else question
    return Call(
        f"{name} {question}, one at a time",
        1,
        lambda c: answers(make(), question),
        {"scipy": lambda c: answers(peer(f"scipy.stats.{twin[0]}")(*twin[1:]), theirs)},
        None if question == "sample" else "scipy",
        most_rows=100,
    )


def afresh(name, parameters, twin, question, point):
    """One number from a density that has no tables yet."""
    return Call(
        f"{name} {question}, new density",
        1,
        lambda c: getattr(getattr(ds, name)(*parameters), question)(point),
        {"scipy": lambda c: getattr(peer(f"scipy.stats.{twin}"), question)(point, *parameters)},
        "scipy",
        most_rows=100,
    )


def groups(c):
    """Of about 20 rows each."""
    return np.arange(len(c.x)) % (len(c.x) // 20)


def spreads_by_pandas(c):
    return peer("pandas.Series")(plain(c.x)).groupby(groups(c)).std(ddof=0).to_numpy()


def gamma_model():
    return ds.Conjugate(ds.Gamma, chi=ds.Gamma(2, 1).expectation, nu=2)


def sparse_prior(c):
    by = groups(c)
    labels = (c.w / c.w.max() * 50 + by % 200).astype(np.int64)
    return ds.Conjugate.empirical(ds.Categorical, labels, by=by).prior.alpha


NORMAL, GAMMA = ("Normal", (1, 2), ("norm", 1, 2)), ("Gamma", (2.5, 0.5), ("gamma", 2.5, 0, 2))
POISSON, SLOW = ("Poisson", (4.5,), ("poisson", 4.5)), {"most_rows": 10**5}
SHARES, SCALE = np.array([0.1, 0.2, 0.3, 0.15, 0.25]), np.eye(5) + 0.3
MULTINOMIAL = "Multinomial", (20, SHARES), ("multinomial", 20, SHARES)
CALLS = [
    singly(*MULTINOMIAL, "logpdf"),
    singly(*MULTINOMIAL, "sample"),
    singly("Dirichlet", (20 * SHARES,), ("dirichlet", 20 * SHARES), "sample"),
    singly("Wishart", (9, SCALE), ("wishart", 9, SCALE), "sample"),
    singly("InverseWishart", (9, SCALE), ("invwishart", 9, SCALE), "logpdf"),
    singly(
        "MultivariateStudentT", (4, SHARES, SCALE), ("multivariate_t", SHARES, SCALE, 4), "logpdf"
    ),
    afresh("Binomial", (400, 0.3), "binom", "ppf", 0.3),
    afresh("BetaNegativeBinomial", (3, 12, 9), "betanbinom", "cdf", 3),
    Call(
        "Exponential fit, weights",
        1,
        lambda c: ds.Exponential.fit(c.x, weights=c.w).rate,
        {"NumPy": lambda c: 1 / np.average(c.x, weights=c.w)},
        "NumPy",
        positive=True,
    ),
    ask(*NORMAL, "cdf"),
    ask(*NORMAL, "ppf"),
    ask(*GAMMA, "sf", **SLOW),
    ask(*POISSON, "cdf"),
    ask(*POISSON, "ppf", **SLOW),
    ask("Beta", (2.5, 4), ("beta", 2.5, 4), "ppf", **SLOW),
    ask("InverseGaussian", (2, 5), ("invgauss", 0.4, 0, 5), "ppf", **SLOW),
    draw(*NORMAL),
    draw(*GAMMA),
    draw(*POISSON),
    Call(
        "Gamma cdf, one query at a time",
        1,
        lambda c: one_at_a_time(ds.Gamma(2.5, 0.5), "cdf", c),
        {"scipy": lambda c: one_at_a_time(peer("scipy.stats.gamma")(2.5, 0, 2), "cdf", c)},
        "scipy",
        queries=200,
        most_rows=100,
        positive=True,
    ),
    Call(
        "Normal fit, groups",
        1,
        lambda c: ds.Normal.fit(c.X, by=groups(c)).sigma,
        {"pandas": spreads_by_pandas},
        "pandas",
    ),
    Call(
        "MultivariateNormal fit, weights",
        5,
        lambda c: ds.MultivariateNormal.fit(c.X, weights=c.w).cov,
        {"NumPy": lambda c: np.cov(plain(c.X).T, aweights=c.w, ddof=0)},
        "NumPy",
    ),
    Call("Gamma statistics", 1, lambda c: ds.Gamma.statistics(c.X).size, positive=True),
    Call(
        "Gamma evidence, groups",
        1,
        lambda c: gamma_model().update(c.X, by=groups(c)).log_evidence,
        positive=True,
    ),
    Call(
        "Gamma predictive",
        1,
        lambda c: gamma_model().update(c.X).predictive().logpdf(c.q),
        positive=True,
        **FEW,
    ),
    Call("Empirical Dirichlet", 1, sparse_prior, **SLOW),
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
