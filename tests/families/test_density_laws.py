"""What holds for every family and every predictive, as a density."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densitas as ds
from tests.families.members import DENSITIES, UNIVARIATE
from tests.families.naive import gauss, volume_rule

every = pytest.mark.parametrize("name", DENSITIES)
univariate = pytest.mark.parametrize("name", UNIVARIATE)


@every
def test_mass_moments_and_entropy_are_those_of_the_pdf(name):
    density = DENSITIES[name][0]
    if (rule := volume_rule(density)) is None:  # By importance sampling from scipy's wider twin.
        twin = DENSITIES[name][1]
        wider = type(twin)(twin.df * 0.9, twin.scale * (0.9 if "Inverse" in name else 1 / 0.9))
        x = wider.rvs(6000, random_state=0)
        measure, tolerance = np.exp(-wider.logpdf(x.T)) / len(x), 0.1
    else:
        (x, measure), tolerance = rule, 1e-6 if name in UNIVARIATE else 1e-3
    logs = density.logpdf(x)
    masses = measure * np.exp(logs)
    assert masses.sum() == pytest.approx(1, abs=tolerance / 10)
    entropy = -masses[masses > 0] @ logs[masses > 0] / masses.sum()
    assert density.entropy() == pytest.approx(entropy, abs=tolerance)
    if name in ("LogStudentT", "LogLomax"):
        assert density.mean() == density.variance() == np.inf
        return
    rows = x.reshape(len(x), -1)
    covariance = np.atleast_2d(np.cov(rows.T, aweights=masses, ddof=0))
    assert_allclose(
        np.ravel(density.mean()), masses @ rows, atol=tolerance * covariance.max() ** 0.5
    )
    assert_allclose(density.covariance(), covariance, atol=2 * tolerance * covariance.max())
    assert_allclose(np.ravel(density.variance()), np.diag(density.covariance()))


@pytest.mark.parametrize("name", [name for name, (_, twin) in DENSITIES.items() if twin])
def test_agrees_with_scipy(name):
    density, twin = DENSITIES[name]
    x = density.sample(50, rng=0)
    if name == "NormalInverseGamma":
        expected = twin.logpdf(*x.T)
    else:
        theirs = x.T if name in ("Dirichlet", "Wishart", "InverseWishart") else x
        expected = twin.logpmf(theirs) if density.discrete else twin.logpdf(theirs)
    assert_allclose(density.logpdf(x), expected, rtol=1e-11, atol=1e-12)
    if name in UNIVARIATE:
        shares = np.array([0.001, 0.13, 0.52, 0.97])
        assert_allclose(density.cdf(x), twin.cdf(x), rtol=1e-9)
        assert_allclose(density.sf(x), twin.sf(x), rtol=1e-7, atol=1e-14)
        assert_allclose(density.ppf(shares), twin.ppf(shares), rtol=1e-8)


@univariate
def test_cdf_is_the_integral_of_pdf(name):
    density = DENSITIES[name][0]
    low, high = density.interval(0.9)
    if density.discrete:
        inside = density.pdf(np.arange(low + 1, high + 1)).sum()
        assert density.cdf(high + 0.5) == density.cdf(high)
    else:
        x, weights = gauss([low, density.ppf(0.5), high])
        inside = weights @ density.pdf(x)
        assert inside == pytest.approx(0.9)
    assert density.cdf(high) - density.cdf(low) == pytest.approx(inside, rel=1e-9)
    assert density.sf(low) - density.sf(high) == pytest.approx(inside, rel=1e-9)
    assert_array_equal(density.cdf([-np.inf, np.inf]), [0, 1])
    assert_array_equal(density.sf([-np.inf, np.inf]), [1, 0])


@univariate
def test_quantiles_invert_both_tails(name):
    density = DENSITIES[name][0]
    shares = np.array([1e-7, 0.011, 0.41, 0.77])
    low, high = density.ppf(shares), density.isf(shares)
    if density.discrete:
        assert (density.cdf(low) >= shares).all()
        assert (density.cdf(low - 1) < shares).all()
        assert (density.sf(high) <= shares).all()
        assert (density.sf(high - 1) > shares).all()
    else:
        assert_allclose(density.cdf(low), shares, rtol=1e-6)
        assert_allclose(density.sf(high), shares, rtol=1e-6)
    assert_array_equal(density.cdf(density.ppf([1.0])), [1])
    assert density.ppf(0) == density.isf(1)


@every
def test_draws_follow_the_density(name):
    density = DENSITIES[name][0]
    x = density.sample(5000, rng=1)
    assert_array_equal(x, density.sample(5000, rng=1))
    assert len(density.sample(0)) == 0
    if name in UNIVARIATE:
        jitter = np.random.default_rng(2).random(len(x)) * density.pdf(x) * density.discrete
        assert stats.kstest(density.cdf(x) - jitter, "uniform").pvalue > 1e-3
    else:
        assert np.all(
            np.abs(x.mean(axis=0) - density.mean()) < 4 * np.sqrt(density.variance() / len(x))
        )
        assert_allclose(x.var(axis=0), density.variance(), rtol=0.2)


@pytest.mark.parametrize("name", [name for name in DENSITIES if name != "DirichletMultinomial"])
def test_no_draw_is_more_probable_than_the_mode(name):
    density = DENSITIES[name][0]
    (peak,) = density.logpdf(density.modes())
    assert density.logpdf(density.sample(3000, rng=0)).max() <= peak + 1e-12


@every
def test_a_batch_answers_as_its_members_do(name):
    density = DENSITIES[name][0]
    x = density.sample(2, rng=0)
    for key, value in density.parameters.items():
        kind = density._domains[key]
        other = value[::-1] if kind.rank == 1 else value + 1 if kind.whole else value * 0.9
        second = type(density)(**density.parameters | {key: other})
        batch = type(density)(**density.parameters | {key: [value, other]})
        assert batch.batch_shape == (2,)
        assert batch.sample(3, rng=0).shape == (3, *x.shape)
        assert_allclose(batch.logpdf(x), [density.logpdf(x)[0], second.logpdf(x)[1]])
        assert_allclose(
            batch.logpdf(x[:, None]), np.transpose([density.logpdf(x), second.logpdf(x)])
        )
        assert_allclose(batch[1].logpdf(x), second.logpdf(x))
        questions = ["mean", "variance", "covariance", "entropy", "log_partition", "fisher"]
        for question in questions:
            if hasattr(density, question):
                answers = [getattr(each, question)() for each in (density, second)]
                assert_allclose(getattr(batch, question)(), answers, rtol=1e-7, err_msg=question)
        if name in UNIVARIATE:
            assert_allclose(batch.cdf(x), [density.cdf(x[0]), second.cdf(x[1])])
            assert_allclose(batch.ppf(0.35), [density.ppf(0.35), second.ppf(0.35)])
        if hasattr(density, "natural"):
            assert_allclose(batch.natural, [density.natural, second.natural])
            assert_allclose(batch.expectation, [density.expectation, second.expectation])


@every
def test_is_an_immutable_value(name):
    density = DENSITIES[name][0]
    x = density.sample(3, rng=0)
    assert_array_equal(pickle.loads(pickle.dumps(density)).logpdf(x), density.logpdf(x))
    for key, value in density.parameters.items():
        with pytest.raises(AttributeError, match="immutable"):
            setattr(density, key, value)
        assert not value.flags.writeable


@every
def test_missing_values_are_refused(name):
    density = DENSITIES[name][0]
    x = density.sample(3, rng=0).astype(float)
    x[2] = np.nan
    with pytest.raises(ValueError, match=r"missing.* row 2"):
        density.logpdf(x)


@univariate
def test_the_grid_holds_nearly_all_the_mass(name):
    grid = DENSITIES[name][0].grid(2001)
    assert np.trapezoid(grid.pdf, grid.axes[0]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["Gamma", "Poisson", "MultivariateNormal", "BetaBinomial"])
def test_long_queries_agree_with_short_ones_on_any_threads(name):
    density = DENSITIES[name][0]
    x = density.sample(100_003, rng=0)
    with ds.threads(1):
        alone = density.logpdf(x)
    with ds.threads(3):
        assert_array_equal(density.logpdf(x), alone)
    assert_allclose(alone[-50:], density.logpdf(x[-50:]), rtol=1e-14)
