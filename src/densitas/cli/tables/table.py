"""Rows that have been read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas.cli.tables.parts import Part
from densitas.core.rows import Rows


class Table(NamedTuple):
    """Complete, finite rows, from one part of a file or from all."""

    values: Floats
    names: tuple[str, ...]
    labels: dict[str, Any]  # the columns that were asked for as text
    weights: Floats | None
    counts: Floats | None
    # Each part, and which of its rows these are.
    origins: list[tuple[Part, Booleans]]

    @property
    def rows(self) -> Rows:
        """The values with their names, in a form that every fit accepts."""
        return Rows(self.values, self.names)

    @property
    def amounts(self) -> dict[str, Any]:
        return {"weights": self.weights, "counts": self.counts}

    @property
    def has_mass(self) -> Booleans:
        amounts = [amount > 0 for amount in self.amounts.values() if amount is not None]
        return np.logical_and.reduce([np.ones(len(self.values), bool), *amounts])

    @property
    def used(self) -> Booleans:
        """For each row of the file, or of the part, whether it is here."""
        return np.concatenate([used for _, used in self.origins])

    @property
    def positions(self) -> Integers:
        return np.flatnonzero(self.used)

    def take(self, rows: Any) -> "Table":
        """Some of the rows, which no longer know where they came from."""
        weights, counts = (None if each is None else each[rows] for each in self.amounts.values())
        labels = {name: column[rows] for name, column in self.labels.items()}
        return Table(self.values[rows], self.names, labels, weights, counts, [])

    def place(self, row: int) -> str:
        """Where a row stands in the file, such as "line 7"."""
        for part, used in self.origins:
            if row < len(positions := np.flatnonzero(used)):
                return part.locate(int(positions[row]), 0)[0]
            row -= len(positions)
        raise IndexError(row)


def join(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]

    def joined(arrays: list[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate(arrays)

    return Table(
        joined([table.values for table in tables]),
        tables[0].names,
        {name: joined([table.labels[name] for table in tables]) for name in tables[0].labels},
        joined([table.weights for table in tables]),
        joined([table.counts for table in tables]),
        [origin for table in tables for origin in table.origins],
    )
