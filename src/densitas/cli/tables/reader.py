"""Which columns and rows of a file are used, and an account of those that are not."""

import gzip
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

import duckdb
import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas.cli.preloading import loading_numba
from densitas.cli.tables.layout import TextOptions
from densitas.cli.tables.names import (
    distinct_names,
    find_column,
    find_columns,
    list_names,
    look_alikes,
)
from densitas.cli.tables.parts import Part
from densitas.cli.tables.sources import Source, open_source
from densitas.cli.tables.table import Table, join

# A column with fewer words than this for each number is taken for numbers with mistakes in them.
_WORDS_PER_NUMBER = 4
_LABELS_COMPARED = 2**15
_TOTAL = re.compile(r"\b(totale?s?|sum|summe|gesamt|somme|suma)\b|合计|总计|合計", re.IGNORECASE)


class Wanted(NamedTuple):
    """Columns as the user typed them. No `columns` means every numeric one, and None means none."""

    columns: Sequence[str] | None = ()
    weights: str | None = None
    counts: str | None = None
    categories: Sequence[str] = ()
    label: str | None = None  # It comes last among a table's labels.
    keep_gaps: bool = False  # Use a row that has any of its columns and categories.
    by_name: bool = False  # A model's names are never positions or lists.
    text_at: Collection[int] = ()  # which of `columns` are categories after all


class Reader:
    """Goes through a file part by part, as often as asked. Its account is of the latest pass."""

    def __init__(self, name: str, source: Source, wanted: Wanted, text: TextOptions) -> None:
        self.name, self.source, self._text = name, source, text
        self.header = names = distinct_names(source.names or [""] * source.width)
        self._amounts = [
            None if typed is None else find_column(typed, names) for typed in wanted[1:3]
        ]
        listed = find_columns(wanted.columns or (), names, wanted.by_name)
        self._chosen = [column for at, column in enumerate(listed) if at not in wanted.text_at]
        self._categories = [column for column in listed if column not in self._chosen]
        self._categories += find_columns(wanted.categories, names)
        self._chosen = [column for column in self._chosen if column not in self._categories]
        self._labels = self._categories + [find_column(t, names) for t in [wanted.label] if t]
        self._keeps_gaps = wanted.keep_gaps
        self._unused: dict[int, str] = {}
        self._is_open = wanted.columns is not None and not wanted.columns
        if self._is_open:
            taken = {*self._amounts, *self._labels}
            self._chosen = [column for column in range(len(names)) if column not in taken]
        if wanted.label and self._labels[-1] in self._chosen + self._categories:
            raise ValueError(f"--label {wanted.label!r} cannot also be a column to learn from.")

    @property
    def numeric(self) -> list[int]:
        amounts = [column for column in self._amounts if column is not None]
        return list(dict.fromkeys([*self._chosen, *amounts]))

    @property
    def account(self) -> dict[str, Any]:
        unused = tuple(self.header[column] for column in self._unused)
        return {"rows": self.rows, "rows_left_out": self._left_out, "columns_left_out": unused}

    @property
    def notes(self) -> list[str]:
        """Sentences on whatever was skipped or assumed."""
        notes = self.source.notes + ["Left out the last row, which holds totals."] * self._has_total
        for reason in dict.fromkeys(self._unused.values()):
            found = [self.header[n] for n in self._unused if self._unused[n] == reason]
            columns = f"{len(found):,} column{'s' * (len(found) > 1)}"
            notes.append(f"Left out {columns} {reason}: {list_names(found)}.")
        if self._left_out:
            share = f"{self._left_out:,} of {self.rows + self._left_out:,} rows"
            notes.append(f"Left out {share} for missing values ({self._where_missing()}).")
        for column, labels in self._seen.items():
            if alike := look_alikes(labels):
                name = self.header[column]
                notes.append(f"Took {list_names(alike)} in {name!r} for different labels.")
        return notes

    def explaining(self) -> AbstractContextManager[None]:
        """In this, a failure to read names the file."""
        return _explained(self.name, self._text)

    def whole(self) -> Table:
        return join(list(self.batches()))

    def batches(self) -> Iterator[Table]:
        """One for each part. It may have no rows."""
        self.rows, self._left_out, self._has_total = 0, 0, False
        self._gaps, self._sums = Counter[int](), dict[int, float]()
        self._seen = {column: set[str]() for column in self._labels}
        for part in self.source.parts:
            with self.explaining():
                table = self._read(part)
            yield table

    def _read(self, part: Part) -> Table:
        numeric, is_last = self.numeric, part is self.source.parts[-1]
        if not self._chosen and not self._categories:
            raise ValueError("it has no column of numbers to fit.")
        with loading_numba():
            arrays = part.read(numeric, self._labels)
        cells = dict(zip(numeric, arrays, strict=False))
        labels = dict(zip(self._labels, arrays[len(numeric) :], strict=True))
        used = np.ones(len(arrays[0]), bool)
        if is_last and not len(used) + self.rows + self._left_out:
            raise ValueError("it has no rows below its header.")
        if _TOTAL.search(self.source.last_row) and self._ends_in_totals(cells, is_last):
            self._has_total, used[-1] = True, False
            cells = {column: np.append(values[:-1], math.nan) for column, values in cells.items()}
        if self._is_open:
            self._settle_columns(cells)
        self._check(part, cells)
        for column, seen in self._seen.items():
            seen.update(labels[column][:_LABELS_COMPARED] if len(seen) < _LABELS_COMPARED else ())
        gaps = {column: np.isnan(cells[column]) for column in self.numeric}
        gaps |= {column: values == "" for column, values in labels.items()}
        if self._keeps_gaps:
            features = self._chosen + self._categories
            is_bare = np.logical_and.reduce([gaps[column] for column in features])
            gaps |= dict.fromkeys(features, is_bare)
        self._gaps.update({column: np.count_nonzero(gap & used) for column, gap in gaps.items()})
        used &= ~np.logical_or.reduce(list(gaps.values()))
        rows = int(np.count_nonzero(used))
        self.rows += rows
        self._left_out += len(used) - self._has_total - rows
        if is_last and not self.rows:
            where = self._where_missing()
            raise ValueError(f"every row has a missing value ({where}). Choose other --columns.")
        kept = slice(None) if rows == len(used) else used
        columns = [cells[column][kept] for column in self._chosen]
        weights, counts = (None if n is None else cells[n][kept] for n in self._amounts)
        return Table(
            np.stack(columns, axis=1) if columns else np.empty((rows, 0)),
            tuple(self.header[column] for column in self._chosen),
            {self.header[column]: values[kept] for column, values in labels.items()},
            weights,
            counts,
            [(part, used)],
        )

    def _ends_in_totals(self, cells: dict[int, Floats], is_last: bool) -> bool:
        found = False
        for column, values in cells.items():
            above = values[: len(values) - is_last]
            above = above[np.isfinite(above)]
            total = self._sums[column] = self._sums.get(column, 0.0) + above.sum()
            if is_last and len(above) + self.rows > 1 and values[-1:].any():
                found = found or math.isclose(total, values[-1], rel_tol=1e-3)
        return found

    def _settle_columns(self, cells: dict[int, Floats]) -> None:
        """Drop those that hold no data. Each is judged by the first part that has any of it."""
        later = iter(self.source.parts[1:])
        cells = {column: cells[column] for column in self._chosen}
        while True:
            empty = [column for column, values in cells.items() if np.isnan(values).all()]
            if not empty or (part := next(later, None)) is None:
                break
            cells.update(zip(empty, part.read(empty), strict=True))
        for column, values in cells.items():
            numbers = np.count_nonzero(np.isfinite(values))
            if np.count_nonzero(np.isinf(values)) > _WORDS_PER_NUMBER * numbers:
                self._unused[column] = "of text"
            elif not numbers:
                self._unused[column] = "without values"
            elif self.source.names and not self.source.names[column]:
                self._unused[column] = "without a name"
        self._chosen, self._is_open = [n for n in self._chosen if n not in self._unused], False
        if not self._chosen and not self._categories:
            raise ValueError(" ".join(["it has no column of numbers to fit.", *self.notes]))

    def _check(self, part: Part, cells: dict[int, Floats]) -> None:
        for column in self.numeric:
            self._refuse(part, np.isinf(cells[column]), column, "a finite number")
        for amount in self._amounts:
            if amount is not None:
                self._refuse(part, cells[amount] < 0, amount, "zero or more")
        if (count := self._amounts[1]) is not None:
            self._refuse(part, np.floor(cells[count]) < cells[count], count, "a whole number")

    def _refuse(self, part: Part, bad: Booleans, column: int, needed: str) -> None:
        if cells := np.count_nonzero(bad):
            place, text, hint = part.locate(int(bad.argmax()), column)
            many = f"{'at least ' * (len(self.source.parts) > 1)}{cells:,}"
            others = f" The column has {many} such cells." if cells > 1 else ""
            raise ValueError(
                f"{place}, column {self.header[column]!r} has {text[:60]!r}, which is not "
                f"{needed}.{others} Correct it, empty it to leave the row out, or choose other "
                f"--columns.{hint}"
            )

    def _where_missing(self) -> str:
        gaps = self._gaps.items()
        return ", ".join(f"{count:,} in {self.header[n]!r}" for n, count in gaps if count)


@contextmanager
def open_table(name: str, wanted: Wanted, text: TextOptions) -> Iterator[Reader]:
    """Open a file, or "-" for standard input."""
    with ExitStack() as stack:
        with _explained(name, text):
            reader = Reader(name, stack.enter_context(open_source(name, text)), wanted, text)
        yield reader


@contextmanager
def _explained(name: str, text: TextOptions) -> Iterator[None]:
    subject = "Standard input" if name == "-" else name
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{subject}: it is not {text.encoding} text. Name its encoding, such as "
            "--encoding cp1252, utf-16 or gbk."
        ) from None
    except (duckdb.Error, EOFError, LookupError, gzip.BadGzipFile) as error:
        raise ValueError(f"{subject}: it cannot be read ({str(error).splitlines()[0]}).") from None
    except ValueError as error:
        raise ValueError(f"{subject}: {error}") from None
