"""Keeping a scatter matrix from fitting the very rows that it was measured on."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.kernels.bandwidth.matrices import standardise, widen

# The least of these keeps any correlation matrix safely positive definite.
_SHRINKAGES = np.concatenate([10.0 ** np.arange(-10, -1.4, 0.5), [0.06], np.arange(1, 11) / 10])
_MOST_LEVERAGE = 0.999
# The prior counts as this many rows for each column.
_PRIOR_ROWS = 4
_LONGEST_AXIS = 5


def shrink(
    scatter: Floats, offsets: Floats, shares: Floats, narrowest: Floats
) -> tuple[Floats, float]:
    """`scatter` with its correlations shrunk toward 0 as best predicts an unseen offset.

    Leaving one of the N × D `offsets` out of the matrix is a change of rank one, so one
    eigendecomposition gives the leave-one-out normal likelihood at every shrinkage.
    """
    scatter = scatter.copy()
    np.fill_diagonal(scatter, np.maximum(scatter.diagonal(), narrowest**2))
    deviations, correlation = standardise(scatter)
    eigenvalues, axes = np.linalg.eigh(correlation)
    eigenvalues = np.maximum(eigenvalues, 0.0)
    # Few rows lie near a plane by chance alone, which leaving one out does not fully reveal.
    least = 1 - 1 / (2 * len(scatter) * (shares @ shares))
    # Shrinkages far below the least eigenvalue are all as good as none.
    worth_trying = (0.03 * eigenvalues[0] < _SHRINKAGES) | (_SHRINKAGES[0] == _SHRINKAGES)
    shrinkages = _SHRINKAGES[worth_trying & (least <= _SHRINKAGES)]
    precisions = 1 / (eigenvalues[:, None] * (1 - shrinkages) + shrinkages)
    # Each offset's squared length under each candidate, times its share; then its leverage.
    lengths = precisions.T @ (((axes.T / deviations) @ offsets.T) ** 2 * shares)
    leverages = np.minimum(lengths * (1 - shrinkages)[:, None], _MOST_LEVERAGE)
    lengths *= leverages
    lengths /= 1 - leverages
    factors = (eigenvalues @ precisions + lengths.sum(axis=1)) / len(scatter)
    best = int(np.log(factors / precisions).sum(axis=0).argmin())
    root = deviations[:, None] * axes * np.sqrt(factors[best] / precisions[:, best])
    return widen(root, narrowest), float(shrinkages[best])


def blend(scatter: Floats, covariance: Floats, rows: float) -> Floats:
    """Move the scatter about neighbours a little toward the shape of the steadier `covariance`.

    Both are in units of the kernel. Axes on which whole clusters lie apart are cut short.
    """
    dimension = len(scatter)
    lengths, axes = np.linalg.eigh(covariance)
    lengths = np.clip(lengths, 0.0, _LONGEST_AXIS * lengths[(dimension - 1) // 2])
    prior = (axes * (lengths * (scatter.trace() / lengths.sum()))) @ axes.T
    weight = _PRIOR_ROWS * dimension / (_PRIOR_ROWS * dimension + rows)
    return (1 - weight) * scatter + weight * prior
