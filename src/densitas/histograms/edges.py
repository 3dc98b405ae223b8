"""From each column's request to its edges."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.rows import Columns, describe_column
from densitas.core.sample import Sample, read_sample
from densitas.core.subsample import take_columns, thin
from densitas.histograms import formulas
from densitas.histograms.automatic import automatic_edges
from densitas.histograms.blocks import bayesian_blocks
from densitas.histograms.column import Column
from densitas.histograms.mesh import check_cells, checked_even_edges
from densitas.histograms.observations import Observations
from densitas.histograms.requests import Request
from densitas.histograms.search import CRITERIA, best_alone, best_together

_DIRECT_RULES = {
    "sturges": formulas.sturges,
    "scott": formulas.scott,
    "fd": formulas.freedman_diaconis,
    "doane": formulas.doane,
    "equal_mass": formulas.equal_mass,
    "blocks": bayesian_blocks,
}
_ROWS_FOR_QUANTILES = 2**17


def choose_edges(rows: Observations, requests: list[Request]) -> list[Floats]:
    within = partial(_rows_within, rows, requests)
    return edges_from(requests, rows.columns, rows.limits, within, len(rows.values) == 1)


def rule_names(requests: list[Request]) -> str | None:
    rules = [request.bins for request in requests if isinstance(request.bins, str)]
    return ", ".join(dict.fromkeys(rules)) if rules else None


def nothing_in_range() -> ValueError:
    return ValueError("Every row lies outside range, so no rule can choose bins. Widen it.")


def edges_from(
    requests: list[Request],
    names: Columns,
    limits: Callable[[], Floats],
    rows_within: Callable[[Floats], Sample],
    is_one_row: bool = False,
) -> list[Floats]:
    """The data's `limits`, and its rows within the chosen ends, are asked for only if needed."""
    check_cells([request.least_bins for request in requests])
    ends = _ends(requests, names, limits, is_one_row)
    axes, rules = [], {}
    for axis, (bins, _, _) in enumerate(requests):
        axes.append(_given_edges(bins, *ends[axis], axis, names))
        if isinstance(bins, str):
            rules[axis] = bins
    if not rules:
        return axes
    sample, dimension = rows_within(np.array(ends)), len(requests)

    def column(source: Sample, axis: int) -> Column:
        alone = source if dimension == 1 else take_columns(source, slice(axis, axis + 1))
        return Column(alone, requests[axis], *ends[axis])

    if dimension == 1 and rules[0] in CRITERIA:
        return [best_alone(column(sample, 0), CRITERIA[rules[0]])]
    for axis, rule in rules.items():
        if rule in _DIRECT_RULES:
            source = _for_quantiles(sample) if rule == "fd" else sample
            axes[axis] = _DIRECT_RULES[rule](column(source, axis), dimension)
    cells = check_cells([len(edges) - 1 for edges in axes])
    # A search in several columns starts from the automatic edges.
    if rest := [axis for axis, rule in rules.items() if rule not in _DIRECT_RULES]:
        thinned = _for_quantiles(sample)
        columns = {axis: column(thinned, axis) for axis in rest}
        chosen = automatic_edges(list(columns.values()), dimension, cells)
        for axis, edges in zip(rest, chosen, strict=True):
            axes[axis] = edges
        if searched := {n: (columns[n], CRITERIA[rules[n]]) for n in rest if rules[n] != "auto"}:
            return best_together(sample, axes, searched)
    return axes


def _for_quantiles(sample: Sample) -> Sample:
    """Drawing rows costs as much as sorting them, so it pays only if it leaves most out."""
    return thin(sample, _ROWS_FOR_QUANTILES) if sample.rows > 2 * _ROWS_FOR_QUANTILES else sample


def _ends(
    requests: list[Request], columns: Columns, measure: Callable[[], Floats], is_one_row: bool
) -> list[tuple[float, float]]:
    """Each column's range: the request's ends, or else the data's."""
    limits: list[list[float]] = []
    ends = []
    for axis, (_, low, high) in enumerate(requests):
        is_open = low is None or high is None
        if low is None or high is None:
            limits = limits or measure().tolist()
            low = limits[axis][0] if low is None else low
            high = limits[axis][1] if high is None else high
        if not high - low < 1e308:
            where = describe_column(axis, columns)
            raise ValueError(f"The range of {where} is too wide for a float. Rescale it.")
        if high < low:
            where = describe_column(axis, columns)
            raise ValueError(f"Every row of {where} lies outside range. Widen it.")
        if is_open and high - low <= 8 * math.ulp(max(-low, high)):
            where = describe_column(axis, columns)
            only = " (X has 1 sample)" if is_one_row else ""
            raise ValueError(
                f"There is no spread in {where}{only}, so nothing shows how wide a bin should be. "
                "Pass its range or edges, or leave it out."
            )
        ends.append((low, high))
    return ends


def _given_edges(
    bins: str | int | Floats, low: float, high: float, axis: int, columns: Columns
) -> Floats:
    """The edges that need no rule, and one bin for the time being where a rule is to choose."""
    if isinstance(bins, np.ndarray):
        return bins
    if isinstance(bins, str):
        return np.array((low, high))
    edges, rises = checked_even_edges(low, high, bins)
    if not rises:
        raise ValueError(
            f"The range of {describe_column(axis, columns)}, {low} to {high}, is too narrow for "
            f"floats to tell {bins} bins apart. Use fewer, or subtract an offset."
        )
    return edges


def _rows_within(rows: Observations, requests: list[Request], ends: Floats) -> Sample:
    """The rows that the rules go by: those that the histogram will hold."""
    if any(request[1:] != (None, None) for request in requests):
        rows = rows.checked()
        inside = ((ends[:, 0] <= rows.values) & (rows.values <= ends[:, 1])).all(axis=1)
        if not inside.any():
            raise nothing_in_range()
        rows = rows if inside.all() else rows.take(inside)
    if rows.weights is None and rows.counts is None:
        # The rows have been checked, and no rule writes to them, so they need no copy.
        coordinates, size = np.ascontiguousarray(rows.values.T, np.float64), float(len(rows.values))
        return Sample(coordinates, None, None, size, ends[:, 0], ends[:, 1], None)
    return read_sample(rows.values, rows.weights, rows.counts)
