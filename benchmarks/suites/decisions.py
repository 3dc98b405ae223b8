"""Classifiers, outlier detection and model choice, beside what scikit-learn and SciPy offer."""

from functools import partial

import numpy as np
from scipy.special import log_softmax, logsumexp

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import draw
from tests.tables import table

CHECKED = 20


def letters():
    frame = table("letter")
    y, X = frame.pop("lettr").to_numpy(), frame.to_numpy(float)
    return X[:16_000], y[:16_000], X[16_000:], y[16_000:]


def kernel_classifier():
    """Every fourth query, for the peer's sake."""
    from sklearn.neighbors import KernelDensity

    X, y, Q, _ = letters()
    Q, classes = Q[::4], [X[y == label] for label in np.unique(y)]
    model = ds.BayesClassifier(ds.KernelDensity(bandwidth=1.0))

    def by_hand():
        sums = [KernelDensity().fit(rows).score_samples(Q) + np.log(len(rows)) for rows in classes]
        return log_softmax(np.transpose(sums), axis=1)

    def error(logs):
        squares = [np.square(Q[:CHECKED, None] - rows).sum(axis=2) for rows in classes]
        sums = np.transpose([logsumexp(-each / 2, axis=1) for each in squares])
        return np.abs(logs[:CHECKED] - log_softmax(sums, axis=1)).max()

    peers = {"scikit-learn, a KernelDensity per class": by_hand}
    return Contest(lambda: model.fit(X, y).predict_log_proba(Q), peers, error, 2e-6)


def default_classifier():
    """Both sides tune themselves. The error is the share of wrong classes."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    X, y, Q, truth = letters()
    search = GridSearchCV(KNeighborsClassifier(n_jobs=-1), {"n_neighbors": [1, 3, 9]}, cv=3)
    return Contest(
        lambda: ds.BayesClassifier().fit(X, y).predict(Q),
        {"scikit-learn, k-NN tuned over 3 k": lambda: search.fit(X, y).predict(Q)},
        lambda found: np.mean(found != truth),
        0.04,
    )


def normal_classifier(seed, naive):
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
    from sklearn.naive_bayes import GaussianNB

    X, Q = draw("mixture", 10**6, 10**6, 8, seed)
    y = np.digitize(X[:, 0] + X[:, 1], [-2, 2])
    ours = ds.BayesClassifier(ds.DiagonalNormal if naive else ds.MultivariateNormal)
    peer = GaussianNB(var_smoothing=0) if naive else QuadraticDiscriminantAnalysis()
    expected = peer.fit(X, y).predict_proba(Q[:CHECKED])
    return Contest(
        lambda: ours.fit(X, y).predict_proba(Q),
        {"scikit-learn": lambda: peer.fit(X, y).predict_proba(Q)},
        lambda found: np.abs(found[:CHECKED] - expected).max(),
        1e-4,
    )


def detector(seed, rows, dimension):
    """The error is the distance from 1% of the false alarms on fresh rows."""
    from sklearn.ensemble import IsolationForest
    from sklearn.neighbors import LocalOutlierFactor

    X, Q = draw("mixture", rows, rows, dimension, seed)
    peers = {
        "LocalOutlierFactor": LocalOutlierFactor(novelty=True, contamination=0.01, n_jobs=-1),
        "IsolationForest": IsolationForest(contamination=0.01, n_jobs=-1, random_state=0),
    }
    return Contest(
        lambda: ds.DensityOutlierDetector().fit(X).predict(Q),
        {name: lambda peer=peer: peer.fit(X).predict(Q) for name, peer in peers.items()},
        lambda found: abs(np.mean(found < 0) - 0.01),
        0.004,
    )


def comparison(seed, kind):
    """No peer does this. The error is 1 if the choice is not the model behind the rows."""
    rng = np.random.default_rng(seed)
    X, expected = {
        "gamma": lambda: (rng.gamma(3, size=10**6), "Gamma"),
        "counts": lambda: (rng.poisson(4, size=10**6), "Poisson"),
        "2-D mixture": lambda: (draw("mixture", 10**6, 0, 2, seed)[0], "kernel"),
        "8-D normal": lambda: (draw("gaussian", 10**6, 0, 8, seed)[0], "DiagonalNormal"),
    }[kind]()
    return Contest(
        lambda: ds.compare(X),
        {},
        lambda result: float(expected not in result.best_name),
        0,
        lambda result: result.best_name,
    )


def rows(options):
    seed = options.seed
    yield Row("Kernel classifier, given h, letter", None, kernel_classifier)
    yield Row("Default classifier, letter", None, default_classifier)
    for name, naive in ("Normal classifier", False), ("Naive normal classifier", True):
        yield Row(f"{name}, 1M × 1M, D = 8", None, partial(normal_classifier, seed, naive))
    for size, dimension in (100_000, 2), (20_000, 16):
        name = f"Outliers, {size // 1000}k × {size // 1000}k, D = {dimension}"
        yield Row(name, None, partial(detector, seed, size, dimension))
    for kind in "gamma", "counts", "2-D mixture", "8-D normal":
        yield Row(f"compare, 1M rows, {kind}", None, partial(comparison, seed, kind))
