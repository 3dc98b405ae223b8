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


def distinct_values(values):
    """Merge noise as `remove_noise` describes it, with a full sort of the gaps."""
    values = np.unique(values)
    gaps = np.diff(values)
    if len(gaps) < 3:
        return values
    sizes = np.sort(gaps)
    strays = min(1 + len(values) // 100, 8) if len(values) >= 16 else 0
    inner = np.sort(gaps[strays : len(gaps) - strays])
    rounding, coarse = 1e-11 * inner[-2], 1e-5 * inner[-4:][0]
    small = np.count_nonzero(sizes <= coarse)
    noise = max(rounding, coarse * (small > 0 and sizes[small] > 30 * sizes[small - 1]))
    usual = max(rounding, 0.3 * sizes[int(0.48 * len(sizes))])

    def runs(gap):
        return np.split(values, np.flatnonzero(gaps > gap) + 1)

    merged = [run for run in runs(noise) if len(run) <= 8]
    merged += [run for run in runs(usual / 4) if len(run) > 8 and np.ptp(run) <= usual]
    return np.setdiff1d(values, [value for run in merged for value in run[1:]])


def tied_gap(values, counts, level):
    """The gap to the nearest other value that this share of the tied rows do not exceed."""
    nearest = np.array([np.sort(np.abs(values - value))[1] for value in values])
    each_row = np.sort(nearest[counts > 1].repeat(counts[counts > 1]))
    return each_row[int(np.ceil(level * len(each_row))) - 1]
