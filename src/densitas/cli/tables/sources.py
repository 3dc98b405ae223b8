"""Text and Parquet files, each as its column names and a list of parts."""

import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from densitas.cli.tables.engine import connect, quoted
from densitas.cli.tables.layout import TextOptions, find_layout
from densitas.cli.tables.parts import ParquetPart, Part, TextPart

# The layout is judged from at least this many lines and characters.
_HEAD_LINES, _HEAD_CHARACTERS = 100, 2**13
_TAIL_CHARACTERS = 2**14
CHARACTERS_PER_PART, CELLS_PER_PART = 2**25, 2**23
# A quote that is still open after this many characters is a stray one, as in 5" nails.
_LONGEST_QUOTED = 2**21


class Source(NamedTuple):
    names: list[str] | None  # None without a header; an unnamed column's is empty
    width: int
    parts: list[Part]
    notes: list[str]
    last_row: str = ""  # of a text file, where a spreadsheet may have put totals


@contextmanager
def open_source(name: str, options: TextOptions) -> Iterator[Source]:
    """Open the local file of exactly this name, or standard input for "-"."""
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="densitas-")))
        signature = file.peek(4)[:4]
        if signature == b"PAR1":
            yield _parquet(_literal_path(name, file, folder))
        elif signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError("it is a workbook, a model or an archive. Pass a table as CSV.")
        else:
            file = gzip.GzipFile(fileobj=file) if signature[:2] == b"\x1f\x8b" else file
            encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
            yield _text(io.TextIOWrapper(file, encoding=encoding), folder, options)


def _text(text: IO[str], folder: Path, options: TextOptions) -> Source:
    head = list(islice(text, _HEAD_LINES + (options.header or 0)))
    head += text.readlines(_HEAD_CHARACTERS)
    layout = find_layout(head, options)
    lines, parts, tail = layout.lines_before_rows, list[Part](), ""
    block = "".join(head[lines:]) + text.read(CHARACTERS_PER_PART)
    while block or not parts:
        block += _rest_of_row(text, block.count('"'))
        # Blank rows at the end make no part, so that the last part holds the last row.
        if not parts or block.strip(f'\n "{layout.separator}'):
            parts.append(TextPart(folder / f"rows-{len(parts)}.csv", layout, lines))
            parts[-1].path.write_text(block, encoding="utf-8", newline="")
            tail = block[-_TAIL_CHARACTERS:]
        earlier, block = block, text.read(CHARACTERS_PER_PART)
        lines += earlier.count("\n") if block else 0
    notes = ["Read commas as decimal marks."] * ("," in layout.decimals)
    if title := layout.title_lines:
        skipped = "line 1" if title == 1 else f"lines 1 to {title}"
        notes.insert(0, f"Skipped {skipped}, above the table.")
    last_row = tail.rstrip(f'\n "{layout.separator}').rpartition("\n")[2]
    return Source(layout.names, len(layout.decimals), parts, notes, last_row)


def _rest_of_row(text: IO[str], quotes: int) -> str:
    """Up to a line end that is outside quotes, given how many came before."""
    lines, length = [], 0
    while line := text.readline():
        lines.append(line)
        quotes, length = quotes + line.count('"'), length + len(line)
        if quotes % 2 == 0 or length > _LONGEST_QUOTED:
            break
    return "".join(lines)


def _parquet(path: Path) -> Source:
    scan = f"read_parquet({quoted(path)}, hive_partitioning = false)"
    with connect(path) as connection:
        described = connection.execute(f"DESCRIBE SELECT * FROM {scan}").fetchall()
        rows = range(connection.execute(f"SELECT count(*) FROM {scan}").fetchall()[0][0])
    # pandas stores a nameless index under such a name.
    names = ["" if row[0].startswith("__index_level_") else row[0] for row in described]
    types, step = [row[1] for row in described], CELLS_PER_PART // len(names) + 1
    starts = range(0, max(len(rows), 1), step)
    parts: list[Part] = [ParquetPart(path, types, rows[start : start + step]) for start in starts]
    return Source(names, len(names), parts, [])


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
