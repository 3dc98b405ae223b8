"""Families, conjugate models and histograms of partitioned rows equal those made in memory."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import densitas as ds
from densitas.distributed import survey
from densitas.histograms.requests import RULES
from tests.distributed.tables import array, frame, masses, normal

X = normal(600, 2)
WEIGHTS, COUNTS = masses(600)
TALLIES = np.random.default_rng(2).poisson(3, (600, 3))
GROUPS = np.array(["late", "early", "all"])[np.where(TALLIES[:, 1] % 2, 2, np.arange(600) < 300)]


def assert_same_member(found, expected):
    assert (type(found), found.columns) == (type(expected), expected.columns)
    np.testing.assert_array_equal(found.groups, expected.groups)
    for name, value in expected.parameters.items():
        np.testing.assert_allclose(found.parameters[name], value, rtol=1e-9)


@pytest.mark.parametrize(
    ("family", "x"),
    [
        (ds.Normal, X[:, 0] + 1e9),
        (ds.Gamma, np.exp(X[:, 0])),
        (ds.Poisson, TALLIES[:, 0]),
        (ds.MultivariateNormal, X),
        (ds.Weibull.given(shape=2), np.exp(X[:, 0])),
        (ds.Categorical, GROUPS),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else getattr(value, "__name__", "given"),
)
@pytest.mark.parametrize(
    "options", [{}, {"weights": WEIGHTS, "counts": COUNTS, "by": GROUPS}], ids=["plain", "all"]
)
def test_a_family_fits_as_in_memory(family, x, options):
    lazy = {name: array(values) for name, values in options.items()}
    expected, found = family.fit(x, **options), family.fit(array(x), **lazy)
    assert_same_member(found, expected)
    np.testing.assert_allclose(found.sample_size, expected.sample_size)
    assert_same_member(family.fit(family.statistics(array(x), **lazy)), expected)


def test_trials_and_exposure():
    hits, trials = TALLIES[:, 0], TALLIES.sum(axis=1)
    found = ds.Binomial.fit(array(hits), trials=array(trials))
    assert found.p == pytest.approx(hits.sum() / trials.sum())
    assert ds.Poisson.fit(array(hits), exposure=2).rate == pytest.approx(hits.mean() / 2)


def test_a_conjugate_model_updates_as_in_memory():
    table = pd.DataFrame({"x": TALLIES[:, 0], "days": 1 + TALLIES[:, 2], "shop": GROUPS})
    start = ds.Conjugate(ds.Poisson, ds.Gamma(2, 1)).update([1, 4], by=["old", "all"])
    expected, found = (
        start.update(rows["x"], exposure=rows["days"], by=rows["shop"], discount=0.5)
        for rows in (table, frame(table))
    )
    assert_same_member(found.posterior, expected.posterior)
    np.testing.assert_allclose(found.log_evidence, expected.log_evidence)
    assert_same_member(start.update(array(table["x"])[:0]).posterior, start.posterior)


def test_an_update_matches_columns_by_name():
    table = pd.DataFrame(X, columns=["a", "b"])
    start = ds.Conjugate(ds.MultivariateNormal).update(table[:50])
    found = start.update(frame(table[50:][["b", "a"]]))
    np.testing.assert_allclose(found.posterior.mu, X.mean(axis=0))


def assert_same_histogram(found, expected):
    assert repr(found) == repr(expected)
    np.testing.assert_allclose(np.hstack(found._axes), np.hstack(expected._axes), atol=1e-12)
    np.testing.assert_allclose(found.counts, expected.counts)
    assert found.sample_size == pytest.approx(expected.sample_size)


@pytest.mark.parametrize("bins", [*RULES, 7])
def test_every_rule_gives_the_same_bins_on_a_small_table(bins):
    assert_same_histogram(ds.histogram(array(X[:, 0]), bins), ds.histogram(X[:, 0], bins))


def test_a_histogram_with_every_option():
    table = pd.DataFrame(X, columns=["a", "b"])
    options = {"range": {"a": (-1, None)}, "weights": WEIGHTS, "counts": COUNTS, "prior": 0.5}
    found, expected = (ds.histogram(rows, {"b": 4}, **options) for rows in (frame(table), table))
    assert_same_histogram(found, expected)
    assert found.columns == ("a", "b")
    np.testing.assert_allclose(found.loo_logpdf(), expected.loo_logpdf())
    with pytest.raises(ValueError, match="Every row lies outside range"):
        ds.histogram(array(X), range=(50, 60))
    with pytest.raises(ValueError, match="more than a float can hold"):
        ds.histogram(da.ones(2, chunks=1), 1, range=(0, 2), weights=[1e308, 1e308])


@pytest.mark.parametrize("bins", ["auto", "fd", "scott", "knuth", "cv", "blocks"])
def test_a_rule_on_a_subsample_still_counts_every_row(bins, monkeypatch):
    monkeypatch.setattr(survey, "MOST_ROWS", 2000)
    x = np.sort(np.random.default_rng(3).normal(size=40_000))
    found, expected = ds.histogram(array(x), bins), ds.histogram(x, bins)
    np.testing.assert_array_equal(found.counts, np.histogram(x, found.edges)[0])
    assert (found.counts.sum(), found.outside) == (len(x), 0)
    ratio = len(found.counts) / len(expected.counts)
    assert 0.2 < ratio < 1.1 if bins in ("knuth", "cv", "blocks") else 0.9 < ratio < 1.1


@settings(max_examples=15)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=9), st.integers(0, 99))
def test_no_answer_depends_on_the_cuts(lengths, seed):
    lengths = (*lengths, 3)
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=sum(lengths)), rng.random(sum(lengths)) ** 8
    rows = da.from_array(x, chunks=(lengths,))
    assert_same_member(ds.Normal.fit(rows, weights=weights), ds.Normal.fit(x, weights=weights))
    assert_same_histogram(*(ds.histogram(each, 4, weights=weights) for each in (rows, x)))
