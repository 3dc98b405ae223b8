"""Empirical Bayes: the prior under which the groups' data are most probable."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.bayes.pairs.general import General
from densitas.bayes.pairs.pair import Pair
from densitas.bayes.slopes import SLOPES
from densitas.families import matrices as mx
from densitas.families.domains import POSITIVE_DEFINITE
from densitas.families.moments import Moments, pool
from densitas.families.statistics import Statistics

# How far the logarithm of a parameter may move. Groups that don't differ push the prior that far.
_ROOM = 25.0


def best_prior(pair: Pair, statistics: Statistics) -> Any:
    from scipy.optimize import minimize

    moments = statistics.moments
    if statistics.groups is None or np.count_nonzero(moments.size) < 2:
        raise ValueError(
            "Empirical Bayes learns from how groups differ. Pass by= with two or more."
        )

    if isinstance(pair, General):
        return _best_general_prior(pair, moments)

    def loss(prior: Any) -> float:
        value = -np.mean(pair.log_evidence(prior, pair.update(prior, moments), moments))
        return float(value) if np.isfinite(value) else 1e100

    start = min(_starts(pair, moments), key=loss)
    chart = _Chart(start, moments)
    floor = loss(start)  # The search then stops on changes in evidence, which have no unit.

    def slope(z: Floats) -> Floats:
        prior = chart.prior(z)
        return -chart.slope(z, SLOPES[type(start)](prior, pair.update(prior, moments)))

    result = minimize(
        lambda z: loss(chart.prior(z)) - floor,
        np.zeros(chart.count),
        jac=slope if type(start) in SLOPES else "3-point",
        method="L-BFGS-B",
        bounds=[(-_ROOM, _ROOM)] * chart.count,
        options={"ftol": 1e-13, "gtol": 1e-8, "maxfun": 10**6, "maxiter": 500},
    )
    return type(start)(**chart.prior(result.x).parameters)


def _best_general_prior(pair: General, moments: Moments) -> Any:
    """Each group's integral is by Laplace's approximation: quadrature for all would take hours."""
    from scipy.optimize import minimize

    def loss(prior: Any) -> float:
        posterior = pair.update(prior, moments)
        if prior.peak is None or posterior.peak is None:
            return np.inf
        value = prior._log_normaliser() - np.mean(posterior._log_normaliser(roughly=True))
        return float(value) if np.isfinite(value) else np.inf

    start = min(_starts(pair, moments), key=loss)
    root = mx.whitener(start.peak.fisher())

    def move(z: Floats) -> Any:
        member = pair.blank._member_if_valid(
            pair.blank._from_natural(start.peak.natural + z[1:] @ root)
        )
        return member and pair.from_general(member, start.nu * np.exp(min(z[0], _ROOM / 2)))

    corners = np.vstack([np.zeros(len(root) + 1), np.diag([1.0, *[0.1] * len(root)])])
    result = minimize(
        lambda z: loss(prior) if (prior := move(z)) else np.inf,
        corners[0],
        method="Nelder-Mead",
        options={"initial_simplex": corners, "xatol": 3e-3, "fatol": 1e-5, "adaptive": True},
    )
    return move(result.x)


def _starts(pair: Pair, moments: Moments) -> list[Any]:
    """Priors about the fit to all the rows, from much weaker than a group's data to as strong."""
    pooled = pair.blank._member_if_valid(pair.blank._solve(pool(moments, pair.blank._divergence)))
    if pooled is None or not np.isfinite(pooled.natural).all():
        raise ValueError(
            f"No prior maximises the evidence: pooled, these rows lie on the edge of what "
            f"{pair.family} allows, as when all are equal. Give Conjugate a prior of your own."
        )
    typical = np.median(moments.size[moments.size > 0]) / getattr(pair.blank, "n", 1.0)
    return [pair.from_general(pooled, typical * share) for share in (1e-3, 1e-2, 0.1, 1.0)]


class _Chart:
    """Free coordinates z without units, which are 0 at the prior `start`."""

    def __init__(self, start: Any, moments: Moments) -> None:
        self.start, self.moments = start, moments
        self.roots = {
            name: mx.cholesky(value)
            for name, value in start.parameters.items()
            if start._domains[name] is POSITIVE_DEFINITE
        }
        sizes = [np.size(mx.pack(v) if k in self.roots else v) for k, v in start.parameters.items()]
        *self.ends, self.count = np.cumsum(sizes)

    def prior(self, z: Floats) -> Any:
        values = {name: self._moved(name, own)[0] for name, own in self._split(z)}
        if "df" in values:  # The mean stays put. Groups of one spread then make no curved ridge.
            values["scale"] = values["scale"] * (self.start.df / values["df"])
        return self.start._unchecked(**values)

    def slope(self, z: Floats, slopes: dict[str, Any]) -> Floats:
        """The slopes along z, from those along the parameters."""
        parts, prior = [], self.prior(z)
        if "df" in slopes:
            slopes = slopes | {
                "df": slopes["df"] - np.vdot(slopes["scale"], prior.scale) / prior.df,
                "scale": slopes["scale"] * (self.start.df / prior.df),
            }
        for name, own in self._split(z):
            factor = self._moved(name, own)[1]
            if name in self.roots:
                lower = 2 * self.roots[name].T @ slopes[name] @ self.roots[name] @ factor
                lower[np.diag_indices(len(lower))] *= np.diag(factor) / 2
                parts.append(mx.pack(lower.T))
            else:
                parts.append(np.ravel(slopes[name] * factor))
        return np.nan_to_num(np.concatenate(parts))

    def _split(self, z: Floats) -> Any:
        return zip(self.start.parameters, np.split(z, self.ends), strict=True)

    def _moved(self, name: str, z: Floats) -> tuple[Any, Any]:
        """A parameter, and its derivative or, for a matrix, the triangle that moves its root."""
        value = getattr(self.start, name)
        if name in self.roots:
            square = mx.unpack(z)
            triangle = np.tril(square, -1) + np.diag(np.exp(np.diag(square) / 2))
            root = self.roots[name] @ triangle
            return root @ root.T, triangle
        z = z.reshape(np.shape(value))[()]
        if name == "mu":
            unit = self.moments.offset_from(value).std(axis=0)
            return value + z * unit, unit
        least = self.start.scale.shape[-1] - 1 if name == "df" else 0
        excess = (value - least) * np.exp(z)
        return least + excess, excess
