"""The built-in kernels. Each is one record in KERNELS, at bandwidth 1 and with peak 1."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.geometry import log_ball_volume

# The forms that compiled sums can evaluate; sums/terms.py has the formula of each.
GAUSSIAN, EXPONENTIAL, BALL, CUBE, DOME, CONE, CUSTOM = range(7)


class Kernel(ABC):
    """A symmetric, non-negative bump k(u) in any dimension, not yet normalised."""

    name: str
    # For the DOME form: k = Σ coefficients[j] · (1 − r²)^j, times √(1 − r²) if half_power.
    coefficients: tuple[float, ...] = ()
    half_power: bool = False

    @property
    @abstractmethod
    def form(self) -> int: ...

    @abstractmethod
    def log_integral(self, dimension: int, power: int = 1) -> float:
        """ln ∫ k(u)^power du, for power 1 or 2."""

    @abstractmethod
    def variance(self, dimension: int) -> float:
        """The variance of each coordinate under the normalised kernel."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, n: int, dimension: int) -> Floats:
        """n × D draws from the normalised kernel."""

    @abstractmethod
    def reach(self, dimension: int, tail: float) -> float:
        """A radius that leaves out at most the share `tail` of the mass."""

    def equivalent_width(self, dimension: int) -> float:
        """The bandwidth that smooths as much as a Gaussian of bandwidth 1.

        It is the ratio of the bandwidths that minimise asymptotic squared error. A kernel without
        a variance has no such optimum, and matches the Gaussian's ∫k² instead.
        """
        if self.form == GAUSSIAN:
            return 1.0
        log_roughness = self.log_integral(dimension, 2) - 2 * self.log_integral(dimension)
        excess = log_roughness + dimension / 2 * math.log(4 * math.pi)
        variance = self.variance(dimension)
        if math.isinf(variance):
            return math.exp(excess / dimension)
        return math.exp((excess - 2 * math.log(variance)) / (dimension + 4))


class RadialKernel(Kernel):
    """A kernel k(r) of the Euclidean length r. Everything follows from its radial moments."""

    @abstractmethod
    def log_moment(self, order: int, power: int = 1) -> float:
        """ln ∫ r^(order − 1) k(r)^power dr."""

    @abstractmethod
    def draw_radii(self, rng: np.random.Generator, n: int, dimension: int) -> Floats: ...

    def log_integral(self, dimension: int, power: int = 1) -> float:
        return log_ball_volume(dimension) + math.log(dimension) + self.log_moment(dimension, power)

    def variance(self, dimension: int) -> float:
        return math.exp(self.log_moment(dimension + 2) - self.log_moment(dimension)) / dimension

    def draw(self, rng: np.random.Generator, n: int, dimension: int) -> Floats:
        draws = rng.standard_normal((n, dimension))
        if self.form != GAUSSIAN:
            lengths = np.sqrt(np.einsum("ij,ij->i", draws, draws))
            draws *= (self.draw_radii(rng, n, dimension) / lengths)[:, None]
        return draws


@dataclass(frozen=True)
class DecayingKernel(RadialKernel):
    """k(r) = exp(−r^a / a), so that r^a / a has a gamma law."""

    name: str
    exponent: int

    @property
    def form(self) -> int:
        return GAUSSIAN if self.exponent == 2 else EXPONENTIAL

    def log_moment(self, order: int, power: int = 1) -> float:
        shape = order / self.exponent
        scale = math.log(self.exponent / power)
        return math.lgamma(shape) + shape * scale - math.log(self.exponent)

    def draw_radii(self, rng: np.random.Generator, n: int, dimension: int) -> Floats:
        gamma = rng.standard_gamma(dimension / self.exponent, n)
        return (self.exponent * gamma) ** (1 / self.exponent)

    def radius_at(self, log_heights: Floats) -> Floats:
        costs = np.maximum(log_heights * -self.exponent, 0.0)
        return np.sqrt(costs) if self.exponent == 2 else costs

    def reach(self, dimension: int, tail: float) -> float:
        # Chernoff's bound on the gamma tail, solved by iteration from above.
        shape, rarity = dimension / self.exponent, -math.log(tail)
        gamma = 2 * (shape + rarity)
        for _ in range(4):
            gamma = rarity + shape * (1 + math.log(gamma / shape))
        return (self.exponent * gamma) ** (1 / self.exponent)


@dataclass(frozen=True)
class CompactKernel(RadialKernel):
    """k(r) = Σ c_j (1 − r^a)^j for r < 1, with c_j ≥ 0, so that r^a is a mixture of betas."""

    name: str
    coefficients: tuple[float, ...]
    exponent: int = 2
    half_power: bool = False

    @property
    def form(self) -> int:
        return BALL if len(self.coefficients) == 1 else DOME if self.exponent == 2 else CONE

    def _term_masses(self, order: int, power: int) -> Floats:
        """Each term's integral, times `order`."""
        terms = np.polynomial.polynomial.polypow(self.coefficients, power)
        shape, first = order / self.exponent, 1 + power * self.half_power / 2
        logs = [math.lgamma(first + j) - math.lgamma(first + j + shape) for j in range(len(terms))]
        return np.exp(np.array(logs) + math.lgamma(shape + 1)) * terms

    def log_moment(self, order: int, power: int = 1) -> float:
        return math.log(self._term_masses(order, power).sum() / order)

    def draw_radii(self, rng: np.random.Generator, n: int, dimension: int) -> Floats:
        masses = self._term_masses(dimension, 1)
        degrees = rng.choice(len(masses), n, p=masses / masses.sum())
        return rng.beta(dimension / self.exponent, degrees + 1 + self.half_power / 2) ** (
            1 / self.exponent
        )

    def reach(self, dimension: int, tail: float) -> float:
        return 1.0


@dataclass(frozen=True)
class CubeKernel(Kernel):
    """k(u) = 1 where every |uᵢ| ≤ ½."""

    name: str
    form: ClassVar[int] = CUBE

    def log_integral(self, dimension: int, power: int = 1) -> float:
        return 0.0

    def variance(self, dimension: int) -> float:
        return 1 / 12

    def draw(self, rng: np.random.Generator, n: int, dimension: int) -> Floats:
        return rng.uniform(-0.5, 0.5, (n, dimension))

    def reach(self, dimension: int, tail: float) -> float:
        return math.sqrt(dimension) / 2


def _cosine_series() -> tuple[float, ...]:
    """cos(πr/2) in powers of u = 1 − r². Ten terms reach rounding, and keep digits at the edge."""
    taylor = [(-(math.pi**2) / 4) ** k / math.factorial(2 * k) for k in range(20)]
    terms = (sum(c * math.comb(k, j) for k, c in enumerate(taylor)) for j in range(1, 11))
    return (0.0, *map(abs, terms))


KERNELS: dict[str, Kernel] = {
    kernel.name: kernel
    for kernel in (
        DecayingKernel("gaussian", exponent=2),
        DecayingKernel("exponential", exponent=1),
        CubeKernel("parzen"),
        CompactKernel("tophat", (1.0,)),
        CompactKernel("linear", (0.0, 1.0), exponent=1),
        CompactKernel("epanechnikov", (0.0, 1.0)),
        CompactKernel("biweight", (0.0, 0.0, 1.0)),
        CompactKernel("triweight", (0.0, 0.0, 0.0, 1.0)),
        CompactKernel("cosine", _cosine_series()),
    )
}
