"""Equal rows as one point, so that a search never walks through copies."""

import math
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Integers
from densitas._compute.jit import compiled, inlined
from densitas._compute.pool import map_ranges
from densitas._compute.vectors import peek, to_bits
from densitas.neighbors.metrics import Table

_ODD = 0x2545F4914F6CDD1D
# With fewer rows than this, copies cost too little to look for.
_FEWEST_ROWS = 1024


class Groups(NamedTuple):
    """Group g holds `members[starts[g]:starts[g + 1]]`, in rising order."""

    labels: Integers  # each item's group
    starts: Integers
    members: Integers

    @property
    def sizes(self) -> Integers:
        return self.starts[1:] - self.starts[:-1]

    @property
    def firsts(self) -> Integers:
        return self.members[self.starts[:-1]]


def group_by(labels: Integers, count: int) -> Groups:
    groups = Groups(labels, np.zeros(count + 2, np.int64), np.empty(len(labels), np.int64))
    _counting_sort(groups)
    return groups._replace(starts=groups.starts[:-1])


def group_equal_rows(table: Table) -> Groups:
    """Groups are numbered in the order of their first rows, which keeps the rule for ties."""
    labels = np.empty(len(table), np.int64)
    return group_by(labels, _label_rows(table, _empty_slots(table), labels))


def hash_rows(table: Table) -> np.ndarray:
    """The slots by which `find_rows` looks up the table's rows."""
    _label_rows(table, slots := _empty_slots(table), np.empty(len(table), np.int64))
    return slots


def find_rows(table: Table, slots: np.ndarray, queries: Table) -> Integers:
    """For each query, the first row that equals it, or −1."""
    found = np.empty(len(queries), np.int64)
    map_ranges(lambda a, b: _find_rows(table, slots, queries[a:b], found[a:b]), len(found), 2**15)
    return found


def _empty_slots(table: Table) -> np.ndarray:
    return np.full(1 << (2 * len(table)).bit_length(), -1, np.int32)


def has_many_copies(table: Table) -> bool:
    """Whether a typical row has more than about two copies, going by a sample's collisions."""
    if len(table) < _FEWEST_ROWS:
        return False
    picks = sample_positions(len(table), 4 * math.isqrt(len(table)))
    sizes = group_equal_rows(table[picks]).sizes
    return int(sizes @ (sizes - 1)) * len(table) > 2 * len(picks) ** 2


def sample_positions(total: int, count: int) -> Integers:
    """The same `count` random positions on every call, or all of them, shuffled."""
    return np.random.default_rng(0).choice(total, min(count, total), replace=False)


@inlined
def comes_first(table: Table, point: int, other: int) -> bool:
    """Dictionary order: it settles ties without regard to row order, units or labels."""
    for axis in range(table.shape[1]):
        if table[point, axis] != table[other, axis]:
            return table[point, axis] < table[other, axis]
    return False


@inlined
def _scramble(bits: int) -> int:
    bits = (bits ^ (bits >> 32)) * _ODD
    return (bits ^ (bits >> 29)) * _ODD


@inlined
def _key(table: Table, row: int, axis: int) -> int:
    """Adding 0.0 makes −0.0 equal 0.0. One NaN equals another."""
    value = peek(table, row * table.shape[1] + axis) + 0.0
    return to_bits(value) if value == value else -1


@inlined
def _slot_of(table: Table, slots: np.ndarray, queries: Table, query: int) -> int:
    """In an open-addressed hash table of rows: the slot of the query's equal, or an empty one."""
    dimension, code = table.shape[1], 0
    for axis in range(dimension):
        code += _scramble(_key(queries, query, axis) + axis * _ODD)
    slot = _scramble(code) >> 24
    while True:
        slot = (slot + 1) & (len(slots) - 1)
        row = slots[slot]
        if row < 0:
            return slot
        axis = 0
        while axis < dimension and _key(table, row, axis) == _key(queries, query, axis):
            axis += 1
        if axis == dimension:
            return slot


@compiled
def _label_rows(table: Table, slots: np.ndarray, labels: Integers) -> int:
    count = 0
    for row in range(len(table)):
        slot = _slot_of(table, slots, table, row)
        if slots[slot] < 0:
            slots[slot], labels[row] = row, count
            count += 1
        else:
            labels[row] = labels[slots[slot]]
    return count


@compiled
def _find_rows(table: Table, slots: np.ndarray, queries: Table, found: Integers) -> None:
    for query in range(len(queries)):
        found[query] = slots[_slot_of(table, slots, queries, query)]


@compiled
def _counting_sort(groups: Groups) -> None:
    labels, starts, members = groups
    for label in labels:
        starts[label + 2] += 1
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for item in range(len(labels)):
        members[starts[labels[item] + 1]] = item
        starts[labels[item] + 1] += 1
