"""The density that the outlier detector uses unless it is given one."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density
from densitas.decisions.columns import Factor, Product, automatic, joint_columns, varies
from densitas.decisions.folds import thinned
from densitas.decisions.recipes import Recipe, gaussian_estimate
from densitas.decisions.table import Table, equal_rows
from densitas.kernels.bandwidth import select_bandwidth
from densitas.kernels.scale import Bandwidth

# The likeliest kernel is so narrow that a few outliers close together vouch for each other.
_WIDENING = 2.0
# Beyond three columns, kernel sums cost rows × queries, so only some rows are kept: this many,
# or enough to see this many false alarms.
_MOST_COLUMNS_UNTHINNED, _ROWS_KEPT, _ALARMS_KEPT = 3, 2**15, 100
# Fewer distinct rows cannot spare some and still choose a bandwidth matrix.
_FEWEST_ROWS = 5


class WideKernel(Recipe):
    """A kernel estimate of several columns, wider than the one that fits them best."""

    def __init__(self, table: Table) -> None:
        self.size, self.choice = table.repeats.sum(), select_bandwidth("auto", table.sample())

    def fit(self, table: Table) -> Density:
        rows, choice = table.sample(), self.choice
        if table.repeats.sum() < self.size:
            # A column that no longer varies has no scale of its own.
            choice, keeps = select_bandwidth("auto", rows), list(map(varies, rows.coordinates))
            choice = choice._replace(scales=np.where(keeps, choice.scales, self.choice.scales))
        bandwidth = Bandwidth(choice.scales * _WIDENING, choice.correlation)
        return gaussian_estimate(rows, bandwidth, f"{_WIDENING:g} × {choice.method}")


def default_recipe(table: Table, rate: float) -> tuple[Table, Recipe]:
    """The rows to use; and one kernel estimate of the numbers, times a density for each other."""
    joint, factors = joint_columns(table), []
    if len(joint) > _MOST_COLUMNS_UNTHINNED:
        table = thinned(table, max(_ROWS_KEPT, math.ceil(_ALARMS_KEPT / rate)))
        joint = joint_columns(table)
    if len(joint) > 1:
        numbers = table.select(joint).complete()
        if _has_distinct_rows(numbers.values, _FEWEST_ROWS):
            factors = [Factor(joint, WideKernel(numbers))]
    others = [at for at in range(table.dimension) if not (factors and at in joint)]
    return table, Product(factors + [automatic(table, at) for at in others])


def _has_distinct_rows(values: Floats, count: int) -> bool:
    """The first rows usually settle it."""
    return any(len(equal_rows(rows).sizes) >= count for rows in (values[: 10 * count], values))
