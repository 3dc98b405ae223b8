"""The short cuts in reading tables and weights give what the long way does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densitas.core import rows
from densitas.core.masses import read_masses

CELLS = {"a": [1.5, None, 3.0], "b": [1, 2, 2**40]}


@pytest.mark.parametrize("wanted", [None, ("a", "b"), ("b", "a"), ("b",)])
@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).convert_dtypes(),
        pd.DataFrame(CELLS).assign(c=True),
        pd.DataFrame(np.eye(2)),
        pd.Series([1.0, 2.0], index=["b", "a"]),
        pd.Series([1, 2], name=0),
        pl.DataFrame(CELLS),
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
