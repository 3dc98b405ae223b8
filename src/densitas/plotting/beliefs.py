"""Prior against posterior, with a panel for each unknown parameter."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.special import erf, ndtr

from densitas._compute.arrays import Floats
from densitas.bayes.conjugate import Conjugate
from densitas.bayes.natural_prior import NaturalPrior
from densitas.bayes.priors import improper_group
from densitas.families.distribution import quietly
from densitas.families.von_mises import VonMises
from densitas.kernels.fit import kde
from densitas.plotting.canvas import new_axes, open_frame, panel
from densitas.plotting.figures import MOST_CURVES, note_first
from densitas.plotting.labels import add_legend, add_note, set_label

_MOST_PANELS, _MOST_ACROSS = 12, 3
# Each curve has a point at the quantile that matches the normal's at each of these.
_SCORES = np.linspace(-4.5, 4.5, 181)
_DRAWS = 2**15
# The prior widens the view to at most this many times the posterior's.
_MOST_WIDENING = 3.0
# The axes reach at most this many times the height that the bulk would have if it were flat.
_TALLEST = 5.0

# Points and heights, with the parameter's own axes between these two and the points' axis.
Curves = dict[str, Floats]


@quietly
def plot_beliefs(model: Conjugate, ax: Any = None, **style: Any) -> Any:
    groups = list(model)[:MOST_CURVES]
    after = [_curves(model, member.posterior) for member in [model[g] for g in groups] or [model]]
    # An improper prior has no scale on which to draw it.
    before = None if improper_group(model._prior) is not None else _curves(model, model._prior)
    entries = [(name, at) for name, both in after[0].items() for at in np.ndindex(both.shape[1:-1])]
    count = min(len(entries), _MOST_PANELS)
    across = 2 if count == 4 else min(count, _MOST_ACROSS)
    shape = math.ceil(count / across), across
    if ax is None:
        ax = new_axes((5.5, 3.5) if count == 1 else (0.4 + 3.1 * across, 0.6 + 2.4 * shape[0]))
    if count > 1:
        ax.set_axis_off()
    for number, (name, at) in enumerate(entries[:count]):
        own = ax if count == 1 else panel(ax, divmod(number, across), shape, (0.24, 0.22))
        prior = None if before is None else _entry(before[name], at, after[0][name].shape)
        lines = _draw(
            own, prior, [_entry(each[name], at, each[name].shape) for each in after], style
        )
        set_label(own.xaxis, name + _subscript(model, at), width=30)
        own.set_ylabel("density" if number % across == 0 else "")
        if count > 1:
            own.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    names = [*(groups or ["posterior"]), "prior"][: len(lines)]
    place = {} if count == 1 else {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 6}
    add_legend(ax, lines, names, **place)
    notes = note_first(_MOST_PANELS, len(entries), "parameters")
    add_note(ax, notes + note_first(MOST_CURVES, len(list(model)), "groups"))
    return ax


def _entry(both: Floats, at: tuple[int, ...], shape: tuple[int, ...]) -> Floats:
    """One curve. A prior may have a single one for every entry of a vector."""
    return np.stack([np.broadcast_to(part, shape[1:])[at] for part in both])


def _subscript(model: Conjugate, at: tuple[int, ...]) -> str:
    names = getattr(model.posterior, "labels", None)
    if names is None and model.statistics is not None:
        names = model.statistics.columns
    return f"[{', '.join(str(i if names is None else names[i]) for i in at)}]" if at else ""


def _curves(model: Conjugate, density: Any) -> Curves:
    """Of the parameters that `interval` names. A density is the inverse slope of its quantiles."""
    if isinstance(density, NaturalPrior):
        return _smoothed_draws(model, density)
    levels = erf(_SCORES[_SCORES > -1e-9].clip(0) / math.sqrt(2))
    intervals = [model._pair.intervals(density, level) for level in levels]
    normal, curves = np.exp(-(_SCORES**2) / 2) / math.sqrt(2 * math.pi), {}
    for name in intervals[0]:
        low, high = np.moveaxis(np.array([each[name] for each in intervals]), 0, -1)
        x = np.concatenate([low[..., :0:-1], high], axis=-1)
        curves[name] = np.stack([x, normal / np.gradient(x, _SCORES, axis=-1, edge_order=2)])
    return curves


def _smoothed_draws(model: Conjugate, density: NaturalPrior) -> Curves:
    """Where quantiles come from a sum over nodes, they are too rough to differentiate."""
    values = density._members(density._sample(_DRAWS, np.random.default_rng(0))).parameters
    if isinstance(peak := density.peak, VonMises):
        values["mu"] = peak.mu + np.angle(np.exp(1j * (values["mu"] - peak.mu)))
    curves = {}
    for name in model._pair.intervals(density, 0.5):
        draws = values[name]
        curves[name] = np.empty((2, *draws.shape[1:], len(_SCORES)))
        for at in np.ndindex(draws.shape[1:]):
            column = draws[:, *at]
            x = np.quantile(column, ndtr(_SCORES))
            width = 0.12 * np.subtract(*np.quantile(column, [0.75, 0.25]))
            smooth = kde(column, width, bounds=(column.min(), column.max()), boundary="reflect")
            curves[name][:, *at] = x, smooth.pdf(x)
    return curves


def _draw(
    ax: Any, prior: Floats | None, posteriors: list[Floats], style: dict[str, Any]
) -> list[Any]:
    lines = []
    for x, y in posteriors:
        lines += ax.plot(x, y, **style)
        ax.fill_between(x, y, color=lines[-1].get_color(), alpha=0.15, linewidth=0)
    # A heavy tail or a pole would squeeze the rest, so the view is set by the bulk.
    bulk = np.array(posteriors)[..., np.abs(_SCORES) < 1.7]
    reach = 1.5 * np.ptp(bulk[:, 0], axis=1)
    whole = np.array(posteriors)[:, 0, np.abs(_SCORES) < 3.6]
    low = np.maximum(whole[:, 0], bulk[:, 0, 0] - reach).min()
    high = np.minimum(whole[:, -1], bulk[:, 0, -1] + reach).max()
    top = np.minimum(bulk[:, 1].max(axis=1), _TALLEST / np.ptp(bulk[:, 0], axis=1)).max()
    if prior is not None:
        lines += ax.plot(*prior, color="0.4", linestyle="--", linewidth=1.1, zorder=1.5)
        x, y = prior
        room = (_MOST_WIDENING - 1) / 2 * (high - low)
        # All of the prior on a side where there is room for it, and else its bulk at most.
        start, stop = np.interp([-2, 2], _SCORES, x)
        start, stop = x[0] if x[0] > low - room else start, x[-1] if x[-1] < high + room else stop
        low, high = np.clip(start, low - room, low), np.clip(stop, high, high + room)
        top = np.clip(y[(x >= low) & (x <= high)].max(initial=0.0), top, 1.5 * top)
    ax.set(xlim=(low, high), ylim=(0, 1.06 * top))
    open_frame(ax)
    return lines
