"""Redraw the figures of section 2.5 of Bishop's Pattern Recognition and Machine Learning.

    python examples/bishop.py [FOLDER]

It writes four PNG files. Each shows one method with too little smoothing, about enough, and too
much. The rows are simulated, so the pictures resemble the book's and do not equal them.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import densitas as ds

BUMPS = ds.Normal(mu=[0.3, 0.75], sigma=0.1)
SHARES = np.array([0.3, 0.7])


def draw_rows(n, rng):
    """Rows from the mixture of the two bumps."""
    chosen = ds.Categorical(SHARES).sample(n, rng).astype(int)
    return BUMPS.sample(n, rng)[np.arange(n), chosen]


def draw_classes(n, rng):
    """Three overlapping classes in the plane, with `n` rows in each."""
    classes = {
        "A": ds.MultivariateNormal([0.6, 0.6], [[0.07, -0.03], [-0.03, 0.07]]),
        "B": ds.MultivariateNormal([1.3, 0.8], [[0.07, 0.02], [0.02, 0.09]]),
        "C": ds.MultivariateNormal([0.8, 1.3], [[0.10, 0.02], [0.02, 0.06]]),
    }
    X = np.concatenate([density.sample(n, rng) for density in classes.values()])
    return X, np.repeat(list(classes), n)


def estimates_figure(title, estimates):
    """One panel for each estimate, over the density that the rows came from."""
    figure, axes = plt.subplots(3, sharex=True, figsize=(6, 5), layout="constrained")
    x = np.linspace(0, 1, 400)
    for ax, (name, estimate) in zip(axes, estimates.items(), strict=True):
        estimate.plot(ax, limits=(0, 1), labels=[""], label=name)
        ax.plot(x, BUMPS.pdf(x[:, None]) @ SHARES, color="C2", label="true density")
        ax.set(xlim=(0, 1), ylim=(0, 5), ylabel="p(x)")
        ax.legend(loc="upper left")
    axes[0].set_title(title)
    axes[-1].set_xlabel("x")
    return figure


def regions_figure(X, y, sizes):
    figure, axes = plt.subplots(1, 3, sharey=True, figsize=(11, 3.8), layout="constrained")
    for ax, K in zip(axes, sizes, strict=True):
        ds.KNeighborsClassifier(K).fit(X, y).plot(ax, limits=[(0, 2), (0, 2)], labels=["x₁", "x₂"])
        ax.set_title(f"K = {K}")
        ax.label_outer()
    for ax in axes[:-1]:
        ax.get_legend().remove()
    return figure


def figures():
    rng = np.random.default_rng(0)
    x = draw_rows(50, rng)
    histograms = {f"Δ = {w}": ds.histogram(x, np.arange(0, 1 + w, w)) for w in (0.04, 0.08, 0.25)}
    kernels = {f"h = {h}": ds.kde(x, h) for h in (0.005, 0.07, 0.2)}
    neighbours = {f"K = {K}": ds.knn_density(x, k=K) for K in (1, 5, 30)}
    return {
        "histograms": estimates_figure("Histograms", histograms),
        "kernels": estimates_figure("Kernel estimates", kernels),
        "neighbours": estimates_figure("Nearest-neighbour estimates", neighbours),
        "regions": regions_figure(*draw_classes(66, rng), sizes=(1, 3, 31)),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures().items():
        path = folder / f"bishop-{name}.png"
        figure.savefig(path, dpi=120)
        print(path)
