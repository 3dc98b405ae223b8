"""A neighbour index over partitioned rows: an index for each partition, and merged answers."""

import operator
from collections.abc import Mapping
from copy import copy
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.progress import Progress
from densitas.core.checks import check_matrix, check_size, whole_number
from densitas.core.density import UnanswerableError
from densitas.core.partitioned import is_partitioned
from densitas.core.rows import read_numbers, read_queries, read_rows
from densitas.distributed import nearest
from densitas.distributed.graphs import Lazy, calls, share
from densitas.distributed.layout import as_array
from densitas.distributed.partitions import Part, Partitions
from densitas.distributed.pieces import Piece, Pieces, has_changed
from densitas.distributed.queries import read_lazily
from densitas.distributed.spread import Spread
from densitas.distributed.survey import Survey
from densitas.neighbors.index import NeighborIndex
from densitas.neighbors.metrics import choose_metric
from densitas.neighbors.tables import own_table


class PartitionedIndex(NeighborIndex):
    """What `NeighborIndex` makes of a Dask collection. Positions count through all partitions.

    Queries in memory get arrays. A Dask collection of queries, or None, gets lazy ones.

    Examples
    --------
    >>> import dask.array as da
    >>> import densitas as ds
    >>> index = ds.NeighborIndex(da.from_array([[0, 0], [3, 4], [1, 0]], chunks=2))
    >>> index.query([[3, 0]], 2)
    (array([[2., 3.]]), array([[2, 0]]))
    """

    def __init__(self, X: Data, **options: Any) -> None:
        table = Partitions(X)
        self.dimension, self.columns = table.heading()
        # The options' own checks, before any pass.
        NeighborIndex(np.arange(1.0, 2 * self.dimension + 1).reshape(2, -1), **options)
        choice = choose_metric(
            options.get("metric", "euclidean"), options.get("p", 2), options.get("metric_params")
        )
        self._metric, self._method = choice.name, options.get("method", "auto")
        survey = Survey(table)
        if choice.name == "cosine":
            table.gather(_check_directions)
        if choice.name in ("standardized", "mahalanobis") and not choice.parameters:
            options |= _whole_tables_metric(survey, choice.name)
        self._lengths = [0 if each is None else each.rows for each in survey.measures]
        *self._starts, self.size = accumulate(self._lengths, initial=0)
        built = table.map(partial(_build, options, self._starts, self._lengths))
        self._pieces = Pieces([each for each, n in zip(built, self._lengths, strict=True) if n])
        self._own_rows = read_lazily(X, self.dimension, self.columns)[0]

    def __repr__(self) -> str:
        size = f"{self.size:,} rows × {self.dimension} in {len(self._pieces.each):,} partitions"
        return f"PartitionedIndex({size}, metric={self._metric!r}, method={self.method!r})"

    @property
    def method(self) -> str:
        """The method that was asked for. Under "auto", each partition chooses its own."""
        return self._method

    def persist(self) -> "PartitionedIndex":
        """The same index, with each partition's own kept in the workers' memory."""
        kept = copy(self)
        kept._pieces = self._pieces.persist()
        return kept

    def save(self, path: Any) -> None:
        raise UnanswerableError("An index of partitioned rows cannot be saved. Save the rows.")

    def query(self, Q: Data = None, k: int = 1, *, progress: Progress = None) -> tuple[Any, Any]:
        k, own = whole_number(k, "k", least=1), Q is None
        if k > self.size - own:
            raise ValueError(
                f"{k} neighbours were asked for, but there are only "
                f"{self.size - own}{' other' * own} rows."
            )
        question, merge = partial(nearest.nearest, k + own), partial(nearest.merge_nearest, k + own)
        if not (own or is_partitioned(Q)):
            queries = read_queries(Q, self.dimension, self.columns)[0]
            check_size(2 * len(queries) * k, "The result", "Query in parts.")
            return nearest.finish(self._pieces.ask(question, merge, queries), None)
        found, lengths = self._ask_lazily(Q, question, merge)
        starts = self._starts if own else [None] * len(found)
        pairs = calls(nearest.finish, zip(found, starts, strict=True))
        distances, rows = (calls(operator.getitem, ((pair, n) for pair in pairs)) for n in (0, 1))
        return as_array(distances, lengths, float, (k,)), as_array(rows, lengths, np.int64, (k,))

    def count_within(self, Q: Data, r: Data, *, progress: Progress = None) -> Any:
        radii = read_numbers(r, "r").values
        if not (Q is None or is_partitioned(Q)):
            queries = read_queries(Q, self.dimension, self.columns)[0]
            return self._pieces.ask(partial(nearest.count, radii), operator.add, queries)
        if radii.ndim or not radii >= 0:
            raise ValueError("With partitioned queries, r must be one number, zero or more.")
        counts, lengths = self._ask_lazily(Q, partial(nearest.count, radii), operator.add)
        return as_array(counts, lengths, np.int64) - (Q is None)

    def query_radius(self, Q: Data, r: Data, *, progress: Progress = None) -> tuple[Any, Any]:
        """As in memory, except that rows at the same reported distance are listed by position."""
        if Q is None or is_partitioned(Q):
            raise TypeError(
                "query_radius gives lists, so it needs queries that are in memory. Pass some at a "
                "time, or use count_within."
            )
        queries, radii = read_queries(Q, self.dimension, self.columns)[0], read_numbers(r, "r")[0]
        owners, distances, rows = self._pieces.ask(
            nearest.within, nearest.join_within, queries, radii
        )
        order = np.lexsort((rows, distances, owners))
        ends = np.cumsum(np.bincount(owners, minlength=len(queries)))
        return np.split(distances[order], ends)[:-1], np.split(rows[order], ends)[:-1]

    def _ask_lazily(self, Q: Data, question: Any, merge: Any) -> tuple[list[Lazy], Any]:
        parts, lengths = (
            (self._own_rows, self._lengths)
            if Q is None
            else read_lazily(Q, self.dimension, self.columns)
        )
        shared = share(question)
        return [self._pieces.ask_lazily(shared, merge, part) for part in parts], lengths


def _check_directions(part: Part) -> None:
    own_table(*read_rows(part.rows), is_cosine=True)


def _whole_tables_metric(survey: Survey, name: str) -> dict[str, Any]:
    """Left to itself, each partition would measure by its own spread."""
    task = partial(_spread, survey.limits[:, 0], name == "mahalanobis")
    spread = survey.table.reduce(task, Spread.merge)
    variances = spread.covariance * (spread.mass / max(spread.mass - 1, 1))
    if name == "mahalanobis" or variances.all():
        return {"metric_params": {"V": variances}}
    # A constant column has no length.
    weights = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)
    return {"metric": "minkowski", "p": 2, "metric_params": {"w": weights}}


def _spread(origin: Floats, is_full: bool, part: Part) -> Spread:
    offsets = read_rows(part.rows).values - origin
    offsets -= (mean := offsets.mean(axis=0))
    check_matrix(len(origin) * is_full, "The covariance", 'Use metric="standardized".')
    scatter = offsets.T @ offsets if is_full else np.einsum("na,na->a", offsets, offsets)
    return Spread(len(offsets), mean, scatter / len(offsets))


def _build(options: Mapping[str, Any], starts: list[int], lengths: list[int], part: Part) -> Piece:
    index = NeighborIndex(part.rows, **options)
    if len(index) != lengths[part.number]:
        raise has_changed(part.number)
    return Piece(index, starts[part.number], 16 * index.size * index.dimension)
