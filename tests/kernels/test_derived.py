"""Marginals, conditionals, moments and bands of kernel estimates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import densitas as ds
from densitas.kernels.shapes import KERNELS
from tests.kernels import naive

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3)) @ [[1, 0.5, 0], [0, 1, 0.7], [0, 0, 1]]
H = np.array([[1.0, 0.3, -0.2], [0.3, 0.8, 0.1], [-0.2, 0.1, 1.5]])


@pytest.mark.parametrize(
    "kernel", [*KERNELS, naive.PROFILES["biweight"], lambda r: (1 + r * r) ** -4.0]
)
def test_a_marginal_is_the_integral_of_the_joint(kernel):
    bandwidth = [1.0, 0.8, 1.5] if kernel == "parzen" else H
    density = ds.kde([[0.0, 0.0, 0.0]], bandwidth, kernel=kernel, rtol=0)
    pair = density.marginal([2, 0])
    edges = np.arange(-40, 40.01, 0.0005) + 0.00025
    for z, x in (0.0, 0.0), (0.5, -0.3):
        line = density.pdf(np.c_[np.full(len(edges), x), edges, np.full(len(edges), z)])
        assert pair.pdf([z, x]) == pytest.approx(
            line.sum() * 0.0005, rel=2e-3 if kernel == "tophat" else 1e-5
        )
    area = integrate.quad(
        lambda z: pair.pdf([z, 0.3])[0], -40, 40, points=[-1.3, -0.75, 0, 0.75, 1.3], limit=200
    )[0]
    assert density.marginal([0]).pdf(0.3) == pytest.approx(area, rel=1e-5)


def test_a_kernel_with_no_accurate_projection_says_so():
    ring = ds.kde(X, 1.0, kernel=lambda r: (r > 0.5) * (r < 1) * 1.0)
    for density in ring, ds.kde(X, H, kernel="parzen"):
        with pytest.raises(TypeError, match="Fit those columns"):
            density.marginal([0])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"adaptive": True, "weights": RNG.random(40)},
        {"period": {0: 5, 2: 6}},
        {"bounds": {1: (-4, 4), 2: (-4, None)}, "boundary": {1: "transform"}},
        {"kernel": "parzen", "bandwidth": 4.0, "bounds": (-4, 4)},
    ],
)
@pytest.mark.parametrize("given", [[2], [1, 0]])
def test_marginal_times_conditional_is_the_joint(options, given):
    density = ds.kde(X, **{"bandwidth": H, **options})
    free = [at for at in range(3) if at not in given]
    for row in np.clip(X[:3] * 1.3, -3.9, 3.9):
        conditional = density.condition(dict(zip(given, row[given], strict=True)))
        product = density.marginal(given).logpdf([row[given]]) + conditional.logpdf([row[free]])
        assert_allclose(product, density.logpdf(row), atol=3e-6)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "parzen"])
@pytest.mark.parametrize("adaptive", [False, True])
def test_moments_and_draws_that_keep_the_variance(kernel, adaptive):
    weights = RNG.random(len(X))
    density = ds.kde(X + 1.7e9, H, kernel=kernel, weights=weights, adaptive=adaptive)
    draws = density.sample(200_000, rng=0)
    assert_allclose(density.mean(), draws.mean(axis=0), rtol=0, atol=0.02)
    assert_allclose(density.covariance(), np.cov(draws.T), atol=0.04)
    kept = density.sample(200_000, rng=0, keep_variance=True)
    assert_allclose(np.cov(kept.T), np.cov(X.T, aweights=weights, ddof=0), atol=0.02)


def test_a_box_far_in_the_tail_keeps_its_digits():
    density = ds.kde([[0.0, 0.0]], [1.0, 2.0])
    expected = stats.norm.sf(12) * (stats.norm.cdf(-5) - stats.norm.cdf(-6))
    assert density.probability([12, -12], [None, -10]) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("law", "options", "peak"),
    [
        (stats.norm(), {}, 0.0),
        (stats.t(3), {"kernel": "epanechnikov"}, 0.0),
        (stats.lognorm(0.8), {"bounds": (0, None)}, np.exp(-0.64)),
        (stats.expon(), {"bounds": (0, None)}, 0.0),
        (stats.vonmises(2), {"period": 2 * np.pi, "adaptive": True}, 0.0),
    ],
)
def test_a_95_percent_band_covers_the_truth_at_its_peak_and_everywhere(law, options, peak):
    at_peak, everywhere, widths = [], [], []
    for seed in range(50):
        density = ds.kde(law.rvs(2000, random_state=seed), **options)
        band = density.band(size=61, limits=(peak - 3, peak + 3), rng=seed)
        covered = (band.low <= law.pdf(band.x)) & (law.pdf(band.x) <= band.high)
        at_peak.append(covered[30])
        everywhere.append(covered.all())
        widths.append((band.high - band.low)[30] / law.pdf(peak))
    assert np.mean(at_peak) >= 0.88
    assert np.mean(everywhere) >= 0.84
    assert np.mean(widths) < 0.4


@pytest.mark.parametrize("units", [1e-200, 1e155, 1e200])
def test_a_band_scales_with_the_data(units):
    plain, scaled = (ds.kde(X[:, 0] * s, 0.3 * s).band(rng=0) for s in (1.0, units))
    assert_allclose(scaled.high * units, plain.high, rtol=1e-4)


def test_a_band_treats_counts_as_repeats_and_needs_one_column():
    counts = RNG.integers(1, 9, len(X))
    counted = ds.kde(X[:, 0], 0.4, counts=counts).band(rng=0)
    assert_allclose(counted.high, ds.kde(X[:, 0].repeat(counts), 0.4).band(rng=0).high, rtol=0.03)
    with pytest.raises(TypeError, match="marginal"):
        ds.kde(X).band()


@pytest.mark.parametrize("question", ["cdf", "sf"])
def test_tails_at_a_few_points_match_those_at_many(question):
    ask = getattr(ds.kde([0.0, 1.0, 4.0], 0.5, weights=[3, 1, 2], adaptive=[1, 2, 1.5]), question)
    x = np.r_[-np.inf, np.linspace(-20, 20, 9999), np.inf]
    np.testing.assert_allclose(ask(x[::100]), ask(x)[::100], rtol=1e-6)
    assert sorted(ask(x[[0, -1]])) == [0, 1]
