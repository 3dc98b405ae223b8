"""Labels of any type, for groups and categories, as positions in a sorted list."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Integers
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges, thread_count
from densitas.core.partitioned import refuse_partitioned
from densitas.families.factorising import factorise_array, factorise_column

Labels: TypeAlias = NDArray[Any]

_FEWEST_ROWS, _MOST_ROWS = 2**18, 2**22  # for a task


class Coded(NamedTuple):
    """`labels[codes]` are the rows' labels. The labels are distinct, and some may be unused."""

    codes: NDArray[np.integer[Any]]
    labels: Labels


def encode(data: Data, name: str, allow_missing: bool = False) -> Coded:
    """One label for each row, coded. The labels are sorted, unless their types have no order."""
    if (column := _encoded_column(data)) is not None:
        coded = _encode_in_parts(column, factorise_column)
    else:
        values = read_labels(data, name)
        if values.dtype.kind in "iub" and len(values) and (close := _encode_close_integers(values)):
            return close
        coded = _encode_in_parts(values, factorise_array)
    if not allow_missing and (missing := are_missing(coded.labels)).any():
        row = np.argmax(missing[coded.codes])
        raise ValueError(f"{name} has a missing label in row {row}. Drop that row or label it.")
    return coded


def _encoded_column(data: Data) -> Any:
    """A data frame's column of text or categories. Making an object of each row would be slow."""
    if isinstance(data, list | tuple | np.ndarray):
        return None
    import narwhals

    column = narwhals.from_native(data, series_only=True, pass_through=True)
    if not isinstance(column, narwhals.Series) or str(getattr(data, "dtype", "")) == "object":
        return None
    return (
        column if column.dtype in (narwhals.String, narwhals.Categorical, narwhals.Enum) else None
    )


def _encode_in_parts(column: Any, code_part: Callable[[Any, Any], Labels]) -> Coded:
    """Each part lists its labels afresh, so parts are as few as keeps the threads busy."""
    codes = np.empty(rows := len(column), np.int32)
    threads = thread_count() if rows > _FEWEST_ROWS else 1
    tasks = threads * (rows // (threads * _MOST_ROWS) + 1)
    step = max(rows // tasks + 1, _FEWEST_ROWS)
    parts = map_ranges(lambda i, j: code_part(column[i:j], codes[i:j]), rows, step)
    labels, positions = _distinct(np.concatenate(parts))
    tables = np.split(positions.astype(np.int32), np.cumsum([len(found) for found in parts]))
    map_ranges(lambda i, j: _recode(tables[i // step], codes[i:j]), rows, step)
    return Coded(codes, labels)


@compiled
def _recode(table: Any, codes: Any) -> None:
    for row in range(len(codes)):
        codes[row] = table[codes[row]]


def read_labels(data: Data, name: str) -> Labels:
    """A flat array of labels, in which numbers stay numbers and tuples stay whole."""
    refuse_partitioned(data, name)
    if isinstance(data, list | tuple) and not all(type(x) is int and x < 2**63 for x in data):
        values = np.fromiter(data, dtype=object, count=len(data))
        if len(data) and isinstance(data[0], list | np.ndarray):
            values = np.array(data, dtype=object)
    else:
        values = np.asarray(data)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have one label in each row, not shape {values.shape}.")
    return values.reshape(-1).astype(
        object if values.dtype.kind == "T" else values.dtype, copy=False
    )


def read_distinct(data: Data) -> Labels:
    """A user's list of categories, in its own order, as a new read-only array."""
    labels = read_labels(data, "labels")
    labels = as_labels(labels.tolist()) if labels.dtype.kind in "OU" else labels.copy()
    if not len(labels) or len(_distinct(labels)[0]) < len(labels):
        raise ValueError(f"labels must list at least one label, and each once, not {labels}.")
    labels.flags.writeable = False
    return labels


def split_labels(data: Data) -> tuple[Labels | None, Data]:
    """The keys and values of a dict or of a pandas object. The keys 0, 1, … name nothing."""
    if isinstance(data, Mapping):
        return read_distinct(list(data)), list(data.values())
    keys = list(data.keys()) if hasattr(data, "keys") else []
    return (None if keys == list(range(len(keys))) else read_distinct(keys)), data


def unite(first: Labels, second: Labels) -> tuple[Labels, Any, Any]:
    """The labels of both lists, and where those of each list stand among them."""
    if first.dtype.kind != second.dtype.kind:
        first, second = first.astype(object), second.astype(object)
    labels, positions = _distinct(np.concatenate([first, second]))
    return labels, positions[: len(first)], positions[len(first) :]


def locate(wanted: Labels, labels: Labels) -> Integers:
    """The position of each wanted label among `labels`, or −1."""
    united, known, asked = unite(labels, wanted)
    positions = np.full(len(united), -1)
    positions[known] = np.arange(len(labels))
    return positions[asked]


def position_of(label: object, groups: Labels) -> int:
    """The position of one group."""
    with suppress(TypeError, ValueError):
        guess = int(np.searchsorted(groups, label))  # type: ignore[call-overload]
        if guess < len(groups) and groups[guess] == label:
            return guess
    with suppress(ValueError):
        return int(groups.tolist().index(label))
    raise KeyError(f"There is no group {label!r} among the {len(groups):,} that were seen.")


def name_of(labels: Labels, position: Any) -> str:
    return repr(labels[position : position + 1].tolist()[0])


def _encode_close_integers(values: Labels) -> Coded | None:
    """Integers in a short range are their own codes."""
    room = max(len(values) // 64, 256)
    if int(values[:64].max()) - int(values[:64].min()) >= room:
        return None
    ends = map_ranges(lambda i, j: (values[i:j].min(), values[i:j].max()), len(values), 2**18)
    low, high = int(min(ends)[0]), int(max(end for _, end in ends))
    if high - low >= room:
        return None
    if low >= 0 and high < room:
        codes = values.view(np.uint8) if values.dtype == bool else values
        return Coded(codes, np.arange(high + 1).astype(values.dtype))
    codes = np.subtract(values, low, dtype=np.int64 if low < 0 else values.dtype)
    return Coded(codes, np.array(range(low, high + 1), values.dtype))


def _distinct(values: Labels) -> tuple[Labels, Any]:
    if values.dtype != object:
        distinct, inverse = np.unique(values, return_inverse=True)
        if values.dtype in ("M8[ns]", "m8[ns]"):
            # NumPy turns nanoseconds into plain integers, which no other batch's times would equal.
            coarse = distinct.astype(f"{values.dtype.kind}8[us]")
            distinct = coarse if np.array_equal(coarse, distinct) else distinct
        return distinct, inverse
    items = values.tolist()
    labels = list(dict.fromkeys(items))
    try:
        labels = sorted(labels)
    except TypeError:
        labels.sort(key=lambda label: (type(label).__name__, repr(label)))
    position = {label: place for place, label in enumerate(labels)}
    positions = np.fromiter(map(position.__getitem__, items), np.int64, len(items))
    return as_labels(labels), positions


def as_labels(labels: list[Any]) -> Labels:
    """A numeric array if all are numbers of one type, else the objects themselves."""
    if len(set(map(type, labels))) == 1 and isinstance(labels[0], int | float | np.number):
        numbers = np.array(labels)
        if numbers.dtype.kind != "f" or not isinstance(labels[0], int):  # Large ids would round.
            return numbers
    return np.fromiter(labels, dtype=object, count=len(labels))


def are_missing(labels: Labels) -> Any:
    if labels.dtype != object:
        return labels != labels
    # pandas' NA is neither equal nor unequal to itself.
    return np.array([label is None or str(label == label) != "True" for label in labels], bool)
