"""A code for each row of a column, and the label of each code, in no particular order."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Integers
from densitas._compute.elementwise import plain
from densitas._compute.jit import compiled
from densitas._compute.vectors import peek

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_CACHED_BITS = 16


def factorise_column(column: Any) -> tuple[Any, Any]:
    """For a Narwhals series, by its own library. A code of −1 is the last label, None."""
    import narwhals

    if column.implementation.is_pandas_like():
        native = column.to_native()
        is_coded = column.dtype != narwhals.String
        codes, labels = (
            (native.cat.codes, native.cat.categories) if is_coded else native.factorize()
        )
    else:
        column = column.cast(narwhals.String)
        labels = column.drop_nulls().unique()
        codes = column.replace_strict(
            labels.to_list(), range(len(labels)), default=-1, return_dtype=narwhals.Int32
        )
    codes, labels = np.asarray(codes), [*labels.to_list()]
    labels += [None] * bool(codes.min(initial=0) < 0)
    return codes, np.fromiter(labels, dtype=object, count=len(labels))


def factorise(values: Any) -> tuple[Any, Any]:
    """For an array, by its bytes. An object's are its address, so a label may come out twice."""
    raw = np.frombuffer(values.tobytes(), np.uint8) if values.dtype == object else values
    raw = plain(raw, raw.dtype).view(np.uint8).reshape(len(values), values.itemsize)
    if spare := -values.itemsize % 8:
        raw = np.pad(raw, ((0, 0), (0, spare)))
    codes, enough = np.empty(len(values), np.int32), len(values).bit_length() + 1
    for bits in min(_CACHED_BITS, enough), enough:
        hashes, firsts = np.empty(2**bits // 2, np.uint64), np.empty(2**bits // 2, np.int64)
        slots = np.zeros(2**bits, np.int32)
        if (count := _hash_rows(raw.view(np.uint64), slots, bits, codes, hashes, firsts)) >= 0:
            break
    return codes, values[firsts[:count]]


@compiled
def _hash_rows(words: Any, slots: Any, bits: int, codes: Any, hashes: Any, firsts: Integers) -> int:
    """Open addressing, where a slot holds its code plus one. −1 if the table gets half full.

    The hash of one word is one to one, so only longer rows need comparing.
    """
    count, width = 0, words.shape[1]
    for row in range(len(words)):
        mixed = np.uint64(0)
        for word in range(width):
            mixed = (mixed ^ peek(words, row * width + word)) * _GOLDEN
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN
        slot = np.int64(mixed >> np.uint64(64 - bits))
        code = peek(slots, slot) - 1
        while code >= 0:
            is_same = peek(hashes, code) == mixed
            for word in range(width if is_same and width > 1 else 0):
                is_same &= words[row, word] == words[firsts[code], word]
            if is_same:
                break
            slot = (slot + 1) & (len(slots) - 1)
            code = peek(slots, slot) - 1
        if code < 0:
            if count == len(firsts):
                return -1
            code, hashes[count], firsts[count], slots[slot] = count, mixed, row, count + 1
            count += 1
        codes[row] = code
    return count
