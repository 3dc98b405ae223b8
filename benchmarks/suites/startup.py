"""From a new process to a first kernel estimate, with the compilation cache warm."""

import subprocess
import sys

from benchmarks.harness import Contest, Row

DATA = "import numpy as np; x = np.random.default_rng(0).normal(size=({}, 500))"


def in_new_process(code):
    command = [sys.executable, "-c", code]
    return lambda: float(subprocess.run(command, capture_output=True, check=True).stdout)


def first_estimate(dimension, rule):
    data = DATA.format(dimension)
    ours = f"{data}; import densitas as ds; d = ds.kde(x.T, {rule!r}); p = d.logpdf(x.T)[0]"
    theirs = f"{data}; from scipy.stats import gaussian_kde; print(gaussian_kde(x).logpdf(x)[0])"
    exact = "from tests.kernels.naive import logpdf; print(logpdf(x.T, x.T[:1], d.bandwidth)[0])"
    expected = in_new_process(f"{ours}; {exact}")()
    peers = {"scipy": in_new_process(theirs)}
    return Contest(in_new_process(f"{ours}; print(p)"), peers, lambda p: abs(p - expected), 1e-6)


def rows(options):
    for dimension, rule in (1, "auto"), (2, "auto"), (2, "scott"):
        name = f"new process to first estimate, D = {dimension}, {rule}"
        yield Row(name, 1 / 1.5, lambda d=dimension, r=rule: first_estimate(d, r))
