import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import neighbors
from sklearn.utils.estimator_checks import parametrize_with_checks

import densitas as ds
from tests.neighbors import naive
from tests.tables import R_VALUES, table

Classifier = ds.KNeighborsClassifier
RNG = np.random.default_rng(0)
X, Q = RNG.normal(size=(300, 4)), RNG.normal(size=(40, 4))
Y = (X[:, 0] + RNG.normal(size=300)).round().clip(-1, 1).astype(int)


def ripley(name):
    frame = table(name)
    return frame[["xs", "ys"]], frame["yc"]


@st.composite
def tied(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    dimension, levels = draw(st.sampled_from([(1, 5), (2, 4), (3, 9), (12, 2)]))
    rows = rng.integers(levels, size=(70, dimension))
    return rows[:60], rng.integers(4, size=60), rows[55:], draw(st.integers(1, 20)), rng


@parametrize_with_checks([Classifier(), Classifier(3, weights="distance"), ds.KNeighborsDensity()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [1, 3, 5])
def test_errors_on_ripleys_data_match_r(k):
    error = 1 - Classifier(k).fit(*ripley("synth_tr")).score(*ripley("synth_te"))
    assert error == pytest.approx(R_VALUES["synth_test_error"][f"k{k}"])


def test_the_error_of_one_neighbour_lies_between_the_bayes_error_and_twice_it():
    rng, bayes = np.random.default_rng(1), stats.norm.cdf(-1)
    y = rng.integers(2, size=60_000)
    rows = rng.normal(size=(60_000, 2)) + np.outer(y, [2, 0])
    train, test = (rows[:30_000], y[:30_000]), (rows[30_000:], y[30_000:])
    assert bayes + 0.03 < 1 - Classifier(1).fit(*train).score(*test) < 2 * bayes * (1 - bayes)
    assert 1 - Classifier().fit(*train).score(*test) == pytest.approx(bayes, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "distance", "p": 1, "n_jobs": -1},
        {"weights": lambda d: np.exp(-d / d[:, -1:]), "algorithm": "brute", "leaf_size": 5},
        {"metric": "euclidean", "p": 1, "n_jobs": 1},
        {"p": 3},
        {"metric_params": {"w": np.arange(1.0, 5)}},
        {"metric": "cosine", "weights": None},
        {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 5)}},
    ],
)
def test_without_ties_it_replaces_scikit_learn(options):
    ours = Classifier(7, **options).fit(X, Y)
    theirs = neighbors.KNeighborsClassifier(7, **options).fit(X, Y)
    spellings = {"seuclidean": "standardized"}
    assert ours.effective_metric_ == spellings.get(name := theirs.effective_metric_, name)
    np.testing.assert_equal(ours.effective_metric_params_, theirs.effective_metric_params_)
    for queries in Q, None:
        assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        assert_allclose(ours.kneighbors(queries, 3), theirs.kneighbors(queries, 3))
        graphs = [model.kneighbors_graph(queries, mode="distance") for model in (ours, theirs)]
        assert_allclose(graphs[0].toarray(), graphs[1].toarray())


@pytest.mark.parametrize("metric", [Classifier().metric, "Minkowski"])
def test_the_default_metric_follows_p(metric):
    distances, _ = Classifier(1, metric=metric, p=1).fit([[0, 0]], [0]).kneighbors([[3, 4]])
    assert distances.item() == 7


def test_k_and_weights_may_change_after_the_fit():
    ours, theirs = (
        kind(1).fit(X, Y).set_params(n_neighbors=9, weights="distance")
        for kind in (Classifier, neighbors.KNeighborsClassifier)
    )
    assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q))
    assert_array_equal(ours.predict(Q), theirs.predict(Q))
    assert_allclose(ours.kneighbors(Q), theirs.kneighbors(Q))


@pytest.mark.parametrize("priors", [pd.Series({"b": 0.9, "a": 0.1}), pd.Series([0.1, 0.9])])
def test_a_series_of_priors_goes_by_its_labels(priors):
    model = Classifier(2, priors=priors).fit([[0], [1]], ["a", "b"])
    assert_allclose(model.predict_proba([[0]]), [[0.1, 0.9]])


def test_the_scale_of_a_weights_function_does_not_matter():
    model = Classifier(7, weights=lambda d: np.full(d.shape, 1e308)).fit(X, Y)
    assert_allclose(model.predict_proba(Q), Classifier(7).fit(X, Y).predict_proba(Q))


def test_several_outputs():
    targets = np.column_stack([Y > 0, X[:, 1] > 0])
    theirs = neighbors.KNeighborsClassifier(5).fit(X, targets)
    assert_array_equal(Classifier(5).fit(X, targets).predict(Q), theirs.predict(Q))


@given(data=tied(), by_distance=st.booleans())
def test_tied_rows_share_places_and_tied_votes_go_to_the_nearer(data, by_distance):
    rows, y, queries, k, _ = data
    model = Classifier(k, weights="distance" if by_distance else "uniform").fit(rows, y)
    probabilities, labels = model.predict_proba(queries), model.predict(queries)
    assert_array_equal(labels, model.classes_[probabilities.argmax(axis=1)])
    for query, shares, label in zip(queries, probabilities, labels, strict=True):
        votes, means = naive.votes(rows, y, query, k, by_distance)
        leaders = [rival for rival in means if votes[rival] > max(votes.values()) - 1e-13]
        assert_allclose(shares, [votes[name] for name in model.classes_], atol=1e-14)
        assert means[label] == pytest.approx(min(means[rival] for rival in leaders))


@given(data=tied(), reduce=st.sampled_from([None, "condense"]))
def test_row_order_class_names_and_counts_change_nothing(data, reduce):
    rows, y, queries, _, rng = data
    counts = rng.integers(4, size=60)
    order, names = rng.permutation(np.repeat(np.arange(60), counts)), np.array(list("dbac"))
    model = Classifier(reduce=reduce).fit(rows, y, sample_weight=counts)
    again = Classifier(reduce=reduce).fit(rows[order], names[y[order]])
    assert_allclose(model.error_curve_, again.error_curve_)
    assert_array_equal(names[model.predict(queries)], again.predict(queries))


def test_the_nearer_class_wins_a_tied_vote_by_one_ulp():
    model = Classifier(2).fit([[0], [10]], ["z", "a"])
    assert model.predict([[0.1]]).tolist() == ["z"]
    assert model.predict_proba([[0.1]]).tolist() == [[0.5, np.nextafter(0.5, 1)]]


def test_any_number_of_rows_may_tie():
    model = Classifier(1).fit(np.eye(200), np.arange(200) >= 150)
    assert_allclose(model.predict_proba(np.zeros((1, 200))), [[0.75, 0.25]])


@pytest.mark.parametrize("metric", ["euclidean", "standardized", "mahalanobis"])
def test_no_information_gives_the_priors(metric):
    rows, y = np.full((100_000, 2), 0.1), np.arange(100_000) % 4 == 0
    for priors, expected in (None, [0.75, 0.25]), ({True: 0.6, False: 0.4}, [0.4, 0.6]):
        model = Classifier(metric=metric, priors=priors).fit(rows, y)
        assert_allclose(model.predict_proba([[5, 5]]), [expected])


def test_priors_reweight_the_classes():
    expected = Classifier(9).fit(X, Y).predict_proba(Q) / np.bincount(Y + 1)
    shares = Classifier(9, priors="uniform").fit(X, Y).predict_proba(Q)
    assert_allclose(shares, expected / expected.sum(axis=1, keepdims=True))


def test_sample_weights_fill_places_and_zero_removes_a_row():
    rows, y = [[np.nan], [0], [1], [2]], list("cabb")
    model = Classifier(3).fit(rows, y, sample_weight=[0, 2.5, 1, 1])
    assert_allclose(model.predict_proba([[0]]), [[2.5 / 3, 0.5 / 3, 0]])
    assert model.kneighbors([[0]], 2, return_distance=False).tolist() == [[1, 2]]
    normalized = Classifier(5).fit(X, Y, sample_weight=np.full(300, 1 / 300))
    assert_allclose(
        normalized.predict_proba(Q), Classifier(5).fit(X, Y).predict_proba(Q), atol=1e-12
    )


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
def test_the_error_curve_is_leave_one_out(weights):
    rows = X.round()
    model = Classifier(weights=weights, max_neighbors=12).fit(rows, Y)
    errors = [1 - Classifier(k, weights=weights).fit(rows, Y).score(None, Y) for k in range(1, 13)]
    assert_allclose(model.error_curve_, errors)
    assert model.n_neighbors_ == np.argmin(errors) + 1


def test_leaving_out_is_refitting():
    rows = X[:60].round()
    shares = Classifier(4).fit(rows, Y[:60]).predict_proba(None)
    for row in range(0, 60, 7):
        others = Classifier(4).fit(np.delete(rows, row, 0), np.delete(Y[:60], row))
        assert_allclose(shares[row], others.predict_proba(rows[[row]])[0])


def test_k_is_chosen_again_after_reducing():
    frame = table("letter")
    y, rows = frame.pop("lettr").to_numpy(), frame.to_numpy()
    train, test = (rows[:16_000], y[:16_000]), (rows[16_000:], y[16_000:])
    for reduce, most, least in (
        ("edit", 15_500, 0.94),
        ("condense", 2600, 0.92),
        ("both", 2000, 0.91),
    ):
        model = Classifier(5, reduce=reduce).fit(*train)
        assert len(model.kept_) <= most
        assert model.score(*test) >= least
        assert np.isin(model.kneighbors(test[0][:50])[1], model.kept_).all()
    assert_array_equal(Classifier(3, reduce="edit").fit(X, Y).kept_, ds.edit(X, Y))
    assert_array_equal(Classifier(reduce="condense").fit(X, Y).kept_, ds.condense(X, Y))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-3.0, 8.0]])
def test_frames_and_labels_of_any_type(frame, labels):
    data = frame({"a": [0, 10], "b": [5, 5], "y": labels})
    model = Classifier(1).fit(data[["a", "b"]], data["y"])
    assert model.predict(frame({"b": [0, 0], "a": [9, 1]})).tolist() == labels[::-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Classifier(301).fit(X, Y), "only 300 samples"),
        (lambda: Classifier(1).fit(X, Y).set_params(n_neighbors=301).predict(Q), "only 300"),
        (lambda: Classifier(1).fit(X, Y, np.full(300, 1e307)), "sample_weight.*too large"),
        (lambda: Classifier(300).fit(X, Y).predict(None), "only 299 others"),
        (lambda: Classifier(1).fit([[0], [np.nan]], [0, 1]), "NaN.*row 1"),
        (lambda: Classifier(1).fit(X, Y).predict(Q[:, :2]), "2 features"),
        (lambda: Classifier(1).fit(X, Y[:5]), "each of the 300 rows"),
        (lambda: Classifier(1).fit(X, X[:, 0]), "continuous"),
        (lambda: Classifier(priors=[1, 2]).fit(X, Y), "each of the 3 classes"),
        (lambda: Classifier(priors={0: 1}).fit(X, Y), "class -1"),
        (lambda: Classifier(reduce="all").fit(X, Y), "reduce must be"),
        (lambda: Classifier(n_jobs=0).fit(X, Y), "n_jobs"),
        (lambda: Classifier(2, weights=np.negative).fit(X, Y).predict(Q), "non-negative"),
        (lambda: Classifier(1, reduce="edit").fit([[0], [1]], [0, 1]), "drops every row"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_density_estimator_holds_the_density():
    model = ds.KNeighborsDensity(metric="manhattan").fit(X, sample_weight=Y + 2)
    density = ds.knn_density(X, metric="manhattan", weights=Y + 2)
    assert model.n_neighbors_ == density.k
    assert_array_equal(model.score_samples(Q), density.logpdf(Q))
