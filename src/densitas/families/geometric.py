"""Trials up to the first success."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import COUNT, POSITIVE_PROBABILITY
from densitas.families.univariate import Univariate
from densitas.families.waiting import Waiting


class Geometric(Waiting):
    """The trial, from 1 on, that brings the first success, as in SciPy and NumPy.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Geometric.fit([1, 2, 9])
    Geometric(p=0.25)
    """

    r = _first = 1.0
    _domains: ClassVar = {"p": POSITIVE_PROBABILITY}
    _space = COUNT._replace(text="a whole number of at least 1", low=1.0)

    def __init__(self, p: Data) -> None:
        super().__init__(p=p)

    def _log_density(self, x: Any) -> Any:
        return np.log(self.p) + np.where(x > 1, (x - 1) * self._log_failure(), 0.0)

    def _log_failure(self) -> Any:
        return np.log1p(-self.p) if self._q is None else -np.log1p(self.p / self._q)

    def _tail(self, x: Any, upper: bool) -> Any:
        logs = x * self._log_failure()
        return np.exp(logs) if upper else -np.expm1(logs)

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        return Univariate._tail_anywhere(self, np.floor(x), upper)

    def _quantile(self, q: Any, upper: bool) -> Any:
        """The step nearest to the closed form, or the next, as the tail itself decides."""
        x = np.maximum(np.rint((np.log(q) if upper else np.log1p(-q)) / self._log_failure()), 1)
        tail = self._tail(x, upper)
        return x + (tail > q if upper else tail < q)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        draws = np.floor(rng.standard_exponential(size) / -self._log_failure()) + 1
        return draws.astype(np.int64) if draws.max(initial=0) < 2.0**63 else draws
