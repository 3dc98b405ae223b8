"""Stray queries, distant bounds, lopsided weights, and settings that carry names."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import densitas as ds
from tests.kernels import naive


@pytest.mark.parametrize("tilt", [0.0, 0.3])
@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("options", [{"period": {0: 1}}, {"bounds": {0: (0, 1), 1: (0, None)}}])
def test_a_stray_in_one_column_does_not_multiply_the_images_in_another(options, adaptive, tilt):
    rng = np.random.default_rng(0)
    X, weights = np.r_[rng.random((5, 2)), [[0.4, 3000]]], rng.random(6)
    H = np.array([[1, tilt], [tilt, 1]]) * np.outer([0.3, 0.1], [0.3, 0.1])
    factors = rng.uniform(0.5, 2, 6) if adaptive else np.ones(6)
    density = ds.kde(X, H, weights=weights, adaptive=adaptive and factors, **options)
    signs, cycle = ([1], 1) if "period" in options else ([1, -1], 2)
    turns = cycle * np.arange(-9100, 9101)

    def expected(q, weights):
        images = np.vstack(
            [np.c_[a * q[0] + turns, 0 * turns + b * q[1]] for a in signs for b in signs]
        )
        terms = [naive.log_kernels([x], images, H * f**2) for x, f in zip(X, factors, strict=True)]
        return logsumexp(logsumexp(terms, axis=(1, 2)) + np.log(weights / weights.sum() + 1e-300))

    Q = np.array([[0.5, 0.5], [0.9, 70], [0.1, 1200], [0.7, 9999]])
    assert_allclose(density.logpdf(Q), [expected(q, weights) for q in Q], rtol=1e-14, atol=1e-6)
    others = ds.kde(X[:5], H, weights=weights[:5], adaptive=adaptive and factors[:5], **options)
    assert_allclose(density.loo_logpdf()[5], others.logpdf(X[5]), rtol=1e-14, atol=1e-6)


def test_a_stray_query_among_many_bounded_columns():
    X = np.random.default_rng(0).normal(10, 1, (50, 24))
    Q = np.r_[X[:2], X[:1] + 9999 * np.eye(1, 24)]
    assert_allclose(ds.kde(X, 0.5, bounds=(0, None)).logpdf(Q), naive.logpdf(X, Q, 0.5), atol=1e-6)


@pytest.mark.parametrize(("offset", "bounds"), [(0, (-1e18, 1e18)), (1.7e9, (0, 1.9e9))])
def test_distant_bounds_change_nothing(offset, bounds):
    x = offset + np.random.default_rng(0).lognormal(size=300)
    assert_allclose(ds.kde(x, bounds=bounds).logpdf(x), ds.kde(x).logpdf(x), atol=2e-6)


@pytest.mark.parametrize("rule", ["auto", "sj", "isj", "lscv"])
@pytest.mark.parametrize("light", [1e-6, 1e-300])
def test_one_dominant_weight_gets_no_spike(rule, light):
    x = np.linspace(0, 1, 101)
    width = ds.kde(x, rule, weights=np.r_[1, np.full(100, light)]).bandwidth
    assert_allclose(width, np.sqrt(np.mean(x[1:] ** 2) / 2), rtol=1e-3)


def test_named_settings_match_columns_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 3)), columns=["a", "b", "c"])
    widths = {"c": 3.0, "a": 1.0, "b": 2.0}
    for given in widths, pd.Series(widths):
        assert_array_equal(ds.kde(frame, given).bandwidth, [1, 2, 3])
    assert_allclose(ds.kde(frame, frame[list(widths)].cov()).bandwidth, frame.cov())
    periodic = ds.kde(frame, 0.1, period=pd.Series(widths))
    assert_allclose(periodic.logpdf(frame + np.arange(1, 4)), periodic.logpdf(frame))
    with pytest.raises(ValueError, match="all 3 columns"):
        ds.kde(frame, {"a": 1.0})
    with pytest.raises(ValueError, match="boundary must be one of"):
        ds.kde(frame, bounds=(0, 1), boundary=1)


def test_fully_shrunk_correlations_are_none():
    assert ds.kde([[1, 2], [3, 5]]).bandwidth.shape == (2,)


def test_factors_are_accepted_back_when_some_rows_have_no_weight():
    x, weights = np.random.default_rng(0).normal(size=50), np.arange(50) % 3
    first = ds.kde(x, weights=weights, adaptive=True)
    again = ds.kde(x, first.bandwidth, weights=weights, adaptive=first.factors)
    assert_array_equal(again.logpdf(x), first.logpdf(x))


def test_a_grid_point_outside_the_bounds_invents_no_mass():
    density = ds.kde(np.linspace(0, 1, 30), 0.1, bounds=(0, None))
    grid = density.grid(3, limits=(-4.9, -0.9))
    assert_allclose(2 * grid.pdf, [0, 0, density.cdf(0.1)], rtol=1e-3)


@pytest.mark.parametrize(("metric", "V"), [("seuclidean", np.eye(2)), ("mahalanobis", [1, 2])])
def test_a_metric_refuses_the_other_ones_parameter(metric, V):
    with pytest.raises(ValueError, match="V must be"):
        ds.KernelDensity(bandwidth=2, metric=metric, metric_params={"V": V}).fit(np.eye(2))


@pytest.mark.parametrize("rows", [200, 2000])
def test_values_that_span_decades_are_transformed_though_their_edge_looks_level(rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        assert ds.kde(rng.lognormal(0, 2, rows), bounds=(0, None)).boundary == {0: "transform"}
        with_a_stray = np.r_[rng.exponential(size=rows), 30]
        assert ds.kde(with_a_stray, bounds=(0, None)).boundary == {0: "reflect"}
