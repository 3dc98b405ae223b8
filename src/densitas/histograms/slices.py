"""The totals and rows of a histogram in fewer columns: the others summed out, or held fixed."""

import math
from collections.abc import Sequence

from densitas._compute.arrays import Floats
from densitas.core.answers.arguments import impossible_condition
from densitas.core.columns import other_positions
from densitas.core.rows import Columns
from densitas.histograms.answers import margin
from densitas.histograms.cells import find_cells
from densitas.histograms.mesh import Mesh, make_mesh
from densitas.histograms.observations import Observations, Totals


def marginal_rows(
    rows: Observations, mesh: Mesh, positions: list[int], names: Columns
) -> Observations:
    """A row outside in any column is no part of the marginal."""
    rows = rows.checked()
    rows = rows.take(find_cells(rows.values, mesh) < mesh.cells)
    return rows._replace(values=rows.values[:, positions], columns=names)


def conditional_totals(
    axes: Sequence[Floats], totals: Totals, prior: float, positions: list[int], values: Floats
) -> Totals:
    """Of the other columns, in the cell that holds these `values` of those at `positions`."""
    shape, given = [len(edges) - 1 for edges in axes], make_mesh([axes[at] for at in positions])
    order = positions + other_positions(len(axes), positions)
    slices = margin(shape, totals.masses, order).reshape(given.cells, -1)
    (cell,) = find_cells(values[None], given)
    if cell == given.cells or not (prior or slices[cell].any()):
        raise impossible_condition(values)
    # With this norm, a row of the slice weighs as much against the prior as it did before.
    norm = totals.norm and totals.norm * math.sqrt(slices[cell].sum() / totals.masses.sum())
    return Totals(slices[cell].copy(), 0.0, norm)
