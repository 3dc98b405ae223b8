"""`densitas classify`."""

from enum import StrEnum
from typing import Annotated

from typer import BadParameter, Option

from densitas.cli import options
from densitas.cli.outputs import MODELS, TABLES, Output, check_outputs, print_result, write_model
from densitas.cli.terminal import working


class Classifier(StrEnum):
    KERNEL = "kde"
    NAIVE = "naive"
    NORMAL = "normal"
    NEIGHBORS = "knn"


def classify(
    source: options.Source,
    label: options.Label,
    method: Annotated[
        Classifier,
        Option(
            "--method",
            "-m",
            case_sensitive=False,
            help="Bayes' rule with a kernel estimate, independent columns or a normal for each "
            "class; or the vote of the nearest rows, in standardised columns.",
        ),
    ] = Classifier.KERNEL,
    columns: options.Columns = None,
    categories: options.Categories = None,
    counts: options.Counts = None,
    folds: options.Folds = 5,
    output: options.RowsOutput = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Cross-validate a classifier: its accuracy, its confusions and, with -o, its predictions."""
    from densitas.cli.methods import read_whole
    from densitas.cli.results import sending_rows
    from densitas.cli.tables import TextOptions, Wanted, open_table
    from densitas.cli.validation import Examples, report

    is_mixed = method in (Classifier.KERNEL, Classifier.NAIVE)
    if categories and not is_mixed:
        raise BadParameter(f"does not go with --method {method}", param_hint="--categories")
    check_outputs([source], Output("--output", output, TABLES), Output("--save", save, MODELS))
    wanted = Wanted(columns or (), None, counts, categories or (), label, keep_gaps=is_mixed)
    with open_table(source, wanted, TextOptions(separator, decimal, header, encoding)) as reader:
        with working("Cross-validating") as progress:
            table = read_whole(reader)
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
