"""DuckDB, confined to the files that it is given."""

from pathlib import Path
from typing import Any

import duckdb


def connect(*paths: Path) -> Any:
    """A connection that can open `paths` and nothing else, and never loads an extension."""
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    connection.execute(
        f"SET allowed_paths = [{', '.join(map(quoted, paths))}]; SET temp_directory = '';"
        "SET enable_external_access = false; SET enable_progress_bar = false;"
        # Sharing subexpressions would do for every cell the work meant for the irregular ones.
        "SET disabled_optimizers = 'common_subexpressions';"
        "SET lock_configuration = true"
    )
    return connection


def quoted(text: object) -> str:
    """An SQL string. Binding a parameter instead would make DuckDB import pandas."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
