import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine, make_moons
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import densitas as ds
from benchmarks.classifier_quality import labelled, measure, models, problems
from densitas.decisions.ladder import WIDTHS, log_sums
from tests.decisions.naive import customers, gaussian_log_sums
from tests.tables import table

WINE, GRAPES = load_wine(return_X_y=True)
LINE, SIDES = [[-2.0], [-1.0], [0.0], [0.0], [1.0], [2.0]], ["a"] * 3 + ["b"] * 3
AUTOMATIC = pytest.mark.parametrize("density", [None, ds.IndependentDensity()], ids=repr)


def chances(X, y, Q, density=None, **fitting):
    return ds.BayesClassifier(density).fit(X, y, **fitting).predict_proba(Q)


@pytest.mark.parametrize(("rows", "dimension"), [(1, 1), (33, 2), (300, 20)])
def test_the_ladder_matches_plain_sums(rows, dimension):
    rng = np.random.default_rng(rows)
    X, Q = rng.normal(size=(rows, dimension)), rng.standard_t(1, size=(40, dimension))
    masses = rng.uniform(0.5, 3, rows)
    assert_allclose(log_sums(Q, X, masses), gaussian_log_sums(Q, X, masses, WIDTHS), 1e-9, 1e-6)


def test_a_normal_for_each_class_is_maximum_likelihood_qda():
    classes = [WINE[k == GRAPES] for k in range(3)]
    normals = [multivariate_normal(X.mean(0), np.cov(X.T, bias=True)) for X in classes]
    joint = np.array(
        [n.logpdf(WINE) + np.log(len(X)) for n, X in zip(normals, classes, strict=True)]
    )
    for density in ds.ParametricDensity(ds.MultivariateNormal), ds.MultivariateNormal:
        model = ds.BayesClassifier(density).fit(WINE, GRAPES)
        assert_allclose(model.predict_log_proba(WINE), log_softmax(joint.T, axis=1), 1e-7, 1e-9)


def test_a_normal_for_each_column_is_gaussian_naive_bayes():
    expected = GaussianNB(var_smoothing=0).fit(WINE, GRAPES).predict_proba(WINE)
    naive = ds.IndependentDensity(rest=ds.Normal)
    assert_allclose(chances(WINE, GRAPES, WINE, naive), expected, 1e-7)


def test_the_default_beats_the_standard_classifiers_on_six_tables():
    results = [
        [measure(model, X, y, splits[:2]) for model in models().values()]
        for _, X, y, splits in problems(seed=1)
    ]
    accuracy, loss = np.mean(results, axis=0).T
    assert accuracy[0] >= accuracy[1:].max()
    assert loss[0] < loss[1:].min()


def test_columns_of_noise_do_not_drown_the_others():
    X, y = make_moons(600, noise=0.2, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(600, 10))])
    assert ds.BayesClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.93


def test_repeated_rows_on_a_lattice_are_evidence():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    assert ds.BayesClassifier().fit(X, X[:, 0] ^ X[:, 1]).score(X, X[:, 0] ^ X[:, 1]) == 1


def test_copied_rows_do_not_make_it_overconfident():
    (X, y), (Q, truth) = labelled("synth_tr", "yc"), labelled("synth_te", "yc")
    copies = np.random.default_rng(0).integers(1, 6, len(X))
    assert -np.log(chances(X, y, Q, sample_weight=copies)[np.arange(1000), truth]).mean() < 0.28


def test_one_stray_value_changes_little():
    (X, y), (Q, truth) = labelled("synth_tr", "yc"), labelled("synth_te", "yc")
    X = np.vstack([X, [0.0, 1e200]])
    assert ds.BayesClassifier().fit(X, [*y, 0]).score(Q, truth) > 0.89


@AUTOMATIC
def test_units_row_order_and_class_names_do_not_matter(density):
    X, y = labelled("glass", "Type")
    expected, order = chances(X, y, X, density), np.random.default_rng(0).permutation(len(X))
    moved = (X + 3) * 10.0 ** np.arange(-80, 100, 20)
    assert_allclose(chances(moved[order], -y[order], moved, density)[:, ::-1], expected, atol=1e-3)


def test_threads_do_not_matter():
    X, y = (part[:3000] for part in labelled("letter", "lettr"))
    answers = []
    for count in 1, 3:
        with ds.threads(count):
            answers.append(chances(X, y < "M", X[:50]))
    assert_array_equal(*answers)


@AUTOMATIC
@pytest.mark.parametrize("value", [2.0, 0.1, [0.3, 0.1 + 0.2] * 3, "same"])
def test_no_information_gives_the_priors(density, value):
    X = pd.DataFrame({"x": value}, index=range(6))
    other = pd.DataFrame({"x": ["new" if value == "same" else 7.0]})
    assert_allclose(
        chances(X, list("aaaabb"), pd.concat([X, other]), density), [[2 / 3, 1 / 3]] * 7
    )


@AUTOMATIC
def test_a_constant_column_changes_nothing(density):
    X, Q = (np.column_stack([WINE, np.full(len(WINE), value)]) for value in (5.0, 1e9))
    assert_allclose(chances(X, GRAPES, Q, density), chances(WINE, GRAPES, WINE, density), 1e-9)


@AUTOMATIC
def test_a_column_constant_within_each_class_decides(density):
    y = np.arange(40) % 2
    X = np.column_stack([np.random.default_rng(0).normal(size=40), 0.1 * y])
    assert ds.BayesClassifier(density).fit(X, y).predict([[0, 0.01], [0, 0.09]]).tolist() == [0, 1]


@AUTOMATIC
def test_classes_of_one_row_go_by_distance(density):
    model = ds.BayesClassifier(density).fit([[0.0], [10.0]], ["z", "a"])
    assert model.predict([[0.1], [9.0], [-1e3], [1e3]]).tolist() == ["z", "a", "z", "a"]


def test_an_exact_tie_does_not_go_by_name():
    for names in "az", "za":
        model = ds.BayesClassifier(ds.KernelDensity(bandwidth=1.0, rtol=0))
        assert model.fit([[0.0], [10.0]], list(names)).predict([[5.0]]) == names[0]


@AUTOMATIC
@settings(max_examples=25)
@given(st.integers(2, 14), st.integers(1, 5), st.integers(0, 999), st.sampled_from([0, 1, 8]))
def test_any_small_table_gives_probabilities(density, rows, dimension, seed, digits):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_t(2, (rows, dimension)).round(digits), rng.integers(4, size=rows)
    X[1:][rng.random(X[1:].shape) < 0.1] = np.nan
    found = chances(X, y, np.vstack([X, X * 1e150]), density)
    assert_allclose(found.sum(axis=1), 1)
    assert (found >= 0).all()


@AUTOMATIC
def test_weights_are_counts_and_their_small_scale_does_not_matter(density):
    X, y = customers(120)
    counts = np.random.default_rng(0).integers(4, size=120)
    repeated = chances(X.loc[X.index.repeat(counts)], y.repeat(counts), X, density)
    assert_allclose(chances(X, y, X, density, sample_weight=counts), repeated, 1e-5)
    tiny = np.full(120, 1e-3)
    assert_allclose(chances(X, y, X, density, sample_weight=tiny), chances(X, y, X, density), 1e-9)


@AUTOMATIC
def test_mixed_frames_and_missing_values(density):
    (X, y), (Q, truth) = customers(600), customers(600, seed=1)
    model = ds.BayesClassifier(density).fit(X, y)
    assert model.score(Q, truth) > 0.84
    unseen, missing = Q.assign(plan="gold"), Q.assign(plan=None)
    assert_allclose(model.predict_proba(unseen), model.predict_proba(missing), 1e-9)
    assert_allclose(model.predict_proba(dict.fromkeys(X, (None,)))[0], model.priors_)


def test_rows_with_missing_values_are_classified():
    frame = table("pima")
    y = frame.pop("diabetes")
    assert ds.BayesClassifier().fit(frame[:500], y[:500]).score(frame[500:], y[500:]) > 0.76


def test_scattered_gaps_do_not_break_up_the_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 30)) + rng.normal(size=(600, 1))
    y, holed = X[:, 0] > X[:, 1], np.where(rng.random(X.shape) < 0.05, np.nan, X)
    assert ds.BayesClassifier().fit(holed[:400], y[:400]).score(holed[400:], y[400:]) > 0.85


def test_category_codes_do_not_matter():
    X, y = customers(200)
    answers = []
    for codes in [0, 10, 20], [7, -1, 3]:
        coded = X.assign(visits=pd.Categorical(np.take(codes, X.visits.clip(1, 3) - 1)))
        answers.append(chances(coded, y, coded, ds.IndependentDensity()))
    assert_allclose(*answers, 1e-9)


def test_priors_shift_the_log_odds():
    def log_odds(priors):
        model = ds.BayesClassifier(ds.Normal, priors).fit(LINE, SIDES)
        return np.diff(model.predict_log_proba([[0.3], [500.0]]))[:, 0]

    assert_allclose(log_odds("uniform"), [0.9, 1500])
    for priors in [0.2, 0.8], {"b": 4, "a": 1}:
        assert_allclose(log_odds(priors), log_odds(None) + np.log(4))


@pytest.mark.parametrize(
    "loss",
    [[[0, 1], [20, 0]], {("b", "a"): 20}, pd.DataFrame([[0, 20], [1, 0]], [*"ba"], [*"ba"])],
)
def test_a_loss_moves_the_boundary(loss):
    edge = -np.log(20) / 3
    model = ds.BayesClassifier(ds.Normal, loss=loss).fit(LINE, SIDES)
    assert model.predict([[edge - 1e-6], [edge + 1e-6]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("mark", [None, "no idea", -1])
def test_it_abstains_below_a_confidence(mark):
    model = ds.BayesClassifier(ds.Normal, min_confidence=0.9, abstain_label=mark).fit(LINE, SIDES)
    edge = np.log(9) / 3
    assert model.predict([[-5], [edge - 1e-6], [edge + 1e-6]]).tolist() == ["a", mark, "b"]
    assert model.score(LINE, SIDES) == pytest.approx(4 / 6)


def test_each_class_may_have_its_own_density():
    for density in {"b": ds.Exponential, "a": GaussianMixture()}, [ds.Normal, ds.Exponential]:
        model = ds.BayesClassifier(density).fit(LINE, SIDES)
        normal = ds.Normal(-1, (2 / 3) ** 0.5).pdf(0.5)
        assert_allclose(
            model.predict_proba([[-1], [0.5]])[:, 0], [1, normal / (normal + np.exp(-0.5))], 1e-4
        )


def test_what_every_class_rules_out_favours_none():
    model = ds.BayesClassifier(ds.HistogramDensity(2), priors=[1, 3]).fit(LINE, SIDES)
    assert_allclose(model.predict_proba([[99.0]]), [[0.25, 0.75]])
    X, y = customers(200)
    naive = ds.BayesClassifier(ds.IndependentDensity({"spend": ds.Gamma})).fit(X, y)
    assert_allclose(*(naive.predict_proba(X.assign(spend=value)) for value in (-1.0, np.nan)))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"density": {"a": ds.Normal}}, ValueError, "no entry for the class 'b'"),
        ({"density": [ds.Normal]}, ValueError, "1 entries, but y has 2"),
        ({"density": [ds.Normal, ds.Poisson]}, ValueError, "cannot be compared"),
        ({"density": ds.Gamma}, ValueError, "The class 'a', of 3 samples"),
        ({"density": ds.KernelDensity}, TypeError, "must be a density estimator"),
        ({"density": make_pipeline(StandardScaler(), GaussianMixture())}, ValueError, "pipeline"),
        ({"priors": [1, 0]}, ValueError, "priors must have a positive number"),
        ({"loss": [[0, 1]]}, ValueError, "2 × 2 matrix"),
        ({"loss": {("a", "c"): 2}}, ValueError, "loss has the key"),
        ({"min_confidence": 90}, ValueError, "min_confidence"),
        ({"min_confidence": 0.9, "abstain_label": "a"}, ValueError, "also a class"),
    ],
)
def test_bad_settings_are_named(options, error, message):
    with pytest.raises(error, match=message):
        ds.BayesClassifier(**options).fit(LINE, SIDES)


def test_bad_cells_are_named_by_their_place_in_the_whole_table():
    X = pd.DataFrame({"x": [0.0, 1, 2, 3, np.nan, 5]})
    with pytest.raises(ValueError, match=r"missing value \(NaN\) in row 4, column 'x'"):
        ds.BayesClassifier(ds.Normal).fit(X, SIDES)
    with pytest.raises(ValueError, match="infinite value in row 4, column 'x'"):
        ds.BayesClassifier().fit(X.fillna(np.inf), SIDES)


@pytest.mark.parametrize(("least", "most", "digits"), [(1000, 3000, 9), (1000, 3000, 0), (1, 3, 9)])
def test_whole_number_survey_weights_add_no_confidence(least, most, digits):
    rng, y = np.random.default_rng(2), np.arange(1300) % 2
    X, fresh = np.split((3 * rng.normal(size=(1300, 5)) + 1.5 * y[:, None]).round(digits), [300])
    plain = ds.BayesClassifier().fit(X, y[:300])
    weighted = ds.BayesClassifier().fit(X, y[:300], rng.integers(least, most + 1, 300))
    losses = [
        -m.predict_log_proba(fresh)[np.arange(1000), y[300:]].mean() for m in (plain, weighted)
    ]
    assert losses[1] < losses[0] + 0.03
    assert weighted.doubt_ >= plain.doubt_


def test_the_names_of_classes_do_not_decide_whether_repeats_are_weights():
    rng = np.random.default_rng(0)
    X, weights = np.tile(rng.normal(size=(60, 3)).round(1), (2, 1)), rng.integers(1, 4, 120)
    y, swap = np.repeat([0, 1, 2], [60, 50, 10]), np.array([0, 2, 1])
    first, second = (
        ds.BayesClassifier().fit(X, labels, weights).predict_proba(X) for labels in (y, swap[y])
    )
    np.testing.assert_allclose(first, second[:, swap], atol=1e-5)
