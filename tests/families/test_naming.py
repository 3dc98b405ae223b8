"""A density built by hand keeps the column names that its parameters came with."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densitas as ds

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)) * [1, 5, 9], columns=[*"abc"])
MEAN, COV, SIGMA = TABLE.mean(), TABLE.cov(), TABLE.std()
SHUFFLED = COV.loc[[*"bca"], [*"cab"]]


@pytest.mark.parametrize(
    ("kind", "named", "plain"),
    [
        (ds.MultivariateNormal, (MEAN, SHUFFLED), (MEAN, COV)),
        (ds.MultivariateNormal, (MEAN.to_numpy(), COV), (MEAN, COV)),
        (ds.MultivariateNormal, (dict(MEAN), dict(SIGMA[::-1])), (MEAN, SIGMA)),
        (ds.DiagonalNormal, (MEAN, SIGMA[::-1]), (MEAN, SIGMA)),
        (ds.IsotropicNormal, (dict(MEAN), 2), (MEAN, 2)),
        (ds.MultivariateStudentT, (4, MEAN, SHUFFLED), (4, MEAN, COV)),
        (ds.DiagonalStudentT, (4, dict(MEAN), SIGMA[::-1]), (4, MEAN, SIGMA)),
    ],
)
def test_parameters_and_queries_meet_by_name(kind, named, plain):
    density, twin = kind(*named), kind(*map(np.asarray, plain))
    assert density.columns == ("a", "b", "c")
    assert twin.columns is None
    assert_allclose(density.logpdf(TABLE[[*"cba"]]), twin.logpdf(TABLE))
    assert density.marginal("b").variance() == pytest.approx(twin.variance()[1])


def test_shares_name_their_columns():
    rows = pd.DataFrame({"b": [2], "a": [0]})
    assert_allclose(ds.Multinomial(2, {"a": 0.25, "b": 0.75}).pdf(rows), 0.75**2)
    assert ds.Dirichlet({"a": 1, "b": 3}).marginal("b").mean() == 0.75
    assert ds.Dirichlet({"a": 1, "b": 3}).kl(ds.Dirichlet({"b": 3, "a": 1})) == 0


def test_parameters_with_different_names_are_refused():
    with pytest.raises(ValueError, match=r"cov is for the columns.*same names"):
        ds.MultivariateNormal(MEAN.rename({"a": "z"}), COV)


def test_a_named_prior_for_a_mean_meets_rows_by_name():
    model = ds.Conjugate(ds.MultivariateNormal.given(cov=COV), ds.MultivariateNormal(MEAN, COV))
    assert_allclose(model.update(TABLE[[*"cba"]]).posterior.mu, MEAN)


BACKWARD, ARRAY = TABLE[[*"cba"]], TABLE.to_numpy()


def reloaded(value, folder):
    ds.save(value, folder / "value.npz")
    return ds.load(folder / "value.npz")


@pytest.mark.parametrize("known", [{"mu": MEAN}, {"mu": dict(MEAN)}, {"cov": COV.loc[[*"bca"]]}])
def test_a_known_parameter_meets_rows_by_name(known, tmp_path):
    named = ds.MultivariateNormal.given(**known)
    plain = ds.MultivariateNormal.given(**{k: np.array(MEAN if k == "mu" else COV) for k in known})
    expected, member = plain.fit(ARRAY).logpdf(ARRAY), named.fit(ARRAY)
    for family in named, member.family, reloaded(named, tmp_path), deepcopy(named):
        assert_allclose(family.fit(BACKWARD).logpdf(TABLE[[*"bac"]]), expected)
        assert_allclose(family.sufficient(BACKWARD), plain.sufficient(ARRAY))
        posterior = ds.Conjugate(family).update(BACKWARD).predictive()
        assert_allclose(
            posterior.logpdf(BACKWARD), ds.Conjugate(plain).update(ARRAY).predictive().logpdf(ARRAY)
        )
    with pytest.raises(ValueError, match="lacks"):
        named.fit(TABLE.rename(columns={"a": "z"}))


def test_members_of_a_named_family():
    family = ds.MultivariateNormal.given(cov=COV)
    assert_allclose(family.from_expectation(MEAN[::-1]).mu, MEAN)
    assert_allclose(family(MEAN[::-1]).logpdf(TABLE), family(MEAN.to_numpy()).logpdf(BACKWARD))
    assert family != ds.MultivariateNormal.given(cov=COV.set_axis([*"xyz"], axis=1))


@pytest.mark.parametrize(
    ("family", "known", "kind", "parameters"),
    [
        (ds.MultivariateNormal, {}, ds.NormalWishart, (MEAN, 1, 5, COV)),
        (ds.MultivariateNormal, {}, ds.NormalInverseWishart, (MEAN, 1, 5, COV)),
        (ds.MultivariateNormal, {"mu": MEAN}, ds.Wishart, (5, COV)),
        (ds.MultivariateNormal, {"mu": MEAN[::-1]}, ds.InverseWishart, (5, COV)),
        (ds.MultivariateNormal, {"cov": SHUFFLED}, ds.MultivariateNormal, (MEAN, COV)),
        (ds.DiagonalNormal, {}, ds.NormalGamma, (MEAN, 1, 2, SIGMA)),
        (ds.DiagonalNormal, {}, ds.NormalInverseGamma, (0, 1, 2, SIGMA)),
        (ds.IsotropicNormal, {}, ds.NormalGamma, (MEAN, 1, 2, 3)),
    ],
)
def test_a_named_prior_meets_rows_by_name(family, known, kind, parameters, tmp_path):
    bare = {key: np.array(MEAN if key == "mu" else COV) for key in known}
    plain = ds.Conjugate(
        family.given(**bare) if known else family, kind(*map(np.array, parameters))
    )
    family = family.given(**known) if known else family
    model, twice = ds.Conjugate(family, kind(*parameters)), plain.update(ARRAY).update(ARRAY)
    for first in BACKWARD, family.statistics(BACKWARD):
        once = reloaded(reloaded(model, tmp_path).update(first), tmp_path)
        assert_allclose(once.log_evidence, plain.update(ARRAY).log_evidence)
        again = ds.Conjugate(family, once.posterior).update(TABLE[[*"bca"]])
        assert_allclose(again.predictive().logpdf(BACKWARD), twice.predictive().logpdf(ARRAY))


SHARES = TABLE.abs().div(TABLE.abs().sum(axis=1), axis=0)


@pytest.mark.parametrize(
    ("family", "table"),
    [
        (ds.MultivariateNormal, TABLE),
        (ds.DiagonalNormal, TABLE),
        (ds.IsotropicNormal, TABLE),
        (ds.Dirichlet, SHARES),
        (ds.VonMisesFisher, np.sqrt(SHARES)),
        (ds.Multinomial, pd.DataFrame([[1, 2, 4], [0, 1, 6], [2, 2, 3]] * 4, columns=[*"abc"])),
    ],
)
def test_statistics_fits_and_posteriors_meet_by_name(family, table):
    other, by = table[[*"cab"]], np.arange(len(table)) % 2
    model = ds.Conjugate(family).update(table, by=by)
    same, moved = (model.update(family.statistics(rows, by=by)) for rows in (table, other))
    assert_allclose(moved.map().natural, same.map().natural)
    fit, prior = family.fit(table), ds.Conjugate(family).update(table).posterior
    assert fit.kl(family.fit(other)) == pytest.approx(0, abs=1e-9)
    assert_allclose(fit.sufficient(other), fit.sufficient(table))
    evidence = [ds.Conjugate(family, prior).update(rows).log_evidence for rows in (table, other)]
    assert_allclose(*evidence)


def test_named_matrices_are_queried_by_name():
    for density in ds.Wishart(5, COV), ds.NormalWishart(MEAN, 1, 5, COV).marginal("precision"):
        assert_allclose(density.logpdf(SHUFFLED), density.logpdf(COV.to_numpy()))
    prior = ds.NormalInverseWishart(MEAN, 1, 5, COV)
    assert_allclose(prior.logpdf((MEAN[::-1], SHUFFLED)), prior.logpdf((MEAN.values, COV.values)))


@pytest.mark.parametrize("family", [ds.MultivariateNormal, ds.DiagonalNormal, ds.Dirichlet])
def test_an_empirical_prior_keeps_the_names(family, tmp_path):
    table = SHARES if family is ds.Dirichlet else TABLE
    prior = ds.Conjugate.empirical(family, table, by=np.arange(20) % 2).prior
    model = reloaded(ds.Conjugate(family, prior), tmp_path)
    assert_allclose(
        model.update(table[[*"cab"]]).log_evidence, model.update(table.values).log_evidence
    )
