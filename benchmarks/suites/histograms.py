"""Histograms beside fast-histogram, boost-histogram, NumPy and astropy."""

import os
from functools import partial

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import draw

BINS = 100


def count_error(data, weights=None):
    """The largest relative difference from NumPy's counts on the same edges."""

    def error(density):
        axes = [density.edges] if density.dimension == 1 else density.edges
        expected = np.histogramdd(data, axes, weights=weights)[0]
        return float(np.max(np.abs(density.counts - expected) / np.maximum(expected, 1)))

    return error


def even_bins(shape, length, dimension, weighted, seed, *, range_given=True):
    import boost_histogram
    import fast_histogram

    data = draw(shape, length, 0, dimension, seed)[0]
    weights = np.random.default_rng(seed).random(length) if weighted else None
    # The peers are fastest on separate, contiguous columns.
    columns = list(data.T.copy())

    def find_range():
        return [(column.min(), column.max()) for column in columns]

    given = find_range() if range_given else None

    def fast():
        ends = given or find_range()
        if dimension == 1:
            return fast_histogram.histogram1d(*columns, BINS, ends[0], weights=weights)
        return fast_histogram.histogram2d(*columns, BINS, ends, weights=weights)

    def boost(threads):
        axes = [boost_histogram.axis.Regular(BINS, *ends) for ends in given or find_range()]
        return boost_histogram.Histogram(*axes).fill(*columns, weight=weights, threads=threads)

    peers = {
        "fast-histogram": fast,
        "boost-histogram": partial(boost, None),
        "boost-histogram, threaded": partial(boost, os.cpu_count()),
    }
    ours = partial(ds.histogram, data, BINS, range=given, weights=weights)
    return Contest(ours, peers, count_error(data, weights), 1e-9 if weighted else 0)


def beside_numpy(bins, length, seed):
    data = draw("mixture", length, 0, 1, seed)[0]
    peers = {"NumPy": partial(np.histogram, data[:, 0], bins)}
    return Contest(partial(ds.histogram, data, bins), peers, count_error(data), 0)


def blocks(shape, seed):
    from astropy.stats import bayesian_blocks

    values = np.random.default_rng(seed).random(20_000)
    if shape != "uniform":
        values = draw(shape, len(values), 0, 1, seed)[0][:, 0]
    theirs = partial(bayesian_blocks, values)

    def fitness(edges):
        counts = np.histogram(values, edges)[0]
        penalty = 4 - np.log(73.53 * 0.05 * len(values) ** -0.478)
        return np.sum(counts * np.log(counts / np.diff(edges)) - penalty)

    def shortfall(density):
        return abs(fitness(theirs()) - fitness(density.edges))

    return Contest(partial(ds.histogram, values, "blocks"), {"astropy": theirs}, shortfall, 1e-6)


def knuth(length, seed):
    from astropy.stats import histogram

    data = draw("mixture", length, 0, 1, seed)[0]
    peers = {"astropy": partial(histogram, data[:, 0], "knuth")}
    return Contest(partial(ds.histogram, data, "knuth"), peers, count_error(data), 0)


def rows(options):
    seed = options.seed
    for shape, dimension, weighted in [
        ("gaussian", 1, False),
        ("heavy", 1, False),
        ("tied", 1, False),
        ("mixture", 1, True),
        ("mixture", 2, False),
        ("heavy", 2, False),
        ("gaussian", 2, True),
    ]:
        name = f"Histogram, 10M rows, D = {dimension}, {shape}{', weighted' * weighted}"
        yield Row(name, 2, partial(even_bins, shape, 10**7, dimension, weighted, seed))
    open_range = partial(even_bins, "mixture", 10**7, 1, False, seed, range_given=False)
    yield Row("Histogram, 10M rows, range from the data", None, open_range)
    yield Row("Histogram, 1M rows", None, partial(even_bins, "mixture", 10**6, 1, False, seed))
    yield Row("Histogram, 200 rows, 20 bins", None, partial(beside_numpy, 20, 200, seed))
    uneven = np.sinh(np.linspace(-3, 3, BINS + 1))
    yield Row("Histogram, 10M rows, uneven edges", None, partial(beside_numpy, uneven, 10**7, seed))
    for rule in "auto", "fd", "scott":
        yield Row(f'Histogram, 10M rows, "{rule}"', None, partial(beside_numpy, rule, 10**7, seed))
    for label, length in {"100": 100, "100k": 10**5}.items():
        yield Row(f'Histogram, {label} rows, "knuth"', None, partial(knuth, length, seed))
    for shape in "mixture", "uniform":
        yield Row(f"Bayesian blocks, 20k rows, {shape}", 30, partial(blocks, shape, seed))
