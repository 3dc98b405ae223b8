"""The public calls that the wide suite times. Each includes its fit, and returns numbers."""

import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import densitas as ds


class Case(NamedTuple):
    X: Any
    Q: Any
    x: np.ndarray  # the first columns of X and Q
    q: np.ndarray
    y: np.ndarray
    w: np.ndarray
    h: float


@dataclass
class Call:
    """Where a peer is slow, both sides get few `queries`, or stop at `most_rows`."""

    name: str
    dimension: int
    ours: Callable[[Case], Any]
    peers: dict[str, Callable[[Case], Any]] = field(default_factory=dict)
    same_as: str | None = None
    queries: int = 10**6
    most_rows: int = 10**6
    positive: bool = False


def peer(path):
    module, name = path.rsplit(".", 1)
    return getattr(import_module(module), name)


def plain(table):
    return np.ascontiguousarray(table, np.float64)


def scipy_kde(c, h=None, weights=None):
    """In one column, with the bandwidth in the data's units."""
    factor = (h or c.h) / np.sqrt(np.cov(c.x, aweights=weights))
    return peer("scipy.stats.gaussian_kde")(plain(c.x), factor, weights)


def sums(name, scale=1.0, shift=0.0):
    def ours(c):
        return ds.kde(c.X, c.h * scale).logpdf(c.q + shift)

    peers = {"scipy": lambda c: scipy_kde(c, c.h * scale).logpdf(c.q + shift)}
    return Call(f"kde logpdf, {name}", 1, ours, peers, "scipy", queries=8)


def own_sums(name, dimension, scale=1.0, shift=0.0, queries=10**4, **options):
    def ours(c):
        return ds.kde(c.X, c.h * scale, **options).logpdf(plain(c.Q) + shift)

    return Call(f"kde logpdf, {name}", dimension, ours, queries=queries)


def grid(kernel, theirs, dimension, scale=1.0, weighted=False):
    def ours(c):
        weights = c.w if weighted else None
        return ds.kde(c.X, c.h * scale, kernel=kernel, weights=weights).grid(256).pdf

    def kdepy(c):
        model = peer("KDEpy.FFTKDE")(theirs, c.h * scale)
        return model.fit(plain(c.X), c.w if weighted else None).evaluate(256)

    name = f"kde grid, {kernel}{', weights' * weighted}{', wide' * (scale > 1)}"
    return Call(name, dimension, ours, {"KDEpy": kdepy})


def question(name, dimension, ask, peers=None, **sizes):
    return Call(f"kde {name}", dimension, lambda c: ask(ds.kde(c.X, c.h), c), peers or {}, **sizes)


def histogram(name, dimension, bins, weighted=False):
    def ours(c):
        return ds.histogram(c.X, bins, weights=c.w if weighted else None).counts

    def numpy(c):
        count, data = (np.histogram, c.x) if dimension == 1 else (np.histogramdd, plain(c.X))
        return count(data, bins, weights=c.w if weighted else None)[0]

    return Call(f"histogram, {name}", dimension, ours, {"NumPy": numpy})


def scipy_histogram(c):
    return peer("scipy.stats.rv_histogram")(np.histogram(c.x, 50), density=False)


def nearest(k, dimension, queries, shift=0.0):
    def ours(c):
        return ds.NeighborIndex(c.X).query(plain(c.Q) + shift, min(k, len(c.x)))[0]

    def tree(path):
        return lambda c: peer(path)(plain(c.X)).query(plain(c.Q) + shift, min(k, len(c.x)))[0]

    name, peers = f"{k}-NN{', far' * bool(shift)}", {"pykdtree": tree("pykdtree.kdtree.KDTree")}
    return Call(name, dimension, ours, peers, "pykdtree", queries)


def within(c, **options):
    tree = peer("scipy.spatial.cKDTree")(c.X, balanced_tree=False)
    return tree.query_ball_point(c.Q, c.h / 3, workers=-1, **options)


def one_by_one(ask, c):
    return [ask(row) for row in plain(c.Q)[:, None]]


def classify(name, dimension, ours, path, **sizes):
    def run(model, c):
        return model.fit(c.X, c.y).predict_proba(c.Q)

    peers = {"scikit-learn": lambda c: run(peer(path)(), c)} if path else {}
    return Call(name, dimension, lambda c: run(ours(), c), peers, **sizes)


def saved(c):
    with tempfile.TemporaryDirectory() as folder:
        ds.kde(c.X, c.h).save(Path(folder) / "model.npz")
        return ds.load(Path(folder) / "model.npz").bandwidth


def plotted(c):
    figure = peer("matplotlib.figure.Figure")()
    ds.kde(c.X).plot(figure.subplots())
    figure.savefig(picture := io.BytesIO(), format="raw")
    return np.frombuffer(picture.getvalue(), np.uint8)


def normal_by_scipy(c):
    normal = peer("scipy.stats.multivariate_normal")
    return normal.logpdf(c.Q, *normal.fit(c.X))


def gamma_by_scipy(c):
    gamma = peer("scipy.stats.gamma")
    return gamma.logpdf(c.q, *gamma.fit(c.x, floc=0))


def scored(model):
    return lambda c: model().fit(c.X).score_samples(c.Q)


FEW = {"queries": 2000, "most_rows": 10**5}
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
    Call("kde, weights", 1, lambda c: ds.kde(c.X, weights=c.w).bandwidth),
    Call("kde, automatic", 3, lambda c: ds.kde(c.X).bandwidth),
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
    nearest(1, 2, 10**5),
    nearest(200, 3, 2000),
    nearest(5, 4, 200, shift=1e3),
    Call(
        "1-NN, one query at a time",
        3,
        lambda c: one_by_one(ds.NeighborIndex(c.X).query, c),
        {"pykdtree": lambda c: one_by_one(peer("pykdtree.kdtree.KDTree")(plain(c.X)).query, c)},
        queries=200,
    ),
    Call(
        "query_radius",
        3,
        lambda c: list(map(len, ds.NeighborIndex(c.X).query_radius(c.Q, c.h / 3)[1])),
        {"scipy": lambda c: list(map(len, within(c)))},
        **FEW,
    ),
    Call("knn_density", 2, lambda c: ds.knn_density(c.X).logpdf(c.Q), queries=2000),
    Call("edit, condense", 3, lambda c: np.r_[ds.edit(c.X, c.y), ds.condense(c.X, c.y)], **FEW),
    classify(
        "KNeighborsClassifier",
        4,
        lambda: ds.KNeighborsClassifier(5),
        "sklearn.neighbors.KNeighborsClassifier",
        **FEW,
    ),
    classify(
        "Normal BayesClassifier",
        4,
        lambda: ds.BayesClassifier(ds.ParametricDensity(ds.MultivariateNormal)),
        "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis",
    ),
    classify("Default BayesClassifier", 2, lambda: ds.BayesClassifier(), None, **FEW),
    Call("DensityOutlierDetector", 2, scored(lambda: ds.DensityOutlierDetector()), **FEW),
    Call("IndependentDensity", 3, scored(lambda: ds.IndependentDensity()), **FEW),
    Call("compare", 1, lambda c: ds.compare(c.X).best.logpdf(c.Q), **FEW),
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
    Call("save, load", 3, saved),
    Call("plot", 1, plotted),
]
