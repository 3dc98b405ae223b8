"""`histogram` on partitioned rows: agree on the edges, count each partition, and add."""

import math
import operator
from functools import cache, partial

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.sample import Sample
from densitas.distributed.partitions import Part, Partitions
from densitas.distributed.survey import Survey
from densitas.histograms.density import Histogram
from densitas.histograms.edges import edges_from, nothing_in_range, rule_names
from densitas.histograms.mesh import make_mesh
from densitas.histograms.observations import MOST_ROWS_KEPT, read_observations, rows_to_keep
from densitas.histograms.requests import Request, read_requests

# These weigh the evidence in the very rows that they see. Told the whole table's size, they would
# take a subsample's noise for detail.
_RULES_OF_EVIDENCE = ("knuth", "cv", "blocks")


def histogram(
    X: Data, bins: Data, limits: Data, weights: Data, counts: Data, prior: float
) -> Histogram:
    table = Partitions(X, weights=weights, counts=counts)
    dimension, columns = table.heading()
    requests = read_requests(bins, limits, dimension, columns)
    rule = rule_names(requests)
    survey = cache(lambda: Survey(table, _box(requests) if rule else None))

    def rows_within(_: Floats) -> Sample:
        if not survey().rows:
            raise nothing_in_range()
        sample = survey().subsample()
        if any(isinstance(bins, str) and bins in _RULES_OF_EVIDENCE for bins, *_ in requests):
            return sample
        return sample._replace(size=survey().size)

    axes = edges_from(requests, columns, lambda: survey().limits, rows_within)
    keeps_rows = sum(table.lengths or [0]) <= MOST_ROWS_KEPT
    total = table.reduce(partial(_count, axes, prior, rule, keeps_rows), operator.add)
    if total is None:
        raise table.nothing_to_fit()
    return total


def _box(requests: list[Request]) -> Floats | None:
    if all(low is high is None for _, low, high in requests):
        return None
    ends = np.array([request[1:] for request in requests], dtype=np.float64)
    return np.where(np.isnan(ends), [-math.inf, math.inf], ends)


def _count(
    axes: list[Floats], prior: float, rule: str | None, keeps_rows: bool, part: Part
) -> Histogram:
    rows = read_observations(part.rows, **part.options)
    kept = rows_to_keep(rows) if keeps_rows else None
    return Histogram(axes, rows.totals(make_mesh(axes)), prior, rows.columns, rule, kept)
