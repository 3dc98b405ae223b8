"""Reading a user's frame, dict of columns, array or list of rows as a Table."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.fitted import is_plain_frame
from densitas.core.masses import read_masses
from densitas.core.rows import Columns, describe_column, read_numbers, require_finite
from densitas.decisions.table import Table, code_labels
from densitas.families.labels import Labels, are_missing


def read_table(data: Data, name: str = "X", wanted: Columns = None) -> Table:
    """A frame, a dict of columns, an array or a list of rows. Of named columns, those `wanted`.

    Text, booleans and a frame's categorical types are labels. NaN and None are missing.
    """
    if type(data) is Table:
        table = data
    elif (series := _split_frame(data)) is not None:
        named = all(isinstance(key, str) for key in series)
        keys = wanted if named and wanted and set(wanted) <= set(series) else tuple(series)
        table = _join([series[key] for key in keys], keys if named else None, name)
    else:
        table = _read_array(data, name)
    if wanted and table.columns and table.columns != wanted:
        if missing := [label for label in wanted if label not in table.columns]:
            raise ValueError(
                f"{name} lacks the fitted columns {missing}; it has {list(table.columns)}."
            )
        table = table.select([table.columns.index(label) for label in wanted])
    return table


def read_queries(Q: Data, dimension: int, columns: Columns) -> Table:
    """The same for the queries of a fitted density, which may be one flat or named row."""
    is_named = hasattr(Q, "keys") and not is_plain_frame(Q)
    if is_named and dimension > 1 and len(Q) and all(map(_is_cell, dict(Q).values())):
        Q = {key: [value] for key, value in dict(Q).items()}
    is_flat = type(Q) in (list, np.ndarray, tuple) and len(Q) > 0 and np.ndim(Q[0]) == 0
    if np.isscalar(Q) or (is_flat and dimension > 1):
        Q = [Q]
    table = read_table(Q, "Q", columns)
    if table.dimension != dimension:
        raise ValueError(
            f"Q must have one point in each row, with {dimension} columns as fitted, "
            f"but it has shape {table.values.shape}."
        )
    refuse_infinity(table, "Q")
    return table._replace(columns=columns)


def _is_cell(value: object) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def weigh(table: Table, weights: Data = None, counts: Data = None) -> Table:
    """`table` with a user's masses, checked, and without the rows that have none."""
    if not table.values.size:
        raise ValueError(f"X is empty (shape {table.values.shape}). Pass at least one row.")
    each, repeats, _ = read_masses(table.rows, weights, counts)
    refuse_infinity(table, "X", each)
    if each is None:
        return table
    relative = None if weights is None else each if repeats is None else each / repeats.clip(1)
    return table._replace(weights=relative, counts=repeats).take(each > 0)


def weigh_as_counts(table: Table, amounts: Floats | None) -> Table:
    """The same for amounts that count rows but may be fractional: the fraction is a weight."""
    if amounts is None:
        return weigh(table)
    from densitas.neighbors.classifier import as_counts  # Slow to import, and seldom needed.

    masses = as_counts(amounts)
    counts = np.maximum(np.round(masses), masses > 0)
    table, weights = weigh(table, counts=counts), masses[counts > 0] / counts[counts > 0]
    return table if np.allclose(weights, 1.0, 1e-12, 0.0) else table._replace(weights=weights)


def refuse_infinity(table: Table, name: str, masses: Floats | None = None) -> None:
    if (infinite := np.isinf(table.values)).any():
        used = infinite if masses is None else infinite & (masses > 0)[:, None]
        require_finite(np.where(used, np.inf, 0.0), name, table.columns)


def _split_frame(data: Data) -> dict[Any, Any] | None:
    if isinstance(data, Mapping):
        return dict(data)
    if isinstance(data, np.ndarray | list | tuple | Real) or _is_frame_of_floats(data):
        return None
    import narwhals

    frame = narwhals.from_native(data, allow_series=True, pass_through=True)
    if isinstance(frame, narwhals.Series):
        return {frame.name or 0: frame}
    if isinstance(frame, narwhals.DataFrame):
        return {key: frame.get_column(key) for key in frame.columns}
    return None


def _is_frame_of_floats(data: Data) -> bool:
    """Such a frame has no labels or counts to tell apart, and is far quicker to read whole."""
    if not is_plain_frame(data) or not len(data.columns):
        return False
    return all(str(kind).lower() in ("float64", "float32") for kind in set(data.dtypes))


def _read_array(data: Data, name: str) -> Table:
    cells = np.array(data, dtype=object) if type(data) in (list, tuple) else data
    columns = None
    if not (isinstance(cells, np.ndarray) and cells.dtype.kind in "OUSTb"):
        cells, columns = read_numbers(data, name)
    if cells.ndim > 2:
        raise ValueError(f"{name} must have one point in each row, but it has shape {cells.shape}.")
    cells = cells if cells.ndim == 2 else cells.reshape(-1, 1)
    if cells.dtype.kind in "OUSTb":
        return _join(list(cells.T), columns, name)
    width, is_whole = cells.shape[1], cells.dtype.kind in "iu"
    return Table(
        cells.astype(np.float64, order="C", copy=False),
        (None,) * width,
        (is_whole,) * width,
        columns,
    )


def _join(series: list[Any], columns: Columns, name: str) -> Table:
    if not series:
        raise ValueError(f"{name} has no columns. Pass at least one.")
    read = [
        _read_column(column, f"{name}, {describe_column(at, columns)},")
        for at, column in enumerate(series)
    ]
    values, levels, whole = zip(*read, strict=True)
    if len(set(map(len, values))) > 1:
        raise ValueError(f"{name} has columns of different lengths. Give each the same.")
    return Table(np.column_stack(values), levels, whole, columns)


def _read_column(column: Any, subject: str) -> tuple[Floats, Labels | None, bool]:
    if type(column).__module__.startswith("narwhals"):
        if str(column.dtype).startswith(("Categorical", "Enum", "Boolean", "String")):
            native = column.to_native()
            if str(getattr(native, "dtype", "")) != "object":
                return *code_labels(native), False
        if (cells := column.to_numpy()).dtype.kind in "fiu":
            return cells.astype(np.float64, copy=False), None, column.dtype.is_integer()
    else:
        cells = np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)
    if cells.ndim != 1:
        raise ValueError(f"{subject} must be a flat list of values, not of shape {cells.shape}.")
    if cells.dtype.kind in "USTb":
        return *code_labels(cells), False
    if cells.dtype != object:
        values = read_numbers(cells, subject).values.astype(np.float64, copy=False)
        return values, None, cells.dtype.kind != "f"
    return _read_objects(cells, subject)


def _read_objects(cells: Any, subject: str) -> tuple[Floats, Labels | None, bool]:
    kinds = set(map(type, cells))
    present = np.arange(len(cells))
    if not kinds <= {int, str}:
        present = np.flatnonzero(~are_missing(cells))
        kinds = set(map(type, cells[present]))
    labelled = {kind for kind in kinds if issubclass(kind, str | bytes | bool | np.bool_)}
    if kinds and labelled == kinds:
        return *code_labels(cells), False
    if others := {kind for kind in kinds if not issubclass(kind, Real | Decimal)}:
        row = next(row for row in present if type(cells[row]) in others)
        raise TypeError(
            f"{subject} has {repr(cells[row])[:80]} in row {row}. A column of this argument must "
            "be all strings or all numbers: correct that cell, or convert the column."
        )
    values = np.full(len(cells), np.nan)
    values[present] = cells[present]
    return values, None, bool(kinds) and all(issubclass(kind, Integral) for kind in kinds)
