"""Bandwidth rules, and what users do next with the estimate."""

import io

import numpy as np

import densitas as ds
from benchmarks.wide import Call, peer


def plotted(c):
    figure = peer("matplotlib.figure.Figure")()
    ds.kde(c.X).plot(figure.subplots())
    figure.savefig(picture := io.BytesIO(), format="raw")
    return np.frombuffer(picture.getvalue(), np.uint8)


CALLS = [
    Call("kde, weights", 1, lambda c: ds.kde(c.X, weights=c.w).bandwidth),
    Call("kde, automatic", 3, lambda c: ds.kde(c.X).bandwidth),
    Call("plot", 1, plotted),
]
