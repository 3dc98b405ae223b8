"""Column names: as the file has them, and as users type them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from densitas.cli.tables.numbers import GUARDED

_MOST_LISTED = 12


def distinct_names(header: Sequence[str]) -> list[str]:
    """A different, non-empty name for every column."""
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in header]
    names = [re.sub(GUARDED, r"\1", name) for name in names]
    uses = Counter(names)
    return [
        f"column {number}" if not name else name if uses[name] == 1 else f"{name} (column {number})"
        for number, name in enumerate(names, 1)
    ]


def find_column(typed: str, names: list[str]) -> int:
    """The position of the column that `typed` names: exactly, in any case, or by its number."""
    matches = _matches(typed, names)
    if len(matches) == 1:
        return matches[0]
    if matches:
        found = list_names([names[match] for match in matches])
        raise ValueError(f"{typed!r} could be any of {found}. Type the name exactly.")
    raise ValueError(f"it has no column {typed!r}. Its columns are {list_names(names)}.")


def find_columns(typed: Sequence[str], names: list[str], by_name: bool = False) -> list[int]:
    """Positions for lists such as "a,b". A name that holds a comma is taken whole."""
    known = set(map(_folded, names))
    if by_name and (missing := [text for text in typed if _folded(text) not in known]):
        raise ValueError(
            f"it lacks the model's {list_names(missing)}. Its columns are {list_names(names)}. "
            "Pass --columns to say which stand for the model's."
        )
    parts = [
        part for text in typed for part in ([text] if _matches(text, names) else text.split(","))
    ]
    positions = [find_column(part, names) for part in parts]
    if repeated := [position for position, uses in Counter(positions).items() if uses > 1]:
        raise ValueError(f"--columns names {names[repeated[0]]!r} twice.")
    return positions


def list_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(repr(name[:60]) for name in names[:_MOST_LISTED]) + more


def look_alikes(labels: Iterable[str]) -> list[str]:
    """The first labels that differ only in case, width, spacing or a full stop. a and A do not."""
    groups = defaultdict(list)
    for label in sorted(labels):
        groups[_folded(label).rstrip(".")].append(label)
    return next((group for key, group in groups.items() if len(group) > 1 and len(key) > 1), [])


def _matches(typed: str, names: list[str]) -> list[int]:
    if typed in names:
        return [names.index(typed)]
    wanted = _folded(typed)
    matches = [position for position, name in enumerate(names) if _folded(name) == wanted]
    if not matches and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return [int(wanted) - 1]
    return matches


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
