"""Searches of one sorted table."""

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import inlined
from densitas._compute.vectors import peek, store


@inlined
def advance(
    found: Integers, count: int, reach: int, table: Floats, keys: Floats, at: int, strict: bool
) -> None:
    """Move `found[i]` up by at most `reach`, to the last entry at or below `keys[at + i]`.

    If `strict`, the entry must be below the key. The one that a search starts on is never read.
    All searches go in step, which hides the wait for each entry.
    """
    while reach:
        half = (reach + 1) >> 1
        reach -= half
        for row in range(count):
            left, key = peek(found, row), peek(keys, at + row)
            entry = peek(table, left + half)
            store(found, row, left + half * (entry < key if strict else entry <= key))


@inlined
def count_below(table: Floats, known: int, key: float, strict: bool) -> int:
    """How many entries are below `key`, or at it unless `strict`. The first `known` are."""
    end = len(table)
    while known < end:
        middle = (known + end) >> 1
        entry = peek(table, middle)
        is_passed = entry < key if strict else entry <= key
        known, end = (middle + 1, end) if is_passed else (known, middle)
    return known
