import gzip
import unicodedata
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from densitas.cli.tables.engine import connect, quoted
from densitas.cli.tables.numbers import number_sql
from tests.cli.running import read_table
from tests.tables import DATA, table

FAITHFUL = table("faithful")
CLEAN = FAITHFUL.to_csv(index=False, lineterminator="\n")
HEADER, ROWS = CLEAN.split("\n", 1)
# Longer than the part of a file from which its layout is judged.
LONG = "x,y\n" + "1.5,2\n" * 5000


@pytest.fixture
def read(tmp_path):
    def read(content, columns=(), weights=None, counts=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(str(path), columns, weights, counts, **options)

    return read


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": FAITHFUL.to_string(index=False),
    "R's row labels": FAITHFUL.to_csv(sep=" ", index_label=False),
    "pandas' index": FAITHFUL.to_csv(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": FAITHFUL.to_csv(index=False, decimal=","),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 50).replace("\n", "\r\n", 50),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n", 3) + ",\n,\n\n",
    "lines of spaces": CLEAN.replace("\n", "\n  \n", 3),
    "spaces around cells": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "title": "Old Faithful in 1985\n" + CLEAN,
    "title with a comma": "Old Faithful, Wyoming\n\n" + CLEAN,
    "title from a spreadsheet": "Old Faithful,\n,\n" + CLEAN,
    "title with semicolon rows": "Old Faithful, 1985\n" + CLEAN.replace(",", ";"),
    "remarks": "# Source: Azzalini, Bowman\nsep=,\n" + CLEAN + "# The end\n",
    "NumPy's header": "# " + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "text column": FAITHFUL.assign(note='a "b", c;\n7 d').to_csv(index=False),
    "totals": FAITHFUL.assign(note="").to_csv(index=False) + "948.677,19284,Total\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_file_as_people_save_it_gives_the_clean_table(form, read):
    found = read(SAME_TABLE[form])
    assert found.names == ("eruptions", "waiting")
    assert_array_equal(found.values, FAITHFUL)
    assert found.rows_left_out == 0


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("1,2\n3,4\n", {}, [[1, 2], [3, 4]]),
        ("x\n1,5\n2\n", {}, [[1.5], [2]]),
        ("Report\n\nx\n1\n\n2\n", {}, [[1], [2]]),
        ("Na\n1\n2\n", {}, [[1], [2]]),
        ('x\n"1,234.5"\n−2\n', {}, [[1234.5], [-2]]),
        ("x;y\n1.234,5;1 000\n2,5;7\n", {}, [[1234.5, 1000], [2.5, 7]]),
        ("x;y\n1,5;2.5\n", {}, [[1.5, 2.5]]),
        ("x;y\n1.234;2\n", {"decimal": "comma"}, [[1234, 2]]),
        ("x;y\n1.234;2\n", {"decimal": "point"}, [[1.234, 2]]),
        ("x:y\n1:2\n", {"separator": ":"}, [[1, 2]]),
        ("Report\nx\n1\n", {"header": 2}, [[1]]),
        ("2019,2020\n1,2\n", {"header": 1}, [[1, 2]]),
        ("2019,2020\n1,2\n", {"header": 0}, [[2019, 2020], [1, 2]]),
        ("x,month\n1,2020_01\n2,2020_02\n", {}, [[1], [2]]),
        ("x,sex\n1,male\n2,female\n7,total\n", {}, [[1], [2], [7]]),
        ("é\n1\n".encode("utf-16"), {"encoding": "utf-16"}, [[1]]),
    ],
)
def test_small_files(content, options, values, read):
    assert read(content, **options).values.tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n\n3,oops\n5,6\n", "line 4, column 'y' has 'oops'"),
        ("x,y\n1,oops\n3,4\n5,6\n", "line 2, column 'y' has 'oops'"),
        ("x\noops\n3\n5\n", "line 2, column 'x' has 'oops'.*--header 2"),
        ("1,oops\n3,4\n5,6\n", "line 1, column 'column 2' has 'oops'"),
        ('Title\n\nx,t\n1,"a\nb"\n#DIV/0!,c\n', "line 6, column 'x' has '#DIV/0!'"),
        ("x,y\n1,2\n2,(3)\n3,(4)\n", "line 3, column 'y' .* 2 such cells"),
        ("x,y\nmin,min\n1,2\n3,4\n", "line 2, column 'x' has 'min'"),
        (LONG + "oops,3\n", "line 5002, column 'x' has 'oops'"),
        (LONG + "1e999,3\n", "line 5002, column 'x' has '1e999'"),
        (LONG + '"1,5",3\n', "line 5002, column 'x' has '1,5'.*--decimal"),
        (LONG + "1\n2,3\n", "line 5002 has 1 field,"),
        (LONG + "1,5,3\n", "line 5002 has 3 fields"),
        (LONG + '1,"2\n3,4\n', "line 5002 .* quotes"),
        ('x,t\n1,a\n2,"b\n3,c\n', "line 3 .* quotes"),
        ("x,y\n1,5,2\n2,5,3\n", "line 2 has 3 fields"),
        ("x;y\n1.234;2\n", "line 2 has '1.234'.*--decimal"),
        ("x\ty\n1,234\t2\n", "line 2 has '1,234'.*--decimal"),
        ("land,2019,2020\nA,1,2\n", "line 1 .* names or data"),
        ("0,1\n0.5,0.25\n", "line 1 .* names or data"),
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y\na,b\n", "no column of numbers"),
        ("x,y\n1,\n,2\n", "every row has a missing value"),
        ("é\n1\n".encode("cp1252"), "--encoding"),
        ("x\n1\n".encode("utf-16"), "--encoding"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 cut short", "cannot be read"),
        (gzip.compress(CLEAN.encode())[:-30], "cannot be read"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_a_bad_or_ambiguous_file_gets_a_message_with_the_cause(content, message, read):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{message}"):
        read(content)


@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    style=st.sampled_from([",.", ";,", "\t.", "\t,", " .", "|."]),
)
def test_every_float_comes_back_exactly(rows, style, tmp_path_factory):
    rows = [(0.5, 0.25), *rows]
    path = tmp_path_factory.mktemp("floats") / "table.csv"
    text = "x y\n" + "".join(f"{x!r} {y!r}\n" for x, y in rows)
    path.write_text(text.translate(str.maketrans(" .", style)))
    assert_array_equal(read_table(str(path)).values, rows)


def test_what_is_left_out_is_reported():
    found = read_table(str(DATA / "pima.csv"))
    assert_array_equal(found.values, table("pima").drop(columns="diabetes").dropna())
    assert (found.rows_left_out, found.columns_left_out) == (376, ("diabetes",))
    assert found.notes[0] == "Left out 1 column of text: 'diabetes'."
    assert found.notes[1].startswith("Left out 376 of 768 rows for missing values (5 in 'glucose'")


def test_columns_are_found_as_people_type_them(read):
    odd = "a\"); DROP x; --'"
    content = f'Durée,身高,"b,c",x,X,{odd}\n1,2,3,4,5,6\n'
    typed = [unicodedata.normalize("NFD", " DURÉE,身高"), "B,C", "X", odd, "4"]
    found = read(content, typed)
    assert found.values.tolist() == [[1, 2, 3, 5, 6, 4]]
    assert found.names == ("Durée", "身高", "b,c", "X", odd, "x")
    with pytest.raises(ValueError, match=r"no column 'age'\. Its columns are 'Durée'"):
        read(content, ["age"])
    with pytest.raises(ValueError, match="could be any of"):
        read("ab,AB\n1,2\n", ["Ab"])
    with pytest.raises(ValueError, match="twice"):
        read(content, ["x,4"])
    assert read("x,x\n1,2\n").names == ("x (column 1)", "x (column 2)")


def test_weights_and_counts_are_not_fitted_and_are_checked_by_line(read):
    found = read("x,w,n\n1,0.5,2\n2,,1\n3,1,0\n", weights="W", counts="n")
    assert (found.names, found.weights.tolist(), found.counts.tolist()) == (
        ("x",),
        [0.5, 1],
        [2, 0],
    )
    with pytest.raises(ValueError, match="line 3, column 'w' has '-1'"):
        read("x,w\n1,1\n2,-1\n", weights="w")
    with pytest.raises(ValueError, match=r"line 2, column 'n' has '1\.5', which is not a whole"):
        read("x,n\n1,1.5\n", counts="n")


@pytest.mark.parametrize(
    "name", ["a*.data", "a[1].data", "a?.data", "it's.data", "x=1/a.gz", "s3://a"]
)
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_file_name_is_only_a_local_name(name, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, value in (Path("a1.data"), 9), (Path(name), 1):
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            getattr(pl.DataFrame({"x": [value]}), f"write_{form}")(file)
    assert read_table(name).values.tolist() == [[1]]
    with pytest.raises(FileNotFoundError):
        read_table("*.data")


def test_parquet_gives_the_same_account(tmp_path):
    frame = pl.DataFrame(
        {
            "a": pl.Series([1, None, 3], dtype=pl.UInt8),
            "b": [0.5, 1.5, np.pi],
            "digits": ["1", "2", "3"],
            "stray": ["1", "oops", "3"],
            "flag": [True, False, True],
            "list": [[1], [2], [3]],
        }
    )
    frame.drop("stray").write_parquet(path := tmp_path / "table.parquet")
    found = read_table(str(path))
    assert found.values.tolist() == [[1, 0.5, 1], [3, np.pi, 3]]
    assert (found.rows_left_out, found.columns_left_out) == (1, ("flag", "list"))
    frame.write_parquet(path)
    with pytest.raises(ValueError, match="row 2, column 'stray' has 'oops'"):
        read_table(str(path))


@pytest.mark.parametrize("cell", ["+-3", " +-3.5", "+−3", "-+3", "--3", "1_000", "1e+-2"])
@pytest.mark.parametrize("decimal", [None, "point", "comma"])
def test_a_doubled_sign_or_an_underscore_is_no_number(cell, decimal, read):
    with pytest.raises(ValueError, match=r"line 7, column 'x'.*not a finite number"):
        read("x;y\n" + "+1;2\n" * 5 + f"{cell};2\n", decimal=decimal)


def test_every_short_spelling_is_a_number_only_if_python_reads_it_so():
    cells = ["".join(each) for size in range(1, 6) for each in product("+-1.e_", repeat=size)]
    with connect() as connection:
        listed = f"FROM unnest([{', '.join(map(quoted, cells))}]) AS t(cell)"
        found = connection.execute(f"SELECT cell, {number_sql('cell', None)} {listed}").fetchall()
    for cell, value in found:
        expected = np.nan if cell == "-" else np.inf
        with suppress(ValueError):
            expected = float(cell.replace("_", "!"))
        assert_array_equal(value, expected, cell)
