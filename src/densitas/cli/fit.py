"""`densitas fit`. The heavy imports wait inside the functions, so that `--help` is quick."""

from pathlib import Path
from typing import Any

from click import command, option

from densitas.cli import options
from densitas.cli.outputs import MODELS, PICTURES, Output, check_outputs, print_result, write_model
from densitas.cli.terminal import working


def _setting(method: str, name: str, metavar: str, text: str, *names: str, **rest: Any) -> Any:
    return option(name, *names, metavar=metavar, help=f"For {method}: {text}", **rest)


@command(epilog=options.TABLE)
@options.source
@option(
    "--method",
    "-m",
    default="kde",
    metavar="NAME",
    help="kde, histogram, knn, or a family such as normal, gamma, poisson or categorical.",
)
@options.columns()
@options.weights
@options.counts
@options.model_output
@options.plot
@options.as_json
@_setting(
    "kde and histogram",
    "--bounds",
    "[COLUMN=]LOW:HIGH",
    "where the values lie, such as 0:1 or age=0:",
    multiple=True,
)
@_setting(
    "kde",
    "--bandwidth",
    "RULE|H",
    "a rule (auto, scott, silverman, sj, isj, lscv, loo, plugin), a number in the data's units, "
    "one per column (0.2,4), or a matrix ('0.06,0.6;0.6,11').",
)
@_setting("kde", "--kernel", "NAME", "such as gaussian, epanechnikov, tophat or parzen.")
@_setting("kde", "--boundary", "HOW", "auto, reflect or transform, at the bounds.")
@_setting("kde", "--period", "[COLUMN=]P", "where values wrap round: hour=24.", multiple=True)
@_setting("kde", "--adaptive", "", "widen the kernels where rows are sparse.", is_flag=True)
@_setting(
    "histogram",
    "--bins",
    "[COLUMN=]BINS",
    "a rule (auto, sturges, scott, fd, doane, knuth, cv, equal_mass, blocks), a number of bins, "
    "or edges (0:1:2:5).",
    multiple=True,
)
@_setting("histogram", "--prior", "COUNT", "a pseudo-count for each cell.", type=float)
@_setting("knn", "--neighbors", "K", "how many. Default: from the data.", "-k", type=int)
@_setting("knn", "--metric", "NAME", "such as euclidean, manhattan or standardized.")
@_setting("a family", "--given", "NAME=VALUE", "a parameter that is known: n=10.")
@options.text
def fit(
    source: str,
    method: str,
    columns: tuple[str, ...],
    weights: str | None,
    counts: str | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit a density to a table, print what was fitted and chosen, and save or draw it."""
    from densitas.cli.methods import choose_method
    from densitas.cli.summaries import describe
    from densitas.cli.tables import TextOptions, open_table

    text = TextOptions(*map(settings.pop, TextOptions._fields))
    chosen = choose_method(method, **settings)
    check_outputs([source], Output("--output", output, MODELS), Output("--plot", plot, PICTURES))
    wanted = chosen.wanted(columns, weights, counts)
    with working("Fitting") as progress, open_table(source, wanted, text) as reader:
        density = chosen.fit(reader, progress)
    result, facts = describe(density, reader.account)
    write_model(density, output, plot)
    print_result(result, facts, as_json)
