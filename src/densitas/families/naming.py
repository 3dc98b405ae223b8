"""The column names that vectors and matrices bring with them as dicts or pandas objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.rows import Columns, Rows, read_numbers


def split_names(value: Data, rank: int, what: str) -> tuple[Columns, Data]:
    """The names along the last axis, if all are text, and the numbers without them."""
    if not rank or type(value) in (np.ndarray, list, tuple, float, int):
        return None, value
    if isinstance(value, Rows):
        return value.columns, value.values
    if hasattr(value, "columns"):
        numbers, names = read_numbers(value, what)
        rows = _as_names(getattr(value, "index", None)) if rank == 2 else None
        if names and rows and sorted(rows) == sorted(names):
            numbers = numbers[_positions(names, rows)]
        return names, numbers
    names = _as_names(value.keys()) if hasattr(value, "keys") else None
    return names, list(value.values()) if isinstance(value, Mapping) else value


def in_order(values: Any, rank: int, own: Any, wanted: Any, what: str) -> Any:
    """A vector or a matrix with the names `own`, rearranged to follow `wanted`."""
    if sorted(own) != sorted(wanted):
        raise ValueError(
            f"{what} is for the columns {list(own)}, but must go with {list(wanted)}. "
            "Give them the same names."
        )
    order = _positions(wanted, own)
    values = values[..., order, :] if rank == 2 else values
    values = np.ascontiguousarray(values[..., order])
    values.flags.writeable = False
    return values


def by_name(value: Data, rank: int, wanted: Columns, what: str) -> Data:
    """One vector or matrix in the order `wanted`, if both have names."""
    names, numbers = split_names(value, rank, what) if wanted else (None, value)
    if names is None:
        return value
    return in_order(read_numbers(numbers, what).values, rank, names, wanted, what)


def _as_names(keys: Any) -> Columns:
    names = () if keys is None else tuple(keys)
    are_names = all(isinstance(key, str) for key in names) and len(set(names)) == len(names) > 0
    return names if are_names else None


def _positions(wanted: tuple[str, ...], names: tuple[str, ...]) -> list[int]:
    position = {name: place for place, name in enumerate(names)}
    return [position[name] for name in wanted]
