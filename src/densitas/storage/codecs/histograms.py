"""A histogram: its edges, its cells' totals, and its rows if it kept them."""

from typing import Any

import numpy as np

from densitas.histograms.density import Histogram
from densitas.histograms.mesh import check_cells
from densitas.histograms.observations import Observations, Totals
from densitas.histograms.requests import read_requests
from densitas.storage.record import Codec, Record, exactly, listed


def _write(density: Histogram) -> dict[str, Any]:
    # Rows of zero weight may hold anything, and are no part of the model.
    rows = None if density._rows is None else density._rows.checked()
    return {
        "columns": listed(density.columns),
        "edges": list(density._axes),
        "cells": density._totals.masses,
        "outside": density.outside,
        "weight_norm": density._totals.norm,
        "prior": density.prior,
        "rule": density.rule,
        "rows": rows and rows.values,
        "weights": rows and rows.weights,
        "counts": rows and rows.counts,
    }


def _read(record: Record) -> Histogram:
    edges = record.each("edges", np.ndarray)
    record.require(edges and all(axis.ndim == 1 for axis in edges), "edges", "be flat arrays")
    columns = record.columns(len(edges))
    axes: Any = [request.bins for request in read_requests(edges, None, len(edges), columns)]
    cells = record.floats("cells", (check_cells([len(axis) - 1 for axis in axes]),), 0)
    totals = Totals(cells, record.number("outside", 0), record.number("weight_norm", 0))
    rows = record.floats("rows", None, optional=True)
    fits = rows is None or rows.shape[1:] == (len(axes),)
    record.require(fits, "rows", "have a column for each list of edges")
    each = (0 if rows is None else len(rows),)
    weights, counts = (record.floats(n, each, 0, optional=True) for n in ("weights", "counts"))
    kept = None if rows is None else Observations(rows, weights, counts, columns)
    rule = record.value("rule", str, optional=True)
    return Histogram(axes, totals, record.number("prior", 0), columns, rule, kept)


CODECS = [Codec("histogram", exactly(Histogram), _write, _read)]
