"""A stretch of a table that fits in memory. In SQL its columns are c0, c1, ….

As numbers, a missing cell is NaN and any other that is not a finite number is infinity.
"""

import csv
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from densitas.cli.tables.engine import connect, quoted
from densitas.cli.tables.layout import Layout, Record, read_records
from densitas.cli.tables.numbers import label_sql, number_sql, plain_number_sql

_NUMBER_TYPE = re.compile(r"[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d,]*\)")


class Part(ABC):
    path: Path

    @property
    @abstractmethod
    def scan(self) -> str:
        """The SQL from FROM on."""

    @abstractmethod
    def number_sql(self, column: int) -> str: ...

    @abstractmethod
    def copy_sql(self, column: int, is_number: bool, kind: str) -> str:
        """A cell as an output repeats it: as VARCHAR, or else in its own type if it has one.

        A number of ours is spelt in the plain way, or has the type `kind`.
        """

    @abstractmethod
    def locate(self, row: int, column: int) -> tuple[str, str, str]:
        """A cell's place and its text, and a hint if an option might explain it."""

    def read(self, numbers: Sequence[int], labels: Sequence[int] = ()) -> list[Any]:
        """An array for each column: floats, and then strings, which are empty where missing."""
        texts = [label_sql(f"c{column}::VARCHAR") for column in labels]
        return self.select(list(map(self.number_sql, numbers)), texts)

    def select(self, cells: Sequence[str], texts: Sequence[str] = ()) -> list[Any]:
        """An array for each SQL expression. Equal `texts` share one object, which is quicker."""
        names = [f"v{position}" for position in range(len(cells) + len(texts))]
        query = f"SELECT {', '.join(map('{} AS {}'.format, [*cells, *texts], names))} {self.scan}"
        with connect(self.path) as connection:
            words = []
            if texts:
                connection.execute(f"CREATE TEMP TABLE part AS {query}")
                words = [_make_enum(connection, name) for name in names[len(cells) :]]
                codes = [f"enum_code({name}::{name})" for name in names[len(cells) :]]
                query = f"SELECT {', '.join(names[: len(cells)] + codes)} FROM part"
            arrays = list(connection.execute(query).fetchnumpy().values())
        return arrays[: len(cells)] + list(map(np.take, words, arrays[len(cells) :]))


def _make_enum(connection: Any, column: str) -> Any:
    """A type of the column's name, and its values."""
    values = f"SELECT {column} FROM part UNION SELECT ''"
    connection.execute(f"CREATE TYPE {column} AS ENUM ({values})")
    return np.array(connection.execute(f"SELECT enum_range(NULL::{column})").fetchone()[0], object)


class TextPart(Part):
    """Whole rows in a private file: UTF-8, with one kind of line end, under a plain name."""

    def __init__(self, path: Path, layout: Layout, misread: set[str], before: "TextPart | None"):
        """`misread` is as for `number_sql`, and `before` is the part above this one."""
        self.path = self._original = path
        self._layout, self._width = layout, len(layout.decimals)
        self._misread, self._before = sorted(misread), before

    @property
    def scan(self) -> str:
        cells = [f"c{column}" for column in range(self._width)]
        types = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
        # Any cell's first character usually settles that the row is not blank.
        filled = "ascii(c0) BETWEEN 33 AND 125"
        filled += rf" OR regexp_matches(concat({', '.join(cells)}), '[^\s\pZ]')"
        return f"""FROM read_csv({quoted(self.path)}, auto_detect = false, header = false,
            delim = {quoted(self._layout.separator)}, quote = '"', escape = '"',
            new_line = '\\n', columns = {{{types}}}, hive_partitioning = false) WHERE {filled}"""

    def number_sql(self, column: int) -> str:
        decimal, is_wordy = self._layout.decimals[column], column not in self._layout.numeric
        return number_sql(f"c{column}", decimal, self._misread, is_wordy)

    def copy_sql(self, column: int, is_number: bool, kind: str) -> str:
        if not is_number:
            return f"c{column}"
        if kind == "DOUBLE":
            return f"nullif({self.number_sql(column)}, 'nan'::DOUBLE)"
        return f"({plain_number_sql(f'c{column}', self._layout.decimals[column])})::{kind}"

    def select(self, cells: Sequence[str], texts: Sequence[str] = ()) -> list[Any]:
        if self.path != self._original:
            return super().select(cells, texts)
        if self._layout.separator != " ":
            try:
                return super().select(cells, texts)
            except duckdb.InvalidInputException:
                pass  # Some line is irregular. Going through them names it, or finds it harmless.
        regular = self.path.with_name(f"regular-{self.path.name}")
        with regular.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._layout.separator, lineterminator="\n")
            writer.writerows(record.cells for record in self._records())
        self.path = regular
        return super().select(cells, texts)

    def locate(self, row: int, column: int) -> tuple[str, str, str]:
        record = next(islice(self._records(), row, None))
        cell, hint = record.cells[column], ""
        could_be_names = (row == 0 and self._layout.names is None) or (
            row < 5 and not re.search("[0-9#]", cell)
        )
        if could_be_names and self._before is None:
            hint = f" If that line holds the column names, pass --header {record.line}."
        elif cell.strip("+-0123456789.,") == "":
            hint = " To name the decimal mark, pass --decimal point or --decimal comma."
        return f"line {record.line}", cell, hint

    def _lines_before(self) -> int:
        """Counted only when a line must be named."""
        lines, part = self._layout.lines_before_rows, self._before
        while part is not None:
            lines, part = lines + part._line_count, part._before
        return lines

    @cached_property
    def _line_count(self) -> int:
        return self._original.read_bytes().count(b"\n")

    def _records(self) -> Iterator[Record]:
        separator, width = self._layout.separator, self._width
        with self._original.open(encoding="utf-8") as lines:
            for record in read_records(lines, separator, self._lines_before(), strict=True):
                cells = record.cells
                if len(cells) >= width and not any(cells[width:]):
                    del cells[width:]
                    yield record
                elif not record.is_remark:
                    raise ValueError(
                        f"line {record.line} has {len(cells)} field{'s' * (len(cells) > 1)}, where "
                        f"the table has {width}: {separator.join(cells)[:60]!r}. "
                        "Correct it, or pass --separator or --header."
                    )


class ParquetPart(Part):
    def __init__(self, path: Path, types: list[str], rows: range) -> None:
        self.path, self._types, self._rows = path, types, rows

    @property
    def scan(self) -> str:
        cells = ", ".join(f"c{column}" for column in range(len(self._types)))
        return f"""FROM (SELECT * FROM read_parquet({quoted(self.path)}, hive_partitioning = false)
            LIMIT {len(self._rows)} OFFSET {self._rows.start}) AS t({cells})"""

    def number_sql(self, column: int) -> str:
        if _NUMBER_TYPE.fullmatch(self._types[column]):
            return f"coalesce(c{column}::DOUBLE, 'nan'::DOUBLE)"
        return number_sql(f"c{column}::VARCHAR", None)

    def copy_sql(self, column: int, is_number: bool, kind: str) -> str:
        return f"c{column}::VARCHAR" if kind == "VARCHAR" else f"c{column}"

    def locate(self, row: int, column: int) -> tuple[str, str, str]:
        with connect(self.path) as connection:
            query = f"SELECT c{column}::VARCHAR {self.scan} LIMIT 1 OFFSET {row}"
            return f"row {self._rows[row] + 1}", connection.execute(query).fetchall()[0][0], ""
