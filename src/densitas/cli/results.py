"""Where the commands that give a result for each row send it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from densitas._compute.arrays import Booleans
from densitas.cli.tables import Reader, Table
from densitas.cli.tables.writer import writing_rows
from densitas.cli.terminal import tell


class Lists:
    """In place of a table: a list for each result, with None for a row that was left out."""

    def __init__(self) -> None:
        self.results: dict[str, list[Any]] = {}

    def add(self, results: Mapping[str, Any]) -> None:
        for name, values in results.items():
            self.results.setdefault(name, []).extend(values.tolist())

    def add_beside(
        self, _: Reader, table: Table, results: Mapping[str, Any], only: Booleans | None = None
    ) -> None:
        if only is not None:
            numbered = {"row": table.positions + 1, **results}
            self.add({name: values[only] for name, values in numbered.items()})
            return
        for name, values in results.items():
            spread = np.full(len(table.used), None)
            spread[table.used] = values
            self.add({name: spread})


@contextmanager
def sending_rows(output: Path | None, as_json: bool, result: dict[str, Any]) -> Iterator[Any]:
    """To the file if there is one, else into the JSON `result`, else to standard output."""
    if as_json and output is None:
        yield (lists := Lists())
        result["results"] = lists.results
        return
    with writing_rows(output) as writer:
        yield writer
    if output is not None:
        tell(f"Wrote {output}")
