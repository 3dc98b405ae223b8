"""Accuracy and log-loss of the default BayesClassifier beside three standard classifiers.

    python -m benchmarks.classifier_quality [--seed N]

Ripley's and the letter table have their own test rows. The others get stratified 5-fold
cross-validation. The exit status is 1 unless the default has the best mean on both measures.
"""

import argparse
import warnings

import numpy as np
from sklearn import datasets
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import densitas as ds
from tests.tables import table


def models():
    return {
        "BayesClassifier": ds.BayesClassifier(),
        # Plain QDA refuses three of the tables, whose classes' covariances it finds singular.
        "QDA": make_pipeline(
            StandardScaler(), QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
        ),
        "GaussianNB": GaussianNB(),
        "5-NN": make_pipeline(StandardScaler(), KNeighborsClassifier(5)),
    }


def labelled(name, target):
    frame = table(name)
    return frame.drop(columns=target).to_numpy(float), frame[target].to_numpy()


def problems(seed):
    """Each table's name, rows, labels and (train, test) splits."""
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    for name, (X, y) in {
        "wine": datasets.load_wine(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "glass": labelled("glass", "Type"),
    }.items():
        yield name, X, y, list(folds.split(X, y))
    X, y = map(
        np.concatenate, zip(labelled("synth_tr", "yc"), labelled("synth_te", "yc"), strict=True)
    )
    yield "Ripley", X, y, [np.split(np.arange(len(y)), [250])]
    X, y = labelled("letter", "lettr")
    yield "letter", X, y, [np.split(np.arange(len(y)), [16_000])]


def measure(model, X, y, splits):
    truths, chances = [], []
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for train, test in splits:
            truths.append(y[test])
            chances.append(clone(model).fit(X[train], y[train]).predict_proba(X[test]))
    truth, chance = np.concatenate(truths), np.concatenate(chances)
    return np.mean(np.unique(y)[chance.argmax(axis=1)] == truth), log_loss(truth, chance)


def show(name, results):
    cells = (f"{accuracy:.3f} / {loss:.3f}" for accuracy, loss in results)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    print(f"| Accuracy / log-loss | {' | '.join(models())} |\n{'|---' * (len(models()) + 1)}|")
    results = []
    for name, *problem in problems(parser.parse_args().seed):
        results.append([measure(model, *problem) for model in models().values()])
        show(name, results[-1])
    means = np.mean(results, axis=0)
    show("mean", means)
    return int(means[:, 0].argmax() != 0 or means[:, 1].argmin() != 0)


if __name__ == "__main__":
    raise SystemExit(main())
