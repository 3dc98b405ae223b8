"""A user's kernel profile as a table, since a file holds no code.

On each panel ln k is a polynomial in ln r, so a power-law tail takes one panel and keeps its
relative accuracy however far out. Panels are halved until they match the function, which pins a
jump between two adjacent floats.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from densitas._compute.arrays import Booleans, Floats, Integers

# Chebyshev's extreme points on [−1, 1]. With both ends among them, the panels join up.
NODES = -np.cos(np.pi * np.arange(9) / 8)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, len(NODES) - 1))
_CHECKS = -np.cos(np.pi * np.arange(25) / 24)
_TOLERANCE = 1e-10
# The radii at which a kernel is integrated. Between its own checks, a panel must match at these.
_PROBES = np.exp(np.linspace(-36.0, 36.0, 2**16 + 1))
# Two more panels follow a cusp at zero. No fourth power of r underflows in them.
_NEAR_ZERO = 1e-75, 1e-45
_ROUNDING = 16 * np.finfo(float).eps
_NOISY_GENERATIONS = 4
_NARROW = 1 / 256
_MOST_PANELS = 2**16


class ProfileTable:
    """k(r) from ln k at the NODES of each panel. Beyond the last edge it falls as a power of r."""

    def __init__(self, edges: Floats, logs: Floats, at_zero: float, tail_power: float) -> None:
        self.edges, self.logs, self.at_zero, self.tail_power = edges, logs, at_zero, tail_power
        self._panels = _Panels(edges[:-1], edges[1:], logs)

    def __call__(self, radii: Floats) -> Floats:
        first, last = self.edges[0], self.edges[-1]
        inside = np.clip(radii, first, np.nextafter(last, 0))
        values = self._panels.at(np.searchsorted(self.edges, inside, "right") - 1, inside)
        if (beyond := radii > last).any():
            values[beyond] *= (last / radii[beyond]) ** self.tail_power
        values[radii < first] = self.at_zero
        return values


class _Panels:
    """Each runs from its start to the last float below its stop."""

    def __init__(self, starts: Floats, stops: Floats, logs: Floats) -> None:
        self._starts, spans = starts, _log_ratio(stops, starts)
        self._stretch = 2 / spans
        is_zero = logs[:, 0] == -math.inf
        middle = np.where(is_zero, 0.0, logs[:, len(NODES) // 2])
        self._series = _TO_SERIES @ np.where(is_zero[:, None], 0.0, logs - middle[:, None]).T
        self._series[0] += np.where(is_zero, -1e4, middle)

    def at(self, panels: Integers, radii: Floats) -> Floats:
        twice = (_log_ratio(radii, self._starts[panels]) * self._stretch[panels] - 1) * 2
        later, current = 0.0, self._series[-1][panels]
        for terms in self._series[-2:0:-1]:  # Clenshaw's recurrence, gathering a term at a time.
            later, current = current, terms[panels] + twice * current - later
        return np.exp(self._series[0][panels] + twice / 2 * current - later)


@np.errstate(all="ignore")
def tabulate(profile: Callable[[Floats], Floats]) -> ProfileTable:
    probes, at_probes = _PROBES[:-1], profile(_PROBES[:-1])
    peak, edges = at_probes.max(), np.r_[_NEAR_ZERO, _PROBES[:: len(probes) // 4]]
    starts, stops, noisy = edges[:-1], edges[1:], np.zeros(len(edges) - 1)
    kept_starts, kept_logs = list[Floats](), list[Floats]()
    while len(starts):
        if len(starts) + sum(map(len, kept_starts)) > _MOST_PANELS:
            raise ValueError(
                "The kernel's profile is too rough to save as a table. Compute it in float64, "
                "smooth it, or pickle the model."
            )
        logs = np.log(profile(_radii(starts, stops, NODES)))
        logs[(logs == -math.inf).any(axis=1)] = -math.inf
        owners = np.searchsorted(starts, probes, "right") - 1
        inside = (owners >= 0) & (probes < stops[owners])
        probes, at_probes, owners = probes[inside], at_probes[inside], owners[inside]

        radii = _radii(starts, stops, _CHECKS)
        exact = profile(radii)
        allowed = _TOLERANCE + _ROUNDING * _typical_slope(radii, exact)
        owners = np.r_[np.arange(len(starts)).repeat(len(_CHECKS)), owners]
        radii, exact = np.r_[radii.ravel(), probes], np.r_[exact.ravel(), at_probes]
        errors = np.abs(_Panels(starts, stops, logs).at(owners, radii) - exact)
        fails = _any(owners, ~(errors <= allowed[owners] * exact + 1e-320))
        # A jump or a kink spoils one half of a panel. Only noise spoils both, time after time.
        noisy = (noisy + 1) * fails.reshape(-1, 2).all(axis=1).repeat(2)
        is_noise = (noisy >= _NOISY_GENERATIONS) & (stops - starts < _NARROW * starts)
        is_noise &= ~_any(owners, ~(errors <= _ROUNDING * peak))
        done = ~fails | is_noise | (np.nextafter(starts, math.inf) == stops)
        kept_starts.append(starts[done])
        kept_logs.append(logs[done])
        starts, stops = _halves(starts[~done], stops[~done])
        noisy = noisy[~done].repeat(2)
    order = np.argsort(starts := np.concatenate(kept_starts))
    starts, logs = starts[order], np.concatenate(kept_logs)[order]
    # Closing in on the end of the support leaves a run of empty panels, and one will do.
    needed = np.r_[True, (logs[1:, 0] > -math.inf) | (logs[:-1, 0] > -math.inf)]
    at_zero, before, last = profile(np.array([0.0, edges[-1] / math.e, edges[-1]]))
    power = max(math.log(before / last), 0.0) if before and last else 0.0
    return ProfileTable(np.r_[starts[needed], edges[-1]], logs[needed], float(at_zero), power)


def _log_ratio(radii: Floats, starts: Floats) -> Floats:
    return np.log1p((radii - starts) / starts)


def _radii(starts: Floats, stops: Floats, places: Floats) -> Floats:
    starts, stops = starts[:, None], stops[:, None]
    radii = starts + starts * np.expm1(_log_ratio(stops, starts) * (places + 1) / 2)
    return np.minimum(radii, np.nextafter(stops, 0))


def _typical_slope(radii: Floats, values: Floats) -> Floats:
    """|d ln k / d ln r|, by which rounding in r shows in k. A median takes no notice of a jump."""
    slopes = np.abs(np.diff(np.log(values))) / _log_ratio(radii[:, 1:], radii[:, :-1])
    return np.median(np.where(np.isfinite(slopes), slopes, 0.0), axis=1)


def _any(owners: Integers, flags: Booleans) -> Booleans:
    return np.bincount(owners, flags) > 0


def _halves(starts: Floats, stops: Floats) -> tuple[Floats, Floats]:
    """Halving the bit patterns halves ln r in a wide panel, and r in a narrow one."""
    low, high = starts.view(np.int64), stops.view(np.int64)
    middles = (low + (high - low) // 2).view(np.float64)
    return np.c_[starts, middles].ravel(), np.c_[middles, stops].ravel()
