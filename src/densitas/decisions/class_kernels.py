"""The default classifier's kernel estimates, whose form is chosen to classify well.

The bandwidth that best describes a class is seldom the one that best tells it from the others.
Three things are chosen by cross-validated log-loss: the kernel's shape, its width, and how far
the rows are drawn in toward their class's mean. Drawn in fully, each class is one normal.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.rows import Rows
from densitas.core.sample import read_sample
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.decisions.class_shapes import Cloud, Shape, cloud_of, shapes_of
from densitas.decisions.folds import duplication, held_out, shuffled, thinned
from densitas.decisions.ladder import WIDTHS, log_sums
from densitas.decisions.recipes import gaussian_estimate
from densitas.decisions.table import Table
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.scale import Bandwidth

_FOLDS = 5
_MOST_ROWS, _FEWEST_ROWS_OF_A_CLASS, _ROWS_TALLIED = 8192, 256, 2**14
_ENOUGH_QUERIES, _ENOUGH_SCORES = 1200, 2**17  # a score is one query's in one class
# A stray query is moved in to this many spans, where its square still fits in a float.
_FARTHEST = 1e50
# In nats of the whole sample's log-loss: what it costs to stray a factor e from the usual width.
_WIDTH_PENALTY = 0.25


class Choice(NamedTuple):
    shape: str
    spread: float  # the share of its offset from the class's mean that each row keeps
    width: float


class Ruler(NamedTuple):
    """Each column's robust origin and unit; and in that unit, its reach and least deviation."""

    centres: Floats
    units: Floats
    reaches: Floats
    narrowest: Floats
    is_lattice: bool

    def points(self, table: Table) -> Floats:
        return ((table.values - self.centres) / self.units).clip(-_FARTHEST, _FARTHEST)

    def cloud(self, table: Table) -> Cloud:
        return cloud_of(self.points(table), table.masses, self.reaches)


class Fold(NamedTuple):
    clouds: list[Cloud]  # of the classes that have rows outside the fold
    shapes: dict[str, list[Shape]]
    queries: Floats
    masses: Floats
    truth: Integers  # each query's position among the clouds


def fit_class_kernels(classes: list[Table]) -> list[KernelEstimate]:
    """A density for each table of distinct, complete rows, in columns that vary overall."""
    ruler = _measure(classes)
    choice = _choose(classes, ruler)
    clouds = [ruler.cloud(table) for table in classes]
    shapes = shapes_of(clouds, ruler.narrowest, only=choice.shape)[choice.shape]
    densities = []
    for table, cloud, shape in zip(classes, clouds, shapes, strict=True):
        mean = ruler.centres + cloud.mean * ruler.units
        if choice.spread == 0:
            rows = read_sample(Rows(mean[None], table.columns))
        else:
            drawn_in = table.values + (1 - choice.spread) * (mean - table.values)
            rows = table._replace(values=drawn_in).sample()
        bandwidth = Bandwidth(shape.scales * ruler.units * choice.width, shape.correlation)
        rule = f"log-loss: {choice.shape}, {choice.spread:.0%} of the rows' spread"
        densities.append(gaussian_estimate(rows, bandwidth, rule))
    return densities


def _measure(classes: list[Table]) -> Ruler:
    values = np.concatenate([table.values for table in classes])
    whole = read_sample(values, counts=np.concatenate([table.repeats for table in classes]))
    some, summaries = thin(whole, _ROWS_TALLIED), []
    for at in range(whole.dimension):
        seen = tally(some, at)
        seen = (seen if len(seen.values) > 1 else tally(whole, at)).without_atoms()
        (centre, span, reach), rounding = seen.bulk(), seen.rounding()
        narrowest = max(rounding.narrowest, seen.nearest_gaps().min() / 4) / span
        summaries.append((centre, span, reach / span, narrowest, rounding.is_regular))
    centres, units, reaches, narrowest, regular = np.array(summaries).T
    return Ruler(centres, units, reaches, narrowest, bool(regular.all()))


def _choose(classes: list[Table], ruler: Ruler) -> Choice:
    total = sum(table.rows for table in classes)
    fewest = min(max(2 * _MOST_ROWS // len(classes), 16), _FEWEST_ROWS_OF_A_CLASS)
    kept = [max(table.rows * _MOST_ROWS // total, fewest) for table in classes]
    some = [_some_rows(table, rows) for table, rows in zip(classes, kept, strict=True)]
    used, dimension = sum(table.rows for table in some), len(ruler.units)
    folds = list(_folds(some, ruler)) if len(classes) > 1 else []
    usual = (len(classes) / used) ** (1 / (dimension + 4))
    if not folds:
        return Choice("pooled", 1.0, usual)
    tried: dict[tuple[str, float], Floats] = {}

    def attempt(shape: str, spread: float) -> None:
        penalty = _WIDTH_PENALTY * np.log(WIDTHS / (usual * spread + 1 - spread)) ** 2
        losses = sum(_log_loss(fold, shape, spread, used) for fold in folds)
        asked = sum(len(fold.queries) for fold in folds)
        tried[shape, spread] = losses / sum(fold.masses.sum() for fold in folds) + penalty / asked

    def lowest(keys: list[tuple[str, float]]) -> tuple[str, float]:
        # Rounded, so that the first of equal choices wins whatever the units.
        return min(keys, key=lambda key: round(tried[key].min(), 9))

    for spread in (1.0, 0.0):
        for shape in folds[0].shapes:
            attempt(shape, spread)
    for shape in dict.fromkeys(lowest([k for k in tried if k[1] == end])[0] for end in (1.0, 0.0)):
        attempt(shape, 0.7)
        attempt(shape, 0.4)
    shape, spread = lowest(list(tried))
    # More rows call for narrower kernels, unless the width makes up for spread that was taken.
    narrowing = (used / total) ** (1 / (dimension + 4)) if spread == 1 else 1.0
    return Choice(shape, spread, _best_width(tried[shape, spread]) * narrowing)


def _best_width(losses: Floats) -> float:
    """At the bottom of a parabola through the lowest loss and its neighbours."""
    best = int(np.argmin(losses))
    if best in (0, len(losses) - 1):
        return float(WIDTHS[best])
    before, at, after = losses[best - 1 : best + 2]
    step = (before - after) / (2 * (before + after) - 4 * at)
    return float(WIDTHS[best] * (WIDTHS[1] / WIDTHS[0]) ** step)


def _some_rows(table: Table, rows: int) -> Table:
    """About that many rows, with the mass of them all."""
    if (some := thinned(table, rows)) is table:
        return table
    scale = table.masses.sum() / some.masses.sum()
    return some._replace(weights=some.masses / some.repeats * scale)


def _folds(classes: list[Table], ruler: Ruler) -> Iterator[Fold]:
    """Off a lattice, equal rows are copies, and one would give the other away."""
    counts = np.concatenate([table.repeats for table in classes])
    copies = duplication(counts)
    units = [table.repeats / copies for table in classes]
    deals = [held_out(each, _FOLDS, together=not ruler.is_lattice) for each in units]
    asked, enough = 0, min(_ENOUGH_QUERIES, _ENOUGH_SCORES // len(classes) + 1)
    for shares in zip(*deals, strict=True):
        pairs = [
            (table.with_counts(table.repeats - held * copies), table.with_counts(held * copies))
            for table, held in zip(classes, shares, strict=True)
        ]
        pairs = [pair for pair in pairs if pair[0].rows]
        tests = [(at, test) for at, (_, test) in enumerate(pairs) if test.rows]
        if len(pairs) < 2 or not tests:
            continue
        clouds = [ruler.cloud(train) for train, _ in pairs]
        queries = np.concatenate([ruler.points(test) for _, test in tests])
        masses = np.concatenate([test.masses for _, test in tests])
        truth = np.concatenate([np.full(test.rows, at) for at, test in tests])
        # Drawn by their place along the first column, which no naming of the classes changes.
        some = np.lexsort(queries.T[::-1])[shuffled(len(queries))[: 2 * enough]]
        shapes = shapes_of(clouds, ruler.narrowest)
        yield Fold(clouds, shapes, queries[some], masses[some], truth[some])
        if (asked := asked + len(some)) >= enough:
            return


def _log_loss(fold: Fold, shape: str, spread: float, rows: int) -> Floats:
    """Summed over the fold, at each width. No row costs more than if its chance were 1 in rows."""
    logs = np.empty((len(fold.clouds), len(fold.queries), len(WIDTHS)))
    for out, cloud, form in zip(logs, fold.clouds, fold.shapes[shape], strict=True):
        queries = form.whiten(fold.queries - cloud.mean)
        if spread:
            out[:] = log_sums(
                queries, form.whiten(cloud.points - cloud.mean) * spread, cloud.masses
            )
        else:
            np.multiply.outer(np.vecdot(queries, queries), -0.5 / WIDTHS**2, out=out)
            out += math.log(cloud.masses.sum())
        out -= form.log_volume
    logs -= logs.max(axis=0)
    chances = np.exp(np.maximum(logs, -100.0, out=logs), out=logs)
    right = chances[fold.truth, np.arange(len(fold.truth))] / chances.sum(axis=0)
    return -np.einsum("q,qw->w", fold.masses, np.log(right + 1 / (rows * len(logs))))
