"""`densitas score`."""

from pathlib import Path
from typing import Any

from click import command

from densitas.cli import options
from densitas.cli.outputs import TABLES, Output, check_outputs
from densitas.cli.terminal import print_json, share_of, tell, working


@command(epilog=f"{options.MODEL} {options.TABLE}")
@options.model
@options.source
@options.columns("Those that stand for the model's, in its order. Default: the same names.")
@options.rows_output
@options.as_json
@options.text
def score(
    model: Path,
    source: str,
    columns: tuple[str, ...],
    output: Path | None,
    as_json: bool,
    **text: Any,
) -> None:
    """Add a saved model's answer to each row: a log density, a class, or an outlier's p-value."""
    import densitas as ds
    from densitas.cli.tables import TextOptions

    check_outputs([model, source], Output("--output", output, TABLES))
    result = score_table(
        ds.load(model), source, list(columns), TextOptions(**text), output, as_json
    )
    if as_json:
        print_json(result)


def score_table(
    model: Any, source: str, columns: list[str], text: Any, output: Path | None, as_json: bool
) -> dict[str, Any]:
    """Part by part, so that the table may be of any length."""
    from densitas._compute.progress import reporting
    from densitas.cli.results import sending_rows
    from densitas.cli.scoring import Scorer
    from densitas.cli.tables import open_table

    scorer, result, total = Scorer(model, columns), dict[str, Any](), 0.0
    with (
        open_table(source, scorer.wanted, text) as reader,
        sending_rows(output, as_json, result) as writer,
    ):
        parts = len(reader.source.parts)
        for at, table in enumerate(reader.batches()):
            # The bar is down while rows are printed, since they may share a terminal.
            with working("Scoring") as progress:
                progress(at, parts)
                with reporting(share_of(progress, at, parts), len(table.values)):
                    answers = scorer.answer(table)
            writer.add_beside(reader, table, answers)
            total += answers["logpdf"].sum() if "logpdf" in answers else 0.0
        tell(*reader.notes)
    mean = {"mean_logpdf": total / reader.rows} if "logpdf" in answers else {}
    return reader.account | mean | result
