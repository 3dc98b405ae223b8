"""Results go to standard output and messages to standard error, users' text as plain text."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _printable(text: str) -> str:
    """`text` with the characters that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def tell(message: str, style: str | None = None) -> None:
    _console(stderr=True).print(_printable(message), style=style)


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Show a spinner while the block runs, if a person is watching."""
    if sys.stderr.isatty():
        with _console(stderr=True).status(activity):
            yield
    else:
        yield


def print_facts(facts: Mapping[str, str | list[str]]) -> None:
    """Print each label with its line or lines beside it."""
    console, width = _console(stderr=False), max(map(len, facts)) + 2
    for label, lines in facts.items():
        for position, line in enumerate([lines] if isinstance(lines, str) else lines):
            console.print(("" if position else label).ljust(width), style="bold", end="")
            console.print(_printable(line))


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)
