"""Each column's marginal on the diagonal, and each pair's below it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from densitas._compute.arrays import Floats
from densitas.core.answers.clouds import draws, marginal_or_none
from densitas.core.density import Density
from densitas.histograms.fit import histogram
from densitas.kernels.fit import kde
from densitas.plotting.canvas import panel
from densitas.plotting.contours import add_key, draw_contours, draw_points
from densitas.plotting.curves import draw_line, draw_rug
from densitas.plotting.labels import set_label

_GAP = 0.08
_DRAWS, _BANDWIDTHS_IN_VIEW, _MOST_BINS = 2**18, 60, 60


def draw_corner(
    density: Density,
    host: Any,
    limits: Floats,
    rows: Floats | None,
    names: list[str],
    shares: list[float],
    style: dict[str, Any],
) -> None:
    host.set_axis_off()
    count, marginal, keys = len(names), marginals(density, limits), []
    ticks = [_ticks(ends, density.discrete) for ends in limits[:count]]
    crowded = count > 6 or any(len(f"{tick:g}") > 4 for column in ticks for tick in column)
    for down, across in np.transpose(np.tril_indices(count)).tolist():
        ax, pair = panel(host, (down, across), (count, count), (_GAP, _GAP)), sorted({across, down})
        if down == across:
            color = style.get("color", "C0")
            draw_line(marginal(pair), ax, limits[pair], {"color": color})
            if rows is not None:
                draw_rug(rows[:, pair], ax, color)
            ax.set(xlim=limits[across], yticks=[])
            ax.spines["left"].set_visible(False)
        else:
            keys.append(draw_contours(marginal(pair), ax, limits[pair], shares, style))
            if rows is not None:
                draw_points(rows[:, pair], ax)
            ax.set_yticks(ticks[down])
        ax.set_xticks(ticks[across])
        on_left, at_bottom = across == 0 and down > 0, down == count - 1
        ax.tick_params(labelsize="small", labelleft=on_left, labelbottom=at_bottom)
        ax.tick_params(axis="x", labelrotation=45 if crowded else 0)
        for axis, column, shown in (ax.xaxis, across, at_bottom), (ax.yaxis, down, on_left):
            axis.get_offset_text().set(visible=shown, fontsize="x-small")
            if shown:
                set_label(axis, names[column], width=18)
    title = "density" if "levels" in style else "share inside"
    add_key(host, max(keys, key=lambda key: len(key.names)), title=title, loc="upper right")


def _ticks(ends: Floats, whole: bool) -> Floats:
    """None so near the upper end that its label would run into the next panel's first."""
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=whole).tick_values(*ends))
    return ticks[(ticks >= ends[0]) & (ticks <= ends[1] - 0.12 * np.ptp(ends))]


def marginals(density: Density, limits: Floats) -> Callable[[list[int]], Density]:
    """The density's own marginals or, where it has none to draw, estimates from many draws."""
    sample = cache(lambda: draws(density, _DRAWS))

    def marginal(pair: list[int]) -> Density:
        exact = marginal_or_none(density, pair)
        if exact is not None and (len(pair) == 1 or exact._has_volume()):
            return exact
        ends = limits[pair]
        if not density.discrete:
            rows, widths = sample()[:, pair], np.ptp(ends, axis=1) / _BANDWIDTHS_IN_VIEW
            walls = {at: (column.min(), column.max()) for at, column in enumerate(rows.T)}
            return kde(rows, widths, bounds=walls, boundary="reflect")
        steps = np.ceil(np.ptp(ends, axis=1) / _MOST_BINS)
        edges = [
            np.arange(np.ceil(a) - 0.5, b + s, s) for (a, b), s in zip(ends, steps, strict=True)
        ]
        return histogram(sample()[:, pair], edges if len(pair) > 1 else edges[0])

    return marginal
