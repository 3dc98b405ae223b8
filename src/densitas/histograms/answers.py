"""Exact boxes, averages, moments and modes of cells, given their edges and flat probabilities."""

import itertools
from collections.abc import Sequence

import numpy as np

from densitas._compute.arrays import Floats
from densitas.histograms.cells import find_cells
from densitas.histograms.mesh import Mesh

# Labelling needs an array of 3^D neighbours. Past this, equal cells are listed one by one.
_MOST_LABELLED_AXES = 8


def box_probability(
    axes: Sequence[Floats], probabilities: Floats, low: Floats, high: Floats
) -> float:
    for edges, start, stop in zip(axes, low, high, strict=True):
        overlaps = np.diff(np.clip(edges, start, stop)) / np.diff(edges)
        probabilities = overlaps @ probabilities.reshape(len(overlaps), -1)
    return probabilities[0]


def averages(axes: Sequence[Floats], probabilities: Floats, points: Sequence[Floats]) -> Floats:
    """The mean density in the cells of an even grid with these `points` along each axis."""
    for edges, centres in zip(axes, points, strict=True):
        probabilities = np.moveaxis(_average_first_axis(probabilities, edges, centres), 0, -1)
    return probabilities


def _average_first_axis(masses: Floats, edges: Floats, points: Floats) -> Floats:
    """The mass per unit length in the even cells centred on `points`."""
    step = (points[-1] - points[0]) / (len(points) - 1)
    places = np.interp(
        np.append(points, points[-1] + step) - step / 2, edges, np.arange(len(edges))
    )
    bins = np.minimum(places.astype(np.int64), len(masses) - 1)
    below = np.cumsum(masses, axis=0)[bins] - ((bins + 1 - places) * masses[bins].T).T
    return np.maximum(np.diff(below, axis=0), 0.0) / step


def margin(shape: Sequence[int], masses: Floats, chosen: Sequence[int]) -> Floats:
    """The flat masses of the `chosen` columns, in that order, with the others summed out."""
    before = 1
    for axis, bins in enumerate(shape):
        if axis in chosen:
            before *= bins
        elif bins > 1:
            masses = masses.reshape(before, bins, -1).sum(axis=1)
    order = [axis for axis in chosen if shape[axis] > 1]
    masses = masses.reshape([shape[axis] for axis in sorted(order)])
    return masses.transpose([sorted(order).index(axis) for axis in order]).ravel()


def moments(axes: Sequence[Floats], probabilities: Floats) -> tuple[Floats, Floats, list[Floats]]:
    """Each column's mean and variance, and its bins' offsets from that mean. A bin is uniform."""
    shape = [len(edges) - 1 for edges in axes]
    mean, variance, offsets = np.empty(len(axes)), np.empty(len(axes)), []
    for axis, edges in enumerate(axes):
        shares = margin(shape, probabilities, [axis]) if shape[axis] > 1 else np.ones(1)
        widths = np.diff(edges)
        origin = edges[np.argmax(shares)]
        centres = edges[:-1] - origin + widths / 2
        mean[axis] = origin + shares @ centres
        offsets.append(centres - shares @ centres)
        variance[axis] = shares @ (offsets[axis] ** 2 + widths**2 / 12)
    return mean, variance, offsets


def covariance(axes: Sequence[Floats], probabilities: Floats) -> Floats:
    """Within a cell, the columns are independent."""
    _, variance, offsets = moments(axes, probabilities)
    shape, matrix = [len(each) for each in offsets], np.diag(variance)
    for i, j in itertools.combinations([axis for axis, bins in enumerate(shape) if bins > 1], 2):
        shares = margin(shape, probabilities, [i, j]).reshape(shape[i], shape[j])
        matrix[i, j] = matrix[j, i] = offsets[i] @ shares @ offsets[j]
    return matrix


def modes(axes: Sequence[Floats], mesh: Mesh, log_heights: Floats) -> Floats:
    """The middles of the cells, or the level runs of cells, that stand above all they touch."""
    from scipy import ndimage

    shape = [len(edges) - 1 for edges in axes if len(edges) > 2] or [1]
    # Even bins differ in width by rounding, which must not break a run.
    heights = np.round(log_heights - log_heights.max(), 9).reshape(shape)
    tops = (heights == ndimage.maximum_filter(heights, 3, mode="nearest")) & (heights > -np.inf)
    shoulders = heights == ndimage.maximum_filter(
        np.where(tops, -np.inf, heights), 3, mode="nearest"
    )
    cells = np.flatnonzero(tops)
    runs = np.arange(len(cells))
    if len(shape) <= _MOST_LABELLED_AXES:
        runs = ndimage.label(tops, np.ones([3] * len(shape)))[0].ravel()[cells] - 1
    first = np.unique(runs, return_index=True)[1]
    centres, rest = np.empty((len(cells), len(axes))), cells
    for axis, edges in reversed(list(enumerate(axes))):
        rest, bins = np.divmod(rest, len(edges) - 1)
        centres[:, axis] = edges[bins] + np.diff(edges)[bins] / 2
    shifts = [np.bincount(runs, column) for column in (centres - centres[first][runs]).T]
    middles = centres[first] + (shifts / np.bincount(runs)).T
    # The middle of a bent run may lie outside it.
    tallest = heights.ravel()[cells[first]]
    outside = heights.ravel()[find_cells(middles, mesh)] != tallest
    middles[outside] = centres[first][outside]
    kept = np.flatnonzero(np.bincount(runs, shoulders.ravel()[cells]) == 0)
    return middles[kept[np.argsort(-tallest[kept], kind="stable")]]
