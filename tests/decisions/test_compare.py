from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densitas as ds
from densitas.decisions.reading import read_table
from densitas.decisions.rounding import Cells, log_chances
from tests.tables import table

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=1000)
SPIKES = {"spikes": partial(ds.kde, bandwidth=1e-9), "smooth": ds.kde}


def scores(result):
    return {row.name: row.score for row in result.table}


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (NORMAL, "Normal"),
        (NORMAL + 1.7e9, "Normal"),
        (NORMAL.round(1), "Normal"),
        ((NORMAL * 27 + 170).round(-1), "Normal"),
        (NORMAL[:300].repeat(3), "Normal"),
        (np.exp(NORMAL), "LogNormal"),
        (RNG.gamma(3, size=1000), "Gamma"),
        (RNG.exponential(size=1000), "Exponential"),
        (RNG.beta(0.7, 2, 1000), "Beta"),
        (RNG.pareto(2, 1000) + 1, "Pareto"),
        (RNG.poisson(3, 1000), "Poisson"),
        (RNG.negative_binomial(3, 0.2, 1000), "NegativeBinomial"),
        (RNG.standard_t(1.5, 2000), "adaptive kernel"),
        (table("faithful").waiting, "kernel"),
        (RNG.normal(size=(500, 3)) @ RNG.normal(size=(3, 3)), "MultivariateNormal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_finds_the_model_behind_the_rows(X, expected):
    assert ds.compare(X).best_name == expected


@pytest.mark.parametrize("step", [0, 1])
def test_scores_and_errors_match_their_definitions(step):
    x = (NORMAL[:30] * 4).round() if step else NORMAL[:30]
    laws = {"a": stats.norm(0, 3), "b": stats.laplace(1, 2)}
    given = {"a": lambda *_, **__: ds.Normal(0, 3), "b": lambda *_, **__: ds.Laplace(1, 2)}
    logs = {}
    for name, law in laws.items():
        chances = law.cdf(x + 0.5) - law.cdf(x - 0.5) if step else law.pdf(x)
        logs[name] = np.log((30 * chances + 1 / (np.ptp(x) + step)) / 31)
    top, other = ds.compare(x, given).table
    assert_allclose([top.score, other.score], [logs[top.name].mean(), logs[other.name].mean()])
    assert other.difference == pytest.approx(other.score - top.score)
    assert other.standard_error == pytest.approx(stats.sem(logs["a"] - logs["b"]))


@pytest.mark.parametrize("h", [1e-6, 0.3, 2.0])
def test_a_kernel_estimate_is_scored_by_the_mass_of_each_cell(h):
    x = (NORMAL[:200] * 3).round()
    chances = -np.diff(stats.norm.sf(x[:, None, None] + [-0.5, 0.5], x[:, None], h)).mean(axis=1)
    expected = np.log((200 * chances + 1 / (np.ptp(x) + 1)) / 201).mean()
    found = ds.compare(x, [lambda *_, **__: ds.kde(x, h)]).table[0].score
    assert found == pytest.approx(expected, abs=1e-5)


def test_rows_are_held_out():
    x = NORMAL[:20]
    chances = [ds.Normal.fit(np.delete(x, i)).pdf(x[i]) for i in range(20)]
    expected = np.log((20 * np.array(chances) + 1 / np.ptp(x)) / 21).mean()
    assert ds.compare(x, [ds.Normal], folds=20).table[0].score == pytest.approx(expected)


def test_the_best_is_the_simplest_within_one_error_and_is_refitted():
    x = np.random.default_rng(3).gamma(1.02, size=300)
    result = ds.compare(pd.Series(x, name="wait"), [ds.Gamma, ds.Exponential])
    assert [row.name for row in result.table] == ["Gamma", "Exponential"]
    assert -result.table[1].difference < result.table[1].standard_error
    assert result.best.rate == pytest.approx(1 / x.mean())
    assert result.best.columns == ("wait",)


def test_only_suitable_candidates_enter():
    assert set(scores(ds.compare(NORMAL))) == {
        "Normal",
        "Laplace",
        "histogram",
        "kernel",
        "adaptive kernel",
    }
    positive = scores(ds.compare(np.exp(NORMAL)))
    assert {"Gamma", "bounded kernel"} <= set(positive)
    assert not {"Beta", "Poisson"} & set(positive)


def test_on_counts_every_score_is_a_probability():
    x = np.random.default_rng(0).poisson(0.05, 2000)
    shares = np.bincount(x) / len(x)
    for candidates in None, SPIKES:
        assert ds.compare(x, candidates).table[0].score <= shares @ np.log(shares) + 1e-3


def test_masses_and_unnormalised_scores_are_not_ranked_against_densities():
    result = ds.compare(
        np.exp(NORMAL), [ds.Categorical, ds.Poisson, ds.KNeighborsDensity(), ds.Gamma]
    )
    assert list(scores(result)) == ["Gamma"]
    assert "cannot be ranked against densities" in result.skipped["Categorical"]
    assert "integrate to 1" in result.skipped["KNeighborsDensity()"]
    assert "Skipped Poisson" in repr(result)


@pytest.mark.parametrize(
    "X",
    [
        pytest.param(NORMAL.round(1), id="rounded"),
        pytest.param(NORMAL.round(3), id="finely rounded"),
        pytest.param(np.exp(NORMAL.round(2) / 2), id="rounded, then transformed"),
        pytest.param(NORMAL.repeat(2), id="copied"),
        pytest.param(RNG.choice(NORMAL, 1000), id="resampled"),
        pytest.param(NORMAL.reshape(-1, 2).round(), id="two columns"),
    ],
)
def test_rounding_does_not_reward_spikes(X):
    assert ds.compare(X, SPIKES).best_name == "smooth"


def test_one_stray_row_decides_nothing():
    result = ds.compare(np.append(3 + NORMAL / 2, 9999))
    assert "kernel" in result.best_name
    assert np.isfinite([row[1:] for row in result.table]).all()
    assert result.table[0].score > -0.8


def test_a_histogram_covers_every_row():
    x = RNG.standard_cauchy(300)
    best = ds.compare(x, ["histogram"]).best
    assert best.outside == 0
    assert best.pdf(np.linspace(x.min(), x.max(), 999)).min() > 0


def test_units_order_and_the_form_of_repeats_do_not_matter():
    x = np.exp(NORMAL[:300] / 2)
    plain, moved = scores(ds.compare(x)), scores(ds.compare(x[::-1] * 1e6, weights=np.full(300, 7)))
    assert_allclose([moved[name] + np.log(1e6) for name in plain], list(plain.values()), atol=1e-4)
    values, counts = np.unique(NORMAL.round(1), return_counts=True)
    assert ds.compare(values, counts=counts).table == ds.compare(NORMAL.round(1)).table


def test_a_large_table_is_sampled_but_the_best_has_every_row():
    X = np.random.default_rng(0).normal(size=(60_000, 4))
    result = ds.compare(X, [ds.DiagonalNormal, ds.ParametricDensity()])
    assert 5000 <= result.held_out < 10_000
    assert_allclose(result.best.mean(), X.mean(axis=0))


def test_progress_and_frames():
    calls = []
    result = ds.compare(NORMAL, [ds.Gamma, ds.Normal], progress=lambda *call: calls.append(call))
    assert calls == [(done, 11) for done in range(12)]
    for frame in pd.DataFrame(result.table), pl.DataFrame(result.table):
        assert list(frame.columns) == ["name", "score", "difference", "standard_error"]


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([0.1] * 7, {}, ValueError, "no spread"),
        ([1.0, 2.0], {}, ValueError, "at least 5 rows"),
        ([1, 2, np.nan, 4, 5], {}, ValueError, "NaN.* in row 2"),
        (NORMAL, {"candidates": [ds.Gamma]}, ValueError, "No candidate could be fitted. Gamma"),
        (NORMAL, {"candidates": ["kernal"]}, ValueError, "Did you mean 'kernel'"),
        (NORMAL, {"candidates": []}, ValueError, "one or more"),
        (NORMAL, {"candidates": [ds.Normal(0, 1)]}, TypeError, "must be a density estimator"),
        (NORMAL, {"folds": 1}, ValueError, "folds"),
        (NORMAL, {"progress": True}, TypeError, "progress"),
    ],
)
def test_bad_input_is_named(X, options, error, message):
    with pytest.raises(error, match=message):
        ds.compare(X, **options)


@pytest.mark.parametrize("digits", [1, 3, 6])
def test_a_cell_that_is_nearly_level_keeps_its_exact_chance(digits):
    x = (np.random.default_rng(3).gamma(0.5, size=300) + 10.0**-digits).round(digits)
    step, column = 10.0**-digits, x[:, None]
    cells = Cells(read_table(x), column - step / 2, column + step / 2, np.array([step]))
    exact = np.log(stats.gamma(0.5).sf(x - step / 2) - stats.gamma(0.5).sf(x + step / 2))
    assert_allclose(log_chances(ds.Gamma(0.5, 1.0), cells), exact, rtol=0, atol=1e-7)
