"""Kernel sums and grids. Bandwidths follow Scott's rule for a cluster of unit spread."""

from functools import partial

import numpy as np

import densitas as ds
from benchmarks.harness import Contest, Row
from benchmarks.shapes import SHAPES, draw
from tests.kernels import naive

CHECKED = 12


def width(rows, dimension, shape):
    return rows ** (-1 / (dimension + 4)) * (5 if shape == "tied" else 1)


def logpdf_error(X, Q, h, kernel="gaussian"):
    """At the first queries, and at those of lowest density, where peers go wrong."""

    def error(logs):
        finite = np.where(np.isfinite(logs), logs, np.inf)
        chosen = np.r_[: min(CHECKED, len(Q)), np.argsort(finite)[:CHECKED]]
        exact = np.array([naive.logpdf(X, Q[[i]], h, kernel)[0] for i in chosen])
        differ = exact != logs[chosen]
        gaps = np.abs(exact[differ] - logs[chosen][differ]) - 1e-15 * np.abs(exact[differ])
        return gaps.max(initial=0.0)

    return error


def exact_peers(X, Q, h, kernel):
    """scipy and scikit-learn enter only where they are not hopelessly behind mlpack."""
    import mlpack
    from sklearn.neighbors import KernelDensity

    def with_mlpack(algorithm):
        name = {"tophat": "spherical"}.get(kernel, kernel)
        options = {"bandwidth": h, "kernel": name, "rel_error": 1e-6, "algorithm": algorithm}
        return mlpack.kde(reference=X.copy(), query=Q.copy(), **options)

    peers = {"mlpack": partial(with_mlpack, "dual-tree")}
    if X.shape[1] > 2 or kernel != "gaussian":
        peers["mlpack single-tree"] = partial(with_mlpack, "single-tree")
    if kernel != "gaussian":
        model = KernelDensity(bandwidth=h, kernel=kernel, rtol=1e-6)
        peers["scikit-learn"] = lambda: model.fit(X).score_samples(Q)
    return peers


def logpdf(seed, shape, rows, queries, dimension, kernel="gaussian"):
    X, Q = draw(shape, rows, queries, dimension, seed)
    h = width(rows, dimension, shape)
    return Contest(
        lambda: ds.kde(X, h, kernel=kernel).logpdf(Q),
        exact_peers(X, Q, h, kernel),
        logpdf_error(X, Q, h, kernel),
        1e-6,
    )


def million(seed, shape):
    from KDEpy import FFTKDE
    from scipy.ndimage import map_coordinates

    X, Q = draw(shape, 10**6, 10**6, 2, seed)
    h = width(len(X), 2, shape)

    def interpolated():
        points, values = FFTKDE(bw=h).fit(X).evaluate(1024)
        places = (Q - points[0]) / (points[-1] - points[0]) * 1023
        return map_coordinates(values.reshape(1024, 1024), places.T, order=1)

    peers = {"KDEpy and interpolation": interpolated}
    return Contest(lambda: ds.kde(X, h).logpdf(Q), peers, logpdf_error(X, Q, h), 1e-6)


def grid_error(X, result):
    """As a share of the peak, at the highest points and at a few others."""
    from scipy.special import ndtr

    density, grid = result
    h, flat = density.bandwidth, grid.pdf.ravel()
    steps = np.array([axis[1] - axis[0] for axis in grid.axes])
    worst = 0.0
    for index in np.argsort(flat)[[-1, -2, -5, -20, -100, len(flat) // 2]]:
        cell = np.unravel_index(index, grid.pdf.shape)
        point = np.array([axis[i] for axis, i in zip(grid.axes, cell, strict=True)])
        if grid.averaged:
            masses = ndtr((point + steps / 2 - X) / h) - ndtr((point - steps / 2 - X) / h)
            exact = (masses / steps).prod(axis=1).mean()
        else:
            exact = np.exp(naive.logpdf(X, [point], h)[0])
        worst = max(worst, abs(flat[index] - exact))
    return worst / flat.max()


def grid(seed, shape, rows, dimension, size):
    from KDEpy import FFTKDE

    X, _ = draw(shape, rows, 0, dimension, seed)
    h = "auto" if dimension == 1 else width(rows, dimension, shape)

    def ours():
        density = ds.kde(X, h)
        return density, density.grid(size)

    peers = {"KDEpy": lambda: FFTKDE(bw="ISJ" if h == "auto" else h).fit(X).evaluate(size)}
    return Contest(
        ours, peers, partial(grid_error, X), 1e-3, lambda done: "averaged" * done[1].averaged
    )


def small(seed, dimension, queries, *, refit):
    from scipy.stats import gaussian_kde

    X, Q = draw("mixture", 200, queries, dimension, seed)
    ours, theirs = partial(ds.kde, X, 0.3), partial(gaussian_kde, X.T, 0.3)
    if refit:
        calls = (lambda: ours().logpdf(Q)), (lambda: theirs().pdf(Q.T))
    else:
        calls = partial(ours().logpdf, Q), partial(theirs().pdf, Q.T)
    return Contest(calls[0], {"scipy": calls[1]}, logpdf_error(X, Q, 0.3), 1e-6)


def estimator(seed, rows, queries, dimension):
    from sklearn.neighbors import KernelDensity

    X, Q = draw("mixture", rows, queries, dimension, seed)
    h = width(rows, dimension, "mixture")

    def through(kind):
        return lambda: kind(bandwidth=h, rtol=1e-6).fit(X).score_samples(Q)

    peers = {"scikit-learn": through(KernelDensity)}
    return Contest(through(ds.KernelDensity), peers, logpdf_error(X, Q, h), 1e-6)


def option(seed, name):
    """Beside the plain estimate of the same rows, both already fitted."""
    X, Q = (np.abs(points) % 8 for points in draw("mixture", 10**6, 10**6, 1, seed))
    options = {
        "reflected": {"bounds": (0, 8), "boundary": "reflect"},
        "transformed": {"bounds": (0, None), "boundary": "transform"},
        "periodic": {"period": 8},
        "adaptive": {"adaptive": True},
    }[name]
    plain, density, exact = ds.kde(X), ds.kde(X, **options), ds.kde(X, **options, rtol=0)
    ends = np.argsort(Q[:, 0])[np.linspace(0, len(Q) - 1, CHECKED).astype(int)]
    return Contest(
        partial(density.logpdf, Q),
        {"plain logpdf": partial(plain.logpdf, Q)},
        lambda logs: np.abs(logs[ends] - exact.logpdf(Q[ends])).max(),
        1e-6,
    )


def rows(options):
    seed = options.seed
    for dimension in 1, 2:
        for shape in SHAPES:
            work = partial(logpdf, seed, shape, 10**5, 10**5, dimension)
            yield Row(f"logpdf, D = {dimension}, 100k × 100k, {shape}", 100, work)
    for dimension in 3, 4, 8, 16, 64:
        for shape in SHAPES:
            work = partial(logpdf, seed, shape, 20_000, 5_000, dimension)
            yield Row(f"logpdf, D = {dimension}, 20k × 5k, {shape}", 10, work)
    for shape in SHAPES:
        yield Row(f"logpdf, D = 2, 1M × 1M, {shape}", 2, partial(million, seed, shape))
    for kernel, dimension in ("epanechnikov", 2), ("epanechnikov", 3), ("tophat", 2), ("tophat", 3):
        for shape in SHAPES:
            work = partial(logpdf, seed, shape, 10**5, 10**5, dimension, kernel)
            yield Row(f"{kernel}, D = {dimension}, 100k × 100k, {shape}", 10, work)
    for shape in SHAPES:
        work = partial(grid, seed, shape, 10**7, 1, 1024)
        yield Row(f"grid(1024), 10M rows, automatic, {shape}", 3, work)
    for shape in SHAPES:
        work = partial(grid, seed, shape, 10**6, 2, 256)
        yield Row(f"grid(256), D = 2, 1M rows, {shape}", 3, work)
    for dimension in 1, 3:
        work = partial(small, seed, dimension, 200, refit=True)
        yield Row(f"fit and 200 queries, 200 rows, D = {dimension}", 1, work)
        work = partial(small, seed, dimension, 1, refit=False)
        yield Row(f"one query, 200 rows, D = {dimension}", 1, work)
    for name in "reflected", "transformed", "periodic", "adaptive":
        yield Row(f"{name} logpdf, D = 1, 1M × 1M", 1 / 4, partial(option, seed, name))
    for sizes in (200, 200, 2), (20_000, 5_000, 2):
        name = "KernelDensity, D = {2}, {0:,} × {1:,}".format(*sizes)
        yield Row(name, 1, partial(estimator, seed, *sizes))
