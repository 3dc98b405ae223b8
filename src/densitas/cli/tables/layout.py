"""Where the table stands in a text file, judged from its first lines.

DuckDB's own guess is not used: one irregular line makes it skip the rows above that line, or
read the whole file as one column, without saying so.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from densitas.cli.tables.numbers import MISSING, find_decimal_marks, is_number
from densitas.core.checks import one_of

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class TextOptions(NamedTuple):
    """What the user says about a text file. None leaves it to be found."""

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    encoding: str = "utf-8"


class Record(NamedTuple):
    """A row of trimmed cells, and the first and last line that it takes, counted from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def is_remark(self) -> bool:
        first = self.cells[0]
        return first == "#" or first.startswith(("# ", "##", "```", "sep="))


class Layout(NamedTuple):
    separator: str
    decimals: list[str | None]  # each column's mark
    names: list[str] | None  # None without a header; an unnamed column's is empty
    title_lines: int  # above the header, or above the rows where there is none
    lines_before_rows: int
    numeric: set[int]  # the columns that begin with numbers


def read_records(
    lines: Iterable[str], separator: str, lines_before: int = 0, *, strict: bool = False
) -> Iterator[Record]:
    """The rows that are not blank. A run of spaces is one separator.

    Unless `strict`, a quote that is never closed takes in every line after it.
    """
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    elif strict:
        lines = (line.rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    done = lines_before
    try:
        for row in reader:
            first, done = done + 1, lines_before + reader.line_num
            if any(cells := [cell.strip() for cell in row]):
                yield Record(first, done, cells)
    except csv.Error as error:
        raise ValueError(
            f"line {done + 1} cannot be split into fields ({error}). Check its quotes."
        ) from None


def find_layout(lines: list[str], options: TextOptions) -> Layout:
    """The layout of the file that starts with `lines`."""
    skipped = max((options.header or 0) - 1, 0)
    lines = lines[skipped:]
    separator = _given_separator(options.separator) or _find_separator(lines)
    records = list(read_records(lines, separator, skipped))
    if options.header and not (records and records[0].line == options.header):
        raise ValueError(f"line {options.header}, which --header names, is empty.")
    if not records:
        raise ValueError("it is empty.")
    width = _usual_width(records)
    numeric = _numeric_columns(records, width)
    if options.header is None:
        header, start = _find_header(records, numeric, width, separator)
    else:
        header, start = (records[0], records[0].last_line) if options.header else (None, 0)
    names = _names(header, width, separator) if header else None
    width = len(names) if names else width
    if options.decimal is None:
        rows = [row for row in records if row.line > start and len(row.cells) >= width]
        cells = [[(row.line, row.cells[n]) for row in rows if n in numeric] for n in range(width)]
        decimals = find_decimal_marks(cells, separator)
    else:
        decimals = [_DECIMAL_MARKS[one_of(options.decimal, "--decimal", _DECIMAL_MARKS)]] * width
    return Layout(separator, decimals, names, header.line - 1 if header else start, start, numeric)


def _given_separator(text: str | None) -> str | None:
    separator = text and _SEPARATOR_NAMES.get(text.lower(), text)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"--separator must be one character, tab or space, not {text!r}.")
    return separator


def _find_separator(lines: list[str]) -> str:
    """The one that leaves most digits in cells that are numbers, and then fits the header."""

    def merit(separator: str) -> tuple[int, bool, int]:
        records = [row for row in read_records(lines, separator) if not row.is_remark]
        width = _usual_width(records)
        numbers = [list(filter(is_number, row.cells)) for row in records]
        digits = sum(map(str.isdigit, "".join(cell for row in numbers for cell in row)))
        first = next((position for position, row in enumerate(numbers) if row), 0)
        above = len(records[first - 1].cells) if first else width
        # One name above 3,6 heads a decimal comma. Two names head two columns.
        return digits, above > 1 or width == 1, width

    merits = {separator: merit(separator) for separator in "\t;|,"}
    best = max(merits, key=merits.__getitem__)
    # Text is full of spaces, so they separate only what would otherwise be one column.
    return (
        " " if (merits[best][2] == 1 or not merits[best][0]) and merit(" ") > merits[best] else best
    )


def _usual_width(records: list[Record]) -> int:
    rows = [row for row in records if any(map(is_number, row.cells))] or records
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _numeric_columns(records: list[Record], width: int) -> set[int]:
    rows = [row.cells for row in records if len(row.cells) == width]
    rows = [cells for cells in rows if any(map(is_number, cells))]
    filled = [
        [cell for cell in column if cell not in MISSING] for column in zip(*rows, strict=True)
    ]
    return {
        position
        for position, cells in enumerate(filled)
        if cells and 2 * sum(map(is_number, cells)) >= len(cells)
    }


def _find_header(
    records: list[Record], numeric: set[int], width: int, separator: str
) -> tuple[Record | None, int]:
    """The row of names, if any, and the number of lines before the rows of data.

    Of equally likely rows the first is taken, so that a word in a later one is reported as stray.
    """
    if not numeric:
        return records[0], records[0].last_line

    def words(row: Record) -> int:
        cells = [row.cells[column] for column in numeric if column < len(row.cells)]
        return sum(cell not in MISSING and not is_number(cell) for cell in cells)

    def has_number(row: Record) -> bool:
        return not row.is_remark and any(map(is_number, row.cells))

    clean = (row for row in records if len(row.cells) >= width and has_number(row))
    first = next((row for row in clean if not words(row)), records[-1])
    block = _last_block([row for row in records if row.line < first.line and words(row)])
    # A remark can hold the names: NumPy writes "# x,y".
    named = [row for row in block if not row.is_remark] or block[-1:]
    named = [row for row in named if _could_be_header(row, width, separator)]
    if header := max((row for row in named if not has_number(row)), key=words, default=None):
        return header, header.last_line
    rows = [row for row in records if has_number(row) or set(row.cells) <= set(MISSING)]
    _refuse_numbers_as_names(rows, numeric, width)
    return None, rows[0].line - 1


def _last_block(records: list[Record]) -> list[Record]:
    """The rows after the last gap: a blank line ends a title."""
    start = len(records) - 1
    while start > 0 and records[start - 1].last_line + 1 == records[start].line:
        start -= 1
    return records[max(start, 0) :]


def _could_be_header(row: Record, width: int, separator: str) -> bool:
    if row.is_remark:
        cells = _unremarked(row)
        return len(cells) == width and (width > 1 or " " not in cells[0])
    if separator == " " and len(row.cells) > width:
        return False
    return len(row.cells) > 1 or width == 1


def _unremarked(row: Record) -> list[str]:
    if not row.is_remark:
        return row.cells
    first = row.cells[0].lstrip("# ") if row.cells[0].startswith("#") else ""
    return [first, *row.cells[1:]] if first else row.cells[1:]


def _refuse_numbers_as_names(rows: list[Record], numeric: set[int], width: int) -> None:
    """Years head some tables' columns, and pandas names columns 0, 1, 2."""
    if len(rows[0].cells) < width:
        return
    cells = [cell for column in sorted(numeric) if (cell := rows[0].cells[column])]
    if not cells or not all(cell.isdecimal() for cell in cells):
        return
    values = list(map(int, cells))
    are_years = len(values) > 1 and 1900 <= values[0] <= 2100 and values == sorted(set(values))
    are_positions = values == list(range(len(values))) and any(
        "." in cell for row in rows[1:] for cell in row.cells
    )
    if (are_years and values[-1] <= 2100) or are_positions:
        raise ValueError(
            f"line {rows[0].line} ({', '.join(cells[:4])}) may hold column names or data. "
            f"Pass --header {rows[0].line} for names, or --header 0 for data."
        )


def _names(header: Record, width: int, separator: str) -> list[str]:
    names = _unremarked(header)
    if len(names) == width - 1 and separator == " ":
        return ["", *names]  # R's write.table gives its column of row labels no name.
    while len(names) > width and not names[-1]:
        names = names[:-1]
    return names
