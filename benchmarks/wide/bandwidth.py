"""Bandwidth rules, and what users do next with the estimate."""

import io

import numpy as np

import densitas as ds
from benchmarks.wide import Call, peer, plain


def gridded(rule, kdepy=None, statsmodels=None, weighted=False):
    """`kdepy` and `statsmodels` name each peer's nearest rule."""

    def ours(c):
        return ds.kde(c.X, rule, weights=c.w if weighted else None).grid(512).pdf

    def by_kdepy(c):
        model = peer("KDEpy.FFTKDE")(bw=kdepy)
        return model.fit(plain(c.X), c.w if weighted else None).evaluate(512)

    def by_statsmodels(c):
        model = peer("statsmodels.nonparametric.kde.KDEUnivariate")(plain(c.X)[:, 0])
        return model.fit(bw=statsmodels, gridsize=512).density

    peers = {"KDEpy": by_kdepy} if kdepy else {}
    peers |= {"statsmodels": by_statsmodels} if statsmodels else {}
    return Call(f'"{rule}", grid{", weights" * weighted}', 1, ours, peers)


def by_scipy(rule, dimension):
    def theirs(c):
        return peer("scipy.stats.gaussian_kde")(plain(c.X).T, rule).logpdf(plain(c.Q).T)

    def ours(c):
        return ds.kde(c.X, rule).logpdf(c.Q)

    return Call(f'"{rule}", logpdf', dimension, ours, {"scipy": theirs}, "scipy", queries=8)


def cross_validated(rule, dimension, name):
    def theirs(c):
        model = peer("statsmodels.nonparametric.kernel_density.KDEMultivariate")
        return model(plain(c.X), "c" * dimension, name).bw

    call = chosen(rule, dimension)
    return Call(
        f"{call.name}, few rows", dimension, call.ours, {"statsmodels": theirs}, most_rows=100
    )


def chosen(rule, dimension, name="", positive=False, **options):
    def ours(c):
        return ds.kde(c.X, rule, **options).bandwidth

    return Call(f'"{rule}"{name}', dimension, ours, positive=positive)


def drawn(draw):
    def picture(c):
        figure = peer("matplotlib.figure.Figure")()
        draw(c, figure.subplots())
        figure.savefig(pixels := io.BytesIO(), format="raw")
        return np.frombuffer(pixels.getvalue(), np.uint8)

    return picture


def plot_by_kdepy(c, ax):
    """The same picture: a filled curve on labelled axes."""
    points, heights = peer("KDEpy.FFTKDE")(bw="ISJ").fit(plain(c.X)).evaluate(512)
    ax.plot(points, heights)
    ax.fill_between(points, heights, alpha=0.15)
    ax.set(xlabel="x", ylabel="density")


CALLS = [
    gridded("auto", "ISJ"),
    gridded("auto", "ISJ", weighted=True),
    gridded("isj", "ISJ"),
    gridded("scott", "scott", "scott"),
    gridded("silverman", "silverman", "silverman"),
    by_scipy("scott", 1),
    by_scipy("silverman", 3),
    cross_validated("lscv", 1, "cv_ls"),
    cross_validated("loo", 2, "cv_ml"),
    chosen("sj", 1),
    chosen("lscv", 1),
    chosen("plugin", 2),
    chosen("auto", 3),
    chosen("auto", 1, ", bounds", positive=True, bounds=(0, None)),
    chosen("auto", 2, ", adaptive", adaptive=True),
    Call("plot", 1, drawn(lambda c, ax: ds.kde(c.X).plot(ax)), {"KDEpy": drawn(plot_by_kdepy)}),
]
