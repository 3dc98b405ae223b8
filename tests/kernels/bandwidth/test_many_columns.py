import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import gaussian_kde
from sklearn import datasets

import densitas as ds
from benchmarks.shapes import mixture
from densitas.kernels.bandwidth.neighbours import measure, pair_up
from tests.kernels.bandwidth import naive
from tests.kernels.bandwidth.choosing import FITTED, choose, matrix, normal, width
from tests.tables import R_VALUES, table

FAITHFUL = table("faithful").to_numpy(dtype=float)
# Each table, and the least gain over SciPy's default in nats for each row.
REAL = {
    "faithful": (FAITHFUL, 0.12),
    "synth": (table("synth_te").to_numpy()[:, :2], 0.0),
    "glass": (table("glass").iloc[:, :9].to_numpy(), 0.0),
    "pima": (table("pima").dropna().iloc[:, :8].to_numpy(dtype=float), 0.0),
    "iris": (datasets.load_iris().data, 0.3),
    "wine": (datasets.load_wine().data, 0.3),
    "breast cancer": (datasets.load_breast_cancer().data, 0.0),
    "clusters": (mixture(np.random.default_rng(0), 600, 4), 0.4),
}


def held_out(X, rule):
    folds = np.random.default_rng(0).permutation(len(X)) % 5
    splits = [(X[folds == k], X[folds != k]) for k in range(5)]
    return np.mean([naive.held_out_likelihood(Q, rows, matrix(rule, rows)) for Q, rows in splits])


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize("weights", [None, np.arange(1, 273)])
def test_rules_of_thumb_are_scipys(rule, weights):
    X = np.column_stack([FAITHFUL, normal(272)])
    assert_allclose(matrix(rule, X, weights=weights), gaussian_kde(X.T, rule, weights).covariance)


@pytest.mark.parametrize("rule", ["sj", "isj", "lscv"])
def test_rules_for_one_column_go_column_by_column(rule):
    choice = choose(rule, FAITHFUL)
    assert_allclose(choice.scales, [width(rule, x) * 272 ** (1 / 5 - 1 / 6) for x in FAITHFUL.T])
    assert choice.correlation is None


def test_plugin_is_its_definition():
    assert_allclose(matrix("plugin", FAITHFUL), naive.plugin(FAITHFUL), rtol=1e-3)


def test_plugin_widths_and_correlation_are_near_those_of_r():
    """R's ks takes a wider pilot; docs/bandwidth.md says why."""
    H, choice = np.array(R_VALUES["faithful_Hpi"]), choose("plugin", FAITHFUL)
    assert_allclose(choice.scales, H.diagonal() ** 0.5, rtol=0.1)
    assert choice.correlation[0, 1] == pytest.approx(H[0, 1] / H.diagonal().prod() ** 0.5, rel=0.1)


@given(rows=st.integers(2, 70), dimension=st.integers(1, 5), spread=st.sampled_from([0.3, 3, 300]))
def test_the_pass_over_pairs_is_the_naive_one(rows, dimension, spread):
    X, shares = normal(rows, dimension) * spread, softmax(normal(rows, seed=1))
    everyone = np.arange(rows), shares
    pairs = pair_up(X.T.copy(), np.zeros(rows), everyone, everyone)
    means, pulls, square, variance = measure(pairs, 0.0)
    offsets = X[:, None] - X
    squares = (offsets**2).sum(axis=2)
    parts = softmax(np.log(shares) - squares / 2 - np.diag(np.full(rows, np.inf)), axis=1)
    expected = (parts * squares).sum(axis=1)
    assert_allclose(means, np.einsum("ij,ija->ia", parts, offsets), atol=1e-5 * spread)
    assert_allclose(
        pulls[:, :rows], np.einsum("i,ij,ija->aj", shares, parts, offsets), atol=1e-5 * spread
    )
    assert square == pytest.approx(shares @ expected, rel=1e-4)
    deviations = (parts * (squares - expected[:, None]) ** 2).sum(axis=1)
    assert variance == pytest.approx(shares @ deviations, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("X", [FAITHFUL, mixture(np.random.default_rng(1), 250, 2)])
def test_loo_is_near_the_best_of_all_matrices(X):
    root = np.linalg.cholesky(matrix("loo", X))

    def loss(changes):
        changed = root @ [[np.exp(changes[0]), 0], [changes[1], np.exp(changes[2])]]
        return -naive.loo_likelihood(X, changed @ changed.T)

    assert loss(np.zeros(3)) < minimize(loss, np.zeros(3), tol=1e-3).fun + 0.015


@pytest.mark.parametrize("name", REAL)
def test_auto_predicts_better_than_scipys_default(name):
    X, gain = REAL[name]
    assert held_out(X, "auto") > held_out(X, "scott") + gain


def test_auto_on_digits_with_their_constant_and_nearly_constant_pixels():
    X = datasets.load_digits().data
    density = ds.kde(X[:1400])
    assert density.bandwidth.diagonal().min() >= 0.25**2 * (1 - 1e-9)
    assert density.logpdf(X[1400:]).mean() > ds.kde(X[:1400], 2.5).logpdf(X[1400:]).mean() + 10


@pytest.mark.parametrize("shape", [(24, 50), (60, 300)])
def test_more_columns_than_rows_predict_nearly_as_well_as_the_best_width(shape):
    X, Q = normal(*shape), normal(40, shape[1], seed=1)
    best = max(naive.held_out_likelihood(Q, X, np.eye(shape[1]) * v) for v in (1.2, 1.5, 1.8))
    assert naive.held_out_likelihood(Q, X, matrix("auto", X)) > best - 0.06 * shape[1]


@pytest.mark.parametrize("rule", FITTED)
@pytest.mark.parametrize("stray", [[9999, 3], [9999, -9999], [1e37, 3]])
def test_a_stray_moves_the_kernel_little(rule, stray):
    X = 3 + normal(200, 2) @ [[1, 0.5], [0, 1]]
    assert_allclose(choose(rule, np.vstack([X, stray])).scales, choose(rule, X).scales, rtol=0.2)


@pytest.mark.parametrize("X", [normal(300, 2), REAL["iris"][0]])
def test_duplicated_rows_change_little(X):
    assert_allclose(
        choose("auto", X.repeat(10, axis=0)).scales, choose("auto", X).scales, rtol=0.05
    )


@pytest.mark.parametrize("rule", ["auto", "plugin"])
def test_a_much_repeated_row_changes_little(rule):
    X = normal(500, 2)
    with_atom = choose(rule, np.vstack([X, np.zeros((2000, 2))]))
    assert_allclose(with_atom.scales, choose(rule, X).scales, rtol=0.1)


@pytest.mark.parametrize("rule", FITTED)
@pytest.mark.parametrize("rows", [400, 40_000])
def test_integer_and_binary_columns_do_not_collapse(rule, rows):
    z = normal(rows, 3)
    H = matrix(rule, np.column_stack([z[:, 0], (2 * z[:, 1]).round(), z[:, 2] > 0.5]))
    slices = np.linalg.inv(H).diagonal() ** -0.5
    assert (slices > [0.08, 0.499, 0.249]).all()
    assert (slices < [0.7, 1.5, 0.8]).all()


@pytest.mark.parametrize("rows", [500, 5000])
def test_rounding_every_column_changes_little(rows):
    X = normal(rows, 2) * 5
    assert_allclose(choose("auto", X.round()).scales, choose("auto", X).scales, rtol=0.3)


@pytest.mark.parametrize("distance", [30, 1e4, 1e9])
def test_clusters_far_apart_get_the_kernel_of_one(distance):
    X, Q = np.split(normal(2000, 2) + distance * (np.arange(2000) % 2)[:, None] * [1, 0.7], [600])
    best = naive.held_out_likelihood(Q, X, 0.45**2 * np.eye(2))
    assert naive.held_out_likelihood(Q, X, matrix("auto", X)) > best - 0.05


def test_a_thin_direction_is_kept_thin():
    X = normal(500, 2) @ [[1, 1], [0, 1e-4]]
    across = np.array([1, -1]) @ matrix("auto", X) @ [1, -1]
    assert across**0.5 == pytest.approx(0.4e-4, rel=0.35)


@pytest.mark.parametrize("rule", ["auto", "plugin"])
def test_a_subsample_is_rescaled_and_not_fooled_by_order(rule):
    X = normal(2**18, 2) * [1, 10]
    ordered = X[np.argsort(X[:, 0])]
    periodic = ordered.reshape(64, -1, 2).transpose(1, 0, 2).reshape(-1, 2)
    for rows, masses in (X, {}), (ordered, {}), (periodic, {}), (X, {"weights": np.ones(len(X))}):
        assert_allclose(choose(rule, rows, **masses).scales, [0.14, 1.4], rtol=0.25)


def test_heavy_tails_on_many_rows_leave_the_bulk_resolved():
    X = np.random.default_rng(0).standard_cauchy(size=(300_000, 2))
    assert (choose("auto", X).scales < 1).all()


def test_rare_far_values_widen_only_their_own_column():
    X = normal(40_000, 3).round(1)
    X[:60, 1] = np.random.default_rng(1).uniform(-3000, 3000, 60).round()
    first, second, third = choose("auto", X).scales
    assert second > 1
    assert max(first, third) < 0.4
