"""The two-stage plug-in matrix of Duong and Hazelton (2003).

The asymptotic error of a kernel covariance H depends on the density through Ψ, the mean of its
fourth derivatives. Ψ is estimated on sphered rows with one pilot width, chosen for the least
squared error summed over its entries, which keeps the error convex in H.
"""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.pool import map_ranges
from densitas.core.sample import Sample
from densitas.core.subsample import pick
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.likelihood import leave_one_out
from densitas.kernels.bandwidth.matrices import (
    extend,
    independent_columns,
    standardise,
    triangular_root,
)
from densitas.kernels.bandwidth.table import read_table

_MOST_COLUMNS = 16
_MOST_ROWS, _ROWS_TIMES_COLUMNS = 2048, 8192
_VALUES_PER_TASK = 2**17
_NUDGE = 1e-3


def plugin(sample: Sample) -> Choice:
    """The full covariance with the least estimated asymptotic integrated squared error."""
    if sample.dimension > _MOST_COLUMNS:
        raise ValueError(
            f'bandwidth="plugin" takes at most {_MOST_COLUMNS} varying columns, not '
            f'{sample.dimension}. Use bandwidth="auto".'
        )
    table = read_table(sample)
    if len(table.shares) <= sample.dimension + 1:
        # Too few rows to sphere.
        return leave_one_out(sample)
    kept, loadings = independent_columns(table.points)
    points, shares, dimension = table.points[kept], table.shares, len(kept)
    size = max(1 / (shares**2 / table.counts).sum(), 2.0)
    factor = triangular_root(points * np.sqrt(shares * size / (size - 1)))
    # The correlation's symmetric root, unlike the covariance's, is the same in any units.
    deviations = np.linalg.norm(factor, axis=1, keepdims=True)
    axes, lengths, _ = np.linalg.svd(factor / deviations)
    root = deviations * (axes * lengths) @ axes.T
    sphered, used = np.linalg.inv(root) @ points, size
    most = min(_MOST_ROWS, _ROWS_TIMES_COLUMNS // dimension)
    if len(shares) > most:
        chances = np.minimum(shares * most, 1.0)
        positions, picked = pick(shares, chances)
        # A row kept by chance stands for others, which adds to the noise as fewer rows would.
        used = 1 / (1 / size + (shares**2 * (1 / chances - 1)).sum())
        sphered, shares = sphered[:, positions], picked
    best = _least_error(_functionals(sphered, shares, _pilot(sphered, shares, used)), used)
    rescale = (used * table.fraction / size) ** (2 / (dimension + 4))
    kernel = extend(root @ (best * rescale) @ root.T, kept, loadings, table.narrowest)
    scales, correlation = standardise(kernel)
    return Choice(scales * table.units, correlation if sample.dimension > 1 else None, "plug-in")


def _pilot(points: Floats, shares: Floats, size: float) -> float:
    """The width for Ψ. It depends on sixth derivatives, whose own width assumes normal data."""
    dimension = len(points)
    first = math.sqrt(2) * (2 / ((dimension + 6) * size)) ** (1 / (dimension + 8))
    # By the heat equation, Ψ's Laplacian is its slope in the width, over the width.
    wider, narrower = (_functionals(points, shares, first * (1 + by)) for by in (_NUDGE, -_NUDGE))
    # Only the entries Ψ[a, a, b, b] have a bias that the width can cancel.
    a, b = np.triu_indices(dimension)
    laplacian = (wider - narrower)[a, a, b, b] / (2 * _NUDGE * first**2)
    peak = np.where(a == b, 3.0, 1.0) / (2 * math.pi) ** (dimension / 2)
    # The bias is peak / (n g^(D+4)) + g² laplacian / 2. Its norm is least at a quadratic's root.
    square = (2 * dimension + 8) * (peak * peak).sum()
    linear = (dimension + 2) * (peak * laplacian).sum()
    root = (math.sqrt(linear**2 + 4 * square * (laplacian**2).sum()) - linear) / (2 * square)
    return float((root * size) ** (-1 / (dimension + 6)))


def _functionals(points: Floats, shares: Floats, width: float) -> Floats:
    """The D × D × D × D mean, over all pairs of rows, of a normal kernel's fourth derivatives."""
    dimension, rows = points.shape
    scaled = points / width
    first, second = np.triu_indices(dimension)

    def moments(start: int, stop: int) -> Floats:
        """Weighted sums of products of 1 and the offsets' quadratic terms."""
        offsets = (scaled[:, start:stop, None] - scaled[:, None, start:]).reshape(dimension, -1)
        # A pair with a later row stands for both of its orders.
        masses = np.outer(shares[start:stop], np.r_[shares[start:stop], 2 * shares[stop:]])
        # Pairs this far apart add nothing, and their powers must not overflow.
        offsets = np.clip(offsets, -20.0, 20.0)
        squares = np.minimum(np.einsum("ap,ap->p", offsets, offsets), 400.0)
        terms = np.ones((len(first) + 1, len(squares)))
        np.multiply(offsets[first], offsets[second], out=terms[1:])
        terms *= np.sqrt(masses.ravel()) * np.exp(-0.25 * squares)
        return terms @ terms.T

    step = max(_VALUES_PER_TASK // (rows * len(first)), 4)
    sums = np.sum(map_ranges(moments, rows, step), axis=0)
    term = np.empty((dimension, dimension), np.int64)
    term[first, second] = term[second, first] = np.arange(1, len(first) + 1)
    identity = np.eye(dimension)
    # The Hermite polynomial of order 4, whose lower terms pair up the indices in three ways.
    lower = np.multiply.outer(sums[0, 0] / 2 * identity - sums[0][term], identity)
    lower = lower + lower.transpose(2, 3, 0, 1)
    hermite = sums[term][:, :, term] + lower + lower.swapaxes(1, 2) + lower.swapaxes(1, 3)
    return hermite / ((2 * math.pi) ** (dimension / 2) * width ** (dimension + 4))


def _least_error(functionals: Floats, size: float) -> Floats:
    """Minimise (4π)^(−D/2) |H|^(−½) / n + Ψ[H, H] / 4.

    At the minimum Ψ[H, ·] is a multiple of H's inverse. Each step whitens by H and moves toward
    that at a fixed determinant, less far if the bias would rise. The scale has a closed form.
    """

    def bias(root: Floats) -> float:
        return float((np.tensordot(functionals, root @ root.T) * (root @ root.T)).sum())

    dimension = len(functionals)
    root, stride = np.eye(dimension), 0.25
    for _ in range(500):
        curvatures, axes = np.linalg.eigh(root.T @ np.tensordot(functionals, root @ root.T) @ root)
        logs = np.log(np.maximum(curvatures, 1e-3 * curvatures[-1]))
        logs = stride * (logs.mean() - logs)
        if np.abs(logs).max() < 1e-7:
            break
        trial = root @ axes * np.exp(logs)
        root, stride = (trial, stride) if bias(trial) <= bias(root) else (root, stride / 2)
    variance = 1 / ((4 * math.pi) ** (dimension / 2) * size)
    return root @ root.T * (dimension * variance / bias(root)) ** (2 / (dimension + 4))
