"""The densities that the classifier uses unless it is given some."""

import numpy as np

from densitas.core.density import Density
from densitas.decisions.class_kernels import fit_class_kernels
from densitas.decisions.columns import automatic, joint_columns, well_filled_columns
from densitas.decisions.product import ProductDensity
from densitas.decisions.table import Table, distinct


def default_densities(table: Table, classes: list[Table]) -> list[Density]:
    """For each class, one kernel estimate of the numbers, times a density for each other column."""
    joint = well_filled_columns(table)
    others = [automatic(table, at) for at in range(table.dimension) if at not in joint]
    parts = [
        [(at, recipe.fit(each.select(at).complete())) for at, recipe in others] for each in classes
    ]
    if joint:
        numbers = [distinct(each.select(joint)) for each in classes]
        complete = [each.complete() for each in numbers]
        if joint_columns(table) != joint or not all(each.rows for each in complete):
            complete = _fill_gaps(numbers)
        for own, kernel in zip(parts, fit_class_kernels(complete), strict=True):
            own.insert(0, (joint, kernel))
    return [ProductDensity(own, table.columns) for own in parts]


def _fill_gaps(classes: list[Table]) -> list[Table]:
    """With the class's median, where scattered gaps would otherwise cost too many rows."""
    overall = np.nanmedian(np.concatenate([each.values for each in classes]), axis=0)
    filled = []
    for each in classes:
        missing = np.isnan(each.values)
        medians = np.nanmedian(np.where(missing.all(axis=0), overall, each.values), axis=0)
        filled.append(distinct(each._replace(values=np.where(missing, medians, each.values))))
    return filled
