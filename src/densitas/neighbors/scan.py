"""Brute force: every point is bounded in a register tile, and the survivors are ranked exactly."""

import math

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.pool import map_ranges, thread_count
from densitas._compute.scratch import aligned_empty
from densitas.neighbors.collecting import Found
from densitas.neighbors.distinct import Groups
from densitas.neighbors.metrics import Table
from densitas.neighbors.packing import (
    BLOCK,
    GROUP,
    Blocks,
    block_packer,
    new_workspace,
    words_per_point,
)
from densitas.neighbors.searcher import Points, Searcher
from densitas.neighbors.tiles import cell_scanner
from densitas.neighbors.visitors import new_visitors

_VALUES_PER_TASK = 2**18


class ScanSearcher(Searcher):
    """Given `columns`, the tiles sum over those alone, and drop a point on that partial sum."""

    def __init__(self, points: Points, columns: Integers | None = None) -> None:
        self.points, self.columns = points, columns
        table = points.located if columns is None else points.located.take(columns, axis=1)
        rows = len(table)
        # Sorted rows would each be nearer than the last, and all survive. A stride mixes them.
        stride = int(rows * 0.382) + 1
        while math.gcd(stride, rows) > 1:
            stride += 1
        members = np.full(-(-rows // BLOCK) * BLOCK, -1)
        members[:rows] = np.arange(0, rows * stride, stride) % rows
        sample = np.sort(table[members[: min(rows, 31)]], axis=0).astype(np.float64)
        starts = np.array([0, len(members) // BLOCK])
        self.blocks = _pack(points.norm, table, members, starts, sample[None, len(sample) // 2])

    def collect(self, queries: Floats, located: Floats, found: Found) -> None:
        located = located if self.columns is None else located.take(self.columns, axis=1)
        scan_cells(self.points, self.blocks, queries, located, np.zeros((len(queries), 1)), found)

    def batch_size(self, queries: int, k: int) -> int:
        rows, size = len(self.points.located), self.points.located.size
        # Enough to repay a call on a small table; on a large one, few enough to stay in cache.
        most = min(max(2**23 // size, 384), 4096, 48 + 2**25 // rows)
        return tile_batch_size(self.points, queries, k, most)


def tile_batch_size(points: Points, queries: int, k: int, most: int) -> int:
    """Equal shares for the threads, in whole tiles. No answer depends on it."""
    values = points.located.size * (1 if points.ranker.form == points.norm else 256)
    if k == 0:  # Every point may be within the radius, and need its exact key.
        values = max(values, 8 * points.located.size + 1024 * len(points.located))
    most = max(min(most, 2**34 // values), 1)
    if queries * (values + 2**14) < 2**23:
        return max(queries, 1)
    rounds = -(-queries // (most * thread_count()))
    size = -(-queries // (rounds * thread_count()))
    return size if most < GROUP else -(-size // GROUP) * GROUP


def pack_cells(points: Points, cells: Groups, centres: Floats) -> Blocks:
    sizes = cells.sizes
    starts = np.append(0, np.cumsum(-(-sizes // BLOCK)))
    members = np.full(starts[-1] * BLOCK, -1)
    shifts = np.repeat(starts[:-1] * BLOCK - cells.starts[:-1], sizes)
    members[np.arange(len(shifts)) + shifts] = cells.members
    return _pack(points.norm, points.located, members, starts, centres)


def scan_cells(
    points: Points, blocks: Blocks, queries: Floats, located: Floats, gaps: Floats, found: Found
) -> None:
    visitors = new_visitors(len(queries), blocks.words.shape[1])
    space = new_workspace(located.shape[1])
    cell_scanner(points.norm)(blocks, points.ranker, queries, located, gaps, found, visitors, space)


def _pack(norm: int, table: Table, members: Integers, starts: Integers, centres: Floats) -> Blocks:
    count, dimension = len(members) // BLOCK, table.shape[1]
    length = words_per_point(norm, dimension)
    words = aligned_empty(count * length * BLOCK // 2).view(np.int32).reshape(count, length, BLOCK)
    terms = aligned_empty(count * BLOCK).view(np.float32).reshape(count, 2, BLOCK)
    spreads = np.sort(np.abs(table[:: len(table) // 16 + 1] - centres[0]).max(axis=1))
    unit = 1 / max(float(spreads[len(spreads) // 2] or spreads[-1] or 1.0), 1e-140)
    blocks = Blocks(words, terms, members.reshape(count, BLOCK), starts, centres, unit)

    def pack(start: int, stop: int) -> None:
        block_packer(norm)(table, blocks, start, stop, new_workspace(dimension))

    map_ranges(pack, count, _VALUES_PER_TASK // (BLOCK * dimension) + 1)
    return blocks
