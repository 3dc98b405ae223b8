"""One or two columns of a density on one Axes."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm, ListedColormap, to_rgb

from densitas._compute.arrays import Floats
from densitas.histograms.density import Histogram

_CURVE_POINTS, _CONTOUR_POINTS = 1024, 256
# Contours lie near the levels that enclose these shares of the mass in view. Evenly spaced levels
# would show a sharp peak and nothing else.
_SHARES = (0.99, 0.95, 0.85, 0.7, 0.5, 0.3, 0.1)
_MOST_MARKS = 2000


def draw_curve(density: Any, ax: Any, limits: Floats, style: dict[str, Any]) -> Any:
    """A line, or a histogram's steps, over a light fill. Returns the colour used."""
    if isinstance(density, Histogram):
        edges = density.edges
        x, y = np.repeat(edges, 2), np.pad(np.repeat(density.heights, 2), 1)
    else:
        grid = density.grid(_CURVE_POINTS, limits=limits)
        x, y = grid.axes[0], grid.pdf
    had_data, before = ax.has_data(), ax.get_xlim()
    (line,) = ax.plot(x, y, **style)
    fill = ax.fill_between(x, y, color=line.get_color(), alpha=0.15, linewidth=0)
    fill.sticky_edges.y.append(0.0)
    low, high = limits[0]
    if isinstance(density, Histogram):
        low, high = low - 0.02 * (high - low), high + 0.02 * (high - low)
    if had_data:
        low, high = min(low, before[0]), max(high, before[1])
    ax.set_xlim(low, high, auto=None)
    return line.get_color()


def draw_contours(density: Any, ax: Any, limits: Floats, style: dict[str, Any]) -> Any:
    """Filled contours, or a histogram's cells. Returns what a colour bar should describe."""
    style = dict(style)
    color, levels = style.pop("color", "C0"), style.pop("levels", None)
    if isinstance(density, Histogram):
        axes, values, masses = density.edges, density.heights, density.probabilities
    else:
        grid = density.grid(_CONTOUR_POINTS, limits=limits)
        axes, values, masses = grid.axes, grid.pdf, grid.pdf
    levels = _levels(values, masses) if levels is None else np.asarray(levels, dtype=np.float64)
    if "cmap" not in style:
        style["cmap"] = _shades(color, len(levels) - 1)
    style.setdefault("norm", BoundaryNorm(levels, 256))
    if isinstance(density, Histogram):
        filled = ax.pcolormesh(*axes, np.ma.masked_equal(values.T, 0), rasterized=True, **style)
    else:
        filled = ax.contourf(*axes, values.T, levels=levels, **style)
        if values.max() > levels[0]:
            ax.contour(*axes, values.T, levels=levels[:-1], colors=[color], linewidths=0.4)
    ax.set(xlim=limits[0], ylim=limits[1])
    return filled


def draw_rows(rows: Floats, ax: Any, color: Any) -> None:
    """A rug under a curve, or points over contours. Many rows are thinned evenly."""
    if len(rows) > _MOST_MARKS:
        rows = rows[np.random.default_rng(0).choice(len(rows), _MOST_MARKS, replace=False)]
    alpha = float(np.clip(8 / np.sqrt(len(rows)), 0.2, 0.8))
    if rows.shape[1] == 1:
        ticks = [[(x, 0.0), (x, 0.03)] for x in rows[:, 0]]
        rug = LineCollection(ticks, colors=[color], linewidths=0.7, alpha=alpha)
        rug.set_transform(ax.get_xaxis_transform())
        ax.add_collection(rug, autolim=False)
    else:
        ax.scatter(*rows.T, s=4, color="black", alpha=alpha, linewidths=0)


def _levels(values: Floats, masses: Floats) -> Floats:
    """Rising densities of two digits each, the last of them at or above the peak."""
    if not values.any():
        raise ValueError("The density is zero everywhere within limits. Widen them.")
    order = np.argsort(values, axis=None)[::-1]
    enclosed = np.cumsum(masses.ravel()[order])
    heights = values.ravel()[order[np.searchsorted(enclosed, np.multiply(_SHARES, enclosed[-1]))]]
    heights *= 1 - 1e-6  # A plateau exactly at the lowest level would not be filled.
    unit = 10.0 ** (np.floor(np.log10([*heights, values.max()])) - 1)
    rounded = np.append(np.floor(heights / unit[:-1]), np.floor(values.max() / unit[-1]) + 1)
    return np.unique([float(f"{level:.2g}") for level in rounded * unit])


def _shades(color: Any, steps: int) -> ListedColormap:
    """From nearly white, through `color`, to a little darker: legible in grey too."""
    depth = np.linspace(0.1 if steps > 1 else 0.6, 1.25, 256)[:, None]
    base = np.array(to_rgb(color))
    return ListedColormap(np.where(depth < 1, 1 - depth * (1 - base), base * (2 - depth)))
