import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import densitas as ds
from tests.families.members import assert_same
from tests.tables import table

FAITHFUL = table("faithful")


@parametrize_with_checks(
    [ds.ParametricDensity(ds.DiagonalNormal, prior=ds.NormalGamma(0, 1, 2, 2))]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_default_is_the_maximum_likelihood_normal():
    estimator = ds.ParametricDensity().fit(FAITHFUL)
    expected = ds.MultivariateNormal.fit(FAITHFUL)
    assert_allclose(
        estimator.score_samples(FAITHFUL[["waiting", "eruptions"]]), expected.logpdf(FAITHFUL)
    )
    assert estimator.sample(5, random_state=0).shape == (5, 2)


def test_with_a_prior_the_density_is_the_predictive():
    prior = ds.NormalInverseWishart([3, 70], 1, 4, np.diag([1, 100]))
    estimator = ds.ParametricDensity(prior=prior).fit(FAITHFUL[:1])
    assert_same(
        estimator.density_,
        ds.Conjugate(ds.MultivariateNormal, prior).update(FAITHFUL[:1]).predictive(),
    )
    assert_same(clone(estimator).fit(FAITHFUL[:1]).model_.posterior, estimator.model_.posterior)


@pytest.mark.parametrize("prior", [None, "default"])
def test_partial_fits_equal_one_fit(prior):
    weights = np.random.default_rng(0).uniform(1, 9, len(FAITHFUL))
    estimator = ds.ParametricDensity(prior=prior).partial_fit(
        FAITHFUL[:1], sample_weight=weights[:1]
    )
    with pytest.raises(ValueError, match="Add rows"):
        estimator.score(FAITHFUL)
    estimator.partial_fit(FAITHFUL[1:100], sample_weight=weights[1:100])
    with pytest.raises(ValueError, match="NaN"):
        estimator.partial_fit(FAITHFUL * np.nan)
    estimator.partial_fit(FAITHFUL[100:][["waiting", "eruptions"]], sample_weight=weights[100:])
    whole = clone(estimator).fit(FAITHFUL[:100], sample_weight=weights[:100])
    assert_same(
        whole.partial_fit(FAITHFUL[100:], sample_weight=weights[100:]).density_, estimator.density_
    )
    assert_same(whole.fit(FAITHFUL, sample_weight=weights).density_, estimator.density_)


def test_a_grid_search_chooses_a_family():
    X = ds.Weibull(0.6, 2).sample(600, rng=0)[:, None]
    families = [ds.Normal, ds.Exponential, ds.Weibull, ds.Weibull.given(shape=2)]
    assert GridSearchCV(ds.ParametricDensity(), {"family": families}).fit(X).best_params_ == {
        "family": ds.Weibull
    }


@pytest.mark.parametrize(
    "wrap", [lambda x: np.array(x)[:, None], lambda x: pd.DataFrame({"drink": x})]
)
def test_an_unseen_category_is_improbable(wrap):
    estimator = ds.ParametricDensity(ds.Categorical, prior="default").fit(
        wrap(["tea", "tea", "coffee"])
    )
    assert_allclose(np.exp(estimator.score_samples(wrap(["tea", "milk"]))), [3 / 6, 1 / 6])


def test_errors():
    with pytest.raises(NotFittedError):
        ds.ParametricDensity().score([[1.0]])
    with pytest.raises(ValueError, match=r"no maximum.*prior"):
        ds.ParametricDensity().fit([[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]])
    with pytest.raises(TypeError, match=r"Weibull\.given"):
        ds.ParametricDensity(ds.Weibull).partial_fit([[1.0], [2.0]])
