"""Lifetimes whose hazard is a power of age."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import POSITIVE
from densitas.families.moments import Block
from densitas.families.rates import HazardFamily
from densitas.families.solvers import find_root
from densitas.families.univariate import power_law_at_zero


class Weibull(HazardFamily):
    """sf(x) = exp(−(x / scale)^shape) for x > 0. u(x) = x^shape and η = −scale^−shape.

    `Weibull.given(shape=...)` is an exponential family. Without it, `fit` estimates the shape too.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Weibull.given(shape=2).fit([1, 7])
    Weibull(shape=2, scale=5)
    """

    shape: Any
    scale: Any
    _domains: ClassVar = {"shape": POSITIVE, "scale": POSITIVE}
    _space = POSITIVE
    _needs = ("shape",)
    _degenerate = "there is only 1 sample, or all the rows are equal, or x^shape underflows"

    def __init__(self, shape: Data, scale: Data) -> None:
        super().__init__(shape=shape, scale=scale)

    def _coordinates(self, x: Any) -> Any:
        return x**self.shape

    def _log_base(self, x: Any) -> Any:
        return np.log(self.shape) + (self.shape - 1) * np.log(x)

    def _rate(self) -> Any:
        return self.scale**-self.shape

    def _from_rate(self, rate: Any) -> dict[str, Any]:
        return {"scale": rate ** (-1 / self.shape)}

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """On logarithms relative to the largest row, so that no power overflows."""
        largest = block.x.max()
        logs = block._replace(x=_log_ratio(block.x, largest))
        mean = logs.total(logs.x) / size

        def tilted(shape: Any) -> Any:
            def terms(y: Any) -> Any:
                powers = np.exp(shape * y)
                return np.array([powers, powers * (y - mean), powers * np.square(y - mean)])

            return logs.total_of(terms)

        def miss(shape: Any) -> tuple[Any, Any]:
            total, first, second = tilted(shape)
            lead = first / total
            return shape * lead - 1, lead + shape * (second / total - lead * lead)

        start = np.pi / np.sqrt(6 * tilted(0.0)[2] / size)
        shape = find_root(miss, start, 0.0, np.inf) if mean < 0 else np.nan
        scale = largest * (tilted(shape)[0] / size) ** (1 / shape)
        error = np.sqrt(6 / size) / np.pi
        scale_error = scale / shape * np.hypot(size**-0.5, (1 - np.euler_gamma) * error)
        return {"shape": shape, "scale": scale}, {"shape": shape * error, "scale": scale_error}

    def _hazard(self, x: Any) -> Any:
        return np.exp(self.shape * _log_ratio(x, self.scale))

    def _at_hazard(self, hazard: Any) -> Any:
        return self.scale * hazard ** (1 / self.shape)

    def _log_hazard_slope(self, x: Any) -> Any:
        return np.log(self.shape / self.scale) + (self.shape - 1) * _log_ratio(x, self.scale)

    def _log_outside(self, x: Any) -> Any:
        return power_law_at_zero(x, self.shape, -np.log(self.scale))

    def _shares_family(self, other: Any) -> bool:
        return isinstance(other, Weibull)

    def _kl(self, other: Any) -> Any:
        from scipy.special import gammaln

        ratio, shift = other.shape / self.shape, other.shape * _log_ratio(self.scale, other.scale)
        hazard_excess = np.expm1(shift + gammaln(1 + ratio))
        return hazard_excess - shift - np.log(ratio) + (ratio - 1) * np.euler_gamma

    def _mean(self) -> Any:
        from scipy.special import gamma

        return self.scale * gamma(1 + 1 / self.shape)

    def _variance(self) -> Any:
        from scipy.special import gammaln, zeta

        step = 1 / self.shape
        series = sum((-step) ** k * zeta(k) * (2**k - 2) / k for k in range(2, 8))
        direct = gammaln(1 + 2 * step) - 2 * gammaln(1 + step)
        return np.square(self._mean()) * np.expm1(np.where(step < 3e-3, series, direct))

    def _entropy(self) -> Any:
        return 1 + np.euler_gamma * (1 - 1 / self.shape) + np.log(self.scale / self.shape)

    def _mode(self) -> Any:
        return self._at_hazard(np.maximum(1 - 1 / self.shape, 0))


def _log_ratio(x: Any, reference: Any) -> Any:
    """ln(x / reference), to full relative precision on either side of 1."""
    difference = x - reference
    return np.copysign(np.log1p(np.abs(difference) / np.minimum(x, reference)), difference)
