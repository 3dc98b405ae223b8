"""Coordinates in which to search for a prior, each within ± its `room`."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.families import matrices as mx
from densitas.families.dirichlet import Dirichlet
from densitas.families.domains import POSITIVE_DEFINITE
from densitas.families.moments import Moments

# How far the logarithm of a parameter may move. Groups that don't differ push the prior that far.
ROOM = 25.0


def chart_about(start: Any, moments: Moments) -> Any:
    return _SharesChart(start) if isinstance(start, Dirichlet) else _Chart(start, moments)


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
        self.ends, self.room = np.cumsum(sizes)[:-1], np.full(sum(sizes), ROOM)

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


class _SharesChart:
    """The same for a Dirichlet: its strength, then each share in units of its standard error.

    Otherwise the strength and the rare categories are nearly flat, and the search crawls.
    """

    def __init__(self, start: Dirichlet) -> None:
        self.start, self.units = start, np.sqrt(start.alpha.min() / start.alpha)
        self.room = ROOM / np.append(1.0, self.units)

    def prior(self, z: Floats) -> Any:
        return Dirichlet._unchecked(alpha=self.start.alpha * np.exp(z[0] + self.units * z[1:]))

    def slope(self, z: Floats, slopes: dict[str, Any]) -> Floats:
        each = slopes["alpha"] * self.prior(z).alpha
        return np.append(each.sum(), self.units * each)
