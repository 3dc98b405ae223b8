"""Kernel estimates at given points."""

import densitas as ds
from benchmarks.wide import Call, one_by_one, plain, scipy_kde


def sums(name, scale=1.0, shift=0.0):
    def ours(c):
        return ds.kde(c.X, c.h * scale).logpdf(c.q + shift)

    peers = {"scipy": lambda c: scipy_kde(c, c.h * scale).logpdf(c.q + shift)}
    return Call(f"kde logpdf, {name}", 1, ours, peers, "scipy", queries=8)


def own_sums(name, dimension, scale=1.0, shift=0.0, queries=10**4, **options):
    def ours(c):
        return ds.kde(c.X, c.h * scale, **options).logpdf(plain(c.Q) + shift)

    return Call(f"kde logpdf, {name}", dimension, ours, queries=queries)


CALLS = [
    sums("few queries"),
    sums("far queries", shift=1e3),
    sums("tiny bandwidth", 1e-4),
    sums("huge bandwidth", 1e3),
    own_sums("far queries", 2, shift=1e3),
    own_sums("tiny bandwidth", 3, 1e-3),
    own_sums("huge bandwidth", 2, 1e3),
    own_sums("huge Epanechnikov", 2, 1e2, queries=200, kernel="epanechnikov"),
    own_sums("periodic", 2, period=24),
    Call(
        "kde logpdf, one query at a time",
        1,
        lambda c: one_by_one(ds.kde(c.X, c.h).logpdf, c),
        {"scipy": lambda c: one_by_one(scipy_kde(c).logpdf, c)},
        queries=8,
    ),
]
