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
from densitas.cli.tables.numbers import MISREAD
from densitas.cli.tables.parts import ParquetPart, Part, TextPart

# The layout is judged from at least this many lines and characters.
_HEAD_LINES, _HEAD_CHARACTERS = 100, 2**13
CHARACTERS_PER_PART, CELLS_PER_PART = 2**25, 2**23
# Text is copied in pieces that stay in the processor's cache.
_CHARACTERS_PER_PIECE = 2**17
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
    parts, last_row = list[TextPart](), ""
    pieces = _pieces(text, "".join(head[layout.lines_before_rows :]))
    while True:
        path = folder / f"rows-{len(parts)}.csv"
        misread, row = _copy_part(pieces, path, layout.separator)
        # Blank rows at the end make no part, so that the last part holds the last row.
        if parts and not row:
            break
        parts.append(TextPart(path, layout, misread, parts[-1] if parts else None))
        last_row = row
    notes = ["Read commas as decimal marks."] * ("," in layout.decimals)
    if title := layout.title_lines:
        skipped = "line 1" if title == 1 else f"lines 1 to {title}"
        notes.insert(0, f"Skipped {skipped}, above the table.")
    return Source(layout.names, len(layout.decimals), list(parts), notes, last_row)


def _pieces(text: IO[str], start: str) -> Iterator[str]:
    """`start` and the rest of the text, in whole rows."""
    while piece := start + text.read(min(_CHARACTERS_PER_PIECE, CHARACTERS_PER_PART)):
        yield piece + _rest_of_row(text, piece.count('"') if '"' in piece else 0)
        start = ""


def _copy_part(pieces: Iterator[str], path: Path, separator: str) -> tuple[set[str], str]:
    """Which of `MISREAD` the part may hold, and its last line that is not blank."""
    misread, filled, length = set(), "", 0
    with path.open("w", encoding="utf-8", newline="") as copy:
        for piece in pieces:
            length += copy.write(piece)
            misread |= {marks for marks in MISREAD if marks[0] in piece}
            filled = piece.rstrip(f'\n "{separator}') or filled
            if filled and length >= CHARACTERS_PER_PART:
                break
    return misread, filled.rpartition("\n")[2]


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
