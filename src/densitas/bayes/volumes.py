"""The normaliser of the general conjugate density of a built-in family, for many groups at once.

It is ∫ exp(−ν KL(peak ‖ η)) dη. One of the two parameters integrates out in closed form, or for the
beta is centred by Newton's method. What is left is a smooth bell in the logarithm of the other, on
which the trapezoid rule converges geometrically.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.bessel import bessel_complement, bessel_ratio, bessel_variances
from densitas._compute.polygamma import digamma_gap, trigamma_gap
from densitas._compute.pool import map_ranges
from densitas._compute.saddle import deviance, stirling_rest
from densitas.families.beta import Beta
from densitas.families.distribution import quietly
from densitas.families.gamma_powers import GammaFamily, shape_divergence
from densitas.families.inverse_gaussian import InverseGaussian
from densitas.families.von_mises import VonMises

# From a batch of peaks, their ν, and standard scores on earlier axes: the log of the integrand.
Integrand = Callable[..., Floats]

# The rules to try in turn: how many nodes on each axis, and how far they reach.
_RULES = (37, 8.4), (57, 10.0), (129, 11.5)
_NODES_PER_TASK = 2**15
# Halving the step squares the error, so this much between two steps leaves about 1e-8.
_AGREEMENT = 1e-4


def log_volumes(peak: Any, nu: Any) -> Floats:
    """One for each member of the batch. NaN where the rule is in doubt, or the family has none."""
    logs, sizes = np.full(np.size(nu), np.nan), np.ravel(nu)
    kind = _kind_of(peak)
    for rule in _RULES if kind else ():
        if len(waiting := np.flatnonzero(np.isnan(logs))):
            values = {name: np.ravel(value)[waiting] for name, value in peak.parameters.items()}
            members = peak._member(**values)
            logs[waiting] = _integrate(members, sizes[waiting], *_INTEGRANDS[kind], rule)
    return logs


def has_rule(member: Any) -> bool:
    return _kind_of(member) is not None


def _kind_of(member: Any) -> Any:
    return next((base for base in type(member).__mro__ if base in _INTEGRANDS), None)


def _integrate(peaks: Any, nu: Floats, integrand: Integrand, axes: int, rule: Any) -> Floats:
    places, step = np.linspace(-rule[1], rule[1], rule[0], retstep=True)
    weights = step * np.cosh(places / 3)  # The scores spread out, for tails that are exponential.
    scores = [each[..., None] for each in np.ix_(*[3 * np.sinh(places / 3)] * axes)]
    coarse, inner = 2 * weights * (np.arange(len(places)) % 2 == 0), weights.copy()
    inner[[0, -1]] = 0.0

    @quietly
    def of_range(start: int, stop: int) -> Floats:
        logs = integrand(peaks[start:stop], nu[start:stop], *scores)
        top = logs.max(axis=tuple(range(axes)))
        totals = [np.exp(logs - top)] * 3
        for _ in range(axes):
            pairs = zip((weights, coarse, inner), totals, strict=True)
            totals = [np.einsum("i,i...", each, total) for each, total in pairs]
        whole, rough, within = totals
        is_sure = (np.abs(rough / whole - 1) < _AGREEMENT) & (1 - within / whole < 1e-9)
        return np.where(is_sure, top + np.log(whole), np.nan)

    return np.concatenate(map_ranges(of_range, len(nu), _NODES_PER_TASK // len(places) ** axes + 1))


def _concentration(at_peak: Floats, information: Floats, z: Floats) -> tuple[Floats, Floats]:
    """Values of a parameter with this information about its log, and the log of their spacing."""
    order = information + 1.5
    values = at_peak * (order / information) * np.exp(z / np.sqrt(order))
    return values, np.log(values) - np.log(order) / 2


def _gamma(peak: Any, nu: Floats, z: Floats) -> Floats:
    shape, spacing = _concentration(peak.shape, nu * peak.shape * trigamma_gap(peak.shape), z)
    over_rate = stirling_rest(nu * shape) + np.log(peak._rate()) - np.log(peak.shape * nu)
    return spacing + over_rate - nu * shape_divergence(peak.shape, shape)


def _inverse_gaussian(peak: Any, nu: Floats, z: Floats) -> Floats:
    """Given the shape, 1/mu is a normal cut off at 0, and dη is shape/2mu times their steps."""
    from scipy.special import ndtr

    shape, spacing = _concentration(peak.shape, nu / 2, z)
    cut = np.sqrt(nu * shape / peak.mu)
    over_mean = np.log(np.exp(-cut * cut / 2) / cut + np.sqrt(2 * np.pi) * ndtr(cut)) - np.log(cut)
    stretch = np.log(shape / 2) - 2 * np.log(peak.mu)
    return spacing + stretch + over_mean - nu * deviance(1.0, shape / peak.shape) / 2


def _von_mises(peak: Any, nu: Floats, z: Floats) -> Floats:
    from scipy.special import i0e

    centre = peak.kappa * (1 + 3 / nu) + 2 / np.sqrt(nu)
    width = (nu * centre**2 * bessel_variances(2, centre)[0] + 1.5) ** -0.5
    kappa, rest = centre * np.exp(width * z), bessel_complement(2, peak.kappa)
    apart = np.log(i0e(kappa) / i0e(peak.kappa)) + (kappa - peak.kappa) * rest
    over_angle = 2 * np.pi * i0e(nu * kappa * bessel_ratio(2, peak.kappa))
    return np.log(over_angle * kappa * kappa * width) - nu * apart


def _beta(peak: Any, nu: Floats, z: Floats, across: Floats) -> Floats:
    peak = peak._member(a=np.minimum(peak.a, peak.b), b=np.maximum(peak.a, peak.b))
    a, spacing = _concentration(peak.a, nu * peak.a * trigamma_gap(peak.a), z)
    b, target = peak.b * (a / peak.a), -peak._expectation()[..., 1]
    for _ in range(4):  # To where ψ(a + b) − ψ(b) + 1/νb meets the target: the mode of ln b.
        rise = np.log1p(a / b) + digamma_gap(b) - digamma_gap(a + b) + 1 / (nu * b)
        fall = (a - b * trigamma_gap(a + b)) / (a + b) + trigamma_gap(b) + 1 / (nu * b)
        b, width = b * (rise / target) ** (rise / fall), (nu * b * fall) ** -0.5
    b = b * np.exp(width * across)
    return spacing + np.log(b * width) - nu * peak._kl(peak._member(a=a, b=b))


_INTEGRANDS: dict[Any, tuple[Integrand, int]] = {
    GammaFamily: (_gamma, 1),
    InverseGaussian: (_inverse_gaussian, 1),
    VonMises: (_von_mises, 1),
    Beta: (_beta, 2),
}
