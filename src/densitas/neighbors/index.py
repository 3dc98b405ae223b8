"""The public index over a table's rows."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats, Integers
from densitas._compute.progress import Progress, reporting
from densitas.core.checks import check_size, one_of, real_number, whole_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import read_numbers, read_rows
from densitas.core.saving import Savable
from densitas.neighbors.listing import Listing
from densitas.neighbors.lookup import Lookup
from densitas.neighbors.metrics import Table, choose_metric
from densitas.neighbors.planner import METHODS
from densitas.neighbors.prototypes import MOST_PROTOTYPES
from densitas.neighbors.search import Settings
from densitas.neighbors.tables import own_table, query_table

# Up to here an exact search is as fast as an approximate one.
_MOST_COLUMNS_FOR_EXACT = 5
_EXACT_SETTINGS = {method: Settings(method) for method in METHODS}


class NeighborIndex(Savable):
    """Exact nearest neighbours, by whichever method suits the data and the queries.

    Every exact method returns the same rows: those nearest by float64 coordinate differences,
    with ties going to the earlier row. The index keeps its own copy of `X`.

    Parameters
    ----------
    X : array or data frame, (N, D)
    method : "auto", "tree", "scan", "partial" or "prototype"
    metric : str
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "standardized" or
        "mahalanobis".
    p : float
        The power of the Minkowski metric.
    metric_params : dict, optional
        Column weights "w" for Minkowski, variances "V" for standardized, and the covariance "V" or
        its inverse "VI" for Mahalanobis. The last two are estimated from `X` by default.
    recall : float
        Below 1, `query` searches only enough cells to find that share of the true neighbours.
    prototypes : int, optional
        The number of cells of the prototype method.
    probes : int, optional
        In place of `recall`, how many of the nearest cells `query` searches.

    Examples
    --------
    >>> import densitas as ds
    >>> index = ds.NeighborIndex([[0, 0], [3, 4], [1, 0]])
    >>> index.query([[3, 0]], 2)
    (array([[2., 3.]]), array([[2, 0]]))
    >>> index.count_within(None, 1.0)
    array([1, 0, 1])
    """

    def __init__(
        self,
        X: Data,
        *,
        method: str = "auto",
        metric: str = "euclidean",
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
        recall: float = 1.0,
        prototypes: int | None = None,
        probes: int | None = None,
    ) -> None:
        choice = choose_metric(metric, p, metric_params)
        values, self.columns = read_rows(X)
        self.size, self.dimension = values.shape
        settings = _read_settings(method, recall, prototypes, probes, self.dimension)
        table, unit = own_table(values, self.columns, choice.name == "cosine")
        self._lookup = Lookup(table, choice.fit(table, unit, None, self.size), settings)

    def __new__(cls, X: Data = None, **_: Any) -> "NeighborIndex":
        return super().__new__(on_partitions().PartitionedIndex if is_partitioned(X) else cls)

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # The signature for help().

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return (
            f"NeighborIndex({self.size:,} rows × {self.dimension}, "
            f"metric={self._lookup.metric.name!r}, method={self.method!r})"
        )

    @property
    def method(self) -> str:
        """The method in use. "auto" settles at the first query, and may change for later ones."""
        return self._lookup.method

    def query(
        self, Q: Data = None, k: int = 1, *, progress: Progress = None
    ) -> tuple[Floats, Integers]:
        """The distances and positions of each query's `k` nearest rows, each of shape (len(Q), k).

        `Q=None` asks for every fitted row, with that row itself left out, but not its copies.
        """
        if progress is None and (found := self._lookup.nearest_at_once(Q, k)):
            return found
        queries = self._read(Q)
        with reporting(progress, len(queries)):
            return self._lookup.nearest(queries, k, Q is None)

    def count_within(self, Q: Data, r: Data, *, progress: Progress = None) -> Integers:
        """How many rows are at distance `r` or less from each query. It is always exact.

        `r` is one number, or one for each query. With `Q=None`, no row counts itself.
        """
        queries = self._read(Q)
        with reporting(progress, len(queries)):
            return self._lookup.count(queries, self._reaches(r, len(queries))) - (Q is None)

    def query_radius(
        self, Q: Data, r: Data, *, progress: Progress = None
    ) -> tuple[list[Floats], list[Integers]]:
        """The distances and positions of the rows that `count_within` counts, nearest first.

        Each is a list with one array for each query.
        """
        queries = self._read(Q)
        with reporting(progress, 2 * len(queries)):
            return self._list_within(queries, self._reaches(r, len(queries)), Q is None)

    def _list_within(self, queries: Table, reaches: Floats, are_rows: bool) -> tuple[Any, Any]:
        lookup = self._lookup
        counts = lookup.count(queries, reaches)
        edges = np.zeros(len(counts) + 1, np.int64)
        (counts - are_rows).cumsum(out=edges[1:])
        check_size(2 * int(edges[-1]), "The result", "Use a smaller r, or count_within.")
        listing = Listing.empty(edges, are_rows, lookup.metric)
        lookup.list_within(queries, reaches, counts, listing)
        return _cut(listing)

    def _read(self, Q: Data) -> Table:
        if Q is None:
            return self._lookup.table
        return query_table(Q, self._lookup.metric, self.dimension, self.columns)

    def _reaches(self, r: Data, queries: int) -> Floats:
        radii = np.array(r if isinstance(r, float) else read_numbers(r, "r").values, np.float64)
        if radii.shape not in ((), (queries,)):
            raise ValueError(f"r must be one number or one for each of the {queries} queries.")
        if np.count_nonzero(radii >= 0) < radii.size:
            raise ValueError(f"r must be zero or more, not {radii[~(radii >= 0)][0]}.")
        reaches = self._lookup.metric.reaches(radii.ravel())
        return reaches if radii.ndim else reaches.repeat(queries)


def _cut(listing: Listing) -> tuple[list[Floats], list[Integers]]:
    """Each query's stretch of both arrays. Views are dear, so the empty ones are shared."""
    distances, rows, ends = listing.distances, listing.rows, listing.edges.tolist()
    each_distances, each_rows = [distances[:0]] * (len(ends) - 1), [rows[:0]] * (len(ends) - 1)
    for query, (start, stop) in enumerate(pairwise(ends)):
        if start < stop:
            each_distances[query], each_rows[query] = distances[start:stop], rows[start:stop]
    return each_distances, each_rows


def _read_settings(
    method: Any, recall: object, prototypes: object, probes: object, dimension: int
) -> Settings:
    is_plain = type(method) is str and type(recall) is float and prototypes is probes is None
    if is_plain and recall == 1 and method in _EXACT_SETTINGS:
        return _EXACT_SETTINGS[method]
    settings = Settings(
        one_of(method, "method", METHODS),
        real_number(recall, "recall", least=0.01, most=1),
        None if prototypes is None else whole_number(prototypes, "prototypes", least=1),
        None if probes is None else whole_number(probes, "probes", least=1),
    )
    if settings.recall < 1 and probes is not None:
        raise ValueError("Give recall or probes, not both: recall is what sets the probes.")
    if (settings.prototypes or 0) > MOST_PROTOTYPES:
        raise ValueError(f"prototypes may be at most {MOST_PROTOTYPES:,}, not {prototypes}.")
    if settings.is_exact and prototypes is None:
        return settings
    if settings.method not in ("auto", "prototype"):
        raise ValueError(f"recall, prototypes and probes need method='prototype', not {method!r}.")
    only_recall = settings.method == "auto" and prototypes is None and probes is None
    if only_recall and dimension <= _MOST_COLUMNS_FOR_EXACT:
        return Settings()
    return settings._replace(method="prototype")
