"""The neighbour estimate K/(NV)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.absent import NO_INTEGERS
from densitas._compute.arrays import Booleans, Data, Floats, Integers, Seed
from densitas.core.checks import one_of, real_number, whole_number
from densitas.core.density import Density
from densitas.core.masses import Masses, read_masses
from densitas.core.rows import read_queries, read_rows
from densitas.neighbors.balls import ROWS, SQUARES, WEIGHT, Question, measure_balls
from densitas.neighbors.collecting import Found
from densitas.neighbors.metrics import Table, choose_metric
from densitas.neighbors.places import Places, find_places, points_per_row
from densitas.neighbors.tables import fitted_terms

_LATTICE_POINTS = 12
_SMALLEST_SHARE = 1e-100
_NOT_NORMALIZED = "a neighbour estimate does not integrate to 1. Use ds.kde"


def knn_density(
    X: Data,
    k: int | str = "auto",
    *,
    metric: str = "euclidean",
    p: float = 2,
    metric_params: Mapping[str, Any] | None = None,
    weights: Data = None,
    counts: Data = None,
) -> "NeighborDensity":
    """The density K/(NV), where V is the volume of the ball out to the K-th nearest row.

    It does not integrate to 1: its tails fall too slowly. Use it to score and compare points, and
    `kde` for probabilities and sampling.

    Parameters
    ----------
    X : array or data frame, (N, D)
    k : int or "auto"
        "auto" is √N up to four columns and N^(4/(4 + D)) beyond. It also allows for rounded data.
    metric, p, metric_params
        As for `NeighborIndex`, except cosine, whose balls have no finite volume.
    weights : array, optional
        Relative. The ball still reaches the K-th row; K/N becomes the share of weight inside.
    counts : array, optional
        Repeats of each row.

    Examples
    --------
    >>> import densitas as ds
    >>> density = ds.knn_density([0.0, 1.0, 3.0, 7.0], k=2)
    >>> print(density.pdf(2.0))  # 2 of 4 rows in a ball of length 2
    0.25
    """
    choice = choose_metric(metric, p, metric_params)
    if choice.name == "cosine":
        raise ValueError(
            "A cosine ball is an endless cone, so it gives no density. Use another metric."
        )
    rows = read_rows(X)
    masses = read_masses(len(rows.values), weights, counts)
    return NeighborDensity(find_places(rows, choice, masses.each, masses.size), masses, k)


class NeighborDensity(Density):
    """What `knn_density` returns.

    Attributes
    ----------
    k : int
        The number of neighbours.
    sample_size : float
        The number of rows, counts included; with weights, Kish's effective number.
    """

    _normalized = False

    def __init__(self, places: Places, masses: Masses, k: int | str) -> None:
        self._places, self.columns = places, places.columns
        table, metric = places.search.table, places.search.metric
        self.dimension, self.sample_size = table.shape[1], masses.size
        ones = np.ones(len(places.positions))
        self._counts = ones if masses.counts is None else masses.counts[places.positions]
        self._masses = ones if masses.each is None else masses.each[places.positions]
        self._rows = int(self._counts.sum())
        if len(table) < 2:
            raise ValueError(
                f"X has no spread ({self._rows} sample{'s' * (self._rows > 1)}, all at one point), "
                "so no ball has a volume. Use ds.kde with a bandwidth."
            )
        self._log_unit_volume = metric.log_unit_volume(self.dimension)
        if self._log_unit_volume == math.inf:
            raise ValueError(
                f"The {metric.name} metric gives some direction no length, so its balls are "
                "endless. Drop the constant, redundant or zero-weight columns."
            )
        amounts = self._counts, self._masses, self._masses**2 / self._counts
        self._contents = np.column_stack([places.totals(amount) for amount in amounts])
        self._is_automatic = isinstance(k, str) and bool(one_of(k, "k", ["auto"]))
        self.k = (
            self._automatic_k(masses.size) if self._is_automatic else whole_number(k, "k", least=1)
        )
        if self.k > self._rows:
            raise ValueError(f"k is {self.k}, but X has only {self._rows} rows. Lower k.")
        # Widening alone is exact on a line of rounded values. A ball must span more of a lattice.
        self._fewest_points = self._is_automatic * (1 if self.dimension == 1 else _LATTICE_POINTS)
        ask = math.ceil(self.k * points_per_row(self._contents[:, ROWS]))
        self._first_ask = max(ask, self._fewest_points) + 2 if len(table) < self._rows else ask
        self._total_weight = float(self._masses.sum())

    def __repr__(self) -> str:
        return (
            f"NeighborDensity({self._rows:,} rows × {self.dimension}, "
            f"k={self.k}{' (auto)' * self._is_automatic}, "
            f"metric={self._places.search.metric.name!r}; does not integrate to 1)"
        )

    def loo_logpdf(self) -> Floats:
        """The log density at each fitted row, from the other rows.

        Of a row with a count, one copy is left out. Rows of zero weight or count are not listed.
        """
        if self.k >= self._rows:
            raise ValueError(
                f"k is {self.k}, but only {self._rows - 1} other rows are left. Lower k."
            )
        points = np.array(self._places.groups.labels)
        own = self._contents[points]
        own[:, ROWS] -= 1
        own[:, WEIGHT] = self._weight_of_others(points)
        log_volumes, held = self._balls(self._places.rows, points, own)
        others = self._weight_of_others(np.zeros_like(points))
        return np.log(held[:, WEIGHT]) - np.log(others) - log_volumes

    def pdf_interval(self, Q: Data, level: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper confidence limits of the mean density over each query's ball.

        The count in a ball is binomial, so the mass out to the K-th row is Beta(K, N − K + 1).
        With weights, K is the Kish size of the rows in the ball.
        """
        from scipy.special import betaincinv

        tail = (1 - real_number(level, "level", least=0, most=1)) / 2
        queries, is_number = read_queries(Q, self.dimension, self.columns)
        log_volumes, held = self._balls(self._in_fitted_terms(queries))
        # Below this share the quantiles are proportional to it, and the law's size would overflow.
        shares = np.maximum(held[:, WEIGHT] / self._total_weight, _SMALLEST_SHARE)
        log_pdf = self._log_pdf_of_balls(log_volumes, held)
        inside = np.maximum(held[:, WEIGHT] ** 2 / np.maximum(held[:, SQUARES], 1e-300), 1.0)
        # Without weights or repeats there is one law for all queries, and its quantiles are slow.
        laws, which = np.unique(inside + 1j * (inside / shares - inside + 1), return_inverse=True)
        with np.errstate(divide="ignore"):
            masses = np.log(betaincinv(laws.real, laws.imag, [[tail], [1 - tail]]))
        low, high = np.exp(masses[:, which] - np.log(shares) + log_pdf)
        return (low[0], high[0]) if is_number else (low, high)

    def sample(self, n: int = 1, rng: Seed = None) -> Any:
        """Raises: there is no distribution to draw from."""
        raise self._unanswerable("be sampled", _NOT_NORMALIZED)

    def _logpdf(self, queries: Floats) -> Floats:
        return self._log_pdf_of_balls(*self._balls(self._in_fitted_terms(queries)))

    def _log_pdf_of_balls(self, log_volumes: Floats, held: Floats) -> Floats:
        return np.log(held[:, WEIGHT]) - math.log(self._total_weight) - log_volumes

    def _extent(self) -> Floats:
        table = self._places.search.table / np.float64(self._places.search.metric.unit)
        low, high = table.min(axis=0), table.max(axis=0)
        margin = 0.1 * np.where(high > low, high - low, (high - low).max())
        return np.column_stack([low - margin, high + margin])

    def _knots(self) -> Floats:
        """The rows, and the points at which a ball's farthest row changes or changes sides."""
        search = self._places.search
        x = np.sort(search.table[:, 0] / np.float64(search.metric.unit))
        spans = {min(span, len(x) - 1) for span in (0, 1, self.k - 1, self.k)}
        return np.unique(np.concatenate([x[n:] / 2 + x[: len(x) - n] / 2 for n in spans]))

    def _row_masses(self) -> Floats:
        return self._masses

    def _gradient(self, queries: Floats) -> Floats:
        raise self._unanswerable("give a gradient", "it has a kink at every turn. Use ds.kde")

    def _automatic_k(self, size: float) -> int:
        """Uneven weights need more rows in a ball, to reach the same Kish size there."""
        k = size ** min(0.5, 4 / (4 + self.dimension)) * self._rows / size
        return min(max(round(k), 2), self._rows - 1)

    def _in_fitted_terms(self, queries: Floats) -> Floats:
        return fitted_terms(queries, self._places.search.metric, self.columns)

    def _weight_of_others(self, groups: Integers) -> Floats:
        """Each row's group without one copy of it. A row that outweighs the rest would cancel."""
        each, totals = self._masses / self._counts, np.bincount(groups, self._masses)[groups]
        heavy = each > 0.75 * totals
        rest = np.bincount(groups, np.where(heavy, 0.0, self._masses))[groups]
        return np.where(heavy, rest, totals - each)

    def _balls(
        self, queries: Table, own_points: Integers = NO_INTEGERS, own: Floats | None = None
    ) -> tuple[Floats, Floats]:
        search, contents = self._places.search, self._contents
        own = contents[:0] if own is None else own
        root = search.metric.takes_root
        question = Question(
            search.table, contents, float(self.k), self._fewest_points, root, own_points, own
        )
        radii, held = np.empty(len(queries)), np.empty((len(queries), 3))

        def measure(batch: Integers, found: Found, short: Booleans) -> None:
            measure_balls(batch, found, short, question, radii, held)

        search.run_until_enough(queries, self._first_ask + (len(own) > 0), measure)
        if not radii.all():
            raise ValueError("The rows differ by too little for float64 to measure. Rescale X.")
        return self._log_unit_volume + self.dimension * np.log(radii), held
