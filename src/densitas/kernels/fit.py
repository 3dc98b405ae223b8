"""`kde`: from a user's arguments to a kernel estimate."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.checks import one_of, real_number
from densitas.core.columns import column_positions
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import read_numbers, read_rows
from densitas.core.sample import Sample, read_sample
from densitas.kernels.bandwidth import RULES, select_bandwidth
from densitas.kernels.domain import (
    FREE,
    REFLECT,
    UNDECIDED,
    Domain,
    by_label,
    read_domain,
    to_working,
)
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.scale import Bandwidth, read_bandwidth
from densitas.kernels.shapes import CUBE, KERNELS, Kernel
from densitas.kernels.transformed_width import recall


def kde(
    X: Data,
    bandwidth: Data = "auto",
    *,
    kernel: str | Kernel | Callable[[Any], Any] = "gaussian",
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Data = "auto",
    period: Data = None,
    adaptive: Data = False,
    rtol: float = 1e-6,
) -> KernelEstimate:
    """Estimate the density of the rows of `X` as an average of kernels, one on each row.

    Parameters
    ----------
    X : list, array, data frame or series, in memory or in Dask
        One point in each row. A flat array is one column.
    bandwidth : str, number, vector or matrix
        A rule: "auto", "scott", "silverman", "sj", "isj", "lscv", "loo" or "plugin". Or h in the
        data's units, for all columns or for each: the Gaussian's standard deviation, a compact
        kernel's radius, the Parzen cube's side. Or the matrix H, in squared units. A dict, a
        series or a data frame matches the columns by name.
    kernel : str or function
        "gaussian", "parzen", "tophat", "epanechnikov", "linear", "cosine", "exponential",
        "biweight", "triweight", or a non-negative function of an array of distances r ≥ 0.
    weights : array, optional
        Relative weights of the rows. Their scale does not matter.
    counts : array, optional
        How many times each row occurred.
    bounds : (low, high), or a dict of them by column, optional
        All the mass stays inside. None is an open side.
    boundary : "auto", "reflect" or "transform", or a dict of them by column
        How it is kept there. "transform" smooths the logarithm or logit, and that column's
        bandwidth is in those units. "auto" chooses from the data, or reflects if h is given.
    period : number, or a dict of them by column, optional
        For hours, angles and other values that wrap round.
    adaptive : bool, or one positive factor for each row
        True widens the kernels where rows are sparse, by Abramson's square-root law.
    rtol : float
        The most that `logpdf` may differ from the exact sum, at any point. 0 is full precision.

    Examples
    --------
    >>> import densitas as ds
    >>> density = ds.kde([-1.0, 1.0], bandwidth=1.0)
    >>> density.logpdf([0.0, 50.0]).round(4).tolist()
    [-1.4189, -1202.1121]
    >>> hours = ds.kde([23.0, 23.5, 0.5, 1.0], bandwidth=1.0, period=24)
    >>> hours.pdf([23.9, 0.1]).round(4).tolist()
    [0.2964, 0.2964]
    """
    shape = read_kernel(kernel)
    rtol = real_number(rtol, "rtol", least=0.0)
    boundary = recall(bandwidth, boundary)
    if is_partitioned(X):
        sides = bounds, period, boundary
        return on_partitions().kde(X, bandwidth, shape, (weights, counts), sides, adaptive, rtol)
    sample = read_sample(X, weights, counts)
    domain = read_domain(sample, bounds, period, boundary)
    rows, chosen, domain, rule = choose_smoothing(sample, domain, bandwidth, shape)

    factors = None
    if isinstance(adaptive, bool | np.bool_) and adaptive:
        from densitas.kernels.adaptive import abramson

        pilot = chosen._replace(scales=chosen.scales / shape.equivalent_width(sample.dimension))
        factors, multiple = abramson(rows, pilot, domain, rescale=rule is not None)
        chosen = chosen._replace(scales=chosen.scales * multiple)
    elif not (adaptive is None or isinstance(adaptive, bool | np.bool_)):
        from densitas.kernels.adaptive import read_factors

        given = len(read_rows(X).values)
        factors = read_factors(adaptive, given, sample.dimension, weights, counts)
    return KernelEstimate((rows, chosen, shape, domain, factors), rtol, rule, sample.coordinates)


def _in_column_order(bandwidth: Data, sample: Sample) -> Data:
    """Widths in a dict or a series, and a matrix in a data frame, match the columns by name."""
    if isinstance(widths := by_label(bandwidth, sample), Mapping):
        positions = column_positions(widths, sample.dimension, sample.columns, "bandwidth")
        if len(positions) < sample.dimension:
            raise ValueError(f"bandwidth must give a width for all {sample.dimension} columns.")
        return [width for _, width in sorted(zip(positions, widths.values(), strict=True))]
    values, names = read_numbers(bandwidth, "bandwidth")
    if not (names and sample.columns and values.shape == (sample.dimension,) * 2):
        return values
    order = np.argsort(column_positions(names, sample.dimension, sample.columns, "bandwidth"))
    return values[np.ix_(order, order)]


def choose_smoothing(
    sample: Sample, domain: Domain, bandwidth: Data, shape: Kernel
) -> tuple[Sample, Bandwidth, Domain, str | None]:
    """The rows in working coordinates, the bandwidth, the settled domain, and the rule used."""
    rule = one_of(bandwidth, "bandwidth", RULES) if isinstance(bandwidth, str) else None
    if rule is None:
        domain = tuple(s._replace(kind=REFLECT) if s.kind == UNDECIDED else s for s in domain)
        rows = to_working(sample, domain)
        chosen = read_bandwidth(_in_column_order(bandwidth, sample), sample.dimension)
    else:
        if all(side.kind == FREE for side in domain):
            rows, choice = sample, select_bandwidth(rule, sample)
        else:
            from densitas.kernels.edges import decide_boundaries, select_in_domain

            domain = decide_boundaries(sample, domain)
            rows = to_working(sample, domain)
            choice = select_in_domain(rule, rows, domain)
        scales = choice.scales * shape.equivalent_width(sample.dimension)
        # A Parzen window lies along the axes, and so does a kernel tilted by rounding alone.
        tilt = None if shape.form == CUBE else choice.correlation
        if tilt is not None and np.count_nonzero(np.abs(tilt) >= 1e-12) == len(tilt):
            tilt = None
        chosen = Bandwidth(scales, tilt)
        rule = rule if rule == choice.method else f"{rule}: {choice.method}"
    return rows, chosen, domain, rule


def read_kernel(kernel: str | Kernel | Callable[[Any], Any]) -> Kernel:
    if isinstance(kernel, str) or not (isinstance(kernel, Kernel) or callable(kernel)):
        return KERNELS[one_of(kernel, "kernel", KERNELS)]
    return kernel if isinstance(kernel, Kernel) else ProfileKernel(kernel)
