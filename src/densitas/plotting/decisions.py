"""Where in the plane a classifier chooses each class."""

from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.lines import Line2D

from densitas._compute.arrays import Data, Floats, Integers
from densitas.core.grid import grid_axes, grid_points
from densitas.core.rows import Columns
from densitas.plotting.canvas import column_names, marked_rows, new_axes
from densitas.plotting.labels import add_legend, set_label
from densitas.plotting.view import given_view

_GRID_POINTS = 400
_MARKERS = "o^sDvP*"
_MOST_NAMED = 36


def plot_decisions(
    decide: Callable[[Floats], Integers],
    classes: Sequence[object],
    rows: Floats,
    codes: Integers,
    columns: Columns,
    ax: Any = None,
    *,
    points: bool = True,
    limits: Data = None,
    labels: Sequence[str] | None = None,
) -> Any:
    """`decide` gives positions in `classes`, as `codes` does for `rows`."""
    from scipy.ndimage import gaussian_filter

    names = column_names(columns, 2, labels)
    ends = _around(rows) if limits is None else given_view(limits, 2).limits
    axes = grid_axes(_GRID_POINTS, ends, 2)
    winners = decide(grid_points(axes)).reshape(_GRID_POINTS, -1).T
    ax = new_axes((5.6, 4.2)) if ax is None else ax
    colors = _colors(len(classes))
    for code in np.unique(winners[winners >= 0]):  # Where a classifier abstains stays blank.
        # Blurring by under one cell takes the stairs out of the boundary.
        inside = gaussian_filter((winners == code).astype(np.float64), 0.8, mode="nearest")
        ax.contourf(*axes, inside, levels=[0.5, 2], colors=[colors[code]], alpha=0.16)
        if inside.min() < 0.5 < inside.max():
            ax.contour(*axes, inside, levels=[0.5], colors="0.3", linewidths=0.6)
    chosen, alpha = marked_rows(len(rows))
    handles = []
    for code, color in enumerate(colors):
        marker = _MARKERS[code % len(_MARKERS)]
        own = rows[chosen[codes[chosen] == code]]
        if points:
            look = {"marker": marker, "edgecolors": "white", "linewidths": 0.3}
            ax.scatter(*own.T, s=32 * alpha + 4, color=color, alpha=min(2 * alpha, 1), **look)
        handles.append(Line2D([], [], color=color, marker=marker, markersize=5, linestyle=""))
    if len(classes) <= _MOST_NAMED:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + (len(classes) > 18)}
        add_legend(ax, handles, classes, handletextpad=0.1, columnspacing=0.4, **place)
    ax.set(xlim=ends[0], ylim=ends[1])
    set_label(ax.xaxis, names[0])
    set_label(ax.yaxis, names[1], width=45)
    return ax


def _around(rows: Floats) -> Floats:
    """The rows' box with a margin. A constant column gets the other's width."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    margin = 0.07 * np.where(high > low, high - low, (high - low).max() or 1.0)
    return np.stack([low - margin, high + margin], axis=1)


def _colors(count: int) -> list[Any]:
    if count <= len(matplotlib.rcParams["axes.prop_cycle"]):
        return [f"C{code}" for code in range(count)]
    return list(matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, count)))
