"""Regions hold the share of fresh rows that they claim, and bands cover the true peak."""

import numpy as np
import pytest
from scipy import stats

import densitas as ds

ROWS, FRESH = 2000, 10_000


def clusters(dimension):
    def draw(rng, n):
        return rng.normal(size=(n, dimension)) * (side := rng.choice([0.4, 1.0], (n, 1))) + 6 * side

    return draw


def skewed(rng, n):
    return rng.lognormal(size=n)


def hours(rng, n):
    return rng.normal(0, 2, n) % 24


CASES = {
    "kde": (clusters(1), ds.kde),
    "kde too wide": (clusters(1), lambda X: ds.kde(X, 1.0)),
    "kde too narrow": (clusters(2), lambda X: ds.kde(X, 0.05)),
    "kde 2": (clusters(2), ds.kde),
    "kde 8": (clusters(8), lambda X: ds.kde(X, 0.6)),
    "kde compact": (clusters(2), lambda X: ds.kde(X, 0.7, kernel="epanechnikov")),
    "kde bounded adaptive": (skewed, lambda X: ds.kde(X, bounds=(0, None), adaptive=True)),
    "kde periodic": (hours, lambda X: ds.kde(X, period=24)),
    "histogram": (clusters(1), ds.histogram),
    "histogram coarse": (skewed, lambda X: ds.histogram(X, 10)),
    "histogram fine": (clusters(1), lambda X: ds.histogram(X, 400)),
    "histogram 2": (clusters(2), ds.histogram),
    "histogram 3": (clusters(3), ds.histogram),
    "neighbours": (clusters(1), ds.knn_density),
    "neighbours 4": (clusters(4), lambda X: ds.knn_density(X, k=5)),
}


@pytest.mark.parametrize("name", CASES)
def test_regions_hold_their_share_of_fresh_rows(name):
    (draw, fit), misses = CASES[name], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        density, fresh = fit(draw(rng, ROWS)), draw(rng, FRESH)
        misses.append([density.hdr(p).contains(fresh).mean() - p for p in (0.5, 0.9)])
    # The rows' own median has a standard error of 1.1 points, so one miss is chance.
    assert np.sum(np.abs(misses) > 0.03) <= 1
    assert np.abs(np.mean(misses, axis=0)).max() < 0.015


@pytest.mark.parametrize("fit", [ds.kde, ds.histogram, ds.knn_density])
def test_weights_set_the_population_that_a_region_holds(fit):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 2, 3 * ROWS)
    region = fit(x, weights=stats.norm.pdf(x) / stats.norm.pdf(x, scale=2)).hdr(0.9)
    assert np.diff(stats.norm.cdf(region.intervals)).sum() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("fit", [ds.kde, ds.histogram, ds.knn_density])
def test_counts_give_the_region_of_repeated_rows(fit):
    x, counts = np.unique(np.random.default_rng(0).normal(size=500).round(1), return_counts=True)
    repeated = fit(np.repeat(x, counts)).hdr(0.8)
    assert fit(x, counts=counts).hdr(0.8).level == pytest.approx(repeated.level, rel=1e-5)


def test_a_threshold_of_one_percent_flags_that_share_where_each_row_is_its_own_peak():
    rng = np.random.default_rng(0)
    density = ds.kde(rng.normal(size=(ROWS, 10)), 0.3)
    assert 0.004 < 1 - density.hdr(0.99).contains(rng.normal(size=(FRESH, 10))).mean() < 0.02


def test_too_few_rows_leave_the_level_to_the_estimate():
    assert ds.kde([3.0], 2.0).hdr(0.95).intervals[0] == pytest.approx(
        3 + np.array([-3.92, 3.92]), abs=1e-3
    )
    density = ds.kde([0.0, 0.1, 0.2], 1.0)
    assert density.probability(*density.hdr(0.999).intervals[0]) == pytest.approx(0.999)
    assert ds.kde([0, 10], 1.0, kernel="tophat").hdr(0.5).intervals == pytest.approx(
        np.array([[-1, 1], [9, 11]])
    )


def test_a_neighbour_region_is_its_intervals():
    rng = np.random.default_rng(0)
    region, x = ds.knn_density(1e3 * clusters(1)(rng, 300)).hdr(0.7), rng.uniform(0, 1e4, 20_000)
    assert (np.searchsorted(region.intervals.ravel(), x) % 2 == region.contains(x)).all()


def test_a_band_covers_the_true_peak():
    peak, covered = 0.5 * stats.norm.pdf(0, scale=0.4), []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        band = ds.kde(clusters(1)(rng, ROWS)).band(0.95, 33, limits=(0.8, 7.2), rng=rng)
        covered.append(band.low[8] <= peak <= band.high[8])
    assert np.mean(covered) >= 0.88
