"""Integrals by brute force, which share nothing with the library's table."""

import numpy as np


def rule(density, cuts, parts=None):
    """Points and their masses, a row for each stretch between cuts: sums, or Gauss's rule."""
    if density.discrete:
        x = np.arange(cuts[0] + 1, cuts[-1] + 1)
        stretch = np.searchsorted(cuts, x) - 1
        return x[None], density.pdf(x) * (stretch == np.arange(len(cuts) - 1)[:, None])
    # A family has no jumps or gaps to find.
    parts = parts or (24 if hasattr(density, "parameters") else 400)
    t, weights = np.polynomial.legendre.leggauss(3)
    # Closer together at both ends, where a long stretch across a gap has its mass.
    shares = np.geomspace(1e-9, 0.02, parts // 4)
    shares = np.r_[0, shares, np.linspace(0.02, 0.98, parts // 2)[1:-1], 1 - shares[::-1], 1]
    edges = cuts[:-1, None] + np.diff(cuts)[:, None] * shares
    halves = np.diff(edges)[..., None] / 2
    x = edges[:, :-1, None] + halves * (t + 1)
    masses = density.pdf(x.ravel()).reshape(x.shape) * halves * weights
    return x.reshape(len(x), -1), masses.reshape(len(x), -1)
