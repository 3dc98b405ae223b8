import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.mixture import GaussianMixture

import densitas as ds
from tests.decisions.naive import customers, score_without_a_twin
from tests.tables import table

RNG = np.random.default_rng(0)
CANCER = load_breast_cancer(as_frame=True).data
CLOUD = RNG.normal(size=(500, 5))


def fresh_pvalues(frame, density, halvings):
    found = []
    for seed in range(halvings):
        fitted = frame.sample(frac=0.5, random_state=seed)
        found.append(
            ds.DensityOutlierDetector(density).fit(fitted).pvalue(frame.drop(fitted.index))
        )
    return np.concatenate(found)


@pytest.mark.parametrize(
    ("frame", "density", "halvings"),
    [
        pytest.param(CANCER, None, 8, id="30 columns"),
        pytest.param(CANCER, ds.KernelDensity(), 8, id="30 columns, kernel"),
        pytest.param(CANCER, ds.MultivariateNormal, 12, id="30 columns, normal"),
        pytest.param(CANCER, ds.KNeighborsDensity(), 12, id="30 columns, neighbours"),
        pytest.param(CANCER.iloc[:, :4], GaussianMixture(), 8, id="another library's"),
        pytest.param(table("pima"), None, 8, id="missing values and text"),
        pytest.param(table("letter"), None, 1, id="integers"),
        pytest.param(table("letter").iloc[:, 1:4], None, 1, id="heavy ties"),
        pytest.param(table("letter").iloc[:3000, 5:9], None, 10, id="some ties"),
        pytest.param(table("faithful"), None, 30, id="rounded"),
    ],
)
def test_the_rate_holds_on_fresh_rows(frame, density, halvings):
    pvalues = fresh_pvalues(frame, density, halvings)
    assert 0.003 < np.mean(pvalues <= 0.01) < 0.016
    assert 0.075 < np.mean(pvalues <= 0.1) < 0.125


def test_scores_and_calibration_follow_one_rule_on_a_tied_table():
    X = np.random.default_rng(1).normal(size=(150, 2)).round() * 1.5
    Q = np.vstack([X, X[:5] + 0.25])
    detector = ds.DensityOutlierDetector(ds.KernelDensity(bandwidth=0.3)).fit(X)
    assert_allclose(
        detector.score_samples(Q), [score_without_a_twin(X, q, 0.3) for q in Q], atol=3e-6
    )
    as_fresh = [score_without_a_twin(np.delete(X, i, axis=0), x, 0.3) for i, x in enumerate(X)]
    found = detector.calibration_.repeat(np.diff(detector.below_).round().astype(int))
    assert_allclose(found, np.sort(as_fresh), atol=3e-6)


@pytest.mark.parametrize("dimension", [1, 2, 30])
def test_it_finds_the_outliers_among_the_fitted_rows(dimension):
    X = np.random.default_rng(dimension).normal(size=(500, dimension))
    X[[7, 70, 170]] = np.array([[6.0], [-9.0], [1e4]]) * (-1) ** np.arange(dimension)
    flagged = np.flatnonzero(ds.DensityOutlierDetector().fit_predict(X) < 0)
    assert {7, 70, 170} <= set(flagged)
    assert len(flagged) <= 5


def test_a_few_outliers_together_do_not_hide_each_other():
    X = np.vstack([CLOUD, 3 + CLOUD[:3] / 10])
    assert (ds.DensityOutlierDetector(false_alarm_rate=0.05).fit_predict(X)[500:] == -1).all()


def test_mixed_frames():
    X, _ = customers(1000)
    detector, row = ds.DensityOutlierDetector().fit(X), X.iloc[[0]].assign(spend=40.0, visits=2)
    assert detector.predict(row) == 1
    for change in {"plan": "gold"}, {"spend": 900.0}, {"visits": 40}:
        assert detector.predict(row.assign(**change)) == -1
    X.loc[5, "plan"] = "fre"
    assert ds.DensityOutlierDetector().fit_predict(X)[5] == -1


def test_units_and_row_order_do_not_matter_even_to_a_missing_value():
    Q = np.where(np.eye(60, 5) > 0, np.nan, np.random.default_rng(1).normal(size=(60, 5)))
    units = 10.0 ** np.array([-9, 0, 9, 3, -3])
    expected = ds.DensityOutlierDetector().fit(CLOUD).pvalue(Q)
    moved = ds.DensityOutlierDetector().fit((CLOUD[::-1] + 7) * units).pvalue((Q + 7) * units)
    assert_allclose(moved, expected, atol=0.005)
    assert expected[:5].min() > 0.01


def test_a_copied_table_keeps_its_rate():
    fresh = np.random.default_rng(1).normal(size=(4000, 5))
    for fitting in (
        {"X": CLOUD.repeat(4, axis=0)},
        {"X": CLOUD, "sample_weight": np.full(500, 0.01)},
    ):
        assert (
            0.02
            < np.mean(ds.DensityOutlierDetector(None, 0.05).fit(**fitting).predict(fresh) < 0)
            < 0.08
        )


def test_large_fractional_weights_keep_the_rate():
    rng = np.random.default_rng(1)
    detector = ds.DensityOutlierDetector(None, 0.05)
    detector.fit(CLOUD, sample_weight=rng.uniform(1000, 3000, 500))
    assert 0.02 < np.mean(detector.predict(rng.normal(size=(4000, 5))) < 0) < 0.08


@pytest.mark.parametrize(
    ("least", "most", "digits"), [(1000, 3000, 9), (1, 10, 9), (1, 10, 0), (1, 2, 9), (1, 3, 0)]
)
def test_whole_number_survey_weights_keep_the_rate(least, most, digits):
    rng = np.random.default_rng(1)
    X, fresh = np.split((3 * rng.normal(size=(2500, 30))).round(digits), [500])
    weights = rng.integers(least, most + 1, 500)
    detector = ds.DensityOutlierDetector(None, 0.05).fit(X, sample_weight=weights)
    assert 0.02 < np.mean(detector.predict(fresh) < 0) < 0.09


def test_large_weights_on_a_few_coarse_columns_keep_the_rate():
    rng = np.random.default_rng(1)
    X, fresh = np.split((3 * rng.normal(size=(2500, 3))).round(), [500])
    detector = ds.DensityOutlierDetector(None, 0.05)
    detector.fit(X, sample_weight=rng.integers(1000, 3000, 500))
    assert 0.02 < np.mean(detector.predict(fresh) < 0) < 0.09


def test_rows_that_meet_by_chance_all_count():
    prices = np.random.default_rng(1).integers(0, 300, (20_000, 1)) * 0.01
    assert ds.DensityOutlierDetector().fit(prices).least_pvalue_ == pytest.approx(1 / 20_001)


@pytest.mark.parametrize("counts", [(160, 140), (150, 150)])
def test_counts_of_a_few_labels_are_no_sign_of_a_copied_table(counts):
    detector = ds.DensityOutlierDetector().fit({"plan": np.repeat(["free", "paid"], counts)})
    assert detector.least_pvalue_ == pytest.approx(1 / 301)
    assert detector.predict({"plan": ["free", "paid", "gold"]}).tolist() == [1, 1, -1]


def test_it_says_when_zero_densities_leave_nothing_to_flag():
    with pytest.warns(UserWarning, match="zero density.*no row will be flagged.*above 0.0"):
        ds.DensityOutlierDetector(ds.HistogramDensity(10)).fit(CLOUD[:, :2])


def test_a_missing_value_scores_alike_when_only_some_rows_are_asked(monkeypatch):
    fills = ds.DensityOutlierDetector().fit(CLOUD[:, :2]).fills_
    monkeypatch.setattr("densitas.decisions.outliers._ROWS_FOR_MEDIANS", 200)
    assert ds.DensityOutlierDetector().fit(CLOUD[:, :2]).fills_ == pytest.approx(fills, abs=0.1)


def test_a_large_table_is_thinned_and_keeps_its_rate(monkeypatch):
    monkeypatch.setattr("densitas.decisions.outlier_default._ROWS_KEPT", 100)
    X = np.random.default_rng(1).normal(size=(8000, 4))
    detector = ds.DensityOutlierDetector(false_alarm_rate=0.05).fit(X)
    assert len(detector.rows_) < 2200
    assert 0.04 < np.mean(detector.predict(X) < 0) < 0.06


@pytest.mark.filterwarnings("ignore:.*rows are too few")
@settings(max_examples=30)
@given(st.integers(2, 60), st.integers(1, 3), st.sampled_from([0, 1, 8]), st.floats(0.01, 0.99))
def test_predictions_pvalues_and_the_offset_agree(rows, dimension, digits, rate):
    rng = np.random.default_rng(rows)
    Q = rng.standard_t(3, (3 * rows, dimension)).round(digits)
    Q[1:][rng.random(Q[1:].shape) < 0.05] = np.nan
    detector = ds.DensityOutlierDetector(false_alarm_rate=rate).fit(
        Q[:rows], sample_weight=rng.uniform(1, 2, rows) if rows % 2 else None
    )
    flagged = detector.predict(Q) < 0
    assert_array_equal(flagged, detector.pvalue(Q) <= rate)
    assert_array_equal(flagged, detector.decision_function(Q) < 0)
    assert_array_equal(flagged, detector.score_samples(Q) < detector.offset_)


def test_equal_rows_are_not_outliers_but_another_is():
    detector = ds.DensityOutlierDetector().fit([[2.0, "a"]] * 200)
    assert detector.predict([[2.0, "a"], [2.1, "a"], [2.0, "b"]]).tolist() == [1, -1, -1]


def test_it_says_when_the_rows_are_too_few():
    with pytest.warns(UserWarning, match="98 rows are too few.*at least 99 rows"):
        detector = ds.DensityOutlierDetector().fit(CLOUD[:98])
    assert detector.predict(CLOUD[:1] + 99) == 1
    assert ds.DensityOutlierDetector().fit(CLOUD[:99]).predict(CLOUD[:1] + 99) == -1


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, np.nan])
def test_a_bad_rate_is_named(rate):
    with pytest.raises(ValueError, match="false_alarm_rate"):
        ds.DensityOutlierDetector(false_alarm_rate=rate).fit(CLOUD)
