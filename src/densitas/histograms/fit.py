"""`histogram`."""

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.checks import real_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.histograms.density import Histogram
from densitas.histograms.edges import choose_edges, rule_names
from densitas.histograms.mesh import make_mesh
from densitas.histograms.observations import read_observations, rows_to_keep
from densitas.histograms.requests import read_requests


def histogram(
    X: Data,
    bins: Data = "auto",
    *,
    range: Data = None,
    weights: Data = None,
    counts: Data = None,
    prior: float = 0.0,
) -> Histogram:
    """Estimate the density of the rows of `X` as their share in each cell over its volume.

    Parameters
    ----------
    X : list, array, data frame or series, in memory or in Dask
        One point in each row. A flat array is one column.
    bins : str, int or edges; or a list or dict with one for each column
        A rule ("auto", "sturges", "scott", "fd", "doane", "knuth", "cv", "equal_mass" or
        "blocks"), a number of even bins, or rising edges. A bin holds its left edge, and the last
        bin both of its edges.
    range : (low, high); or a list or dict with one for each column
        The outer edges. An end that is None comes from the data. Rows beyond are left out of the
        density and counted in its `outside`.
    weights : array, optional
        Relative weights of the rows. Their scale changes `counts`, but not the density.
    counts : array, optional
        How many times each row occurred.
    prior : float
        A pseudo-count for each cell, so that none has probability zero.

    Examples
    --------
    >>> import densitas as ds
    >>> density = ds.histogram([0.5, 1.0, 1.5, 2.0, 9.0], bins=2, range=(0, 2))
    >>> density
    Histogram(2 bins, 4 inside, 1 outside)
    >>> density.counts.tolist(), density.pdf([0.1, 1.9, 3.0]).tolist()
    ([1.0, 3.0], [0.25, 0.75, 0.0])
    """
    prior = real_number(prior, "prior", least=0.0, most=1e200)
    if is_partitioned(X):
        return on_partitions().histogram(X, bins, range, weights, counts, prior)
    rows = read_observations(X, weights, counts)
    requests = read_requests(bins, range, rows.values.shape[1], rows.columns)
    # A copy that converts the rows serves every pass. Any other can reuse the rules' memory.
    kept = None if rows.values.dtype == np.float64 else rows_to_keep(rows)
    axes = choose_edges(kept or rows, requests)
    totals = (kept or rows).totals(make_mesh(axes, len(rows.values)))
    kept = kept or rows_to_keep(rows)
    return Histogram(axes, totals, prior, rows.columns, rule_names(requests), kept)
