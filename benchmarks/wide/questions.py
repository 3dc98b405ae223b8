"""Grids, and the other questions put to a kernel estimate."""

from functools import partial

import numpy as np

import densitas as ds
from benchmarks.wide import Call, peer, plain, scipy_kde


def grid(kernel, theirs, dimension, scale=1.0, weighted=False, size=256):
    def ours(c):
        weights = c.w if weighted else None
        return ds.kde(c.X, c.h * scale, kernel=kernel, weights=weights).grid(size).pdf

    def kdepy(c):
        model = peer("KDEpy.FFTKDE")(theirs, c.h * scale)
        return model.fit(plain(c.X), c.w if weighted else None).evaluate(size)

    facts = ", weights" * weighted + ", wide" * (scale > 1) + ", narrow" * (scale < 1)
    name = f"kde grid{f'({size})' * (size != 256)}, {kernel}{facts}"
    return Call(name, dimension, ours, {"KDEpy": kdepy})


def statsmodels_grid(c):
    model = peer("statsmodels.nonparametric.kde.KDEUnivariate")(plain(c.x))
    return model.fit(bw="scott", gridsize=128).density


def question(name, dimension, ask, peers=None, **sizes):
    return Call(f"kde {name}", dimension, lambda c: ask(ds.kde(c.X, c.h), c), peers or {}, **sizes)


CALLS = [
    grid("gaussian", "gaussian", 1, weighted=True),
    grid("epanechnikov", "epa", 1),
    grid("gaussian", "gaussian", 2, weighted=True),
    grid("exponential", "exponential", 2),
    grid("epanechnikov", "epa", 2, 10),
    question("grid of cell averages", 4, lambda d, _: d.grid(8).pdf, most_rows=100),
    question(
        "sample",
        1,
        lambda d, c: d.sample(len(c.x), 0),
        {"scipy": lambda c: scipy_kde(c).resample(len(c.x), 0)},
    ),
    question(
        "cdf",
        1,
        lambda d, c: d.cdf(c.q),
        {"scipy": lambda c: list(map(partial(scipy_kde(c).integrate_box_1d, -np.inf), c.q))},
        queries=8,
    ),
    question("interval, entropy", 1, lambda d, _: [*d.interval(), d.entropy()]),
    question("band", 1, lambda d, _: d.band(rng=0).low),
    question("loo_logpdf, hdr", 2, lambda d, c: d.hdr(0.9).contains(c.Q) * 1, queries=2000),
    question("modes, gradient", 2, lambda d, _: d.gradient(d.modes()), most_rows=10**5),
    question("marginal, condition", 3, lambda d, _: d.marginal([0, 1]).condition({0: 1}).mean()),
    question("covariance, probability", 3, lambda d, _: d.covariance() * d.probability(0, 2)),
    grid("exponential", "exponential", 1, 2),
    grid("triweight", "triweight", 1, 0.1),
    grid("tophat", "box", 1),
    grid("biweight", "biweight", 1, size=4096),
    grid("epanechnikov", "epa", 1, size=4096),
    grid("tophat", "box", 2),
    grid("linear", "tri", 2, 0.1),
    Call(
        "kde grid(128), Scott's rule",
        1,
        lambda c: ds.kde(c.X, "scott").grid(128).pdf,
        {"statsmodels": statsmodels_grid},
    ),
    question(
        "probability",
        1,
        lambda d, _: d.probability(0, 2),
        {"scipy": lambda c: scipy_kde(c).integrate_box_1d(0, 2)},
    ),
    question("sf, ppf", 1, lambda d, c: d.ppf(d.sf(c.q))),
]
