"""`bins` and `range`, in all their forms, as one request for each column."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import one_of, real_number, whole_number
from densitas.core.columns import column_positions
from densitas.core.rows import Columns, describe_column, read_numbers

RULES = ("auto", "sturges", "scott", "fd", "doane", "knuth", "cv", "equal_mass", "blocks")
_PLAIN = {int, float}


class Request(NamedTuple):
    """`bins` is a rule, a number of even bins, or edges. An end that is None is the data's own."""

    bins: str | int | Floats
    low: float | None
    high: float | None

    @property
    def least_bins(self) -> int:
        if isinstance(self.bins, int):
            return self.bins
        return 1 if isinstance(self.bins, str) else len(self.bins) - 1

    @property
    def is_fixed(self) -> bool:
        """Whether the edges do not depend on the data."""
        return not isinstance(self.bins, str) and None not in (self.low, self.high)


def read_requests(bins: Data, limits: Data, dimension: int, columns: Columns) -> list[Request]:
    is_one_range = limits is None or (type(limits) is tuple and {*map(type, limits)} <= _PLAIN)
    if is_one_range and (isinstance(bins, (int, str)) or _is_edge_array(bins, dimension)):
        return [_request(bins, limits, "")] * dimension
    if isinstance(bins, Mapping):
        each_bins = _by_key(bins, "auto", dimension, columns, "bins")
    elif _is_single(bins) or _is_edges(bins, dimension):
        each_bins = [bins] * dimension
    else:
        each_bins = _by_position(bins, dimension, "bins")
    if isinstance(limits, Mapping):
        each_range = _by_key(limits, None, dimension, columns, "range")
    elif _is_single(limits) or (len(limits) == 2 and all(map(_is_single, limits))):
        each_range = [limits] * dimension
    else:
        each_range = _by_position(limits, dimension, "range")
    return [
        _request(*pair, f" for {describe_column(axis, columns)}" if dimension > 1 else "")
        for axis, pair in enumerate(zip(each_bins, each_range, strict=True))
    ]


def depends_on_data(bins: Data, limits: Data) -> bool:
    """Whether the edges might move with the rows, as far as can be told without any."""
    if isinstance(bins, Mapping) or isinstance(limits, Mapping):
        return False
    each = [bins] if _is_single(bins) else list(bins)
    return any(isinstance(one, str) for one in each) or (_is_single(bins) and limits is None)


def _is_single(value: Data) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def _is_edges(bins: Data, dimension: int) -> bool:
    """As many numbers as there are columns count each column's bins. Any others are edges."""
    return _is_edge_array(bins, dimension) or (
        len(bins) != dimension and all(isinstance(edge, Real) for edge in bins)
    )


def _is_edge_array(bins: Data, dimension: int) -> bool:
    is_flat = isinstance(bins, np.ndarray) and bins.ndim == 1 and bins.dtype.kind != "O"
    return is_flat and len(bins) != dimension


def _by_key(
    given: Mapping[Data, Data], rest: Data, dimension: int, columns: Columns, name: str
) -> list[Data]:
    positions = column_positions(list(given), dimension, columns, name) if given else []
    chosen = dict(zip(positions, given.values(), strict=True))
    return [chosen.get(axis, rest) for axis in range(dimension)]


def _by_position(given: Data, dimension: int, name: str) -> list[Data]:
    if len(given) != dimension:
        raise ValueError(f"{name} has {len(given)} entries, but X has {dimension} column(s).")
    return list(given)


def _ends(limits: Data, name: str) -> tuple[float | None, float | None]:
    if _is_single(limits) or len(limits) != 2:
        raise ValueError(f"{name} must be (low, high), not {limits!r}.")
    low, high = limits
    low = None if low is None else real_number(low, name)
    high = None if high is None else real_number(high, name)
    if low is not None and high is not None and not low < high:
        raise ValueError(f"{name} must have its low below its high, not ({low}, {high}).")
    return low, high


def _request(bins: Data, limits: Data, where: str) -> Request:
    low, high = (None, None) if limits is None else _ends(limits, f"range{where}")
    if isinstance(bins, str):
        return Request(one_of(bins, f"bins{where}", RULES), low, high)
    if _is_single(bins):
        return Request(whole_number(bins, f"bins{where}", least=1), low, high)
    edges = np.array(read_numbers(bins, f"bins{where}").values, dtype=np.float64)
    if (
        edges.ndim != 1
        or len(edges) < 2
        or np.count_nonzero(edges[1:] > edges[:-1]) < len(edges) - 1
    ):
        raise ValueError(f"The edges in bins{where} must be two or more strictly rising numbers.")
    first, last = float(edges[0]), float(edges[-1])
    if not math.isfinite(last - first):
        raise ValueError(f"The edges in bins{where} must be finite: a density needs finite bins.")
    if low not in (None, first) or high not in (None, last):
        raise ValueError(f"range{where} contradicts the edges in bins. Pass only one of them.")
    return Request(edges, first, last)
