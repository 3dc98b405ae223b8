"""The arguments that the commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click import IntRange, argument, option

TABLE = "TABLE is a CSV, TSV or Parquet file, or - for standard input."
MODEL = "MODEL is an .npz file that densitas saved."


def _file(*names: str, text: str) -> Any:
    return option(
        *names, type=click.Path(path_type=Path, readable=False), metavar="FILE", help=text
    )


def method(choices: Sequence[str], text: str) -> Any:
    """The first choice is the default."""
    kind = click.Choice(choices, case_sensitive=False)
    return option("--method", "-m", type=kind, default=choices[0], help=text)


def columns(
    text: str = "Names, or positions from 1, with commas between. Default: every numeric column.",
) -> Any:
    return option("--columns", "-c", multiple=True, metavar="NAMES", help=text)


source = argument("source", metavar="TABLE")
model = argument("model", type=click.Path(path_type=Path, readable=False))
weights = option("--weights", metavar="COLUMN", help="Each row's relative weight.")
counts = option("--counts", metavar="COLUMN", help="How many times each row occurred.")
label = option(
    "--label", "-y", required=True, metavar="COLUMN", help="The column that holds each row's class."
)
categories = option(
    "--categories",
    multiple=True,
    metavar="NAMES",
    help="Columns to use as categories, whether text or numbers.",
)
model_output = _file("--output", "-o", text="Save the density to an .npz file.")
rows_output = _file("--output", "-o", text="Write the rows to .csv, .tsv or .parquet.")
save = _file("--save", text="Save the model to an .npz file, for densitas score.")
plot = _file("--plot", text="Draw the density to a .png, .pdf or .svg file.")
folds = option(
    "--folds", type=IntRange(2, 1000), default=5, help="How many parts to hold out in turn."
)
as_json = option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
_TEXT = (
    option("--separator", metavar="CHARACTER", help="Between fields; also tab or space."),
    option("--decimal", metavar="MARK", help="The decimal mark: point or comma."),
    option("--header", type=IntRange(0), metavar="LINE", help="The line of names; 0 for none."),
    option("--encoding", default="utf-8", metavar="NAME", help="Such as utf-16, cp1252 or gbk."),
)


def text(command: Any) -> Any:
    """The fields of `TextOptions`, for reading a text file."""
    for add in reversed(_TEXT):
        command = add(command)
    return command
