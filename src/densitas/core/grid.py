"""A density's values on an even grid, for pictures."""

import math
from dataclasses import dataclass

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import check_size, whole_number
from densitas.core.rows import read_numbers

MOST_GRID_POINTS = 2**24


@dataclass(frozen=True, eq=False)
class Grid:
    """`pdf[i, j]` is the density at `(axes[0][i], axes[1][j])`.

    Attributes
    ----------
    axes : tuple of arrays
        Evenly spaced coordinates, one array for each column.
    pdf : array
        One axis for each column.
    averaged : bool
        True if the steps are too long to follow the density. Each value is then the average over
        the cell centred on its point, so that no mass is invented or lost.
    """

    axes: tuple[Floats, ...]
    pdf: Floats
    averaged: bool = False

    def __repr__(self) -> str:
        shape = " × ".join(map(str, self.pdf.shape))
        return f"Grid({shape} {'cell averages' if self.averaged else 'point values'})"


def grid_axes(size: Data, limits: Data, dimension: int) -> tuple[Floats, ...]:
    """Even axes of `size` points between `limits`; either is given once or for each column."""
    sizes = [size] * dimension if isinstance(size, int) or np.ndim(size) == 0 else list(size)
    if len(sizes) != dimension:
        raise ValueError(f"size must be one number or {dimension}, not {len(sizes)}.")
    sizes = [whole_number(points, "size", least=2) for points in sizes]
    check_size(
        math.prod(sizes),
        "The grid",
        "Pass a smaller size, or fewer columns.",
        limit=MOST_GRID_POINTS,
    )
    ends = read_numbers(limits, "limits").values.astype(np.float64)
    if ends.shape not in ((2,), (dimension, 2)):
        raise ValueError(f"limits must be (low, high), or one such pair per column, not {limits}.")
    pairs = ends.tolist() if ends.ndim == 2 else [ends.tolist()] * dimension
    if not all(-math.inf < low < high < math.inf for low, high in pairs):
        raise ValueError(f"limits must be finite, each low below its high, not {pairs}.")
    return tuple(map(_even_axis, pairs, sizes))


def _even_axis(ends: list[float], points: int) -> Floats:
    """The points of `np.linspace`, whose checks take longer than a small grid's sums."""
    low, high = ends
    axis = np.arange(float(points)) * ((high - low) / (points - 1)) + low
    axis[-1] = high
    return axis


def grid_steps(axes: tuple[Floats, ...]) -> Floats:
    return np.array([(axis[-1] - axis[0]) / (len(axis) - 1) for axis in axes])


def grid_points(axes: tuple[Floats, ...]) -> Floats:
    """Every point of the grid as a row, the last column varying fastest."""
    if len(axes) == 1:
        return axes[0][:, None]
    mesh = np.meshgrid(*axes, indexing="ij", copy=False)
    return np.stack(mesh, axis=-1).reshape(-1, len(axes))
