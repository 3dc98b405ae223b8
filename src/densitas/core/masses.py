"""`weights` and `counts`: how much each row matters, and the sample size that follows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Floats
from densitas._compute.pool import map_ranges
from densitas.core.rows import read_numbers, require_finite

# Few enough to stay in cache from one pass to the next.
_ROWS_PER_TASK = 2**17


class Masses(NamedTuple):
    """`each` is counts times weights, the weights scaled to a largest of 1. None stands for ones.

    `size` is the sample size: the total count, or Kish's where there are weights.
    """

    each: Floats | None
    counts: Floats | None
    size: float


def read_masses(rows: int, weights: Data = None, counts: Data = None) -> Masses:
    """Check `weights` and `counts` for a table of `rows` rows. The arrays returned are new."""
    repeats = None
    if counts is not None:
        given = _check_amounts(counts, "counts", rows)[0]
        repeats = given.astype(np.float64)
        is_float = given.dtype.kind == "f"
        if is_float and (fractional := np.flatnonzero(repeats != np.floor(repeats))).size:
            raise ValueError(
                f"counts must be whole numbers, but row {fractional[0]} has "
                f"{repeats[fractional[0]]}. Pass relative amounts as weights."
            )
    if weights is None:
        return Masses(repeats, repeats, float(rows if repeats is None else repeats.sum()))
    given, largest = _check_amounts(weights, "weights", rows)
    if repeats is not None:
        given = np.where(repeats > 0, given, 0)
        if not (largest := float(given.max())):
            raise ValueError("Every row has a weight or a count of zero, so no row is left.")
    each = np.empty(rows)

    def scale(start: int, stop: int) -> tuple[float, float]:
        masses = relative = each[start:stop]
        np.divide(given[start:stop], largest, out=masses, dtype=np.float64)
        if repeats is not None:
            relative = masses.copy()
            masses *= repeats[start:stop]
        return masses.sum(), np.einsum("n,n", masses, relative)

    total, squares = map(sum, zip(*map_ranges(scale, rows, _ROWS_PER_TASK), strict=True))
    return Masses(each, repeats, float(total**2 / squares))


def read_amounts(amounts: Data, name: str, rows: int) -> Floats:
    """A new float64 array of one finite, non-negative number for each row, not all zero."""
    return _check_amounts(amounts, name, rows)[0].astype(np.float64)


def _check_amounts(amounts: Data, name: str, rows: int) -> tuple[NDArray[Any], float]:
    """The amounts, which may be the caller's memory, and the largest of them."""
    values = read_numbers(amounts, name).values
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} must have one number for each of the {rows} rows, not shape {values.shape}."
        )
    values = values.reshape(rows)

    def largest_if_sound(start: int, stop: int) -> float:
        block = values[start:stop]
        return float(block.max(initial=0)) if block.min(initial=0) >= 0 else math.inf

    largest = max(map_ranges(largest_if_sound, rows, _ROWS_PER_TASK))
    if largest == math.inf:
        require_finite(values := values.astype(np.float64), name)
        row = int(np.argmax(values < 0))
        raise ValueError(f"{name} must not be negative, but row {row} has {values[row]}.")
    if largest == 0:
        raise ValueError(f"{name} is zero for every row. Give at least one row a non-zero amount.")
    return values, largest
