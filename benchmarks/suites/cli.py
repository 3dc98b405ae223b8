"""`densitas fit` as a new process, beside the pandas and SciPy script that it replaces."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import draw

# Without a picture SciPy only takes a covariance. With one it gets a far coarser grid than ours.
SCRIPT = """
import sys
import numpy as np, pandas as pd
from scipy.stats import gaussian_kde
data = pd.read_csv(sys.argv[1]).dropna().to_numpy().T
density = gaussian_kde(data)
print(density.covariance)
if sys.argv[2:]:
    from matplotlib.figure import Figure
    ax = Figure().add_subplot()
    axes = [np.linspace(row.min(), row.max(), 200 if len(data) == 1 else 20) for row in data]
    mesh = np.meshgrid(*axes)
    values = density([axis.ravel() for axis in mesh]).reshape(mesh[0].shape)
    (ax.plot if len(data) == 1 else ax.contourf)(*mesh, values)
    ax.figure.savefig(sys.argv[3], dpi=200)
"""


def fit(length, dimension, rule, plot, seed):
    import pandas as pd

    folder = tempfile.TemporaryDirectory()
    data = draw("mixture", length, 0, dimension, seed)[0].round(6)
    pd.DataFrame(data).add_prefix("x").to_csv(Path(folder.name, "table.csv"), index=False)

    def python(*arguments):
        command = [sys.executable, *arguments, "table.csv", *["--plot", "density.png"] * plot]
        return subprocess.run(command, cwd=folder.name, capture_output=True, check=True).stdout

    def error(output):
        ratios = np.divide(json.loads(output)["bandwidth"], ds.kde(data, rule).bandwidth)
        return float(np.abs(ratios - 1).max())

    ours = partial(python, "-m", "densitas.cli", "fit", "--json", "--bandwidth", rule)
    return Contest(ours, {"pandas + SciPy": partial(python, "-c", SCRIPT)}, error, 1e-9)


def rows(options):
    for name, *settings in [
        ("1M rows, D = 2, Scott's rule", 10**6, 2, "scott", False),
        ("1M rows, D = 2", 10**6, 2, "auto", False),
        ("1M rows, D = 1, with a plot", 10**6, 1, "auto", True),
        ("1M rows, D = 2, with a plot", 10**6, 2, "auto", True),
        ("300 rows, D = 2, with a plot", 300, 2, "auto", True),
    ]:
        yield Row(f"densitas fit, {name}", None, partial(fit, *settings, options.seed))
