"""The list of commands, and how any of them ends. Nothing here may import NumPy."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from densitas import __version__
from densitas.cli.classify import classify
from densitas.cli.compare import compare
from densitas.cli.fit import fit
from densitas.cli.outliers import outliers
from densitas.cli.reduce import reduce
from densitas.cli.sample import sample
from densitas.cli.score import score
from densitas.cli.terminal import tell

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in fit, score, sample, compare, classify, outliers, reduce:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"densitas {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print and exit."),
    ] = False,
) -> None:
    """Estimate probability densities from tables."""


def run() -> None:
    """Exit with 0, or with 1 for a failure, 2 for a misused option and 130 for Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_: tell(f"Warning: {message}")
    # A short run would spend a fifth of its time searching the imported modules for garbage.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="densitas")
    except Exception as error:
        if type(error) is RuntimeError and str(error) == "Query interrupted":  # Ctrl-C in DuckDB
            sys.exit(130)
        tell(f"Error: {_explain(error)}", style="red")
        sys.exit(1)
    finally:
        gc.set_threshold(*thresholds)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | TypeError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}"
