import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import densitas as ds
from densitas.core.density import UnanswerableError
from tests.neighbors import naive
from tests.tables import table

RNG = np.random.default_rng(0)
X, Q = RNG.normal(size=(300, 3)), RNG.normal(size=(20, 3))


@pytest.mark.parametrize(
    ("metric", "volume"), [("euclidean", 4 / 3 * math.pi), ("manhattan", 4 / 3), ("chebyshev", 8)]
)
@pytest.mark.parametrize("k", [1, 7, 300])
def test_it_is_k_over_n_v_with_the_true_volume(metric, volume, k):
    radii = naive.nearest(X, Q, k, metric)[0][:, -1]
    assert_allclose(ds.knn_density(X, k=k, metric=metric).pdf(Q), k / (300 * volume * radii**3))


@pytest.mark.parametrize(
    "options", [{"p": 3}, {"metric": "standardized"}, {"metric": "mahalanobis"}]
)
def test_every_ball_measures_a_flat_density_correctly(options):
    mixing = np.array([[4.0, 1.0], [0.0, 0.5]])
    rows = np.random.default_rng(1).random((60_000, 2)) @ mixing
    density = ds.knn_density(rows, k=1500, **options)
    assert density.pdf([0.5, 0.5] @ mixing) == pytest.approx(0.5, rel=0.08)


def test_many_columns_and_extreme_units_stay_finite_in_log_space():
    rows = np.random.default_rng(2).normal(size=(50, 800))
    expected = ds.knn_density(rows).loo_logpdf()
    assert np.isfinite(expected).all()
    for scale in 1e-200, 1e200:
        assert_allclose(ds.knn_density(rows * scale).loo_logpdf(), expected - 800 * math.log(scale))


@given(seed=st.integers(0, 999), k=st.integers(1, 12), levels=st.sampled_from([3, 9, 10**6]))
def test_counts_are_repeats_and_leaving_out_is_refitting(seed, k, levels):
    rng = np.random.default_rng(seed)
    rows, counts = (
        rng.integers(levels, size=(25, 2)),
        rng.integers(4, size=25) + (np.arange(25) < 13),
    )
    weights = rng.uniform(0.1, 1, 25)
    density = ds.knn_density(rows, k=k, counts=counts, weights=weights)
    order = rng.permutation(counts.sum())
    repeated = np.repeat(rows, counts, axis=0)[order]
    same = ds.knn_density(repeated, k=k, weights=1e9 * np.repeat(weights, counts)[order])
    queries = np.vstack([rows, rows + 0.5])
    assert_allclose(density.logpdf(queries), same.logpdf(queries))
    assert_allclose(density.pdf_interval(queries), same.pdf_interval(queries))
    without_first = ds.knn_density(rows, k=k, counts=counts - (np.arange(25) == 0), weights=weights)
    assert_allclose(density.loo_logpdf()[0], without_first.logpdf(rows[0]))
    assert len(density.loo_logpdf()) == np.count_nonzero(counts)


def test_weights_are_the_share_inside_the_ball():
    density = ds.knn_density([0, 1, 3, 7, np.nan], k=2, weights=[1, 2, 3, 4, 0])
    assert density.pdf(2.0) == pytest.approx(5 / 10 / 2)
    lopsided = ds.knn_density([0, 1, 3], k=1, weights=[1e17, 1, 1])
    assert lopsided.loo_logpdf()[0] == pytest.approx(math.log(0.5 / 2))


def test_a_ball_of_radius_zero_reaches_halfway_to_the_next_row():
    density = ds.knn_density([0, 0, 0, 1, 5], k=2)
    assert_allclose(density.pdf([0, 1e-12]), 3 / 5)
    assert_allclose(np.exp(density.loo_logpdf()[:3]), 2 / 4)
    assert ds.knn_density([0, 1, 5], k=1).pdf(5) == pytest.approx(1 / 3 / 4)
    assert ds.knn_density([0, 0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2, 1], k=2).pdf(0.3) == pytest.approx(
        4 / 6 / 0.3
    )


@pytest.mark.parametrize("dimension", [1, 2])
def test_auto_shows_no_comb_on_rounded_data(dimension):
    rows = np.random.default_rng(3).normal(size=(200_000, dimension)).round(1)
    queries = np.zeros((201, dimension))
    queries[:, 0] = np.linspace(-1, 1, 201)
    ratios = ds.knn_density(rows).pdf(queries) / stats.norm.pdf(queries).prod(axis=1)
    assert_allclose(ratios, 1, atol=0.08 if dimension == 1 else 0.16)


def test_real_rounded_data_is_finite_everywhere():
    frame = table("faithful")
    for data in frame, frame["waiting"]:
        for k in 1, 3, "auto":
            density = ds.knn_density(data, k=k)
            assert np.isfinite([density.logpdf(data), density.loo_logpdf()]).all()


def test_the_interval_covers_at_its_level():
    density = ds.knn_density(np.random.default_rng(4).random(200_000), k=20)
    low, high = density.pdf_interval(np.linspace(0.01, 0.99, 4000), level=0.9)
    assert np.mean((low < 1) & (high > 1)) == pytest.approx(0.9, abs=0.02)
    limits = ds.knn_density([0, 1, 3, 7], k=2).pdf_interval(2.0)
    assert_allclose(limits, np.array(stats.beta(2, 3).interval(0.95)) / 2)


@pytest.mark.parametrize("fit", [ds.knn_density, ds.kde])
def test_both_local_estimates_converge(fit):
    rng, queries = np.random.default_rng(5), np.linspace(-2, 2, 101)
    errors = [
        np.abs(fit(rng.normal(size=rows)).pdf(queries) - stats.norm.pdf(queries)).mean()
        for rows in (100, 5000, 250_000)
    ]
    assert errors[0] > 1.5 * errors[1] > 2.25 * errors[2]
    assert errors[2] < 0.012


def test_it_says_what_it_chose_and_what_it_cannot_do():
    frame = pd.DataFrame(X, columns=list("abc"))
    density = pickle.loads(pickle.dumps(ds.knn_density(frame)))
    assert "k=17 (auto)" in repr(density)
    assert "does not integrate to 1" in repr(density)
    assert_allclose(density.logpdf(frame[list("cab")]), ds.knn_density(X, k=17).logpdf(X))
    assert density.grid(5).pdf.shape == (5, 5, 5)
    with pytest.raises(UnanswerableError, match="does not integrate to 1"):
        density.sample(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ds.knn_density(X, k=301), "only 300 rows"),
        (lambda: ds.knn_density(X, k=300).loo_logpdf(), "299 other rows"),
        (lambda: ds.knn_density(X, k="best"), "'auto'"),
        (lambda: ds.knn_density([2, 2, 2]), "no spread"),
        (lambda: ds.knn_density([0.1] * 7), "no spread"),
        (lambda: ds.knn_density([0, np.nan, 1]), "NaN.*row 1"),
        (lambda: ds.knn_density(X, metric="cosine"), "cone"),
        (lambda: ds.knn_density(X[:, [0, 0]], metric="mahalanobis"), "redundant"),
        (lambda: ds.knn_density(X * [1, 0, 1], metric="standardized"), "constant"),
        (lambda: ds.knn_density(X).pdf(Q[:, :2]), "3 columns"),
        (lambda: ds.knn_density(X).pdf_interval(Q, 95), "level"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_smallest_weights_and_the_largest_counts_stay_finite():
    rows = np.arange(100.0)
    density = ds.knn_density(rows, k=1, weights=np.append(5e-324, np.ones(99)))
    assert density.logpdf(-0.5) == pytest.approx(np.log(5e-324) - np.log(99))
    weights = np.append(1e-310, np.ones(99))
    low, high = ds.knn_density(rows, k=1, weights=weights).pdf_interval(-0.5)
    assert_allclose([low, high], -np.log([0.975, 0.025]) * 1e-310 / 99, rtol=1e-6)
    assert ds.knn_density(rows, counts=np.full(100, 1e60)).pdf(50.0) == pytest.approx(0.01)
