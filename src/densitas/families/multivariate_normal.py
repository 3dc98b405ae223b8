"""The normal density of a vector, with a full covariance matrix."""

import math
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.saddle import LOG_2PI
from densitas.core.checks import check_matrix
from densitas.core.rows import Rows
from densitas.families import matrices as mx
from densitas.families.domains import POSITIVE_DEFINITE, VECTOR
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.family import Family
from densitas.families.moments import Block, Moments
from densitas.families.naming import split_names
from densitas.families.normal import Normal
from densitas.families.reduction import SQUARE
from densitas.families.scatter_sums import mean_and_covariance, scatter

# In products to add up. Below it, one compiled loop is done before BLAS has started.
_MATRIX_PRODUCT_FROM = 2**14


class MultivariateNormal(ExponentialFamily):
    """Mean `mu` and covariance `cov`, which may be given as its diagonal or as one variance.

    u(x) is x, then xᵢxⱼ for i ≤ j. With Λ = cov⁻¹, η is Λ mu, then −Λᵢᵢ/2 and −Λᵢⱼ to match.
    `given` takes either parameter. `DiagonalNormal` and `IsotropicNormal` fit fewer parameters.

    Examples
    --------
    >>> import densitas as ds
    >>> print(round(ds.MultivariateNormal([0, 0], [1e6, 1e-6]).logpdf([0, 0])[0], 6))
    -1.837877
    """

    mu: Any
    cov: Any
    _domains: ClassVar = {"mu": VECTOR, "cov": POSITIVE_DEFINITE}
    _space = VECTOR
    _gap_kind = SQUARE
    _degenerate = (
        "there is only 1 sample or no more rows than columns, or a column is constant or follows "
        "from the others"
    )

    def __init__(self, mu: Data, cov: Data) -> None:
        what = "MultivariateNormal's mu"
        sides = VECTOR.read(split_names(mu, 1, what)[1], what).shape[-1]
        names, variances = split_names(cov, 1, "MultivariateNormal's cov")
        if np.ndim(variances) < 2 and np.size(variances) in (1, sides):
            check_matrix(sides, "The covariance", "Use DiagonalNormal.")
            cov = np.diag(np.broadcast_to(variances, sides))
            cov = Rows(cov, names) if names and len(names) == sides else cov
        super().__init__(mu=mu, cov=cov)

    @classmethod
    def given(cls, **known: Data) -> Family:
        """The family in which `mu` or `cov` is known."""
        import_module(
            "densitas.families.multivariate_normal_given"
        )  # Its classes enrol themselves.
        return super().given(**known)

    def _takes_length(self, length: int) -> bool:
        return (sides := _sides(length)) * (sides + 3) == 2 * length

    def _sufficient(self, x: Any) -> Floats:
        return np.concatenate([x, mx.pack(mx.outer(x))], axis=-1)

    def _log_base(self, x: Any) -> Any:
        return -x.shape[-1] * LOG_2PI / 2

    def _natural(self) -> Floats:
        precision = mx.inverse(self.cov)
        return self._joined(mx.times(precision, self.mu), mx.pack(precision, 2) / -2)

    def _joined(self, *parts: Floats) -> Floats:
        return np.concatenate([self._over_batch(part, 1) for part in parts], axis=-1)

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        first, second = np.split(eta, [_sides(eta.shape[-1])], axis=-1)
        cov = mx.inverse(mx.unpack(-2 * second, 2))
        return {"mu": mx.times(cov, first), "cov": cov}

    def _log_partition(self) -> Any:
        return -self._log_density(np.zeros(self.dimension)) - self.dimension * LOG_2PI / 2

    def _expectation(self) -> Floats:
        return self._joined(self.mu, mx.pack(self.cov + mx.outer(self.mu)))

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        mean, second = np.split(expectation, [_sides(expectation.shape[-1])], axis=-1)
        return mean, mx.unpack(second) - mx.outer(mean)

    def _fisher(self) -> Floats:
        """By Isserlis' theorem."""
        mu, cov = self._over_batch(self.mu, 1), self._over_batch(self.cov, 2)
        i, j = np.triu_indices(self.dimension)
        cross = cov[..., i] * mu[..., None, j] + cov[..., j] * mu[..., None, i]
        square = mx.outer(mu)
        second = mx.pair_products(cov, cov + square) + mx.pair_products(square, cov)
        return mx.blocks(cov, cross, second)

    def _divergence(self, value: Any, centre: Any, difference: Any) -> Any:
        return mx.outer(difference)

    def _moments(self, block: Block, evidence: bool) -> Moments:
        check_matrix(block.x.shape[1], "The covariance", "Use DiagonalNormal.", block.groups or 1)
        if block.codes is not None or block.x.size * block.x.shape[1] < _MATRIX_PRODUCT_FROM:
            size, anchor, shift, gap = scatter(block.x, block.masses, block.codes, block.groups)
            return Moments(size, anchor, shift, gap, 0.0 * size)
        columns = np.array(block.x.T, order="C")
        moments = super()._moments(block._replace(x=columns.T), False)
        columns -= moments.anchor[:, None]
        if block.masses is not None:
            columns *= np.sqrt(block.masses)
        return moments._replace(gap=columns @ columns.T - mx.outer(moments.shift) / moments.size)

    def _fit_rows(self, x: Floats) -> Any:
        rows, sides = x.shape
        if type(self) is not MultivariateNormal or rows * sides * sides >= _MATRIX_PRODUCT_FROM:
            return super()._fit_rows(x)
        mu, cov = np.zeros(sides), np.zeros((sides, sides))
        if not mean_and_covariance(x, mu, cov):
            return None
        mu.setflags(write=False)
        cov.setflags(write=False)
        return self._unchecked(mu=mu, cov=cov, sample_size=np.float64(rows))

    def _solve(self, moments: Moments) -> dict[str, Any]:
        return {"mu": moments.mean, "cov": moments.spread}

    def _unit_errors(self) -> dict[str, Any]:
        deviations = self._over_batch(np.sqrt(self._variance()), 1)
        return {"mu": deviations, "cov": np.hypot(self.cov, mx.outer(deviations))}

    def _shares_family(self, other: Any) -> bool:
        return isinstance(other, MultivariateNormal) and other.dimension == self.dimension

    def _kl(self, other: Any) -> Any:
        spread = mx.determinant_gap(self.cov, other.cov, self.cov - other.cov)
        return (spread + other._squared_distance(self.mu)) / 2

    @cached_property
    def _factor(self) -> Floats:
        return mx.cholesky(self.cov)

    @cached_property
    def _whitener(self) -> Floats:
        return mx.whitener(self.cov)

    @cached_property
    def _peak(self) -> Any:
        return -(mx.log_determinant(self.cov) + self.dimension * LOG_2PI) / 2

    def _squared_distance(self, x: Any) -> Any:
        return mx.squared_distance(x, self.mu, self._whitener)

    def _log_density(self, x: Any) -> Any:
        return self._peak - self._squared_distance(x) / 2

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self.mu + self._draw_about_zero(rng, size)

    def _draw_about_zero(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return mx.times(self._factor, rng.standard_normal((*size, self.dimension)))

    def _mean(self) -> Any:
        return self.mu

    def _covariance(self) -> Any:
        return self.cov

    def _entropy(self) -> Any:
        return self.dimension / 2 - self._peak

    def _mode(self) -> Any:
        return self.mu

    def _marginal(self, positions: list[int]) -> Any:
        return self._kept(_normal(self.mu[..., positions], mx.take(self.cov, positions)), positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        rest, mu, cov, _ = mx.condition(self.mu, self.cov, positions, values)
        return self._kept(_normal(mu, cov), rest)


def _normal(mu: Floats, cov: Floats) -> Any:
    return (
        MultivariateNormal(mu, cov)
        if mu.shape[-1] > 1
        else Normal(mu[..., 0], cov[..., 0, 0] ** 0.5)
    )


def _sides(length: int) -> int:
    """The D for which D + D(D + 1)/2 is this length."""
    return (math.isqrt(9 + 8 * length) - 3) // 2
