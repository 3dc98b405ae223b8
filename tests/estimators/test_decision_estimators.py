"""The classifier, the product and the detector as citizens of scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import densitas as ds
from tests.decisions.naive import customers
from tests.tables import table

pytestmark = pytest.mark.filterwarnings("ignore:.*rows are too few")


@parametrize_with_checks(
    [
        ds.BayesClassifier(),
        ds.BayesClassifier(ds.IndependentDensity()),
        ds.BayesClassifier(ds.KernelDensity(bandwidth=1.0)),
        ds.IndependentDensity(),
        ds.DensityOutlierDetector(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


X, Y = customers(300)
FRAMES = pytest.mark.parametrize(
    "frame", [X, pl.DataFrame(X.to_dict("list"))], ids=["pandas", "polars"]
)
ESTIMATORS = [ds.BayesClassifier(), ds.IndependentDensity(), ds.DensityOutlierDetector()]


def answer(model):
    return getattr(model, "score_samples", None) or model.predict_proba


def mean_score(model, frame, y=None):
    return np.mean(model.score_samples(frame))


@FRAMES
def test_cross_validation_and_pipelines(frame):
    assert cross_val_score(ds.BayesClassifier(), frame, Y, cv=3).mean() > 0.8
    assert -8 < cross_val_score(ds.IndependentDensity(), frame, cv=3).mean() / 100 < -7.5
    scaling = make_column_transformer((StandardScaler(), ["spend", "visits"]))
    for model in ESTIMATORS:
        piped = make_pipeline(scaling, clone(model)).fit(frame, Y)
        scaled = scaling.fit_transform(frame)
        assert_allclose(answer(piped)(frame), answer(clone(model).fit(scaled, Y))(scaled))


@FRAMES
def test_grid_searches_in_two_processes(frame):
    families = [{"spend": ds.Exponential}, {"spend": ds.ParametricDensity(ds.Gamma)}]
    for model, name, scoring in [
        (ds.BayesClassifier(ds.IndependentDensity()), "density__densities", "neg_log_loss"),
        (ds.IndependentDensity(), "densities", None),
        (ds.DensityOutlierDetector(ds.IndependentDensity()), "density__densities", mean_score),
    ]:
        search = GridSearchCV(model, {name: families}, scoring=scoring, cv=2, n_jobs=2)
        assert search.fit(frame, Y).best_index_ == 1


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_columns_match_by_name_in_any_container(model):
    fitted = clone(model).fit(X, Y)
    expected, columns = answer(fitted)(X), X[X.columns[::-1]].to_dict("list")
    for data in columns, pl.DataFrame(columns), pd.DataFrame(columns):
        assert_allclose(answer(fitted)(data), expected)
    assert_allclose(answer(pickle.loads(pickle.dumps(fitted)))(X), expected)
    for data in X.drop(columns="plan"), X.drop(columns="plan").to_dict("list"):
        with pytest.raises(ValueError, match="plan"):
            answer(fitted)(data)


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_progress_ends_at_its_total(model):
    calls = []
    answer(clone(model).fit(X[:200], Y[:200]))(X, progress=lambda *call: calls.append(call))
    assert calls[-1][0] == calls[-1][1] >= 300


@pytest.mark.parametrize("density", [None, ds.MultivariateNormal])
def test_the_plot_leaves_blank_where_it_abstains(density):
    frame, areas = table("synth_tr"), []
    for confidence in None, 0.95:
        model = ds.BayesClassifier(density, min_confidence=confidence)
        ax = model.fit(frame[["xs", "ys"]], frame.yc).plot(Figure().subplots())
        assert ax.get_xlabel() == "xs"
        filled = [art.get_paths()[0] for art in ax.collections if getattr(art, "filled", False)]
        line = np.column_stack([np.zeros(99), np.linspace(0, 1, 99)])
        areas.append(sum(path.contains_points(line).sum() for path in filled))
    assert areas[1] < 0.9 * areas[0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_floats_reads_as_its_columns_do(frame):
    columns = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 120)), strict=True))
    columns["b"][3] = np.nan
    expected = ds.DensityOutlierDetector().fit(columns).score_samples(columns)
    detector = ds.DensityOutlierDetector().fit(frame(columns))
    assert detector.feature_names_in_.tolist() == ["a", "b"]
    np.testing.assert_array_equal(detector.score_samples(frame(columns)[["b", "a"]]), expected)
    with pytest.warns(UserWarning, match="feature names"):
        detector.score_samples(np.zeros((1, 2)))
    assert not hasattr(detector.fit(frame(columns).to_numpy()), "feature_names_in_")
