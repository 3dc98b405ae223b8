"""Questions about a million rows in one column, each within 5× the cost of a million logpdf.

Both sides fit afresh, so every question pays for the table that answers it. Their bandwidth is
chosen beforehand: its cost would only bring the two times closer.
"""

from functools import partial

import numpy as np
from scipy.special import ndtr

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import SHAPES, draw

ROWS = 10**6
SHARES = np.linspace(0.005, 0.995, 100)


def exact_cdf(x, h, points):
    return np.array([ndtr((point - x) / h).mean() for point in points])


def contest(seed, shape, question):
    x, fresh = (part[:, 0] for part in draw(shape, ROWS, ROWS, 1, seed))
    h = ds.kde(x).bandwidth
    checked = np.r_[:4, np.argmin(fresh)]

    def mode_error(modes):
        """Newton's step to the true peak, in bandwidths."""
        u = (x - modes[0]) / h
        heights = np.exp(-u * u / 2)
        return abs(heights @ u / (heights @ (u * u - 1)))

    def coverage_error(intervals):
        return abs(np.diff(np.searchsorted(np.sort(fresh), intervals)).sum() / ROWS - 0.9)

    # Regions of tied rows hold whole values, so their share moves in steps.
    steps = 0.03 if shape == "tied" else 0.002
    ask, error, tolerance = {
        "cdf at 1M points": (
            lambda density: density.cdf(fresh),
            lambda cdf: np.abs(cdf[checked] / exact_cdf(x, h, fresh[checked]) - 1).max(),
            1e-6,
        ),
        "100 quantiles": (
            lambda density: density.ppf(SHARES),
            lambda found: np.abs(exact_cdf(x, h, found[::33]) / SHARES[::33] - 1).max(),
            1e-6,
        ),
        "modes": (lambda density: density.modes(), mode_error, 1e-3),
        "hdr": (lambda density: density.hdr(0.9).intervals, coverage_error, steps),
    }[question]
    own = {"own logpdf at 1M points": lambda: ds.kde(x, h).logpdf(fresh)}
    return Contest(lambda: ask(ds.kde(x, h)), own, error, tolerance)


def rows(options):
    for question in "cdf at 1M points", "100 quantiles", "modes", "hdr":
        for shape in SHAPES:
            prepare = partial(contest, options.seed, shape, question)
            yield Row(f"Kernel {question}, 1M rows, {shape}", 1 / 5, prepare)
