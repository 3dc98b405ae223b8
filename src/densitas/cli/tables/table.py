"""Which columns and rows of a file are used, and an account of those that are not."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas.cli.tables.layout import TextOptions
from densitas.cli.tables.names import distinct_names, find_column, find_columns, list_names
from densitas.cli.tables.sources import Source, open_source
from densitas.core.rows import Rows

# A column with fewer words than this for each number is taken for numbers with mistakes in them.
_WORDS_PER_NUMBER = 4
_TOTAL = re.compile(r"\b(totale?s?|sum|summe|gesamt|somme|suma)\b|合计|总计|合計", re.IGNORECASE)


class Table(NamedTuple):
    """Complete, finite rows. `notes` are sentences on whatever was skipped or assumed."""

    values: Floats
    names: tuple[str, ...]
    weights: Floats | None
    counts: Floats | None
    rows_left_out: int
    columns_left_out: tuple[str, ...]
    notes: list[str]

    @property
    def rows(self) -> Rows:
        """The values with their names, in a form that every fit accepts."""
        return Rows(self.values, self.names)


def read_table(
    name: str,
    columns: Sequence[str] = (),
    weights: str | None = None,
    counts: str | None = None,
    text: TextOptions | None = None,
) -> Table:
    """Read `columns`, by default every numeric one, from a file or from "-", standard input."""
    try:
        with open_source(name, text or TextOptions()) as source:
            return _read(source, columns, weights, counts)
    except ValueError as error:
        raise ValueError(f"{'Standard input' if name == '-' else name}: {error}") from None


def _read(source: Source, typed: Sequence[str], weights: str | None, counts: str | None) -> Table:
    names = distinct_names(source.names or [""] * source.width)
    weight, count = (
        None if text is None else find_column(text, names) for text in (weights, counts)
    )
    amounts = [column for column in (weight, count) if column is not None]
    chosen = find_columns(typed, names) or [n for n in range(len(names)) if n not in amounts]
    wanted = sorted({*chosen, *amounts})
    cells = dict(zip(wanted, source.numbers(wanted), strict=True))
    if not len(cells[wanted[0]]):
        raise ValueError("it has no rows below its header.")
    notes = list(source.notes())
    if _TOTAL.search(source.last_row()) and any(map(_ends_in_its_sum, cells.values())):
        cells = {column: values[:-1] for column, values in cells.items()}
        notes.append("Left out the last row, which holds totals.")

    unused = {} if typed else _unusable_columns(source, chosen, cells)
    for reason in dict.fromkeys(unused.values()):
        found = [names[column] for column in unused if unused[column] == reason]
        notes.append(f"Left out {_some(len(found), 'column')} {reason}: {list_names(found)}.")
    chosen = [column for column in chosen if column not in unused]
    if not chosen:
        raise ValueError(" ".join(["it has no column of numbers to fit.", *notes]))
    cells = {column: cells[column] for column in (*chosen, *amounts)}

    for column, values in cells.items():
        _refuse(source, np.isinf(values), column, names, "a finite number")
    for column in amounts:
        _refuse(source, cells[column] < 0, column, names, "zero or more")
    if count is not None:
        _refuse(source, np.floor(cells[count]) < cells[count], count, names, "a whole number")
    cells, left_out = _complete_rows(cells, names, notes)
    return Table(
        np.stack([cells[column] for column in chosen], axis=1),
        tuple(names[column] for column in chosen),
        None if weight is None else cells[weight],
        None if count is None else cells[count],
        left_out,
        tuple(names[column] for column in unused),
        notes,
    )


def _ends_in_its_sum(values: Floats) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    return (
        len(above) > 1 and values[-1] != 0 and math.isclose(above.sum(), values[-1], rel_tol=1e-3)
    )


def _unusable_columns(
    source: Source, chosen: list[int], cells: dict[int, Floats]
) -> dict[int, str]:
    """Columns that were not asked for and hold no data, each with the reason."""
    reasons = {}
    for column in chosen:
        numbers = np.count_nonzero(np.isfinite(cells[column]))
        if np.count_nonzero(np.isinf(cells[column])) > _WORDS_PER_NUMBER * numbers:
            reasons[column] = "of text"
        elif not numbers:
            reasons[column] = "without values"
        elif source.names and not source.names[column]:
            reasons[column] = "without a name"
    return reasons


def _refuse(source: Source, bad: Booleans, column: int, names: list[str], needed: str) -> None:
    if cells := np.count_nonzero(bad):
        place, text, hint = source.locate(int(bad.argmax()), column)
        others = f" The column has {cells:,} such cells." if cells > 1 else ""
        raise ValueError(
            f"{place}, column {names[column]!r} has {text[:60]!r}, which is not {needed}.{others} "
            f"Correct it, empty it to leave the row out, or choose other --columns.{hint}"
        )


def _complete_rows(
    cells: dict[int, Floats], names: list[str], notes: list[str]
) -> tuple[dict[int, Floats], int]:
    gaps = {column: np.isnan(values) for column, values in cells.items()}
    incomplete = np.logical_or.reduce(list(gaps.values()))
    left_out = int(np.count_nonzero(incomplete))
    if not left_out:
        return cells, 0
    where = ", ".join(f"{gap.sum():,} in {names[n]!r}" for n, gap in gaps.items() if gap.any())
    if left_out == len(incomplete):
        raise ValueError(f"every row has a missing value ({where}). Choose other --columns.")
    notes.append(f"Left out {left_out:,} of {len(incomplete):,} rows for missing values ({where}).")
    return {column: values[~incomplete] for column, values in cells.items()}, left_out


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
