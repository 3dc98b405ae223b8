"""Directions in two or more dimensions."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.families.domains import DIRECTION, NON_NEGATIVE, to_directions
from densitas.families.matrices import lift
from densitas.families.sphere import SphereFamily, log_area


class VonMisesFisher(SphereFamily):
    """p(x) ∝ exp(kappa · muᵀx), per unit of the sphere's area. u(x) = x and η = kappa · mu.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.VonMisesFisher.fit([[0.6, 0.8, 0], [-0.6, 0.8, 0]])
    VonMisesFisher(mu=[0, 1, 0], kappa=4.997721)
    """

    _domains: ClassVar = {"mu": DIRECTION, "kappa": NON_NEGATIVE}
    _space = DIRECTION

    def __init__(self, mu: Data, kappa: Data) -> None:
        super().__init__(mu=mu, kappa=kappa)

    def _direction(self) -> Floats:
        return self.mu

    def _mu_along(self, vectors: Floats, lengths: Any) -> Any:
        first_axis = np.arange(vectors.shape[-1]) == 0  # At kappa = 0 any direction will do.
        return np.where(lift(lengths) == 0, first_axis, vectors / lift(lengths))

    def _takes_length(self, length: int) -> bool:
        return length > 1

    def _coordinates(self, x: Any) -> Any:
        columns = np.array(x.T, order="C")
        columns /= np.sqrt(np.einsum("ij,ij->j", columns, columns))
        return columns

    def _sufficient(self, x: Any) -> Floats:
        return to_directions(x)

    def _log_base(self, x: Any) -> Any:
        return -log_area(x.shape[-1])

    def _unit_errors(self) -> dict[str, Any]:
        errors = super()._unit_errors()
        angle, across = lift(errors["mu"]), np.sqrt(np.maximum(1 - self.mu**2, 0))
        return errors | {"mu": np.where(np.isinf(angle), angle, angle * across)}

    def _log_density(self, x: Any) -> Any:
        """1 − cos is half the squared distance, which does not cancel."""
        if self.batch_shape or x.ndim != 2:
            apart = to_directions(x) - self.mu
        else:
            apart = (self._coordinates(x) - self.mu[:, None]).T
        return self._peak - self.kappa / 2 * np.einsum("...i,...i", apart, apart)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        kappa = np.broadcast_to(self.kappa, size)
        drop = _draw_drops(rng, kappa.ravel(), self.dimension - 1).reshape(size)
        # Draw about the first axis, with columns first, and reflect that axis onto mu.
        points = np.empty((self.dimension, *size))
        across = rng.standard_normal(out=points[1:])
        across *= np.sqrt(drop * (2 - drop) / np.einsum("i...,i...", across, across))
        sign = np.where(self.mu[..., 0] > 0, -1.0, 1.0)
        points[0] = sign * (1 - drop)
        mirror = to_directions(self.mu - lift(sign) * (np.arange(self.dimension) == 0))
        mirror = np.moveaxis(self._over_batch(mirror, 1), -1, 0)[:, None]
        points -= 2 * mirror * np.einsum("i...,i...", points, mirror)
        return np.ascontiguousarray(np.moveaxis(points, 0, -1))

    def _mean(self) -> Any:
        return self._expectation()

    def _covariance(self) -> Any:
        return self._fisher()

    def _extent(self) -> Floats:
        raise self._unanswerable("fill a grid", "its points lie on a sphere. Call pdf on them")


def _draw_drops(rng: np.random.Generator, kappa: Floats, freedom: int) -> Floats:
    """1 − cos of the angle to the mean direction, by rejection (Wood 1994).

    In three dimensions it is an exponential cut off at 2, and is drawn directly.
    """
    if freedom == 2:
        rate = np.maximum(kappa, 1e-100)
        return np.minimum(np.log1p(rng.random(len(rate)) * np.expm1(-2 * rate)) / -rate, 2.0)
    drops, waiting = np.empty(len(kappa)), np.arange(len(kappa))
    while len(waiting):
        concentration = kappa[waiting]
        squeeze = freedom / (2 * concentration + np.hypot(2 * concentration, freedom))
        share = rng.beta(freedom / 2, freedom / 2, len(waiting))
        drop, usual = (
            2 * squeeze * share / (1 - share + squeeze * share),
            2 * squeeze / (1 + squeeze),
        )
        ratio = (drop + usual - drop * usual) / (usual * (2 - usual))
        log_chance = concentration * (usual - drop) + freedom * np.log(ratio)
        drops[waiting] = drop
        waiting = waiting[log_chance < -rng.standard_exponential(len(waiting))]
    return drops
