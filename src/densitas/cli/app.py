"""The list of commands, and how any of them ends. Nothing here may import NumPy."""

import io
import sys
import warnings

import click

from densitas import __version__
from densitas.cli.classify import classify
from densitas.cli.compare import compare
from densitas.cli.fit import fit
from densitas.cli.outliers import outliers
from densitas.cli.reduce import reduce
from densitas.cli.sample import sample
from densitas.cli.score import score
from densitas.cli.terminal import tell


@click.group(
    context_settings={"show_default": True, "max_content_width": 100},
)
@click.version_option(__version__, message="densitas %(version)s")
def app() -> None:
    """Estimate probability densities from tables."""


for command in fit, score, sample, compare, classify, outliers, reduce:
    command.short_help = command.help  # Or the list of commands would cut it short.
    app.add_command(command)


def run_command() -> int:
    """The exit code: 0, or 1 for a failure, 2 for a misused option and 130 for Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_: tell(f"Warning: {message}")
    try:
        return app(prog_name="densitas", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except Exception as error:
        is_from_duckdb = type(error) is RuntimeError and str(error) == "Query interrupted"
        if is_from_duckdb or isinstance(error.__cause__, KeyboardInterrupt):
            return 130
        tell(f"Error: {_explain(error)}", style="red")
        return 1


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | TypeError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}"
