"""The types in which Parquet output holds the numbers of a text file."""

import numpy as np

from densitas.cli.tables.parts import Part, TextPart
from densitas.cli.tables.reader import Reader

# Each holds every whole number that is smaller than its limit.
_LIMITS = {"DOUBLE": 2.0**53, "BIGINT": 2.0**63, "DECIMAL(38, 0)": 1e38, "VARCHAR": np.inf}


def exact_kinds(reader: Reader) -> list[str]:
    """DOUBLE for each column, unless it is of whole numbers that this would round.

    All the parts are looked at, since their rows must go into one file.
    """
    parts: list[Part] = [part for part in reader.source.parts if isinstance(part, TextPart)]
    largest = np.zeros(len(reader.header))
    for part in parts if reader.numeric else ():
        with reader.explaining():
            found = part.read(reader.numeric)
        for column, values in zip(reader.numeric, found, strict=True):
            largest[column] = np.abs(values).max(initial=largest[column], where=np.isfinite(values))
    kinds = [next(kind for kind, limit in _LIMITS.items() if size < limit) for size in largest]
    return [
        kind if kind != "DOUBLE" and all(_is_whole(part, column) for part in parts) else "DOUBLE"
        for column, kind in enumerate(kinds)
    ]


def _is_whole(part: Part, column: int) -> bool:
    """By its spelling: 1e20 is a float, and 7.0 is whole."""
    cell = part.copy_sql(column, True, "VARCHAR")
    is_whole = f"regexp_full_match({cell}, '[-+]?[0-9]+([.]0*)?')"
    return bool(part.select([f"coalesce(bool_and({is_whole}), true)"])[0][0])
