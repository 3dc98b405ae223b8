"""Classifiers, the detector, comparison and saving."""

import tempfile
from pathlib import Path

import densitas as ds
from benchmarks.wide import FEW, Call, classify


def saved(c):
    with tempfile.TemporaryDirectory() as folder:
        ds.kde(c.X, c.h).save(Path(folder) / "model.npz")
        return ds.load(Path(folder) / "model.npz").bandwidth


def scored(model):
    return lambda c: model().fit(c.X).score_samples(c.Q)


CALLS = [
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
    Call("save, load", 3, saved),
]
