"""Text and Parquet files as DuckDB reads them: a float for every cell.

A missing cell becomes NaN, and any other that is not a finite number becomes infinity.
"""

import csv
import gzip
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import duckdb
import numpy as np

from densitas._compute.arrays import Floats
from densitas.cli.tables.layout import Record, TextOptions, find_layout, read_records
from densitas.cli.tables.numbers import number_sql

# The layout is judged from at least this many lines and characters.
_HEAD_LINES, _HEAD_CHARACTERS = 100, 2**13
_TAIL_BYTES = 2**14
_NUMBER_TYPE = re.compile(r"[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d,]*\)")


def _connect(path: Path) -> Any:
    """A connection that can read `path` and nothing else, and never loads an extension."""
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    connection.execute(
        f"SET allowed_paths = [{_quoted(path)}]; SET temp_directory = '';"
        "SET enable_external_access = false; SET enable_progress_bar = false;"
        # Sharing subexpressions would do for every cell the work meant for the irregular ones.
        "SET disabled_optimizers = 'common_subexpressions';"
        "SET lock_configuration = true"
    )
    return connection


def _quoted(text: object) -> str:
    """An SQL string. Binding a parameter instead would make DuckDB import pandas."""
    return "'" + str(text).replace("'", "''") + "'"


def _fetch(path: Path, columns: list[str], rest: str) -> list[Floats]:
    selected = ", ".join(f"{column} AS v{position}" for position, column in enumerate(columns))
    with _connect(path) as connection:
        arrays = connection.execute(f"SELECT {selected} {rest}").fetchnumpy()
    return [np.asarray(array, dtype=np.float64) for array in arrays.values()]


class TextSource:
    """Reads a private copy of the rows: UTF-8, with one kind of line end, under a plain name."""

    def __init__(self, text: IO[str], folder: Path, options: TextOptions) -> None:
        head = list(islice(text, _HEAD_LINES + (options.header or 0)))
        head += text.readlines(_HEAD_CHARACTERS)
        self.layout = find_layout(head, options)
        self.names, self.width = self.layout.names, len(self.layout.decimals)
        self._path = folder / "rows.csv"
        with self._path.open("w", encoding="utf-8", newline="") as copy:
            copy.writelines(head[self.layout.lines_before_rows :])
            shutil.copyfileobj(text, copy, 2**20)

    def notes(self) -> Iterator[str]:
        if lines := self.layout.title_lines:
            yield f"Skipped {'line 1' if lines == 1 else f'lines 1 to {lines}'}, above the table."
        if "," in self.layout.decimals:
            yield "Read commas as decimal marks."

    def numbers(self, columns: Sequence[int]) -> list[Floats]:
        if self.layout.separator != " ":
            try:
                return self._read(self._path, columns)
            except duckdb.InvalidInputException:
                pass  # Some line is irregular. Going through them names it, or finds it harmless.
        regular = self._path.with_name("regular.csv")
        with regular.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self.layout.separator, lineterminator="\n")
            writer.writerows(record.cells for record in self._records())
        return self._read(regular, columns)

    def locate(self, row: int, column: int) -> tuple[str, str, str]:
        """A cell's place and its text, and a hint if an option might explain it."""
        record = next(islice(self._records(), row, None))
        cell, hint = record.cells[column], ""
        if (row == 0 and self.names is None) or (row < 5 and not re.search("[0-9#]", cell)):
            hint = f" If that line holds the column names, pass --header {record.line}."
        elif cell.strip("+-0123456789.,") == "":
            hint = " To name the decimal mark, pass --decimal point or --decimal comma."
        return f"line {record.line}", cell, hint

    def last_row(self) -> str:
        with self._path.open("rb") as file:
            file.seek(max(self._path.stat().st_size - _TAIL_BYTES, 0))
            tail = file.read().decode(errors="replace")
        return tail.rstrip(f'\n "{self.layout.separator}').rpartition("\n")[2]

    def _read(self, path: Path, columns: Sequence[int]) -> list[Floats]:
        cells = [f"c{column}" for column in range(self.width)]
        types = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
        # Any cell's first character usually settles that the row is not blank.
        filled = (
            rf"c0 >= '!' AND c0 < '~' OR regexp_matches(concat({', '.join(cells)}), '[^\s\pZ]')"
        )
        return _fetch(
            path,
            [number_sql(cells[column], self.layout.decimals[column]) for column in columns],
            f"""FROM read_csv({_quoted(path)}, auto_detect = false, header = false,
                delim = {_quoted(self.layout.separator)}, quote = '"', escape = '"',
                new_line = '\\n', columns = {{{types}}}, hive_partitioning = false)
            WHERE {filled}""",
        )

    def _records(self) -> Iterator[Record]:
        layout = self.layout
        with self._path.open(encoding="utf-8") as lines:
            for record in read_records(
                lines, layout.separator, layout.lines_before_rows, strict=True
            ):
                cells = record.cells
                if len(cells) >= self.width and not any(cells[self.width :]):
                    del cells[self.width :]
                    yield record
                elif not record.is_remark:
                    raise ValueError(
                        f"line {record.line} has {len(cells)} field{'s' * (len(cells) > 1)}, where "
                        f"the table has {self.width}: {layout.separator.join(cells)[:60]!r}. "
                        "Correct it, or pass --separator or --header."
                    )


class ParquetSource:
    def __init__(self, path: Path) -> None:
        self._path = path
        scan = f"read_parquet({_quoted(path)}, hive_partitioning = false)"
        with _connect(path) as connection:
            described = connection.execute(f"DESCRIBE SELECT * FROM {scan}").fetchall()
        self.width = len(described)
        # pandas stores a nameless index under such a name.
        self.names = ["" if row[0].startswith("__index_level_") else row[0] for row in described]
        self._types = [row[1] for row in described]
        self._from = f"FROM {scan} AS t({', '.join(f'c{n}' for n in range(self.width))})"

    def notes(self) -> Iterator[str]:
        return iter(())

    def numbers(self, columns: Sequence[int]) -> list[Floats]:
        return _fetch(self._path, [self._number_sql(column) for column in columns], self._from)

    def locate(self, row: int, column: int) -> tuple[str, str, str]:
        with _connect(self._path) as connection:
            query = f"SELECT c{column}::VARCHAR {self._from} LIMIT 1 OFFSET {row}"
            return f"row {row + 1}", connection.execute(query).fetchall()[0][0], ""

    def last_row(self) -> str:
        return ""  # Only spreadsheets add totals.

    def _number_sql(self, column: int) -> str:
        if _NUMBER_TYPE.fullmatch(self._types[column]):
            return f"coalesce(c{column}::DOUBLE, 'nan'::DOUBLE)"
        return number_sql(f"c{column}::VARCHAR", None)


Source = TextSource | ParquetSource


@contextmanager
def open_source(name: str, options: TextOptions) -> Iterator[Source]:
    """Open the local file of exactly this name, or standard input for "-"."""
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="densitas-")))
        signature = file.peek(4)[:4]
        try:
            if signature == b"PAR1":
                yield ParquetSource(_literal_path(name, file, folder))
            elif signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise ValueError("it is a workbook or an archive. Save the table as CSV.")
            else:
                file = gzip.GzipFile(fileobj=file) if signature[:2] == b"\x1f\x8b" else file
                encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
                yield TextSource(io.TextIOWrapper(file, encoding=encoding), folder, options)
        except UnicodeError:
            raise ValueError(
                f"it is not {options.encoding} text. Name its encoding, such as --encoding cp1252, "
                "utf-16 or gbk."
            ) from None
        except (duckdb.Error, EOFError, LookupError, gzip.BadGzipFile) as error:
            raise ValueError(f"it cannot be read ({str(error).splitlines()[0]}).") from None


def _literal_path(name: str, file: IO[bytes], folder: Path) -> Path:
    """An absolute path to the file's bytes, in which DuckDB sees neither a pattern nor a URL."""
    path = Path(name).resolve()
    spelling = path.as_posix()
    if (
        name != "-"
        and path.is_file()
        and spelling.isprintable()
        and not set(spelling) & set("*?[\\")
    ):
        return path
    with (folder / "table.parquet").open("wb") as copy:
        shutil.copyfileobj(file, copy)
    return folder / "table.parquet"
