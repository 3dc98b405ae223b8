"""A density built by hand keeps the column names that its parameters came with."""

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


def test_parameters_with_different_names_are_refused():
    with pytest.raises(ValueError, match=r"cov is for the columns.*same names"):
        ds.MultivariateNormal(MEAN.rename({"a": "z"}), COV)


def test_a_named_prior_for_a_mean_meets_rows_by_name():
    model = ds.Conjugate(ds.MultivariateNormal.given(cov=COV), ds.MultivariateNormal(MEAN, COV))
    assert_allclose(model.update(TABLE[[*"cba"]]).posterior.mu, MEAN)
