"""Rounded and repeated rows take shorter ways, to the same sums."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import densitas as ds
from densitas.kernels.shapes import KERNELS
from densitas.kernels.sums import costs, ties
from densitas.kernels.sums.rounded import rounded_sum
from densitas.kernels.sums.summands import Summands
from tests.kernels import naive
from tests.kernels.sums.test_bound import assert_within, by_column, exact


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    dimension=st.integers(1, 3),
    step=st.sampled_from([1.0, 0.1, 0.25, 7.0, 1e-9]),
    offset=st.sampled_from([0.0, 0.3, 1.7e9]),
    h=st.sampled_from([1e-7, 0.1, 1.0, 6.0, 1e9]),
    rtol=st.sampled_from([0, 1e-10, 1e-6, 0.5]),
    decades=st.sampled_from([0, 300]),
)
def test_the_table_answers_only_within_the_bound(seed, dimension, step, offset, h, rtol, decades):
    rng = np.random.default_rng(seed)
    X, Q = np.split(np.round(rng.normal(size=(400, dimension)) * 3) * step + offset, [300])
    widths = h * step * np.array([1.0, 1.5, 0.8])[:dimension]
    Q[:12] += widths * np.geomspace(1e-12, 100, 12)[:, None]
    X[0] += widths * rng.choice([0, 0, 1e-9, 1e-5])
    masses = 10.0 ** (-decades * rng.random(300))
    masses[1] = 1.0
    summands = Summands(by_column(X), masses, KERNELS["gaussian"], widths)
    with mock.patch.object(costs, "table_pays", lambda _s, _c, nodes, taps: nodes * taps < 1e8):
        result = rounded_sum(summands, Q.T if seed % 2 else by_column(Q), rtol)
    if result is not None:
        answered = ~np.isnan(result)
        expected = exact(X, Q, masses, None, widths, "gaussian", None)
        assert_within(result[answered], expected[answered], rtol)


@pytest.mark.parametrize(("step", "rtol"), [(1.0, 0), (0.1, 1e-6)])
@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_rounded_data_are_answered_from_a_table(step, rtol, dimension):
    X, Q = np.round(np.random.default_rng(0).normal(size=(2, 20_000, dimension)) * 1.5) * step
    Q[:3] += np.array([[0.37], [1e3], [1e200]])
    density = ds.kde(X, 1.2 * step, rtol=rtol)
    unanswered = np.isnan(rounded_sum(density._mixture.sums, Q.T, rtol))
    assert_array_equal(np.flatnonzero(unanswered), [0, 1, 2])
    logs = density.logpdf(Q)
    assert logs[2] == -np.inf
    some = np.r_[0, 1, 3:40]
    assert_within(logs[some], naive.logpdf(X, Q[some], 1.2 * step), rtol)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", lambda r: 3 * np.exp(-(r**4))])
@pytest.mark.parametrize("decades", [None, 1, 200])
def test_a_tied_row_leaves_out_only_itself(kernel, decades):
    rng = np.random.default_rng(0)
    X = np.round(rng.standard_t(5, size=(8000, 2)) * 1.5)
    weights = decades and 10.0 ** (-decades * rng.random(len(X)))
    logs = ds.kde(X, 0.9, kernel=kernel, weights=weights).loo_logpdf()
    some = np.r_[:20, np.argsort(logs)[:5], np.argsort(weights if decades else logs)[-20:]]
    if callable(kernel):
        some = some[logs[some] > -300]
    assert_within(logs[some], naive.loo_logpdf(X, 0.9, kernel, weights, some), 1e-6)


@pytest.mark.parametrize(("step", "rtol"), [(1.0, 0), (0.1, 1e-6)])
@pytest.mark.parametrize("h", [0.05, 0.3, 2.0])
@pytest.mark.parametrize("dimension", [1, 2, 3])
@mock.patch.object(costs, "table_pays", mock.Mock(return_value=True))
def test_the_table_leaves_out_a_row_unless_it_is_most_of_its_sum(step, rtol, h, dimension):
    X = np.round(np.random.default_rng(0).normal(size=(20_000, dimension)) * 2) * step
    X[:3] = np.array([[30], [-12], [-12]]) * step
    density = ds.kde(X, h * step, rtol=rtol)
    sums = density._mixture.sums
    from_table = rounded_sum(sums, sums.coordinates, rtol, own_mass=1.0)
    assert np.isnan(from_table[:3]).tolist() == [True, False, False]
    some = np.r_[:20, np.argsort(from_table)[:20], np.flatnonzero(np.isnan(from_table))[:20]]
    expected = naive.loo_logpdf(X, h * step, "gaussian", None, some)
    assert_within(density.loo_logpdf()[some], expected, rtol)


def test_equal_rows_with_different_factors_stay_apart():
    rng = np.random.default_rng(0)
    X, factors = np.round(rng.normal(size=(8000, 2)) * 2), rng.choice([1.0, 1.7, 3.0], 8000)
    summands = Summands(by_column(X), None, KERNELS["gaussian"], np.ones(2), factors)
    merged = ties.merge_rows(summands)
    assert merged.summands.rows == len(np.unique(np.column_stack([X, factors]), axis=0))
    assert_array_equal(merged.summands.factors[merged.codes], factors)
    assert_array_equal(merged.summands.coordinates[:, merged.codes], X.T)


def test_points_that_share_a_key_by_chance_are_not_merged(monkeypatch):
    points = np.array([[0.0, -0.0, 1.0, 1.0], [2.0, 2.0, 3.0, 4.0]])
    assert ties.merge_points(points)[0].shape == (2, 3)
    monkeypatch.setattr(ties, "_keys", lambda _: np.array([5, 5, 6, 6]))
    assert ties.merge_points(points) is None
