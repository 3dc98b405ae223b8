"""Kernel estimates over partitions, and their summaries, against the definition."""

import math
import pickle

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest

import densitas as ds
from densitas.distributed import kernels, summary, survey
from tests.distributed.tables import array, frame, masses, normal
from tests.kernels import naive

X = normal(400, 2)
Q = np.vstack([normal(40, 2, seed=5), 30 * normal(10, 2, seed=6)])
WEIGHTS, COUNTS = masses(400)
MATRIX = np.array([[0.2, 0.1], [0.1, 0.3]])


@pytest.mark.parametrize(
    ("bandwidth", "kernel", "rtol"),
    [(0.3, "gaussian", 1e-6), (MATRIX, "gaussian", 0), ([0.8, 1.1], "epanechnikov", 1e-6)],
)
def test_logpdf_keeps_its_bound_in_the_tails(bandwidth, kernel, rtol):
    options = {"kernel": kernel, "rtol": rtol, "weights": array(1e-300 * WEIGHTS), "counts": COUNTS}
    density = ds.kde(array(X), bandwidth, **options)
    exact = naive.logpdf(X, Q, bandwidth, kernel, WEIGHTS * COUNTS)
    for found in density.logpdf(Q), density.logpdf(array(Q)).compute():
        np.testing.assert_allclose(found, exact, rtol=1e-13, atol=rtol)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (X[:, 0], {}),
        (X, {"bandwidth": "scott", "weights": WEIGHTS, "counts": COUNTS}),
        (np.exp(X[:, 0]), {"bounds": (0, None)}),
        (np.abs(X[:, 0]), {"bandwidth": 0.3, "bounds": (0, None)}),
        (7 + X[:, 0] / 3, {"bandwidth": 0.5, "period": 7}),
    ],
    ids=["auto", "masses", "transform", "reflect", "period"],
)
def test_every_answer_is_as_in_memory(rows, options):
    found, expected = ds.kde(array(rows), **options).persist(), ds.kde(rows, **options)
    assert (found.rule, found.boundary) == (expected.rule, expected.boundary)
    questions = [
        lambda d: d.bandwidth,
        lambda d: d.sample_size,
        lambda d: d.pdf(rows[:30] - 0.1),
        lambda d: d.mean(),
        lambda d: d.covariance(),
        lambda d: d.probability(0.2, 1.5),
        lambda d: d.marginal(0).cdf([0.1, 2.0]),
        lambda d: d.marginal(0).ppf([1e-6, 0.7]),
    ]
    for ask in questions:
        np.testing.assert_allclose(ask(found), ask(expected), rtol=2e-5)
    for size in 4, 64:
        mine, theirs = found.grid(size), expected.grid(size)
        np.testing.assert_allclose(mine.axes, theirs.axes)
        np.testing.assert_allclose(mine.pdf, theirs.pdf, atol=2e-3 * theirs.pdf.max())
        assert mine.averaged == theirs.averaged


def test_partitions_that_lie_apart(monkeypatch):
    monkeypatch.setattr(kernels, "_MOST_KNOTS_UNTHINNED", 10)
    x = np.append(np.linspace(0, 5, 399), 1e6)
    found, expected = ds.kde(da.from_array(x, chunks=50), 0.05), ds.kde(x, 0.05)
    np.testing.assert_allclose(found.sf([2, 1e3, 1e6]), expected.sf([2, 1e3, 1e6]), rtol=1e-5)
    grid = found.grid(200, limits=(-1, 6))
    np.testing.assert_allclose(grid.pdf, expected.pdf(grid.axes[0]), rtol=1e-3, atol=1e-300)


def test_draws_follow_the_partitions_masses_in_any_stretch():
    x = np.sort(X[:, 0])
    density, expected = (ds.kde(rows, 0.2, weights=WEIGHTS) for rows in (array(x), x))
    draws = density.sample(8000, rng=0)
    np.testing.assert_array_equal(draws, density.sample(8000, rng=0))
    for cut in -0.5, 0.5, 1.5:
        assert np.mean(draws[:4000] < cut) == pytest.approx(expected.cdf(cut), abs=0.03)
    assert density.sample(0).shape == density.logpdf([]).shape == (0,)


def test_a_frame_keeps_its_names():
    table = pd.DataFrame(X, columns=["a", "b"])
    density, expected = ds.kde(frame(table), [0.3, 0.6]), ds.kde(table, [0.3, 0.6])
    assert repr(density).startswith("PartitionedEstimate(400 rows × 2 in 5 partitions, kernel=")
    found = pickle.loads(pickle.dumps(density)).logpdf(frame(table[["b", "a"]]))
    np.testing.assert_allclose(found.compute(), expected.logpdf(table), atol=2e-6)
    slices = [d.condition({"a": 1.0}).pdf([0.0, 1.0]) for d in (density, expected)]
    np.testing.assert_allclose(*slices, rtol=1e-4)
    with pytest.raises(TypeError, match="Save its summary"):
        density.save("unwritten.npz")


def test_rows_that_change_after_the_fit_are_noticed():
    rng = np.random.default_rng(0)
    density = ds.kde(da.from_delayed(dask.delayed(lambda: rng.random(9))(), (9,), float), 0.1)
    with pytest.raises(ValueError, match="has changed since it was fitted"):
        density.logpdf(0.5)


@pytest.mark.parametrize("rule", ["auto", "scott", "sj", "lscv"])
def test_a_rule_on_a_subsample_is_close_to_the_whole_tables(rule, monkeypatch):
    monkeypatch.setattr(survey, "MOST_ROWS", 5000)
    x = np.sort(np.random.default_rng(1).normal(size=100_000))
    density = ds.kde(array(x), rule)
    assert density.bandwidth == pytest.approx(
        1.06 * len(x) ** -0.2, rel=0.3 if rule == "lscv" else 0.1
    )
    assert density.bandwidth == ds.kde(array(x), rule).bandwidth
    assert "from 5," in density.rule or "from 4," in density.rule


def test_the_default_in_several_columns_is_told_the_whole_size(monkeypatch):
    monkeypatch.setattr(survey, "MOST_ROWS", 20_000)
    rows = normal(400_000, 2)
    found, expected = (np.sqrt(np.diag(ds.kde(each).bandwidth)) for each in (array(rows), rows))
    np.testing.assert_allclose(found, expected, rtol=0.3)


def test_a_subsample_misses_no_heavy_row_rounding_or_bound(monkeypatch):
    monkeypatch.setattr(survey, "MOST_ROWS", 2000)
    x = np.random.default_rng(1).normal(size=50_000)
    assert ds.kde(array(np.round(3 * x))).bandwidth == pytest.approx(0.7)
    assert ds.kde(array(np.append(np.exp(x), 0)), bounds=(0, None)).boundary == {0: "reflect"}
    weights = np.where(np.abs(x) > 3.5, 1e5, 1.0)
    found, expected = (ds.kde(rows, "scott", weights=weights) for rows in (array(x), x))
    assert found.bandwidth == pytest.approx(expected.bandwidth, rel=0.02)


@pytest.mark.parametrize(
    ("rows", "bandwidth", "options", "rtol"),
    [
        (np.append(X[:, 0], 1e7)[:, None], 0.05, {}, 1e-8),
        (1.7e9 + X[:, :1] / 100, 1e-3, {"weights": WEIGHTS}, 1e-6),
        (X, MATRIX, {}, 1e-4),
        (np.vstack([X, [[-900, 4000]]]), [0.2, 0.5], {}, 1e-2),
        (normal(60, 3), 1.0, {}, 1e-2),
        (np.abs(X), 0.4, {"bounds": {0: (0, 9)}, "period": {1: 1.5}}, 1e-4),
        (X, MATRIX, {"period": {0: 2}}, 1e-3),
    ],
    ids=["outlier", "offset", "matrix", "sparse", "three columns", "folded", "tilted period"],
)
def test_a_summary_keeps_its_stated_error(rows, bandwidth, options, rtol):
    small = ds.kde(array(rows), bandwidth, **options).summary(rtol)
    exact, dimension = ds.kde(rows, bandwidth, rtol=0, **options), rows.shape[1]
    scales = exact._mixture.bandwidth.scales
    steps = np.random.default_rng(0).normal(size=(4, *rows.shape)) * scales
    queries = np.vstack(rows + steps * np.array([0, 1, 3, 8])[:, None, None])
    one_row = ds.kde(np.zeros((1, dimension)), bandwidth).pdf(np.zeros((1, dimension))) / len(rows)
    truth = exact.pdf(queries)
    assert (np.abs(small.pdf(queries) - truth) <= rtol * (truth + one_row)).all()


def test_a_summary_is_small_and_can_be_saved(tmp_path):
    x = np.exp(np.random.default_rng(0).normal(size=50_000))
    options = {"bounds": (0, None), "boundary": "transform"}
    small = ds.kde(array(x), 0.1, **options).summary()
    small.save(tmp_path / "small.npz")
    assert (tmp_path / "small.npz").stat().st_size < 8000
    found = ds.load(tmp_path / "small.npz").logpdf(x[:99])
    np.testing.assert_allclose(found, ds.kde(x, 0.1, **options).logpdf(x[:99]), atol=2e-4)
    assert small.bandwidth == pytest.approx(0.1 / math.sqrt(2))


def test_summaries_that_cannot_be_made(monkeypatch):
    monkeypatch.setattr(summary, "MOST_NODES", 10_000)
    for density, message in [
        (ds.kde(array(X), 1.0, kernel="tophat"), "Gaussian kernel"),
        (ds.kde(array(normal(20, 4)), 1.0), "up to three columns"),
        (ds.kde(array(np.abs(X)), MATRIX, bounds=(0, None)), "mirror"),
        (ds.kde(array(X), 1e-3), "the limit is 10,000"),
        (ds.kde(array(X), 1e-14), "too many bandwidths"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            density.summary()
