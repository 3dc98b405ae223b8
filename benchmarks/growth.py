"""How time grows with ten times the rows and queries, and the peak memory at the larger size."""

import re
from functools import partial
from pathlib import Path

import densitas as ds
from benchmarks.harness import seconds_per_call
from benchmarks.shapes import SHAPES, draw

MOST_GROWTH = 15
MEGABYTE = 1e6


def kernel_sum(kernel, X, Q, scale=1, **options):
    h = len(X) ** (-1 / (X.shape[1] + 4)) * (5 if (X[0] % 1 == 0).all() else 1)
    return ds.kde(X, h * scale, kernel=kernel, **options).logpdf(Q)


def own_factors(X, Q):
    return kernel_sum("gaussian", X, Q, adaptive=1 + X[:, 0] % 1)


def nearest_ten(X, Q):
    return ds.NeighborIndex(X).query(Q, 10)[0]


def histogram(X, Q):
    return ds.histogram(X).logpdf(Q)


# Name, call, the smaller size, dimensions, shapes, and whether MOST_GROWTH applies.
JOBS = [
    ("Gaussian sum", partial(kernel_sum, "gaussian"), 10**5, (1, 2, 3), SHAPES, True),
    ("Gaussian sum", partial(kernel_sum, "gaussian"), 10**4, (4, 16), ["mixture"], False),
    (
        "Epanechnikov sum",
        partial(kernel_sum, "epanechnikov"),
        3 * 10**4,
        (1, 2, 3),
        ["mixture"],
        False,
    ),
    (
        "Wide biweight sum",
        partial(kernel_sum, "biweight", scale=10),
        10**4,
        (2, 3),
        ["mixture"],
        False,
    ),
    ("Exponential sum", partial(kernel_sum, "exponential"), 10**4, (1, 2), ["mixture"], False),
    (
        "Gaussian sum, rtol=0",
        partial(kernel_sum, "gaussian", rtol=0),
        10**4,
        (1,),
        ["mixture"],
        False,
    ),
    ("Gaussian sum, a factor for each row", own_factors, 10**5, (1, 2), ["mixture"], False),
    ("10 nearest", nearest_ten, 10**5, (1, 2, 3), ["mixture", "tied"], True),
    ("Histogram", histogram, 10**5, (1, 2, 3), ["mixture", "heavy"], True),
]


def extra_memory(call):
    """The rise of the peak resident memory during `call`, on Linux, and the output's size."""

    def status(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    result = call()
    return status("VmHWM") - before, result.nbytes


def lines(options):
    """The cells of each line of the table, its heading first."""
    yield "Work", "Small", "Ten times as large", "Growth", "Extra memory, MB"
    yield ("---",) * 5
    for name, job, size, dimensions, shapes, has_target in JOBS:
        for dimension in dimensions:
            for shape in shapes:
                label = f"{name}, D = {dimension}, {size // 1000}k, {shape}"
                if not re.search(options.only, label):
                    continue
                small, large = (
                    draw(shape, n, n, dimension, options.seed) for n in (size, 10 * size)
                )
                job(*small)
                used, output = extra_memory(partial(job, *large))
                allowed = 4 * 2 * large[0].nbytes + output + 200 * MEGABYTE
                short = min(seconds_per_call(partial(job, *small)) for _ in range(options.rounds))
                long = min(seconds_per_call(partial(job, *large)) for _ in range(2))
                verdict = " met" if long / short <= MOST_GROWTH else " MISSED"
                yield (
                    label,
                    f"{short * 1e3:.1f} ms",
                    f"{long * 1e3:.0f} ms",
                    f"{long / short:.1f}×" + verdict * has_target,
                    f"{used / MEGABYTE:.0f} of {allowed / MEGABYTE:.0f}"
                    + " MISSED" * (used > allowed),
                )
