"""A table of many parts gives what it would as one, and is never held whole."""

import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.cli import methods
from densitas.cli.tables import sources
from tests.cli.running import parse, read_table

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": (RNG.gamma(2, size=3000) + 0.01).round(4),
        "note": ['two\nlines, "quoted"', "plain", "more\n\n"] * 1000,
        "w": np.r_[RNG.random(1000).round(3), np.zeros(1200), (1000 * RNG.random(800)).round()],
    }
)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "CHARACTERS_PER_PART", 12_000)
    monkeypatch.setattr(sources, "CELLS_PER_PART", 2000)
    monkeypatch.setattr(methods, "MOST_VALUES_FOR_RULE", 1000)
    FRAME.to_csv("t.csv", index=False)
    FRAME.to_parquet("t.parquet")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_family_is_fitted_and_scored_part_by_part(form, densitas):
    assert densitas("fit", f"t.{form}", "-m", "gamma", "--weights", "w", "-o", "m.npz")[0] == 0
    expected = ds.Gamma.fit(FRAME.x, weights=FRAME.w)
    assert ds.load("m.npz").parameters == pytest.approx(expected.parameters, rel=1e-11)
    assert densitas("score", "m.npz", f"t.{form}", "-o", f"o.{form}")[0] == 0
    rows = getattr(pd, f"read_{form}")(f"o.{form}")
    assert rows.drop(columns="logpdf").equals(FRAME)
    assert_allclose(rows.logpdf, expected.logpdf(FRAME.x))


def test_a_histogram_counts_every_row_on_edges_from_some(densitas):
    assert densitas("fit", "t.csv", "-m", "histogram", "--weights", "w", "-o", "m.npz")[0] == 0
    found = ds.load("m.npz")
    expected = ds.histogram(FRAME.x, found.edges, weights=FRAME.w)
    assert (found.outside, found.rule, found.data) == (0, "auto", None)
    assert_allclose(found.counts, expected.counts)
    assert found.sample_size == pytest.approx(expected.sample_size)


def test_lines_gaps_totals_and_late_columns_are_tracked_across_parts(densitas):
    rows = "1.5,\n" * 6000 + "2.5,1\n" * 3000
    Path("t.csv").write_text(f"x,y,name\n{rows.replace(chr(10), ',a' + chr(10))}16500,3000,Total\n")
    read = read_table("t.csv")
    assert (read.names, read.rows, read.rows_left_out) == (("x", "y"), 3000, 6000)
    assert "Left out the last row, which holds totals." in read.notes
    Path("t.csv").write_text(f"x,y\n{rows}\n3,oops\n")
    with pytest.raises(ValueError, match="line 9003, column 'y'"):
        read_table("t.csv")
    Path("t.csv").write_text(f"x,y\n{rows}")
    models = ds.ProductDensity([([0], ds.Poisson(1.0))], ["y"]), ds.kde([1.0], 1)
    for model in models:
        model.save("m.npz")
        scored = parse(densitas("score", "m.npz", "t.csv", "-c", "y")[1])
        assert_array_equal(scored.logpdf.isna(), np.arange(9000) < 6000)


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "t.csv", "-m", "normal"],
        ["fit", "t.csv", "-m", "histogram"],
        ["score", "m.npz", "t.csv", "-o", "o.csv"],
    ],
)
def test_memory_does_not_grow_with_the_table(arguments, densitas, monkeypatch):
    def peak(rows):
        Path("t.csv").write_text("x\n" + "1\n2\n3\n4\n" * (rows // 4))
        tracemalloc.start()
        assert densitas(*arguments)[0] == 0
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(sources, "CHARACTERS_PER_PART", 100_000)
    ds.Normal(0, 1).save("m.npz")
    peak(8)
    assert peak(600_000) - peak(150_000) < 450_000  # An eighth of the further rows' values.


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        ("7", pl.Float64),
        ("9007199254740993", pl.Int64),
        ("-9007199254740993.0", pl.Int64),
        ("18446744073709551615", pl.Decimal),
        ("1" * 40, pl.String),
        ("1e+20", pl.Float64),
    ],
)
def test_parquet_output_keeps_every_digit_of_whole_numbers(last, kind, densitas):
    Path("t.csv").write_text("id,x\n" + "1000,1.5\n" * 2000 + f"NA,1.5\n{last},1.5\n")
    ds.DiagonalNormal([0, 0], [1, 1]).save("m.npz")
    assert densitas("score", "m.npz", "t.csv", "-o", "o.parquet")[0] == 0
    rows = pl.read_parquet("o.parquet")
    assert (rows["id"].dtype, rows["x"].dtype, rows["id"][-2]) == (kind, pl.Float64, None)
    assert (Decimal(rows["id"][0]), Decimal(rows["id"][-1])) == (1000, Decimal(last))
    assert densitas("score", "m.npz", "o.parquet", "-c", "1,2", "-o", "again.parquet")[0] == 0
    assert pl.read_parquet("again.parquet")["id"].equals(rows["id"])
