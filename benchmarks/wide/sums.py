"""Kernel estimates at given points."""

import numpy as np

import densitas as ds
from benchmarks.wide import Call, one_by_one, peer, plain, scipy_kde


def sums(name, scale=1.0, shift=0.0):
    def ours(c):
        return ds.kde(c.X, c.h * scale).logpdf(c.q + shift)

    peers = {"scipy": lambda c: scipy_kde(c, c.h * scale).logpdf(c.q + shift)}
    return Call(f"kde logpdf, {name}", 1, ours, peers, "scipy", queries=8)


def own_sums(name, dimension, scale=1.0, shift=0.0, queries=10**4, tilt=0.0, **options):
    def ours(c):
        h = c.h * scale
        bandwidth = h * h * (tilt + (1 - tilt) * np.eye(dimension)) if tilt else h
        return ds.kde(c.X, bandwidth, **options).logpdf(plain(c.Q) + shift)

    return Call(f"kde logpdf, {name}", dimension, ours, queries=queries)


def beside_scikit_learn(kernel, dimension):
    def ours(c):
        return ds.kde(c.X, c.h, kernel=kernel).logpdf(c.Q)

    def theirs(c):
        model = peer("sklearn.neighbors.KernelDensity")(bandwidth=c.h, kernel=kernel, rtol=1e-6)
        return model.fit(c.X).score_samples(c.Q)

    peers = {"scikit-learn": theirs}
    return Call(f"kde logpdf, {kernel}", dimension, ours, peers, queries=100, most_rows=10**5)


CALLS = [
    sums("few queries"),
    sums("far queries", shift=1e3),
    sums("tiny bandwidth", 1e-4),
    sums("huge bandwidth", 1e3),
    own_sums("far queries", 2, shift=1e3),
    own_sums("tiny bandwidth", 3, 1e-3),
    own_sums("huge bandwidth", 2, 1e3),
    own_sums("huge Epanechnikov", 2, 1e2, kernel="epanechnikov"),
    own_sums("periodic", 2, period=24),
    own_sums("huge triweight", 3, 1e3, kernel="triweight"),
    own_sums("wide Parzen window", 2, 20, kernel="parzen"),
    own_sums("tilted cosine", 2, kernel="cosine", tilt=0.5),
    own_sums("adaptive exponential", 1, kernel="exponential", adaptive=True),
    own_sums("full precision", 1, rtol=0),
    beside_scikit_learn("linear", 1),
    beside_scikit_learn("exponential", 2),
    Call(
        "kde logpdf, a factor for each row",
        1,
        lambda c: ds.kde(c.X, c.h, adaptive=1 + c.w).logpdf(c.Q),
    ),
    Call(
        "kde pdf, weights",
        1,
        lambda c: ds.kde(c.X, c.h, weights=c.w).pdf(c.Q),
        {"scipy": lambda c: scipy_kde(c, weights=c.w).pdf(c.q)},
        "scipy",
        queries=8,
    ),
    Call("kde loo_logpdf, Gaussian", 2, lambda c: ds.kde(c.X, c.h).loo_logpdf()),
    Call(
        "kde loo_logpdf, weighted biweight",
        1,
        lambda c: ds.kde(c.X, c.h, kernel="biweight", weights=c.w).loo_logpdf(),
    ),
    Call(
        "kde logpdf, one query at a time",
        1,
        lambda c: one_by_one(ds.kde(c.X, c.h).logpdf, c),
        {"scipy": lambda c: one_by_one(scipy_kde(c).logpdf, c)},
        queries=8,
    ),
]
