"""Write a code for each row of a column, and return the label of each code, in no set order."""

import sys
from typing import Any

import numpy as np

from densitas.families.hashing import code_strings


def factorise(values: Any) -> tuple[Any, Any]:
    """New codes for an array, and their labels."""
    codes = np.empty(len(values), np.int32)
    return codes, factorise_array(values, codes)


def factorise_array(values: Any, codes: Any) -> Any:
    """By the bytes. An object's are its address, so a label may come out twice."""
    raw = np.frombuffer(values.tobytes(), np.uint8) if values.dtype == object else values
    return values[code_strings(np.ascontiguousarray(raw).view(np.uint8), codes, values.itemsize)]


def factorise_column(column: Any, codes: Any) -> Any:
    """For a Narwhals series of text or categories. A code of −1 is the last label, None."""
    if (strings := _arrow_strings(column)) is not None:
        labels = _factorise_arrow(strings, codes)
    else:
        codes[:], found = _factorise_natively(column)
        labels = found.to_list() + [None] * bool(codes.min(initial=0) < 0)
    return np.fromiter(labels, dtype=object, count=len(labels))


def _arrow_strings(column: Any) -> Any:
    """The column as one Arrow array, if it is text that Arrow holds and none is missing."""
    import narwhals

    native, arrow = column.to_native(), sys.modules.get("pyarrow")
    if arrow is None or column.dtype != narwhals.String:
        return None
    if column.implementation.is_polars():
        native = arrow.chunked_array([native.to_arrow()])
    elif getattr(getattr(native, "dtype", None), "storage", None) == "pyarrow":
        native = native.array.__arrow_array__()
    if not isinstance(native, arrow.ChunkedArray):
        return None
    if native.null_count or not len(native):
        return None
    native = native.cast(arrow.large_string())
    return native.chunk(0) if native.num_chunks == 1 else native.combine_chunks()


def _factorise_arrow(strings: Any, codes: Any) -> list[str]:
    _, offsets, text = strings.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    firsts = code_strings(np.frombuffer(text or b"", np.uint8), codes, offsets=offsets)
    return strings.take(firsts).to_pylist()


def _factorise_natively(column: Any) -> tuple[Any, Any]:
    import narwhals

    if column.implementation.is_pandas_like():
        native = column.to_native()
        if column.dtype == narwhals.String:
            return native.factorize()
        return native.cat.codes, native.cat.categories
    column = column.cast(narwhals.String)
    labels = column.drop_nulls().unique()
    codes = column.replace_strict(
        labels.to_list(), range(len(labels)), default=-1, return_dtype=narwhals.Int32
    )
    return codes.to_numpy(), labels
