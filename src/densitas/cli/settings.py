"""Options' text as the arguments that the library takes."""

from collections.abc import Callable, Sequence
from typing import Any

from click import BadParameter

from densitas.cli.tables.names import find_column

# Each column as typed, or None for every other, and its setting.
ByColumn = list[tuple[str | None, Any]]


def read_numbers(text: str, option: str) -> Any:
    """A number, a list of numbers or a list of such lists."""
    try:
        matrix = [[float(cell) for cell in row.split(",")] for row in text.split(";")]
    except ValueError:
        raise BadParameter(
            f"{text!r} is not a number, or numbers with commas between", param_hint=option
        ) from None
    if len(matrix) > 1:
        return matrix
    return matrix[0] if len(matrix[0]) > 1 else matrix[0][0]


def read_bandwidth(text: str) -> Any:
    return text.lower() if text.isalpha() else read_numbers(text, "--bandwidth")


def read_bounds(texts: Sequence[str]) -> ByColumn:
    def pair(text: str) -> tuple[float | None, float | None]:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
        if low is not None and high is not None and not low < high:
            raise BadParameter(f"{text!r} must have LOW below HIGH", param_hint="--bounds")
        return low, high

    return _by_column(texts, pair, "--bounds", "LOW:HIGH, as in 0:1, or age=0: for one open side")


def read_periods(texts: Sequence[str]) -> ByColumn:
    return _by_column(texts, float, "--period", "a number, as in 24 or hour=24")


def read_bins(texts: Sequence[str]) -> ByColumn:
    def bins(text: str) -> Any:
        if text.replace("_", "").isalpha():
            return text
        return [float(edge) for edge in text.split(":")] if ":" in text else int(text)

    return _by_column(texts, bins, "--bins", "a rule, a number or edges, as in 20 or age=0:18:99")


def for_columns(settings: ByColumn, names: Sequence[str], option: str) -> dict[int, Any]:
    """By position among the fitted columns."""
    found = {n: value for typed, value in settings if typed is None for n in range(len(names))}
    try:
        return found | {find_column(t, list(names)): v for t, v in settings if t is not None}
    except ValueError as error:
        raise BadParameter(f"the fit: {error}", param_hint=option) from None


def _by_column(
    texts: Sequence[str], read: Callable[[str], Any], option: str, form: str
) -> ByColumn:
    settings: ByColumn = []
    for text in texts:
        column, _, value = text.rpartition("=")
        try:
            settings.append((column or None, read(value)))
        except ValueError:
            raise BadParameter(f"{text!r} is not {form}", param_hint=option) from None
    if len(dict(settings)) < len(settings):
        raise BadParameter("is given twice for one column. Put COLUMN= first", param_hint=option)
    return settings
