"""Rows under a fitted metric: the neighbour density, the index and the classifier's voters.

Nothing that was estimated or chosen is worked out again, and search structures are never saved.
"""

import math
from typing import Any

import numpy as np

from densitas._compute.elementwise import plain
from densitas.core.masses import Masses
from densitas.neighbors.ballots import cast_ballots
from densitas.neighbors.classifier import Classifier, Output
from densitas.neighbors.density import NeighborDensity
from densitas.neighbors.distinct import group_equal_rows
from densitas.neighbors.index import NeighborIndex
from densitas.neighbors.lookup import Lookup
from densitas.neighbors.metrics import Metric, Table, choose_metric
from densitas.neighbors.places import Places
from densitas.neighbors.ranking import LARGEST_VALUE, MIXED
from densitas.neighbors.search import Search
from densitas.neighbors.voting import Electorate
from densitas.storage.record import Codec, Record, exactly, listed

_METRICS = "euclidean manhattan chebyshev minkowski cosine standardized mahalanobis".split()  # noqa: SIM905
_SETTINGS = ("method", "recall", "prototypes", "probes")


def _write_space(rows: Table, metric: Metric, columns: Any) -> dict[str, Any]:
    return {
        "columns": listed(columns),
        "rows": rows,
        "unit": metric.unit,
        "metric": metric.name,
        "power": float(metric.power),
        "transform": metric.transform if metric.transform.size else None,
        "factor": metric.factor,
    }


def _read_space(record: Record) -> tuple[Table, Metric, Any]:
    rows = record.array("rows", (None, None), "f")
    rows = np.ascontiguousarray(rows, np.float32 if rows.itemsize == 4 else np.float64)
    is_sound = max(float(rows.max()), -float(rows.min())) <= LARGEST_VALUE
    record.require(is_sound, "rows", "be finite, and small enough to square")
    dimension, name = rows.shape[1], record.choice("metric", _METRICS)
    shape = (None if name == "mahalanobis" else 1, dimension)
    transform = record.floats("transform", shape, optional=True)
    # Fitted with neutral scales, the metric has every part but the saved map.
    weights = {"w": np.ones(dimension)} if name == "minkowski" and transform is not None else None
    choice = choose_metric(name, record.value("power", float), weights)
    if name in ("standardized", "mahalanobis"):
        choice = choice._replace(name="standardized", parameters={"V": np.ones(dimension)})
    metric = choice.fit(rows, 1.0, None, len(rows))
    record.require((transform is None) != bool(metric.transform.size), "transform", "suit metric")
    if transform is not None:
        metric = metric._replace(name=name, transform=plain(transform))
        metric = metric._replace(form=MIXED) if name == "mahalanobis" else metric
        metric = metric.bounded(rows)
        record.require(metric.farthest <= 4 * LARGEST_VALUE, "transform", "keep distances finite")
    unit, factor = (record.number(field, positive=True) for field in ("unit", "factor"))
    return rows, metric._replace(unit=unit, factor=factor), record.columns(dimension)


def _read_places(record: Record) -> Places:
    rows, metric, columns = _read_space(record)
    groups = group_equal_rows(rows)
    return Places(Search(rows[groups.firsts], metric), groups, np.arange(len(rows)), columns)


def _write_density(density: NeighborDensity) -> dict[str, Any]:
    places = density._places
    return _write_space(places.rows, places.search.metric, places.columns) | {
        "masses": None if (density._masses == 1).all() else density._masses,
        "counts": None if (density._counts == 1).all() else density._counts,
        "sample_size": float(density.sample_size),
        "k": density.k,
        "k_was_chosen": density._is_automatic,
        "fewest_points": int(density._fewest_points),
    }


def _read_density(record: Record) -> NeighborDensity:
    places = _read_places(record)
    masses = Masses(
        record.floats("masses", places.positions.shape, positive=True, optional=True),
        record.floats("counts", places.positions.shape, 1, optional=True),
        record.number("sample_size", positive=True),
    )
    density = NeighborDensity(places, masses, record.count("k"))
    vars(density).update(
        _is_automatic=record.value("k_was_chosen", bool),
        _fewest_points=record.count("fewest_points", 0),
    )
    return density


def _write_index(index: NeighborIndex) -> dict[str, Any]:
    lookup = index._lookup
    settings = {name: getattr(lookup.settings, name) for name in _SETTINGS}
    return _write_space(lookup.table, lookup.metric, index.columns) | settings


def _read_index(record: Record) -> NeighborIndex:
    rows, metric, columns = _read_space(record)
    index = NeighborIndex(rows, **{name: record.value(name) for name in _SETTINGS})
    plain, index.columns = index._lookup, columns
    record.require(plain.metric.unit == 1, "rows", "be of a size that can be squared")
    index._lookup = Lookup(plain.table, metric, plain.settings)
    return index


def write_voters(fitted: Classifier) -> dict[str, Any]:
    places = fitted.places
    return _write_space(places.rows, places.search.metric, places.columns) | {
        "positions": places.positions,
        "k": fitted.k,
        "error_curve": fitted.errors,
        "weighting": fitted.outputs[0].voters.weighting,
        "outputs": [_write_output(output) for output in fitted.outputs],
    }


def _write_output(output: Output) -> dict[str, Any]:
    ballots, of_row = output.voters.ballots, output.of_row
    # The first of equal rows of one class carries the votes of all, so no sum is rounded again.
    votes, (used, firsts) = np.zeros(len(of_row)), np.unique(of_row, return_index=True)
    votes[firsts] = ballots.masses[used]
    return {
        "labels": ballots.classes[of_row],
        "votes": votes,
        "class_factors": ballots.factors,
        "class_ranks": ballots.ranks,
    }


def read_voters(record: Record, classes: list[Any], rows_fitted: int) -> Classifier:
    """`classes` has the classes of each output."""
    places = _read_places(record)
    places = places._replace(
        positions=record.positions("positions", places.positions.shape, rows_fitted)
    )
    weighting, k = record.choice("weighting", ("uniform", "distance")), record.count("k")
    parts = zip(record.parts("outputs", len(classes)), map(len, classes), strict=True)
    outputs = [_read_output(part, places, count, weighting) for part, count in parts]
    record.require(all(k <= output.voters.size for output in outputs), "k", "not exceed the votes")
    return Classifier(places, outputs, k, record.floats("error_curve", (None,), optional=True))


def _read_output(record: Record, places: Places, classes: int, weighting: str) -> Output:
    each, points = places.positions.shape, places.groups.labels
    labels, votes = record.positions("labels", each, classes), record.floats("votes", each, 0)
    ballots, of_row = cast_ballots(places.search.table, points, labels, votes, classes)
    has_votes = ballots.masses.all() and math.isfinite(ballots.masses.sum())
    record.require(has_votes, "votes", "have a positive sum for each class at each point")
    factors = record.floats("class_factors", (classes,), 0)
    record.require(factors[labels].all(), "class_factors", "be positive for classes that vote")
    ranks = record.positions("class_ranks", (classes,), classes)
    ballots = ballots._replace(factors=factors, ranks=ranks)
    return Output(Electorate(places.search, ballots, weighting), of_row)


CODECS = [
    Codec("neighbor-density", exactly(NeighborDensity), _write_density, _read_density),
    Codec("neighbor-index", exactly(NeighborIndex), _write_index, _read_index),
]
