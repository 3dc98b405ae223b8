import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import densitas as ds

METHODS = ["tree", "scan", "partial", "prototype"]
RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(720, 5)) @ RNG.normal(size=(5, 5))
X, Q = POINTS[:700], POINTS[700:]
VARIANCES, COVARIANCE = X.var(axis=0, ddof=1), np.cov(X.T)
WEIGHTS = np.array([0.0, 1, 2, 3, 9])
CASES = [
    *[({"metric": "minkowski", "p": p}, {"p": p}) for p in (0.5, 1, 1.2, 1.5, 3, 7.5, np.inf)],
    *[
        ({"metric": "minkowski", "metric_params": {"p": p, "w": WEIGHTS}}, {"p": p, "w": WEIGHTS})
        for p in (1, 2, 5, np.inf)
    ],
    ({"p": 3}, {"p": 3}),
    ({"metric": "cityblock"}, {"p": 1}),
    ({"metric": "cosine"}, {"metric": "cosine"}),
    ({"metric": "standardized"}, {"metric": "seuclidean", "V": VARIANCES}),
    (
        {"metric": "seuclidean", "metric_params": {"V": WEIGHTS + 1}},
        {"metric": "seuclidean", "V": WEIGHTS + 1},
    ),
    *[
        (
            {"metric": "mahalanobis", "metric_params": given},
            {"metric": "mahalanobis", "VI": np.linalg.inv(COVARIANCE)},
        )
        for given in (None, {"V": COVARIANCE}, {"VI": np.linalg.inv(COVARIANCE)})
    ],
]


@pytest.mark.parametrize(("ours", "theirs"), CASES)
@pytest.mark.parametrize("method", METHODS)
def test_metrics_agree_with_scipy(method, ours, theirs):
    table = cdist(Q, X, **{"metric": "minkowski", **theirs})
    index = ds.NeighborIndex(X, method=method, **ours)
    distances, rows = index.query(Q, 6)
    assert_array_equal(rows, table.argsort(axis=1)[:, :6])
    assert_allclose(distances, np.sort(table)[:, :6], rtol=1e-9)
    assert index.count_within(Q, distances[:, 3]).tolist() == [4] * len(Q)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "standardized"},
        {"metric": "mahalanobis"},
        {"metric": "cosine"},
        {"p": 3},
        {"p": 1.1},
    ],
)
@pytest.mark.parametrize("offset", [1, 1.7e9])
def test_methods_agree_on_ties_with_a_search_that_rules_nothing_out(options, offset):
    rows = np.random.default_rng(1).integers(7, size=(900, 4)) * [1, 3, 1e-3, 1e4] + offset
    everything = ds.NeighborIndex(rows, method="scan", **options).query(rows[:40], len(rows))
    for method in METHODS:
        found = ds.NeighborIndex(rows, method=method, **options).query(rows[:40], 9)
        assert_array_equal(found[1], everything[1][:, :9])
        assert_array_equal(found[0], everything[0][:, :9])


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "standardized"},
        {"p": 3},
        {"metric": "mahalanobis", "metric_params": {"V": COVARIANCE}},
    ],
)
def test_a_far_outlier_loosens_no_bound(options):
    rows = np.vstack([X, np.full(5, 1e20)])
    index = ds.NeighborIndex(rows, method="tree", **options)
    distances, found = index.query(Q, 3)
    assert_array_equal(found, index.query(Q, len(rows))[1][:, :3])
    assert (index._lookup.search.metric.slacks(Q) < 1e-9 * distances[:, 0]).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_far_clump_is_searched_exactly_where_the_whitening_cancels(method):
    rng = np.random.default_rng(2)
    steps = rng.integers(9, size=(600, 1)) + [0, 1e-5] * rng.normal(size=(600, 2))
    rows = np.vstack([steps, steps[:200] + 1e9])
    given = {"V": [[1, 1], [1, 1 + 1e-10]]}
    index = ds.NeighborIndex(rows, method=method, metric="mahalanobis", metric_params=given)
    assert index._lookup.metric.cancellation > 1e4
    assert_array_equal(index.query(rows[::9], 4)[1], index.query(rows[::9], len(rows))[1][:, :4])


@pytest.mark.parametrize("metric", ["standardized", "mahalanobis"])
class TestEstimatedScales:
    def test_units_do_not_matter(self, metric):
        expected = ds.NeighborIndex(X, metric=metric).query(Q, 5)
        for scales in [1e-9, 1, 1e9, 3, 1e-3], 1e-200, 1e200:
            found = ds.NeighborIndex(X * scales, metric=metric).query(Q * scales, 5)
            assert_array_equal(found[1], expected[1])
            assert_allclose(found[0], expected[0], rtol=1e-8)

    def test_equal_steps_tie_exactly_at_a_large_offset(self, metric):
        distances, rows = ds.NeighborIndex(1.7e9 + np.arange(50), metric=metric).query(None, 2)
        assert_array_equal(distances[1:-1, 0], distances[1:-1, 1])
        assert_array_equal(rows[1:-1, 0], np.arange(48))

    def test_a_constant_column_has_no_effect(self, metric):
        index = ds.NeighborIndex(np.column_stack([X, np.full(len(X), 0.1)]), metric=metric)
        found = index.query(np.column_stack([Q, np.arange(len(Q))]), 5)
        assert_allclose(found[0], ds.NeighborIndex(X, metric=metric).query(Q, 5)[0], rtol=1e-9)


@pytest.mark.parametrize("variance", [1e-300, 1e300])
def test_extreme_given_scales_still_order_the_rows(variance):
    index = ds.NeighborIndex(
        [3e20, 0, 1e20], metric="standardized", metric_params={"V": [variance]}
    )
    distances, rows = index.query(0, 3)
    assert rows.tolist() == [[1, 2, 0]]
    assert_allclose(distances, np.array([[0, 1e20, 3e20]]) / variance**0.5)


def test_a_query_whose_scaled_distance_would_overflow_is_refused():
    with pytest.raises(ValueError, match="Row 1 of Q is too far out"):
        ds.NeighborIndex([0, 1e-90], metric="standardized").query([0, 1e100])


def test_a_high_power_neither_overflows_nor_vanishes():
    distances, rows = ds.NeighborIndex([[1e5, 0], [2e-5, 0], [1e-5, 1e-5]], p=200).query([0, 0], 3)
    assert rows.tolist() == [[2, 1, 0]]
    assert_allclose(distances, [[1e-5 * 2 ** (1 / 200), 2e-5, 1e5]], rtol=1e-12)


def test_multiples_of_a_row_are_at_cosine_distance_zero():
    distances, rows = ds.NeighborIndex([[7, 21], [-1, -3], [3, 9]], metric="cosine").query(
        [1, 3], 3
    )
    assert rows.tolist() == [[0, 2, 1]]
    assert_allclose(distances, [[0, 0, 2]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "hamming"}, "metric must be one of"),
        ({"metric": "manhattan", "p": 3}, "no effect"),
        ({"p": 0}, "p must be at least"),
        ({"metric": "cosine"}, "all zeros in row 1"),
        ({"metric_params": {"V": [1, 1]}}, "takes none"),
        ({"metric": "standardized", "metric_params": {"V": [1, 0]}}, "positive"),
        ({"metric": "standardized", "metric_params": {"V": [1]}}, r"shape \(2,\)"),
        ({"metric": "minkowski", "metric_params": {"w": [1, -1]}}, "negative"),
        ({"metric": "mahalanobis", "metric_params": {"VI": [[1, 2], [2, 1]]}}, "semi-definite"),
        ({"metric": "mahalanobis", "metric_params": {"V": 1, "VI": 1}}, "not both"),
    ],
)
def test_bad_metrics_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ds.NeighborIndex([[1, 2], [0, 0]], **options)
