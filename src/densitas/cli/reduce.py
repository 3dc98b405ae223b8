"""`densitas reduce`."""

from pathlib import Path
from typing import Any

from click import IntRange, command, option

from densitas.cli import options
from densitas.cli.outputs import TABLES, Output, check_outputs
from densitas.cli.terminal import print_json, tell, working


@command(epilog=options.TABLE)
@options.source
@options.label
@options.method(
    ["condense", "edit", "both"],
    "condense drops redundant rows, edit drops noisy ones, and both edits first.",
)
@options.columns()
@option(
    "--neighbors", "-k", "k", type=IntRange(1), default=3, help="How many vote on a row in editing."
)
@option("--metric", default="euclidean", metavar="NAME", help="Such as manhattan or standardized.")
@options.rows_output
@options.as_json
@options.text
def reduce(
    source: str,
    label: str,
    method: str,
    columns: tuple[str, ...],
    k: int,
    metric: str,
    output: Path | None,
    as_json: bool,
    **text: Any,
) -> None:
    """Keep the rows of a labelled table that a nearest-neighbour classifier needs."""
    import numpy as np

    import densitas as ds
    from densitas.cli.methods import read_whole
    from densitas.cli.results import sending_rows
    from densitas.cli.tables import TextOptions, Wanted, open_table

    check_outputs([source], Output("--output", output, TABLES))
    wanted = Wanted(columns, label=label)
    with open_table(source, wanted, TextOptions(**text)) as reader:
        with working("Reducing") as progress:
            table = read_whole(reader)
            (labels,), rows = table.labels.values(), table.values
            kept: Any = np.arange(len(rows))
            if method != "condense":
                kept = ds.edit(rows, labels, k=k, metric=metric, progress=progress)
                if not len(kept):
                    raise ValueError("Editing drops every row: none agrees with its neighbours.")
            if method != "edit":
                kept = kept[ds.condense(rows[kept], labels[kept], metric=metric, progress=progress)]
        result = {"method": method, "columns": table.names, "rows_kept": len(kept)} | reader.account
        with sending_rows(output, as_json, result) as writer:
            writer.add_beside(reader, table, {}, np.bincount(kept, minlength=len(rows)) > 0)
    tell(f"Kept {len(kept):,} of {len(rows):,} rows.")
    if as_json:
        print_json(result)
