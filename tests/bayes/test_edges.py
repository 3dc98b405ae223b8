"""Far tails, rounding at an edge, labels from pandas, and priors of many parameters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import densitas as ds
from densitas.bayes import empirical
from densitas.bayes.charts import chart_about
from densitas.bayes.volumes import log_volumes
from tests.families.members import Maxwell


@pytest.mark.parametrize(
    ("member", "far"),
    [
        (ds.Gamma(3, 1), [1e-100, 1e3, 1e6, 1e12]),
        (ds.InverseGamma(3, 1), [1e-6, 1e100]),
        (ds.InverseGaussian(2, 5), [1e-4, 1e3, 1e12, 1e40]),
        (ds.Beta(3, 8), [1e-100, 1 - 1e-15]),
        (ds.VonMises(0, 3000), [1, 3]),
        (ds.Dirichlet([2, 3, 4]), [[1e-60, 0.5, 0.5]]),
        (ds.VonMisesFisher([1, 0, 0], 100), [[-1, 0, 0]]),
        (ds.Wishart(5, np.eye(2)), [1e4 * np.eye(2)]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_far_predictive_is_the_ratio_of_evidences(member, far):
    model = ds.Conjugate(type(member), chi=member.expectation, nu=30)
    expected = [model.update([point]).log_evidence for point in far]
    assert_allclose(model.predictive().logpdf(far), expected, atol=0.1)


@pytest.mark.parametrize("nu", [1, 5, 300])
@pytest.mark.parametrize(
    "member",
    [
        ds.Gamma(0.2, 1e5),
        ds.InverseGamma(1e6, 2),
        ds.InverseGaussian(2, 0.5),
        ds.VonMises(1, 1e-3),
        ds.VonMises(1, 1e4),
        ds.Beta(0.1, 0.3),
        ds.Beta(1e3, 0.5),
    ],
    ids=repr,
)
def test_a_family_s_own_normaliser_is_that_of_the_rays(member, nu):
    prior = ds.Conjugate(type(member), chi=member.expectation, nu=nu).prior
    with np.errstate(all="ignore"):
        expected = np.log(prior._rays.nodes(prior._kernel)[1].sum())
    assert log_volumes(prior.peak, prior.nu)[0] == pytest.approx(expected, abs=3e-6 / nu)


def test_the_far_tail_of_an_inverse_gaussian_predictive_is_a_power():
    """The posterior reaches an infinite mean, so the density falls as x^(−5/2) in the end."""
    model = ds.Conjugate(ds.InverseGaussian, chi=ds.InverseGaussian(2, 5).expectation, nu=30)
    predictive, x = model.predictive(), np.array([1e9, 1e50])
    assert_allclose(predictive.sf(x), predictive.pdf(x) * x / 1.5, rtol=3e-3)
    assert np.diff(predictive.logpdf(x)) / np.diff(np.log(x)) == pytest.approx(-2.5, rel=1e-4)


def test_the_short_tail_of_a_very_skewed_predictive():
    """After so many rows it is the member's. Its bulk spans tens of nats, and that tail a few."""
    member = ds.Gamma(0.05, 1)
    predictive = ds.Conjugate(ds.Gamma, chi=member.expectation, nu=1e9).predictive()
    x = member.isf([1e-5, 1e-8])
    assert_allclose(np.log(predictive.sf(x)), np.log(member.sf(x)), rtol=3e-4)
    assert_allclose(predictive.logpdf(x), member.logpdf(x), rtol=3e-4)


class Counts(ds.CustomFamily):
    support, discrete = (0, np.inf), True
    u = staticmethod(lambda x: [x])
    log_h = staticmethod(lambda x: -special.gammaln(x + 1))
    A = staticmethod(lambda eta: np.exp(eta[0]))


class Shifted(ds.CustomFamily):
    u = staticmethod(lambda x: [x])
    log_h = staticmethod(lambda x: -(x**2 + np.log(2 * np.pi)) / 2)
    A = staticmethod(lambda eta: eta[0] ** 2 / 2)


@pytest.mark.parametrize(
    ("family", "twin", "far"),
    [
        (Maxwell, lambda x: ds.BetaPrime(1.5, 16, 30).logpdf(x**2) + np.log(2 * x), [2, 12, 1e40]),
        (Counts, ds.NegativeBinomial(30, 10 / 11).logpdf, [0, 20, 500, 1e5]),
        (Shifted, ds.Normal(3, 1.1**0.5).logpdf, [-1e3, -30, 4, 60]),
    ],
    ids=["half line", "counts", "line"],
)
def test_the_far_tails_of_a_custom_predictive(family, twin, far):
    predictive = ds.Conjugate(family, chi=[3.0], nu=10).predictive()
    assert_allclose(predictive.logpdf(far), twin(np.array(far)), rtol=5e-4)
    if family is Maxwell:
        assert predictive.sf(100) == pytest.approx(ds.BetaPrime(1.5, 16, 30).sf(1e4), 0.01, 0)


@pytest.mark.parametrize(
    "member", [ds.Beta(3e12, 5e12), ds.InverseGaussian(5, 1e14), ds.VonMises(1, 1e14)], ids=repr
)
def test_a_narrow_predictive_is_nearly_student_s(member):
    x = member.sample(12, rng=0)
    predictive = ds.Conjugate(type(member)).update(x).predictive()
    twin = ds.StudentT(len(x) + 3, x.mean(), x.std() * np.sqrt((len(x) + 1) / (len(x) + 3)))
    assert_allclose(predictive.logpdf(x), twin.logpdf(x), atol=1e-5)


def test_the_far_tails_of_a_gamma_predictive():
    """Given the shape it is a beta prime, which leaves one sum over the shape."""
    x, shape = ds.Gamma(3, 1).sample(30, rng=1), np.geomspace(1e-5, 50, 4000)
    order, total = len(x) * shape + 1, x.sum()
    logs = shape * np.log(x).sum() - len(x) * special.gammaln(shape) + np.log(shape)
    weights = special.softmax(logs + special.gammaln(order) - order * np.log(total))
    predictive = ds.Conjugate(ds.Gamma).update(x).predictive()
    for y, error in (10, 1e-7), (1e3, 0.01), (1e6, 0.01):
        tail = weights @ special.betainc(order, shape, total / (total + y))
        assert predictive.sf(y) == pytest.approx(tail, rel=error, abs=0)
    tail = weights @ special.betainc(shape, order, 1e-100 / total)
    assert predictive.cdf(1e-100) == pytest.approx(tail, rel=0.01, abs=0)
    assert predictive.sf(predictive.isf(1e-40)) == pytest.approx(1e-40, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    "family",
    [
        ds.MultivariateNormal,
        ds.MultivariateNormal.given(cov=np.eye(3)),
        ds.MultivariateNormal.given(mu=np.zeros(3)),
        ds.DiagonalNormal,
        ds.IsotropicNormal,
        ds.Normal,
        ds.Categorical,
    ],
    ids=str,
)
def test_the_slope_of_the_evidence_against_a_difference(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3)) * [1, 2, 3] + np.repeat(rng.normal(size=(12, 3)), 5, axis=0)
    x = x[:, 0].round() if family in (ds.Normal, ds.Categorical) else x
    model = ds.Conjugate(family).update(x, by=np.arange(60) // 5)
    pair, moments = model._pair, model.statistics.moments
    chart = chart_about(empirical._starts(pair, moments)[2], moments)

    def evidence(z):
        prior = chart.prior(z)
        return pair.log_evidence(prior, pair.update(prior, moments), moments).mean()

    z, step = rng.normal(size=(2, len(chart.room))) * [[0.2], [1e-6]]
    quick, slopes = empirical._evidence_and_slopes(pair, moments)
    rise = evidence(z) - evidence(0 * z)
    assert quick(chart.prior(z)) - quick(chart.start) == pytest.approx(rise)
    slope = chart.slope(z, slopes(chart.prior(z)))
    assert 2 * slope @ step == pytest.approx(evidence(z + step) - evidence(z - step), rel=1e-5)


def test_empirical_bayes_for_groups_that_share_a_covariance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 8)) + 2 * np.repeat(rng.normal(size=(100, 8)), 10, axis=0)
    prior = ds.Conjugate.empirical(ds.MultivariateNormal, x, by=np.arange(1000) // 10).prior
    assert prior.kappa == pytest.approx(1 / 4, rel=0.15)
    assert_allclose(prior.marginal("precision").mean(), np.eye(8), atol=0.2)


def test_one_vast_group_does_not_decide_an_empirical_dirichlet():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.multinomial(50, rng.dirichlet([2, 3, 5], 300)), [10**8, 10, 10]])
    prior = ds.Conjugate.empirical(ds.Multinomial, rows, by=np.arange(301)).prior
    slopes = special.digamma(prior.alpha + rows) - special.digamma(prior.alpha)
    total = prior.alpha.sum()
    common = special.digamma(total + rows.sum(axis=1)) - special.digamma(total)
    assert_allclose(slopes.mean(axis=0), common.mean(), rtol=1e-4)


def test_kl_does_not_pair_different_names():
    table = pd.DataFrame({"a": [1, 2, 4, 0], "b": [30, 10, 20, 90]})
    with pytest.raises(ValueError, match="same columns"):
        ds.MultivariateNormal.fit(table).kl(ds.MultivariateNormal.fit(table.add_prefix("x")))
    with pytest.raises(ValueError, match="same labels"):
        ds.Dirichlet({"a": 1, "b": 9}).kl(ds.Dirichlet({"b": 9, "c": 1}))
    with pytest.raises(ValueError, match="same groups"):
        ds.Poisson.fit([1, 2], by=["a", "b"]).kl(ds.Poisson.fit([1, 2], by=["b", "c"]))


def test_weighted_trials_that_all_succeed():
    family, rng = ds.Binomial.given(n=7), np.random.default_rng(0)
    for _ in range(30):
        statistics = family.statistics([7] * 50, weights=rng.random(50))
        assert family.fit(statistics).p == pytest.approx(1, abs=1e-14)
        evidence = ds.Conjugate(family).update(statistics).log_evidence
        assert evidence == pytest.approx(-np.log1p(statistics.size))
    with pytest.raises(ValueError, match="No member"):
        family.from_expectation([7.1])


def test_a_pandas_series_keeps_its_labels():
    counts = pd.Series(list("bbba")).value_counts()
    assert ds.Categorical(counts / 4).pdf(["a", "b"]).tolist() == [0.25, 0.75]
    model = ds.Conjugate(ds.Categorical, ds.Dirichlet(counts)).update(["a", "a", "a", "b"])
    assert model.predictive().pdf("a") == 0.5
    assert ds.Dirichlet(pd.Series([1, 2])).labels is None


def test_a_labelled_prior_meets_columns_by_name():
    model = ds.Conjugate(ds.Multinomial, ds.Dirichlet({"b": 10, "a": 50}))
    rows = pd.DataFrame({"a": [1], "b": [2]})
    twice = model.update(rows).update(ds.Multinomial.statistics(rows))
    assert twice.posterior.alpha.tolist() == [14, 52]
    assert twice.posterior.labels.tolist() == ["b", "a"]
    assert not hasattr(twice.map(), "labels")
    assert twice.map().p == pytest.approx([13 / 64, 51 / 64])
    assert twice.log_evidence == pytest.approx(model.update([[2, 1], [2, 1]]).log_evidence)
    with pytest.raises(ValueError, match="The prior is for the columns"):
        model.update(rows.rename(columns={"a": "c"}))


def test_large_ids_stay_apart():
    ids = [1, 2**63 + 1, 2**63 + 2]
    assert ds.Poisson.fit([1, 2, 3], by=ids).groups.tolist() == ids
    model = ds.Conjugate(ds.Poisson).update([2, 3], by=np.array(ids[1:], np.uint64))
    assert model.update([1], by=[1]).groups.tolist() == ids


def test_a_day_is_one_group_however_it_comes():
    day = pd.Timestamp("2020-01-01")
    model = ds.Conjugate(ds.Poisson).update([1, 2], by=np.array([day, day], "M8[ns]"))
    assert list(model) == [day]
    assert model.update([3], by=[day]).statistics.size.tolist() == [3]


def test_a_column_name_is_not_a_label():
    with pytest.raises(ValueError, match=r"table\['shop'\]"):
        ds.Poisson.fit([1, 2], by="shop")


def test_one_row_as_an_array_without_axes():
    assert ds.Conjugate(ds.Bernoulli).update(np.array(1)).posterior.a == 2


def test_a_given_family_takes_the_other_parameters_in_order():
    assert ds.Normal.given(mu=1)(2).parameters == {"mu": 1, "sigma": 2}
    with pytest.raises(TypeError, match="takes sigma"):
        ds.Normal.given(mu=1)(2, 3)


@pytest.mark.parametrize(
    ("first", "second"),
    [(ds.Poisson(1), ds.Categorical([0.5, 0.5], [3, 7])), (ds.Normal(0, 1), ds.VonMises(0, 1))],
)
def test_kl_refuses_points_of_another_kind(first, second):
    with pytest.raises(TypeError, match="same kind of point"):
        first.kl(second)


def test_rows_without_a_direction_leave_it_wholly_unknown():
    errors = ds.VonMisesFisher.fit([[1, 0, 0], [-1, 0, 0]]).standard_errors
    assert np.isinf(errors["mu"]).all()
