"""Histograms."""

import numpy as np

import densitas as ds
from benchmarks.wide import Call, peer, plain


def histogram(name, dimension, bins, weighted=False):
    def ours(c):
        return ds.histogram(c.X, bins, weights=c.w if weighted else None).counts

    def numpy(c):
        count, data = (np.histogram, c.x) if dimension == 1 else (np.histogramdd, plain(c.X))
        return count(data, bins, weights=c.w if weighted else None)[0]

    return Call(f"histogram, {name}", dimension, ours, {"NumPy": numpy})


def scipy_histogram(c):
    return peer("scipy.stats.rv_histogram")(np.histogram(c.x, 50), density=False)


CALLS = [
    histogram("even bins", 1, 50),
    histogram("auto", 1, "auto"),
    histogram("weights", 3, 10, weighted=True),
    Call(
        "histogram pdf, cdf, sample",
        1,
        lambda c: [(d := ds.histogram(c.X, 50)).pdf(c.Q), d.cdf(c.Q), d.sample(len(c.q), 0)],
        {
            "scipy": lambda c: [
                (d := scipy_histogram(c)).pdf(c.q),
                d.cdf(c.q),
                d.rvs(size=len(c.q)),
            ]
        },
    ),
]
