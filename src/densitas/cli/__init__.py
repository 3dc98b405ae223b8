"""The `densitas` command."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib.util import find_spec

_EXTRA = ("click", "duckdb", "matplotlib", "rich")


def main() -> None:
    """Run the command line as the whole of a process.

    A short run would spend a fifth of its time searching the imported modules for garbage, and
    then taking them apart.
    """
    gc.set_threshold(500_000)
    codes: list[int] = []
    atexit.register(_leave, codes)  # The first to be registered is the last to run.
    codes.append(run())
    sys.exit(codes[0])


def run() -> int:
    """Run the command in `sys.argv` and give its exit code, or say in one line what it lacks."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        advice = 'In the project\'s folder, run: pip install ".[cli]"'
        print(f"The densitas command needs {', '.join(missing)}. {advice}", file=sys.stderr)
        return 1
    from densitas.cli.app import run_command

    return run_command()


def _leave(codes: list[int]) -> None:
    """If output cannot be flushed, Python's own ending is left to report it."""
    with suppress(OSError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if codes:
            os._exit(codes[0])
