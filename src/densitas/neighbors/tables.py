"""Users' rows and queries as the checked tables that a search reads."""

import math
from typing import Any

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats
from densitas._compute.pool import map_ranges
from densitas.core.rows import Columns, describe_cell, read_queries, require_finite
from densitas.neighbors.metrics import Metric, Table
from densitas.neighbors.ranking import LARGEST_VALUE

_VALUES_PER_TASK = 2**18
# Between these, squares of differences neither overflow nor vanish, and no unit is needed.
_SAFE_RANGE = 1e-100, 1e100


def own_table(
    values: Any, columns: Columns, is_cosine: bool, kept: Booleans | None = None
) -> tuple[Table, float]:
    """A copy of the `kept` rows, as float32 if that loses nothing, and the unit applied to it."""
    if kept is not None:
        values = np.where(kept[:, None], values, values.dtype.type(1))
    narrow = values.itemsize < 8 and np.can_cast(values.dtype, np.float32) and not is_cosine
    dtype = np.float32 if narrow else np.float64
    if values.size <= _VALUES_PER_TASK:
        table = values.astype(dtype, order="C")
        peak = _largest_magnitude(table)
    else:
        table = np.empty(values.shape, dtype)

        def copy(start: int, stop: int) -> float:
            table[start:stop] = values[start:stop]
            return _largest_magnitude(table[start:stop])

        peak = np.max(map_ranges(copy, len(table), _VALUES_PER_TASK // table.shape[1] + 1))
    if not math.isfinite(peak):
        require_finite(table, "X", columns)
    if is_cosine:
        _normalize(table, "X")
    unit = 1.0
    if kept is not None or not _SAFE_RANGE[0] < peak < _SAFE_RANGE[1]:
        sizes = np.abs(table if kept is None else table[kept]).max(axis=1)
        typical = float(np.quantile(sizes[sizes > 0], 0.5, method="lower")) if sizes.any() else 1.0
        if not _SAFE_RANGE[0] < typical < _SAFE_RANGE[1]:
            unit = 2.0 ** -max(math.frexp(typical)[1], -1000)
        table = _rescale(table if kept is None else table * kept[:, None], unit, "X", columns)
    return (table if kept is None else table[kept]), unit


def query_table(
    data: Data, metric: Metric, dimension: int, columns: Columns, name: str = "Q"
) -> Floats:
    """Queries in the fitted table's terms. The result may be the caller's memory."""
    queries = read_queries(data, dimension, columns, name)[0]
    return fitted_terms(queries, metric, columns, name)


def fitted_terms(queries: Floats, metric: Metric, columns: Columns, name: str = "Q") -> Floats:
    if metric.name == "cosine":
        return _normalize(queries.copy(), name)
    queries = _rescale(queries, metric.unit, name, columns)
    if metric.transform.size:
        too_far = metric.magnitudes(queries) > 1e3 * LARGEST_VALUE
        if too_far.any():
            raise ValueError(
                f"Row {np.argmax(too_far)} of {name} is too far out to measure. Drop it."
            )
    return queries if queries.flags.writeable else queries.copy()


def _largest_magnitude(table: Table) -> float:
    """NaN if there is one. On a few values, `max` costs several times as much as `argmax`."""
    return max(table.item(table.argmax()), -table.item(table.argmin()))


def _rescale(table: Table, unit: float, name: str, columns: Columns) -> Table:
    limit = LARGEST_VALUE / unit
    if table.size and _largest_magnitude(table) > limit:
        cell = np.unravel_index(np.argmax(np.abs(table) > limit), table.shape)
        raise ValueError(
            f"{name} has {table[cell]:g}{describe_cell(cell, table.shape, columns)}, too far out "
            f"to measure beside the other rows; the limit is {limit:g}. Drop or clip that value."
        )
    return table if unit == 1.0 else table * unit


def _normalize(table: Floats, name: str) -> Floats:
    """Give rows length 1. Dividing by the largest entry first makes multiples of a row equal."""
    step = _VALUES_PER_TASK // table.shape[1] + 1
    for start in range(0, len(table), step):
        part = table[start : start + step]
        largest = np.abs(part).max(axis=1, keepdims=True)
        if not largest.all():
            raise ValueError(
                f"{name} is all zeros in row {start + np.argmin(largest)}, which has no direction, "
                "and so no cosine distance. Drop that row or use another metric."
            )
        part /= largest
        part /= np.sqrt(np.square(part).sum(axis=1, keepdims=True))
    return table
