import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.histograms.scanning import extremes
from tests.histograms import naive


@given(
    seed=st.integers(0, 2**32),
    dimension=st.integers(1, 5),
    offset=st.sampled_from([0.0, -0.3, 1.7e9, 1e14]),
    even=st.booleans(),
    weighted=st.booleans(),
)
def test_counts_are_numpys_on_and_beside_every_edge(seed, dimension, offset, even, weighted):
    rng = np.random.default_rng(seed)
    axes, columns = [], []
    for _ in range(dimension):
        bins = rng.integers(1, [700, 40, 12, 7, 5][dimension - 1])
        edges = np.linspace(offset - rng.uniform(9, 20), offset + rng.uniform(9, 20), bins + 1)
        axes.append(
            edges if even else np.unique([*edges[[0, -1]], *rng.uniform(*edges[[0, -1]], bins)])
        )
        near = [axes[-1], np.nextafter(axes[-1], np.inf), np.nextafter(axes[-1], -np.inf)]
        columns.append(rng.choice(np.concatenate([*near, [-1e308, 1e308]]), 1500))
    rows = np.column_stack(columns)
    weights = rng.integers(0, 9, len(rows)) / 4 if weighted else None
    density = ds.histogram(rows, axes, weights=weights)
    expected = naive.cell_masses(rows, axes, weights)
    assert_array_equal(density.counts, expected)
    assert density.outside == (weights.sum() if weighted else len(rows)) - expected.sum()


@pytest.mark.parametrize("shape", [(1_300_001,), (600_001, 2), (200_001, 3)])
def test_many_rows_give_numpys_edges_and_the_same_sums_on_any_threads(shape):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=shape), rng.random(shape[0])
    expected, axes = np.histogramdd(rows.reshape(shape[0], -1), 20, weights=weights)
    results = []
    for count in 1, 3:
        with ds.threads(count):
            results.append(ds.histogram(rows, 20, weights=weights))
    assert_array_equal(results[0].counts, results[1].counts)
    assert_allclose(results[0].counts, expected, rtol=1e-12)
    assert_array_equal(np.atleast_2d(results[0].edges), axes)
    assert results[0].sample_size == pytest.approx(weights.sum() ** 2 / (weights @ weights))


def test_many_rows_are_not_copied_even_if_read_only():
    rows, weights = np.random.default_rng(0).random((2, 2_000_000))
    rows.flags.writeable = False
    ds.histogram(rows[:10], 5, weights=weights[:10])
    tracemalloc.start()
    ds.histogram(rows, 100, weights=weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 20
    assert weights.flags.writeable


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        pl.DataFrame,
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(np.int8),
        lambda rows: rows.astype(">f8"),
        lambda rows: np.repeat(rows, 2, axis=0)[::2],
    ],
)
def test_every_form_of_table_gives_the_same_counts(form):
    rows = np.random.default_rng(0).integers(-9, 9, (1024, 2)).astype(float)
    assert_array_equal(ds.histogram(form(rows), 6).counts, np.histogramdd(rows, 6)[0])


@pytest.mark.parametrize("first", [0.5, 9.0])
@pytest.mark.parametrize("bins", [3, 5000])
def test_the_sample_size_is_that_of_the_rows_inside(first, bins):
    rng = np.random.default_rng(0)
    values, weights = np.append(first, rng.normal(size=1002)), rng.random(1003)
    inside = weights[np.abs(values) <= 1]
    density = ds.histogram(values, bins, range=(-1, 1), weights=weights)
    assert density.sample_size == pytest.approx(inside.sum() ** 2 / (inside @ inside))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("column", [0, 1])
def test_a_bad_value_is_named_in_either_of_two_columns(order, column):
    rows = np.zeros((600, 2), order=order)
    rows[77, column] = np.inf
    with pytest.raises(ValueError, match=f"row 77, column {column}"):
        ds.histogram(rows, 4, range=(-1, 1))


@given(
    low=st.floats(-1e15, 1e15),
    ulps=st.floats(2, 300),
    bins=st.integers(1, 90),
    paired=st.booleans(),
)
def test_bins_a_few_floats_wide_are_counted_exactly(low, ulps, bins, paired):
    edges = np.linspace(low, low + bins * ulps * 2 * np.spacing(abs(low) + 1), bins + 1)
    near = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    rows = np.resize(near, (512, 1 + paired))
    axes = [edges] * (1 + paired)
    assert_array_equal(ds.histogram(rows, axes).counts, naive.cell_masses(rows, axes))


@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(1, 1200), st.integers(1, 11)),
    order=st.sampled_from("CF"),
    bad=st.sampled_from([np.nan, np.inf, -np.inf]),
)
def test_extremes_are_each_columns_own(seed, shape, order, bad):
    rng = np.random.default_rng(seed)
    rows = np.asarray(rng.normal(size=shape), order=order)
    assert_array_equal(extremes(rows).T, [rows.min(axis=0), rows.max(axis=0)])
    row, column = rng.integers(shape)
    rows[row, column] = bad
    assert np.flatnonzero(np.isnan(extremes(rows)[:, 0])).tolist() == [column]


def test_a_huge_weight_does_not_swallow_a_small_one():
    assert ds.histogram([0, 1], 2, weights=[1e17, 1]).counts.tolist() == [1e17, 1]


@pytest.mark.parametrize("bins", [4, "auto", [0, 1, 4]])
@pytest.mark.parametrize("amounts", ["weights", "counts"])
def test_a_row_of_no_mass_changes_nothing(bins, amounts):
    plain = ds.histogram([0, 1, 3], bins, **{amounts: [1, 2, 3]})
    padded = ds.histogram([0, 99, 1, np.nan, 3], bins, **{amounts: [1, 0, 2, 0, 3]})
    assert_array_equal(padded.edges, plain.edges)
    assert_array_equal(padded.counts, plain.counts)
    assert_array_equal(padded.loo_logpdf(), plain.loo_logpdf())


@pytest.mark.parametrize("options", [{}, {"bins": 5}, {"bins": 5, "range": (0, 1)}])
@pytest.mark.parametrize("row", [3, 599])
def test_a_bad_value_or_weight_is_named_wherever_it_is(options, row):
    values = np.linspace(0, 1, 600)
    for bad in np.nan, np.inf:
        with pytest.raises(ValueError, match=rf"X has .* in row {row}\b"):
            ds.histogram(np.where(np.arange(600) == row, bad, values), **options)
    for bad in np.nan, np.inf, -1.0:
        with pytest.raises(ValueError, match=rf"weights .* row {row}\b"):
            ds.histogram(values, weights=np.where(np.arange(600) == row, bad, 1), **options)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "empty"),
        (["a", "b"], {}, "text"),
        ([0, 1], {"bins": 0}, "at least 1"),
        ([0, 1], {"bins": 2.5}, "whole number"),
        ([0, 1], {"bins": None}, "whole number"),
        ([0, 1], {"bins": "sturgis"}, "Did you mean 'sturges'"),
        ([0, 1], {"bins": []}, "two or more"),
        ([0, 1], {"bins": [0, 2, 1]}, "rising"),
        ([0, 1], {"bins": [0, np.nan]}, "rising"),
        ([0, 1], {"bins": [0, np.inf]}, "finite"),
        ([0, 1], {"bins": [0, 1], "range": (0, 2)}, "contradicts"),
        ([0, 1], {"bins": ["fd", "fd"]}, "2 entries"),
        ([0, 1], {"bins": {"age": 3}}, "'age'"),
        ([0, 1], {"range": (1, 0)}, "low below its high"),
        ([0, 1], {"range": 5}, r"\(low, high\)"),
        ([0, 1], {"range": (5, 6)}, "outside range"),
        ([0, 1], {"range": (5, None)}, "outside range"),
        ([0, 1], {"prior": -1}, "prior"),
        ([0, 1], {"weights": [1]}, "each of the 2 rows"),
        ([0, 1], {"weights": [0, 0], "bins": [0, 1]}, "zero for every row"),
        ([0, 1], {"weights": [1e308, 1e308], "bins": 1}, "Scale them down"),
        ([0, 1], {"counts": [1, 0.5]}, "whole numbers"),
        ([0, 1], {"bins": 10**12}, "limit"),
        (np.eye(30), {"bins": 10}, "limit"),
        (np.eye(30), {"bins": "sturges"}, "limit"),
        ([-1e308, 1e308], {"bins": 2}, "too wide"),
        ([1e15, 1e15 + 2], {"bins": 100}, "too narrow"),
        ([2, 2, 2], {}, "no spread"),
        ([0.1] * 7, {}, "no spread"),
        ([0.3, 0.1 + 0.2], {}, "no spread"),
    ],
)
def test_bad_input_gets_a_clear_error(rows, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ds.histogram(rows, **options)
