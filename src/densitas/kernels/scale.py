"""A bandwidth in any of its forms, and the coordinates in which sums are taken."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import fma, maximum, minimum, peek, store
from densitas.core.checks import check_matrix
from densitas.core.rows import read_numbers
from densitas.core.sample import Sample, by_column

# Rows may lie this many bandwidths from zero. Queries past it are moved in, and still get −inf.
_FARTHEST = 1e290
# Bandwidths in this range can be squared as they are.
_PLAIN_LOW, _PLAIN_HIGH = 2.0**-40, 2.0**40
_VALUES_PER_TASK = 2**17
_BLOCK = 256


class Bandwidth(NamedTuple):
    """H = diag(scales) · correlation · diag(scales), kept apart so that units never mix."""

    scales: Floats
    correlation: Floats | None = None

    def as_argument(self) -> float | Floats:
        """The simplest form that `bandwidth=` accepts: a number, a vector or the matrix H."""
        if self.correlation is not None:
            return self.correlation * np.outer(self.scales, self.scales)
        return float(self.scales[0]) if len(set(self.scales.tolist())) == 1 else self.scales.copy()

    def correlation_power(self, power: float) -> Floats:
        """A symmetric power of the correlation, so that a cube ignores the order of columns."""
        if self.correlation is None:
            check_matrix(len(self.scales), "The kernel's covariance")
            return np.eye(len(self.scales))
        values, vectors = np.linalg.eigh(self.correlation)
        return (vectors * values**power) @ vectors.T

    def log_volume(self) -> float:
        """½ ln det H."""
        tilt = 0.0 if self.correlation is None else np.linalg.slogdet(self.correlation)[1] / 2
        return sum(map(math.log, self.scales.tolist())) + float(tilt)

    def slice_widths(self) -> Floats:
        """The bandwidth along each axis with the other columns held fixed."""
        if self.correlation is None:
            return self.scales.copy()
        return self.scales / np.sqrt(np.diag(self.correlation_power(-1.0)))


def read_bandwidth(bandwidth: Data, dimension: int) -> Bandwidth:
    """Check a number h, a vector of one h for each column, or a matrix H in squared units."""
    values = read_numbers(bandwidth, "bandwidth").values
    if values.dtype == np.bool_:
        raise TypeError(f"bandwidth must be a number or the name of a rule, not {bandwidth!r}.")
    values = values.astype(np.float64)
    if values.shape not in ((), (1,), (dimension,), (dimension, dimension)):
        raise ValueError(
            f"bandwidth must be a number, {dimension} numbers or a {dimension} × {dimension} "
            f"matrix, to match the columns of X, but it has shape {values.shape}."
        )
    sizes = np.diag(values) if values.ndim == 2 else np.full(dimension, values)
    if not all(0 < size < math.inf for size in sizes.tolist()):
        where = " on its diagonal" if values.ndim == 2 else ""
        shown = sizes.tolist() if values.ndim else float(values)
        raise ValueError(f"bandwidth must be positive and finite{where}, not {shown}.")
    if values.ndim < 2:
        return Bandwidth(sizes)
    scales = np.sqrt(sizes)
    correlation = values / scales / scales[:, None]
    if not (np.isfinite(values).all() and np.abs(correlation - correlation.T).max() <= 1e-6):
        raise ValueError("A bandwidth matrix must be finite and symmetric, like a covariance.")
    if np.count_nonzero(values) == dimension:
        return Bandwidth(scales)
    correlation = (correlation + correlation.T) / 2
    if np.linalg.eigvalsh(correlation)[0] <= 4 * dimension * np.finfo(float).eps:
        raise ValueError(
            "A bandwidth matrix must be positive definite, and this one is singular or has a "
            "negative eigenvalue. Shrink it toward its diagonal, or use bandwidth='auto'."
        )
    return Bandwidth(scales, correlation)


def by_axis(points: Floats) -> Floats:
    """D × N points in C order, which are often the transpose of a table of rows."""
    return points if points.flags.c_contiguous else by_column(points.T)[0]


class Frame:
    """Coordinates in which the kernel lies along the axes, with `widths` as its bandwidths.

    Without correlation they are the data's own, times powers of two, so every difference between
    a row and a query is exactly what it was. Otherwise they are centred and whitened.
    """

    def __init__(self, bandwidth: Bandwidth, sample: Sample) -> None:
        scales, dimension = bandwidth.scales, sample.dimension
        sizes = scales.tolist()
        for size, low, high in zip(sizes, sample.low.tolist(), sample.high.tolist(), strict=True):
            if max(-low, high, 1e-17) > _FARTHEST * size:
                raise ValueError(
                    f"bandwidth {size:g} is too small for floating point beside values as large "
                    f"as {max(-low, high):g}. Rescale the data or widen it."
                )
        self.widths = scales
        self._mapping: tuple[Floats, Floats, Floats] | None = None
        if bandwidth.correlation is not None:
            # A median, because one outlier would drag a mean and cost the other rows their digits.
            some = np.sort(sample.coordinates[:, :: sample.rows // 255 + 1])
            centre = some[:, some.shape[1] // 2].copy()
            self._mapping = centre, 1 / scales, bandwidth.correlation_power(-0.5)
            self.widths = np.ones(dimension)
        elif not _PLAIN_LOW < max(sizes) / 2 <= min(sizes) < _PLAIN_HIGH:
            factors = np.exp2(-np.round(np.log2(scales)))
            self._mapping = np.zeros(dimension), factors, np.empty((0, 0))
            self.widths = scales * factors

    def map(self, points: Floats) -> Floats:
        """D × N points in this frame: the same array, where the frame is the data's own."""
        if self._mapping is None:
            return points
        mapping, points, mapped = self._mapping, by_axis(points), np.empty(points.shape)
        step = _VALUES_PER_TASK // len(points) + 1
        map_ranges(lambda *span: _map_points(points, mapped, span, *mapping), points.shape[1], step)
        return mapped


@compiled
def _map_points(
    source: Floats,
    target: Floats,
    span: tuple[int, int],
    centre: Floats,
    factors: Floats,
    whitening: Floats,
) -> None:
    """Not a matrix product, whose rounding varies: a query at a row must land exactly on it."""
    dimension, length = source.shape
    for start in range(span[0], span[1], _BLOCK):
        points = range(start, min(start + _BLOCK, span[1]))
        for axis in range(dimension):
            for point in points:
                store(target, axis * length + point, 0.0)
            for other in range(dimension) if len(whitening) else range(axis, axis + 1):
                weight = whitening[axis, other] if len(whitening) else 1.0
                offset, factor = centre[other], factors[other]
                for point in points:
                    value = (peek(source, other * length + point) - offset) * factor
                    value = minimum(maximum(value, -4 * _FARTHEST), 4 * _FARTHEST)
                    at = axis * length + point
                    store(target, at, fma(weight, value, peek(target, at)))
