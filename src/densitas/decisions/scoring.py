"""Any density's log density at the rows of a Table."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density
from densitas.decisions.table import Table, equal_rows
from densitas.families.categorical import Categorical


def score(density: Density, table: Table) -> Floats:
    """The log density at rows that have the density's own columns."""
    if getattr(density, "_reads_tables", False):
        return density.logpdf(table)
    if not isinstance(density, Categorical):
        return np.ravel(density.logpdf(table.numbers()))
    levels, codes = table.levels[0], table.values[:, 0]
    if levels is None or np.isnan(codes).any():
        return density.logpdf(table.cells())
    return density.logpdf(levels)[codes.astype(np.int64)]


def score_present(density: Density, table: Table) -> Floats:
    """The same, from the marginal density of the values that each row has."""
    missing = np.isnan(table.values)
    if table.rows and not missing.any():
        return score(density, table)
    logs, patterns = np.zeros(table.rows), equal_rows(missing.astype(np.float64))
    for rows in np.split(patterns.members, patterns.starts[1:])[:-1]:
        if present := np.flatnonzero(~missing[rows[0]]).tolist():
            logs[rows] = score(density.marginal(present), table.take(rows).select(present))
    return logs
