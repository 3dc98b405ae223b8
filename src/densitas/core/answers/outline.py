"""The peaks of a density on the line, and the stretches on which it is above a level."""

from functools import cached_property, partial

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas.core.answers.arguments import require_mass
from densitas.core.answers.line import fine_logpdf, quick_logpdf, tolerance
from densitas.core.answers.windows import windows
from densitas.core.density import Density

_MOST_WHOLE_NUMBERS = 2**14
# In knots: so far from the stretch that it stands for, a window's end is no false peak.
_OVERLAP = 32


def find_modes(density: Density) -> Floats:
    require_mass(density, "give modes")
    if packed := density._packed:
        return packed.unpack(find_modes(packed.density))
    found = []
    for window, first, last in windows(density, _OVERLAP):
        places, heights = peaks = _peaks(window)
        found.append(np.compress((first <= places) & (places < last), peaks, axis=1))
    places, heights = np.hstack(found)
    return places[np.argsort(-heights, kind="stable"), None]


def stretches(density: Density, log_level: float) -> Floats:
    """The K × 2 intervals on which the density is positive and reaches the level."""
    found = np.empty((0, 2))
    for window, _, _ in windows(density):
        more = Outline(window).above(log_level)
        if len(found) and len(more) and found[-1, 1] == more[0, 0]:
            more[0, 0], found = found[-1, 0], found[:-1]
        found = np.concatenate([found, more])
    return found


def _peaks(density: Density) -> tuple[Floats, Floats]:
    """The modes and the log density at them. A flat top gives its middle."""
    table, noise = density._table, tolerance(density) / 10
    x, logs, (start, stop) = table.nodes, table.logs + table.log_total, density._support()[0]
    if wraps := density._periodic()[0]:
        # Cut the circle where the density is lowest.
        cut = int(np.argmin(logs))
        x, logs = np.append(x[cut:], x[:cut] + (stop - start)), np.roll(logs, -cut)

    def home(points: Floats) -> Floats:
        return np.where(points >= stop, points - (stop - start), points) if wraps else points

    first, best, last = _summits(logs, noise).T
    brackets = x[np.clip(np.stack([first - 1, last + 1], axis=1), 0, len(x) - 1)]
    low, high = brackets.T
    for _ in range(40):
        middle = low + (high - low) / 2
        rises = table.rises_at(home(middle))
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    flat = last - first > 3
    places = np.where(flat, x[first] + (x[last] - x[first]) / 2, high)
    heights = quick_logpdf(density, home(places))
    # At a kink or a jump the polynomial misleads, so the density itself is searched.
    fallen = ~(heights >= logs[best] - 10 * noise)
    rough = np.flatnonzero(fallen | np.isnan(table.logpdf(home(places), 1000 * noise)))
    places[fallen], heights[fallen] = x[best][fallen], logs[best][fallen]
    for _ in range(8):
        if not len(rough):
            break
        points = np.linspace(brackets[rough, 0], brackets[rough, 1], 17, axis=1)
        values = quick_logpdf(density, home(points).ravel()).reshape(points.shape)
        top = values.argmax(axis=1)[:, None]
        better = values.max(axis=1) > heights[rough] + noise
        places[rough[better]] = np.take_along_axis(points, top, 1)[better, 0]
        heights[rough[better]] = values.max(axis=1)[better]
        brackets[rough] = np.take_along_axis(points, np.clip(top + np.array([-1, 1]), 0, 16), 1)
        rough = rough[values.min(axis=1) < heights[rough] - noise]
    places = home(places)
    if not wraps:
        at_start, at_stop = first == 0, last == len(x) - 1
        short = x[last] - x[first] < density._resolution()[0] / 8
        places[at_start & short], places[at_stop & short] = table.edges[[0, -1]]
    return places, heights


@compiled
def _summits(logs: Floats, noise: float) -> Integers:
    """The first, best and last node of each top that stands `noise` above the dips beside it."""
    found, count = np.empty((len(logs) // 2 + 1, 3), np.int64), 0
    best, lowest, climbing = 0, -np.inf, True
    for i in range(len(logs) + 1):
        value = logs[i] if i < len(logs) else -np.inf
        # Far down a tail, the log's own rounding is the larger noise.
        margin = noise + 1e-14 * abs(value) if value > -np.inf else 0.0
        if not climbing:
            lowest = min(lowest, value)
            best, climbing = i, value > lowest + margin
        elif value > logs[best]:
            best = i
        elif value < logs[best] - margin:
            first = best
            while first > 0 and logs[first - 1] >= logs[best] - margin:
                first -= 1
            found[count, 0], found[count, 1], found[count, 2] = first, best, i - 1
            count, lowest, climbing = count + 1, value, False
    return found[:count]


class Outline:
    """Points in order, so close that the density crosses no level twice between two of them."""

    def __init__(self, density: Density) -> None:
        self._density, self._logpdf = density, fine_logpdf(density)
        density._support()  # A batch of densities refuses here, with its own advice.
        if density._normalized and not density.discrete:
            self._logpdf = partial(quick_logpdf, density)
            table, (peaks, heights) = density._table, _peaks(density)
            x, logs = (
                np.append(table.nodes, peaks),
                np.append(table.logs + table.log_total, heights),
            )
            order = np.argsort(x, kind="stable")
            self.x, self.logs, self._ends = x[order], logs[order], table.ends
        else:
            self.x = self._whole_numbers() if density.discrete else self._knots_and_beyond()
            self.logs, self._ends = self._logpdf(self.x), self.x[[0, -1]]

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.logs[np.isfinite(self.logs)])

    def above(self, log_level: float) -> Floats:
        """The K × 2 intervals on which the density is positive and reaches the level."""
        log_level = max(log_level, np.finfo(float).min)
        inside = self.logs >= log_level
        steps = np.flatnonzero(inside[:-1] != inside[1:])
        brackets = np.stack([steps + ~inside[steps], steps + inside[steps]], axis=1)
        crossings = self._close_in(self.x[brackets], self.logs[brackets], log_level)
        start, stop = self._ends[:1][inside[:1]], self._ends[1:][inside[-1:]]
        return np.concatenate([start, crossings, stop]).reshape(-1, 2)

    def _close_in(self, x: Floats, logs: Floats, log_level: float) -> Floats:
        """Each row holds a point inside and a point outside. Few, large calls narrow them."""
        whole = self._density.discrete
        while True:
            span = x[:, 1] - x[:, 0]
            smooth = (logs[:, 0] - logs[:, 1] < 1e-5) & (not whole)
            grain = np.maximum(np.spacing(np.abs(x).max(axis=1)), 1.0 if whole else 1e-305)
            rows = np.flatnonzero(~smooth & (np.abs(span) > grain))
            if not len(rows):
                break
            parts = int(np.clip(2048 // len(rows), 4, 256))
            between = x[rows, :1] + span[rows, None] * np.arange(1, parts) / parts
            between = np.round(between) if whole else between
            values = self._logpdf(between.ravel()).reshape(between.shape)
            points = np.hstack([x[rows, :1], between, x[rows, 1:]])
            values = np.hstack([logs[rows, :1], values, logs[rows, 1:]])
            pair = np.argmax(values < log_level, axis=1)[:, None] + [-1, 0]
            x[rows] = np.take_along_axis(points, pair, 1)
            logs[rows] = np.take_along_axis(values, pair, 1)
        high, low = logs[smooth].T
        x[smooth, 0] += span[smooth] * (high - log_level) / (high - low)
        return x[:, 0]

    def _whole_numbers(self) -> Floats:
        density = self._density
        low, high = density.ppf(1e-17), min(density.isf(1e-17), 2.0**1000)
        if high - low < _MOST_WHOLE_NUMBERS:
            return np.arange(low, high + 1)
        spread = low - 1 + np.geomspace(1, high - low + 1, 1024)
        return np.unique(np.round([*np.linspace(low, high, 1024), *spread, *density.modes()]))

    def _knots_and_beyond(self) -> Floats:
        knots = self._density._knots()
        beyond = (knots[-1] - knots[0]) * 2.0 ** np.arange(-6, 64)
        return np.concatenate([knots[0] - beyond[::-1], knots, knots[-1] + beyond])
