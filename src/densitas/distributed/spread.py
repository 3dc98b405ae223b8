"""A mean and a covariance that merge."""

from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats


class Spread(NamedTuple):
    mass: float
    mean: Floats
    covariance: Floats  # the matrix, or only its diagonal

    def merge(self, other: "Spread") -> "Spread":
        """The law of total covariance, in which nothing cancels."""
        mass, shift = self.mass + other.mass, other.mean - self.mean
        mine, theirs = self.mass / mass, other.mass / mass
        between = np.outer(shift, shift) if self.covariance.ndim == 2 else shift * shift
        covariance = mine * self.covariance + theirs * other.covariance + mine * theirs * between
        return Spread(mass, self.mean + theirs * shift, covariance)
