"""What holds for every density of several columns."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densitas.core.density import UnanswerableError
from tests.core.catalogue import TABLES, build, is_from_rows

DRAWS = 20_000
NOISE = 1 / np.sqrt(DRAWS)

WITHOUT_MARGINALS = "bare 2", "conditional bare 2", "VonMisesFisher"

each_with_marginals = pytest.mark.parametrize(
    "name", [name for name in TABLES if name not in WITHOUT_MARGINALS]
)
each = pytest.mark.parametrize("name", TABLES)


@cache
def draws_of(name):
    return build(name).sample(DRAWS, rng=3).astype(float)


@each_with_marginals
def test_marginal_times_conditional_is_the_joint(name):
    density = build(name)
    for row in draws_of(name)[:2]:
        for axis in range(density.dimension):
            rest = density.condition({axis: row[axis]})
            product = density.marginal([axis]).logpdf(row[axis]) + rest.logpdf(np.delete(row, axis))
            assert_allclose(product, density.logpdf(row), atol=1e-5)
            names = density.columns and tuple(np.delete(density.columns, axis))
            assert (rest.dimension, rest.columns) == (density.dimension - 1, names)


@each_with_marginals
def test_marginals_follow_the_samples_and_keep_the_order_asked_for(name):
    density, draws = build(name), draws_of(name)
    for axis, column in enumerate(draws.T):
        x = np.quantile(column, np.linspace(0.02, 0.98, 15), method="lower")
        seen = (column[:, None] <= x).mean(axis=0)
        assert_allclose(density.marginal(axis).cdf(x), seen, atol=2 * NOISE)
    if name.startswith("Normal"):  # Of a mean and a spread, only each alone has a name.
        return
    backwards = density.marginal(range(density.dimension)[::-1])
    assert_allclose(backwards.logpdf(draws[:9, ::-1]), density.logpdf(draws[:9]), atol=1e-5)


@each
def test_a_box_holds_its_share_of_the_samples(name):
    density, draws = build(name), draws_of(name)
    low, high = np.quantile(draws, [0.2, 0.85], axis=0, method="lower")
    inside = (draws >= low) & (draws <= high)
    assert density.probability(low, high) == pytest.approx(inside.all(1).mean(), abs=2 * NOISE)
    strip = density.probability({0: low[0]}, {0: high[0]})
    assert strip == pytest.approx(inside[:, 0].mean(), abs=2 * NOISE)
    assert density.probability() == pytest.approx(1)


@each
def test_moments_and_entropy_are_those_of_the_samples(name):
    density, draws = build(name), draws_of(name)
    offsets, wraps = draws - density.mean(), density._periodic()
    turn = 2 * np.pi / np.ptp(density._support()[wraps], axis=1)
    offsets[:, wraps] = np.angle(np.exp(1j * turn * offsets[:, wraps])) / turn
    covariance = density.covariance()
    spreads = np.sqrt(np.diag(covariance))
    assert_allclose(density.variance(), spreads**2)
    assert_allclose(offsets.mean(axis=0) / spreads, 0, atol=4 * NOISE)
    misses = (offsets.T @ offsets / DRAWS - covariance) / np.outer(spreads, spreads)
    assert_allclose(misses, 0, atol=10 * NOISE)
    # This also finds a density whose mass is not 1, as the quadrature is scaled to that.
    assert density.entropy() == pytest.approx(-density.logpdf(draws).mean(), abs=6 * NOISE)


@pytest.mark.parametrize("name", TABLES)
def test_the_mass_is_one(name):
    density, draws = build(name), draws_of(name)
    if not density._has_volume():
        return
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    even = np.random.default_rng(4).uniform(low, high, (DRAWS, density.dimension))
    masses = density.pdf(even) * np.prod(high - low)
    inside = ((draws >= low) & (draws <= high)).all(axis=1).mean()
    assert masses.mean() == pytest.approx(inside, abs=4 * NOISE * np.hypot(masses.std(), 0.5))


@pytest.mark.parametrize("name", [name for name in TABLES if name != "DirichletMultinomial"])
def test_modes_are_peaks_with_the_highest_first(name):
    density, draws = build(name), draws_of(name)
    modes = density.modes()
    heights = density.logpdf(modes)
    assert modes.shape[1] == density.dimension
    assert (np.diff(heights) <= 1e-5).all()
    terraces = 0.1 * ("parzen" in name)
    assert heights[0] >= density.logpdf(draws).max() - 1e-5 - terraces
    nudges = np.random.default_rng(5).normal(size=(20, *modes.shape)) * 1e-4 * draws.std(axis=0)
    for nudge in nudges:
        assert (density.logpdf(modes + nudge) <= heights + 1e-4 + terraces).all()


@each
def test_a_region_holds_about_its_share(name):
    density, draws = build(name), draws_of(name)
    region = density.hdr(0.8)
    inside = region.contains(draws)
    assert density.pdf(draws[inside]).min() >= region.level * (1 - 1e-5)
    own_share = 0.2 if is_from_rows(density) else 0.05 if density.discrete else 0.012
    assert inside.mean() == pytest.approx(0.8, abs=own_share)


@each
def test_the_gradient_is_the_slope_of_logpdf(name):
    density, draws = build(name), draws_of(name)
    rows, spreads = draws[:15], draws.std(axis=0)
    if hasattr(density, "edges") or not density._has_volume():
        with pytest.raises(UnanswerableError, match="cannot give a gradient"):
            density.gradient(rows)
        return
    slopes = [
        density._logpdf_within(rows + step, 0.0) - density._logpdf_within(rows - step, 0.0)
        for step in np.diag(1e-6 * spreads)
    ]
    assert np.median(np.abs(density.gradient(rows) * spreads - np.transpose(slopes) / 2e-6)) < 1e-4
