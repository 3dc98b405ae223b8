"""A kernel estimate: its rows, bandwidth, kernel and the range of each column."""

import math
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.kernels.adaptive import read_factors
from densitas.kernels.domain import FREE, PERIODIC, REFLECT, TRANSFORM, Side, to_working
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.scale import Bandwidth, read_bandwidth
from densitas.kernels.shapes import KERNELS, CompactKernel, Kernel
from densitas.storage.profiles import NODES, ProfileTable, tabulate
from densitas.storage.record import Codec, Record, exactly, listed

_BOUNDARIES = {"none": FREE, "reflect": REFLECT, "transform": TRANSFORM, "periodic": PERIODIC}
_BOUNDARY_NAMES = {kind: name for name, kind in _BOUNDARIES.items()}
_MOST_COEFFICIENTS = 2**16


def _write_estimate(density: KernelEstimate) -> dict[str, Any]:
    sample, bandwidth, kernel, domain, factors = density._parts
    has_rows = density._data is not None
    return {
        "columns": listed(density.columns),
        "points": density.data if has_rows else sample.coordinates.T,
        "points_are_rows": has_rows,
        "masses": sample.masses,
        "counts": sample.counts,
        "sample_size": float(sample.size),
        "kernel": kernel,
        "scales": bandwidth.scales,
        "correlation": bandwidth.correlation,
        "factors": factors,
        "ranges": [
            {"boundary": _BOUNDARY_NAMES[kind], "low": float(low), "high": float(high)}
            for kind, low, high in domain
        ],
        "rule": density.rule,
        "rtol": density.rtol,
    }


def _read_estimate(record: Record) -> KernelEstimate:
    points = record.floats("points", (None, None), order="F").T
    dimension, length = points.shape
    masses = record.floats("masses", (length,), positive=True, optional=True)
    counts = record.floats("counts", (length,), 1, optional=True)
    record.require(masses is not None or counts is None, "masses", "be given if counts are")
    size, columns = record.number("sample_size", positive=True), record.columns(dimension)
    sample = Sample(points, masses, counts, size, points.min(axis=1), points.max(axis=1), columns)
    domain = tuple(map(_read_side, record.parts("ranges", dimension)))
    if has_rows := record.value("points_are_rows", bool):
        is_inside = all(map(_holds, domain, sample.low, sample.high))
        record.require(is_inside, "points", "lie inside the ranges")
        sample = to_working(sample, domain)
    if (factors := record.floats("factors", (length,), optional=True)) is not None:
        factors = read_factors(factors, length, dimension, None, None)
    parts = sample, _read_bandwidth(record, dimension), record.value("kernel", Kernel), domain
    rtol, rule = record.number("rtol", 0), record.value("rule", str, optional=True)
    return KernelEstimate((*parts, factors), rtol, rule, points if has_rows else None)


def _read_side(record: Record) -> Side:
    kind = _BOUNDARIES[record.choice("boundary", _BOUNDARIES)]
    low, high = record.value("low", float), record.value("high", float)
    ends = math.isfinite(low) + math.isfinite(high)
    suits = ends == 0 if kind == FREE else ends == 2 if kind == PERIODIC else ends > 0
    record.require(low < high and suits, "low", "be below high, and both suit the boundary")
    return Side(kind, low, high)


def _holds(side: Side, least: float, most: float) -> bool:
    if side.kind == TRANSFORM:
        return side.low < least and most < side.high
    return side.kind != REFLECT or (side.low <= least and most <= side.high)


def _read_bandwidth(record: Record, dimension: int) -> Bandwidth:
    correlation = record.floats("correlation", (dimension, dimension), optional=True)
    if correlation is not None:
        read_bandwidth(correlation, dimension)
        record.require(np.allclose(np.diag(correlation), 1), "correlation", "have a unit diagonal")
    return Bandwidth(record.floats("scales", (dimension,), positive=True), correlation)


def _write_polynomial(kernel: CompactKernel) -> dict[str, Any]:
    return {
        "name": kernel.name,
        "coefficients": np.array(kernel.coefficients, np.float64),
        "half_power": kernel.half_power,
    }


def _read_polynomial(record: Record) -> CompactKernel:
    terms: Floats = record.floats("coefficients", (None,), 0)
    fits = 2 <= len(terms) <= _MOST_COEFFICIENTS and terms.any()
    record.require(fits, "coefficients", f"be 2 to {_MOST_COEFFICIENTS} numbers, not all zero")
    name, half_power = record.value("name", str), record.value("half_power", bool)
    return CompactKernel(name, tuple(terms.tolist()), half_power=half_power)


def _write_table(kernel: ProfileKernel) -> dict[str, Any]:
    table = kernel._profile if isinstance(kernel._profile, ProfileTable) else tabulate(kernel)
    return {
        "name": kernel.name,
        "edges": table.edges,
        "logs": table.logs,
        "at_zero": table.at_zero,
        "tail_power": table.tail_power,
    }


def _read_table(record: Record) -> ProfileKernel:
    edges = record.floats("edges", (None,), positive=True)
    record.require(len(edges) > 1 and (np.diff(edges) > 0).all(), "edges", "rise")
    logs = record.array("logs", (len(edges) - 1, len(NODES)), "f").astype(np.float64)
    is_sound = np.isfinite(logs).all(axis=1) | (logs == -math.inf).all(axis=1)
    record.require(is_sound.all(), "logs", "be finite, or −inf along a whole row")
    table = ProfileTable(edges, logs, record.number("at_zero", 0), record.number("tail_power", 0))
    return ProfileKernel(table, record.value("name", str))


CODECS = [
    Codec("kernel-estimate", exactly(KernelEstimate), _write_estimate, _read_estimate),
    Codec(
        "named-kernel",
        lambda kernel: isinstance(kernel, Kernel) and KERNELS.get(kernel.name) == kernel,
        lambda kernel: {"kernel": kernel.name},
        lambda record: KERNELS[record.choice("kernel", KERNELS)],
    ),
    Codec(
        "polynomial-kernel",
        lambda kernel: type(kernel) is CompactKernel and kernel.exponent == 2,
        _write_polynomial,
        _read_polynomial,
    ),
    Codec("tabulated-kernel", exactly(ProfileKernel), _write_table, _read_table),
]
