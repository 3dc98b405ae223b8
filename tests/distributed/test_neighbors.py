"""An index over partitions returns the very rows that one in memory does."""

import dask
import numpy as np
import pandas as pd
import pytest

import densitas as ds
from tests.distributed.tables import array, frame, normal

# Tenths give ties, copies, and different squares with one rounded root.
TIED = normal(600, 2).round(1)
QUERIES = normal(60, 2, seed=4).round(1)


def assert_same(found, expected):
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(mine, theirs)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [1, 7, 600])
def test_ties_go_to_the_earlier_row_of_the_whole_table(metric, k):
    found, expected = (ds.NeighborIndex(rows, metric=metric) for rows in (array(TIED), TIED))
    assert_same(found.query(QUERIES, k), expected.query(QUERIES, k))


def test_lazy_queries_and_the_rows_themselves():
    table = pd.DataFrame(TIED.round(), columns=["a", "b"])
    found, expected = ds.NeighborIndex(frame(table)).persist(), ds.NeighborIndex(table)
    assert (len(found), found.columns) == (600, ("a", "b"))
    assert repr(found).startswith("PartitionedIndex(600 rows × 2 in 5 partitions")
    for lazy, plain in (None, None), (frame(table[["b", "a"]]), table):
        assert_same(dask.compute(*found.query(lazy, 3)), expected.query(plain, 3))
        assert_same(found.count_within(lazy, 1.0).compute(), expected.count_within(plain, 1.0))


def test_rows_within_a_radius():
    found, expected = (ds.NeighborIndex(rows, metric="manhattan") for rows in (array(TIED), TIED))
    radii = np.linspace(0, 0.5, len(QUERIES))
    assert_same(found.count_within(QUERIES, radii), expected.count_within(QUERIES, radii))
    for mine, theirs in zip(
        *(i.query_radius(QUERIES, radii) for i in (found, expected)), strict=True
    ):
        assert_same(mine, theirs)
    assert found.query_radius(QUERIES[:0], 1.0) == ([], [])
    assert found.query(QUERIES[:0], 2)[1].shape == (0, 2)


@pytest.mark.parametrize("metric", ["standardized", "mahalanobis", "cosine"])
@pytest.mark.parametrize("constant", [False, True])
def test_a_metric_is_estimated_from_the_whole_table(metric, constant):
    X = normal(300, 3) * [1, 100, 0 if constant else 0.01] + 5
    X = X[np.argsort(X[:, 0])]
    found, expected = (ds.NeighborIndex(rows, metric=metric) for rows in (array(X), X))
    (distances, rows), wanted = (index.query(X[:40] + 0.003, 4) for index in (found, expected))
    np.testing.assert_array_equal(rows, wanted[1])
    np.testing.assert_allclose(distances, wanted[0], rtol=1e-9)


def test_what_an_index_refuses():
    index = ds.NeighborIndex(array(TIED))
    for call, message in [
        (lambda: index.query(QUERIES, 601), "only 600 rows"),
        (lambda: index.query(None, 600), "only 599 other rows"),
        (lambda: index.query([[1, 2, 3]]), "2 columns"),
        (lambda: index.count_within(None, -1), "zero or more"),
        (lambda: index.query_radius(None, 1), "in memory"),
        (lambda: index.save("unwritten.npz"), "cannot be saved"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
