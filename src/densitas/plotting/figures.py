"""A whole picture: which panels it has, their labels, and its notes."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from densitas._compute.arrays import Data, Floats
from densitas.core.density import Density, UnanswerableError
from densitas.core.grid import grid_axes
from densitas.core.rows import read_queries
from densitas.histograms.fit import histogram
from densitas.plotting.labels import set_label
from densitas.plotting.panels import draw_contours, draw_curve, draw_rows
from densitas.plotting.view import View, choose_view

MOST_CORNER_COLUMNS = 8
_SMALLEST_NOTED_SHARE = 0.002


def plot_density(
    density: Density,
    ax: Any = None,
    *,
    rug: bool | Data = False,
    limits: Data = None,
    labels: Sequence[str] | None = None,
    colorbar: bool = True,
    **style: Any,
) -> Any:
    """Draw a curve for one column, contours for two, and a corner plot for more.

    Parameters
    ----------
    density : Density
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    rug : bool or rows
        Mark the fitted rows, or the rows given: as ticks in one column, as points in more.
    limits : (low, high), or one pair for each column
        The ends of the axes. The default shows the whole density, less any far tail.
    labels : one str for each column
        The default is the column names.
    colorbar : bool
        Whether contours of two columns get a scale.
    **style
        `color` applies everywhere. The rest goes to `Axes.plot` for one column and to
        `Axes.contourf` (`Axes.pcolormesh` for a histogram) for more.

    Returns
    -------
    matplotlib.axes.Axes
        For a corner plot, an invisible Axes whose `child_axes` are the panels, row by row.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.histogram([1.0, 2.0, 2.5, 4.0]).plot(labels=["length"]).get_xlabel()
    'length'
    """
    names, rows = _names(density, labels), _rows(density, rug)
    view = choose_view(density) if limits is None else _given_view(limits, density.dimension)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(**_figure_options(density)).add_subplot()
    notes = []
    if density.dimension == 1:
        _curve_panel(density, ax, view.limits, rows, style)
        set_label(ax.xaxis, names[0])
        ax.set_ylabel("density")
    elif density.dimension == 2:
        filled = _contour_panel(density, ax, view.limits, rows, style)
        set_label(ax.xaxis, names[0])
        set_label(ax.yaxis, names[1], width=45)
        if colorbar:
            bar = ax.figure.colorbar(filled, ax=ax, label="density", format="%.2g", aspect=25)
            bar.outline.set_visible(False)
    else:
        _corner(density, ax, view.limits, rows, names[:MOST_CORNER_COLUMNS], style)
        if density.dimension > MOST_CORNER_COLUMNS:
            notes.append(f"The first {MOST_CORNER_COLUMNS} of {density.dimension} columns.")
            warnings.warn(
                f"The plot shows only the first {MOST_CORNER_COLUMNS} of {density.dimension} "
                "columns. Choose fewer columns to see others.",
                stacklevel=3,
            )
    if view.share_outside >= _SMALLEST_NOTED_SHARE:
        notes.append(
            f"About {float(f'{100 * view.share_outside:.1g}'):g}% of the mass lies beyond the axes."
        )
    if notes:
        ax.set_title(" ".join(notes), loc="right", fontsize="x-small", color="0.35")
    return ax


def save_plot(density: Density, path: Path) -> None:
    """Draw to a file without pyplot, which would look for a window system."""
    figure = Figure(**_figure_options(density))
    plot_density(density, figure.add_subplot())
    figure.savefig(path, dpi=200)


def _figure_options(density: Density) -> dict[str, Any]:
    side = min(1.0 + 1.7 * density.dimension, 11.0)
    size = {1: (5.5, 3.5), 2: (5.5, 4.2)}.get(density.dimension, (side, side))
    return {"figsize": size, "layout": "constrained"}


def _names(density: Density, labels: Sequence[str] | None) -> list[str]:
    if labels is None:
        numbered = [f"column {position}" for position in range(density.dimension)]
        return list(density.columns or (numbered if density.dimension > 1 else ["x"]))
    names = [labels] if isinstance(labels, str) else list(map(str, labels))
    if len(names) != density.dimension:
        raise ValueError(f"labels must name {density.dimension} columns, not {len(names)}.")
    return names


def _rows(density: Density, rug: bool | Data) -> Floats | None:
    if rug is False or rug is None:
        return None
    rows = getattr(density, "data", None) if rug is True else rug
    if rows is None:
        raise ValueError("This density keeps no rows, so rug=True has none to mark. Pass rug=X.")
    return read_queries(rows, density.dimension, density.columns, "rug")[0]


def _given_view(limits: Data, dimension: int) -> View:
    pairs = [limits] * dimension if np.ndim(limits) < 2 else list(limits)
    if len(pairs) != dimension:
        raise ValueError(f"limits must be (low, high), or {dimension} such pairs, not {limits}.")
    return View(np.array([grid_axes(2, pair, 1)[0] for pair in pairs]), 0.0)


def _curve_panel(
    density: Density, ax: Any, limits: Floats, rows: Floats | None, style: dict[str, Any]
) -> None:
    color = draw_curve(density, ax, limits, style)
    if rows is not None and len(rows):
        draw_rows(rows, ax, color)
    ax.spines[["top", "right"]].set_visible(False)


def _contour_panel(
    density: Density, ax: Any, limits: Floats, rows: Floats | None, style: dict[str, Any]
) -> Any:
    filled = draw_contours(density, ax, limits, style)
    if rows is not None and len(rows):
        draw_rows(rows, ax, "black")
    return filled


def _corner(
    density: Any,
    host: Any,
    limits: Floats,
    rows: Floats | None,
    names: list[str],
    style: dict[str, Any],
) -> None:
    """Each column's marginal on the diagonal, and each pair's below it."""
    marginal = _marginals(density, limits[: len(names)])
    host.set_axis_off()
    count, gap = len(names), 0.08
    step = 1 / (count - gap)
    ticks = (MaxNLocator(4).tick_values(*ends) for ends in limits[:count])
    crowded = count > 6 or any(len(f"{tick:g}") > 4 for column in ticks for tick in column)
    for down, across in zip(*np.tril_indices(count), strict=True):
        box = (across * step, (count - 1 - down) * step, (1 - gap) * step, (1 - gap) * step)
        ax = host.inset_axes(box)
        pair = sorted({int(across), int(down)})
        panel = (marginal(pair), ax, limits[pair], None if rows is None else rows[:, pair])
        if down == across:
            _curve_panel(*panel, {"color": style.get("color", "C0")})
            ax.set(xlim=limits[across], yticks=[])
            ax.spines["left"].set_visible(False)
        else:
            _contour_panel(*panel, style)
            ax.yaxis.set_major_locator(MaxNLocator(4))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        on_left, at_bottom = across == 0 and down > 0, down == count - 1
        ax.tick_params(labelsize="small", labelleft=on_left, labelbottom=at_bottom)
        ax.tick_params(axis="x", labelrotation=45 if crowded else 0)
        for axis, column, shown in (ax.xaxis, across, at_bottom), (ax.yaxis, down, on_left):
            axis.get_offset_text().set(visible=shown, fontsize="x-small")
            if shown:
                set_label(axis, names[column], width=18)


def _marginals(density: Any, limits: Floats) -> Callable[[list[int]], Density]:
    """The density's own marginals or, where it has no exact ones, histograms of many draws."""
    with suppress(AttributeError, UnanswerableError):
        density.marginal([0, 1])
        return density.marginal  # type: ignore[no-any-return]
    rng = np.random.default_rng(0)
    draws = np.concatenate([density.sample(2**14, rng)[:, : len(limits)].copy() for _ in range(32)])
    return lambda pair: histogram(draws[:, pair], 60, range=limits[pair])
