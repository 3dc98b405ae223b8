"""Fits and log densities beside scipy.stats, and grouped updates beside pandas."""

from functools import partial

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row

MU, COV = [1.0, -2.0, 0.5], [[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]]
DIRECTION = [2 / 3, -1 / 3, 2 / 3]
NO_SHIFT, NO_SCALE = {"floc": 0}, {"floc": 0, "fscale": 1}

# Our parameters; scipy's name and the arguments of its twin; what its fit, if any, holds fixed.
FAMILIES = {
    "Normal": ((1, 2), "norm", lambda d: (d.mu, d.sigma), {}),
    "LogNormal": ((0.5, 0.4), "lognorm", lambda d: (d.sigma, 0, np.exp(d.mu)), NO_SHIFT),
    "Exponential": ((0.5,), "expon", lambda d: (0, 1 / d.rate), NO_SHIFT),
    "Gamma": ((2.5, 0.5), "gamma", lambda d: (d.shape, 0, 1 / d.rate), NO_SHIFT),
    "InverseGamma": ((4, 3), "invgamma", lambda d: (d.shape, 0, d.scale), NO_SHIFT),
    "InverseGaussian": ((2, 5), "invgauss", lambda d: (d.mu / d.shape, 0, d.shape), NO_SHIFT),
    "Beta": ((2.5, 4), "beta", lambda d: (d.a, d.b), NO_SCALE),
    "VonMises": ((1, 3), "vonmises", lambda d: (d.kappa, d.mu), {"fscale": 1}),
    "Rayleigh": ((2,), "rayleigh", lambda d: (0, d.sigma), NO_SHIFT),
    "Pareto": ((3, 2), "pareto", lambda d: (d.shape, 0, d.minimum), NO_SHIFT),
    "Weibull": ((1.7, 3), "weibull_min", lambda d: (d.shape, 0, d.scale), NO_SHIFT),
    "Laplace": ((1, 2), "laplace", lambda d: (d.location, d.scale), {}),
    "MultivariateNormal": ((MU, COV), "multivariate_normal", lambda d: (d.mu, d.cov), {}),
    "VonMisesFisher": ((DIRECTION, 4), "vonmises_fisher", lambda d: (d.mu, d.kappa), {}),
    "Bernoulli": ((0.3,), "bernoulli", lambda d: (d.p,), None),
    "Binomial": ((40, 0.3), "binom", lambda d: (int(d.n), d.p), None),
    "Poisson": ((4.5,), "poisson", lambda d: (d.rate,), None),
    "Geometric": ((0.3,), "geom", lambda d: (d.p,), None),
    "NegativeBinomial": ((2.5, 0.4), "nbinom", lambda d: (d.r, d.p), None),
    "Multinomial": ((9, [0.2, 0.5, 0.3]), "multinomial", lambda d: (int(d.n), d.p), None),
    "Dirichlet": (([2, 3.5, 5],), "dirichlet", lambda d: (d.alpha,), None),
}
# scipy fits these with a general optimiser, which is slow and would flatter the mean.
OPTIMISED = ("InverseGamma", "Weibull")


def draw(name, size, seed):
    from scipy import stats

    parameters, twin, *_ = FAMILIES[name]
    member = getattr(ds, name)(*parameters)
    return member, member.sample(size, rng=seed), getattr(stats, twin)


def fit(name, size, seed):
    member, x, twin = draw(name, size, seed)
    theirs = partial(twin.fit, x, **FAMILIES[name][3])

    def shortfall(ours):
        """How far our mean log likelihood is below scipy's, by scipy's own logpdf."""
        best = twin.logpdf(x, *theirs()).mean()
        return max(best - twin.logpdf(x, *FAMILIES[name][2](ours)).mean(), 0.0)

    family = type(member)
    return Contest(lambda: family.fit(x), {"scipy": theirs}, shortfall, 1e-12)


def logpdf(name, size, seed):
    member, x, twin = draw(name, size, seed)
    points = np.ascontiguousarray(x.T) if name == "Dirichlet" else x
    theirs = partial(
        twin.logpmf if member.discrete else twin.logpdf, points, *FAMILIES[name][2](member)
    )
    return Contest(
        lambda: type(member)(**member.parameters).logpdf(x),
        {"scipy": theirs},
        lambda ours: np.abs(ours - theirs()).max(),
        1e-11,
    )


def grouped(name, keys, seed, size=10_000_000, groups=10_000):
    import pandas as pd

    rng = np.random.default_rng(seed)
    member = getattr(ds, name)(*FAMILIES[name][0])
    x, by = member.sample(size, rng), rng.integers(groups, size=size)
    if keys == "scattered integers":
        by = rng.integers(10**12, size=groups)[by]
    elif keys != "integers":
        by = (
            pd.Series([f"shop {i}" for i in range(groups)], dtype=keys)
            .iloc[by]
            .reset_index(drop=True)
        )
    table = pd.DataFrame({"x": x, "by": by})
    summaries = ["count", "mean", "var"] if name == "Normal" else ["count", "sum"]

    def theirs():
        return table.groupby("by")["x"].agg(summaries)

    def error(posterior):
        expected = theirs().loc[posterior.groups]
        if name == "Normal":
            return np.abs(posterior.rate / posterior.shape / expected["var"] - 1).max()
        found = posterior.shape - 0.5 if name == "Poisson" else posterior.a - 1
        return np.abs(found - expected["sum"]).max()

    model = ds.Conjugate(type(member))
    return Contest(
        lambda: model.update(table["x"], by=table["by"]).posterior, {"pandas": theirs}, error, 1e-12
    )


def rows(options):
    fitted = [name for name, entry in FAMILIES.items() if entry[3] is not None]
    for name in fitted:
        if name in OPTIMISED:
            yield Row(f"{name}.fit, 100k rows", 1, partial(fit, name, 10**5, options.seed))
        else:
            prepare = partial(fit, name, 10**6, options.seed)
            yield Row(f"{name}.fit, 1M rows", 1, prepare, "Family fit, 1M rows", 3)
    for name in fitted:
        yield Row(f"{name}.fit, 100 rows", 1, partial(fit, name, 100, options.seed))
    for name in FAMILIES:
        prepare = partial(logpdf, name, 10**6, options.seed)
        yield Row(f"{name}.logpdf, 1M rows", 1, prepare, "Family logpdf, 1M rows", 5)
    cases = [("Bernoulli", "integers"), ("Poisson", "integers"), ("Normal", "integers")]
    cases += [("Poisson", keys) for keys in ("scattered integers", "category", "str", "object")]
    for name, keys in cases:
        title = f"Grouped {name} update, 10M rows in 10k groups, keys: {keys}"
        yield Row(title, 2, partial(grouped, name, keys, options.seed))
