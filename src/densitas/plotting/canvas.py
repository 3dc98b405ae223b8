"""What all pictures share: a figure, axis names, a sample of rows and a grid of panels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from densitas.core.rows import Columns

_MOST_MARKS = 2000


def new_axes(size: tuple[float, float]) -> Any:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def column_names(columns: Columns, dimension: int, labels: Sequence[str] | None) -> list[str]:
    if labels is None:
        numbered = [f"column {position}" for position in range(dimension)]
        return list(columns or (numbered if dimension > 1 else ["x"]))
    names = [labels] if isinstance(labels, str) else list(map(str, labels))
    if len(names) != dimension:
        raise ValueError(f"labels must name {dimension} columns, not {len(names)}.")
    return names


def marked_rows(count: int) -> tuple[Any, float]:
    """Which of `count` rows to mark, and how opaquely. Many are thinned, the same way each time."""
    chosen: Any = np.arange(count)
    if count > _MOST_MARKS:
        chosen = np.random.default_rng(0).choice(count, _MOST_MARKS, replace=False)
    return chosen, float(np.clip(8 / np.sqrt(max(len(chosen), 1)), 0.2, 0.8))


def open_frame(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)


def panel(
    host: Any, place: tuple[int, int], shape: tuple[int, int], gaps: tuple[float, float]
) -> Any:
    """The panel at (row, column) of a grid that fills `host`. `gaps` are shares of a cell."""
    (down, across), (rows, columns), (below, beside) = place, shape, gaps
    height, width = 1 / (rows - below), 1 / (columns - beside)
    corner = across * width, (rows - 1 - down) * height
    return host.inset_axes((*corner, (1 - beside) * width, (1 - below) * height))
