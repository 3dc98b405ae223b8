"""Families that are defined by u, ln h and A alone, against the built-in ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln

import densitas as ds


class MyGamma(ds.CustomFamily):
    support = (0, np.inf)
    u = staticmethod(lambda x: [np.log(x), x])
    log_h = staticmethod(lambda x: 0.0)
    A = staticmethod(
        lambda eta: np.where(
            eta[0] > -1, gammaln(eta[0] + 1) - (eta[0] + 1) * np.log(-eta[1]), np.inf
        )
    )


class MyPoisson(ds.CustomFamily):
    support, discrete = (0, np.inf), True
    u = staticmethod(lambda x: [x])
    log_h = staticmethod(lambda x: -gammaln(x + 1))
    A = staticmethod(lambda eta: np.exp(eta[0]))


class MyNormal(ds.CustomFamily):
    u = staticmethod(lambda x: [x, x * x])
    log_h = staticmethod(lambda x: -np.log(2 * np.pi) / 2)
    A = staticmethod(lambda eta: -(eta[0] ** 2) / (4 * eta[1]) - np.log(-2 * eta[1]) / 2)


class MyShift(ds.CustomFamily):
    dimension = 3
    u = staticmethod(lambda x: np.moveaxis(x, -1, 0))
    log_h = staticmethod(lambda x: -(x * x + np.log(2 * np.pi)).sum(axis=-1) / 2)
    A = staticmethod(lambda eta: (eta * eta).sum(axis=0) / 2)


TWINS = [
    (MyGamma, ds.Gamma(2.5, 0.5)),
    (MyGamma, ds.Gamma(0.2, 1e-12)),
    (MyGamma, ds.Gamma(40, 1e12)),
    (MyPoisson, ds.Poisson(4.5)),
    (MyPoisson, ds.Poisson(3e4)),
    (MyNormal, ds.Normal(-30, 4)),
    (MyNormal, ds.Normal(0, 1e-6)),
    (MyShift, ds.MultivariateNormal.given(cov=np.eye(3))(mu=[1, -20, 0])),
]


@pytest.mark.parametrize(("mine", "twin"), TWINS, ids=repr)
def test_everything_follows_from_three_functions(mine, twin):
    x, counts = twin.sample(80, rng=0), np.arange(80) % 3
    fit, expected = mine.fit(x, counts=counts), twin.family.fit(x, counts=counts)
    assert_allclose(fit.natural, expected.natural, rtol=1e-7)
    assert_allclose(fit.logpdf(x), expected.logpdf(x), atol=1e-6)
    assert_allclose(
        fit.fisher(), expected.fisher(), rtol=1e-5, atol=1e-7 * np.diag(expected.fisher()).min()
    )
    assert fit.kl(mine(twin.natural)) == pytest.approx(expected.kl(twin), rel=1e-5)
    errors = np.sqrt(np.diag(np.linalg.inv(expected.fisher())) / counts.sum())
    assert_allclose(fit.standard_errors["eta"], errors, rtol=1e-3)
    assert_allclose(
        mine.fit(x, by=counts).natural, twin.family.fit(x, by=counts).natural, rtol=1e-6
    )
    models = [
        ds.Conjugate(family, chi=twin.expectation, nu=2).update(x) for family in (mine, twin.family)
    ]
    assert models[0].log_evidence == pytest.approx(models[1].log_evidence, abs=1e-4)
    tolerance = 1e-5 if models[0].method == "quadrature" else 0.02
    assert_allclose(*(model.predictive().logpdf(x[:5]) for model in models), atol=tolerance)


@pytest.mark.parametrize(("mine", "twin"), TWINS[:-1], ids=repr)
def test_tails_and_moments_are_numerical(mine, twin):
    member, x = mine(twin.natural), twin.ppf([0.01, 0.5, 0.99])
    assert_allclose(member.cdf(x), twin.cdf(x), rtol=1e-7)
    assert_allclose(member.interval(0.9), twin.interval(0.9), rtol=1e-6)
    assert member.mean() == pytest.approx(twin.mean(), abs=1e-7 * twin.variance() ** 0.5)
    assert member.variance() == pytest.approx(twin.variance(), rel=1e-6)
    assert member.entropy() == pytest.approx(twin.entropy(), abs=1e-6)
    assert twin.cdf(member.sample(2000, rng=0)).mean() == pytest.approx(
        0.5, abs=0.09 if twin.discrete else 0.02
    )
    assert member.grid(64).pdf.max() > 0


@pytest.mark.parametrize(
    ("mine", "x"), [(MyGamma, [2.0, 2.0]), (MyNormal, [3.0]), (MyPoisson, [0, 0])]
)
def test_no_maximum(mine, x):
    with pytest.raises(ValueError, match="no maximum"):
        mine.fit(x)


def test_support_and_domain_are_enforced():
    with pytest.raises(ValueError, match="row 1 has 0"):
        MyGamma.fit([1, 0, 2])
    assert MyPoisson([0.0]).logpdf([1.5, -1]).tolist() == [-np.inf] * 2
    for eta in [1, 1], [1]:
        with pytest.raises(ValueError, match="no member"):
            MyGamma(eta)
