"""Editing and condensing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import densitas as ds
from densitas.neighbors import condensing
from tests.neighbors import naive
from tests.tables import table


@st.composite
def labelled(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    rows, dimension = draw(st.sampled_from([5, 30, 150])), draw(st.sampled_from([1, 2, 9]))
    X = rng.integers(draw(st.sampled_from([2, 6, 10**6])), size=(rows, dimension)).astype(float)
    noisy = rng.random(rows) < draw(st.sampled_from([0.1, 1.0]))
    return X, np.where(noisy, rng.integers(3, size=rows), X[:, 0] > X[:, 0].mean())


@pytest.mark.parametrize("method", ["fast", "hart", "interior"])
@given(data=labelled(), metric=st.sampled_from(["euclidean", "manhattan"]))
def test_condensing_is_consistent(method, data, metric):
    X, y = data
    kept = ds.condense(X, y, method=method, metric=metric, k=2)
    assert (np.diff(kept) > 0).all()
    agreed = np.array([len(set(y[(row == X).all(axis=1)])) == 1 for row in X])
    model = ds.KNeighborsClassifier(1, metric=metric).fit(X[kept], y[kept])
    assert_array_equal(model.predict(X)[agreed], y[agreed])
    assert_array_equal(y[kept][naive.nearest(X[kept], X, 1, metric)[1][:, 0]][agreed], y[agreed])


def test_batched_hart_adds_the_rows_that_the_plain_rule_adds(monkeypatch):
    monkeypatch.setattr(condensing, "prune", lambda _search, _labels, kept: kept)
    rng = np.random.default_rng(0)
    X = rng.permutation(np.unique(rng.integers(30, size=(600, 2)), axis=0))
    y = (X.sum(axis=1) + rng.integers(12, size=len(X))) // 25
    assert ds.condense(X, y, method="hart").tolist() == naive.hart(X, y)


def test_condensing_ignores_row_order_and_class_names():
    rng = np.random.default_rng(1)
    X = rng.integers(9, size=(800, 4))
    y, order = (X.sum(axis=1) + rng.integers(4, size=800)) // 10, rng.permutation(800)
    kept, again = ds.condense(X, y), order[ds.condense(X[order], -y[order])]
    assert set(map(tuple, X[kept])) == set(map(tuple, X[again]))


def test_a_long_noisy_border_takes_few_rounds(monkeypatch):
    rounds, keep = [], condensing._keep
    monkeypatch.setattr(condensing, "_keep", lambda *given: rounds.append(keep(*given)))
    rng = np.random.default_rng(2)
    X = rng.normal(size=(40_000, 2))
    y = X[:, 0] + 0.3 * rng.normal(size=len(X)) > 0
    kept = ds.condense(X, y)
    assert len(rounds) < 45
    assert ds.KNeighborsClassifier(1).fit(X[kept], y[kept]).score(X, y) == 1


def test_interior_keeps_the_rows_near_another_class():
    kept = ds.condense(np.arange(20), np.arange(20) >= 10, method="interior", k=4)
    assert kept.tolist() == [8, 9, 10, 11]


@pytest.mark.parametrize("method", ["fast", "hart"])
def test_condensing_letter(method):
    frame = table("letter")
    y, X = frame.pop("lettr").to_numpy(), frame.to_numpy()
    kept = ds.condense(X[:16_000], y[:16_000], method=method)
    model = ds.KNeighborsClassifier(1).fit(X[kept], y[kept])
    assert len(kept) <= 2600
    assert model.score(X[:16_000], y[:16_000]) == 1
    assert model.score(X[16_000:], y[16_000:]) >= 0.92


def test_editing_removes_only_the_stray_row():
    X, y = [0, 1, 2, 3, 4, 1.4, 20, 21, 22, 23], [0] * 5 + [1] * 5
    for method in "wilson", "repeated":
        assert ds.edit(X, y, k=3, method=method).tolist() == [0, 1, 2, 3, 4, 6, 7, 8, 9]


@given(data=labelled(), k=st.integers(1, 4))
def test_wilson_keeps_the_rows_that_win_their_vote(data, k):
    X, y = data
    kept = set(ds.edit(X, y, k=k).tolist())
    for row in range(min(len(X), 30)):
        votes, _ = naive.votes(np.delete(X, row, 0), np.delete(y, row), X[row], k)
        rival = max([share for label, share in votes.items() if label != y[row]], default=0)
        if votes[y[row]] != rival:
            assert (row in kept) == (votes[y[row]] > rival)


def test_repeated_editing_ends_where_one_more_round_changes_nothing():
    frame = table("synth_te")
    y, X = frame.pop("yc").to_numpy(), frame.to_numpy()
    kept = ds.edit(X, y, method="repeated")
    assert set(kept) < set(ds.edit(X, y))
    assert len(ds.edit(X[kept], y[kept])) == len(kept)


@given(data=labelled())
def test_tomek_links(data):
    assert_array_equal(ds.edit(*data, method="tomek"), np.flatnonzero(~naive.tomek_links(*data)))


def test_tomek_links_among_many_equidistant_rows():
    assert ds.edit(np.eye(80), np.arange(80) == 79, method="tomek").tolist() == []


def test_one_class_and_one_row():
    assert ds.condense([1, 2, 3], ["a"] * 3).tolist() == [1]
    assert ds.condense([1], [0], method="hart").tolist() == [0]
    assert ds.edit([1], [0], method="tomek").tolist() == [0]


@pytest.mark.parametrize("reduce", [ds.edit, ds.condense])
@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 1], {}, "each of the 4 rows"),
        ([0, 1, np.nan, 1], {}, "no label in row 2"),
        (["a", "b", None, "a"], {}, "missing labels"),
        (["a", "b", np.nan, "a"], {}, "missing labels"),
        ([0, 1, 0, 1], {"method": "other"}, "method must be one of"),
    ],
)
def test_bad_input_is_named(reduce, y, options, message):
    with pytest.raises(ValueError, match=message):
        reduce([0, 1, 2, 3], y, **options)


def test_editing_needs_k_other_rows():
    with pytest.raises(ValueError, match="only 2 others"):
        ds.edit([0, 1, 2], [0, 0, 1])
