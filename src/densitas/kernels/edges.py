"""Choices that bounds and periods call for: reflect or transform, and a bandwidth that suits."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.core.subsample import take_columns, thin
from densitas.core.tally import Tally, tally
from densitas.kernels.bandwidth import Choice, select_bandwidth
from densitas.kernels.domain import (
    PERIODIC,
    REFLECT,
    TRANSFORM,
    UNDECIDED,
    Domain,
    Side,
    to_working,
    with_coordinates,
)
from densitas.kernels.folding import MOST_COLUMNS_BY_IMAGES, touched_columns
from densitas.kernels.mixture import Mixture
from densitas.kernels.scale import Bandwidth
from densitas.kernels.shapes import KERNELS
from densitas.kernels.tuning import best_multiple, distinct_rows

_ROWS_FOR_CHOICES = 2**13
_SPREAD_RULES = ("scott", "silverman")
# Near an edge, the mass within x grows as x^α, and α = 1 where the density is neither 0 nor ∞.
_STANDARD_ERRORS = 2.5
_SLOPE_ALLOWANCE = math.log(1.2)
# This many ranges from an edge, a logarithm is a straight line that only costs the rows digits.
_FAR_RANGES = 100.0
# Values that span decades can look level at an edge too. There the transform must gain this many
# nats a row, which light tails never give. One row counts for at most the second figure.
_CLEAR_GAIN, _MOST_GAIN = 0.1, 7.0


def decide_boundaries(sample: Sample, domain: Domain) -> Domain:
    """Let left-out rows decide, with a head start for reflection where an edge is level."""
    return tuple(
        side._replace(kind=_better_boundary(take_columns(sample, slice(at, at + 1)), side))
        if side.kind == UNDECIDED
        else side
        for at, side in enumerate(domain)
    )


def _better_boundary(column: Sample, side: Side) -> str:
    low, high = float(column.low[0]), float(column.high[0])
    if not 0 < min(low - side.low, side.high - high) < _FAR_RANGES * (high - low):
        return REFLECT
    column = thin(column, _ROWS_FOR_CHOICES)
    values = tally(column)
    column = column._replace(size=min(column.size, _ROWS_FOR_CHOICES))
    edges = [edge for edge in side[1:] if math.isfinite(edge)]
    nearest = min(np.abs(values.values - edge).min() for edge in edges)
    if len(values.values) < 3 or nearest <= 2 * values.rounding().step:
        # A logarithm would pull the first few rounded values apart into spikes.
        return REFLECT
    distinct = distinct_rows(column)

    def left_out(kind: str) -> Floats:
        domain = (side._replace(kind=kind),)
        bandwidth = Bandwidth(select_in_domain("auto", to_working(column, domain), domain).scales)
        rows = to_working(distinct, domain)
        logs = Mixture(rows, bandwidth, KERNELS["gaussian"], domain).log_left_out(1e-4)
        return logs + (domain[0].log_slope(rows.coordinates[0]) if kind == TRANSFORM else 0.0)

    gains, needed = left_out(TRANSFORM) - left_out(REFLECT), 0.0
    if any(_is_level_at(edge, values, column.size) for edge in edges):
        gains, needed = np.minimum(gains, _MOST_GAIN), _CLEAR_GAIN + 1.5 * _MOST_GAIN / column.size
    return TRANSFORM if np.average(gains, weights=distinct.masses) > needed else REFLECT


def _is_level_at(edge: float, values: Tally, size: float) -> bool:
    """Hill's estimate of α from the nearest rows. Likelihood is blind to a dip that holds few."""
    distances = np.abs(values.values - edge)
    order = np.argsort(distances)
    distances, shares = distances[order], values.shares[order]
    wanted = min(size / 3, 2 * math.sqrt(size))
    count = min(
        int(np.searchsorted(np.cumsum(shares), 0.999_999 * wanted / size)) + 1, len(shares) - 1
    )
    inverse = np.average(np.log(distances[count] / distances[:count]), weights=shares[:count])
    allowed = max(_STANDARD_ERRORS / math.sqrt(wanted), _SLOPE_ALLOWANCE)
    return bool(math.exp(-allowed) < inverse < math.exp(allowed))


def select_in_domain(rule: str, rows: Sample, domain: Domain) -> Choice:
    """A rule's Gaussian for rows in working coordinates, not fooled by a cliff at an edge."""
    if not any(side.folds for side in domain):
        return select_bandwidth(rule, rows)
    pairs = list(enumerate(domain))
    cuts = [_best_cut(rows, at, side) if side.kind == PERIODIC else side for at, side in pairs]
    opened = with_coordinates(
        rows, np.stack([cut.fold(x) for cut, x in zip(cuts, rows.coordinates, strict=True)])
    )
    choice = select_bandwidth(rule, opened)
    pilot = Mixture(opened, Bandwidth(choice.scales), KERNELS["gaussian"], tuple(cuts))
    if len(touched_columns(pilot, 7)) > MOST_COLUMNS_BY_IMAGES and choice.correlation is not None:
        free = np.array([not side.folds for side in domain])
        kept = np.where(np.outer(free, free), choice.correlation, np.eye(len(domain)))
        choice = choice._replace(correlation=kept if free.sum() > 1 else None)
    if rule in _SPREAD_RULES or not touched_columns(pilot, 2.5):
        return choice
    if len(domain) == 1:
        return select_bandwidth(rule, _continued(opened, cuts[0]))
    if rule not in ("auto", "loo"):
        return choice
    multiple = best_multiple(rows, Bandwidth(*choice[:2]), domain, np.arange(4) / 2)
    return choice._replace(scales=choice.scales * multiple)


def _best_cut(rows: Sample, at: int, side: Side) -> Side:
    """The period that gives the rows their least variance, which no rotation changes."""
    values, shares, _ = tally(thin(take_columns(rows, slice(at, at + 1)), _ROWS_FOR_CHOICES))
    turns = (values - side.low) / side.cycle
    # Cutting after the first k values moves each of them on by one turn.
    means = shares @ turns + np.cumsum(shares)
    variances = np.cumsum(shares * (2 * turns + 1)) - means**2
    start = side.low + (means[np.argmin(variances)] - 0.5) % 1 * side.cycle
    return Side(PERIODIC, start, start + side.cycle)


def _continued(column: Sample, side: Side) -> Sample:
    """The rows and their nearest images, which continue the density smoothly past each edge.

    Between two edges the mass is tapered by cos², so that the continuation has no cliff of its
    own. The sample size rises as the density's roughness falls, which leaves the best width as is.
    """
    x, masses = column.coordinates[0], column.masses
    if math.isinf(side.cycle):
        images, shares = side.images(-math.inf, math.inf)[0][1] - x, None
    else:
        place = (x - side.low) / (side.high - side.low) - 0.5
        if side.kind == PERIODIC:
            images = x - np.copysign(side.cycle, place)
        else:
            images = np.where(place < 0, 2 * side.low, 2 * side.high) - x
        shares = np.maximum(np.sin(math.pi / 2 * place) ** 2, 1e-12)

    def twice(values: Floats | None) -> Floats | None:
        return None if values is None else np.tile(values, 2)

    both = with_coordinates(column, np.r_[x, images][None])._replace(counts=twice(column.counts))
    if shares is None:
        return both._replace(masses=twice(masses), size=2 * column.size)
    overlap = np.average(shares**2 + (1 - shares) ** 2, weights=masses)
    tapered = np.r_[1 - shares, shares] * (1.0 if masses is None else np.tile(masses, 2))
    return both._replace(masses=tapered, size=column.size / overlap)
