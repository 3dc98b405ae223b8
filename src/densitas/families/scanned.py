"""Answers for a density that is known only by its logpdf, once a scan has found its mass."""

from functools import cached_property
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.checks import check_size
from densitas.core.density import Density
from densitas.families.categorical import Categorical
from densitas.families.distribution import Distribution, quietly

_EVERY_SCALE = np.geomspace(1e-100, 1e100, 2001)
_SHARES = np.concatenate([[1e-3], np.linspace(0, 1, 33)[1:-1], [1 - 1e-3]])


class Scanned(Distribution):
    """On the line, `Density` integrates between the knots. Whole numbers are listed one by one."""

    @cached_property
    @quietly
    def _scan(self) -> tuple[Floats, Floats]:
        """Points at every scale from 0 and from each end, closer where the mass is, and logpdf."""
        self._require_single("be integrated")
        if self.dimension > 1:
            raise self._unanswerable("find its mass", "it has several columns. Pass limits")
        low, high = self._support()[0]
        x = np.add.outer([0.0, low, high], [*-_EVERY_SCALE, 0.0, *_EVERY_SCALE]).ravel()
        for _ in range(6):
            x = np.unique(np.round(x) if self.discrete else x)
            x = x[np.isfinite(x) & (x >= low) & (x <= high)]
            logs = self._rough_log_density(x)
            masses = logs + np.log(np.gradient(x))
            held = np.flatnonzero(masses > masses.max() - 45)
            scan = x[max(held[0] - 1, 0) : held[-1] + 2], logs[max(held[0] - 1, 0) : held[-1] + 2]
            x = np.interp(np.linspace(0, len(scan[0]) - 1, 2049), range(len(scan[0])), scan[0])
        return scan

    def _rough_log_density(self, x: Any) -> Any:
        """Good enough to find the mass."""
        return self._log_density_anywhere(x)

    def _knots(self) -> Floats:
        x, logs = self._scan
        masses = np.exp(logs - logs.max()) * np.gradient(x)
        return np.interp(_SHARES, np.cumsum(masses) / masses.sum(), x)

    def _extent(self) -> Floats:
        if self.discrete:
            return np.array([self.interval(0.998)]) + np.array([-0.5, 0.5])
        return self._knots()[None, [0, -1]]

    @cached_property
    def _listed(self) -> Categorical:
        low, high = self._scan[0][[0, -1]]
        check_size(int(high - low), "The list of its values", "Use logpdf.", limit=2**24)
        values = np.arange(low, high + 1).astype(np.int64)
        masses = self.pdf(values)
        return Categorical(masses / masses.sum(), values)

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        if self.discrete:
            return self._listed._tail_anywhere(np.floor(x) - self._listed.labels[0], upper)
        return super()._tail_anywhere(x, upper)

    def _quantile_anywhere(self, q: Any, upper: bool) -> Any:
        if self.discrete:
            return self._listed._quantile_anywhere(q, upper) + self._listed.labels[0]
        return super()._quantile_anywhere(q, upper)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return (
            self._listed._draw(rng, size)
            if self.discrete
            else Density._sample(self, size[0], rng)[:, 0]
        )

    def _mean(self) -> Any:
        return self._listed._mean() if self.discrete else super()._mean()

    def _covariance(self) -> Any:
        return self._listed._covariance() if self.discrete else super()._covariance()

    def _entropy(self) -> Any:
        return self._listed._entropy() if self.discrete else super()._entropy()

    def _mode(self) -> Any:
        return self._listed.modes()[0] if self.discrete else super()._mode()
