"""Two columns of a density on one Axes: nested highest-density regions."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap, to_rgb
from matplotlib.patches import Patch

from densitas._compute.arrays import Floats
from densitas.histograms.density import Histogram
from densitas.plotting.canvas import marked_rows
from densitas.plotting.labels import add_legend, percent

SHARES = (0.25, 0.5, 0.8, 0.95)
_GRID_POINTS = 256
# As shares of the axes: the least length of a contour that can carry a label, the least room
# between labels, and the least between a label and the frame.
_SHORTEST_LABELLED, _LABEL_ROOM, _FRAME_ROOM = 0.25, 0.075, 0.04


class Shading(NamedTuple):
    filled: Any  # what a colour bar describes
    lines: Any  # None for a histogram
    names: dict[float, str]  # of each level, from the lowest


def draw_contours(
    density: Any, ax: Any, limits: Floats, shares: list[float], style: dict[str, Any]
) -> Shading:
    style = dict(style)
    color, levels = style.pop("color", "C0"), style.pop("levels", None)
    if isinstance(density, Histogram):
        axes, values = density.edges, density.heights
    else:
        grid = density.grid(_GRID_POINTS, limits=limits)
        axes, values = grid.axes, np.nan_to_num(grid.pdf, posinf=0.0)
    if not values.any():
        raise ValueError("The density is zero everywhere within limits. Widen them.")
    if levels is None:
        # A plateau exactly at a level would not be filled. Where levels tie, the widest is named.
        regions = density._regions(sorted(shares))
        least = values[values > 0].min()
        names = {(1 - 1e-6) * (r.level or least): percent(r.probability) for r in regions}
    else:
        names = {float(level): f"{level:.3g}" for level in levels}
    names = dict(sorted(names.items()))
    bounds = [*names, max(values.max(), *names) * (1 + 1e-6)]
    style.setdefault("cmap", _shades(color, len(names)))
    style.setdefault("norm", BoundaryNorm(bounds, 256))
    lines = None
    if isinstance(density, Histogram):
        cells = np.ma.masked_less(values.T, bounds[0])
        filled = ax.pcolormesh(*axes, cells, rasterized=True, **style)
    else:
        filled = ax.contourf(*axes, values.T, levels=bounds, **style)
        if values.min() < max(names) and values.max() > min(names):
            dark = 0.6 * np.array(to_rgb(color))
            lines = ax.contour(*axes, values.T, levels=list(names), colors=[dark], linewidths=0.6)
    ax.set(xlim=limits[0], ylim=limits[1])
    return Shading(filled, lines, names)


def label_contours(ax: Any, shading: Shading) -> bool:
    """Write each level's name on its longest line. Returns False, undone, if any has no room."""
    if shading.lines is None:
        return False
    corner, stop = np.array([ax.get_xlim(), ax.get_ylim()]).T
    places: list[Floats] = []
    for segments in shading.lines.allsegs[::-1]:
        paths = [(segment - corner) / (stop - corner) for segment in segments]
        lengths = [np.hypot(*np.diff(path, axis=0).T).sum() for path in paths]
        if max(lengths, default=0.0) < _SHORTEST_LABELLED:
            return False
        path = paths[np.argmax(lengths)]
        run = np.roll(path, -4, axis=0) - np.roll(path, 4, axis=0)
        # Text reads best where the line is level.
        scores = np.abs(run[:, 0]) / np.maximum(np.hypot(*run.T), 1e-9) + 0.2 * path[:, 1]
        free = (np.abs(path - 0.5) < 0.5 - _FRAME_ROOM).all(axis=1)
        for place in places:
            free &= np.hypot(*(path - place).T) > _LABEL_ROOM
        if not free.any():
            return False
        places.append(path[free][np.argmax(scores[free])])
    spots = corner + np.array(places) * (stop - corner)
    ax.clabel(
        shading.lines,
        fmt=shading.names,
        manual=spots,
        fontsize="x-small",
        colors="black",
        inline_spacing=3,
    )
    return True


def add_key(ax: Any, shading: Shading, **options: Any) -> None:
    """A legend of the shades, for where labels do not fit."""
    levels = list(shading.names)[::-1]
    patches = [Patch(facecolor=shading.filled.to_rgba(level), linewidth=0) for level in levels]
    add_legend(ax, patches, [shading.names[level] for level in levels], **options)


def draw_points(rows: Floats, ax: Any) -> None:
    chosen, alpha = marked_rows(len(rows))
    ax.scatter(*rows[chosen].T, s=4, color="black", alpha=alpha, linewidths=0)


def _shades(color: Any, steps: int) -> ListedColormap:
    """From nearly white to nearly `color`: light enough for black text, and legible in grey."""
    depth = np.linspace(0.14 if steps > 1 else 0.45, 0.8, 256)[:, None]
    return ListedColormap(1 - depth * (1 - np.array(to_rgb(color))))
