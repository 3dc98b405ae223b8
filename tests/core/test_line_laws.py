"""What holds for every density of one column."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densitas.core.density import UnanswerableError
from tests.core.catalogue import LINES, build, is_from_rows
from tests.core.naive import rule

TAIL = np.geomspace(1e-10, 5e-3, 12)
SHARES = np.r_[TAIL, np.linspace(0.011, 0.989, 41), 1 - TAIL[::-1]]
# What the brute force itself misses where the density has jumps.
BRUTE = 3e-4


@pytest.fixture(params=LINES)
def density(request):
    return build(request.param)


def cuts_of(density):
    cuts = density.ppf(SHARES)
    return np.unique(np.append(cuts, cuts[0] - density.discrete))


def test_the_mass_is_one_and_cdf_is_the_integral_of_pdf(density):
    cuts = cuts_of(density)
    masses = rule(density, cuts)[1].sum(axis=1)
    assert masses.sum() == pytest.approx(1, abs=BRUTE)
    below, above = density.cdf(cuts), density.sf(cuts)
    assert_allclose(below + above, 1, atol=1e-12)
    assert_allclose(below[0] + np.cumsum(masses), below[1:], rtol=20 * BRUTE)
    assert_allclose(above[-1] + np.cumsum(masses[::-1])[::-1], above[:-1], rtol=20 * BRUTE)
    assert_allclose(below[0] + np.cumsum(masses), below[1:], atol=BRUTE)


def test_quantiles_invert_the_tails(density):
    for inverse, tail, sign in (density.ppf, density.cdf, 1), (density.isf, density.sf, -1):
        x = inverse(SHARES)
        step = 1.0 if density.discrete else 4 * np.abs(np.spacing(x))
        before, after = tail(x - step), tail(x + step * (not density.discrete))
        assert (sign * (before / SHARES - 1) < 1e-8).all()
        assert (sign * (after / SHARES - 1) > -1e-8).all()
    assert density.interval(0.9) == pytest.approx((density.ppf(0.05), density.isf(0.05)), rel=1e-12)


def test_cdf_rises_from_zero_to_one(density):
    low, high = density.interval(1 - 1e-9)
    x = np.sort(np.r_[-np.inf, np.linspace(2 * low - high, 2 * high - low, 3001), np.inf])
    below, above = density.cdf(x), density.sf(x)
    assert (below[0], below[-1], above[0], above[-1]) == (0, 1, 1, 0)
    assert np.diff(below).min() >= -1e-15
    assert np.diff(above).max() <= 1e-15
    assert (density.cdf(density.ppf(1)), density.sf(density.isf(0))) == (1, 0)


def test_samples_follow_the_cdf(density):
    draws, cuts = np.sort(density.sample(20_000, rng=1)), cuts_of(density)
    seen = np.searchsorted(draws, cuts, side="right") / len(draws)
    assert np.abs(seen - density.cdf(cuts)).max() < 2 / np.sqrt(len(draws))


def test_moments_and_entropy_are_integrals(density):
    far = [] if density.discrete else density.isf(np.geomspace(1e-40, 1e-11, 12))
    x, masses = rule(density, np.union1d(cuts_of(density), far))
    masses = masses.sum(axis=0, keepdims=True) if density.discrete else masses
    x, masses = x[masses > 0], masses[masses > 0] / masses.sum()
    offsets = x - density.mean()
    if density._periodic()[0]:
        turn = 2 * np.pi / np.ptp(density._support())
        assert np.angle(masses @ np.exp(1j * turn * offsets)) == pytest.approx(0, abs=1e-3)
        offsets = np.angle(np.exp(1j * turn * offsets)) / turn
    else:
        assert masses @ offsets == pytest.approx(0, abs=1e-3 * np.sqrt(density.variance()))
    assert masses @ offsets**2 == pytest.approx(density.variance(), rel=2e-3, abs=0)
    assert_allclose(density.covariance(), [[density.variance()]])
    assert density.entropy() == pytest.approx(-masses @ density.logpdf(x), abs=1e-3)


def test_an_interval_has_the_difference_of_the_tails(density):
    low, high = density.interval(0.5)
    at_low = density.pdf(low) if density.discrete else 0.0
    inside = density.cdf(high) - density.cdf(low) + at_low
    assert density.probability(low, high) == pytest.approx(inside, rel=1e-5)
    assert density.probability(high=high) == pytest.approx(density.cdf(high), rel=1e-5)
    assert density.probability() == pytest.approx(1)


def test_modes_are_peaks_with_the_highest_first(density):
    modes, x = density.modes(), rule(density, cuts_of(density), 16)[0].ravel()
    nudge = 1.0 if density.discrete else 1e-6 * np.ptp(density.interval(0.5))
    heights, slack = density.logpdf(modes), 2 * density.rtol + 1e-6
    # At an open end of the support, the density peaks just inside.
    ends = np.isin(modes, density._support())
    heights[ends] = np.where(heights[ends] == -np.inf, np.inf, heights[ends])
    assert (heights[1:] <= heights[:-1] + slack).all()
    assert heights[0] >= density.logpdf(x).max() - slack
    for side in -nudge, nudge:
        assert (density.logpdf(modes + side) <= heights + slack).all()


@pytest.mark.parametrize("probability", [0.5, 0.9])
def test_a_region_is_its_intervals_and_lies_above_its_level(density, probability):
    region, x = density.hdr(probability), density.sample(4000, rng=2)
    low, high = region.intervals.T[:, :, None]
    listed = np.where(low <= high, (low <= x) & (x <= high), (low <= x) | (x <= high)).any(axis=0)
    inside, logs = region.contains(x), density.logpdf(x)
    sure = np.abs(logs - region.log_level) > 2 * density.rtol
    assert_array_equal(listed[sure], inside[sure])
    assert logs[inside].min() >= region.log_level - 1e-9
    assert logs[~inside].max(initial=-np.inf) <= region.log_level + 1e-6
    held = sum(density.probability(*ends) for ends in region.intervals)
    if density.discrete:
        assert held - density.pdf(region.intervals.ravel()).min() * 2 < probability <= held + 1e-12
    elif is_from_rows(density):
        assert held == pytest.approx(probability, abs=0.25)
    else:
        assert held == pytest.approx(probability, abs=1e-6)


def test_the_gradient_is_the_slope_of_logpdf(density):
    x, step = density.ppf(np.linspace(0.052, 0.95, 19)), 1e-5 * np.ptp(density.interval(0.5))
    if density.discrete or hasattr(density, "edges"):
        with pytest.raises(UnanswerableError, match="cannot give a gradient"):
            density.gradient(x)
        return
    logs = density._logpdf_within(np.r_[x + step, x - step][:, None], 0.0).reshape(2, -1)
    misses = np.abs(density.gradient(x) * (x + step - (x - step)) - (logs[0] - logs[1])) / step
    # A kink nearby spoils a few of the differences.
    assert np.quantile(misses, 0.5) < 1e-3 / np.ptp(density.interval(0.5))


@pytest.mark.parametrize("name", ["kde log", "histogram", "conditional compact kde"])
def test_answers_survive_pickling(name):
    density = build(name)
    median, region = density.ppf(0.5), density.hdr(0.5)
    assert pickle.loads(pickle.dumps(density)).ppf(0.5) == median
    assert_array_equal(pickle.loads(pickle.dumps(region)).intervals, region.intervals)
