"""Labels of any type, for groups and categories, as positions in a sorted list."""

from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Integers
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled
from densitas._compute.pool import map_ranges

Labels: TypeAlias = NDArray[Any]

_ROWS_PER_TASK = 2**18
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Coded(NamedTuple):
    """`labels[codes]` are the rows' labels. The labels are distinct, and some may be unused."""

    codes: NDArray[np.integer[Any]]
    labels: Labels


def encode(data: Data, name: str, allow_missing: bool = False) -> Coded:
    """One label for each row, coded. The labels are sorted, unless their types have no order."""
    if str(getattr(data, "dtype", "")) == "category" and data.cat.codes.min() >= 0:
        inner = encode(data.cat.categories.to_numpy(), name)
        return Coded(inner.codes.astype(np.int32)[data.cat.codes.to_numpy()], inner.labels)
    values = read_labels(data, name)
    if values.dtype.kind in "iub" and len(values) and (coded := _encode_close_integers(values)):
        return coded
    codes = np.empty(len(values), np.int32)

    def code_part(start: int, stop: int) -> Labels:
        part = values[start:stop]
        return part[_code_by_bytes(part, codes[start:stop])]

    found = map_ranges(code_part, len(values), _ROWS_PER_TASK)
    labels, positions = _distinct(np.concatenate(found))
    starts = np.cumsum([0, *map(len, found)])

    def recode_part(start: int, stop: int) -> None:
        codes[start:stop] = positions[starts[start // _ROWS_PER_TASK] :].take(codes[start:stop])

    map_ranges(recode_part, len(values), _ROWS_PER_TASK)
    if not allow_missing and (missing := are_missing(labels)).any():
        row = np.argmax(missing[codes])
        raise ValueError(f"{name} has a missing label in row {row}. Drop that row or label it.")
    return Coded(codes, labels)


def read_labels(data: Data, name: str) -> Labels:
    """A flat array of labels, in which numbers stay numbers and tuples stay whole."""
    if isinstance(data, list | tuple) and not all(type(label) is int for label in data):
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
    ends = map_ranges(lambda i, j: (values[i:j].min(), values[i:j].max()), len(values), 2**17)
    low, high = int(min(ends)[0]), int(max(end for _, end in ends))
    room = max(len(values) // 64, 256)
    if high - low >= room:
        return None
    if low >= 0 and high < room:
        codes = values.view(np.uint8) if values.dtype == bool else values
        return Coded(codes, np.arange(high + 1).astype(values.dtype))
    codes = np.subtract(values, low, dtype=np.int64 if low < 0 else values.dtype)
    return Coded(codes, np.array(range(low, high + 1), values.dtype))


def _code_by_bytes(values: Labels, codes: Any) -> Integers:
    """Give rows with equal bytes one code, and return each code's first row.

    The bytes of an object are its address, so equal objects may still have several codes.
    """
    raw = np.frombuffer(values.tobytes(), np.uint8) if values.dtype == object else values
    raw = plain(raw, raw.dtype).view(np.uint8).reshape(len(values), values.itemsize)
    if spare := -values.itemsize % 4:
        raw = np.pad(raw, ((0, 0), (0, spare)))
    bits = len(values).bit_length() + 1
    firsts = np.empty(len(values), np.int64)
    count = _hash_rows(raw.view(np.uint32), np.zeros(2**bits, np.int32), bits, codes, firsts)
    return firsts[:count]


@compiled
def _hash_rows(words: Any, slots: Any, bits: int, codes: Any, firsts: Integers) -> int:
    """Open addressing in a table that is at most half full. A slot holds its code plus one."""
    count, width = 0, words.shape[1]
    for row in range(len(words)):
        mixed = np.uint64(0)
        for word in range(width):
            mixed = (mixed ^ (mixed >> np.uint64(29)) ^ words[row, word]) * _GOLDEN
        slot = np.int64(mixed >> np.uint64(64 - bits))
        while slots[slot]:
            first, differences = firsts[slots[slot] - 1], 0
            for word in range(width):
                differences |= words[row, word] ^ words[first, word]
            if not differences:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            firsts[count] = row
            count += 1
            slots[slot] = count
        codes[row] = slots[slot] - 1
    return count


def _distinct(values: Labels) -> tuple[Labels, Any]:
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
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
        return np.array(labels)
    return np.fromiter(labels, dtype=object, count=len(labels))


def are_missing(labels: Labels) -> Any:
    if labels.dtype != object:
        return labels != labels
    # pandas' NA is neither equal nor unequal to itself.
    return np.array([label is None or str(label == label) != "True" for label in labels], bool)
