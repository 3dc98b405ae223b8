"""The quick tails, quantiles and draws of single families, against slower and plainer ways."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densitas as ds
from densitas.families.univariate import Univariate

SHARES = np.array([1e-200, 1e-40, 2e-12, 1e-6, 0.01, 0.3, 0.5, 0.7, 0.99, 1 - 1e-9])


@pytest.mark.parametrize(
    "density",
    [
        ds.Poisson(0.01),
        ds.Poisson(3e3),
        ds.Poisson(1e12),
        ds.Binomial(500, 0.999),
        ds.NegativeBinomial(0.1, 1e-3),
        ds.Geometric(1e-6),
        ds.Geometric(0.5),
        ds.BetaBinomial(300, 0.5, 0.5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("count", [0, 300])
def test_a_quantile_is_the_first_count_whose_tail_gets_there(density, count):
    q = np.append(SHARES, np.random.default_rng(0).random(count))
    x = density.ppf(q)
    assert np.all((density.cdf(x) >= q) & (density.cdf(x - 1) < q))
    x = density.isf(q)
    assert np.all((density.sf(x) <= q) & (density.sf(x - 1) > q))
    inner = x[density.sf(x) > 0][:4]
    assert_array_equal(density.isf(density.sf(inner)), inner)


@pytest.mark.parametrize("shape", [1e-30, 1e-6, 0.03, 1, 40, 1e8])
def test_inverse_gaussian_tails_and_quantiles(shape):
    density = ds.InverseGaussian(1, shape)

    @mp.workdps(300)
    def below(x):
        x, root = mp.mpf(x), mp.sqrt(mp.mpf(shape) / x)
        return mp.ncdf(root * (x - 1)) + mp.exp(2 * mp.mpf(shape)) * mp.ncdf(-root * (x + 1))

    x, y = density.ppf(SHARES), density.isf(SHARES)
    assert_allclose([float(below(each)) for each in x], SHARES, 1e-9)
    assert_allclose([float(1 - below(each)) for each in y], SHARES, 1e-8)
    assert_allclose(density.cdf(x), SHARES, 1e-9)
    assert_allclose(density.sf(y), SHARES, 1e-8)


@pytest.mark.parametrize("kind", [ds.Beta, ds.BetaPrime])
@pytest.mark.parametrize("upper", [False, True])
def test_beta_quantiles_need_no_polish_at_ordinary_shapes(kind, upper):
    a, b = np.exp(np.random.default_rng(0).uniform(np.log(0.21), np.log(999), (2, 200)))
    density, q = kind(a, b), SHARES[2:, None]
    with np.errstate(all="ignore"):
        polished = Univariate._quantile(density, q, upper)
    assert_allclose((density.isf if upper else density.ppf)(q), polished, 1e-11)


def test_a_beta_waiting_tail_is_the_same_summed_or_integrated():
    density, x = ds.BetaNegativeBinomial(3, 2.5, 40), np.array([0, 5, 127, 128, 900])
    batch = ds.BetaNegativeBinomial([3], 2.5, 40)
    assert_allclose(density.cdf(x), batch.cdf(x), 1e-8)
    assert_allclose(density.sf(x), batch.sf(x), 1e-8)


def test_a_sample_drawn_in_parts_is_the_same_on_any_threads():
    density = ds.Normal(1, 2)
    with ds.threads(1):
        alone = density.sample(100_001, rng=0)
    with ds.threads(3):
        assert_array_equal(density.sample(100_001, rng=0), alone)
    assert len(np.unique(alone)) == 100_001
    assert stats.kstest(alone, stats.norm(1, 2).cdf).pvalue > 1e-3
    rng = np.random.default_rng(0)
    assert not np.intersect1d(density.sample(50_000, rng), density.sample(50_000, rng)).size


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (ds.Binomial, (400, 0.3)),
        (ds.Binomial, (5, 0.999)),
        (ds.Binomial, (5, 0)),
        (ds.Poisson, (0.01,)),
        (ds.Poisson, (1e12,)),
        (ds.NegativeBinomial, (0.1, 1e-3)),
        (ds.BetaBinomial, (30, 0.5, 0.5)),
    ],
)
@pytest.mark.parametrize("question", ["ppf", "isf"])
def test_a_first_quantile_is_the_same_as_one_of_many(kind, parameters, question):
    density = kind(*parameters)
    ties = (density.cdf if question == "ppf" else density.sf)(density.ppf([0.2, 0.6]))
    shares = np.append(SHARES, ties)
    alone = [getattr(kind(*parameters), question)(q) for q in shares]
    assert_array_equal(alone, getattr(density, question)(shares))


@pytest.mark.parametrize(("r", "a", "b"), [(3, 2, 5), (0.3, 0.01, 5), (300, 200, 5e3)])
def test_beta_waiting_tails_reach_the_largest_float(r, a, b):
    density, x = ds.BetaNegativeBinomial(r, a, b), np.array([1e30, 1e239, 1e255, 1e290, 1.7e308])
    scale = mp.rf(r, a) / (a * mp.beta(a, b))
    above = np.array([float(scale * mp.mpf(each) ** -a) for each in x])
    assert_allclose(density.sf(x), above, 1e-9)
    assert_allclose(density.cdf(x), 1 - above, 1e-9)
    assert density.cdf(np.geomspace(1e3, 1e300, 30)).max() <= 1


def test_poisson_tails_reach_the_largest_float():
    density = ds.Poisson([4.5, 1e9, 1e302])
    assert_array_equal(density.cdf(1.79e308), 1)
    assert_array_equal(density.sf(1.79e308), 0)
    assert density.cdf(1e301)[2] == 0
