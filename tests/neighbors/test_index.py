import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.neighbors import collecting
from densitas.neighbors.pilot import count_visits
from densitas.neighbors.ranking import SQUARES
from tests.neighbors import naive

METHODS = ["tree", "scan", "partial", "prototype"]
PLAIN = ["euclidean", "manhattan", "chebyshev"]


def outliers(rng, shape):
    return rng.normal(size=shape) * np.where(rng.random((shape[0], 1)) < 0.05, 1e25, 1.0)


AWKWARD = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "tenths": lambda rng, shape: rng.integers(8, size=shape) * 0.1,
    "offset": lambda rng, shape: 1.7e9 + rng.integers(50, size=shape) * 1e-3,
    "scales": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-8, 9, shape[1]),
    "far clumps": lambda rng, shape: (
        rng.normal(size=shape) + 1e7 * rng.integers(3, size=(shape[0], 1))
    ),
    "outliers": outliers,
    "float32": lambda rng, shape: (100 + rng.normal(size=shape)).astype(np.float32),
    "sorted": lambda rng, shape: np.sort(rng.standard_cauchy(size=shape), axis=0),
}


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    rows = draw(st.sampled_from([1, 2, 7, 65, 300, 2500, 6000]))
    dimension = draw(st.sampled_from([1, 2, 3, 8, 9, 17, 70]))
    points = draw(st.sampled_from(list(AWKWARD.values())))(rng, (rows + 8, dimension))
    k = min(rows, draw(st.sampled_from([1, 2, 10, 16, 17, 40, 300])))
    return points[:rows], points[rows - 1 :], k


def assert_same(actual, expected):
    assert_array_equal(actual[1], expected[1])
    assert_array_equal(actual[0], expected[0])


@pytest.mark.parametrize("metric", PLAIN)
@given(problem=problems())
def test_every_method_gives_the_naive_rows_and_distances(metric, problem):
    X, Q, k = problem
    expected = naive.nearest(X, Q, k, metric)
    radii = expected[0][:, -1]
    counts = [(naive.distances(X, q, metric) <= r).sum() for q, r in zip(Q, radii, strict=True)]
    for method in [*METHODS, "auto"]:
        index = ds.NeighborIndex(X, method=method, metric=metric)
        assert_same(index.query(Q, k), expected)
        assert_same(index.query(Q[3:4], k), [part[3:4] for part in expected])
        assert_array_equal(index.count_within(Q, radii), counts)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("dimension", [3, 33])
def test_answers_depend_on_neither_method_nor_batch_nor_threads(kind, dimension):
    points = AWKWARD[kind](np.random.default_rng(1), (5500, dimension))
    X, Q = points[:5000], points[5000:]
    expected = ds.NeighborIndex(X, method="tree").query(Q, 7)
    assert_same([part[:10] for part in expected], naive.nearest(X, Q[:10], 7))
    for method in METHODS[1:]:
        index = ds.NeighborIndex(X, method=method)
        with ds.threads(3):
            assert_same(index.query(Q, 7), expected)
        with ds.threads(1):
            assert_same(index.query(Q[:13], 7), [part[:13] for part in expected])


@pytest.mark.parametrize("kind", ["normal", "ties", "float32"])
@pytest.mark.parametrize("rows", [30, 1500])
def test_single_queries_get_the_same_answers_before_and_after_a_tree_is_built(kind, rows):
    points = AWKWARD[kind](np.random.default_rng(9), (rows + 150, 3))
    X, Q = points[:rows], points[rows:]
    index, methods = ds.NeighborIndex(X), []
    for query, *expected in zip(Q, *naive.nearest(X, Q, 3), strict=True):
        assert_same([part[0] for part in index.query(query, 3)], expected)
        methods.append(index.method)
    assert (methods[0], methods[-1]) == ("scan", "tree")
    between, k = np.asfortranarray(Q[:3] + 0.5), min(rows, 128)
    assert_same(index.query(between, k), naive.nearest(X, between, k))
    for wrong, message in ([0, np.nan, 0], "NaN"), ([0, 0, -1e200], "too far"), ([0, 0], "3 col"):
        for asked in index, ds.NeighborIndex(X):
            with pytest.raises(ValueError, match=message):
                asked.query(np.array(wrong))


@pytest.mark.parametrize("k", [1, 7, 39])
def test_each_row_of_a_small_table_is_left_out_of_its_own_list(k):
    X = AWKWARD["ties"](np.random.default_rng(10), (40, 2))
    index = ds.NeighborIndex(X)
    assert_same(index.query(None, k), naive.nearest(X, None, k))
    assert index.method == "scan"


def test_many_queries_of_a_small_table_are_shared_between_threads():
    X, Q = np.split(np.random.default_rng(11).normal(size=(30_020, 2)), [20])
    assert_same(ds.NeighborIndex(X).query(Q, 2), ds.NeighborIndex(X, method="tree").query(Q, 2))


def test_repeated_queries_each_get_their_answer():
    X = AWKWARD["ties"](np.random.default_rng(8), (3000, 3))
    Q = X[:1500] + 0.5
    assert_same(ds.NeighborIndex(X).query(Q, 4), naive.nearest(X, Q, 4))


def test_queries_that_the_tree_reorders_come_back_in_place():
    X = np.random.default_rng(2).normal(size=(40_000, 2))
    distances, rows = ds.NeighborIndex(X, method="tree").query(X[:5000], 3)
    assert_array_equal(rows[:, 0], np.arange(5000))
    assert_same((distances[::500], rows[::500]), naive.nearest(X, X[:5000:500], 3))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["normal", "ties"])
def test_lists_too_long_to_keep_sorted(method, kind):
    X = AWKWARD[kind](np.random.default_rng(3), (4000, 6))
    for k in collecting.LONGEST_SORTED, collecting.LONGEST_SORTED + 1, 1500, 4000:
        assert_same(ds.NeighborIndex(X, method=method).query(X[:3], k), naive.nearest(X, X[:3], k))


def test_a_long_list_is_filled_where_points_have_few_copies_and_where_they_have_many():
    X = np.random.default_rng(12).standard_t(2, size=(6000, 2)).round()
    index, Q = ds.NeighborIndex(X), np.vstack([X[:20], X[:20] * 40 + 0.5])
    assert_same(index.query(Q, 150), naive.nearest(X, Q, 150))
    assert_array_equal(index.query(None, 130)[1][0], naive.nearest(X[1:], X[:1], 130)[1][0] + 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [200, 2100])
def test_a_row_is_left_out_by_position_and_its_copies_stay(method, rows):
    X = AWKWARD["ties"](np.random.default_rng(4), (rows, 4))
    assert_same(ds.NeighborIndex(X, method=method).query(None, 5), naive.nearest(X, None, 5))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["normal", "tenths"])
def test_radius_queries_list_nearest_first_and_include_the_boundary(method, kind):
    X = AWKWARD[kind](np.random.default_rng(5), (2500, 2))
    index, Q = ds.NeighborIndex(X, method=method), np.vstack([X[:5], [[50, 50]]])
    radii = [0, 0.1, 0.3, 1.5, np.inf, 1]
    for query, radius, *found in zip(Q, radii, *index.query_radius(Q, radii), strict=True):
        distances, rows = (part[0] for part in naive.nearest(X, [query], len(X)))
        assert_same(found, (distances[distances <= radius], rows[distances <= radius]))
    others = index.query_radius(None, 0.1)[1]
    assert [len(rows) for rows in others] == index.count_within(None, 0.1).tolist()
    assert set(others[7]) == set(np.flatnonzero(naive.distances(X, X[7]) <= 0.1)) - {7}


@pytest.mark.parametrize("method", [*METHODS, "auto"])
def test_timestamps(method):
    index = ds.NeighborIndex(1.7e9 + np.arange(4.0), method=method)
    distances, rows = index.query(1.7e9 + 2.9, 2)
    assert rows.tolist() == [[3, 2]]
    assert_allclose(distances, [[0.1, 0.9]], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("exponent", [-900, -400, 400, 900])
def test_squares_neither_overflow_nor_vanish(method, exponent):
    X = np.random.default_rng(6).normal(size=(300, 3))
    distances, rows = naive.nearest(X, X[:9], 4)
    scaled = np.ldexp(X, exponent)
    index = ds.NeighborIndex(scaled, method=method)
    assert_same(index.query(scaled[:9], 4), (np.ldexp(distances, exponent), rows))
    assert index.count_within(scaled[:9], np.ldexp(distances[:, 2], exponent)).tolist() == [3] * 9


@pytest.mark.parametrize("method", METHODS)
def test_half_a_million_copies_are_searched_as_one_point(method):
    X = np.zeros((500_000, 2))
    X[::2, 0], X[-1] = -0.0, 1.0
    index = ds.NeighborIndex(X, method=method)
    assert index.query(None, 2)[1][[0, 1, 2, -1]].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    assert len(index._lookup.search.table) == 2
    assert index.count_within([0, 0], 1).tolist() == [499_999]


def test_sorted_input_leaves_the_tree_few_points_to_measure():
    X = np.arange(500_000.0)[:, None] ** 2
    index = ds.NeighborIndex(X, method="tree")
    distances, _ = index.query(X[::5000], 5)
    tree = index._lookup.search.planner.built["tree"].tree
    assert 5 <= count_visits(SQUARES, tree, X[::5000].copy(), distances[:, -1] ** 2) < 500


def test_the_index_owns_its_rows_pickles_and_serves_threads():
    X = np.random.default_rng(7).normal(size=(3000, 6))
    Q, expected = X[:50].copy(), naive.nearest(X, X[:50], 3)
    index = ds.NeighborIndex(X)
    X[:] = 0
    Q.flags.writeable = False
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: index.query(Q, 3), range(8)):
            assert_same(found, expected)
    assert_same(pickle.loads(pickle.dumps(index)).query(Q, 3), expected)


def test_tables_of_any_kind():
    frame = pd.DataFrame({"a": [0, 10, 20], "b": [True, False, True]})
    index = ds.NeighborIndex(frame)
    assert index.query(pd.DataFrame({"b": [0], "a": [19]}))[1].tolist() == [[2]]
    assert index.query([9, 0])[1].tolist() == [[1]]
    assert index.query(np.empty((0, 2)), 2)[1].shape == (0, 2)
    assert index.query_radius(np.empty((0, 2)), 2) == ([], [])
    assert (len(index), repr(index)[:26]) == (3, "NeighborIndex(3 rows × 2, ")
    assert ds.NeighborIndex(np.uint8([0, 250])).query([255, 1])[0].tolist() == [[5], [1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: ds.NeighborIndex(X).query(X, 4), "only 3 rows"),
        (lambda X: ds.NeighborIndex(X).query(None, 3), "only 2 other rows"),
        (lambda X: ds.NeighborIndex(X).query(X, 0), "k must be"),
        (lambda X: ds.NeighborIndex(X).query(X[:, :2]), "3 columns"),
        (lambda X: ds.NeighborIndex(X).query([0, np.nan, 0]), "NaN.*row 0, column 1"),
        (lambda X: ds.NeighborIndex(X).query([0, 1e200, 0]), "too far out"),
        (lambda X: ds.NeighborIndex([[0, 1], [2, np.nan]]), "NaN.*row 1, column 1"),
        (lambda X: ds.NeighborIndex([0, -np.inf]), "infinite value in row 1"),
        (lambda X: ds.NeighborIndex([0, 1, 2, 1e300]), "row 3, too far out"),
        (lambda X: ds.NeighborIndex(X).count_within(X, -1), "zero or more"),
        (lambda X: ds.NeighborIndex(X).count_within(X, np.nan), "zero or more"),
        (lambda X: ds.NeighborIndex(X).query_radius(X, [1, 2]), "each of the 3"),
        (lambda X: ds.NeighborIndex(X, method="tre"), "Did you mean 'tree'"),
        (lambda X: ds.NeighborIndex(X, method="tree", recall=0.9), "need method='prototype'"),
        (lambda X: ds.NeighborIndex(X, recall=0.9, probes=2), "not both"),
        (lambda X: ds.NeighborIndex(X, recall=95), "recall must be"),
        (lambda X: ds.NeighborIndex(X, prototypes=10**6), "at most"),
        (lambda X: ds.NeighborIndex(np.arange(10**5)).query(None, 50_000), "limit"),
        (lambda X: ds.NeighborIndex(np.arange(10**5)).query_radius(None, np.inf), "limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(3))


@pytest.mark.parametrize("kind", ["normal", "ties", "tenths", "float32", "outliers"])
@pytest.mark.parametrize("are_rows", [False, True])
def test_a_small_table_lists_rows_within_reach_with_nothing_built(kind, are_rows):
    X, others = np.split(AWKWARD[kind](np.random.default_rng(12), (77, 3)), [40])
    Q = None if are_rows else others
    distances, rows = naive.nearest(X, Q, len(X) - are_rows)
    for r in 0.0, 1.0, np.inf, distances[:, 4], distances[:, 0] * 0.99:
        index, is_within = ds.NeighborIndex(X), distances <= np.reshape(r, (-1, 1))
        assert_array_equal(index.count_within(Q, r), is_within.sum(axis=1))
        found = zip(*index.query_radius(Q, r), strict=True)
        for actual, within, *expected in zip(found, is_within, distances, rows, strict=True):
            assert_same(actual, [part[within] for part in expected])
        assert index.method == "scan"
    assert index.query_radius(others[:0], 1.0) == ([], [])


@pytest.mark.parametrize("kind", ["normal", "ties", "float32"])
@pytest.mark.parametrize("method", ["auto", "tree"])
def test_every_row_gets_the_same_list_when_asked_again(kind, method):
    X = AWKWARD[kind](np.random.default_rng(13), (100, 2))
    index = ds.NeighborIndex(X, method=method)
    for k in 3, 3, 99, 1:
        assert_same(index.query(None, k), naive.nearest(X, None, k))
    with pytest.raises(ValueError, match="only 99 other rows"):
        index.query(None, 100)


@pytest.mark.parametrize("metric", PLAIN)
def test_many_lists_from_a_small_table_are_shared_between_threads(metric):
    X, Q = np.split(AWKWARD["tenths"](np.random.default_rng(14), (4050, 2)), [50])
    index = ds.NeighborIndex(X, metric=metric)
    expected = ds.NeighborIndex(X, metric=metric, method="tree").query_radius(Q, 0.2)
    for actual, wanted in zip(index.query_radius(Q, 0.2), expected, strict=True):
        assert list(map(len, actual)) == list(map(len, wanted))
        assert_array_equal(np.concatenate(actual), np.concatenate(wanted))
    assert index.method == "scan"
