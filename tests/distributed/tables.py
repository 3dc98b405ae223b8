"""Small tables cut into uneven partitions."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np


def edges(rows):
    """Six partitions, among them an empty one and one of a single row."""
    return [0, rows // 5, rows // 5, rows // 5 + 1, rows // 2, rows * 7 // 8, rows]


def array(values):
    values = np.asarray(values)
    return da.from_array(values, chunks=(tuple(np.diff(edges(len(values)))), *values.shape[1:]))


def frame(table):
    """As read from files: the lengths are unknown, and every partition's index starts at 0."""
    parts = [table.iloc[a:b].reset_index(drop=True) for a, b in pairwise(edges(len(table)))]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=table.iloc[:0])


def normal(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)) + 0.6 * rng.normal(size=(rows, 1))


def masses(rows, seed=1):
    """Weights and counts with zeros. The first partition has no weight, the last far the most."""
    rng = np.random.default_rng(seed)
    weights = rng.exponential(size=rows) * (np.arange(rows) >= rows // 5)
    weights[rows * 7 // 8 :] *= 5
    return weights, rng.integers(0, 4, rows)
