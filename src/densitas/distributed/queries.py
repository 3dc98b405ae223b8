"""Answers for each row of a Dask collection, as lazy arrays with the same partitions.

A frame gets an array too. Dask assigns an array to a frame by position, but may reorder a series.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from densitas._compute.arrays import Data, Floats
from densitas.core.density import Density
from densitas.core.rows import Columns, read_queries
from densitas.distributed.graphs import Lazy
from densitas.distributed.layout import as_array, no_rows
from densitas.distributed.partitions import Part, Partitions
from densitas.families.distribution import Distribution


def logpdf(density: Density, Q: Data) -> Any:
    if isinstance(density, Distribution):
        density._require_single("score a Dask collection")
    # The density's own checks of shape and columns, now and not on computing.
    density.logpdf(_no_queries(Q, density.dimension))
    return answer_lazily(density.logpdf, Q, "Q")


def answer_lazily(
    method: Callable[[Data], Any],
    data: Data,
    name: str,
    dtype: Any = float,
    shape: tuple[int, ...] = (),
) -> Any:
    """`method` of each partition. It gives each row an answer of this `shape`."""
    table = Partitions(data, name)
    return as_array(table.map(partial(_answer, method)), table.lengths, dtype, shape)


def read_lazily(Q: Data, dimension: int, columns: Columns) -> tuple[list[Lazy], list[int] | None]:
    """Each partition as checked queries, or None if it is empty; and their lengths if known."""
    read_queries(_no_queries(Q, dimension), dimension, columns)
    table = Partitions(Q, "Q")
    return table.map(partial(_read, dimension, columns)), table.lengths


def _no_queries(Q: Data, dimension: int) -> Data:
    empty = no_rows(Q, "Q")
    if empty.ndim == 1 and dimension > 1:
        raise ValueError(
            f"Q must have one point in each row, with {dimension} columns as fitted, but it is a "
            "flat Dask collection."
        )
    return empty


def _answer(method: Callable[[Data], Any], part: Part) -> Any:
    return method(part.rows)


def _read(dimension: int, columns: Columns, part: Part) -> Floats:
    return read_queries(part.rows, dimension, columns)[0]
