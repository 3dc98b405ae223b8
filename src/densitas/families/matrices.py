"""Stacks of symmetric matrices. Every test is relative to the diagonal, so units don't matter."""

import math
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled, inlined
from densitas._compute.saddle import deviance
from densitas.core.checks import check_matrix

# A pivot below this share of its diagonal entry, for each column, is rounding error.
_SMALLEST_PIVOT = 2.0**-48
_ASYMMETRY = 1e-6
_FEW_POINTS = 64  # For these, einsum takes longer to start than vecdot takes in all.


def cholesky(matrices: Any) -> Floats:
    """Lower factors. That of a matrix that is not symmetric and positive definite is all NaN."""
    matrices = plain(matrices)
    factors = np.zeros(matrices.shape)
    stack = (-1, *matrices.shape[-2:])
    _factorise(matrices.reshape(stack), factors.reshape(stack))
    return factors


@compiled
def _factorise(matrices: Floats, factors: Floats) -> None:
    for which in range(len(matrices)):
        if not factor_into(matrices[which], factors[which]):
            factors[which].fill(math.nan)


@inlined
def factor_into(matrix: Floats, factor: Floats) -> bool:
    """Write the lower factor, and say whether the matrix is symmetric and positive definite."""
    size, sound = len(matrix), True
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            unit = math.sqrt(matrix[row, row]) * math.sqrt(matrix[column, column])
            sound &= abs(rest - matrix[column, row]) <= _ASYMMETRY * unit
            for inner in range(column):
                rest -= factor[row, inner] * factor[column, inner]
            if column < row:
                factor[row, column] = rest / factor[column, column]
            else:
                sound &= rest > _SMALLEST_PIVOT * size * unit
                factor[row, row] = math.sqrt(rest)
    return sound


def whitener(matrices: Any) -> Floats:
    """The inverse W of the lower factor, so that W M Wᵀ = I."""
    factors = cholesky(matrices)
    _invert_lower(factors.reshape(-1, *factors.shape[-2:]))
    return factors


@compiled
def _invert_lower(factors: Floats) -> None:
    """In place, by forward substitution: each row from the finished rows above it."""
    for which in range(len(factors)):
        for position in range(factors.shape[1]):
            row = factors[which, position]
            pivot = row[position]
            for earlier in range(position):
                above, multiple = factors[which, earlier], row[earlier] / pivot
                row[earlier] = 0.0
                for column in range(earlier + 1):
                    row[column] -= multiple * above[column]
            row[position] = 1 / pivot


def inverse(matrices: Any) -> Floats:
    root = whitener(matrices)
    return root.mT @ root


def log_determinant(matrices: Any) -> Any:
    return 2 * np.log(diagonal(cholesky(matrices))).sum(axis=-1)


def determinant_gap(matrix: Any, reference: Any, difference: Any) -> Any:
    """tr Q − D − ln |Q| for Q = reference⁻¹ matrix, given their difference too.

    It is a sum of squares and of r − 1 − ln r over the factor of Q, so nothing cancels.
    """
    root = whitener(reference)
    factor = root @ cholesky(matrix)
    below = np.square(np.tril(factor, -1)).sum(axis=-1)
    excess = diagonal(root @ difference @ root.mT) - below
    gap = (below + deviance(1.0, np.square(diagonal(factor)), excess)).sum(axis=-1)
    return gap * difference.any(axis=(-2, -1))


def squared_distance(x: Floats, centre: Floats, root: Floats) -> Any:
    """‖root (x − centre)‖², broadcast over the leading axes of all three."""
    if x.ndim == 2 and root.ndim == 2 and centre.ndim == 1:
        # With a long last axis NumPy's loops run at full speed, however few the columns.
        whitened = root @ np.subtract(x.T, centre[:, None], order="C")
        if len(x) < _FEW_POINTS:
            return np.vecdot(whitened.T, whitened.T)
        return np.einsum("ij,ij->j", whitened, whitened)
    return np.square(times(root, x - centre)).sum(axis=-1)


def diagonal(matrices: Any) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def diagonal_matrix(entries: Any) -> Floats:
    check_matrix(entries.shape[-1], "The result", count=math.prod(entries.shape[:-1]))
    return np.where(np.eye(entries.shape[-1], dtype=bool), entries[..., None], 0.0)


def outer(left: Any, right: Any = None) -> Floats:
    check_matrix(left.shape[-1], "The result", count=math.prod(left.shape[:-1]))
    return left[..., :, None] * (left if right is None else right)[..., None, :]


def times(matrices: Any, vectors: Any) -> Floats:
    if matrices.ndim == 2:
        return vectors @ matrices.T
    return np.einsum("...ij,...j->...i", matrices, vectors)


def lift(values: Any, axes: int = 1) -> Any:
    """`values` with new last axes, so that one number meets each vector or matrix of a stack."""
    return np.asarray(values)[(..., *[None] * axes)]


def vector(*entries: Any) -> Floats:
    """The entries, broadcast, along a new last axis."""
    return np.stack(np.broadcast_arrays(*entries), axis=-1, dtype=np.float64)


def symmetric(first: Any, cross: Any, second: Any) -> Floats:
    """A stack of symmetric 2 × 2 matrices."""
    entries = vector(first, cross, cross, second)
    return entries.reshape(*entries.shape[:-1], 2, 2)


def blocks(first: Floats, cross: Floats, second: Floats) -> Floats:
    """A stack of symmetric matrices from their upper blocks."""
    return np.block([[first, cross], [cross.mT, second]])


def pack(matrices: Any, off_diagonal: float = 1.0) -> Floats:
    """The upper triangle, row by row. With a factor of 2, pack(A, 2) · pack(B) is tr AB."""
    rows, columns = np.triu_indices(matrices.shape[-1])
    return matrices[..., rows, columns] * np.where(rows == columns, 1.0, off_diagonal)


def unpack(entries: Floats, off_diagonal: float = 1.0) -> Floats:
    """The inverse of `pack`."""
    size = math.isqrt(2 * entries.shape[-1])
    rows, columns = np.triu_indices(size)
    matrices = np.empty((*entries.shape[:-1], size, size))
    entries = entries / np.where(rows == columns, 1.0, off_diagonal)
    matrices[..., rows, columns] = matrices[..., columns, rows] = entries
    return matrices


def pair_products(left: Floats, right: Floats) -> Floats:
    """AᵢₖBⱼₗ + AᵢₗBⱼₖ for packed (i, j) and (k, l). With A = B, it is Cov[xᵢxⱼ, xₖxₗ]."""
    check_matrix(math.comb(left.shape[-1] + 1, 2), "The result", count=math.prod(left.shape[:-2]))
    rows, columns = np.triu_indices(left.shape[-1])
    i, j = rows[:, None], columns[:, None]
    return left[..., i, rows] * right[..., j, columns] + left[..., i, columns] * right[..., j, rows]


def condition(centre: Floats, matrix: Floats, given: list[int], values: Floats) -> tuple[Any, ...]:
    """The other columns, their regression on the given ones, the matrix left, and the distance²."""
    rest = [column for column in range(centre.shape[-1]) if column not in given]
    factor, count = cholesky(take(matrix, given + rest)), len(given)
    z = times(whitener(take(matrix, given)), values - centre[..., given])
    slopes, left = factor[..., count:, :count], factor[..., count:, count:]
    return rest, centre[..., rest] + times(slopes, z), left @ left.mT, np.vecdot(z, z)


def take(matrices: Floats, positions: list[int]) -> Floats:
    return matrices[..., positions, :][..., positions]
