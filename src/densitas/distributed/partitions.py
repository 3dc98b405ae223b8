"""Running one task on every partition of a table, with errors that name the table's own rows."""

import math
import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.masses import read_amounts
from densitas.core.rows import Columns, read_numbers
from densitas.distributed.graphs import Lazy, Merge, calls, compute, fold, run, share
from densitas.distributed.layout import lay_out, no_rows, varies_by_row

# How the library's errors name a row. Quoted text is the user's, and is passed over.
_ROW = re.compile(r"""'[^']*'|"[^"]*"|(?<=\b[Rr]ow )(\d+)( \(of those)?""")
_POSSESSIVE = re.compile(r"(?<=\w)'(?=s\b)")


class Part(NamedTuple):
    """What a task gets: one partition, and the arguments that go with its rows."""

    number: int
    rows: Data
    options: dict[str, Data]


Task = Callable[[Part], Any]


class Partitions:
    """A Dask collection's rows. Each option is None, one value, or one for each row."""

    def __init__(self, data: Data, name: str = "X", **options: Data) -> None:
        beside = {option: value for option, value in options.items() if varies_by_row(value)}
        for option in {"weights", "counts"} - beside.keys():
            if options.get(option) is not None:
                raise ValueError(f"{option} must have one number for each row, not one for all.")
        self.name, self._empty = name, no_rows(data, name)
        self._parts, self.lengths, names = lay_out(data, name, beside)
        self._reader = _Reader(names, {k: v for k, v in options.items() if k not in beside})

    def __len__(self) -> int:
        return len(self._parts)

    def heading(self) -> tuple[int, Columns]:
        """The number of columns of a table of numbers, and their names."""
        values, columns = read_numbers(self._empty, self.name)
        if values.ndim > 2 or 0 in values.shape[1:]:
            raise ValueError(
                f"{self.name} must be a table with one point in each row, but each of its rows "
                f"has shape {values.shape[1:]}."
            )
        return math.prod(values.shape[1:]), columns

    def map(self, task: Task) -> list[Lazy]:
        """Each partition's result. It is None, and the task is not run, where no row has mass."""
        shared = share(partial(self._reader.run, task))
        starts = [*accumulate(self.lengths, initial=0)] if self.lengths else [None] * len(self)
        return calls(run, ((shared, part, n, starts[n]) for n, part in enumerate(self._parts)))

    def gather(self, task: Task) -> list[Any]:
        """Each partition's result, now. They must be small."""
        return self._compute(task, self.map(task))

    def reduce(self, task: Task, merge: Merge) -> Any:
        """All the results merged, now."""
        return self._compute(task, [fold(self.map(task), merge)])[0]

    def nothing_to_fit(self) -> ValueError:
        has_masses = {"weights", "counts"} & set(self._reader.beside)
        reason = ", or every row has a weight or a count of zero" if has_masses else ""
        return ValueError(f"{self.name} is empty{reason}. Pass at least one row.")

    def _compute(self, task: Task, results: list[Lazy]) -> list[Any]:
        try:
            return compute(results)
        except (TypeError, ValueError) as error:
            if (failure := getattr(error, "failure", None)) is None:
                raise
        # Partitions run in any order, so an earlier one may hold an earlier bad row.
        trial, start = share(partial(self._reader.attempt, task)), 0
        earlier = calls(run, ((trial, self._parts[n], n) for n in range(failure.number)))
        for rows, found in compute(earlier):
            if found is not None:
                failure = found
                break
            start += rows
        raise failure.as_error(start)


class _Failure(NamedTuple):
    """An error about a row, counted from the start of its partition."""

    kind: type[Exception]
    before: str
    row: int
    after: str
    number: int
    counts_every_row: bool

    def as_error(self, start: int | None) -> Exception:
        if start is not None and self.counts_every_row:
            return self.kind(f"{self.before}{start + self.row}{self.after}")
        return self.kind(f"{self.before}{self.row} of partition {self.number}{self.after}")


class _Reader(NamedTuple):
    beside: list[str]
    fixed: dict[str, Data]

    def run(self, task: Task, values: list[Any], number: int, start: int | None) -> Any:
        rows, *others = values
        for name, other in zip(self.beside, others, strict=True):
            if len(other) != len(rows):
                raise ValueError(
                    f"Partition {number} has {len(rows)} rows but {len(other)} of {name}. Take "
                    f"both from one collection, or pass {name} as an array of known chunk sizes."
                )
        part = Part(number, rows, self.fixed | dict(zip(self.beside, others, strict=True)))
        try:
            return task(part) if len(rows) and _has_mass(part) else None
        except (TypeError, ValueError) as error:
            if (failure := _find_row(error, number)) is None:
                raise
        located = failure.as_error(start)
        located.failure = failure  # type: ignore[attr-defined]
        raise located

    def attempt(self, task: Task, values: list[Any], number: int) -> tuple[int, _Failure | None]:
        try:
            self.run(task, values, number, None)
        except (TypeError, ValueError) as error:
            if not hasattr(error, "failure"):
                raise
            return 0, error.failure
        return len(values[0]), None


def _find_row(error: Exception, number: int) -> _Failure | None:
    text = str(error)
    matches = _ROW.finditer(_POSSESSIVE.sub("_", text))
    if (found := next((match for match in matches if match[1]), None)) is None:
        return None
    kind = TypeError if isinstance(error, TypeError) else ValueError
    before, after = text[: found.start(1)], text[found.end(1) :]
    return _Failure(kind, before, int(found[1]), after, number, not found[2])


def _has_mass(part: Part) -> bool:
    """In memory, rows that all lack mass are an error. Here other partitions may have some."""
    given = {
        name: read_numbers(part.options[name], name).values.reshape(-1)
        for name in ("weights", "counts")
        if part.options.get(name) is not None
    }
    if all(amounts[0] for amounts in given.values()):
        return True
    # The added 1 lets the check pass amounts that are all zero.
    rows = len(part.rows) + 1
    checked = [read_amounts(np.append(each, 1), name, rows)[:-1] for name, each in given.items()]
    return bool(np.all(checked, axis=0).any())
