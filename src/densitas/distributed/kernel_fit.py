"""`kde` on partitioned rows: one domain and one bandwidth, then an estimate for each partition."""

from functools import partial

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.checks import one_of
from densitas.core.sample import Sample, read_sample
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.distributed.kernels import PartitionedEstimate
from densitas.distributed.partitions import Part, Partitions
from densitas.distributed.pieces import Piece, Pieces, has_changed
from densitas.distributed.survey import Measures, Survey
from densitas.kernels.bandwidth import RULES
from densitas.kernels.domain import FREE, REFLECT, UNDECIDED, Domain, read_domain, to_working
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.fit import choose_smoothing
from densitas.kernels.scale import Bandwidth, read_bandwidth
from densitas.kernels.shapes import Kernel

_RULES_OF_THUMB = ("scott", "silverman")
_ROWS_FOR_ROUNDING = 2**14
# A narrower kernel would see the rounding of its own column's values.
_FINEST = 2.0**-44


def kde(
    X: Data,
    bandwidth: Data,
    kernel: Kernel,
    masses: tuple[Data, Data],
    sides: tuple[Data, Data, Data],
    adaptive: Data,
    rtol: float,
) -> PartitionedEstimate:
    """`masses` are the weights and counts, and `sides` the bounds, period and boundary."""
    if adaptive is not None and not (isinstance(adaptive, bool | np.bool_) and not adaptive):
        raise TypeError(
            "adaptive needs rows that are in memory, and X is a Dask collection. Leave it out, "
            "or fit a sample of the rows."
        )
    table = Partitions(X, weights=masses[0], counts=masses[1])
    if is_rule := isinstance(bandwidth, str):
        bandwidth = one_of(bandwidth, "bandwidth", RULES)
    else:
        read_bandwidth(bandwidth, table.heading()[0])
    survey = Survey(table)
    corners = survey.corners()
    domain = _read_domain(table, corners, sides)
    sample = survey.subsample() if is_rule else corners
    is_drawn = is_rule and sample.rows < survey.rows
    if is_drawn and _thins_for_itself(bandwidth, sample, domain):
        sample = sample._replace(size=survey.size)
    rows, chosen, domain, rule = choose_smoothing(sample, domain, bandwidth, kernel)
    if is_drawn:
        chosen = _narrowed(chosen, rows, survey.size, kernel, bandwidth)
        rule = f"{rule}, from {sample.rows:,} rows"
    frame = KernelEstimate(
        (to_working(corners, domain), chosen, kernel, domain, None), rtol, rule, None
    )
    built = table.map(partial(_build, frame, survey.measures, survey.shares.tolist()))
    kept = np.flatnonzero(survey.shares)
    return PartitionedEstimate(
        frame, Pieces([built[number] for number in kept]), survey.shares[kept], survey.rows
    )


def _read_domain(table: Partitions, corners: Sample, sides: tuple[Data, Data, Data]) -> Domain:
    try:
        domain = read_domain(corners, *sides)
    except ValueError:
        # The same error, naming a real row.
        table.gather(partial(_check_domain, sides))
        raise
    # A row on a bound rules out the transform, whether or not a subsample holds it.
    return tuple(
        side._replace(kind=REFLECT)
        if side.kind == UNDECIDED and (low == side.low or high == side.high)
        else side
        for side, low, high in zip(domain, corners.low, corners.high, strict=True)
    )


def _check_domain(sides: tuple[Data, Data, Data], part: Part) -> None:
    read_domain(read_sample(part.rows, **part.options), *sides)


def _thins_for_itself(rule: str, sample: Sample, domain: Domain) -> bool:
    """Whether the rule reads only some rows in memory too, and so need only be told the size."""
    is_table = int(np.count_nonzero(sample.high > sample.low)) > 1
    is_free = all(side.kind == FREE for side in domain)
    return is_free and (rule in ("loo", "plugin") or (rule == "auto" and is_table))


def _narrowed(chosen: Bandwidth, rows: Sample, size: float, kernel: Kernel, rule: str) -> Bandwidth:
    """A subsample's bandwidth carried to the whole table's size, at the rate n^(−1/(D + 4)).

    Simply told that size, a rule that reads every row would take the subsample's noise for detail.
    """
    floors = _FINEST * np.maximum(-rows.low, rows.high)
    if rule not in _RULES_OF_THUMB:
        some = thin(rows, _ROWS_FOR_ROUNDING)
        for at in range(rows.dimension):
            if len((column := tally(some, at)).values) > 1:
                comb = column.without_atoms().rounding().narrowest
                floors[at] = max(floors[at], comb * kernel.equivalent_width(rows.dimension))
    factor = (rows.size / size) ** (1 / (rows.dimension + 4))
    scales = np.minimum(np.maximum(chosen.scales * factor, floors), chosen.scales)
    return chosen._replace(scales=scales)


def _build(
    frame: KernelEstimate, measures: list[Measures | None], shares: list[float], part: Part
) -> Piece:
    sample, before = read_sample(part.rows, **part.options), measures[part.number]
    limits = np.stack([sample.low, sample.high], axis=1)
    if not (before and sample.rows == before.rows and np.array_equal(limits, before.limits)):
        raise has_changed(part.number)
    _, bandwidth, kernel, domain, _ = frame._parts
    parts = to_working(sample, domain), bandwidth, kernel, domain, None
    estimate = KernelEstimate(parts, frame.rtol, None, None)
    return Piece(estimate, shares[part.number], 2 * sample.coordinates.nbytes)
