"""The arguments that every command on a table shares."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_READING = "Reading a text file"

Source = Annotated[
    str, Argument(metavar="TABLE", help="A CSV, TSV or Parquet file, or - for standard input.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--columns",
        "-c",
        metavar="NAMES",
        help="Names, or positions from 1, with commas between. Default: every numeric column.",
    ),
]
Weights = Annotated[
    str | None, Option("--weights", metavar="COLUMN", help="Each row's relative weight.")
]
Counts = Annotated[
    str | None, Option("--counts", metavar="COLUMN", help="How many times each row occurred.")
]
Label = Annotated[
    str, Option("--label", "-y", metavar="COLUMN", help="The column that holds each row's class.")
]
Categories = Annotated[
    list[str] | None,
    Option(metavar="NAMES", help="Columns to use as categories, whether text or numbers."),
]
Bounds = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]LOW:HIGH", help="Where the values lie, such as 0:1 or age=0:"),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="An .npz file that densitas saved.")]
ModelOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Save the density to an .npz file.")
]
Save = Annotated[
    Path | None, Option(metavar="FILE", help="Save the model to an .npz file, for densitas score.")
]
RowsOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write the rows to .csv, .tsv or .parquet."),
]
Plot = Annotated[
    Path | None, Option(metavar="FILE", help="Draw the density to a .png, .pdf or .svg file.")
]
Folds = Annotated[int, Option(min=2, max=1000, help="How many parts to hold out in turn.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Separator = Annotated[
    str | None,
    Option(
        metavar="CHARACTER", help="Between fields; also tab or space.", rich_help_panel=_READING
    ),
]
Decimal = Annotated[
    str | None,
    Option(metavar="MARK", help="The decimal mark: point or comma.", rich_help_panel=_READING),
]
Header = Annotated[
    int | None,
    Option(
        metavar="LINE",
        min=0,
        help="The line of column names; 0 for none.",
        rich_help_panel=_READING,
    ),
]
Encoding = Annotated[
    str,
    Option(metavar="NAME", help="Such as utf-16, cp1252 or gbk.", rich_help_panel=_READING),
]
