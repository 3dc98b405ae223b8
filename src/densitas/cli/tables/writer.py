"""Rows of results, beside the input's own cells, as CSV, TSV or Parquet."""

import csv
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from densitas._compute.arrays import Booleans
from densitas.cli.tables.engine import connect, identifier, quoted
from densitas.cli.tables.kinds import exact_kinds
from densitas.cli.tables.numbers import FORMULA_START
from densitas.cli.tables.reader import Reader
from densitas.cli.tables.table import Table
from densitas.cli.terminal import printable
from densitas.storage.atomic import replacing

# A spreadsheet computes a cell that starts so, unless it is just a number or a lone sign.
_FORMULA = f"^[ \t\r\n]*{FORMULA_START}"
_HARMLESS = "[-+]?([0-9]+([.,][0-9]+)*[.,]?|[.,][0-9]+)([eE][-+]?[0-9]+)?%?|[-+]"


class RowWriter:
    """DuckDB writes each batch to a file of its own. Text is passed on at once."""

    def __init__(self, folder: Path, stream: IO[bytes] | None, separator: str) -> None:
        """Without a `stream`, the batches are Parquet files, to be joined at the end."""
        self._folder, self._stream, self._separator = folder, stream, separator
        self.batches: list[Path] = []
        self._kinds: list[str] = []

    def add(self, results: Mapping[str, Any]) -> None:
        """Rows that have no input beside them."""
        names, cells = list(results), self._result_sql(results)
        self._write(names, cells, "FROM results", _numbered(results))

    def add_beside(
        self, reader: Reader, table: Table, results: Mapping[str, Any], only: Booleans | None = None
    ) -> None:
        """Every input row, with empty results if it was left out; or `only` some of `table`'s."""
        names, numeric = list(reader.header), reader.numeric
        if not self._kinds:
            self._kinds = exact_kinds(reader) if self._stream is None else ["VARCHAR"] * len(names)
        for name in results:
            while name.casefold() in map(str.casefold, names):
                name += " (new)"
            names.append(name)
        start = 0
        for part, used in table.origins:
            rows = slice(start, start := start + int(np.count_nonzero(used)))
            data = {key: _spread(each[rows], used) for key, each in _numbered(results).items()}
            data["shown"] = used if only is None else _spread(only[rows], used)
            cells = [part.copy_sql(n, n in numeric, kind) for n, kind in enumerate(self._kinds)]
            cells = [cell if n in numeric else self._as_text(cell) for n, cell in enumerate(cells)]
            cells += [f"CASE WHEN shown THEN {cell} END" for cell in self._result_sql(results)]
            rest = f"FROM (SELECT * {part.scan}) POSITIONAL JOIN results"
            self._write(names, cells, rest + " WHERE shown" * (only is not None), data, part.path)

    def _result_sql(self, results: Mapping[str, Any]) -> list[str]:
        pairs = _numbered(results).items()
        return [self._as_text(f"{k}::VARCHAR") if v.dtype == object else k for k, v in pairs]

    def _as_text(self, cell: str) -> str:
        if self._stream is None:
            return cell
        is_formula = f"regexp_matches({cell}, {quoted(_FORMULA)})"
        is_harmless = f"regexp_full_match(trim({cell}), {quoted(_HARMLESS)})"
        return f"CASE WHEN {is_formula} AND NOT {is_harmless} THEN '''' || {cell} ELSE {cell} END"

    def _write(self, names: list[str], cells: list[str], rest: str, data: Any, *read: Path) -> None:
        path, form = self._folder / f"batch-{len(self.batches)}", "FORMAT parquet"
        if self._stream is None:
            cells = [f"{cell} AS {identifier(n)}" for cell, n in zip(cells, names, strict=True)]
        else:
            form = f"FORMAT csv, HEADER false, DELIMITER {quoted(self._separator)}"
        with connect(path, *read) as connection:
            connection.register("results", data)
            query = f"SELECT {', '.join(cells)} {rest}"
            connection.execute(f"COPY ({query}) TO {quoted(path)} ({form})")
        if self._stream is not None:
            if not self.batches:
                self._pass_on(io.BytesIO(self._header(names).encode()), self._stream)
            with path.open("rb") as batch:
                self._pass_on(batch, self._stream)
            path.unlink()
        self.batches.append(path)

    def _header(self, names: list[str]) -> str:
        quotes = (re.match(_FORMULA, name) and not re.fullmatch(_HARMLESS, name) for name in names)
        cells = ["'" * bool(quote) + name for quote, name in zip(quotes, names, strict=True)]
        line = io.StringIO()
        csv.writer(line, delimiter=self._separator, lineterminator="\n").writerow(cells)
        return line.getvalue()

    @staticmethod
    def _pass_on(text: IO[bytes], stream: IO[bytes]) -> None:
        if stream.isatty():
            stream.writelines(f"{printable(line.decode().rstrip())}\n".encode() for line in text)
        else:
            shutil.copyfileobj(text, stream, 2**20)
        stream.flush()


@contextmanager
def writing_rows(output: Path | None) -> Iterator[RowWriter]:
    """To a file, whose name gives the format, or as CSV to standard output."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="densitas-")))
        if output is None:
            yield RowWriter(folder, sys.stdout.buffer, ",")
            return
        draft, suffix = stack.enter_context(replacing(output)), output.suffix.lower()
        if suffix != ".parquet":
            stream = stack.enter_context(draft.open("wb"))
            yield RowWriter(folder, stream, "\t" if suffix == ".tsv" else ",")
            return
        yield (writer := RowWriter(folder, None, ""))
        shutil.move(_join_parquet(writer.batches, folder / "joined"), draft)


def _join_parquet(batches: list[Path], joined: Path) -> Path:
    if len(batches) == 1:
        return batches[0]
    with connect(joined, *batches) as connection:
        scan = f"read_parquet([{', '.join(map(quoted, batches))}], hive_partitioning = false)"
        connection.execute(f"COPY (FROM {scan}) TO {quoted(joined)} (FORMAT parquet)")
    return joined


def _numbered(results: Mapping[str, Any]) -> dict[str, Any]:
    """Under names that are safe in SQL, as numbers or as strings."""
    arrays = (np.ascontiguousarray(values) for values in results.values())
    return {
        f"r{n}": array if array.dtype.kind in "fiub" else np.frompyfunc(str, 1, 1)(array)
        for n, array in enumerate(arrays)
    }


def _spread(values: Any, used: Booleans) -> Any:
    if len(values) == len(used):
        return values
    spread = np.full(len(used), "" if values.dtype == object else 0, values.dtype)
    spread[used] = values
    return spread
