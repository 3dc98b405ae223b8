"""`densitas classify`."""

from pathlib import Path
from typing import Any

from click import BadParameter, command

from densitas.cli import options
from densitas.cli.outputs import MODELS, TABLES, Output, check_outputs, print_result, write_model
from densitas.cli.terminal import working


@command(epilog=options.TABLE)
@options.source
@options.label
@options.method(
    ["kde", "naive", "normal", "knn"],
    "Bayes' rule with a kernel estimate, independent columns or a normal for each class; or the "
    "vote of the nearest rows, in standardised columns.",
)
@options.columns()
@options.categories
@options.counts
@options.folds
@options.rows_output
@options.save
@options.as_json
@options.text
def classify(
    source: str,
    label: str,
    method: str,
    columns: tuple[str, ...],
    categories: tuple[str, ...],
    counts: str | None,
    folds: int,
    output: Path | None,
    save: Path | None,
    as_json: bool,
    **text: Any,
) -> None:
    """Cross-validate a classifier: its accuracy, its confusions and, with -o, its predictions."""
    from densitas.cli.methods import read_whole
    from densitas.cli.results import sending_rows
    from densitas.cli.tables import TextOptions, Wanted, open_table

    is_mixed = method in ("kde", "naive")
    if categories and not is_mixed:
        raise BadParameter(f"does not go with --method {method}", param_hint="--categories")
    check_outputs([source], Output("--output", output, TABLES), Output("--save", save, MODELS))
    wanted = Wanted(columns, None, counts, categories, label, keep_gaps=is_mixed)
    with open_table(source, wanted, TextOptions(**text)) as reader:
        with working("Cross-validating") as progress:
            table = read_whole(reader)
            from densitas.cli.validation import Examples, report  # Reading has loaded Numba.

            examples = Examples(table, method)
            tested, answers = examples.cross_validate(folds, output is not None, progress)
        with working("Fitting"):
            model = None if save is None else examples.fit()
        if output is None:
            write_model(model, save)
        else:
            with sending_rows(output, False, {}) as writer:
                writer.add_beside(reader, table, answers)
                write_model(model, save)
    result, facts = report(examples, tested, answers["prediction"], folds)
    print_result(result | reader.account, facts, as_json)
