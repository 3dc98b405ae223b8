"""How numbers and missing values are spelt in a cell."""

import re
from collections.abc import Collection

from densitas.cli.tables.engine import quoted

# Letter case matters: "Na" is sodium.
MISSING = "|NA|na|N/A|n/a|#N/A|<NA>|NaN|nan|NAN|NULL|null|None|?|-".split("|")  # noqa: SIM905
# A spreadsheet computes text that starts so. It is written behind a quote, and read without it.
FORMULA_START = "[-=+@＝＋－＠]"
GUARDED = f"^'({FORMULA_START})"
# DuckDB's cast would read 2020_01 as 202001, and +-3 as -3.
MISREAD = ("_", "+-")
_SPACES = " \t\u00a0\u202f"


def _grouping(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'} '’\u00a0\u202f]"


def _pattern(decimal: str) -> str:
    """A regular expression that Python and DuckDB read alike."""
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({_grouping(decimal)}[0-9]{{3}})+)"
    return f"[-+−]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+−]?[0-9]+)?"


_WITH_POINT, _WITH_COMMA = (re.compile(_pattern(mark)).fullmatch for mark in ".,")


def is_number(cell: str) -> bool:
    return bool(_WITH_POINT(cell) or _WITH_COMMA(cell))


def find_decimal_marks(columns: list[list[tuple[int, str]]], separator: str) -> list[str | None]:
    """Each column's mark, from its cells and their lines, or None if nothing shows it.

    1,234 shows neither mark. A column of such cells follows the other columns.
    """
    leads = [
        sum(bool(_WITH_POINT(cell)) - bool(_WITH_COMMA(cell)) for _, cell in column)
        for column in columns
    ]
    if any(leads):
        return ["." if (lead or sum(leads)) >= 0 else "," for lead in leads]
    marked = [pair for column in columns for pair in column if set(pair[1]) & set(".,")]
    doubtful = [(line, cell) for line, cell in marked if is_number(cell)]
    # Semicolons separate fields where the decimal mark is a comma.
    usual = "," if separator == ";" else "."
    for line, cell in doubtful:
        if usual not in cell:
            raise ValueError(
                f"line {line} has {cell!r}, whose mark may start decimals or group thousands. "
                "Pass --decimal point or --decimal comma."
            )
    return [usual if doubtful else None] * len(columns)


def number_sql(
    cell: str, decimal: str | None, misread: Collection[str] = MISREAD, is_wordy: bool = True
) -> str:
    """SQL for the number in a text cell: NaN if it is missing, infinity if it is anything else.

    Digits may be grouped only where the decimal mark is known. `misread` may leave out those of
    `MISREAD` that no cell holds. `is_wordy`, whether words are likely, changes only the speed.
    """
    trimmed = f"trim({cell}, {quoted(_SPACES)})"
    plain = f"replace({cell}, ',', '.')" if decimal == "," else cell
    is_odd = _holds(cell, [*misread, *["."] * (decimal == ",")])
    is_missing = f"{cell} IS NULL OR {trimmed} IN ({', '.join(map(quoted, MISSING))})"
    # A cast that fails is slow, and no number or missing value starts with these letters.
    is_word = f"{cell} >= 'A' AND {cell} < '~' AND NOT ({cell} ^@ 'N' OR {cell} ^@ 'n')"
    respelt = _respelt(trimmed, decimal)
    return f"""coalesce(
        CASE WHEN {is_word if is_wordy else "false"} THEN 'inf'::DOUBLE
            WHEN NOT {is_odd} THEN try_cast({plain} AS DOUBLE) END,
        CASE WHEN {is_missing} THEN 'nan'::DOUBLE
            WHEN NOT {_holds(respelt, MISREAD)} THEN try_cast({respelt} AS DOUBLE) END,
        'inf'::DOUBLE)"""


def _holds(cell: str, texts: Collection[str]) -> str:
    return f"({' OR '.join(f'contains({cell}, {quoted(text)})' for text in texts) or 'false'})"


def plain_number_sql(cell: str, decimal: str | None) -> str:
    """SQL for a number's own digits, with a point and without grouping. NULL if it is none."""
    respelt = _respelt(f"trim({cell}, {quoted(_SPACES)})", decimal)
    has_point = f"contains({cell}, '.')" if decimal == "," else "false"
    return f"""CASE WHEN NOT {has_point} AND isfinite(try_cast({cell} AS DOUBLE)) THEN trim({cell})
        WHEN isfinite(try_cast({respelt} AS DOUBLE)) THEN {respelt} END"""


def label_sql(cell: str) -> str:
    """SQL for a label, which is empty if it is missing. "None" and "-" name real classes."""
    label = f"nfc_normalize(trim(replace({cell}, '\u00a0', ' '), {quoted(_SPACES)}))"
    label = rf"regexp_replace({label}, {quoted(GUARDED)}, '\1')"
    missing = ", ".join(quoted(text) for text in MISSING if text not in ("None", "-"))
    # Most labels are ASCII with nothing to trim, and need none of the slow functions.
    is_tidy = f"strlen({cell}) = length({cell}) AND {cell} >= '(' AND right({cell}, 1) >= '!'"
    return f"""CASE WHEN {is_tidy} AND {cell} NOT IN ({missing}) THEN {cell}
        WHEN {label} NOT IN ({missing}) THEN {label} ELSE '' END"""


def _respelt(trimmed: str, decimal: str | None) -> str:
    if decimal is not None:
        ungrouped = f"regexp_replace({trimmed}, {quoted(_grouping(decimal))}, '', 'g')"
        is_valid = f"regexp_full_match({trimmed}, {quoted(_pattern(decimal))})"
        trimmed = f"CASE WHEN {is_valid} THEN replace({ungrouped}, ',', '.') END"
    return f"replace({trimmed}, '−', '-')"
