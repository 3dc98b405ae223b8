"""`densitas outliers`."""

from pathlib import Path
from typing import Any

from click import BadParameter, command, option

from densitas.cli import options
from densitas.cli.outputs import MODELS, TABLES, Output, check_outputs, write_model
from densitas.cli.terminal import Progress, print_json, tell, working


@command(epilog=options.TABLE)
@options.source
@option("--rate", default=0.01, help="The share of ordinary rows that may be flagged by chance.")
@options.columns()
@options.categories
@options.counts
@option("--all", "every_row", is_flag=True, help="List the ordinary rows too.")
@options.rows_output
@options.save
@options.as_json
@options.text
def outliers(
    source: str,
    rate: float,
    columns: tuple[str, ...],
    categories: tuple[str, ...],
    counts: str | None,
    every_row: bool,
    output: Path | None,
    save: Path | None,
    as_json: bool,
    **text: Any,
) -> None:
    """List the rows that are improbable given the others, each with a p-value."""
    import numpy as np

    from densitas.cli.methods import read_whole
    from densitas.cli.results import sending_rows
    from densitas.cli.tables import TextOptions, Wanted, open_table

    if not 0 < rate < 1:
        raise BadParameter("must be between 0 and 1, such as 0.01", param_hint="--rate")
    check_outputs([source], Output("--output", output, TABLES), Output("--save", save, MODELS))
    wanted = Wanted(columns, counts=counts, categories=categories, keep_gaps=True)
    with open_table(source, wanted, TextOptions(**text)) as reader:
        with working("Fitting") as progress:
            table = read_whole(reader)
            names, detector, offset, answers = _detect(table, rate, progress)
        flagged = int(np.count_nonzero(answers["outlier"]))
        result = {"columns": names, "rate": rate, "outliers": flagged} | reader.account
        with sending_rows(output, as_json, result) as writer:
            write_model(save and _as_estimator(detector, offset, rate, names), save)
            only = None if every_row else answers["outlier"]
            writer.add_beside(reader, table, {"row": table.positions + 1, **answers}, only)
    tell(
        f"Flagged {flagged:,} of {reader.rows:,} rows. "
        f"By chance alone, expect up to about {rate * reader.rows:,.0f}."
    )
    if as_json:
        print_json(result)


def _detect(table: Any, rate: float, progress: Progress) -> tuple[Any, Any, float, dict[str, Any]]:
    """What `DensityOutlierDetector` does, without the wait for scikit-learn to be imported."""
    from densitas._compute.progress import reporting
    from densitas.cli.scoring import as_columns, outlier_answers
    from densitas.decisions.calibration import threshold
    from densitas.decisions.outliers import fit_detector, score_rows
    from densitas.decisions.reading import read_table, weigh_as_counts

    rows = read_table(as_columns(table))
    with reporting(progress, rows.rows):
        detector = fit_detector(weigh_as_counts(rows, table.counts), None, rate)
    offset = threshold(detector, rate)
    with reporting(progress, rows.rows):
        logs = score_rows(detector, rows)
    return rows.columns, detector, offset, outlier_answers(detector, offset, logs)


def _as_estimator(detector: Any, offset: float, rate: float, names: tuple[str, ...]) -> Any:
    from densitas.core.fitted import record_columns
    from densitas.estimators.outlier_detector import DensityOutlierDetector

    estimator = DensityOutlierDetector(false_alarm_rate=rate)._adopt(detector, offset)
    record_columns(estimator, len(names), names)
    return estimator
