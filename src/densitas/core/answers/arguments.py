"""Check what a user asks of a density, and hand it to the density's hooks."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import real_number
from densitas.core.columns import column_positions
from densitas.core.density import Density
from densitas.core.rows import (
    Columns,
    describe_cell,
    describe_column,
    read_numbers,
    read_queries,
    require_finite,
)


def require_mass(density: Density, action: str) -> None:
    if not density._normalized:
        raise density._unanswerable(action, "it does not integrate to 1. Use ds.kde")


def require_line(density: Density, action: str) -> None:
    require_mass(density, action)
    if density.dimension > 1:
        advice = f"it has {density.dimension} columns. Use marginal, probability or hdr"
        raise density._unanswerable(action, advice)


def read_line(data: Data, name: str, columns: Columns) -> Any:
    values = read_numbers(data, name, columns).values
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be a number or one column, not of shape {values.shape}.")
    return values[:, 0] if values.ndim == 2 else values


def read_share(probability: float) -> float:
    share = real_number(probability, "probability", least=0, most=1)
    if share in (0, 1):
        raise ValueError(f"probability must be strictly between 0 and 1, not {share:g}.")
    return share


def tails(density: Density, x: Data, upper: bool) -> Any:
    require_line(density, "give a cdf")
    points = density._read_points(x, "x")
    if np.isnan(points).any():
        require_finite(np.where(np.isinf(points), 0.0, points), "x")
    return density._map_points(lambda part: density._tail_anywhere(part, upper), points)


def quantiles(density: Density, q: Data, upper: bool) -> Any:
    require_line(density, "give quantiles")
    shares = density._read_points(q, "q")
    if not (inside := (shares >= 0) & (shares <= 1)).all():
        cell = np.unravel_index(np.argmin(inside), inside.shape)
        where = describe_cell(cell, shares.shape, None)
        raise ValueError(f"q must be from 0 to 1, but it has {shares[cell]}{where}.")
    return density._map_points(lambda part: density._quantile_anywhere(part, upper), shares)


def probability(density: Density, low: Data, high: Data) -> Any:
    require_mass(density, "give a probability")
    lows, highs = (
        _read_side(density, low, "low", -np.inf),
        _read_side(density, high, "high", np.inf),
    )
    pieces, periodic = [], density._periodic()
    # The densities of a batch have no common support to clip to, and their tails need none.
    is_batch = getattr(density, "batch_shape", ()) and not periodic.any()
    support = Density._support(density) if is_batch else density._support()
    for axis, (ends, wraps) in enumerate(zip(support.tolist(), periodic.tolist(), strict=True)):
        first, last = lows[axis], highs[axis]
        if wraps and math.isfinite(first) and math.isfinite(last):
            pieces.append(_arcs(np.array([first, last]), ends))
        elif first > last:
            column = describe_column(axis, density.columns)
            raise ValueError(f"low must not exceed high, but {column} has {first} > {last}.")
        else:
            inside = max(first, ends[0]), min(last, ends[1])
            pieces.append([inside] if inside[0] <= inside[1] else [])
    boxes = (np.array(box, np.float64).T.copy() for box in itertools.product(*pieces))
    return np.minimum(np.maximum(sum(density._probability(*box) for box in boxes), 0.0), 1.0)


def _read_side(density: Density, side: Data, name: str, unbounded: float) -> list[float]:
    count = density.dimension
    if hasattr(side, "keys") and all(isinstance(key, str) for key in side.keys()):  # noqa: SIM118
        side = dict(side)  # A row of a pandas frame.
    if isinstance(side, Mapping):
        chosen = column_positions(list(side), count, density.columns, name) if side else []
        by_position = dict(zip(chosen, side.values(), strict=True))
        side = [by_position.get(axis) for axis in range(count)]
    if side is None or isinstance(side, list | tuple):
        side = unbounded if side is None else [unbounded if end is None else end for end in side]
    ends = read_numbers(side, name, density.columns).values.astype(np.float64)
    if ends.shape not in ((), (count,), (1, count)):
        raise ValueError(
            f"{name} must be a number, one for each of the {count} columns, or a dict by column, "
            f"but it has shape {ends.shape}. Ask about one box at a time."
        )
    values = ends.ravel().tolist()
    if any(map(math.isnan, values)):
        raise ValueError(f"{name} has a missing value (NaN). Pass None for an open side.")
    return values * (count // len(values))


def _arcs(pair: Floats, ends: list[float]) -> list[tuple[float, float]]:
    """The way forward from one point of a circle to another, as intervals of one period."""
    start, stop = ends
    if pair[1] - pair[0] >= stop - start:
        return [(start, stop)]
    low, high = np.where((pair >= start) & (pair <= stop), pair, wrap(pair, start, stop))
    return [(low, high)] if low <= high else [(low, stop), (start, high)]


def wrap(values: Any, start: Any, stop: Any) -> Any:
    """The same points of a circle, within the period from `start` to `stop`."""
    return start + (values - start) % (stop - start)


def marginal(density: Density, columns: Data) -> Density:
    positions = column_positions(columns, density.dimension, density.columns, "columns")
    if positions == list(range(density.dimension)):
        return density
    require_mass(density, "give a marginal")
    return density._marginal(positions)


def condition(density: Density, given: Data) -> Density:
    require_mass(density, "be conditioned")
    if not isinstance(given, Mapping):
        raise TypeError(f"given must be a dict of values by column, not a {type(given).__name__}.")
    positions = given_positions(density, given)
    values = [real_number(value, f"given[{key!r}]") for key, value in given.items()]
    return density._condition(positions, np.array(values))


def given_positions(density: Density, given: Data) -> list[int]:
    """The columns that a dict of values fixes. At least one must stay free."""
    positions = column_positions(list(given), density.dimension, density.columns, "given")
    if len(positions) == density.dimension:
        raise ValueError("given fixes every column, so no density is left. Leave one out.")
    return positions


def impossible_condition(values: Floats) -> ValueError:
    return ValueError(
        f"The density is zero wherever the given columns are {values.tolist()}, so nothing follows "
        "from them. Give values nearer to the data."
    )


def gradient(density: Density, Q: Data) -> Any:
    if not density._has_volume():
        reason = "its mass lies on whole numbers or on a surface. Compare values of logpdf"
        raise density._unanswerable("give a gradient", reason)
    queries, is_number = read_queries(Q, density.dimension, density.columns)
    slopes = density._gradient(queries) if len(queries) else queries.copy()
    if not (finite := np.isfinite(slopes).all(axis=1)).all():
        raise ValueError(
            f"logpdf has no gradient at row {np.argmin(finite)} of Q, at or beside which it is "
            "not finite. Leave that row out."
        )
    if density.dimension > 1:
        return slopes
    return slopes[0, 0] if is_number else slopes[:, 0]
