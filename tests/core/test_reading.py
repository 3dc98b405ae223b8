"""The short cuts in reading tables and weights give what the long way does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densitas.core import rows
from densitas.core.masses import read_masses
from densitas.core.sample import read_sample

CELLS = {"a": [1.5, None, 3.0], "b": [1, 2, 2**40]}


@pytest.mark.parametrize("wanted", [None, ("a", "b"), ("b", "a"), ("b",)])
@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).convert_dtypes(),
        pd.DataFrame(CELLS).assign(c=True),
        pd.DataFrame(CELLS).astype({"a": "Float64"}),
        pd.DataFrame({"a": pd.Categorical([1, None, 3]), "b": [1, 2, 3]}),
        pd.DataFrame({"a": pd.Categorical([1, None, 3]), "b": pd.Categorical([1, 3, 3])}),
        pd.DataFrame({"a": pd.arrays.SparseArray([1, 0, 0]), "b": [1, 2, 3]}),
        pd.DataFrame({"a": pd.array([1, None, 3], "int64[pyarrow]"), "b": [1, 2, 3]}),
        pd.DataFrame({label: cells * 3000 for label, cells in CELLS.items()}).assign(c=True),
        pd.DataFrame(np.eye(2)),
        pd.Series([1.0, 2.0], index=["b", "a"]),
        pd.Series([1, 2], name=0),
        pl.DataFrame(CELLS),
        pl.DataFrame({label: cells * 1000 for label, cells in CELLS.items()}),
        pl.Series([1, None]),
        pl.Series("b", [1.0]),
    ],
)
def test_a_plain_table_is_read_as_narwhals_reads_it(table, wanted, monkeypatch):
    found = rows.read_numbers(table, "X", wanted)
    monkeypatch.setattr(rows, "_read_plain_table", lambda *_: None)
    expected = rows.read_numbers(table, "X", wanted)
    assert found.columns == expected.columns
    assert_array_equal(found.values, expected.values, strict=True)


@pytest.mark.parametrize("library", [pd, pl])
def test_dates_beside_numbers_are_refused(library):
    table = library.DataFrame({"x": [1.0], "day": np.array(["2020-01-01"], "datetime64[ms]")})
    with pytest.raises(TypeError, match="'day', holds dates"):
        rows.read_numbers(table, "X")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_many_weights_and_counts_give_kishs_size(dtype):
    weights, counts = np.random.default_rng(0).integers(5, size=(2, 300_000))
    masses = read_masses(len(weights), weights.astype(dtype), counts)
    assert_array_equal(masses.each, weights * counts / 4)
    assert_allclose(masses.size, (weights @ counts) ** 2 / (weights**2 @ counts), rtol=1e-12)


@pytest.mark.parametrize(("bad", "problem"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infin")])
def test_a_bad_weight_is_found_in_any_block(bad, problem):
    weights = np.ones(300_000)
    weights[290_000] = bad
    with pytest.raises(ValueError, match=f"{problem}.*row 290000"):
        read_masses(len(weights), weights)


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32 columns": lambda values: np.asfortranarray(values, np.float32),
    "strided": lambda values: np.repeat(values, 2, axis=0)[::2],
    "read-only": lambda values: np.broadcast_to(values, values.shape),
}


@pytest.mark.parametrize("shape", [(1, 3), (37, 1), (37, 3), (600_001, 1), (200_001, 3)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_copied_measured_and_checked(layout, shape):
    values = np.random.default_rng(0).integers(-(10**6), 10**6, shape) / 4
    sample = read_sample(LAYOUTS[layout](values))
    assert_array_equal(sample.coordinates, values.T)
    assert_array_equal([sample.low, sample.high], [values.min(axis=0), values.max(axis=0)])
    queries, _ = rows.read_queries(LAYOUTS[layout](values), shape[1], None)
    assert_array_equal(queries, values, strict=True)
    assert queries.flags.carray

    values[-1, -1] = np.inf
    for read in read_sample, lambda table: rows.read_queries(table, shape[1], None):
        with pytest.raises(ValueError, match=f"infinite value in row {shape[0] - 1}"):
            read(LAYOUTS[layout](values))
