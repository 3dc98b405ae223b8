"""Results go to standard output and messages to standard error, users' text as plain text."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

Progress = Callable[[float, float], object]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@cache
def _console(*, stderr: bool) -> Any:
    """One for each stream, so that a message appears above a bar that is showing."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _write(text: str, style: str | None = None, *, stderr: bool = False) -> None:
    """Rich is slow to import, so it is kept for terminals."""
    stream = sys.stderr if stderr else sys.stdout
    if style and stream.isatty():
        _console(stderr=stderr).print(text, style=style, end="")
    else:
        print(text, end="", file=stream, flush=True)


def printable(text: str) -> str:
    """`text` with the characters that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def tell(*messages: str, style: str | None = None) -> None:
    for message in messages:
        _write(printable(message) + "\n", style, stderr=True)


@contextmanager
def working(activity: str) -> Iterator[Progress]:
    """Show a bar while the block runs, if a person is watching. It pulses until told a share."""
    if not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    from rich import progress

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        activity, *columns, console=_console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def share_of(progress: Progress, step: int, steps: int) -> Progress:
    """The progress of one step of several, as part of the whole."""
    return lambda done, total: progress(step + done / total, steps)


def print_facts(facts: Mapping[str, str | list[str]]) -> None:
    """Print each label with its line or lines beside it."""
    width = max(map(len, facts)) + 2
    for label, lines in facts.items():
        for position, line in enumerate([lines] if isinstance(lines, str) else lines):
            _write(("" if position else label).ljust(width), "bold")
            _write(printable(line) + "\n")


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """A table's lines, with the first column to the left and the others to the right."""
    from rich.cells import cell_len

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        others = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *others]).rstrip())
    return lines


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(_as_json(result), allow_nan=False, default=str), flush=True)


def _as_json(value: Any) -> Any:
    """JSON has no infinities, so they are spelt as the text that its readers convert."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if value != value else json.dumps(value)
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return _as_json(value.tolist()) if hasattr(value, "tolist") else value
