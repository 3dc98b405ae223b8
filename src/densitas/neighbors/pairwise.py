"""Small tables of keys in a plain norm: queries by prototypes, or by a sample of the points."""

from functools import cache
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.jit import compiled
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import load, peek, splat, store
from densitas.neighbors.metrics import Table
from densitas.neighbors.ranking import SQUARES, accumulate

_RUN = 4 * LANES


def in_runs(table: Table) -> Floats:
    """Points as (runs, D, `_RUN`), padded with infinities."""
    padded = np.full((-(-len(table) // _RUN) * _RUN, table.shape[1]), np.inf)
    padded[: len(table)] = table
    return padded.reshape(-1, _RUN, table.shape[1]).transpose(0, 2, 1).copy()


def pairwise_keys(norm: int, queries: Table, runs: Floats) -> Floats:
    """Queries by points. The columns that belong to the padding are infinite."""
    keys = np.empty((len(queries), len(runs) * _RUN))
    _filler(norm)(np.ascontiguousarray(queries, np.float64), runs, keys)
    return keys


def as_lengths(norm: int, keys: Floats) -> Floats:
    return np.sqrt(keys) if norm == SQUARES else keys


@cache
def _filler(norm: int) -> Any:
    @compiled
    def fill(queries: Floats, runs: Floats, keys: Floats) -> None:
        dimension = queries.shape[1]
        for run in range(len(runs)):
            for query in range(0, len(queries), 2):
                other = min(query + 1, len(queries) - 1)
                first = second = splat(0.0, _RUN)
                for axis in range(dimension):
                    values = load(runs, (run * dimension + axis) * _RUN, _RUN)
                    first = accumulate(
                        norm, first, values - peek(queries, query * dimension + axis)
                    )
                    second = accumulate(
                        norm, second, values - peek(queries, other * dimension + axis)
                    )
                store(keys, query * keys.shape[1] + run * _RUN, first)
                store(keys, other * keys.shape[1] + run * _RUN, second)

    return fill
