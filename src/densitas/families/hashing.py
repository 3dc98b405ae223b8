"""Codes for strings of bytes, from a hash table that reads and compares them a word at a time."""

from functools import cache
from typing import Any

import numpy as np

from densitas._compute.absent import NO_INTEGERS
from densitas._compute.arrays import Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.vectors import peek, select, store
from densitas._compute.words import word_at

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ALL_BITS = np.uint64(2**64 - 1)
_CACHED_BITS = 17
_BATCH = 256
# How strings are laid out: eight bytes each, any one width, or between offsets.
_WORDS, _FIXED, _RAGGED = range(3)
# What the table keeps of a string. Up to 16 bytes, the first three are all of it.
_HEAD, _TAIL, _LENGTH, _ROW = range(4)


def code_strings(text: Any, codes: Any, width: int = 0, offsets: Any = None) -> Integers:
    """Number the distinct strings in the bytes `text`, and return the first row of each.

    Row i is `width` bytes, or else those from `offsets[i]` to `offsets[i + 1]`.
    """
    layout = _RAGGED if offsets is not None else _WORDS if width == 8 else _FIXED
    text = np.pad(text, (0, 8)) if len(text) < 8 else text.view()
    offsets = np.ascontiguousarray(NO_INTEGERS if offsets is None else offsets, np.int64).view()
    text.flags.writeable = offsets.flags.writeable = False  # One compiled form serves them all.
    enough = len(codes).bit_length() + 1
    for bits in min(_CACHED_BITS, enough), enough:
        slots, keys = np.zeros(2**bits, np.int32), np.empty((2**bits // 2, 4), np.uint64)
        if (count := _coder(layout)(text, offsets, width, slots, bits, keys, codes)) >= 0:
            break
    return keys[:count, _ROW].astype(np.int64)


@inlined
def _ends(text: Any, start: int, length: int) -> tuple[Any, Any]:
    """The first and last eight bytes, or the whole of a shorter string twice, on a little-endian
    processor. No read passes the end of the text.
    """
    first = min(start, len(text) - 8)
    head = word_at(text, first) >> np.uint64(8 * (start - first) & 63)
    head &= select(length < 8, ~(_ALL_BITS << np.uint64(8 * length & 63)), _ALL_BITS)
    return head, select(length < 8, head, word_at(text, max(start + length - 8, 0)))


@inlined
def _mix(state: Any, word: Any) -> Any:
    return (state ^ (state >> np.uint64(32)) ^ np.uint64(word)) * _GOLDEN


@inlined
def _span(layout: int, offsets: Integers, width: int, row: Any) -> tuple[int, int]:
    """Where a row starts, and its length."""
    if layout == _RAGGED:
        return peek(offsets, row), peek(offsets, row + 1) - peek(offsets, row)
    return (8 * row, 8) if layout == _WORDS else (row * width, width)


@inlined
def _middles_differ(text: Any, start: int, other: int, length: int) -> bool:
    differs = np.uint64(0)
    for place in range(8, length - 8, 8):
        differs |= word_at(text, start + place) ^ word_at(text, other + place)
    return differs != 0


@cache
def _coder(layout: int) -> Any:
    @compiled
    def code(
        text: Any, offsets: Integers, width: int, slots: Any, bits: int, keys: Any, codes: Any
    ) -> int:
        """Open addressing, where a slot holds its code plus one. −1 if the table gets half full.

        A batch is hashed before it is looked up, so a mispredicted probe wastes no hashing.
        """
        count, batch = 0, np.empty(3 * _BATCH, np.uint64)
        for first in range(0, len(codes), _BATCH):
            rows = min(_BATCH, len(codes) - first)
            for i in range(rows):
                start, length = _span(layout, offsets, width, first + i)
                head = tail = np.uint64(0)
                if layout == _WORDS:
                    head = word_at(text, start)
                else:
                    head, tail = _ends(text, start, length)
                mixed = head * _GOLDEN + np.uint64(length)
                if length > 16:
                    for place in range(8, length - 8, 8):
                        mixed = _mix(mixed, word_at(text, start + place))
                store(batch, i, head)
                store(batch, _BATCH + i, tail)
                store(batch, 2 * _BATCH + i, _mix(_mix(mixed, tail), 0) >> np.uint64(64 - bits))
            for i in range(rows):
                start, length = _span(layout, offsets, width, first + i)
                head, tail = peek(batch, i), peek(batch, _BATCH + i)
                slot = np.int64(peek(batch, 2 * _BATCH + i))
                found = peek(slots, slot) - 1
                while found >= 0:
                    differs = peek(keys, 4 * found + _HEAD) ^ head
                    if layout != _WORDS:
                        differs |= peek(keys, 4 * found + _TAIL) ^ tail
                        differs |= peek(keys, 4 * found + _LENGTH) ^ np.uint64(length)
                    if not differs:
                        if length <= 16:
                            break
                        other = _span(layout, offsets, width, np.int64(keys[found, _ROW]))[0]
                        if not _middles_differ(text, start, other, length):
                            break
                    slot = (slot + 1) & (len(slots) - 1)
                    found = peek(slots, slot) - 1
                if found < 0:
                    if count == len(keys):
                        return -1
                    keys[count, _HEAD], keys[count, _TAIL] = head, tail
                    keys[count, _LENGTH], keys[count, _ROW] = length, first + i
                    found, slots[slot] = count, count + 1
                    count += 1
                codes[np.uint64(first + i)] = found
        return count

    return code
