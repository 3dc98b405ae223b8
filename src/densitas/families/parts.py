"""Marginals and conditionals of columns that add up to a fixed total: shares, or counts."""

import math
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.arguments import impossible_condition
from densitas.core.columns import names_at, other_positions
from densitas.core.density import Density
from densitas.core.rows import Columns


def marginal_of_parts(whole: Any, amounts: str, positions: list[int]) -> Density:
    """The other columns merge into one. `amounts` names the parameter with an entry for each."""
    whole._require_single("give that marginal")
    each = getattr(whole, amounts)
    if len(positions) == whole.dimension:
        return whole._kept(type(whole)(**whole.parameters | {amounts: each[positions]}), positions)
    merged = np.append(each[positions], np.delete(each, positions).sum())
    return Leading(
        type(whole)(**whole.parameters | {amounts: merged}), names_at(whole.columns, positions)
    )


def conditional_of_parts(whole: Any, amounts: str, positions: list[int], values: Floats) -> Density:
    """The other columns divide what is left of the total, in the same proportions."""
    whole._require_single("be conditioned")
    free = other_positions(whole.dimension, positions)
    if len(free) == 1:
        raise ValueError("The given columns fix the last one, as all add up to a known total.")
    left, each = _total(whole) - values.sum(), getattr(whole, amounts)[free]
    possible = np.all(whole.marginal(positions).logpdf(values) > -np.inf)
    if not (possible and each.any() and (whole.discrete or left > 0)):
        raise impossible_condition(values)
    if whole.discrete:
        rest = type(whole)(left, each / each.sum() if amounts == "p" else each)
        return whole._kept(rest, free)
    return Scaled(type(whole)(each), left, names_at(whole.columns, free))


def _total(whole: Any) -> float:
    return float(whole.n) if whole.discrete else 1.0


class Leading(Density):
    """All columns but the last, which is whatever they leave of the total."""

    def __init__(self, whole: Any, columns: Columns) -> None:
        self.dimension, self.columns = whole.dimension - 1, columns
        self._whole = whole._labelled(columns=columns and (*columns, ""))

    @property
    def discrete(self) -> bool:  # type: ignore[override]
        return bool(self._whole.discrete)

    def __repr__(self) -> str:
        return f"The first {self.dimension} columns of {self._whole!r}"

    def _logpdf(self, queries: Floats) -> Floats:
        rest = _total(self._whole) - queries.sum(axis=1)
        return self._whole._logpdf(np.column_stack([queries, rest]))  # type: ignore[no-any-return]

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return self._whole._sample(n, rng)[:, :-1].copy()

    def _support(self) -> Floats:
        return np.tile([0.0, _total(self._whole)], (self.dimension, 1))

    def _extent(self) -> Floats:
        return np.concatenate([self.marginal(axis)._extent() for axis in range(self.dimension)])

    def _mean(self) -> Any:
        return self._whole.mean()[:-1]

    def _covariance(self) -> Any:
        return self._whole.covariance()[:-1, :-1]

    def _entropy(self) -> Any:
        return self._whole.entropy()

    def _modes(self) -> Any:
        return self._whole.modes()[:, :-1]

    def _marginal(self, positions: list[int]) -> Any:
        return self._whole.marginal(positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        rest = self._whole._condition(positions, values)
        return rest.marginal(range(rest.dimension - 1))


class Scaled(Density):
    """Shares of `scale` instead of 1."""

    def __init__(self, shares: Density, scale: float, columns: Columns) -> None:
        self._shares, self._scale = shares, scale
        self.dimension, self.columns = shares.dimension, columns
        self._log_stretch = (self.dimension - (not shares._has_volume())) * math.log(scale)

    def __repr__(self) -> str:
        return f"{self._scale:.7g} × {self._shares!r}"

    def _logpdf(self, queries: Floats) -> Floats:
        return self._shares._logpdf(queries / self._scale) - self._log_stretch

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return self._scale * self._shares._sample(n, rng)

    def _has_volume(self) -> bool:
        return self._shares._has_volume()

    def _support(self) -> Floats:
        return np.tile([0.0, self._scale], (self.dimension, 1))

    def _extent(self) -> Floats:
        return self._scale * self._shares._extent()

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        return (self._shares.sf if upper else self._shares.cdf)(x / self._scale)

    def _quantile_anywhere(self, q: Any, upper: bool) -> Any:
        return self._scale * (self._shares.isf if upper else self._shares.ppf)(q)

    def _mean(self) -> Any:
        return self._scale * np.atleast_1d(self._shares.mean())

    def _covariance(self) -> Any:
        return self._scale**2 * self._shares.covariance()

    def _entropy(self) -> Any:
        return self._shares.entropy() + self._log_stretch

    def _modes(self) -> Floats:
        return self._scale * self._shares._modes()

    def _marginal(self, positions: list[int]) -> Density:
        return Scaled(
            self._shares.marginal(positions), self._scale, names_at(self.columns, positions)
        )

    def _condition(self, positions: list[int], values: Floats) -> Density:
        rest = self._shares._condition(positions, values / self._scale)
        free = other_positions(self.dimension, positions)
        return Scaled(rest, self._scale, names_at(self.columns, free))
