"""Histograms."""

from functools import cache

import numpy as np

import densitas as ds
from benchmarks.wide import Call, peer, plain

# Finding a peer would take a fair part of its time on 100 rows.
cached_peer = cache(peer)
UNEVEN = np.sinh(np.linspace(-3, 3, 101))


def even_bins(name, dimension, bins, *, weighted=False, limits=None):
    def weights(c):
        return c.w if weighted else None

    def columns_and_ends(c):
        columns = [c.x] if dimension == 1 else list(np.asarray(c.X).T)
        return columns, [limits or (column.min(), column.max()) for column in columns]

    def numpy(c):
        if dimension == 1:
            return np.histogram(c.x, bins, limits, weights=weights(c))[0]
        return np.histogramdd(plain(c.X), bins, weights=weights(c))[0]

    def fast(c):
        columns, ends = columns_and_ends(c)
        count = cached_peer(f"fast_histogram.histogram{dimension if dimension < 3 else 'd'}d")
        data = columns if dimension < 3 else [columns]
        return count(*data, bins, ends[0] if dimension == 1 else ends, weights=weights(c))

    def boost(c, threads=None):
        columns, ends = columns_and_ends(c)
        table, axis = map(
            cached_peer, ["boost_histogram.Histogram", "boost_histogram.axis.Regular"]
        )
        empty = table(*(axis(bins, *pair) for pair in ends))
        return empty.fill(*columns, weight=weights(c), threads=threads).values()

    def ours(c):
        return ds.histogram(c.X, bins, range=limits, weights=weights(c)).counts

    peers = {
        "NumPy": numpy,
        "fast-histogram": fast,
        "boost-histogram": boost,
        "boost-histogram, threaded": lambda c: boost(c, threads=0),
    }
    return Call(f"histogram, {name}", dimension, ours, peers)


def ruled(rule, peers=None, dimension=1, **sizes):
    peers = {"NumPy": lambda c: np.histogram(c.x, rule)[0]} if peers is None else peers
    return Call(
        f"histogram, {rule}", dimension, lambda c: ds.histogram(c.X, rule).counts, peers, **sizes
    )


def numpy_equal_mass(c):
    shares = np.linspace(0, 1, int(2 * len(c.x) ** 0.4) + 2)
    return np.histogram(c.x, np.unique(np.quantile(c.x, shares)))[0]


def scipy_histogram(c):
    return peer("scipy.stats.rv_histogram")(np.histogram(c.x, 50), density=False)


def question(name, ours, theirs, **sizes):
    peers = {"scipy": lambda c: theirs(scipy_histogram(c), c)} if theirs else {}
    return Call(f"histogram {name}", 1, lambda c: ours(ds.histogram(c.X, 50), c), peers, **sizes)


def one_at_a_time(density, c):
    pairs = zip(c.q.tolist(), c.w, strict=False)
    return [(density.pdf(x), density.cdf(x), density.ppf(share)) for x, share in pairs]


def in_ten_batches(fit, c):
    return sum(fit(batch) for batch in np.array_split(c.x, 10))


CALLS = [
    even_bins("even bins", 1, 50),
    ruled("auto"),
    even_bins("weights", 3, 10, weighted=True),
    question(
        "pdf, cdf, sample",
        lambda d, c: [d.pdf(c.Q), d.cdf(c.Q), d.sample(len(c.q), 0)],
        lambda d, c: [d.pdf(c.q), d.cdf(c.q), d.rvs(size=len(c.q))],
    ),
    even_bins("even bins in a given range", 1, 50, limits=(-5, 5)),
    even_bins("weights", 1, 50, weighted=True),
    even_bins("even bins", 2, 30),
    even_bins("even bins", 6, 4),
    Call(
        "histogram, uneven edges",
        1,
        lambda c: ds.histogram(c.X, UNEVEN).counts,
        {"NumPy": lambda c: np.histogram(c.x, UNEVEN)[0]},
    ),
    *map(ruled, ["sturges", "scott", "fd", "doane"]),
    ruled("equal_mass", {"NumPy": numpy_equal_mass}),
    # NumPy's "stone" is the same criterion. astropy's "knuth" runs out of memory on ties.
    ruled("cv", {"NumPy": lambda c: np.histogram(c.x, "stone")[0]}, most_rows=10**5),
    ruled("knuth", {}),
    ruled(
        "blocks",
        {"astropy": lambda c: peer("astropy.stats.histogram")(c.x, "blocks")[0]},
        most_rows=100,
    ),
    ruled("auto", {}, dimension=3),
    ruled("knuth", {}, dimension=2),
    question(
        "logpdf, sf, ppf",
        lambda d, c: [d.logpdf(c.Q), d.sf(c.Q), d.ppf(c.w)],
        lambda d, c: [d.logpdf(c.q), d.sf(c.q), d.ppf(c.w)],
    ),
    question("pdf, cdf, ppf, one at a time", one_at_a_time, one_at_a_time, queries=200),
    question("loo_logpdf", lambda d, c: d.loo_logpdf(c.X), None),
    Call(
        "histograms added",
        1,
        lambda c: in_ten_batches(lambda x: ds.histogram(x, UNEVEN), c).counts,
        {"NumPy": lambda c: in_ten_batches(lambda x: np.histogram(x, UNEVEN)[0], c)},
    ),
    Call(
        "HistogramDensity",
        1,
        lambda c: ds.HistogramDensity(50).fit(c.X).score_samples(c.Q),
        {"scipy": lambda c: scipy_histogram(c).logpdf(c.q)},
    ),
]
