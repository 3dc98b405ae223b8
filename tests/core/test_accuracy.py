"""The general answers against exact ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import densitas as ds
from tests.core.catalogue import BUMPS, HOURS, POSITIVE, Bare


class Line(ds.Density):
    """One of SciPy's distributions, of which only the pdf and the range are told."""

    dimension = 1

    def __init__(self, exact):
        self.exact = exact

    @np.errstate(all="ignore")
    def _logpdf(self, queries):
        return self.exact.logpdf(queries[:, 0])

    def _extent(self):
        return np.array([self.exact.interval(0.99)])

    def _support(self):
        return np.array([self.exact.support()], dtype=float)


class Ellipsoid(ds.Density):
    """A normal of several columns, likewise."""

    def __init__(self, mean, covariance):
        self.exact, self.dimension = stats.multivariate_normal(mean, covariance), len(mean)

    def _logpdf(self, queries):
        return np.atleast_1d(self.exact.logpdf(queries))

    def _sample(self, n, rng):
        return self.exact.rvs(n, rng).reshape(n, -1)

    def _extent(self):
        return self.exact.mean[:, None] + np.outer(np.sqrt(np.diag(self.exact.cov)), [-4, 4])


def normal_tail(rows, h, x):
    return special.ndtr((np.asarray(x)[:, None] - rows) / h).mean(axis=1)


def test_a_far_tail_keeps_its_digits():
    density = ds.kde([-1.0, 1.0], 1.0)
    assert_allclose([density.sf(12), density.cdf(-12)], 9.5533e-29, rtol=1e-5)
    assert_allclose(density.isf(9.553297906e-29), 12, rtol=1e-8)
    assert (density.sf(1e300), density.cdf(-np.inf), density.ppf(0)) == (0, 0, -np.inf)


def test_a_quantile_is_the_estimates_own_and_not_the_rows():
    assert_allclose(ds.kde([0.0, 0.0, 0.0], 2.0).ppf(0.975), 2 * 1.959963985, rtol=1e-8)


@given(
    rows=st.lists(st.floats(-50, 50), min_size=1, max_size=12),
    h=st.floats(0.01, 10),
    offset=st.sampled_from([0, 1.7e9]),
    rtol=st.sampled_from([1e-6, 1e-9, 0]),
)
def test_both_tails_of_a_kernel_estimate_are_within_rtol(rows, h, offset, rtol):
    rows = np.array(rows) + offset
    density, x = ds.kde(rows, h, rtol=rtol), (rows[:, None] + h * np.linspace(-36, 36, 31)).ravel()
    # No answer can be surer than the last digit of x allows.
    allowed = max(rtol, 1e-11, 40 * np.spacing(np.abs(x).max()) / h)
    assert_allclose(density.cdf(x), normal_tail(rows, h, x), rtol=allowed)
    assert_allclose(density.sf(x), normal_tail(-rows, h, -x), rtol=allowed)


@pytest.mark.parametrize("shape", ["standard_cauchy", "random", "exponential"])
def test_many_rows_with_gaps_or_edges_keep_the_bound(shape):
    rows = getattr(np.random.default_rng(0), shape)(size=30_000)
    density, ends = ds.kde(rows, 0.02), np.linspace(0, 0.7, 8)
    x = np.r_[rows[:30], np.sort(rows)[-30:], rows.min() - ends, rows.max() + ends]
    assert_allclose(density.cdf(x), normal_tail(rows, 0.02, x), rtol=1e-6)
    assert_allclose(density.sf(x), normal_tail(-rows, 0.02, -x), rtol=1e-6)
    with ds.threads(1):
        assert_array_equal(ds.kde(rows, 0.02).cdf(x), density.cdf(x))


@pytest.mark.parametrize("rows", [100, 2000, 20_000])
@pytest.mark.parametrize("kernel", ["tophat", "epanechnikov"])
def test_compact_kernels_have_their_exact_cdf(kernel, rows):
    rows = np.random.default_rng(1).normal(size=rows)
    density, x = ds.kde(rows, 0.3, kernel=kernel), np.linspace(rows.min() - 0.299, 5, 100)
    u = np.clip((x[:, None] - rows) / 0.3, -1, 1)
    exact = (u + 1) / 2 if kernel == "tophat" else (u + 1) ** 2 * (2 - u) / 4
    has_many_jumps = kernel == "tophat" and len(rows) > 2048
    assert_allclose(density.cdf(x), exact.mean(axis=1), rtol=1e-5 if has_many_jumps else 1e-6)
    assert_allclose(density.interval(1), [rows.min() - 0.3, rows.max() + 0.3], atol=1e-9)


@pytest.mark.parametrize(
    ("exact", "mode"),
    [
        (stats.norm(1.7e9, 30), 1.7e9),
        (stats.t(3), 0),
        (stats.gamma(0.4), 0),
        (stats.lognorm(2), np.exp(-4)),
        (stats.laplace(0.3), 0.3),
        (stats.triang(0.3), 0.3),
        (stats.uniform(2, 4), 4),
    ],
    ids=lambda value: getattr(getattr(value, "dist", ""), "name", ""),
)
def test_poles_kinks_and_power_tails_are_followed(exact, mode):
    density, q = Line(exact), np.geomspace(1e-60, 0.5, 50)
    x, upper = exact.ppf(q), exact.isf(q[q > 1e-12])
    assert_allclose(density.cdf(x), exact.cdf(x), rtol=1e-7)
    assert_allclose(density.sf(upper), exact.sf(upper), rtol=1e-7)
    assert_allclose(density.ppf(q[:-1]), x[:-1], rtol=1e-9)
    found = density.mean(), density.variance(), density.entropy(), *density.modes()
    assert_allclose(found, [*exact.stats(), exact.entropy(), mode], rtol=1e-9, atol=1e-8)
    assert stats.kstest(density.sample(2000, rng=0), exact.cdf).pvalue > 0.01


def test_a_moment_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="no mean"):
        Line(stats.cauchy()).mean()
    with pytest.raises(ValueError, match="no variance"):
        Line(stats.t(2)).variance()


def test_gradients_hold_at_walls_poles_and_offsets():
    x = np.array([1e-200, 1e-9, 0.01, 3.0, 500.0])
    assert_allclose(Line(stats.gamma(0.4)).gradient(x), -0.6 / x - 1, rtol=1e-6)
    assert_allclose(Line(stats.expon()).gradient([0.0, 1e-300, 1e-12, 2.0]), -1, rtol=1e-8)
    assert_allclose(Line(stats.cauchy()).gradient([1e6, 1e12]), [-2e-6, -2e-12], rtol=1e-7)
    walled = ds.kde(POSITIVE, 0.5, bounds=(0, None), boundary="reflect")
    assert_allclose(walled.gradient([0.0, 1e-12]), 0, atol=1e-6)
    assert_allclose(ds.kde([1.7e9], 0.5).gradient([1.7e9 + 1, 1.7e9 - 400]), [-4, 1600], rtol=1e-8)
    assert_array_equal(ds.kde([0.0, 0.5], 1.0, kernel="tophat").gradient([0.999, 1.001]), 0)


def test_every_mode_is_found_and_noise_makes_none():
    # Two equal bumps merge at a distance of two bandwidths.
    assert_allclose(ds.kde([-1.0, 1.0], 1.01).modes(), [0], atol=1e-5)
    assert_allclose(np.sort(ds.kde([-1.0, 1.0], 0.99).modes()), [-0.2418, 0.2418], atol=1e-3)
    assert_allclose(
        ds.kde([0, 1e3, 1e3, -1e9], 1.0, weights=[2, 2, 1, 1]).modes(), [1e3, 0, -1e9], atol=1e-6
    )
    assert_allclose(ds.kde(np.linspace(0, 1, 20_001), 0.01).modes(), [0.5], atol=0.02)
    assert_allclose(ds.kde([0.0, 1.0], 1.0, kernel="tophat").modes(), [0.5])
    assert_allclose(
        ds.kde(BUMPS, 0.9, kernel="exponential").modes()[0],
        BUMPS[np.argmax(ds.kde(BUMPS, 0.9, kernel="exponential").pdf(BUMPS))],
        atol=1e-6,
    )


def test_a_peak_at_midnight_is_one_peak_and_one_stretch():
    density = ds.kde(np.r_[HOURS, -HOURS % 24], 1.5, period=24)
    (mode,), ((low, high),) = density.modes(), density.hdr(0.5).intervals
    assert min(mode, 24 - mode) < 1e-5
    assert min(density.mean(), 24 - density.mean()) < 1e-5
    assert low == pytest.approx(24 - high)
    assert high < 3
    assert density.probability(22, 2) == pytest.approx(2 * density.cdf(2))
    assert density.probability(-2, 26) == pytest.approx(1)


def test_modes_in_the_plane_are_the_peaks_and_not_the_saddles():
    rows = [[-2, 0], [0, 0], [2, 0], [2, 30]]
    modes = ds.kde(rows, [0.9, 5.0], weights=[4, 1, 4, 2]).modes()
    assert_allclose(np.abs(modes), [[1.956, 0], [1.956, 0], [2, 30]], atol=0.01)
    around = ds.kde([[23.5, 0], [0.5, 0]], 1.0, period={0: 24}).modes()
    assert_allclose(np.cos(around * 2 * np.pi / 24), [[1, 1]])
    walled = ds.kde([[0.3, 5]], 1.0, bounds={0: (0, None)}, boundary="reflect").modes()
    assert_allclose(walled, [[0, 5]], atol=1e-4)


def test_two_columns_are_integrated_closely():
    covariance = np.array([[4e2, 1.8], [1.8, 1e-2]])
    density = Ellipsoid([1.7e9, -1.0], covariance)
    assert_allclose(density.mean() - [1.7e9, -1], 0, atol=1e-5)
    assert_allclose(density.covariance(), covariance, rtol=1e-6)
    assert_allclose(density.probability(high=[1.7e9, -1]), 0.25 + np.arcsin(0.9) / 2 / np.pi)
    assert_allclose(density.entropy(), 1 + np.log(2 * np.pi * np.sqrt(4 - 1.8**2)))
    assert_allclose((density.modes() - [1.7e9, -1]) / [20, 0.1], [[0, 0]], atol=1e-4)
    # Twenty standard deviations out, the slice lies far beyond the joint's extent.
    far = density.condition({1: 1.0})
    assert_allclose([far.mean() - 1.7e9, far.variance()], [360, 400 * 0.19], rtol=1e-6)


def test_more_columns_are_sampled_and_a_remote_box_is_integrated():
    density = Ellipsoid(np.zeros(3), 0.5 + 0.5 * np.eye(3))
    assert density.probability(0) == pytest.approx(0.25, abs=2e-3)
    remote = Ellipsoid(np.zeros(3), np.eye(3)).probability(4)
    assert remote == pytest.approx(special.ndtr(-4) ** 3, rel=0.02, abs=0)
    rest = density.condition({2: 2.0})
    assert_allclose(rest.pdf([1, 1]), 1 / (2 * np.pi * np.sqrt(0.5)), rtol=1e-4)
    assert_allclose(np.cov(rest.sample(20_000, rng=0).T), 0.25 + 0.5 * np.eye(2), atol=0.03)
    assert_allclose(rest.condition({0: 1.0}).mean(), 1)


def test_a_histogram_answers_as_the_general_machinery_does():
    exact = ds.histogram(BUMPS, [-4, -1, 0, 0.5, 4, 8], prior=0.5)
    general, q = Bare(exact), np.linspace(0.01, 0.99, 23)
    assert_allclose(exact.ppf(q), general.ppf(q), atol=1e-8)
    assert_allclose(exact.sf(8 * q), general.sf(8 * q), rtol=1e-8)
    for question in "mean", "variance", "entropy", "modes":
        assert_allclose(getattr(exact, question)(), getattr(general, question)(), atol=1e-6)


def test_a_histogram_has_gaps_runs_and_tiny_tails():
    def of(counts):
        return ds.histogram(
            np.arange(len(counts)) + 0.5, np.arange(len(counts) + 1), weights=counts
        )

    gap = of([0, 1, 0, 0, 1, 0])
    assert (gap.ppf([0, 0.5, 0.75, 1]).tolist(), gap.isf(0.5)) == ([1, 2, 4.5, 5], 2)
    assert of([1, 2, 2, 3, 0, 5, 5, 1, 1]).modes().tolist() == [6, 3.5]
    assert_allclose(of([1e17, 1]).sf(1.5), 5e-18)
    assert_allclose(of([1e17, 1]).isf(5e-18), 1.5)
