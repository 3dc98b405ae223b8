"""Estimators, classifiers, the detector, comparison and saving."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import densitas as ds
from benchmarks.wide import FEW, Call, classify, peer, plain

QDA = "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis"
NAIVE = "sklearn.naive_bayes.GaussianNB"
AT_ZERO = {"floc": 0}
FIVE_FAMILIES = {name: {} for name in ("norm", "laplace", "expon", "rayleigh", "logistic")}
ONE_BY_ONE = {"queries": 50, "most_rows": 10**5}


def saved(c):
    with tempfile.TemporaryDirectory() as folder:
        ds.kde(c.X, c.h).save(Path(folder) / "model.npz")
        return ds.load(Path(folder) / "model.npz").bandwidth


def pickled(c):
    with tempfile.TemporaryDirectory() as folder:
        density = peer("scipy.stats.gaussian_kde")(plain(c.X).T)
        (path := Path(folder) / "model.pickle").write_bytes(pickle.dumps(density))
        return pickle.loads(path.read_bytes())


def at_once(ask, c):
    return ask(c.Q)


def singly(ask, c):
    return [ask(c.Q[at : at + 1]) for at in range(len(c.Q))]


def asked(make, method="score_samples", how=at_once):
    """Fit the estimator that `make` gives for the case, and put the queries to it."""
    return lambda c: how(getattr(make(c).fit(c.X, c.y), method), c)


def kernels(name, how, **sizes):
    theirs = asked(lambda c: peer("sklearn.neighbors.KernelDensity")(bandwidth=c.h), how=how)
    ours = asked(lambda c: ds.KernelDensity(bandwidth=c.h), how=how)
    return Call(name, 2, ours, {"scikit-learn": theirs}, **sizes)


def classify_singly(name, density, path):
    ours = asked(lambda _: ds.BayesClassifier(density), "predict", singly)
    peers = {"scikit-learn": asked(lambda _: peer(path)(), "predict", singly)}
    return Call(f"{name}, one query at a time", 4, ours, peers, **ONE_BY_ONE)


def tuned_neighbors(_):
    voters = peer("sklearn.neighbors.KNeighborsClassifier")()
    return peer("sklearn.model_selection.GridSearchCV")(voters, {"n_neighbors": [5, 25]}, cv=2)


def detect(name, how, **sizes):
    def local(_):
        return peer("sklearn.neighbors.LocalOutlierFactor")(novelty=True, contamination=0.01)

    ours = asked(lambda _: ds.DensityOutlierDetector(), how=how)
    return Call(name, 2, ours, {"LocalOutlierFactor": asked(local, how=how)}, **sizes)


def by_columns(c):
    kde = peer("scipy.stats.gaussian_kde")
    return sum(kde(x).logpdf(q) for x, q in zip(plain(c.X).T, plain(c.Q).T, strict=True))


def by_families(names, c):
    """Five folds of a small table, and one of a large, as `compare` scores."""
    families = {peer(f"scipy.stats.{name}"): fixed for name, fixed in names.items()}
    homes, scores = np.arange(len(c.x)) % 5, {}
    for family, fixed in families.items():
        held = [homes == fold for fold in range(min(5, 250_000 // len(c.x) + 1))]
        logs = [family.logpdf(c.x[h], *family.fit(c.x[~h], **fixed)) for h in held]
        scores[family] = sum(map(np.sum, logs))
    best = max(scores, key=scores.get)
    return best.logpdf(c.q, *best.fit(c.x, **families[best]))


CALLS = [
    classify(
        "Normal BayesClassifier",
        4,
        lambda: ds.BayesClassifier(ds.ParametricDensity(ds.MultivariateNormal)),
        QDA,
    ),
    Call(
        "Default BayesClassifier",
        2,
        asked(lambda _: ds.BayesClassifier(), "predict_proba"),
        {"scikit-learn, k-NN tuned over 2 k": asked(tuned_neighbors, "predict_proba")},
        **FEW,
    ),
    detect("DensityOutlierDetector", at_once, **FEW),
    Call(
        "IndependentDensity",
        3,
        asked(lambda _: ds.IndependentDensity()),
        {"scipy": by_columns},
        queries=100,
    ),
    Call(
        "compare",
        1,
        lambda c: ds.compare(c.X).best.logpdf(c.Q),
        {"scipy, five families alone": partial(by_families, FIVE_FAMILIES)},
        queries=2000,
    ),
    Call(
        "compare three families",
        1,
        lambda c: ds.compare(c.X, [ds.Normal, ds.Gamma, ds.LogNormal]).best.logpdf(c.Q),
        {"scipy": partial(by_families, {"norm": {}, "gamma": AT_ZERO, "lognorm": AT_ZERO})},
        queries=2000,
        positive=True,
    ),
    Call("save, load", 3, saved, {"scipy and pickle": pickled}),
    classify(
        "Naive normal BayesClassifier", 4, lambda: ds.BayesClassifier(ds.DiagonalNormal), NAIVE
    ),
    classify(
        "BayesClassifier of independent normals",
        4,
        lambda: ds.BayesClassifier(ds.IndependentDensity(rest=ds.Normal)),
        NAIVE,
    ),
    kernels("KernelDensity", at_once, queries=200, most_rows=10**5),
    kernels("KernelDensity, one query at a time", singly, **ONE_BY_ONE),
    classify_singly("Normal BayesClassifier", ds.MultivariateNormal, QDA),
    classify_singly("Naive normal BayesClassifier", ds.DiagonalNormal, NAIVE),
    detect("DensityOutlierDetector, one query at a time", singly, **ONE_BY_ONE),
]
