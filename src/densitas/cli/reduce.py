"""`densitas reduce`."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from densitas.cli import options
from densitas.cli.outputs import TABLES, Output, check_outputs
from densitas.cli.terminal import print_json, tell, working


class Reduction(StrEnum):
    CONDENSE = "condense"
    EDIT = "edit"
    BOTH = "both"


def reduce(
    source: options.Source,
    label: options.Label,
    method: Annotated[
        Reduction,
        Option(
            "--method",
            "-m",
            case_sensitive=False,
            help="condense drops redundant rows, edit drops noisy ones, and both edits first.",
        ),
    ] = Reduction.CONDENSE,
    columns: options.Columns = None,
    k: Annotated[
        int, Option("--neighbors", "-k", min=1, help="How many vote on each row in editing.")
    ] = 3,
    metric: Annotated[
        str, Option(metavar="NAME", help="Such as euclidean, manhattan or standardized.")
    ] = "euclidean",
    output: options.RowsOutput = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Keep the rows of a labelled table that a nearest-neighbour classifier needs."""
    import numpy as np

    import densitas as ds
    from densitas.cli.methods import read_whole
    from densitas.cli.results import sending_rows
    from densitas.cli.tables import TextOptions, Wanted, open_table

    check_outputs([source], Output("--output", output, TABLES))
    wanted = Wanted(columns or (), label=label)
    with open_table(source, wanted, TextOptions(separator, decimal, header, encoding)) as reader:
        with working("Reducing") as progress:
            table = read_whole(reader)
            (labels,), rows = table.labels.values(), table.values
            kept: Any = np.arange(len(rows))
            if method != Reduction.CONDENSE:
                kept = ds.edit(rows, labels, k=k, metric=metric, progress=progress)
                if not len(kept):
                    raise ValueError("Editing drops every row: none agrees with its neighbours.")
            if method != Reduction.EDIT:
                kept = kept[ds.condense(rows[kept], labels[kept], metric=metric, progress=progress)]
        result = {"method": method, "columns": table.names, "rows_kept": len(kept)} | reader.account
        with sending_rows(output, as_json, result) as writer:
            writer.add_beside(reader, table, {}, np.bincount(kept, minlength=len(rows)) > 0)
    tell(f"Kept {len(kept):,} of {len(rows):,} rows.")
    if as_json:
        print_json(result)
