import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import densitas as ds

RNG = np.random.default_rng(0)
X, Q = RNG.normal(size=(200, 3)), RNG.normal(size=(30, 3)) / 2


def test_check_estimator():
    check_estimator(ds.KernelDensity())


@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "epanechnikov", "exponential", "linear"])
def test_it_replaces_scikit_learns(kernel):
    options = neighbors.KernelDensity(bandwidth=1.2, kernel=kernel).get_params() | {"rtol": 1e-6}
    weights = RNG.random(len(X))
    ours = ds.KernelDensity(**options).fit(X, None, weights)
    theirs = neighbors.KernelDensity(**options | {"rtol": 0}).fit(X, None, weights)
    assert_allclose(ours.score_samples(Q), theirs.score_samples(Q), rtol=0, atol=1e-6)
    assert ours.score(Q) == pytest.approx(theirs.score(Q), abs=1e-4)
    assert ours.bandwidth_ == theirs.bandwidth_


@pytest.mark.parametrize("seed", [lambda: 3, lambda: np.random.RandomState(3)])
def test_samples_are_a_table_and_repeat_with_the_seed(seed):
    model = ds.KernelDensity().fit(X[:, :1])
    assert model.sample().shape == (1, 1)
    assert_array_equal(model.sample(5, random_state=seed()), model.sample(5, random_state=seed()))


def test_a_parallel_grid_search_picks_what_scikit_learn_picks():
    def best(model, jobs):
        return GridSearchCV(model, {"bandwidth": [0.1, 0.5, 2]}, n_jobs=jobs).fit(X).best_params_

    assert best(ds.KernelDensity(), 2) == best(neighbors.KernelDensity(), 1)


def test_columns_match_by_name_and_errors_name_them():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = ds.KernelDensity().fit(frame)
    assert_array_equal(model.score_samples(frame[["c", "a", "b"]]), model.score_samples(frame))
    with pytest.raises(ValueError, match="row 0, column 'b'"):
        model.fit(frame.assign(b=np.nan))
    with pytest.raises(ValueError, match="sample_weight must not be negative"):
        model.fit(frame, sample_weight=-np.ones(len(X)))


V = np.cov(X.T) * [1, 2, 3] * np.c_[[1, 2, 3]]


@pytest.mark.parametrize(
    ("metric", "parameters", "covariance"),
    [
        ("seuclidean", {"V": np.diag(V).copy()}, np.diag(np.diag(V))),
        ("mahalanobis", {"V": V}, V),
        ("mahalanobis", {"VI": np.linalg.inv(V)}, V),
    ],
)
def test_linear_metrics_give_scikit_learns_shape_with_mass_one(metric, parameters, covariance):
    options = {"bandwidth": 0.7, "metric": metric, "metric_params": parameters}
    theirs = neighbors.KernelDensity(algorithm="ball_tree", **options).fit(X).score_samples(Q)
    expected = theirs - np.linalg.slogdet(covariance)[1] / 2
    assert_allclose(ds.KernelDensity(**options).fit(X).score_samples(Q), expected, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "haversine"},
        {"metric": "minkowski", "metric_params": {"p": 1}},
        {"metric": "mahalanobis", "bandwidth": 1.0},
    ],
)
def test_a_metric_that_cannot_be_honoured_is_refused(options):
    with pytest.raises(ValueError, match="metric"):
        ds.KernelDensity(**options).fit(X)


@pytest.mark.parametrize(
    ("metric", "advice"), [("manhattan", "KNeighborsDensity"), ("chebyshev", "kernel='parzen'")]
)
def test_a_refused_metric_comes_with_an_alternative(metric, advice):
    with pytest.raises(ValueError, match=f"metric='{metric}' is not available.*{advice}"):
        ds.KernelDensity(bandwidth=1.0, metric=metric).fit([[0.0, 1.0], [1.0, 3.0]])
