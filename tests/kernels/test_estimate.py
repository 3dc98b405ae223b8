import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densitas as ds
from densitas.core.rows import Rows
from tests.kernels import naive
from tests.tables import table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Q = RNG.normal(size=(20, 2))


def test_far_tails():
    assert ds.kde([0.0], 1.0).logpdf(20.0) == pytest.approx(-200.918939, abs=1e-6)
    assert ds.kde([-1.0, 1.0], 1.0).logpdf(50.0) == pytest.approx(-1202.112086, abs=1e-6)
    rows, queries = np.random.default_rng(1).normal(size=(2, 100, 10))
    assert_allclose(ds.kde(rows, 0.2).logpdf(queries), naive.logpdf(rows, queries, 0.2), 0, 1e-6)


@pytest.mark.parametrize("x", [[2, 2, 2], [0.1] * 7])
def test_rows_without_spread_take_a_given_bandwidth(x):
    assert ds.kde(x, 0.5).pdf(x[0]) == pytest.approx(0.797885, abs=1e-6)


def test_scott_matches_scipy_on_a_real_table():
    rows = table("faithful").to_numpy()
    expected = stats.gaussian_kde(rows.T).logpdf(rows.T)
    assert_allclose(ds.kde(rows, "scott", rtol=0).logpdf(rows), expected, rtol=1e-12)


@pytest.mark.parametrize("units", [[1e-150, 1e-150], [1e150, 1e150], [1e-120, 1e140]])
@pytest.mark.parametrize("bandwidth", [np.array([0.4, 0.4]), "scott", "auto"], ids=str)
def test_units_do_not_matter(units, bandwidth):
    scaled = ds.kde(X * units, bandwidth if isinstance(bandwidth, str) else bandwidth * units)
    expected = ds.kde(X, bandwidth).logpdf(Q) - np.log(units).sum()
    assert_allclose(scaled.logpdf(Q * units), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight", lambda r: 3 * np.exp(-r)])
def test_counts_are_repeated_rows(kernel):
    counts, weights = RNG.integers(0, 4, len(X)), RNG.random(len(X))
    counted = ds.kde(X, 0.8, kernel=kernel, counts=counts, weights=weights, rtol=0)
    repeated = ds.kde(
        X.repeat(counts, 0), 0.8, kernel=kernel, weights=weights.repeat(counts), rtol=0
    )
    assert_allclose(counted.logpdf(Q), repeated.logpdf(Q), rtol=1e-12)
    assert_allclose(counted.loo_logpdf().repeat(counts[counts > 0]), repeated.loo_logpdf(), 1e-12)
    assert counted.sample_size == pytest.approx(repeated.sample_size)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_weights_are_relative_and_a_zero_removes_the_row(scale):
    weights = RNG.random(len(X))
    plain = ds.kde(X, "scott", weights=weights)
    padded = ds.kde(np.r_[X, [[np.nan, 1e9]]], "scott", weights=np.r_[weights * scale, 0])
    assert_allclose(padded.logpdf(Q), plain.logpdf(Q), rtol=1e-12)
    assert_allclose(padded.loo_logpdf(), plain.loo_logpdf(), rtol=1e-12)


def test_a_tiny_weight_survives_beside_a_huge_one():
    density = ds.kde([0.0, 100.0], 1.0, weights=[1e17, 1])
    assert density.pdf(100.0) == pytest.approx(1e-17 * stats.norm.pdf(0), rel=1e-6)
    assert_allclose(density.loo_logpdf(), stats.norm.logpdf(100), rtol=0, atol=1e-6)


def test_samples_follow_the_weights_and_the_seed():
    density = ds.kde([0.0, 10.0], 1.0, weights=[3, 1])
    draws = density.sample(5000, rng=0)
    mixture = lambda x: 0.75 * stats.norm.cdf(x) + 0.25 * stats.norm.cdf(x - 10)  # noqa: E731
    assert stats.kstest(draws, mixture).pvalue > 0.001
    assert_array_equal(draws, density.sample(5000, rng=np.random.default_rng(0)))
    assert (density.sample(3) != density.sample(3)).all()
    assert density.sample(0).shape == (0,)


def test_a_density_owns_its_data_and_is_immutable():
    rows, weights, bandwidth = X.copy(), np.ones(len(X)), np.array([0.5, 0.6])
    density = ds.kde(rows, bandwidth, weights=weights)
    before = density.logpdf(Q)
    rows += 1
    weights[0] = bandwidth[0] = density.bandwidth[1] = 9
    assert_array_equal(density.logpdf(Q), before)
    with pytest.raises(AttributeError, match="immutable"):
        density.rtol = 0.1
    with pytest.raises(ValueError, match="read-only"):
        density.data[0] = 0


def test_the_chosen_bandwidth_and_kernel_can_be_passed_back():
    density = ds.kde(table("faithful"), kernel="epanechnikov")
    again = ds.kde(table("faithful"), density.bandwidth, kernel=density.kernel)
    assert_allclose(again.logpdf(density.data), density.logpdf(density.data), atol=1e-9)
    assert "auto" in repr(density)
    assert again.rule is None


def test_a_pickle_holds_the_model_and_not_its_tree():
    rows = RNG.normal(size=(5000, 4))
    density = ds.kde(rows, 0.3)
    logs, saved = density.logpdf(rows), pickle.dumps(density)
    assert len(saved) < 1.05 * rows.nbytes
    assert_array_equal(pickle.loads(saved).logpdf(rows), logs)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(np.int8),
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.repeat(2, axis=1)[:, ::2],
        lambda rows: pd.DataFrame(rows),
        lambda rows: pd.DataFrame(rows, columns=["a", "b"]).astype("Int64"),
        lambda rows: pl.DataFrame(rows, schema=["a", "b"], orient="row"),
    ],
)
def test_every_kind_of_table_gives_the_same_density(convert):
    rows = np.round(X * 10)
    assert_array_equal(ds.kde(convert(rows), 2).pdf(convert(rows)), ds.kde(rows, 2).pdf(rows))


def test_named_columns_match_by_name():
    frame = pd.DataFrame(X, columns=["a", "b"])
    density = ds.kde(frame, [0.3, 0.9])
    expected = density.logpdf(X)
    assert_array_equal(density.logpdf(frame[["b", "a"]].assign(label="text")), expected)
    assert_array_equal(density.logpdf(pl.DataFrame({"b": X[:, 1], "a": X[:, 0]})), expected)
    assert_array_equal(density.logpdf(frame[["b", "a"]].iloc[3]), expected[3:4])
    for rows in Rows(X[:, ::-1], ("b", "a")), Rows(X, None):
        assert_array_equal(density.logpdf(rows), expected)
    with pytest.raises(ValueError, match=r"lacks the fitted columns \['b'\]"):
        density.logpdf(frame.rename(columns={"b": "c"}))


def test_shapes_of_answers():
    line, plane = ds.kde([0.0, 1.0], 1.0), ds.kde(X, 1.0)
    assert [np.shape(line.pdf(q)) for q in (0.5, [0.5], [[0], [1]], [])] == [(), (1,), (2,), (0,)]
    assert [plane.pdf(q).shape for q in ([0, 0], Q, Q[:0])] == [(1,), (20,), (0,)]
    assert (line.sample(3).shape, plane.sample(3).shape) == ((3,), (3, 2))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"X": []}, ValueError, "X is empty"),
        ({"X": np.empty((5, 0))}, ValueError, "X is empty"),
        ({"X": 3.0}, ValueError, "list of numbers"),
        ({"X": np.zeros((2, 2, 2))}, ValueError, r"shape \(2, 2, 2\)"),
        ({"X": [[1, 2], [3]]}, ValueError, "different lengths"),
        ({"X": [1, np.nan, np.nan]}, ValueError, r"\(NaN\) in row 1"),
        ({"X": [1, None]}, ValueError, r"\(NaN\) in row 1"),
        ({"X": np.ma.masked_equal([1, 2, 9], 9)}, ValueError, r"\(NaN\) in row 2"),
        ({"X": [[1, 2], [3, -np.inf]]}, ValueError, "infinite value in row 1, column 1"),
        ({"X": pl.DataFrame({"age": [1, None]})}, ValueError, "row 1, column 'age'"),
        ({"X": [1, "2"]}, TypeError, "text '2' in row 1"),
        ({"X": pd.DataFrame({"a": [1], "town": ["Oslo"]})}, TypeError, "'Oslo'.*column 'town'"),
        ({"X": [1j, 2]}, TypeError, "real numbers"),
        ({"X": pd.Series(pd.to_datetime(["2020-01-01"]))}, TypeError, "dates"),
        ({"weights": [1, -1, 1]}, ValueError, "weights must not be negative, but row 1"),
        ({"weights": [1, np.nan, 1]}, ValueError, "weights has a missing value"),
        ({"weights": [1, 1]}, ValueError, "each of the 3 rows"),
        ({"weights": [0, 0, 0]}, ValueError, "zero for every row"),
        ({"weights": [1, 0, 0], "counts": [0, 1, 1]}, ValueError, "no row is left"),
        ({"counts": [1, 0.5, 1]}, ValueError, "whole numbers, but row 1"),
        ({"bandwidth": 0}, ValueError, "bandwidth must be positive"),
        ({"bandwidth": [1, -1]}, ValueError, "bandwidth must be positive"),
        ({"bandwidth": np.nan}, ValueError, "bandwidth must be positive"),
        ({"bandwidth": np.inf}, ValueError, "bandwidth must be positive"),
        ({"bandwidth": 1e-300}, ValueError, "too small"),
        ({"bandwidth": None}, TypeError, "bandwidth"),
        ({"bandwidth": True}, TypeError, "bandwidth"),
        ({"bandwidth": [1, 2, 3]}, ValueError, "2 numbers or a 2 × 2"),
        ({"bandwidth": [[1, 2], [2, 1]]}, ValueError, "positive definite"),
        ({"bandwidth": [[1, 0.5], [0, 1]]}, ValueError, "symmetric"),
        ({"bandwidth": "scot"}, ValueError, "Did you mean 'scott'"),
        ({"kernel": "gausian"}, ValueError, "Did you mean 'gaussian'"),
        ({"kernel": 3}, ValueError, "kernel must be one of"),
        ({"rtol": -1}, ValueError, "rtol"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        ds.kde(**{"X": X[:3], "bandwidth": 1.0, **arguments})


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda d: d.logpdf([[0, np.nan]]), r"Q has a missing value \(NaN\) in row 0, column 1"),
        (lambda d: d.logpdf([0, 1, 2]), "2 columns as fitted"),
        (lambda d: d.logpdf(Q.T), "Transpose"),
        (lambda d: d.sample(-1), "n must be a whole number"),
        (lambda d: d.sample(10**12), "limit"),
        (lambda d: d.loo_logpdf(), "at least two rows"),
    ],
)
def test_bad_questions_get_an_error_that_names_the_cause(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(ds.kde(X[:1], 1.0))
