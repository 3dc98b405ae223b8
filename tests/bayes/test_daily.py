"""Textbook values, aggregated rows, labels, empirical Bayes and comparisons."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import densitas as ds
from tests.families.members import COV, MU, assert_same
from tests.families.naive import gauss


def test_counts_add_up_exactly():
    model = ds.Conjugate(ds.Bernoulli).update([1, 0, 0, 1, 0, 0, 1]).update(True)
    assert model.posterior.parameters == {"a": 5, "b": 5}
    assert model.log_evidence == pytest.approx(special.betaln(5, 5))
    assert repr(model.predictive(trials=4)) == "BetaBinomial(n=4, a=5, b=5)"


def test_trials_for_each_row():
    x, trials = np.array([3, 0, 9, 7000]), np.array([10, 0, 30, 20_000])
    for family in ds.Bernoulli, ds.Binomial, ds.Binomial.given(n=5):
        model = (
            ds.Conjugate(family, ds.Beta(2, 3))
            .update(x[:2], trials=trials[:2])
            .update(x[2:], trials=trials[2:])
        )
        assert model.posterior.parameters == {"a": 2 + x.sum(), "b": 3 + (trials - x).sum()}
        ways = stats.binom.logpmf(x, trials, 0.5).sum() + trials.sum() * np.log(2)
        assert model.log_evidence == pytest.approx(
            ways + special.betaln(7014, 13031) - special.betaln(2, 3)
        )
    empty = ds.Conjugate(ds.Bernoulli).update([3, 0], trials=[4, 0], by=["a", "b"])["b"]
    assert (empty.posterior.a, empty.posterior.b, empty.log_evidence) == (1, 1, 0)


def test_exposure_for_each_row():
    model, total = ds.Conjugate(ds.Poisson, ds.Gamma(2, 1)), 0.0
    x, exposure = [3, 0, 0, 11], [0.5, 0, 2, 4]
    whole = model.update(x, exposure=exposure)
    for count, size in zip(x, exposure, strict=True):
        total += model.predictive(exposure=size).logpdf(count)
        model = model.update(count, exposure=size)
    assert whole.posterior.parameters == {"shape": 16, "rate": 7.5}
    assert whole.log_evidence == pytest.approx(total)


def test_multinomial_rows_of_any_total():
    x = np.array([[3, 0, 1], [0, 0, 0], [5, 9, 2]])
    model = ds.Conjugate(ds.Multinomial).update(x)
    assert_array_equal(model.posterior.alpha, [9, 10, 4])
    expected = ds.DirichletMultinomial(4, [1, 1, 1]).logpdf(x[0]) + ds.DirichletMultinomial(
        16, [4, 1, 2]
    ).logpdf(x[2])
    assert model.log_evidence == pytest.approx(expected[0])
    assert model.predictive(trials=3).n == 3


@pytest.mark.parametrize("scale", [1e3, 1e9, 1e15])
def test_the_evidence_of_huge_counts_keeps_its_digits(scale):
    x = ds.Poisson(scale).sample(6, rng=0)
    with mp.workdps(50):
        a, b, total = mp.mpf(2), mp.mpf(2 / scale), int(x.sum())
        expected = (
            mp.loggamma(a + total) - mp.loggamma(a) + a * mp.log(b) - (a + total) * mp.log(b + 6)
        )
        expected -= sum(mp.loggamma(int(count) + 1) for count in x)
    model = ds.Conjugate(ds.Poisson, ds.Gamma(2, 2 / scale)).update(x[:2]).update(x[2:])
    assert model.log_evidence == pytest.approx(float(expected), abs=1e-7)


def test_beta_binomial_tails_with_too_many_counts_to_list():
    density, x = ds.BetaBinomial(50_000, 30, 0.7), np.array([20_000, 49_000, 49_999])
    masses = density.pdf(np.arange(50_001))
    assert_allclose(density.cdf(x), np.cumsum(masses)[x], rtol=1e-8)
    assert_allclose(density.sf(x), [masses[count + 1 :].sum() for count in x], rtol=1e-8)


def test_a_predictive_after_a_vast_exposure_is_poisson():
    predictive = ds.Conjugate(ds.Poisson).update(3e15, exposure=1e15).predictive()
    assert_allclose(predictive.pdf(np.arange(9)), ds.Poisson(3).pdf(np.arange(9)), rtol=1e-12)
    assert predictive.sf(5) == pytest.approx(ds.Poisson(3).sf(5), rel=1e-9)


def test_the_evidence_does_not_depend_on_an_offset():
    x = np.round(np.random.default_rng(0).normal(size=50) * 1024) / 1024
    first, second = (
        ds.Conjugate(ds.Normal, ds.NormalGamma(offset, 1, 2, 3)).update(x + offset).log_evidence
        for offset in (0, 1.7e9)
    )
    assert second == pytest.approx(first, rel=1e-12)


def test_default_priors_give_the_classical_intervals():
    x = ds.Normal(1.7e9, 2).sample(9, rng=0)
    intervals = ds.Conjugate(ds.Normal).update(x).interval(0.9)
    assert_allclose(intervals["mu"], stats.t.interval(0.9, 8, x.mean(), stats.sem(x)), rtol=1e-15)
    assert_allclose(intervals["sigma"], np.sqrt(9 * x.var() / stats.chi2.ppf([0.95, 0.05], 8)))


def test_labels_may_arrive_in_any_batch():
    model = ds.Conjugate(ds.Categorical).update(["tea", "tea"]).update(["coffee", "tea"])
    assert_allclose(model.predictive().pdf(["coffee", "tea", "milk"]), [2 / 6, 4 / 6, 0])
    assert_allclose(model.predictive(unseen=1).pdf(["tea", "milk"]), [4 / 7, 1 / 7])
    assert model.map().pdf("tea") == pytest.approx(0.75)
    assert model.log_evidence == pytest.approx(np.log(1 / 2 * 2 / 3 * 1 / 4 * 3 / 5))


def test_a_dirichlet_prior_meets_labels():
    named = ds.Conjugate(ds.Categorical, ds.Dirichlet({"z": 1, "a": 5}))
    assert named.predictive().pdf("a") == pytest.approx(5 / 6)
    assert_array_equal(named.update(["z"]).update(["a", "a"]).posterior.alpha, [2, 7])
    plain = ds.Conjugate(ds.Categorical, ds.Dirichlet([1, 5]))
    assert_array_equal(plain.update([1]).posterior.alpha, [1, 6])
    assert_array_equal(plain.update(["z", "a"]).update("a").posterior.alpha, [3, 6])
    with pytest.raises(ValueError, match="a count for each label"):
        plain.update(["a"])
    with pytest.raises(ValueError, match="row 1 has 'b'"):
        named.update(["a", "b"])


def test_ten_thousand_groups_that_come_and_go():
    rng, model = np.random.default_rng(0), ds.Conjugate(ds.Bernoulli)
    batches = [
        (rng.random(20_000) < 0.3, rng.integers(low, low + 6000, 20_000)) for low in (4000, 0, 2000)
    ]
    for x, by in batches:
        model = model.update(x, by=by)
    x, by = map(np.concatenate, zip(*batches, strict=True))
    assert_array_equal(model.groups, np.unique(by))
    assert_array_equal(model.posterior.a, 1 + np.bincount(by, x)[model.groups])
    assert_allclose(model.log_evidence, special.betaln(model.posterior.a, model.posterior.b))


def test_weighted_statistics_count_as_their_sample_size():
    statistics = ds.Poisson.statistics([1, 5], weights=[10, 30])
    posterior = ds.Conjugate(ds.Poisson, ds.Gamma(1, 1)).update(statistics).posterior
    assert posterior.parameters == pytest.approx({"shape": 1 + 1.6 * 4, "rate": 1 + 1.6})


def test_empirical_bayes_finds_the_prior_that_made_the_groups():
    rng = np.random.default_rng(0)
    chances, trials = rng.beta(4, 36, 10_000), rng.integers(0, 80, 10_000)
    x = rng.binomial(trials, chances)
    model = ds.Conjugate.empirical(ds.Bernoulli, x, trials=trials, by=np.arange(10_000))
    assert_same(model.prior, ds.Beta(4, 36), rtol=0.07)
    raw = x / np.maximum(trials, 1)
    assert np.square(model.posterior.mean() - chances).sum() < np.square(raw - chances).sum() / 3


def test_empirical_bayes_pools_groups_that_do_not_differ():
    model = ds.Conjugate.empirical(ds.Poisson, [4, 6] * 30, by=np.arange(60) // 2)
    assert_allclose(model.posterior.mean(), 5, rtol=1e-4)
    assert model.prior.shape > 1e4


def test_empirical_bayes_does_not_depend_on_units():
    rng, by = np.random.default_rng(0), np.arange(400) % 40
    x = rng.normal(rng.normal(size=40)[by], rng.uniform(0.3, 2, 40)[by])
    first, second = (
        ds.Conjugate.empirical(ds.Normal, rows, by=by).posterior for rows in (x, 1.7e9 + 1e3 * x)
    )
    assert_allclose((second.mu - 1.7e9) / 1e3, first.mu, atol=1e-4)
    assert_allclose(second.rate / 1e6, first.rate, rtol=1e-4)


@pytest.mark.parametrize(
    "member", [ds.Gamma(3, 2), ds.Dirichlet([4, 6, 9]), ds.Wishart(9, [[2, 1], [1, 3]])], ids=repr
)
def test_empirical_bayes_without_a_closed_form(member):
    rng, family = np.random.default_rng(0), type(member)
    truth = ds.Conjugate(family, chi=member.expectation, nu=30)
    x = family.from_natural(truth.prior.sample(300, rng)).sample(20, rng)
    model = ds.Conjugate.empirical(family, x.reshape(6000, *x.shape[2:]), by=np.arange(6000) % 300)
    assert model.prior.nu == pytest.approx(30, rel=0.25)
    assert member.kl(model.prior.peak) < 0.005


@pytest.mark.parametrize(("nu", "error"), [(0.3, 1e-5), (1, 1e-7), (5, 1e-8)])
def test_a_gamma_posterior_against_its_one_dimensional_integral(nu, error):
    """The rate integrates out in closed form, which leaves the shape for scipy's quad."""
    x, chi = np.array([0.4, 2.0, 7.5]), np.array([-0.5, 1.0])

    def log_marginal(shape, nu, total):
        return (
            (shape - 1) * total[0]
            - nu * special.gammaln(shape)
            + special.gammaln(nu * shape + 1)
            - (nu * shape + 1) * np.log(total[1])
        )

    def area(nu, total, top=np.inf):
        return integrate.quad(
            lambda shape: np.exp(log_marginal(shape, nu, total)), 0, top, epsabs=0, epsrel=1e-11
        )[0]

    model, after = (
        ds.Conjugate(ds.Gamma, chi=chi, nu=nu).update(x),
        (nu + 3, nu * chi + [np.log(x).sum(), x.sum()]),
    )
    assert model.log_evidence == pytest.approx(np.log(area(*after) / area(nu, nu * chi)), abs=error)
    shares = [area(*after, top) / area(*after) for top in model.interval(0.9)["shape"]]
    assert_allclose(shares, [0.05, 0.95], atol=5e-4)
    draws = model.posterior.sample(4000, rng=0)
    assert len(np.unique(draws[:, 0])) > 3990
    assert_allclose(draws.mean(axis=0), model.posterior.mean(), atol=0.06)
    assert_allclose(np.cov(draws.T), model.posterior.covariance(), rtol=0.15)
    assert "quadrature" in repr(model.posterior)


@pytest.mark.parametrize(
    ("family", "x"),
    [
        (ds.Gamma, 1e7 + np.array([-1, 0, 1, 0.5, -2])),
        (ds.Beta, [0.2, 0.3, 0.7]),
        (ds.VonMises, [3, -3, 2.5]),
        (ds.VonMises, 1e-9 * np.array([-1, 0, 1, 2])),
        (ds.InverseGaussian, [1, 2, 4, 3]),
    ],
)
def test_a_numerical_predictive_is_a_density(family, x):
    predictive = ds.Conjugate(family).update(x).predictive()
    edges = predictive.ppf([0.05, 0.5, 0.95])
    points, weights = gauss(edges, 16)
    assert weights @ predictive.pdf(points) == pytest.approx(0.9, abs=1e-5)
    assert np.mean(predictive.sample(4000, rng=0) < edges[0]) == pytest.approx(0.05, abs=0.012)


def test_a_narrow_gamma_posterior_is_the_normal_one():
    """With a huge shape, a flat prior in η leaves a Student t with N + 3 degrees."""
    x = np.array([-1, 0, 1, 0.5, -2])
    predictive = ds.Conjugate(ds.Gamma).update(1e7 + x).predictive()
    expected = ds.StudentT(8, x.mean(), np.sqrt(x.var() * 6 / 8))
    assert_allclose(predictive.logpdf(1e7 + x), expected.logpdf(x), atol=1e-5)


@pytest.mark.parametrize("kind", [ds.NormalWishart, ds.NormalInverseWishart])
def test_joint_matrix_priors(kind):
    prior = kind(MU, 2, 14, COV)
    means, matrices = prior.sample(4000, rng=0)
    spread = (stats.wishart if kind is ds.NormalWishart else stats.invwishart)(14, COV)
    cov = np.linalg.inv(matrices[0]) if kind is ds.NormalWishart else matrices[0]
    logs = prior.logpdf((means, matrices))
    assert logs[0] == pytest.approx(
        spread.logpdf(matrices[0]) + stats.multivariate_normal.logpdf(means[0], MU, cov / 2)
    )
    assert prior.entropy() == pytest.approx(-logs.mean(), abs=0.15)
    assert_allclose(means.var(axis=0), prior.variance()[0], rtol=0.12)
    assert_allclose(matrices.mean(axis=0), prior.mean()[1], rtol=0.08)


def exact_beta_comparison(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)) for a whole a, as a finite sum."""
    i = np.arange(a)
    return np.exp(
        special.betaln(c + i, d + b)
        - np.log(b + i)
        - special.betaln(1 + i, b)
        - special.betaln(c, d)
    ).sum()


@pytest.mark.parametrize(
    "parameters",
    [
        (3, 7, 5, 5),
        (1, 1, 500, 900),
        (40, 960, 300, 700),
        (1, 0.01, 0.02, 0.01),
        (1, 3, 0.003, 0.5),
        (50_400, 949_600, 50_000, 950_000),
        (2, 1e6, 3, 1e6),
    ],
)
def test_prob_greater_of_betas(parameters):
    first, second = ds.Beta(*parameters[:2]), ds.Beta(*parameters[2:])
    assert ds.prob_greater(first, second) == pytest.approx(
        exact_beta_comparison(*parameters), rel=1e-7, abs=0
    )
    assert ds.prob_greater(first, second) + ds.prob_greater(second, first) == pytest.approx(
        1, abs=1e-9
    )


@pytest.mark.parametrize(("a", "b", "count"), [(3, 3, 1e20), (30, 40, 1e8), (1.2, 1e6, 1e200)])
def test_far_tails_of_beta_counts_keep_their_digits(a, b, count):
    with mp.workdps(250):
        exact = float(mp.beta(a, mp.mpf(b) + count) / mp.beta(a, b))
    assert_allclose(ds.BetaGeometric(a, b).sf(count), exact, rtol=1e-11)
    assert_allclose(ds.BetaGeometric(a, b).isf(exact), count, rtol=1e-7)
    assert_allclose(ds.prob_greater(ds.Beta(1, count), ds.Beta(a, b)), exact, rtol=1e-11)
    if count < 2**53:
        assert_allclose(ds.BetaBinomial(count, a, b).cdf(0), exact, rtol=1e-11)


def test_far_tails_of_beta_counts_with_a_huge_prior():
    counts = np.array([1e239, 1e245, 1e255, 1e300, np.inf])
    assert_allclose(ds.BetaGeometric(0.5, 1e250).sf(counts), (1 + counts / 1e250) ** -0.5, 1e-12)


def test_prob_greater_after_a_million_trials():
    model = ds.Conjugate(ds.Bernoulli).update([500_700, 500_000], trials=10**6, by=["A", "B"])
    chance = ds.prob_greater(model["A"].posterior, model["B"].posterior)
    assert chance == pytest.approx(special.ndtr(7e-4 / np.sqrt(0.5e-6)), abs=1e-5)
    assert_allclose(ds.prob_greater(model.posterior, model["B"].posterior), [chance, 0.5])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (ds.Normal(1.7e9, 3e-6), ds.Normal(1.7e9 + 2**-18, 4e-6), special.ndtr(-(2**-18) / 5e-6)),
        (ds.Normal(0, 3), ds.Normal(100, 4), special.ndtr(-20)),
        (ds.Normal([0, 1], [1e-6, 1e3]), ds.Normal(1, 1), [special.ndtr(-1), 0.5]),
        (ds.Gamma(1, 3), ds.Gamma(2, 5), (5 / 8) ** 2),
        (ds.Exponential(3), ds.Gamma(2, 5), (5 / 8) ** 2),
        (ds.StudentT(1, 0, 1), ds.StudentT(1, 3, 2), 0.25),
        (ds.Poisson(3), ds.Poisson(4), stats.skellam.sf(0, 3, 4)),
        (ds.Bernoulli(0.3), ds.Beta(2, 2), 0.3),
        (ds.Exponential(1), ds.Poisson(2), np.exp(2 * (np.exp(-1) - 1))),
    ],
)
def test_prob_greater_of_other_densities(first, second, expected):
    assert_allclose(ds.prob_greater(first, second), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ds.Conjugate(ds.Poisson, ds.Beta(1, 1)), TypeError, "Pass a Gamma or chi="),
        (lambda: ds.Conjugate(ds.Poisson(3)), TypeError, "must be an exponential family"),
        (lambda: ds.Conjugate(ds.StudentT), TypeError, "must be an exponential family"),
        (lambda: ds.Conjugate(ds.Weibull), TypeError, r"given\(shape="),
        (lambda: ds.Conjugate(ds.Poisson, ds.Gamma([1, 2], 1)), ValueError, "one density"),
        (lambda: ds.Conjugate(ds.Gamma, chi=[0, 2]), TypeError, "both chi and nu"),
        (lambda: ds.Conjugate(ds.Gamma, chi=[2, 1], nu=1), ValueError, "No member"),
        (lambda: ds.Conjugate(ds.Bernoulli, chi=[0], nu=1), ValueError, "edge"),
        (lambda: ds.Conjugate(ds.Bernoulli).update([12], trials=10), ValueError, "row 0 has 12"),
        (lambda: ds.Conjugate(ds.Bernoulli).update([1], discount=2), ValueError, "discount"),
        (lambda: ds.Conjugate(ds.Bernoulli).update([1]).update([1], by=["a"]), ValueError, "by="),
        (lambda: ds.Conjugate(ds.Bernoulli).update([1], by=["a"])["b"], KeyError, "no group 'b'"),
        (
            lambda: ds.Conjugate(ds.Bernoulli).update(ds.Poisson.statistics([1])),
            ValueError,
            "of Poisson",
        ),
        (lambda: ds.Conjugate(ds.Bernoulli).predictive(exposure=2), TypeError, "no exposure"),
        (lambda: ds.Conjugate(ds.Binomial).update([1]), TypeError, r"given\(n="),
        (lambda: ds.Conjugate(ds.Binomial).predictive(), TypeError, "trials="),
        (
            lambda: ds.Conjugate(ds.Normal).update([2, 2]).predictive(),
            ValueError,
            "rows that differ",
        ),
        (
            lambda: ds.Conjugate(ds.Normal).update([1, 2, 3], by=[5, 5, 6]).posterior,
            ValueError,
            "group 6",
        ),
        (
            lambda: ds.Conjugate(ds.Gamma).update([1, 2, 3], by=[5, 5, 6]).posterior,
            ValueError,
            "group 6",
        ),
        (
            lambda: ds.Conjugate(ds.MultivariateNormal).update(np.eye(3)).posterior,
            ValueError,
            "Add rows",
        ),
        (
            lambda: ds.Conjugate(ds.Normal, ds.NormalGamma(0, 1, 1, 1)).chi,
            ValueError,
            "no chi and nu",
        ),
        (lambda: ds.Conjugate(ds.Exponential, ds.Gamma(0.5, 1)).nu, ValueError, "no chi and nu"),
        (lambda: ds.Conjugate(ds.Exponential, ds.Gamma(0.5, 1)).map(), ValueError, "edge"),
        (
            lambda: ds.Conjugate(ds.Multinomial, ds.Dirichlet([1, 1])).update([[1, 1, 1]]),
            ValueError,
            "rows of 2",
        ),
        (lambda: ds.Conjugate.empirical(ds.Poisson, [1, 2]), ValueError, "by="),
        (
            lambda: ds.Conjugate.empirical(ds.Poisson, [0, 0], by=[1, 2]),
            ValueError,
            "No prior maximises",
        ),
        (
            lambda: ds.prob_greater(ds.Conjugate(ds.Bernoulli), ds.Beta(1, 1)),
            TypeError,
            "posterior",
        ),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
