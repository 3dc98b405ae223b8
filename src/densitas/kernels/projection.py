"""The kernel that remains when some columns are integrated out."""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.gauss import gauss_panels, gauss_rule
from densitas.kernels.profile import ProfileKernel
from densitas.kernels.shapes import BALL, CUBE, DOME, GAUSSIAN, CompactKernel, Kernel
from densitas.kernels.sums.planner import log_heights

_TABLE_STEP = 1 / 64
_TOLERANCE = 1e-7
_LOG_SMALLEST = -650.0


def project(kernel: Kernel, dropped: int) -> Kernel | None:
    """k′(r) ∝ ∫ k(√(r² + s²)) s^(dropped − 1) ds, or None if that cannot be had accurately."""
    if kernel.form in (GAUSSIAN, CUBE) or not dropped:
        return kernel
    name = f"{kernel.name.removesuffix(', projected')}, projected"
    if kernel.form in (BALL, DOME):
        # (1 − r²)^p becomes B(p + 1, dropped/2) · (1 − r²)^(p + dropped/2).
        powers = np.arange(len(kernel.coefficients)) + kernel.half_power / 2 + 1
        logs = np.array([math.lgamma(p) - math.lgamma(p + dropped / 2) for p in powers])
        terms = kernel.coefficients * np.exp(logs - logs.max())
        whole, half = divmod(dropped + kernel.half_power, 2)
        coefficients = np.r_[np.zeros(whole), terms / terms.sum(), [0.0] * (whole + len(terms) < 2)]
        return CompactKernel(name, tuple(coefficients.tolist()), half_power=bool(half))
    support = kernel.support if isinstance(kernel, ProfileKernel) else kernel.reach(1, 1e-300)
    places = np.arange(-20.0, 30.0, _TABLE_STEP / 2)
    coarse, fine = (_log_projection(kernel, support, dropped, places, order) for order in (8, 12))
    kept = slice(0, np.flatnonzero(fine > fine.max() + _LOG_SMALLEST)[-1] + 1)
    places, coarse, fine = places[kept], coarse[kept], fine[kept]
    if not np.isfinite(coarse).all():
        return None
    # A table of half the density and a lower order must already agree, where there is mass.
    trial = TabulatedProfile(places[::2], coarse[::2], support)
    weighty = fine[:-1] > fine.max() - 30
    if not np.abs(trial.log_at(places[:-1]) - fine[:-1])[weighty].max() <= 10 * _TOLERANCE:
        return None
    return ProfileKernel(TabulatedProfile(places, fine - fine.max(), support), name)


class TabulatedProfile:
    """A spline of ln k over t = ln(r / (1 − r/support)), in which both ends are nearly straight."""

    def __init__(self, places: Floats, logs: Floats, support: float) -> None:
        from scipy.interpolate import make_interp_spline

        self.places, self.logs, self.support = places, logs, support
        self.log_at = make_interp_spline(places, logs, k=5)

    def __call__(self, radii: Floats) -> Floats:
        places = np.log(radii) - np.log1p(-np.minimum(radii / self.support, 1.0))
        logs = self.log_at(np.clip(places, self.places[0], self.places[-1]))
        return np.where(places <= self.places[-1], np.exp(logs), 0.0)


def _log_projection(
    kernel: Kernel, support: float, dropped: int, places: Floats, order: int
) -> Floats:
    """Gauss–Legendre over panels that shrink geometrically toward s = 0."""
    radii = 1 / (np.exp(-places) + 1 / support)
    lengths = (
        np.sqrt((support - radii) * (support + radii)) if support < math.inf else 1e6 * (1 + radii)
    )
    edges = np.r_[0.0, np.geomspace(1e-9, 0.25, 40), np.linspace(0.25, 1, 9)[1:]]
    shares, weights = gauss_panels(edges, gauss_rule(order))
    log_weights = np.log(weights) + (dropped - 1) * np.log(shares)
    distances = np.hypot(radii[:, None], lengths[:, None] * shares)
    logs = log_heights(kernel, np.ones(1), distances.reshape(1, -1)).reshape(distances.shape)
    with np.errstate(divide="ignore"):
        return np.logaddexp.reduce(logs + log_weights, axis=1) + dropped * np.log(lengths)
