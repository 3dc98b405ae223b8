"""Approximate search, and the choice between the exact methods."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from benchmarks.shapes import draw
from tests.neighbors import naive


@pytest.mark.parametrize("shape", ["mixture", "gaussian", "heavy"])
@pytest.mark.parametrize(("recall", "k"), [(0.7, 10), (0.9, 1), (0.95, 10)])
def test_the_recall_asked_for_is_delivered_on_fresh_queries(shape, recall, k):
    X, Q = draw(shape, 20_000, 3000, 20, seed=0)
    truth = ds.NeighborIndex(X).query(Q, k)[1]
    index = ds.NeighborIndex(X, recall=recall)
    distances, rows = index.query(Q, k)
    assert (rows[:, :, None] == truth[:, None]).any(axis=2).mean() == pytest.approx(
        recall, abs=0.02
    )
    assert_allclose(distances[0], naive.distances(X[rows[0]], Q[0]))
    assert_array_equal(index.query(Q[:7], k)[1], rows[:7])


@pytest.mark.parametrize("probes", [1, 3])
def test_probes_search_the_nearest_cells_alone(probes):
    X, Q = draw("gaussian", 3000, 40, 6, seed=1)
    index = ds.NeighborIndex(X, prototypes=12, probes=probes)
    rows = index.query(Q, 4)[1]
    centres = index._lookup.search.planner.built["prototype"].clusters.centres
    cells = naive.nearest(centres, X, 1)[1][:, 0]
    for query, found, probed in zip(Q, rows, naive.nearest(centres, Q, probes)[1], strict=True):
        members = np.flatnonzero(np.isin(cells, probed))
        assert_array_equal(found, members[naive.nearest(X[members], [query], 4)[1][0]])
    assert (rows != naive.nearest(X, Q, 4)[1]).any()


@pytest.mark.parametrize("options", [{"probes": 1}, {"recall": 0.1}])
@pytest.mark.parametrize("k", [50, 199, 200])
def test_small_cells_still_give_k_different_rows(options, k):
    X, Q = draw("gaussian", 200, 10, 6, seed=2)
    index = ds.NeighborIndex(X, prototypes=500, **options)
    distances, rows = index.query(Q, k)
    assert all(len(set(found)) == k for found in rows.tolist())
    assert np.isfinite(distances).all()
    assert_array_equal(index.count_within(Q, 2.5), ds.NeighborIndex(X).count_within(Q, 2.5))


@pytest.mark.parametrize(
    ("shape", "queries", "dimension", "decay", "method"),
    [
        ("gaussian", 10_000, 2, 0, "tree"),
        ("gaussian", 5, 3, 0, "scan"),
        ("gaussian", 2000, 48, 0, "scan"),
        ("mixture", 10_000, 32, 0, "prototype"),
        ("gaussian", 2000, 256, 1, "partial"),
    ],
)
def test_auto_picks_the_method_that_suits(shape, queries, dimension, decay, method):
    X, Q = (
        part / np.arange(1, dimension + 1) ** decay
        for part in draw(shape, 40_000, queries, dimension, 3)
    )
    index = ds.NeighborIndex(X)
    assert_array_equal(index.query(Q, 5)[1][:2], naive.nearest(X, Q[:2], 5)[1])
    assert index.method == method


def test_a_stream_of_single_queries_earns_a_tree():
    X, Q = draw("mixture", 50_000, 300, 3, seed=4)
    index = ds.NeighborIndex(X)
    rows = [index.query(query, 2)[1][0] for query in Q]
    assert (index.method, list(index._lookup.search.planner.built)) == ("tree", ["tree"])
    assert_array_equal(rows, index.query(Q, 2)[1])


@pytest.mark.parametrize(("copies", "are_rows"), [(1, True), (10, False), (4, True)])
def test_the_recall_holds_for_the_rows_themselves_and_for_repeated_rows(copies, are_rows):
    points = np.random.default_rng(1).normal(size=(14_000, 20))
    rows, queries = points[:9000].repeat(copies, axis=0), None if are_rows else points[9000:]
    exact = ds.NeighborIndex(rows, method="scan").query(queries, 10)[1]
    found = ds.NeighborIndex(rows, recall=0.8).query(queries, 10)[1]
    assert (found[:, :, None] == exact[:, None]).sum() / exact.size == pytest.approx(0.8, abs=0.02)
