"""Polynomials through a density's values, one on each short stretch of the line."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas._compute.jit import compiled

DEGREE = 12
# Chebyshev's extreme points on [0, 1]. Those at the ends see mass that spills into a long panel.
NODES = np.sin(np.linspace(0, np.pi / 2, DEGREE + 1)) ** 2
# In units of rounding. The nodes of a shorter panel would run together.
NARROWEST = 128
# The mean of t^k from -1 to 1.
_MEANS = np.array([(k + 1) % 2 / (k + 1) for k in range(DEGREE + 1)])
# Each node is far from those before it, which keeps divided differences stable.
_ORDER = np.array([0, 12, 6, 4, 8, 2, 10, 5, 9, 1, 11, 7, 3])


class Panels(NamedTuple):
    """On each, the density is exp(top) times a polynomial in t, which runs from -1 to 1."""

    low: Floats
    high: Floats
    reach: Floats  # the size of the numbers from which the density there is computed
    nodes: Floats  # P × (DEGREE + 1), as are the next two
    logs: Floats
    coefficients: Floats  # lowest power first
    top: Floats
    least: Floats  # the smallest value at a node, as a share of the largest
    mean: Floats  # the polynomial's mean, and a bound on its error, in the same unit
    error: Floats
    log_coefficients: Floats  # of the polynomial through logs − top, and a bound on its error
    log_error: Floats

    def take(self, index: np.ndarray) -> "Panels":
        return Panels(*(part[index] for part in self))

    def log_units(self) -> Floats:
        """The log of the mass that each panel would hold if its polynomial were 1."""
        return self.top + np.log(self.high - self.low)


def is_coarse(x: Floats, length: Floats | float) -> Booleans:
    """Where floats lie too far apart for a panel of that length."""
    return NARROWEST * np.spacing(np.abs(x)) > length


def join(first: Panels, second: Panels) -> Panels:
    """Both sets, from left to right."""
    both = Panels._make(map(np.concatenate, zip(first, second, strict=True)))
    return both.take(np.argsort(both.low, kind="stable"))


def fit_panels(
    logpdf: Callable[[Floats], Floats], low: Floats, high: Floats, reach: Floats, inset: float
) -> Panels:
    """Interpolate with one call of `logpdf`, which gets a row of nodes for each panel.

    The end nodes stand up to `inset` inside, so that a jump or a pole at an edge does no harm.
    """
    width = high - low
    nodes = low[:, None] + width[:, None] * NODES
    inside = np.minimum(width * 2.0**-32, inset)
    nodes[:, 0] = np.maximum(low + inside, np.nextafter(low, high))
    nodes[:, -1] = np.minimum(high - inside, np.nextafter(high, low))
    narrow = width < NARROWEST * np.spacing(np.maximum(-low, high))
    nodes[narrow] = np.clip(nodes[narrow], nodes[narrow, :1], nodes[narrow, -1:])
    logs = logpdf(nodes)
    logs[logs == np.inf] = -np.inf  # One point has no mass, even at a pole.
    top = logs.max(axis=1)
    values = np.exp(logs - np.where(top > -np.inf, top, 0.0)[:, None])
    # Far from zero the nodes round, so the fit goes through the places that were really asked.
    places = (nodes - low[:, None]) / width[:, None] * 2 - 1
    places[narrow], values[narrow] = 2 * NODES - 1, values[narrow].mean(axis=1, keepdims=True)
    coefficients, error = _interpolate(places, values)
    mean, least = np.maximum(coefficients @ _MEANS, 0.0), values.min(axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        of_logs = _interpolate(places, np.where(narrow[:, None], np.nan, logs - top[:, None]))
    return Panels(low, high, reach, nodes, logs, coefficients, top, least, mean, error, *of_logs)


@compiled
def _interpolate(places: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Newton's form, multiplied out, and the size of the last two terms of Chebyshev's series."""
    terms, errors, t = np.empty(values.shape), np.empty(len(values)), np.empty(DEGREE + 1)
    for panel in range(len(values)):
        for k in range(DEGREE + 1):
            t[k], terms[panel, k] = places[panel, _ORDER[k]], values[panel, _ORDER[k]]
        for k in range(DEGREE):
            for j in range(k + 1, DEGREE + 1):
                terms[panel, j] = (terms[panel, j] - terms[panel, k]) / (t[j] - t[k])
        for k in range(DEGREE - 1, -1, -1):
            for j in range(k, DEGREE):
                terms[panel, j] -= t[k] * terms[panel, j + 1]
        errors[panel] = (2 * abs(terms[panel, -2]) + abs(terms[panel, -1])) / 2 ** (DEGREE - 1)
    return terms, errors


def evaluate(coefficients: Floats, t: Floats) -> Floats:
    """Row i's polynomial at t[i], which is one place or several."""
    values = np.zeros_like(t.T)
    for terms in coefficients.T[::-1]:
        values *= t.T
        values += terms
    return values.T


def powers(t: Floats) -> Floats:
    """`coefficients @ powers(t)` evaluates every polynomial at the same places."""
    return np.vander(t, DEGREE + 1, increasing=True).T


def non_negative(panels: Panels) -> Floats:
    """The coefficients, mixed with just enough of a constant that no cdf runs backwards."""
    coefficients = panels.coefficients.copy()
    doubtful = np.flatnonzero((16 * panels.error > panels.least) & (panels.mean > 0))
    checks = powers(np.cos(np.linspace(0, np.pi, 8 * DEGREE + 1)))
    lift = np.maximum(-(coefficients[doubtful] @ checks).min(axis=1), 0.0)
    coefficients[doubtful, 0] += lift
    coefficients[doubtful] *= (panels.mean[doubtful] / (panels.mean[doubtful] + lift))[:, None]
    return coefficients
