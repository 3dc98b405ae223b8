"""`densitas compare`."""

from pathlib import Path
from typing import Any

from click import command, option

from densitas.cli import options
from densitas.cli.outputs import MODELS, PICTURES, Output, check_outputs, print_result, write_model
from densitas.cli.terminal import aligned, tell, working


@command(epilog=options.TABLE)
@options.source
@options.columns()
@options.weights
@options.counts
@option(
    "--candidates",
    multiple=True,
    metavar="NAMES",
    help="Families, histogram, kde, bounded-kde or adaptive-kde, with commas between. "
    "Default: all that suit the data.",
)
@options.folds
@options.model_output
@options.plot
@options.as_json
@options.text
def compare(
    source: str,
    columns: tuple[str, ...],
    weights: str | None,
    counts: str | None,
    candidates: tuple[str, ...],
    folds: int,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **text: Any,
) -> None:
    """Rank models by their likelihood on held-out rows, and save or draw the best."""
    import densitas as ds
    from densitas.cli.methods import find_candidate, read_whole
    from densitas.cli.summaries import describe
    from densitas.cli.tables import TextOptions, Wanted, open_table

    chosen = [find_candidate(name.strip()) for each in candidates for name in each.split(",")]
    check_outputs([source], Output("--output", output, MODELS), Output("--plot", plot, PICTURES))
    wanted = Wanted(columns, weights, counts)
    with (
        working("Comparing") as progress,
        open_table(source, wanted, TextOptions(**text)) as reader,
    ):
        table = read_whole(reader)
        found = ds.compare(
            table.rows, chosen or None, folds=folds, progress=progress, **table.amounts
        )
    tell(*(f"Skipped {name}: {reason}" for name, reason in found.skipped.items()))
    fitted, facts = describe(found.best, reader.account)
    result = {
        "columns": table.names,
        "table": [standing._asdict() for standing in found.table],
        "best": found.best_name,
        "fit": fitted,
        "skipped": found.skipped,
        "held_out": found.held_out,
    }
    lines = [["", "nats per row", "difference", "standard error", ""]]
    for name, *scores in found.table:
        mark = "best" * (name == found.best_name)
        lines.append([name, *(f"{score:.4f}" for score in scores), mark])
    write_model(found.best, output, plot)
    print_result(result | reader.account, {"Held out": aligned(lines), **facts}, as_json)
