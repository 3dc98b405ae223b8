"""`densitas outliers`."""

from typing import Annotated

from typer import BadParameter, Option

from densitas.cli import options
from densitas.cli.outputs import MODELS, TABLES, Output, check_outputs, write_model
from densitas.cli.terminal import print_json, tell, working


def outliers(
    source: options.Source,
    rate: Annotated[
        float, Option(help="The share of ordinary rows that may be flagged by chance.")
    ] = 0.01,
    columns: options.Columns = None,
    categories: options.Categories = None,
    counts: options.Counts = None,
    every_row: Annotated[bool, Option("--all", help="List the ordinary rows too.")] = False,
    output: options.RowsOutput = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """List the rows that are improbable given the others, each with a p-value."""
    import numpy as np

    import densitas as ds
    from densitas.cli.methods import read_whole
    from densitas.cli.results import sending_rows
    from densitas.cli.scoring import as_columns, outlier_answers
    from densitas.cli.tables import TextOptions, Wanted, open_table

    if not 0 < rate < 1:
        raise BadParameter("must be between 0 and 1, such as 0.01", param_hint="--rate")
    check_outputs([source], Output("--output", output, TABLES), Output("--save", save, MODELS))
    wanted = Wanted(columns or (), counts=counts, categories=categories or (), keep_gaps=True)
    with open_table(source, wanted, TextOptions(separator, decimal, header, encoding)) as reader:
        with working("Fitting") as progress:
            table = read_whole(reader)
            rows, detector = as_columns(table), ds.DensityOutlierDetector(false_alarm_rate=rate)
            detector.fit(rows, sample_weight=table.counts, progress=progress)
        with working("Scoring") as progress:
            answers = outlier_answers(detector, rows, progress=progress)
        flagged = int(np.count_nonzero(answers["outlier"]))
        result = {"columns": list(rows), "rate": rate, "outliers": flagged} | reader.account
        with sending_rows(output, as_json, result) as writer:
            write_model(detector, save)
            only = None if every_row else answers["outlier"]
            writer.add_beside(reader, table, {"row": table.positions + 1, **answers}, only)
    tell(
        f"Flagged {flagged:,} of {reader.rows:,} rows. "
        f"By chance alone, expect up to about {rate * reader.rows:,.0f}."
    )
    if as_json:
        print_json(result)
