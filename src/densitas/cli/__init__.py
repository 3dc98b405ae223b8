"""The `densitas` command."""

import sys
from importlib.util import find_spec

_EXTRA = ("duckdb", "matplotlib", "rich", "typer")


def main() -> None:
    """Run the command line, or say in one line what it lacks."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        sys.exit(
            f"The densitas command needs {', '.join(missing)}. "
            'In the project\'s folder, run: pip install ".[cli]"'
        )
    from densitas.cli.app import run

    run()
