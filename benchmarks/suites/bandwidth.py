"""Choosing a bandwidth, through `ds.kde`."""

import warnings
from functools import partial

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import SHAPES, draw
from tests.kernels.bandwidth import naive


def cross_validated(seed, shape, rule):
    """The error is how far our leave-one-out likelihood falls short of the peer's, in nats."""
    from statsmodels.nonparametric.kernel_density import KDEMultivariate

    X, _ = draw(shape, 500, 0, 2, seed)

    def peer():
        with warnings.catch_warnings(action="ignore"):
            return KDEMultivariate(X, "cc", bw="cv_ml").bw

    def error(density):
        # On integers the peer may collapse onto the ties, which earns it any likelihood.
        theirs = np.diag(np.maximum(peer(), 0.7 if shape == "tied" else 0.0) ** 2)
        # We leave strays out by design, so the comparison may do without the two worst rows.
        ours = density.bandwidth
        ours = ours if np.ndim(ours) == 2 else np.eye(2) * ours**2
        shortfalls = [
            naive.loo_likelihood(X, theirs, worst) - naive.loo_likelihood(X, ours, worst)
            for worst in (0, 2)
        ]
        return max(min(shortfalls), 0.0)

    return Contest(lambda: ds.kde(X, rule), {"statsmodels cv_ml": peer}, error, 0.03)


def one_column(seed, rule, rows):
    """The error is relative to the best width for normal data, which these are."""
    from KDEpy.bw_selection import improved_sheather_jones

    X, _ = draw("gaussian", rows, 0, 1, seed)
    best = (4 / (3 * rows)) ** 0.2
    peers = {"KDEpy ISJ": lambda: improved_sheather_jones(X)}
    return Contest(lambda: ds.kde(X, rule), peers, lambda d: abs(d.bandwidth / best - 1), 0.4)


def many_columns(seed, shape, rows, dimension):
    """The error is how far our median held-out log density falls short of Scott's rule's."""
    X, Q = draw(shape, rows, 2000, dimension, seed)

    def error(density):
        return max(np.median(ds.kde(X, "scott").logpdf(Q) - density.logpdf(Q)), 0.0)

    return Contest(lambda: ds.kde(X), {}, error, 0.03)


def rows(options):
    seed = options.seed
    for rule, shape in [("loo", "mixture"), *(("auto", shape) for shape in SHAPES)]:
        work = partial(cross_validated, seed, shape, rule)
        yield Row(f'cross-validated bandwidth "{rule}", 500 × 2, {shape}', 100, work)
    for rule in "auto", "isj":
        for size, name in (500, "500"), (10**5, "100k"), (10**7, "10M"):
            yield Row(
                f'bandwidth "{rule}", {name} rows', None, partial(one_column, seed, rule, size)
            )
    for size, dimension, name in (10**6, 2, "1M × 2"), (20_000, 16, "20k × 16"):
        work = partial(many_columns, seed, "mixture", size, dimension)
        yield Row(f'bandwidth "auto", {name}, mixture', None, work)
