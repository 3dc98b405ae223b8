"""Users' tables as numeric arrays of rows, or an error that names the first bad cell."""

import sys
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Floats
from densitas._compute.elementwise import plain
from densitas._compute.pool import map_ranges
from densitas.core.partitioned import refuse_partitioned

Columns: TypeAlias = tuple[str, ...] | None

_VALUES_PER_TASK = 2**17
_FEW_ROWS, _FEW_CELLS = 2**11, 2**14


class Rows(NamedTuple):
    """A table of numbers. `values` may be the caller's own memory, and may hold NaN."""

    values: NDArray[Any]
    columns: Columns


def read_numbers(data: Data, name: str, wanted: Columns = None) -> Rows:
    """`data` as a real array of its own shape and dtype, without a copy where none is needed.

    A data frame with named columns gives those that are `wanted`, in that order.
    """
    if type(data) is np.ndarray and data.dtype.kind in "fiub":
        return Rows(data, None)
    if type(data) is Rows:
        # Named columns without a data frame library.
        if not (wanted and data.columns) or wanted == data.columns:
            return data
        _require_columns(data.columns, wanted, name)
        return Rows(data.values[:, [data.columns.index(label) for label in wanted]], wanted)
    if (rows := _read_plain_table(data, wanted)) is not None:
        return rows
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        raise TypeError(f"{name} is a sparse matrix. Pass dense data: {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray):
        return Rows(np.where(np.ma.getmaskarray(data), np.nan, _numeric(data.data, name)), None)
    if not isinstance(data, list | tuple | np.ndarray | Real):
        refuse_partitioned(data, name)
        import narwhals

        table = narwhals.from_native(data, allow_series=True, pass_through=True)
        if isinstance(table, narwhals.LazyFrame):
            raise TypeError(f"{name} is a lazy frame. Collect it first.")
        if isinstance(table, narwhals.DataFrame):
            return _read_frame(table, name, wanted)
        if isinstance(table, narwhals.Series):
            return _read_series(table, name, wanted)
    return Rows(_numeric(data, name), None)


def read_rows(data: Data, name: str = "X") -> Rows:
    """`data` as N rows of D columns, neither of them zero. A flat array is one column."""
    values, columns = read_numbers(data, name)
    if values.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be a list of numbers or a table with one point in each row, "
            f"but it has shape {values.shape}."
        )
    if values.size == 0:
        raise ValueError(f"{name} is empty (shape {values.shape}). Pass at least one row.")
    return Rows(values.reshape(len(values), -1), columns)


def read_queries(
    data: Data, dimension: int, columns: Columns, name: str = "Q"
) -> tuple[Floats, bool]:
    """Finite float64 queries, C-ordered, and whether the caller gave one bare number.

    A flat array is many points in one dimension, and one point in more.
    """
    values = read_numbers(data, name, columns).values
    if values.ndim < 2 and (dimension == 1 or values.size in (0, dimension)):
        table = values.reshape(-1, dimension)
    elif values.ndim == 2 and values.shape[1] == dimension:
        table = values
    else:
        hint = " Transpose it." if values.ndim == 2 and len(values) == dimension else ""
        raise ValueError(
            f"{name} must have one point in each row, with {dimension} "
            f"column{'s' * (dimension > 1)} as fitted, but it has shape {values.shape}.{hint}"
        )
    return _finite_and_plain(table, name, columns), values.ndim == 0


def require_finite(values: NDArray[Any], name: str, columns: Columns = None) -> None:
    """Raise for the first NaN or infinity in a column or a table."""
    finite = np.isfinite(values)
    if np.count_nonzero(finite) == finite.size:
        return
    cell = np.unravel_index(np.argmin(finite), finite.shape)
    problem = "a missing value (NaN)" if np.isnan(values[cell]) else "an infinite value"
    where = describe_cell(cell, values.shape, columns)
    raise ValueError(f"{name} has {problem}{where}. Drop that row or give it a finite value.")


def describe_cell(cell: tuple[Any, ...], shape: tuple[int, ...], columns: Columns) -> str:
    """A phrase such as " in row 3, column 'age'". Rows and columns count from 0."""
    if not cell:
        return ""
    if columns is None and shape[1:] in ((), (1,)):
        return f" in row {cell[0]}"
    return f" in row {cell[0]}, {describe_column(int(cell[1]) if cell[1:] else 0, columns)}"


def describe_column(position: int, columns: Columns) -> str:
    return f"column {columns[position]!r}" if columns else f"column {position}"


def _finite_and_plain(table: NDArray[Any], name: str, columns: Columns) -> Floats:
    """A large table is converted and checked on every core, in blocks that stay in cache."""
    if table.size <= 4 * _VALUES_PER_TASK:
        require_finite(result := plain(table), name, columns)
        return result
    result = table if table.dtype == np.float64 and table.flags.carray else np.empty(table.shape)

    def is_finite(start: int, stop: int) -> bool:
        if result is not table:
            result[start:stop] = table[start:stop]
        return bool(np.isfinite(result[start:stop]).all())

    if not all(map_ranges(is_finite, len(table), _VALUES_PER_TASK // table.shape[1] + 1)):
        require_finite(result, name, columns)
    return result


def _read_plain_table(data: Any, wanted: Columns) -> Rows | None:
    """A pandas or Polars table of plain numbers, if all of it is wanted as it stands.

    Narwhals would take longer over each column than a small fit takes in all.
    """
    kind, pandas, polars = type(data), sys.modules.get("pandas"), sys.modules.get("polars")
    if kind is getattr(pandas, "DataFrame", None):
        labels, convert = tuple(data.columns.tolist()), _pandas_numbers
    elif kind is getattr(polars, "DataFrame", None):
        labels, convert = tuple(data.columns), _polars_numbers
    elif kind in (getattr(pandas, "Series", None), getattr(polars, "Series", None)):
        name = data.name
        labels, convert = (name if isinstance(name, str) and name else None,), _series_numbers
    else:
        return None
    columns = labels if all(isinstance(label, str) for label in labels) else None
    if not (wanted in (None, columns) and 0 < len(labels) == len(set(labels))):
        return None
    values = convert(data)
    return Rows(values, columns) if values is not None and values.dtype.kind in "fiu" else None


def _pandas_numbers(frame: Any, /) -> NDArray[Any] | None:
    # Listing the types takes longer than converting a few cells. Only floats can be trusted
    # unlisted: pandas casts a missing category to a whole number.
    if len(frame) * len(frame.columns) <= _FEW_CELLS:
        with np.errstate(invalid="ignore"):
            if (values := frame.to_numpy()).dtype.kind == "f":
                return values
    return frame.to_numpy() if all(map(_is_plain_number, set(frame.dtypes.tolist()))) else None


def _polars_numbers(frame: Any, /) -> NDArray[Any] | None:
    if not all(map(_is_plain_number, set(frame.dtypes))):
        return None
    if len(frame) > _FEW_ROWS:
        return frame.to_numpy()
    # Its own conversion wakes a thread pool, however small the frame.
    return np.array([column.to_numpy() for column in frame.get_columns()]).T


def _series_numbers(series: Any, /) -> NDArray[Any] | None:
    return series.to_numpy() if _is_plain_number(series.dtype) else None


def _is_plain_number(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.kind in "fiu"
    return str(dtype) in ("Float64", "Float32", "Int64", "Int32") and not hasattr(dtype, "na_value")


def _require_columns(columns: tuple[str, ...], wanted: tuple[str, ...], name: str) -> None:
    if missing := [label for label in wanted if label not in columns]:
        raise ValueError(f"{name} lacks the fitted columns {missing}; it has {list(columns)}.")


def _read_frame(frame: Any, name: str, wanted: Columns) -> Rows:
    labels = tuple(frame.columns)
    columns = labels if all(isinstance(label, str) for label in labels) else None
    if columns and wanted:
        _require_columns(columns, wanted, name)
        labels = columns = wanted
    if not labels:
        return Rows(np.empty((len(frame), 0)), None)
    arrays = [_numeric(_series_values(frame.get_column(label)), name, (label,)) for label in labels]
    return Rows(np.stack(arrays).T, columns)


def _read_series(series: Any, name: str, wanted: Columns) -> Rows:
    import narwhals

    index = narwhals.maybe_get_index(series)
    if wanted and len(wanted) > 1 and index is not None and index.inferred_type == "string":
        # One row of a pandas frame, whose index holds the column names.
        return _read_frame(narwhals.from_native(series.to_native().to_frame().T), name, wanted)
    columns = (series.name,) if isinstance(series.name, str) and series.name else None
    return Rows(_numeric(_series_values(series), name, columns), columns)


def _series_values(series: Any) -> NDArray[Any]:
    values = series.to_numpy()
    if values.dtype == object:
        return np.where(series.is_null().to_numpy(), np.array(None), values)
    return values


def _numeric(data: Data, name: str, columns: Columns = None) -> NDArray[Any]:
    try:
        values = np.asarray(data)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths. Give each the same.") from None
    if values.dtype.kind in "fiub":
        return values
    if values.dtype.kind in "mM":
        subject = f"{name}, {describe_column(0, columns)}," if columns else name
        raise TypeError(f"{subject} holds dates or durations. Convert them to numbers in a unit.")
    # NumPy turns every number in a list to text if one cell is text, so look at the originals.
    cells = np.asarray(data, dtype=object)
    for cell, value in np.ndenumerate(cells):
        if not (isinstance(value, Real | Decimal | np.bool_) or (value is None and cell)):
            found = f"the text {value!r}" if isinstance(value, str) else repr(value)
            raise TypeError(
                f"{name} must hold real numbers, but has {found[:80]}"
                f"{describe_cell(cell, cells.shape, columns)}. Convert it or leave it out."
            )
    return cells.astype(np.float64)
