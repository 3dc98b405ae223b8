"""The densities that the classifier uses unless it is given some."""

import numpy as np

from densitas._compute.arrays import Integers
from densitas.core.density import Density
from densitas.decisions.class_kernels import fit_class_kernels
from densitas.decisions.columns import automatic, joint_columns, well_filled_columns
from densitas.decisions.product import ProductDensity
from densitas.decisions.repeats import as_drawn
from densitas.decisions.table import Table, distinct, split


def default_densities(table: Table, codes: Integers, count: int) -> tuple[list[Density], float]:
    """For each class, one kernel estimate of the numbers, times a density for each other column.

    With them comes the doubt that so many rows leave.
    """
    table, codes = _as_drawn(table, codes)
    classes = split(table, codes, count)
    joint = well_filled_columns(table)
    others = [automatic(table, at) for at in range(table.dimension) if at not in joint]
    parts = [
        [(at, recipe.fit(each.select(at).complete())) for at, recipe in others] for each in classes
    ]
    if joint:
        numbers = [distinct(each.select(joint)) if others else each for each in classes]
        complete = [each.complete() for each in numbers]
        if joint_columns(table) != joint or not all(each.rows for each in complete):
            complete = _fill_gaps(numbers)
        for own, kernel in zip(parts, fit_class_kernels(complete), strict=True):
            own.insert(0, (joint, kernel))
    return [ProductDensity(own, table.columns) for own in parts], 1 / (table.size + 1)


def _as_drawn(table: Table, codes: Integers) -> tuple[Table, Integers]:
    """Rows are equal only within a class, so the class is one more column, of labels."""
    values, levels = np.column_stack([table.values, codes]), (*table.levels, np.arange(0))
    drawn = as_drawn(Table(values, levels, (*table.whole, True), None, *table[4:]))
    rows = drawn.select(range(table.dimension))._replace(columns=table.columns)
    return rows, drawn.values[:, -1].astype(np.int64)


def _fill_gaps(classes: list[Table]) -> list[Table]:
    """With the class's median, where scattered gaps would otherwise cost too many rows."""
    overall = np.nanmedian(np.concatenate([each.values for each in classes]), axis=0)
    filled = []
    for each in classes:
        missing = np.isnan(each.values)
        medians = np.nanmedian(np.where(missing.all(axis=0), overall, each.values), axis=0)
        filled.append(distinct(each._replace(values=np.where(missing, medians, each.values))))
    return filled
