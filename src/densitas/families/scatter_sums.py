"""Sums of outer products about the mean, for groups and for tables too small for BLAS to pay."""

from typing import Any

import numpy as np

from densitas._compute.absent import NO_FLOATS, NO_INTEGERS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.vectors import peek, store
from densitas.families.matrices import factor_into
from densitas.families.reduction import add_at


def scatter(
    x: Floats, masses: Floats | None, codes: Integers | None, groups: int
) -> tuple[Any, ...]:
    """The size, anchor, shift and matrix Σ (x − mean)(x − mean)ᵀ of N × D rows, in each group."""
    shape = (max(groups, 1), x.shape[1])
    size, anchor, shift = np.zeros(shape[0]), np.zeros(shape), np.zeros(shape)
    gap, masses = np.zeros((*shape, shape[1])), NO_FLOATS if masses is None else masses
    _scatter(x, masses, NO_INTEGERS if codes is None else codes, size, anchor, shift, gap)
    return (size[0], anchor[0], shift[0], gap[0]) if codes is None else (size, anchor, shift, gap)


@compiled
def _scatter(
    x: Floats,
    masses: Floats,
    codes: Integers,
    size: Floats,
    anchor: Floats,
    shift: Floats,
    gap: Floats,
) -> None:
    """The first sweep is about each group's first row, so a constant column's anchor is exact."""
    rows, sides = x.shape
    for sweep in range(2):
        for row in range(rows):
            weight = peek(masses, row) if len(masses) else 1.0
            group = peek(codes, row) if len(codes) else 0
            own, cell, is_first = row * sides, group * sides, peek(size, group) == 0
            add_at(size, group, 0.0 if sweep else weight)
            for i in range(sides):
                if is_first:
                    store(anchor, cell + i, peek(x, own + i))
                weighted = weight * (peek(x, own + i) - peek(anchor, cell + i))
                add_at(shift, cell + i, weighted)
                for j in range((i + 1) * sweep):
                    across = peek(x, own + j) - peek(anchor, cell + j)
                    add_at(gap, (cell + i) * sides + j, weighted * across)
        for group in range(len(size)):
            for i in range(sides if size[group] > 0 else 0):
                step = shift[group, i] / size[group]
                for j in range((i + 1) * sweep):
                    gap[group, i, j] = gap[group, j, i] = gap[group, i, j] - step * shift[group, j]
                if not sweep:
                    anchor[group, i], shift[group, i] = anchor[group, i] + step, 0.0


@compiled
def mean_and_covariance(x: Floats, mean: Floats, covariance: Floats) -> bool:
    """Fill in both, which start as zeros, and say whether the covariance is positive definite."""
    rows, sides = x.shape
    anchor, shift = mean.reshape(1, sides), np.zeros((1, sides))
    gap = covariance.reshape(1, sides, sides)
    _scatter(x, np.empty(0), np.empty(0, np.int64), np.zeros(1), anchor, shift, gap)
    for i in range(sides):
        mean[i] += shift[0, i] / rows
        for j in range(sides):
            covariance[i, j] /= rows
    return factor_into(covariance, np.zeros((sides, sides)))
