"""Columns that a user picks by name or position."""

from collections.abc import Iterable, Sequence
from numbers import Integral

from densitas.core.rows import Columns


def column_positions(chosen: object, dimension: int, columns: Columns, name: str) -> list[int]:
    """The distinct positions that one or more names or positions stand for, in the order given."""
    several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
    positions = []
    for key in chosen if several else [chosen]:  # type: ignore[attr-defined]
        if isinstance(key, str) and columns and key in columns:
            positions.append(columns.index(key))
        elif (
            isinstance(key, Integral)
            and not isinstance(key, bool)
            and -dimension <= int(key) < dimension
        ):
            positions.append(int(key) % dimension)
        else:
            known = f"{list(columns)}, at positions" if columns else "unnamed, at positions"
            raise ValueError(
                f"{name} has {key!r}, but the columns are {known} 0 to {dimension - 1}."
            )
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"{name} must name at least one column, and none twice.")
    return positions


def other_positions(dimension: int, positions: Sequence[int]) -> list[int]:
    """The columns that are not at `positions`, in order."""
    return [axis for axis in range(dimension) if axis not in positions]


def names_at(columns: Columns, positions: Sequence[int]) -> Columns:
    """The names of some columns, if the table has any."""
    return columns and tuple(columns[axis] for axis in positions)
