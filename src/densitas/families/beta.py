"""A fraction between 0 and 1."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.incomplete import beta_tail
from densitas._compute.saddle import split_deviance
from densitas.families.distribution import quietly
from densitas.families.domains import FRACTION, POSITIVE
from densitas.families.matrices import vector
from densitas.families.simplex import SimplexFamily
from densitas.families.univariate import Univariate, power_law_at_zero


class Beta(SimplexFamily, Univariate):
    """p(x) ∝ x^(a − 1) (1 − x)^(b − 1). u(x) = (ln x, ln(1 − x)) and η = (a − 1, b − 1).

    Examples
    --------
    >>> import densitas as ds
    >>> print(ds.Beta(2, 6).mean())
    0.25
    """

    a: Any
    b: Any
    _domains: ClassVar = {"a": POSITIVE, "b": POSITIVE}
    _space = FRACTION
    _length = 2

    def __init__(self, a: Data, b: Data) -> None:
        super().__init__(a=a, b=b)

    def _alphas(self) -> Floats:
        return vector(self.a, self.b)

    def _from_alphas(self, alphas: Floats) -> dict[str, Any]:
        return {"a": alphas[..., 0], "b": alphas[..., 1]}

    def _coordinates(self, x: Any) -> Any:
        shares = np.empty((2, len(x)))
        shares[0] = x
        np.subtract(1, x, out=shares[1])
        return shares

    def _sufficient(self, x: Any) -> Floats:
        return vector(np.log(x), np.log1p(-x))

    def _log_density(self, x: Any) -> Any:
        return self._log_density_of_logit(x, rest := 1 - x) - np.log(x * rest)

    def _log_density_of_logit(self, x: Any, rest: Any) -> Any:
        return self._peak - split_deviance(self.a, self.b, x, rest)

    def _log_outside(self, x: Any) -> Any:
        at_zero = power_law_at_zero(x, self.a, np.log(self.b))
        return np.maximum(at_zero, power_law_at_zero(1 - x, self.b, np.log(self.a)))

    def _tail(self, x: Any, upper: bool) -> Any:
        return beta_tail(self.a, self.b, x, 1 - x, upper)

    def _rough_quantile(self, q: Any, upper: bool) -> Any:
        from scipy.special import betainccinv, betaincinv

        x = (betainccinv if upper else betaincinv)(self.a, self.b, q)
        return np.where(np.isnan(x), self._mean(), x)

    def _is_tame(self, q: Any) -> bool:
        """Whether SciPy's inverse has all its digits. With extreme shapes or shares it may not."""
        tame = (np.minimum(self.a, self.b) > 0.2) & (np.maximum(self.a, self.b) < 1e3)
        return not np.count_nonzero(~tame | (q < 1e-12))

    def _quantile(self, q: Any, upper: bool) -> Any:
        return self._rough_quantile(q, upper) if self._is_tame(q) else super()._quantile(q, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return rng.beta(self.a, self.b, size)

    def _mean(self) -> Any:
        return self.a / (self.a + self.b)

    def _variance(self) -> Any:
        total = self.a + self.b
        return self.a / total * (self.b / total) / (total + 1)

    def _mode(self) -> Any:
        inner = (self.a - 1) / ((self.a - 1) + (self.b - 1))
        edge = np.where((self.a == 1) & (self.b == 1), 0.5, self.a > self.b)
        return np.where((self.a > 1) & (self.b > 1), inner, edge)

    @quietly
    def modes(self) -> Any:
        """The most probable points: both ends if a, b < 1, and ½ for the flat density."""
        if not self.batch_shape and self.a < 1 and self.b < 1:
            return np.array([self._mode(), 1 - self._mode()])
        return super().modes()
