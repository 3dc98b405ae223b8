"""`densitas fit`. The heavy imports wait inside the functions, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

import densitas as ds
from densitas.cli import options
from densitas.cli.outputs import check_output, replacing
from densitas.cli.terminal import print_facts, print_json, tell, working

_PICTURES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_WIDEST_MATRIX_SHOWN = 6


def fit(
    source: options.Source,
    columns: options.Columns = None,
    weights: options.Weights = None,
    counts: options.Counts = None,
    bandwidth: Annotated[
        str,
        Option(
            metavar="RULE|H",
            help="A rule (auto, scott, silverman, sj, isj, lscv, loo, plugin), a number in the "
            "data's units, one per column (0.2,4), or a matrix ('0.06,0.6;0.6,11').",
        ),
    ] = "auto",
    kernel: Annotated[
        str, Option(metavar="NAME", help="Such as gaussian, epanechnikov, tophat or parzen.")
    ] = "gaussian",
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the density to a .png, .pdf or .svg file.")
    ] = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Fit a kernel density estimate to a table, and print what was fitted and chosen."""
    from densitas.cli.tables import TextOptions, read_table

    given = _read_bandwidth(bandwidth)
    if plot is not None:
        check_output(plot, source)
        if plot.suffix.lower() not in _PICTURES:
            raise BadParameter(f"must end in one of {' '.join(_PICTURES)}", param_hint="--plot")
    text = TextOptions(separator, decimal, header, encoding)
    with working("Reading"):
        table = read_table(source, columns or (), weights, counts, text)
    for note in table.notes:
        tell(note)
    if isinstance(given, list) and len(table.names) == 1:
        raise BadParameter("one column takes one number, such as 0.5", param_hint="--bandwidth")
    with working("Fitting"):
        density = ds.kde(
            table.rows, bandwidth=given, kernel=kernel, weights=table.weights, counts=table.counts
        )
    result = {
        "method": "kde",
        "columns": list(table.names),
        "rows": len(table.values),
        "sample_size": density.sample_size,
        "kernel": density.kernel.name,
        "bandwidth": _as_lists(density.bandwidth),
        "rule": density.rule,
        "rows_left_out": table.rows_left_out,
        "columns_left_out": list(table.columns_left_out),
    }
    if plot is not None:
        from densitas.plotting.figures import save_plot

        with working("Drawing"), replacing(plot) as draft:
            save_plot(density, draft)
        tell(f"Wrote {plot}")
    if as_json:
        print_json(result)
    else:
        print_facts(_in_words(result))


def _read_bandwidth(text: str) -> Any:
    """A rule's name, a number, a list of numbers or a list of such lists."""
    if text.isalpha():
        return text.lower()
    try:
        matrix = [[float(cell) for cell in row.split(",")] for row in text.split(";")]
    except ValueError:
        raise BadParameter(
            "must be a rule's name, or numbers with commas between", param_hint="--bandwidth"
        ) from None
    if len(matrix) > 1:
        return matrix
    return matrix[0] if len(matrix[0]) > 1 else matrix[0][0]


def _as_lists(numbers: Any) -> Any:
    return numbers.tolist() if hasattr(numbers, "tolist") else numbers


def _in_words(result: dict[str, Any]) -> dict[str, str | list[str]]:
    facts: dict[str, str | list[str]] = {
        "Fitted": f"kernel density estimate, {result['kernel']} kernel",
        "Columns": ", ".join(result["columns"]),
        "Rows": f"{result['rows']:,}",
    }
    if result["sample_size"] != result["rows"]:
        facts["Sample size"] = f"{result['sample_size']:,.1f}".removesuffix(".0")
    widths, matrix = result["bandwidth"], []
    if not isinstance(widths, list):
        widths = [widths] * len(result["columns"])
    elif isinstance(widths[0], list):
        matrix, widths = widths, [row[axis] ** 0.5 for axis, row in enumerate(widths)]
    pairs = zip(result["columns"], widths, strict=True)
    facts["Bandwidth"] = [f"{width:<9.4g} along {name}" for name, width in pairs]
    if 0 < len(matrix) <= _WIDEST_MATRIX_SHOWN:
        facts["Matrix H"] = [" ".join(f"{cell:<10.4g}" for cell in row).rstrip() for row in matrix]
    facts["Chosen by"] = result["rule"] or "you, with --bandwidth"
    return facts
