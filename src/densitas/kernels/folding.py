"""Sums in a reflected or periodic domain: the plain sum at a query and at each of its images."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import parallel_map
from densitas.kernels.distant import spans_many_turns, sum_by_row
from densitas.kernels.domain import MOST_IMAGES, too_many_images
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.shapes import GAUSSIAN, DecayingKernel
from densitas.kernels.sums.product import product_sum

if TYPE_CHECKING:
    from densitas.kernels.mixture import Mixture

# Images multiply with each folded column. Past this many, a Gaussian is summed column by column.
MOST_COLUMNS_BY_IMAGES = 3
_IMAGE_VALUES_AT_ONCE = 2**23
_QUERIES_PER_TASK = 2**16
_TASKS_AT_ONCE = 16
# The query and its images each get this share of the tolerance, and images left out the rest.
_SUM_SHARE = 0.45
_ROUNDING = 2.0**-53
# A Gaussian 64 bandwidths from any row.
_LOG_DISTANT = -2048.0

Maps = list[list[tuple[float, float]]]


def folded_log_sum(mixture: "Mixture", points: Floats, rtol: float, own: Integers | None) -> Floats:
    if _is_separable(mixture, 7):
        return _sum_by_column(mixture, points, own)
    logs = mixture.unfolded_log_sum(points, _SUM_SHARE * rtol, own, None)
    if mixture.kernel.form != GAUSSIAN or logs.min() > _LOG_DISTANT:
        return _with_images(mixture, points, rtol, own, logs)
    # Images are sought as far out as the nearest row, so one stray query would call for myriads.
    far, add_up = np.flatnonzero((logs <= _LOG_DISTANT) & (logs > -math.inf)), _sum_by_column
    if not _is_separable(mixture, math.sqrt(2) * math.sqrt(-logs[far].min(initial=0.0))):
        far, add_up = far[spans_many_turns(mixture, logs[far])], sum_by_row
    logs[far] = 0.0
    logs = _with_images(mixture, points, rtol, own, logs)
    if len(far):
        logs[far] = add_up(mixture, points.take(far, axis=1), None if own is None else own[far])
    return logs


def _with_images(
    mixture: "Mixture", points: Floats, rtol: float, own: Integers | None, logs: Floats
) -> Floats:
    """Add the images' sums to `logs`, the sums at the points themselves."""
    allowance = math.log(max((1 - 2 * _SUM_SHARE) * rtol, _ROUNDING) / mixture.sums.total)
    if (lowest := logs.min()) == -math.inf:
        lowest = logs.min(where=logs > -math.inf, initial=0.0)
    farthest, log_crowd = _image_radius(mixture, allowance + lowest)
    maps = image_maps(mixture, farthest * mixture.widest)
    most = _count_images(maps)

    def find(part: slice) -> tuple[Integers, Floats]:
        radii = np.full(1, farthest)
        if isinstance(kernel := mixture.kernel, DecayingKernel):
            radii = kernel.radius_at(np.maximum(logs[part], lowest) + (allowance - log_crowd))
        owners, images = _images(mixture, maps, points[:, part], radii)
        return owners + part.start, images

    def add_images(found: list[tuple[Integers, Floats]]) -> None:
        owners, images = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
        left_out, floors = None if own is None else own[owners], logs[owners] - math.log(most)
        terms = mixture.unfolded_log_sum(images, _SUM_SHARE * rtol, left_out, floors)
        pieces = np.split(terms, np.cumsum([len(owners) for owners, _ in found[:-1]]))
        parallel_map(lambda at: _add(logs, found[at][0], pieces[at]), range(len(found)))

    step = min(
        _IMAGE_VALUES_AT_ONCE // (_TASKS_AT_ONCE * most * len(points)) + 1, _QUERIES_PER_TASK
    )
    parts, waiting = [slice(start, start + step) for start in range(0, len(logs), step)], []
    for first in range(0, len(parts), _TASKS_AT_ONCE):
        waiting += parallel_map(find, parts[first : first + _TASKS_AT_ONCE])
        size = sum(images.size for _, images in waiting)
        if size and (size > _IMAGE_VALUES_AT_ONCE / 2 or first + _TASKS_AT_ONCE >= len(parts)):
            add_images(waiting)
            waiting = []
    return logs


def all_images(mixture: "Mixture", points: Floats, log_sum: float = 0.0) -> tuple[Integers, Floats]:
    """The points, then the images that matter to a sum of e^log_sum, and each one's point."""
    radius = _image_radius(mixture, math.log(_ROUNDING) + log_sum)[0] if mixture.folds else 0.0
    maps = image_maps(mixture, radius * mixture.widest)
    _count_images(maps)
    owners, images = _images(mixture, maps, points, np.full(1, radius))
    return np.r_[np.arange(points.shape[1]), owners], np.concatenate([points, images], axis=1)


def image_maps(mixture: "Mixture", reaches: Floats) -> Maps:
    """For each column, the maps that can bring a query within `reaches` of the rows' box."""
    ends = zip(mixture.rows.low - reaches, mixture.rows.high + reaches, strict=True)
    return [side.images(*pair) for side, pair in zip(mixture.domain, ends, strict=True)]


def touched_columns(mixture: "Mixture", bandwidths: float) -> list[int]:
    """The folded columns in which some row is within so many bandwidths of an end."""
    rows, reaches = mixture.rows, bandwidths * mixture.widest
    return [
        at
        for at, side in enumerate(mixture.domain)
        if side.folds and min(rows.low[at] - side.low, side.high - rows.high[at]) < reaches[at]
    ]


def _count_images(maps: Maps) -> int:
    count = math.prod(len(of_column) + 1 for of_column in maps)
    # A map that is one of few may be idle for every query, so only repeated folds are capped.
    if math.prod(len(of_column) + 1 for of_column in maps if len(of_column) > 2) > MOST_IMAGES:
        raise too_many_images()
    return min(count, MOST_IMAGES)


def _image_radius(mixture: "Mixture", log_allowed: float) -> tuple[float, float]:
    """R, in bandwidths, such that all images farther out add under e^log_allowed per unit mass.

    With n(R) images within R, they add at most k(R)·n(R)·Σ k(m)·n(m + 1), because k(R + m) ≤
    k(R)·k(m) and n(R + m) ≤ n(R)·n(m). The logarithm of the factor on k(R) is returned too.
    """
    kernel = mixture.kernel
    if not isinstance(kernel, DecayingKernel):
        radius = (
            kernel.support
            if isinstance(kernel, ProfileKernel)
            else kernel.reach(len(mixture.domain), 0.0)
        )
        return radius * (1 + 1e-9), 0.0
    folded = [side.folds for side in mixture.domain]
    cycles = np.array([side.cycle for side in mixture.domain])[folded]
    spans, widths = (mixture.rows.high - mixture.rows.low)[folded], mixture.widest[folded]

    def log_count(radii: Floats) -> Floats:
        return np.log(2 + 2 * (spans + 2 * radii[:, None] * widths) / cycles).sum(axis=1)

    shells = np.arange(100.0 + 10 * len(cycles))
    log_tail = np.logaddexp.reduce(
        log_count(shells + 1) - shells**kernel.exponent / kernel.exponent
    )
    # Each step from above stays large enough.
    radii = 2 * kernel.radius_at(np.array([log_allowed - log_tail])) + len(shells)
    for _ in range(3):
        log_crowd = log_tail + log_count(radii)
        radii = kernel.radius_at(log_allowed - log_crowd)
    return float(radii[0]), float(log_crowd[0])


def _images(
    mixture: "Mixture", maps: Maps, points: Floats, radii: Floats
) -> tuple[Integers, Floats]:
    """Images within each point's radius of the rows' box in every column, and their points."""
    owners, images = np.empty(0, np.int64), points[:, :0]
    for at, of_column in enumerate(maps):
        low, high = mixture.rows.low[at], mixture.rows.high[at]
        reaches = np.broadcast_to(radii * mixture.widest[at], points.shape[1])
        found = [(owners, images)]
        for sources, source_owners in (points, None), (images, owners):
            allowed = reaches if source_owners is None else reaches[source_owners]
            for sign, offset in of_column:
                # Where the rows' box lies, as seen from the query's side of the map.
                first, last = sorted([sign * (low - offset), sign * (high - offset)])
                near = np.flatnonzero(
                    np.maximum(first - sources[at], sources[at] - last) <= allowed
                )
                moved = sources.take(near, axis=1)
                moved[at] = sign * moved[at] + offset
                found.append((near if source_owners is None else source_owners[near], moved))
        owners, images = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
        if len(owners) > MOST_IMAGES * points.shape[1]:
            raise too_many_images()
    return owners, images


def _add(logs: Floats, owners: Integers, terms: Floats) -> None:
    """logs[owners] ← ln(e^logs + Σ e^terms), where an owner may occur many times."""
    starts = np.r_[0, np.flatnonzero(owners[1:] <= owners[:-1]) + 1, len(owners)]
    # Within a rising run no owner repeats.
    for start, stop in itertools.pairwise(starts):
        chosen, added = owners[start:stop], terms[start:stop]
        higher, lower = np.maximum(logs[chosen], added), np.minimum(logs[chosen], added)
        logs[chosen] = higher + np.log1p(np.exp(lower - np.maximum(higher, -1e308)))


def _is_separable(mixture: "Mixture", bandwidths: float) -> bool:
    if (
        mixture.kernel.form != GAUSSIAN
        or len(touched_columns(mixture, bandwidths)) <= MOST_COLUMNS_BY_IMAGES
    ):
        return False
    folded, correlation = [side.folds for side in mixture.domain], mixture.bandwidth.correlation
    return correlation is None or np.count_nonzero(correlation[folded]) == sum(folded)


def _sum_by_column(mixture: "Mixture", points: Floats, own: Integers | None) -> Floats:
    """A row's nearest image is within the span. One 9 bandwidths more adds e^−40 of that."""
    ends = np.array([side[1:] for side in mixture.domain])
    spans = np.maximum(ends[:, 1], mixture.rows.high) - np.minimum(ends[:, 0], mixture.rows.low)
    maps = [
        [(1.0, 0.0), *more] for more in image_maps(mixture, np.hypot(spans, 9 * mixture.widest))
    ]
    counts = np.array([len(of_column) for of_column in maps])
    table = np.array(
        [of_column + [(1.0, 0.0)] * (counts.max() - len(of_column)) for of_column in maps]
    )

    def images_of(start: int, stop: int) -> Floats:
        moved = table[:, :, :1] * points[:, None, start:stop] + table[:, :, 1:]
        return mixture.frame.map(moved.reshape(len(maps), -1)).reshape(moved.shape)

    return product_sum(mixture.sums, images_of, counts, points.shape[1], own)
