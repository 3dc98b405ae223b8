"""Each command as a new process, beside the pandas script that it replaces."""

import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import draw

MILLION = 10**6
SIZES = {"100": 100, "100k": 10**5, "1M": MILLION}
READ = """
import numpy as np, pandas as pd
frame = pd.read_csv("table.csv").dropna()
X = frame.filter(like="x").to_numpy()
"""
# Without a picture SciPy only takes a covariance. With one it gets a far coarser grid than ours.
FIT = """
from scipy.stats import gaussian_kde
density = gaussian_kde(X.T)
"""
PLOT = """
from matplotlib.figure import Figure
ax = Figure().add_subplot()
axes = [np.linspace(row.min(), row.max(), 200 if X.shape[1] == 1 else 20) for row in X.T]
mesh = np.meshgrid(*axes)
values = density([axis.ravel() for axis in mesh]).reshape(mesh[0].shape)
(ax.plot if X.shape[1] == 1 else ax.contourf)(*mesh, values)
ax.figure.savefig("density.png", dpi=200)
"""
# An approximation: no exact peer scores a million rows in minutes.
GRID = """
from KDEpy import FFTKDE
from scipy.interpolate import RegularGridInterpolator
points, values = FFTKDE(bw=0.1).fit(X).evaluate(1024)
axes = points[::1024, 0], points[:1024, 1]
frame["logpdf"] = np.log(RegularGridInterpolator(axes, values.reshape(1024, 1024))(X))
"""
SAMPLE = """
import pickle, pandas as pd
with open("scipy.pickle", "rb") as file:
    pd.DataFrame(pickle.load(file).resample({rows}).T).to_csv("out.csv", index=False)
"""
# Five families, where ours also tries six more, a histogram and kernel estimates.
COMPARE = """
from scipy import stats
x, held = np.split(X[:, 0], [len(X) * 4 // 5])
for family in stats.norm, stats.laplace, stats.expon, stats.rayleigh, stats.logistic:
    family(*family.fit(x)).logpdf(held).mean()
"""
CLASSIFY = """
from sklearn.neighbors import KNeighborsClassifier
cut = len(X) * 4 // 5
model = KNeighborsClassifier(50, n_jobs=-1).fit(X[:cut], frame.y[:cut])
model.score(X[cut:][-20_000:], frame.y[cut:][-20_000:])
"""
EDIT = """
from imblearn.under_sampling import EditedNearestNeighbours
editor = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode", n_jobs=-1)
editor.fit_resample(X, (frame.y == "high").astype(int))
frame.iloc[editor.sample_indices_].to_csv("out.csv", index=False)
"""


class Bench:
    """A folder with table.csv: columns x0, x1, … and a class y, a tenth of it wrong."""

    def __init__(self, length, dimension, seed):
        import pandas as pd

        self.folder = tempfile.TemporaryDirectory()
        self.X = draw("mixture", length, 0, dimension, seed)[0].round(6)
        flipped = np.random.default_rng(seed).random(length) < 0.1
        self.y = np.where((self.X[:, 0] > np.median(self.X[:, 0])) ^ flipped, "high", "low")
        frame = pd.DataFrame(self.X).add_prefix("x").assign(y=self.y)
        frame.to_csv(self.path("table.csv"), index=False)

    def path(self, name):
        return Path(self.folder.name, name)

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=self.folder.name, capture_output=True, check=True).stdout

    def written(self):
        import pandas as pd

        return pd.read_csv(self.path("out.csv"))

    def contest(self, command, peer, script, error, tolerance=1e-9):
        ours = partial(self.python, "-m", "densitas.cli", *command.split(), "--json")
        peers = {f"pandas + {peer}": partial(self.python, "-c", script)}
        return Contest(ours, peers, lambda output: float(error(json.loads(output))), tolerance)


def relative(found, expected):
    return np.abs(np.divide(found, expected) - 1).max()


def fit_kernels(bench, rule, plot=False):
    return bench.contest(
        f"fit table.csv --bandwidth {rule}" + " --plot density.png" * plot,
        "SciPy",
        READ + FIT + PLOT * plot,
        lambda result: relative(result["bandwidth"], ds.kde(bench.X, rule).bandwidth),
    )


def fit_histogram(bench):
    return bench.contest(
        "fit table.csv -m histogram --bins 100 -o model.npz",
        "NumPy",
        READ + "np.histogramdd(X, 100)",
        lambda result: np.abs(result["counts"] - np.histogramdd(bench.X, 100)[0]).max(),
    )


def fit_normal(bench):
    return bench.contest(
        "fit table.csv -m multivariate-normal -o model.npz",
        "SciPy",
        READ + "from scipy.stats import multivariate_normal; multivariate_normal.fit(X)",
        lambda result: relative(result["parameters"]["cov"], np.cov(bench.X.T, ddof=0)),
    )


def score(bench):
    ds.kde(bench.X, 0.1).save(bench.path("model.npz"))
    squares = [np.square(bench.X - row).sum(axis=1) / 0.02 for row in bench.X[:20]]
    exact = np.log(np.exp(np.negative(squares)).mean(axis=1) / (0.02 * np.pi))
    return bench.contest(
        "score model.npz table.csv -o out.csv",
        "KDEpy",
        READ + GRID + "frame.to_csv('out.csv', index=False)",
        lambda _: np.abs(bench.written().logpdf[:20] - exact).max(),
        1.01e-6,
    )


def sample(bench):
    import pickle

    from scipy.stats import gaussian_kde

    (density := ds.kde(bench.X, "scott")).save(bench.path("model.npz"))
    bench.path("scipy.pickle").write_bytes(pickle.dumps(gaussian_kde(bench.X.T)))
    return bench.contest(
        f"sample model.npz -n {len(bench.X)} --seed 0 -o out.csv",
        "SciPy",
        SAMPLE.format(rows=len(bench.X)),
        lambda _: relative(bench.written().var(), density.variance()),
        max(0.02, 6 / len(bench.X) ** 0.5),
    )


def compare(bench):
    return bench.contest(
        "compare table.csv",
        "SciPy",
        READ + COMPARE,
        lambda result: relative(result["table"][0]["score"], ds.compare(bench.X).table[0].score),
    )


def classify(bench):
    return bench.contest(
        "classify table.csv --label y",
        "scikit-learn",
        READ + CLASSIFY,
        lambda result: abs(result["accuracy"] - 0.9),
        max(0.02, 2 / len(bench.X) ** 0.5),
    )


def outliers(bench):
    return bench.contest(
        "outliers table.csv -o out.csv",
        "KDEpy",
        READ + GRID + "frame.nsmallest(len(X) // 100, 'logpdf').to_csv('out.csv', index=False)",
        lambda _: abs(len(bench.written()) / len(bench.X) - 0.01),
        max(1e-4, 1.5 / len(bench.X)),
    )


def reduce(bench):
    return bench.contest(
        "reduce table.csv --label y -m edit -o out.csv",
        "imbalanced-learn",
        READ + EDIT,
        lambda _: abs(len(bench.written()) - len(ds.edit(bench.X, bench.y))),
    )


def rows(options):
    bench = cache(partial(Bench, seed=options.seed))

    def prepare(length, dimension, contest, *settings):
        return contest(bench(length, dimension), *settings)

    for name, *settings in [
        ("fit, 1M rows, D = 2, Scott's rule", MILLION, 2, fit_kernels, "scott"),
        ("fit, 1M rows, D = 1, with a plot", MILLION, 1, fit_kernels, "auto", True),
        ("fit, 300 rows, D = 2, with a plot", 300, 2, fit_kernels, "auto", True),
    ]:
        yield Row(f"densitas {name}", 1, partial(prepare, *settings))
    for name, *settings in [
        ("fit, {0} rows, D = 2", 2, fit_kernels, "auto"),
        ("fit a histogram, {0} rows, D = 2", 2, fit_histogram),
        ("fit a normal, {0} rows, D = 2", 2, fit_normal),
        ("score, {0} rows by a kernel estimate of {0}, D = 2", 2, score),
        ("sample, {0} rows, D = 2", 2, sample),
        ("compare, {0} rows, D = 1", 1, compare),
        ("classify, {0} rows, D = 2", 2, classify),
        ("outliers, {0} rows, D = 2", 2, outliers),
        ("reduce by editing, {0} rows, D = 2", 2, reduce),
    ]:
        for label, length in SIZES.items():
            yield Row(f"densitas {name.format(label)}", 1, partial(prepare, length, *settings))
