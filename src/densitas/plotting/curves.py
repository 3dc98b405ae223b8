"""One column of a density on one Axes: a curve, steps or stems, and what may go with them."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from densitas._compute.arrays import Floats
from densitas.core.answers.regions import Region
from densitas.histograms.density import Histogram
from densitas.histograms.fit import histogram
from densitas.plotting.canvas import marked_rows, open_frame
from densitas.plotting.labels import percent, set_tick_names

_CURVE_POINTS = 1024
_MOST_STEMS = 120
_MOST_NAMED_STEMS = 60
# A pole's values this near the side of the picture do not set the height of the axes.
_POLE_WIDTH = 0.005


def draw_line(
    density: Any, ax: Any, limits: Floats | None, style: dict[str, Any], fill: bool = True
) -> Any:
    """Returns the line. `limits` is None for a density of labels."""
    open_frame(ax)
    if limits is None:
        return _draw_labels(density, ax, style)
    low, high = limits[0]
    had_data, before = ax.has_data(), ax.get_xlim()
    if density.discrete and high - low <= _MOST_STEMS:
        x = np.arange(np.ceil(low), np.floor(high) + 1)
        line = _draw_stems(x, density.pdf(x), ax, style)
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    else:
        x, y = _curve(density, limits)
        (line,) = ax.plot(x, y, **style)
        line.sticky_edges.y.append(0.0)
        ax.update_datalim([(x[0], 0.0)])
        if fill:
            ax.fill_between(x, y, color=line.get_color(), alpha=0.15, linewidth=0)
    if isinstance(density, Histogram):
        low, high = low - 0.02 * (high - low), high + 0.02 * (high - low)
    if had_data:
        low, high = min(low, before[0]), max(high, before[1])
    ax.set_xlim(low, high, auto=None)
    return line


def _curve(density: Any, limits: Floats) -> tuple[Floats, Floats]:
    if isinstance(density, Histogram):
        return np.repeat(density.edges, 2), np.pad(np.repeat(density.heights, 2), 1)
    grid = density.grid(_CURVE_POINTS, limits=limits)
    x, y = grid.axes[0], grid.pdf
    if np.isinf(y).any():
        margin = int(_POLE_WIDTH * len(x))
        y = np.minimum(y, np.nan_to_num(y[margin:-margin], posinf=0.0).max())
    return x, y


def _draw_stems(x: Floats, y: Floats, ax: Any, style: dict[str, Any]) -> Any:
    size = float(np.clip(200 / max(len(x), 1), 2, 5))
    (dots,) = ax.plot(x, y, **{"linestyle": "", "marker": "o", "markersize": size, **style})
    ax.vlines(x, 0, y, colors=[dots.get_color()], linewidths=size / 4).sticky_edges.y.append(0.0)
    return dots


def _draw_labels(density: Any, ax: Any, style: dict[str, Any]) -> Any:
    """Of very many labels, the most probable, in their own order."""
    shown = np.sort(np.argsort(-density.p, kind="stable")[:_MOST_NAMED_STEMS])
    names = ["others" if label is None else label for label in density.labels[shown]]
    places = np.arange(len(shown), dtype=np.float64)
    dots = _draw_stems(places, density.p[shown], ax, style)
    set_tick_names(ax.xaxis, places.tolist(), names)
    if len(names) * max(len(str(name)) for name in names) > 50:
        ax.tick_params(axis="x", labelrotation=90, labelsize="small" if len(names) < 30 else 5)
    ax.set_xlim(-0.5, len(shown) - 0.5)
    return dots


def draw_band(density: Any, ax: Any, limits: Floats, level: float, color: Any) -> None:
    if not hasattr(density, "band"):
        raise density._unanswerable("give a band", "only a kernel estimate has one. Use ds.kde")
    band = density.band(level, limits=limits, rng=0)
    name = f"{percent(level)} confidence band"
    ax.fill_between(band.x, band.low, band.high, color=color, alpha=0.22, linewidth=0, label=name)


def draw_region(density: Any, ax: Any, limits: Floats, region: Region, color: Any) -> None:
    """Shade under the curve. The shades of nested regions add up."""
    x, y = _curve(density, limits)
    name = f"{percent(region.probability)} region"
    for low, high in region.intervals + density.discrete * np.array([-0.5, 0.5]):
        for start, stop in [(low, high)] if low <= high else [(low, x[-1]), (x[0], high)]:
            ends = np.clip([start, stop], x[0], x[-1])
            within, heights = (x >= start) & (x <= stop), np.interp(ends, x, y)
            outline = np.r_[ends[0], x[within], ends[1]], np.r_[heights[0], y[within], heights[1]]
            ax.fill_between(*outline, color=color, alpha=0.22, linewidth=0, label=name)
            name = "_"


def draw_bars(
    rows: Floats, masses: Floats | None, ax: Any, limits: Floats, whole_numbers: bool
) -> None:
    """A histogram of the rows in view, scaled so that those beyond it keep their share."""
    low, high = limits[0]
    amounts: dict[str, Any] = {
        "counts" if masses is not None and not (masses % 1).any() else "weights": masses
    }
    if whole_numbers:
        step = np.ceil((high - low) / _MOST_STEMS)
        bars = histogram(rows, np.arange(np.ceil(low) - 0.5, high + step, step), **amounts)
    else:
        ends = max(low, rows.min()), min(high, rows.max())
        bars = histogram(rows, range=ends if ends[0] < ends[1] else (low, high), **amounts)
    heights = bars.counts / (bars.counts.sum() + bars.outside) / np.diff(bars.edges)
    ax.stairs(heights, bars.edges, fill=True, color="0.86", zorder=0.5, label="rows")
    ax.vlines(bars.edges[1:-1], 0, heights[1:], colors="white", linewidths=0.5, zorder=0.6)


def draw_rug(rows: Floats, ax: Any, color: Any) -> None:
    chosen, alpha = marked_rows(len(rows))
    ticks = [[(x, 0.0), (x, 0.03)] for x in rows[chosen, 0]]
    rug = LineCollection(ticks, colors=[color], linewidths=0.7, alpha=alpha)
    rug.set_transform(ax.get_xaxis_transform())
    ax.add_collection(rug, autolim=False)
