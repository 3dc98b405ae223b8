"""K shares that add up to 1."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import deviance
from densitas.families.beta import Beta
from densitas.families.domains import POSITIVE_SHARES, POSITIVE_VECTOR, SHARES, to_shares
from densitas.families.gamma_powers import draw_log_gammas
from densitas.families.labels import Labels, as_labels, split_labels
from densitas.families.matrices import diagonal_matrix, lift, outer
from densitas.families.parts import conditional_of_parts, marginal_of_parts
from densitas.families.simplex import SimplexFamily, sum_of_others

# Below this, the gamma draws behind NumPy's shares may underflow.
_SMALL_ALPHA = 0.1


class Dirichlet(SimplexFamily):
    """p(x) ∝ Π xₖ^(alphaₖ − 1), as a density of the first K − 1 shares. u(x) = ln x, η = alpha − 1.

    As a prior, `alpha` may be a dict or a pandas Series, by a `Categorical`'s labels or by a
    `Multinomial`'s columns.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Dirichlet([1, 2, 5]).mean()
    array([0.125, 0.25 , 0.625])
    """

    alpha: Any
    labels: Labels | None = None
    _domains: ClassVar = {"alpha": POSITIVE_VECTOR}
    _space = POSITIVE_SHARES

    def __init__(self, alpha: Data) -> None:
        labels, numbers = split_labels(alpha)
        if labels is not None:
            self.labels = labels
        super().__init__(alpha=numbers if labels is None else alpha)

    def _selected(self, index: Any) -> dict[str, Any]:
        return super()._selected(index) | {"labels": self.labels}

    def _in_columns(self, wanted: tuple[str, ...], what: str) -> Self:
        labels = None if self.labels is None else as_labels(list(wanted))
        return super()._in_columns(wanted, what)._labelled(labels=labels)

    def _alphas(self) -> Floats:
        return self.alpha

    def _from_alphas(self, alphas: Floats) -> dict[str, Any]:
        return {"alpha": alphas}

    def _takes_length(self, length: int) -> bool:
        return length > 1

    def _coordinates(self, x: Any) -> Any:
        return np.divide(x.T, x @ np.ones(x.shape[1]), order="C")

    def _sufficient(self, x: Any) -> Floats:
        return np.log(to_shares(x))

    def _log_density(self, x: Any) -> Any:
        if x.ndim == 2 and not self.batch_shape:  # NumPy is fastest along a long last axis.
            shares, alpha, axis = self._coordinates(x), self.alpha[:, None], 0
        else:
            shares, alpha, axis = to_shares(x), self.alpha, -1
        each = deviance(alpha, shares * alpha.sum(axis=axis, keepdims=True)) + np.log(shares)
        return self._peak - each.sum(axis=axis)

    def _log_outside(self, x: Any) -> Any:
        from scipy.special import xlogy

        on_edge = xlogy(self.alpha - 1, x).sum(axis=-1) - self._log_partition()
        return np.where(SHARES.contains(x) & ~np.isnan(on_edge), on_edge, -np.inf)

    @cached_property
    def _suits_numpy(self) -> bool:
        return not self.batch_shape and self.alpha.min() > _SMALL_ALPHA

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        if self._suits_numpy:
            return rng.dirichlet(self.alpha, size)
        logs = draw_log_gammas(rng, self.alpha, (*size, self.dimension))
        return to_shares(np.exp(logs - logs.max(axis=-1, keepdims=True)))

    def _shares(self) -> Beta:
        """The density of each share by itself."""
        return Beta._unchecked(a=self.alpha, b=sum_of_others(self.alpha))

    def _mean(self) -> Any:
        return to_shares(self.alpha)

    def _variance(self) -> Any:
        return self._shares()._variance()

    def _covariance(self) -> Any:
        across = -outer(self._mean()) / lift(self.alpha.sum(axis=-1) + 1, 2)
        return np.where(np.eye(self.dimension), diagonal_matrix(self._variance()), across)

    def _mode(self) -> Any:
        """Shares with alpha < 1 are 0. If none is above 1, the largest takes it all."""
        excess = np.maximum(self.alpha - 1, 0)
        largest = self.alpha == self.alpha.max(axis=-1, keepdims=True)
        return to_shares(np.where(excess.any(axis=-1, keepdims=True), excess, largest))

    def _marginal(self, positions: list[int]) -> Any:
        if len(positions) > 1:
            return marginal_of_parts(self, "alpha", positions)
        return self._one_column(self._shares(), positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        return conditional_of_parts(self, "alpha", positions, values)

    def _extent(self) -> Floats:
        raise self._unanswerable("fill a grid", "its points lie on a plane. Use marginal")
