"""What every kernel must obey. A new kernel joins by being in KERNELS and naive.PROFILES."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import densitas as ds
from densitas.kernels.shapes import KERNELS
from tests.kernels import naive


def ring(r):
    return np.where((r > 0.5) & (r < 1), r, 0.0)


def slow_tail(r):
    return (1 + r**2) ** -14.0


ALL = pytest.mark.parametrize("kernel", [*KERNELS, ring, slow_tail])
MATRIX = np.array([[4.0, -0.9], [-0.9, 0.5]])


def radial_law(kernel, dimension):
    """Radii, and the mass within each by integrating the library's own pdf."""
    density = ds.kde(np.zeros((1, dimension)), 1.0, kernel=kernel)
    edges = np.r_[np.linspace(0, 1, 401), np.geomspace(1, 150, 1500)[1:]]
    nodes, weights = np.polynomial.legendre.leggauss(4)
    radii = edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2
    values = density.pdf(np.outer(radii.ravel(), np.eye(dimension)[0])).reshape(radii.shape)
    sphere = 2 * math.pi ** (dimension / 2) / math.gamma(dimension / 2)
    masses = sphere * (values * radii ** (dimension - 1)) @ weights * np.diff(edges) / 2
    return edges, np.r_[0, np.cumsum(masses)]


@ALL
@pytest.mark.parametrize("dimension", [1, 2, 3, 7, 20])
def test_mass_is_one_and_draws_follow_the_density(kernel, dimension):
    density = ds.kde(np.zeros((1, dimension)), 1.0, kernel=kernel)
    draws = density.sample(4000, rng=dimension).reshape(4000, dimension)
    if kernel == "parzen":
        assert (density.pdf(draws) == 1).all()
        assert density.pdf(np.eye(dimension) * 0.5001).max() == 0
        assert stats.kstest(draws.ravel(), stats.uniform(-0.5, 1).cdf).pvalue > 1e-4
        return
    radii, masses = radial_law(kernel, dimension)
    assert masses[-1] == pytest.approx(1, abs=2e-6)
    lengths = np.linalg.norm(draws, axis=1)
    assert stats.kstest(lengths, lambda r: np.interp(r, radii, masses)).pvalue > 1e-4
    assert np.abs((draws / lengths[:, None]).mean(axis=0)).max() < 0.07


@ALL
@pytest.mark.parametrize("bandwidth", [1.3, [2.0, 0.5], MATRIX], ids=["number", "vector", "matrix"])
def test_every_form_of_bandwidth_matches_the_definition(kernel, bandwidth):
    rng = np.random.default_rng(0)
    X, Q, weights = (
        rng.normal(size=(90, 2)) + 1e6,
        rng.normal(size=(70, 2)) * 2 + 1e6,
        rng.random(90),
    )
    density = ds.kde(X, bandwidth, kernel=kernel, weights=weights)
    assert_allclose(density.logpdf(Q), naive.logpdf(X, Q, bandwidth, kernel, weights), 0, 1e-6)
    assert_allclose(density.loo_logpdf(), naive.loo_logpdf(X, bandwidth, kernel, weights), 0, 1e-6)
    assert_allclose(density.bandwidth, bandwidth, rtol=1e-15)


@ALL
def test_draws_have_the_covariance_of_the_bandwidth_matrix(kernel):
    density = ds.kde([[5.0, -5.0]], MATRIX, kernel=kernel)
    draws = density.sample(60_000, rng=0)
    assert_allclose(np.cov(draws.T), MATRIX * density.kernel.variance(2), rtol=0.05)
    assert np.isfinite(density.logpdf(draws[:2000])).all()


@ALL
def test_rules_convert_by_the_ratio_of_optimal_bandwidths(kernel):
    def optimum(kernel):
        def moment(function):
            height = lambda u: math.exp(naive.log_heights(kernel, np.array([u])))  # noqa: E731
            return 2 * integrate.quad(lambda u: function(u, height(u)), 0, 40, points=[0.5, 1])[0]

        return (moment(lambda u, k: k * k) / moment(lambda u, k: u * u * k) ** 2) ** 0.2

    x = np.arange(10.0)
    ratio = ds.kde(x, "scott", kernel=kernel).bandwidth / ds.kde(x, "scott").bandwidth
    assert ratio == pytest.approx(optimum(kernel) / optimum("gaussian"), rel=1e-6)


@ALL
def test_a_row_far_away_or_a_query_at_the_end_of_the_floats_gives_no_nan(kernel):
    for bandwidth in 1.0, [1e-30, 1e30], MATRIX:
        density = ds.kde([[0.0, 0.0], [1e200, -1e200]], bandwidth, kernel=kernel)
        assert density.pdf([[1.7e308, 1.7e308], [-1.7e308, 1.7e308]]).tolist() == [0, 0]
        assert density.pdf([1e200, -1e200]) == density.pdf([0.0, 0.0])


@pytest.mark.parametrize("h", [1.0, 3.0, 7.0, 10.0, 49.0])
def test_a_row_exactly_at_the_edge_is_in_the_cube_and_out_of_the_ball(h):
    for bandwidth in h, [h, 1.1 * h]:
        X = [[1000.0 + k, 0.0] for k in range(0, 5000, 500)]
        assert (ds.kde(X, bandwidth, kernel="parzen").pdf(np.add(X, [h / 2, 0])) > 0).all()
        assert (ds.kde(X, bandwidth, kernel="tophat").pdf(np.add(X, [h, 0])) == 0).all()


def test_cosine_kernel_in_two_columns():
    density = ds.kde([[0.0, 0.0]], 1.0, kernel="cosine")
    assert density.logpdf([0.0, 0.0]) == pytest.approx([-0.373989], abs=1e-6)


def test_normalisers_hold_in_a_thousand_columns():
    origin = np.zeros((1, 1000))
    log_ball = 500 * math.log(math.pi) - math.lgamma(501)
    for kernel in "epanechnikov", naive.PROFILES["epanechnikov"]:
        peak = ds.kde(origin, 1.0, kernel=kernel).logpdf(origin)
        assert_allclose(peak, math.log(501) - log_ball, rtol=0, atol=1e-9)


class TestOwnProfile:
    def test_its_scale_does_not_matter_and_it_may_take_one_number_at_a_time(self):
        X = np.random.default_rng(0).normal(size=(300, 2))
        own = ds.kde(X, 0.7, kernel=lambda r: 1e-200 * (1 - r) if r < 1 else 0)
        assert_allclose(own.logpdf(X), ds.kde(X, 0.7, kernel="linear").logpdf(X), atol=1e-11)

    def test_a_kernel_without_a_variance_works_with_rules(self):
        density = ds.kde([0.0, 1.0, 3.0], "scott", kernel=lambda r: 1 / (1 + r * r))
        expected = stats.cauchy([0, 1, 3], density.bandwidth).pdf(1e6).mean()
        assert density.pdf(1e6) == pytest.approx(expected, rel=1e-9)

    @pytest.mark.parametrize(
        ("profile", "message"),
        [
            (lambda r: 1 - r**2, "non-negative.*r = 1"),
            (lambda r: np.sqrt(1 - r), "finite"),
            (lambda r: 0 * r, "no mass"),
            (lambda r: 1 / (1 + r * r), "cannot be normalised with 2"),
            (lambda r: 1.0, "one value for each"),
        ],
    )
    def test_a_bad_one_is_refused(self, profile, message):
        with pytest.raises(ValueError, match=message):
            ds.kde([[0.0, 0.0]], 1.0, kernel=profile)
