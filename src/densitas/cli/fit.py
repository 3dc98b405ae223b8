"""`densitas fit`. The heavy imports wait inside the functions, so that `--help` is quick."""

from typing import Annotated, Any

from typer import Option

from densitas.cli import options
from densitas.cli.outputs import MODELS, PICTURES, Output, check_outputs, print_result, write_model
from densitas.cli.terminal import working


def _setting(panel: str, metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=f"With --method {panel}")


def fit(
    source: options.Source,
    method: Annotated[
        str,
        Option(
            "--method",
            "-m",
            metavar="NAME",
            help="kde, histogram, knn, or a family such as normal, gamma, poisson or categorical.",
        ),
    ] = "kde",
    columns: options.Columns = None,
    weights: options.Weights = None,
    counts: options.Counts = None,
    bounds: options.Bounds = None,
    output: options.ModelOutput = None,
    plot: options.Plot = None,
    as_json: options.AsJson = False,
    bandwidth: Annotated[
        str | None,
        _setting(
            "kde",
            "RULE|H",
            "A rule (auto, scott, silverman, sj, isj, lscv, loo, plugin), a number in the "
            "data's units, one per column (0.2,4), or a matrix ('0.06,0.6;0.6,11').",
        ),
    ] = None,
    kernel: Annotated[
        str | None, _setting("kde", "NAME", "Such as gaussian, epanechnikov, tophat or parzen.")
    ] = None,
    boundary: Annotated[
        str | None, _setting("kde", "HOW", "At the bounds: auto, reflect or transform.")
    ] = None,
    period: Annotated[
        list[str] | None, _setting("kde", "[COLUMN=]P", "For values that wrap round: hour=24.")
    ] = None,
    adaptive: Annotated[
        bool, _setting("kde", "", "Widen the kernels where rows are sparse.", "--adaptive")
    ] = False,
    bins: Annotated[
        list[str] | None,
        _setting(
            "histogram",
            "[COLUMN=]BINS",
            "A rule (auto, sturges, scott, fd, doane, knuth, cv, equal_mass, blocks), a number "
            "of bins, or edges (0:1:2:5).",
        ),
    ] = None,
    prior: Annotated[
        float | None, _setting("histogram", "COUNT", "A pseudo-count for each cell.")
    ] = None,
    k: Annotated[
        int | None, _setting("knn", "K", "How many. Default: from the data.", "--neighbors", "-k")
    ] = None,
    metric: Annotated[
        str | None, _setting("knn", "NAME", "Such as euclidean, manhattan or standardized.")
    ] = None,
    given: Annotated[
        str | None, _setting("FAMILY", "NAME=VALUE", "A parameter that is known: n=10.")
    ] = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Fit a density to a table, print what was fitted and chosen, and save or draw it."""
    from densitas.cli.methods import choose_method
    from densitas.cli.summaries import describe
    from densitas.cli.tables import TextOptions, open_table

    chosen = choose_method(
        method,
        bounds=bounds,
        bandwidth=bandwidth,
        kernel=kernel,
        boundary=boundary,
        period=period,
        adaptive=adaptive or None,
        bins=bins,
        prior=prior,
        neighbors=k,
        metric=metric,
        given=given,
    )
    check_outputs([source], Output("--output", output, MODELS), Output("--plot", plot, PICTURES))
    wanted = chosen.wanted(columns or (), weights, counts)
    text = TextOptions(separator, decimal, header, encoding)
    with working("Fitting") as progress, open_table(source, wanted, text) as reader:
        density = chosen.fit(reader, progress)
    result, facts = describe(density, reader.account)
    write_model(density, output, plot)
    print_result(result, facts, as_json)
