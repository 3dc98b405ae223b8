"""Checks of single arguments, and the limit on the size of a result."""

import difflib
import math
import operator
from collections.abc import Iterable
from numbers import Integral, Real

# 16 GiB of float64: past any result that users bring, and refused before anything is allocated.
MOST_VALUES = 2**31
# 2 GiB of float64, of which a factorisation takes several copies, and minutes.
MOST_MATRIX_SIDE = 2**14


def whole_number(value: object, name: str, *, least: int = 0) -> int:
    """`value` as an int of at least `least`."""
    if type(value) is int and value >= least:
        return value
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not (isinstance(value, Integral) or float(value).is_integer()) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value}.")
    return operator.index(value) if isinstance(value, Integral) else int(float(value))


def real_number(
    value: object, name: str, *, least: float = -math.inf, most: float = math.inf
) -> float:
    """`value` as a finite float from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)):  # The first is quicker.
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not (math.isfinite(number) and least <= number <= most):
        raise ValueError(f"{name} must be a finite number in [{least:g}, {most:g}], not {number}.")
    return number


def one_of(value: object, name: str, choices: Iterable[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    spelling = value.lower() if isinstance(value, str) else ""
    if spelling in choices:
        return spelling
    close = difflib.get_close_matches(spelling, list(choices), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.{hint}")


def check_size(values: int, what: str, advice: str, *, limit: int = MOST_VALUES) -> None:
    """Refuse to allocate `what`, which holds `values` numbers, if that is past `limit`."""
    if values > limit:
        count = f"{values:,}" if values < 10**24 else f"about 1e{math.log10(values):.0f}"
        raise ValueError(f"{what} would hold {count} values; the limit is {limit:,}. {advice}")


def check_matrix(side: int, what: str, advice: str = "Use fewer columns.", count: int = 1) -> None:
    """Refuse to allocate `count` square matrices with `side` rows, if they are past a limit."""
    if side > MOST_MATRIX_SIDE:
        raise ValueError(
            f"{what} would be a {side:,} × {side:,} matrix; the limit is {MOST_MATRIX_SIDE:,} a "
            f"side. {advice}"
        )
    check_size(count * side * side, what, advice)
