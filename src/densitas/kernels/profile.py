"""A kernel from a user's own radial profile: checked, normalised and sampled numerically."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from densitas._compute.arrays import Floats
from densitas.kernels.shapes import CUSTOM, RadialKernel

# Integrals run over t = ln r, in panels that are halved until two rules agree.
_FIRST_EDGES = np.linspace(-36.0, 36.0, 72 * 32 + 1)
_TOLERANCE = 1e-14
_NEGLIGIBLE_END = 1e-11
_MOST_PANELS = 200_000
# Lobatto's rule includes the panel's ends, so no jump hides between an end and a node.
_DEGREE = legendre.Legendre.basis(7)
_NODES = np.r_[-1.0, _DEGREE.deriv().roots().real, 1.0]
_WEIGHTS = 2 / (8 * 7 * _DEGREE(_NODES) ** 2)


class _Panels(NamedTuple):
    """Sorted intervals of ln r, and the integral over each divided by e^log_scale."""

    starts: Floats
    widths: Floats
    masses: Floats
    log_scale: float


class ProfileKernel(RadialKernel):
    """k(r) = profile(r), for any finite, non-negative function with a finite integral."""

    form: ClassVar[int] = CUSTOM

    def __init__(self, profile: Callable[[Any], Any], name: str = "") -> None:
        label = getattr(profile, "__name__", "")
        self.name = name or (label if label.isidentifier() else "custom")
        self._profile = profile
        self._panels: dict[tuple[int, int], _Panels] = {}
        try:
            with np.errstate(all="ignore"):
                profile(np.array([0.25, 0.5]))
        except (TypeError, ValueError):
            # Written for one number at a time, with `if` or `math`.
            self._profile = np.vectorize(profile, otypes=[float])
        radii = np.r_[0.0, np.exp(np.linspace(_FIRST_EDGES[0], _FIRST_EDGES[-1], 2**15))]
        positive = np.flatnonzero(self(radii)[1:])
        if not positive.size:
            raise ValueError("The kernel's profile is zero at every r > 0, so it has no mass.")
        # No row farther than this is visited.
        last, self.support = map(float, np.r_[radii, math.inf][positive[-1] + 1 :][:2])
        while last < (middle := (last + self.support) / 2) < self.support:
            is_inside = self(np.array([middle]))[0] > 0
            last, self.support = (middle, self.support) if is_inside else (last, middle)

    def __call__(self, radii: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = np.asarray(self._profile(radii.ravel()), dtype=np.float64)
        if values.shape != (radii.size,):
            raise ValueError("The kernel's profile must return one value for each distance.")
        if not (values.min(initial=0.0) >= 0 and values.max(initial=0.0) < math.inf):
            first = np.argmin(np.isfinite(values) & (values >= 0))
            raise ValueError(
                f"The kernel's profile must be finite and non-negative for every r ≥ 0, but at "
                f"r = {radii.flat[first]:.6g} it is {values[first]:.6g}. To end it at r = 1, "
                "use np.where(r < 1, ..., 0)."
            )
        return values.reshape(radii.shape)

    def log_moment(self, order: int, power: int = 1) -> float:
        panels = self._integrate(order, power)
        total = panels.masses.sum()
        if panels.masses[-1] > _NEGLIGIBLE_END * total:
            return math.inf
        return panels.log_scale + math.log(total)

    def log_integral(self, dimension: int, power: int = 1) -> float:
        if math.isinf(value := super().log_integral(dimension, power)):
            raise ValueError(
                f"The kernel's profile cannot be normalised with {dimension} column(s): "
                f"it must fall to zero clearly faster than r^-{dimension}."
            )
        return value

    def reach(self, dimension: int, tail: float) -> float:
        panels = self._integrate(dimension, 1)
        share = np.cumsum(panels.masses) / panels.masses.sum()
        last = min(int(np.searchsorted(share, 1 - tail)), len(share) - 1)
        return min(math.exp(panels.starts[last] + panels.widths[last]), self.support)

    def draw_radii(self, rng: np.random.Generator, n: int, dimension: int) -> Floats:
        """By rejection, under a ceiling a quarter above each panel's highest node."""
        starts, widths, _, log_scale = self._integrate(dimension, 1)
        heights = np.exp(self._log_integrand(_nodes(starts, widths), dimension, 1) - log_scale)
        ceilings = 1.25 * heights.max(axis=1)
        chances = ceilings * widths / (ceilings @ widths)
        radii = np.empty(0)
        while len(radii) < n:
            panel = rng.choice(len(starts), 2 * (n - len(radii)) + 8, p=chances)
            logs = starts[panel] + widths[panel] * rng.random(len(panel))
            density = np.exp(self._log_integrand(logs, dimension, 1) - log_scale)
            radii = np.r_[radii, np.exp(logs[rng.random(len(panel)) * ceilings[panel] < density])]
        return radii[:n]

    def _log_integrand(self, logs: Floats, order: int, power: int) -> Floats:
        with np.errstate(divide="ignore"):
            return order * logs + power * np.log(self(np.exp(logs)))

    def _integrate(self, order: int, power: int) -> _Panels:
        if (order, power) in self._panels:
            return self._panels[order, power]
        starts, widths = _FIRST_EDGES[:-1], np.diff(_FIRST_EDGES)
        log_scale = float(self._log_integrand(_nodes(starts, widths), order, power).max())

        def rule(starts: Floats, widths: Floats) -> Floats:
            logs = self._log_integrand(_nodes(starts, widths), order, power)
            return np.exp(logs - log_scale) @ _WEIGHTS * widths / 2

        allowed = _TOLERANCE * order * rule(starts, widths).sum()
        finished = []
        while len(starts):
            if len(starts) > _MOST_PANELS:
                raise ValueError("The kernel's profile is too rough to integrate. Smooth it.")
            half = widths / 2
            masses = rule(starts, half) + rule(starts + half, half)
            agreed = (np.abs(masses - rule(starts, widths)) <= allowed) | (widths < 1e-15)
            finished.append(np.stack([starts, widths, masses])[:, agreed])
            starts, widths = np.r_[starts[~agreed], (starts + half)[~agreed]], half[~agreed]
            widths = np.r_[widths, widths]
        table = np.concatenate(finished, axis=1)
        starts, widths, masses = table[:, np.argsort(table[0])]
        self._panels[order, power] = _Panels(starts, widths, masses, log_scale)
        return self._panels[order, power]


def _nodes(starts: Floats, widths: Floats) -> Floats:
    return starts[:, None] + widths[:, None] * (_NODES + 1) / 2
