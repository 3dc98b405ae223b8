"""Cover a density on the line with panels, until both tails have a small relative error."""

from collections.abc import Callable
from functools import partial

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.panels import NARROWEST, NODES, Panels, evaluate, fit_panels, join

# A share of the mass below this is lost to underflow anyway.
_NEGLIGIBLE = 1e-305
# Where the density falls by this factor within one panel, halving would take many rounds.
_STEEP = 1e-6
_FARTHEST, _NEAREST = 1e300, 1e-305
# Only a density with thousands of kinks that are not knots uses these up.
_MOST_NEW_PANELS, _MOST_ROUNDS = 2**15, 256
# The first call reaches far enough for a Gaussian tail to underflow.
_FIRST_STEPS, _FIRST_GROWTH = 10, 1.3


def cover(
    logpdf: Callable[[Floats], Floats], knots: Floats, support: Floats, tolerance: float
) -> Panels:
    """Each round makes at most one call of `logpdf`, for all the panels that it splits or adds."""
    gaps = np.diff(knots)
    inset = float(np.median(gaps)) * 2.0**-20
    ends = np.clip(support, -_FARTHEST, _FARTHEST)
    left, right = (
        _outward(knots[0], -gaps[0], ends[0], _FIRST_STEPS, _FIRST_GROWTH),
        _outward(knots[-1], gaps[-1], ends[1], _FIRST_STEPS, _FIRST_GROWTH),
    )
    low, high = _pairs([left, knots, right])

    def ask(nodes: Floats) -> Floats:
        return logpdf(nodes.ravel()).reshape(nodes.shape)

    panels = fit_panels(ask, low, high, np.maximum(-low, high), inset)
    most = len(low) + _MOST_NEW_PANELS
    for turn in range(_MOST_ROUNDS):
        if panels.top.max() == -np.inf:
            break
        log_units = panels.log_units()
        units = np.exp(log_units - log_units.max())
        units /= units @ panels.mean
        steps = 16 << min(turn, 4)
        low, high = _pairs(_extensions(panels, units, ends, steps))
        excess = _excess_error(panels, units, support, tolerance)
        failing = np.flatnonzero(excess > 1)
        # Short of room, the worst go first and leave some for their own parts.
        room = max(most - len(units), 0) // 4
        failing = failing[np.argsort(-excess[failing], kind="stable")[: room if room > 64 else 0]]
        failing.sort()
        if not (len(failing) or len(low)):
            break
        parents = panels.take(failing)
        added = low, high, np.maximum(-low, high)
        parts = zip(added, *_split(parents, support, steps), strict=True)
        low, high, reach = map(np.concatenate, parts)
        source = partial(_inherit_or_ask, parents, ask, tolerance / 8)
        kept = panels.take(np.delete(np.arange(len(units)), failing))
        panels = join(kept, fit_panels(source, low, high, reach, inset))
    return panels


def _inherit_or_ask(
    parents: Panels, ask: Callable[[Floats], Floats], tolerance: float, nodes: Floats
) -> Floats:
    """Down a tail the log is smooth though the density is steep, so a parent's fit of it serves."""
    smooth = parents.take(np.flatnonzero(parents.log_error < tolerance))
    middles, logs = nodes[:, len(NODES) // 2], np.empty_like(nodes)
    index = np.searchsorted(smooth.high, middles)
    known = np.append(smooth.low, np.inf)[index] < middles
    index = index[known]
    low, high = smooth.low[index, None], smooth.high[index, None]
    places = (nodes[known] - low) / (high - low) * 2 - 1
    logs[known] = smooth.top[index, None] + evaluate(smooth.log_coefficients[index], places)
    if not known.all():
        logs[~known] = ask(nodes[~known])
    return logs


def _pairs(runs: list[Floats]) -> tuple[Floats, Floats]:
    """The lower and upper ends of the panels between the points of each run."""
    edges = [np.unique(run) for run in runs] or [np.empty(0)]
    return np.concatenate([run[:-1] for run in edges]), np.concatenate([run[1:] for run in edges])


def _outward(start: float, step: float, end: float, count: int, growth: float = 2) -> Floats:
    """From `start` toward `end`, in steps that grow."""
    with np.errstate(over="ignore"):
        points = start + step / (growth - 1) * (float(growth) ** np.arange(count + 1) - 1)
    return np.clip(points, min(start, end), max(start, end))


def _extensions(panels: Panels, units: Floats, ends: Floats, count: int) -> list[Floats]:
    """Further edges on each side where the tail has neither underflowed nor reached its end."""
    runs = []
    for side, edge, sign in ((0, panels.low[0], -1), (-1, panels.high[-1], 1)):
        top, width = panels.top[side], panels.high[side] - panels.low[side]
        if top > -np.inf and units[side] * np.exp(panels.logs[side, side] - top) > _NEGLIGIBLE:
            runs.append(_outward(edge, 2 * sign * width, ends[side], count))
    return runs


def _excess_error(panels: Panels, units: Floats, support: Floats, tolerance: float) -> Floats:
    """Each panel's error over what it is allowed; 0 where splitting cannot help."""
    masses, width = units * panels.mean, panels.high - panels.low
    before = np.append(0.0, np.cumsum(masses)[:-1])
    after = np.append(np.cumsum(masses[::-1])[-2::-1], 0.0)
    # Near an end of the support, small distances keep all their digits.
    to_end = np.minimum(panels.high - support[0], support[1] - panels.low)
    size = np.maximum(np.maximum(-panels.low, panels.high), np.minimum(panels.reach, to_end))
    grain = np.maximum(np.spacing(size), _NEAREST)
    # The error is small beside the density everywhere in the panel, or beside what rounding x
    # does, or beside the smaller tail, in which many panels' errors add up.
    at_end = (panels.low == support[0]) | (panels.high == support[1])
    least = np.where(at_end & (panels.least < _STEEP), 0.0, panels.least)
    allowed = units * least * (tolerance + 8 * grain / width)
    allowed += tolerance * np.minimum(before, after) / 16 + _NEGLIGIBLE
    errors = units * np.maximum(panels.error, 1e-16 * at_end)
    return np.where(width > 2 * NARROWEST * grain, errors / allowed, 0.0)


def _split(panels: Panels, support: Floats, depth: int) -> list[tuple[Floats, Floats, Floats]]:
    """Halve mild panels, cut steep ones at their nodes, and close in on the support's ends."""
    at_start = panels.low == support[0]
    at_stop = (panels.high == support[1]) & ~at_start
    inner, steep = ~(at_start | at_stop), panels.least < _STEEP
    halvings = np.append(0.5 ** np.arange(depth + 1), 0.0)
    plans = [
        (inner & ~steep, panels.low, panels.high, np.array([0.0, 0.5, 1.0])),
        (inner & steep, panels.low, panels.high, NODES),
        (at_start, panels.low, panels.high, halvings),
        (at_stop, panels.high, panels.low, halvings),
    ]
    parts = []
    for chosen, starts, stops, shares in plans:
        start, stop = starts[chosen, None], stops[chosen, None]
        offsets = (stop - start) * shares
        offsets[np.abs(offsets) < np.maximum(NARROWEST * np.abs(np.spacing(start)), _NEAREST)] = 0
        edges = np.sort(np.where(shares == 1, stop, start + offsets), axis=1)
        real = edges[:, :-1] < edges[:, 1:]
        reach = np.broadcast_to(panels.reach[chosen, None], real.shape)
        parts.append((edges[:, :-1][real], edges[:, 1:][real], reach[real]))
    return parts
