"""A kernel estimate over partitioned rows: a mixture of each partition's own estimate."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats
from densitas._compute.elementwise import plain
from densitas._compute.progress import Progress
from densitas.core.checks import check_matrix
from densitas.core.density import Density
from densitas.core.grid import Grid, grid_points
from densitas.core.partitioned import is_partitioned
from densitas.distributed.graphs import calls, compute, run, share
from densitas.distributed.layout import as_array
from densitas.distributed.pieces import Piece, Pieces
from densitas.distributed.queries import read_lazily
from densitas.distributed.spread import Spread
from densitas.distributed.summary import summarise
from densitas.kernels.estimate import KernelEstimate

_MOST_KNOTS_UNTHINNED = 2**13
# A grid in memory keeps this part of its peak, and promises a little over three times that.
_GRID_RTOL = 3e-4


class PartitionedEstimate(Density):
    """What `kde` returns for a Dask collection. The rows stay in their partitions.

    Each question is a pass over the partitions, or several. `persist` makes them cheaper, and
    `summary` does without them.

    Attributes
    ----------
    bandwidth, boundary, kernel, rule, rtol, sample_size
        As for `KernelEstimate`.

    Examples
    --------
    >>> import dask.array as da
    >>> import densitas as ds
    >>> density = ds.kde(da.from_array([-1.0, 1.0], chunks=1), bandwidth=1.0)
    >>> density.logpdf([0.0, 50.0]).round(4).tolist()
    [-1.4189, -1202.1121]
    """

    def __init__(self, frame: KernelEstimate, pieces: Pieces, shares: Floats, rows: int) -> None:
        """`frame` is the same estimate of two rows that span the table."""
        self._frame, self._pieces, self._shares, self._rows = frame, pieces, shares, rows
        self.dimension, self.columns, self.rtol = frame.dimension, frame.columns, frame.rtol
        self.kernel, self.rule, self.sample_size = frame.kernel, frame.rule, frame.sample_size

    def __repr__(self) -> str:
        facts = repr(self._frame).split(", ", 1)[1]
        size = f"{self._rows:,} rows × {self.dimension} in {len(self._shares):,} partitions"
        return f"PartitionedEstimate({size}, {facts}"

    @property
    def bandwidth(self) -> Any:
        return self._frame.bandwidth

    @property
    def boundary(self) -> dict[int, str]:
        return self._frame.boundary

    def persist(self) -> "PartitionedEstimate":
        """The same estimate, with its rows and their trees kept in the workers' memory."""
        return PartitionedEstimate(self._frame, self._pieces.persist(), self._shares, self._rows)

    def summary(self, rtol: float = 1e-4) -> KernelEstimate:
        """An ordinary kernel estimate on the nodes of a lattice, which needs no Dask.

        At every point, |its pdf − the exact pdf| ≤ `rtol` · (the exact pdf + p₁), where p₁ is the
        peak of one kernel divided by the number of rows. It takes a Gaussian kernel in up to three
        columns, and one pass.
        """
        return summarise(self._frame, self._pieces, self._rows, rtol)

    def logpdf(self, Q: Data, *, progress: Progress = None) -> Any:
        if not is_partitioned(Q):
            return super().logpdf(Q, progress=progress)
        parts, lengths = read_lazily(Q, self.dimension, self.columns)
        question = share(partial(_log_term, rtol=self.rtol))
        return as_array(
            [self._pieces.ask_lazily(question, np.logaddexp, q) for q in parts], lengths
        )

    def loo_logpdf(self) -> Floats:
        raise self._unanswerable("leave a row out", "its rows are partitioned. Hold some rows out")

    def band(self, *_: Any, **__: Any) -> Any:
        raise self._unanswerable("give a band", "its rows are partitioned. Fit a sample of them")

    def save(self, path: Any) -> None:
        raise self._unanswerable("be saved", "its rows are partitioned. Save its summary()")

    def _logpdf(self, queries: Floats) -> Floats:
        return self._logpdf_within(queries, self.rtol)

    def _logpdf_within(self, queries: Floats, rtol: float) -> Floats:
        """Terms that are each within `rtol` and never negative have a sum that is within it."""
        if not len(queries):
            return np.empty(0)
        return self._pieces.ask(_log_term, np.logaddexp, queries, rtol)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        numbers, seeds = (
            rng.multinomial(n, self._shares),
            rng.integers(2**63, size=len(self._shares)),
        )
        draw, each = share(_draw), zip(self._pieces.each, numbers, seeds, strict=True)
        draws = compute(calls(run, ((draw, *task) for task in each if task[1])))
        return rng.permutation(np.concatenate([np.empty((0, self.dimension)), *draws]))

    def _support(self) -> Floats:
        return self._frame._support()

    def _periodic(self) -> Booleans:
        return self._frame._periodic()

    def _extent(self) -> Floats:
        return self._frame._extent()

    def _resolution(self) -> Floats:
        return self._frame._resolution()

    def _knots(self) -> Floats:
        return self._pieces.ask(_own_knots, partial(_join_knots, self._frame))

    def _grid(self, axes: tuple[Floats, ...]) -> Grid:
        values, peaks, averaged = self._pieces.ask(_grid_term, _add_each, axes)
        if not averaged and peaks > 3 * values.max():
            # Each partition errs by a part of its own peak, and these lie in different places.
            values = np.exp(self._logpdf_within(grid_points(axes), _GRID_RTOL)).reshape(
                values.shape
            )
        return Grid(axes, values, averaged=bool(averaged))

    def _probability(self, low: Floats, high: Floats) -> Any:
        return self._pieces.ask(_box_term, operator.add, low, high)

    def _mean(self) -> Floats:
        if self._periodic().any():
            return super()._mean()
        return self._pieces.ask(_spread, Spread.merge, False).mean

    def _covariance(self) -> Floats:
        if self._periodic().any():
            return super()._covariance()
        check_matrix(self.dimension, "The covariance", "Take a marginal.")
        return self._pieces.ask(_spread, Spread.merge, True).covariance

    def _marginal(self, positions: list[int]) -> "PartitionedEstimate":
        frame, pieces = self._frame._marginal(positions), self._pieces
        return PartitionedEstimate(
            frame, pieces.map(partial(_marginal, positions)), self._shares, self._rows
        )


def _log_term(piece: Piece, queries: Floats | None, rtol: float) -> Floats | None:
    if queries is None:
        return None
    # Arrays that have crossed the network may be read-only.
    return piece.model._logpdf_within(plain(queries), rtol) + math.log(piece.place)


def _draw(piece: Piece, n: int, seed: int) -> Floats:
    return piece.model._sample(int(n), np.random.default_rng(seed))


def _own_knots(piece: Piece) -> Floats:
    return piece.model._knots()


def _join_knots(frame: KernelEstimate, first: Floats, second: Floats) -> Floats:
    """Partitions mostly cover the same ground, where one knot in half a bandwidth will do."""
    knots = np.union1d(first, second)
    if len(knots) <= _MOST_KNOTS_UNTHINNED:
        return knots
    _, bandwidth, kernel, (side,), _ = frame._parts
    step = bandwidth.scales[0] * min(kernel.reach(1, 0.3), 1.0) / 2
    firsts = np.unique(np.floor(side.to_working(knots) / step), return_index=True)[1]
    return np.union1d(knots[firsts], knots[-1:])


def _grid_term(piece: Piece, axes: tuple[Floats, ...]) -> tuple[Floats, float, int]:
    grid = piece.model._grid(axes)
    return piece.place * grid.pdf, piece.place * grid.pdf.max(), int(grid.averaged)


def _add_each(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(operator.add, first, second))


def _box_term(piece: Piece, low: Floats, high: Floats) -> float:
    return piece.place * piece.model._probability(low, high)


def _spread(piece: Piece, with_covariance: bool) -> Spread:
    """A mean may exist where the covariance does not."""
    mean = piece.model._mean()
    return Spread(piece.place, mean, piece.model._covariance() if with_covariance else 0 * mean)


def _marginal(positions: list[int], piece: Piece) -> Piece:
    return Piece(piece.model._marginal(positions), piece.place, piece.size)
