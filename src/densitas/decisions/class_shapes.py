"""The shapes that the classes' kernels may take. Each follows the columns' units."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.kernels.bandwidth.matrices import standardise
from densitas.kernels.bandwidth.shrinkage import shrink

# A matrix costs D³, and one for each class costs that again for every class.
_MOST_COLUMNS_POOLED, _MOST_COLUMNS_BY_CLASS = 512, 96
_ROWS_FOR_SHRINKAGE = 4096


class Cloud(NamedTuple):
    """The rows of one class."""

    points: Floats
    masses: Floats
    mean: Floats
    offsets: Floats  # from the mean, with strays moved in


class Shape(NamedTuple):
    scales: Floats
    correlation: Floats | None
    whitening: Floats | None  # of the correlation
    log_volume: float

    def whiten(self, offsets: Floats) -> Floats:
        scaled = offsets / self.scales
        return scaled if self.whitening is None else scaled @ self.whitening


def cloud_of(points: Floats, masses: Floats, reaches: Floats) -> Cloud:
    places = (len(points) - 1) // 2, len(points) // 2
    middle = np.partition(points, places, axis=0).take(places, axis=0).sum(axis=0) / 2
    offsets = (points - middle).clip(-reaches, reaches)
    shift = np.einsum("n,na->a", masses, offsets) / masses.sum()
    return Cloud(points, masses, middle + shift, offsets - shift)


def shapes_of(
    clouds: list[Cloud], narrowest: Floats, only: str | None = None
) -> dict[str, list[Shape]]:
    """By name, a shape for each class. Columns are in units of their spans."""
    dimension, count = len(narrowest), len(clouds)
    offsets = np.concatenate([cloud.offsets for cloud in clouds])
    masses = np.concatenate([cloud.masses for cloud in clouds])
    shares = masses / masses.sum()
    # A column that is constant within every class keeps a spread that shrinks with the evidence.
    least = np.maximum(narrowest, 0.25 / len(offsets) ** 0.5 * ~offsets.any(axis=0))
    variances = np.maximum(np.einsum("n,na,na->a", shares, offsets, offsets), least**2)

    @cache
    def pooled() -> Floats:
        scatter = (offsets.T * shares) @ offsets
        if len(offsets) > _ROWS_FOR_SHRINKAGE * dimension:
            return scatter + np.diag(variances / len(offsets) + least**2)
        if not scatter.any():
            return np.diag(variances)
        return shrink(scatter, offsets, shares, least)[0]

    def by_class(weight: float, prior: Floats) -> list[Shape]:
        shapes = []
        for cloud in clouds:
            own = (cloud.offsets.T * cloud.masses) @ cloud.offsets / cloud.masses.sum()
            trust = weight * (len(cloud.masses) - 1) / (len(cloud.masses) + dimension / 2)
            shapes.append(_full(trust * own + (1 - trust) * prior))
        return shapes

    def softened() -> Floats:
        return (pooled() + np.diag(variances)) / 2

    makers: dict[str, Callable[[], list[Shape]]] = {
        "pooled": lambda: (
            [_full(pooled()) if dimension <= _MOST_COLUMNS_POOLED else _diagonal(variances)] * count
        )
    }
    if dimension > 1:
        makers["spans"] = lambda: [_diagonal(np.full(dimension, variances.mean()))] * count
        makers["telling"] = lambda: [_diagonal(variances * _dullness(clouds, variances))] * count
    if 1 < dimension <= _MOST_COLUMNS_POOLED:
        makers["softened"] = lambda: [_full(softened())] * count
        makers["diagonal"] = lambda: [_diagonal(variances)] * count
    if dimension <= _MOST_COLUMNS_BY_CLASS:
        makers["by class"] = lambda: by_class(1.0, pooled())
        makers["partly by class"] = lambda: by_class(0.5, pooled())
    return {name: make() for name, make in makers.items() if only in (None, name)}


def _dullness(clouds: list[Cloud], variances: Floats) -> Floats:
    """Large for a column in which the classes have the same mean and spread, and least 1.

    A wide kernel there keeps columns of noise from drowning the others.
    """
    sizes = np.array([cloud.masses.sum() for cloud in clouds])
    shares, means = sizes / sizes.sum(), np.array([cloud.mean for cloud in clouds])
    own = np.array([np.average(cloud.offsets**2, 0, cloud.masses) for cloud in clouds])
    between = shares @ (means - shares @ means) ** 2
    # Twice what the column tells of the class, were it normal in each.
    gains = np.log(1.1 * variances + between) - shares @ np.log(own + 0.1 * variances)
    gains = np.maximum(gains, 0.0) + 1e-9
    return gains.max() / gains


def _diagonal(variances: Floats) -> Shape:
    return Shape(np.sqrt(variances), None, None, float(np.log(variances).sum() / 2))


def _full(covariance: Floats) -> Shape:
    if len(covariance) == 1:
        return _diagonal(covariance[0])
    scales, correlation = standardise(covariance)
    root = np.linalg.cholesky(correlation)
    log_volume = float(np.log(scales * root.diagonal()).sum())
    return Shape(scales, correlation, np.linalg.inv(root).T, log_volume)
