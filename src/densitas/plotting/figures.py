"""A whole picture of a density: which panels it has, their labels, and its notes."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from densitas._compute.arrays import Data, Floats
from densitas.core.answers.arguments import read_share, wrap
from densitas.core.density import Density
from densitas.core.rows import read_queries
from densitas.plotting import contours, curves
from densitas.plotting.canvas import column_names, new_axes
from densitas.plotting.corner import draw_corner, marginals
from densitas.plotting.labels import add_legend, add_note, set_label
from densitas.plotting.view import View, choose_view, given_view

MOST_CORNER_COLUMNS = 8
MOST_CURVES = 10
_SMALLEST_NOTED_SHARE = 0.003


def plot_density(
    density: Density,
    ax: Any = None,
    *,
    rug: bool | Data = False,
    histogram: bool | Data = False,
    band: bool | float = False,
    hdr: Data = None,
    limits: Data = None,
    labels: Sequence[str] | None = None,
    colorbar: bool = False,
    **style: Any,
) -> Any:
    """Draw a curve or stems for one column, contours for two, and a corner plot for more.

    Parameters
    ----------
    density : Density
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    rug : bool or rows
        Mark the fitted rows, or the rows given: as ticks in one column, as points in more.
    histogram : bool or rows
        In one column, put a histogram of the fitted rows, or of those given, behind the curve.
    band : bool or float
        In one column, a kernel estimate's confidence band at this level. True is 0.95.
    hdr : one or more probabilities
        The highest-density regions to shade. Contours default to 0.25, 0.5, 0.8 and 0.95.
    limits : (low, high), or one pair for each column
        The ends of the axes. The default shows the whole density, less any far tail.
    labels : one str for each column
        The default is the column names.
    colorbar : bool
        Whether contours of two columns also get a scale of density.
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
    names = column_names(density.columns, density.dimension, labels)
    rows, binned = _rows(density, rug, "rug"), _rows(density, histogram, "histogram")
    shares = [] if hdr is None else [read_share(share) for share in np.ravel(hdr).tolist()]
    if density.dimension > 1 and (band or binned is not None):
        raise ValueError("band and histogram are for one column. Plot a marginal.")
    members = _members(density)
    if len(members) > 1 and (band or shares):
        raise ValueError("band and hdr are for one density. Index one of the batch.")
    view = _view([member for _, member in members], limits)
    if view is None and (shares or rows is not None or binned is not None):
        raise ValueError("rug, histogram and hdr need a density of numbers, not of labels.")
    ax, notes = new_axes(_size(density)) if ax is None else ax, []
    if density.dimension == 1:
        ends = None if view is None else view.limits
        fill = len(members) == 1 and not (band or shares or binned is not None)
        lines = [curves.draw_line(member, ax, ends, style, fill) for _, member in members]
        if len(members) > 1:
            add_legend(ax, lines, [name for name, _ in members])
        if ends is not None:
            sides, masses = ax.get_xlim(), density._row_masses() if histogram is True else None
            _decorate(density, ax, ends, lines[0].get_color(), rows, binned, masses, band, shares)
            ax.set_xlim(sides, auto=None)
        set_label(ax.xaxis, names[0])
        ax.set_ylabel("probability" if density.discrete else "density")
    else:
        assert view is not None
        shares = shares or list(contours.SHARES)
        if density.dimension == 2:
            _plane(density, ax, view.limits, rows, shares, colorbar, style)
            set_label(ax.xaxis, names[0])
            set_label(ax.yaxis, names[1], width=45)
        else:
            draw_corner(density, ax, view.limits, rows, names[:MOST_CORNER_COLUMNS], shares, style)
            notes += note_first(MOST_CORNER_COLUMNS, density.dimension, "columns")
    notes += note_first(MOST_CURVES, int(np.prod(getattr(density, "batch_shape", ()))), "densities")
    if view is not None and view.share_outside >= _SMALLEST_NOTED_SHARE:
        share = float(f"{100 * view.share_outside:.1g}")
        notes.append(f"About {share:g}% of the mass lies beyond the axes.")
    add_note(ax, notes)
    return ax


def save_plot(density: Density, path: Path) -> None:
    """Draw to a file without pyplot, which would look for a window system."""
    figure = Figure(figsize=_size(density), layout="constrained")
    plot_density(density, figure.add_subplot())
    figure.savefig(path, dpi=200)


def note_first(shown: int, count: int, things: str) -> list[str]:
    """A note, and a warning, if some are left out."""
    if count <= shown:
        return []
    part = f"first {shown} of {count:,} {things}"
    warnings.warn(f"The plot shows only the {part}. Choose fewer to see others.", stacklevel=4)
    return [f"The {part}."]


def _size(density: Density) -> tuple[float, float]:
    side = min(1.0 + 1.7 * density.dimension, 11.0)
    return {1: (5.5, 3.5), 2: (5.2, 4.2)}.get(density.dimension, (side, side))


def _members(density: Any) -> list[tuple[object, Any]]:
    """The density alone, or the first of a batch, each with its name."""
    if not getattr(density, "batch_shape", ()):
        return [(None, density)]
    if density.dimension > 1 or len(density.batch_shape) > 1:
        density._require_single("be drawn")
    if density.groups is not None:
        return [(group, density[group]) for group in density.groups[:MOST_CURVES].tolist()]
    return [(density[i], density[i]) for i in range(min(density.batch_shape[0], MOST_CURVES))]


def _view(densities: list[Any], limits: Data) -> View | None:
    """What holds them all, or None for labels."""
    if hasattr(densities[0], "labels") and densities[0].dimension == 1:
        return None
    if limits is not None:
        return given_view(limits, densities[0].dimension)
    views = [choose_view(density) for density in densities]
    if len(views) == 1:
        return views[0]
    ends = np.array([view.limits for view in views])
    return View(np.array([[ends.min(), ends.max()]]), 0.0)


def _rows(density: Density, option: bool | Data, name: str) -> Floats | None:
    if option is False or option is None:
        return None
    rows = getattr(density, "data", None) if option is True else option
    if rows is None:
        raise ValueError(f"This density keeps no rows, so {name}=True has none. Pass {name}=X.")
    rows = read_queries(rows, density.dimension, density.columns, name)[0].copy()
    if (wraps := density._periodic()).any():
        rows[:, wraps] = wrap(rows[:, wraps], *density._support()[wraps].T)
    return rows if len(rows) else None


def _decorate(
    density: Density,
    ax: Any,
    limits: Floats,
    color: Any,
    rows: Floats | None,
    binned: Floats | None,
    masses: Floats | None,
    band: bool | float,
    shares: list[float],
) -> None:
    if binned is not None:
        curves.draw_bars(binned, masses, ax, limits, density.discrete)
    if band:
        curves.draw_band(density, ax, limits, 0.95 if band is True else band, color)
    for region in density._regions(shares) if shares else ():
        curves.draw_region(density, ax, limits, region, color)
    if rows is not None:
        curves.draw_rug(rows, ax, color)


def _plane(
    density: Density,
    ax: Any,
    limits: Floats,
    rows: Floats | None,
    shares: list[float],
    colorbar: bool,
    style: dict[str, Any],
) -> None:
    drawn = marginals(density, limits)([0, 1])
    shading = contours.draw_contours(drawn, ax, limits, shares, style)
    if rows is not None:
        contours.draw_points(rows, ax)
    # Text is lost among points, and among a neighbour estimate's ragged lines.
    if rows is not None or not (density._normalized and contours.label_contours(ax, shading)):
        title = "density" if "levels" in style else "share inside"
        contours.add_key(ax, shading, title=title, loc="upper left", bbox_to_anchor=(1, 1))
    if colorbar:
        bar = ax.figure.colorbar(shading.filled, ax=ax, label="density", format="%.2g", aspect=25)
        bar.outline.set_visible(False)
