"""A gamma variable whose rate has a gamma density."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas._compute.incomplete import beta_tail
from densitas.families.beta import Beta
from densitas.families.domains import POSITIVE
from densitas.families.gamma_powers import draw_log_gammas
from densitas.families.univariate import Univariate, power_law_at_zero


class BetaPrime(Univariate):
    """x / (x + scale) is `Beta(a, b)`: the predictive of a gamma whose shape is known."""

    a: Any
    b: Any
    scale: Any
    _domains: ClassVar = {"a": POSITIVE, "b": POSITIVE, "scale": POSITIVE}
    _space = POSITIVE

    def __init__(self, a: Data, b: Data, scale: Data = 1.0) -> None:
        super().__init__(a=a, b=b, scale=scale)

    @cached_property
    def _share(self) -> Beta:
        return Beta._unchecked(a=self.a, b=self.b)

    def _log_density(self, x: Any) -> Any:
        share, rest = x / (x + self.scale), self.scale / (x + self.scale)
        return self._share._log_density_of_logit(share, rest) - np.log(x)

    def _log_outside(self, x: Any) -> Any:
        return power_law_at_zero(x, self.a, np.log(self.b / self.scale))

    def _tail(self, x: Any, upper: bool) -> Any:
        return beta_tail(self.a, self.b, x / (x + self.scale), self.scale / (x + self.scale), upper)

    def _rough_quantile(self, q: Any, upper: bool) -> Any:
        share = self._share._rough_quantile(q, upper)
        rest = np.array(1 - share)
        if np.count_nonzero(lossy := rest < 0.01):
            a, b, q = (np.broadcast_to(each, rest.shape)[lossy] for each in (self.a, self.b, q))
            rest[lossy] = Beta._unchecked(a=b, b=a)._rough_quantile(q, not upper)
        return self.scale * share / rest

    def _quantile(self, q: Any, upper: bool) -> Any:
        is_tame = self._share._is_tame(q)
        return self._rough_quantile(q, upper) if is_tame else super()._quantile(q, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        if np.min(self.a) >= 1 and np.min(self.b) >= 1:  # No draw underflows.
            return self.scale * rng.standard_gamma(self.a, size) / rng.standard_gamma(self.b, size)
        logs = draw_log_gammas(rng, self.a, size) - draw_log_gammas(rng, self.b, size)
        return self.scale * np.exp(logs)

    def _mean(self) -> Any:
        return self.scale * self.a / np.maximum(self.b - 1, 0)

    def _variance(self) -> Any:
        spread = np.maximum(self.a + self.b - 1, self.a) / (self.a * np.maximum(self.b - 2, 0))
        return np.square(self._mean()) * spread

    def _mode(self) -> Any:
        return self.scale * np.maximum(self.a - 1, 0) / (self.b + 1)
