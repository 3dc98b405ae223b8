"""Dask collections as lists of partitions of whole rows, with their weights and labels in step."""

import math
import sys
import uuid
from itertools import accumulate, pairwise
from numbers import Number
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from densitas._compute.arrays import Data
from densitas.core.partitioned import is_partitioned
from densitas.distributed.graphs import Lazy, as_list, calls, compute


class Layout(NamedTuple):
    """Each partition is a list: the rows, then the values of `beside` for those rows."""

    partitions: list[Lazy]
    lengths: list[int] | None  # None where only computing them would tell
    beside: list[str]


def no_rows(data: Data, name: str) -> Any:
    """An empty array or frame with the collection's columns."""
    if _is_frame(data):
        return data._meta
    if not isinstance(data, da.Array):
        raise TypeError(
            f"{name} must be a Dask array, data frame or series, not a {type(data).__name__}. "
            "Convert it to one."
        )
    if data.ndim == 0 or math.isnan(sum(data.shape[1:])):
        raise ValueError(
            f"{name} must have one point in each row, and a known number of columns, but it has "
            f"shape {data.shape}."
        )
    return np.empty((0, *data.shape[1:]), data.dtype)


def varies_by_row(value: Data) -> bool:
    is_single = value is None or isinstance(value, str | Number)
    return not is_single and (is_partitioned(value) or getattr(value, "ndim", 1) > 0)


def lay_out(data: Data, name: str, beside: dict[str, Data]) -> Layout:
    """Values in `beside` go with the rows by position, as they do in memory."""
    no_rows(data, name)
    lengths = _known_lengths(data)
    together = data, *beside.values()
    if beside and all(_is_frame(each) and _is_cut_like(each, data) for each in together):
        # In one expression the columns share their source, and so the order that a shuffle gave.
        joined = data.map_partitions(
            as_list, *beside.values(), meta=(None, object), enforce_metadata=False
        )
        return Layout(joined.to_delayed(), None, list(beside))
    columns = [_split(data)]
    for option, values in beside.items():
        if is_partitioned(values):
            no_rows(values, option)
            if _is_cut_like(values, data):
                columns.append(_split(values))
                continue
        lengths = lengths or _count_rows(columns[0])
        columns.append(_cut(values, option, lengths))
    return Layout(calls(as_list, zip(*columns, strict=True)), lengths, list(beside))


def as_array(
    parts: list[Lazy], lengths: list[int] | None, dtype: Any = float, shape: tuple[int, ...] = ()
) -> Any:
    """The partitions as one array, in which each row has this `shape`. None is an empty one."""
    empty, name = np.empty((0, *shape), dtype), f"densitas-array-{uuid.uuid4().hex}"
    keys = [(name, number, *[0] * len(shape)) for number in range(len(parts))]
    layer = {
        key: Task(key, _as_block, TaskRef(part.key), empty)
        for key, part in zip(keys, parts, strict=True)
    }
    graph = HighLevelGraph.from_collections(name, layer, parts)
    return da.Array(
        graph, name, (tuple(lengths or [math.nan] * len(parts)), *zip(shape)), meta=empty
    )


def _as_block(part: Any, empty: Any) -> Any:
    return empty if part is None else np.asanyarray(part, empty.dtype).reshape(-1, *empty.shape[1:])


def _is_frame(data: Data) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


def _known_lengths(data: Data) -> list[int] | None:
    return None if _is_frame(data) or math.isnan(data.shape[0]) else list(data.chunks[0])


def _is_cut_like(values: Data, data: Data) -> bool:
    """As far as can be told without computing. Each task compares the lengths that it gets."""
    counts = {each.npartitions if _is_frame(each) else each.numblocks[0] for each in (values, data)}
    return len(counts) == 1 and _known_lengths(values) is _known_lengths(data) is None


def _split(data: Data) -> list[Lazy]:
    if not _is_frame(data):
        return list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().ravel())
    parts = data.to_delayed()
    # The optimiser may join small partitions, and results must keep to the collection's own.
    return parts if len(parts) == data.npartitions else data.to_delayed(optimize_graph=False)


def _count_rows(parts: list[Lazy]) -> list[int]:
    return compute(calls(len, zip(parts)))


def _cut(values: Data, name: str, lengths: list[int]) -> list[Any]:
    """`values` in partitions of these lengths."""
    if is_partitioned(values):
        parts = _split(values)
        sizes = _known_lengths(values) or _count_rows(parts)
    else:
        parts, sizes = [], [len(values)]
    if sum(sizes) != sum(lengths):
        raise ValueError(
            f"{name} must have one entry for each of the {sum(lengths)} rows, not {sum(sizes)}."
        )
    if parts and sizes == lengths:
        return parts
    if not parts:
        values = list(values) if isinstance(values, list | tuple) else np.array(values, subok=True)
        spans = pairwise(accumulate(lengths, initial=0))
        return [values[start:stop] for start, stop in spans]
    empty = np.asarray(no_rows(values, name))
    return _split(as_array(parts, sizes, empty.dtype, empty.shape[1:]).rechunk({0: tuple(lengths)}))
