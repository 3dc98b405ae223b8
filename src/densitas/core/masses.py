"""`weights` and `counts`: how much each row matters, and the sample size that follows."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.rows import read_numbers, require_finite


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
        repeats = read_amounts(counts, "counts", rows)
        if (fractional := np.flatnonzero(repeats != np.floor(repeats))).size:
            raise ValueError(
                f"counts must be whole numbers, but row {fractional[0]} has "
                f"{repeats[fractional[0]]}. Pass relative amounts as weights."
            )
    if weights is None:
        return Masses(repeats, repeats, float(rows if repeats is None else repeats.sum()))
    relative = read_amounts(weights, "weights", rows)
    if repeats is not None:
        relative[repeats == 0] = 0.0
        if not relative.any():
            raise ValueError("Every row has a weight or a count of zero, so no row is left.")
    relative /= relative.max()
    each = relative if repeats is None else relative * repeats
    return Masses(each, repeats, float(each.sum() ** 2 / (each * relative).sum()))


def read_amounts(amounts: Data, name: str, rows: int) -> Floats:
    """A new float64 array of one finite, non-negative number for each row, not all zero."""
    values = read_numbers(amounts, name).values
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} must have one number for each of the {rows} rows, not shape {values.shape}."
        )
    values = values.astype(np.float64).reshape(rows)
    require_finite(values, name)
    if values.min(initial=0.0) < 0:
        row = int(np.argmax(values < 0))
        raise ValueError(f"{name} must not be negative, but row {row} has {values[row]}.")
    if not values.any():
        raise ValueError(f"{name} is zero for every row. Give at least one row a non-zero amount.")
    return values
