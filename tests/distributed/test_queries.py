"""Lazy scores and predictions are those made in memory."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import densitas as ds
from tests.distributed.tables import array, frame, masses, normal

TABLE = pd.DataFrame(normal(200, 2), columns=["a", "b"])
CLASSES = np.where(TABLE["a"] > 0.3, "high", "low")
GAUSSIAN = ds.ParametricDensity()


def assert_lazy_and_same(found, expected):
    assert isinstance(found, da.Array)
    assert (found.dtype, found.shape[1:]) == (expected.dtype, expected.shape[1:])
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found.compute(), expected, atol=3e-6)
    else:
        np.testing.assert_array_equal(found.compute(), expected)


@pytest.mark.parametrize(
    "fit",
    [
        ds.MultivariateNormal.fit,
        ds.histogram,
        lambda X: ds.kde(X, 0.5),
        lambda X: ds.knn_density(X, k=5),
    ],
)
def test_logpdf_and_pdf(fit):
    density, lazy = fit(TABLE), frame(TABLE[["b", "a"]])
    assert_lazy_and_same(density.pdf(array(TABLE)), density.pdf(TABLE))
    scored = lazy.assign(score=density.logpdf(lazy)).compute()
    np.testing.assert_allclose(scored["score"], density.logpdf(scored), atol=3e-6)


def test_labels_and_regions():
    density = ds.Categorical.fit(CLASSES)
    assert_lazy_and_same(density.logpdf(frame(pd.Series(CLASSES))), density.logpdf(CLASSES))
    region = ds.Normal(0, 1).hdr(0.5)
    assert_lazy_and_same(region.contains(array(TABLE["a"])), region.contains(TABLE["a"]))


@pytest.mark.parametrize(
    ("estimator", "methods"),
    [
        (GAUSSIAN, ["score_samples"]),
        (ds.KernelDensity(bandwidth=0.5), ["score_samples"]),
        (ds.IndependentDensity(rest=GAUSSIAN), ["score_samples", "score_columns"]),
        (ds.KNeighborsClassifier(3), ["predict", "predict_proba"]),
        (ds.BayesClassifier(GAUSSIAN), ["predict", "predict_proba", "predict_log_proba"]),
        (
            ds.BayesClassifier(GAUSSIAN, min_confidence=0.9, abstain_label="no decision"),
            ["predict"],
        ),
        (ds.BayesClassifier(GAUSSIAN, min_confidence=0.9, abstain_label=-1), ["predict"]),
        (
            ds.DensityOutlierDetector(GAUSSIAN, false_alarm_rate=0.1),
            ["predict", "score_samples", "pvalue", "decision_function"],
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_estimators_answer_lazily(estimator, methods):
    with pytest.raises(NotFittedError):
        getattr(estimator, methods[0])(frame(TABLE))
    fitted, queries = clone(estimator).fit(TABLE, CLASSES), 1.1 * TABLE[["b", "a"]]
    for name in methods:
        assert_lazy_and_same(getattr(fitted, name)(frame(queries)), getattr(fitted, name)(queries))


def test_a_classifier_with_several_outputs():
    X = TABLE.to_numpy()
    model = ds.KNeighborsClassifier(3).fit(X, np.clip(X.round(), [0, -1], 1).astype(int))
    assert_lazy_and_same(model.predict(array(X)), model.predict(X))
    for found, expected in zip(model.predict_proba(array(X)), model.predict_proba(X), strict=True):
        assert_lazy_and_same(found, expected)


@pytest.mark.parametrize(
    "estimator", [GAUSSIAN, ds.HistogramDensity(4, prior=1), ds.KernelDensity(bandwidth=0.5)]
)
def test_density_estimators_fit_partitions(estimator):
    weights = masses(200)[0]
    expected = clone(estimator).fit(TABLE, sample_weight=weights)
    found = clone(estimator).fit(frame(TABLE), sample_weight=array(weights))
    assert list(found.feature_names_in_) == ["a", "b"]
    assert_lazy_and_same(found.score_samples(frame(TABLE)), expected.score_samples(TABLE))
    assert found.score(frame(TABLE)) == pytest.approx(expected.score(TABLE))
    with pytest.raises(ValueError, match="to_frame"):
        found.score_samples(frame(TABLE)["a"])


def test_a_lazy_answer_is_of_the_model_as_it_was():
    X = TABLE.to_numpy()
    model = ds.ParametricDensity().fit(X)
    lazy, expected = model.score_samples(array(X)), model.score_samples(X)
    later = model.fit(X + 5).score_samples(array(X))
    np.testing.assert_allclose(dask.compute(lazy, later), [expected, model.score_samples(X)])
