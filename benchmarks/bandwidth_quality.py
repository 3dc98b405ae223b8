"""How good the default bandwidth is: squared error in one column, held-out likelihood in more."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gaussian_kde, gmean
from sklearn import datasets

import densitas as ds
from benchmarks.marron_wand import MARRON_WAND, error_ratios
from benchmarks.shapes import mixture
from tests.tables import table

FOLDS = 5


def width(rule):
    return lambda x: ds.kde(x, rule).bandwidth


RULES = {
    '"auto"': width("auto"),
    "SciPy's default": lambda x: gaussian_kde(x).covariance.item() ** 0.5,
    '"sj"': width("sj"),
    '"lscv"': width("lscv"),
    "√(sj · lscv)": lambda x: (width("sj")(x) * width("lscv")(x)) ** 0.5,
    '"isj"': width("isj"),
}


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def show_head(*cells):
    print()
    show(*cells)
    show(*["---"] * len(cells))


def squared_errors(options):
    show_head("Rows", *RULES)
    for rows in 50, 200, 2000:
        rng = np.random.default_rng([options.seed, rows])
        ratios = [
            error_ratios(density, rows, RULES.values(), options.samples, rng)
            for density in MARRON_WAND.values()
        ]
        show(rows, *(f"{gmean(each):.2f} ({each.max():.2f})" for each in np.transpose(ratios)))


def tables(options):
    yield "faithful", table("faithful")
    yield "synth", table("synth_te").iloc[:, :2]
    yield "glass", table("glass").iloc[:, :9]
    yield "pima", table("pima").dropna().iloc[:, :8]
    for name in "iris", "wine", "diabetes", "breast_cancer", "digits":
        yield name, getattr(datasets, f"load_{name}")().data
    for name in ("letter", "shuttle") if options.data else ():
        yield name, pd.read_csv(options.data / f"{name}.csv").select_dtypes("number")
    yield "8 simulated clusters", mixture(np.random.default_rng(options.seed), 2000, 4)


def with_scipy(X):
    """SciPy's choice of kernel. The sums are ours, which agree with its own and take less time."""
    return ds.kde(X, gaussian_kde(X.T).covariance)


def held_out(X, fit, seed):
    """The mean and the median of every row's log density, fitted without its fold."""
    folds = np.random.default_rng(seed).permutation(len(X)) % FOLDS
    try:
        logs = np.concatenate([fit(X[folds != k]).logpdf(X[folds == k]) for k in range(FOLDS)])
    except np.linalg.LinAlgError:
        return "singular"
    return f"{logs.mean():.2f} ({np.median(logs):.2f})"


def likelihoods(options):
    show_head("Table", "Rows × columns", '"auto"', "SciPy's default")
    for name, values in tables(options):
        X = np.asarray(values, dtype=float)
        scores = [held_out(X, fit, options.seed) for fit in (ds.kde, with_scipy)]
        show(name, f"{len(X):,} × {X.shape[1]}", *scores)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.bandwidth_quality", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with letter.csv and shuttle.csv")
    parser.add_argument("--samples", type=int, default=200, help="from each density at each size")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    likelihoods(options)
    if options.samples:
        squared_errors(options)


if __name__ == "__main__":
    main()
