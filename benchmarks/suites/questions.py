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
# Far in a heavy tail both cdfs underflow to zero.
TINY = 1e-290


def exact_cdf(x, h, points):
    return np.array([ndtr((point - x) / h).mean() for point in points])


def coverage_error(fresh, intervals):
    return abs(np.diff(np.searchsorted(np.sort(fresh), intervals)).sum() / ROWS - 0.9)


def contest(seed, shape, question):
    x, fresh = (part[:, 0] for part in draw(shape, ROWS, ROWS, 1, seed))
    h = ds.kde(x).bandwidth
    checked = np.r_[:4, np.argmin(fresh)]

    def mode_error(modes):
        """Newton's step to the true peak, in bandwidths."""
        u = (x - modes[0]) / h
        heights = np.exp(-u * u / 2)
        return abs(heights @ u / (heights @ (u * u - 1)))

    # Regions of tied rows hold whole values, so their share moves in steps.
    steps = 0.03 if shape == "tied" else 0.002
    ask, error, tolerance = {
        "cdf at 1M points": (
            lambda density: density.cdf(fresh),
            lambda cdf: np.abs(
                (cdf[checked] + TINY) / (exact_cdf(x, h, fresh[checked]) + TINY) - 1
            ).max(),
            1e-6,
        ),
        "100 quantiles": (
            lambda density: density.ppf(SHARES),
            lambda found: np.abs(exact_cdf(x, h, found[::33]) / SHARES[::33] - 1).max(),
            1e-6,
        ),
        "modes": (lambda density: density.modes(), mode_error, 1e-3),
        "hdr": (lambda density: density.hdr(0.9).intervals, partial(coverage_error, fresh), steps),
    }[question]
    own = {"own logpdf at 1M points": lambda: ds.kde(x, h).logpdf(fresh)}
    return Contest(lambda: ask(ds.kde(x, h)), own, error, tolerance)


def histogram_contest(seed, question):
    x, fresh = (part[:, 0] for part in draw("mixture", ROWS, ROWS, 1, seed))
    fit = partial(ds.histogram, x, 200, range=(x.min(), x.max()))
    counts, edges = np.histogram(x, 200)
    sums = np.r_[0, np.cumsum(counts)] / ROWS
    ask, error, tolerance = {
        "cdf at 1M points": (
            lambda: fit().cdf(fresh),
            lambda cdf: np.abs(cdf - np.interp(fresh, edges, sums)).max(),
            1e-12,
        ),
        "100 quantiles": (
            lambda: fit().ppf(SHARES),
            lambda found: np.abs(np.interp(found, edges, sums) - SHARES).max(),
            1e-12,
        ),
        "modes": (
            lambda: fit().modes(),
            lambda modes: counts.max() - counts[np.searchsorted(edges, modes[0]) - 1],
            0,
        ),
        "hdr": (lambda: fit().hdr(0.9).intervals, partial(coverage_error, fresh), 0.002),
    }[question]
    return Contest(ask, {"own logpdf at 1M points": lambda: fit().logpdf(fresh)}, error, tolerance)


def rows(options):
    for question in "cdf at 1M points", "100 quantiles", "modes", "hdr":
        for shape in SHAPES:
            prepare = partial(contest, options.seed, shape, question)
            yield Row(f"Kernel {question}, 1M rows, {shape}", 1 / 5, prepare)
        prepare = partial(histogram_contest, options.seed, question)
        yield Row(f"Histogram {question}, 1M rows, mixture", 1 / 5, prepare)
