"""Student's t for vectors."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.bayes.predictives.student import StudentT, expected_fall, standard_peak
from densitas.core.columns import other_positions
from densitas.families import matrices as mx
from densitas.families.distribution import Distribution
from densitas.families.domains import POSITIVE, POSITIVE_DEFINITE, POSITIVE_VECTOR, VECTOR
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.naming import split_names


class StudentVector(Distribution):
    """A vector whose every column is a Student t."""

    df: Any
    mu: Any
    _space = VECTOR
    _each: StudentT  # a batch, with the columns on its last axis

    def _mean(self) -> Any:
        return self._each._mean()

    def _variance(self) -> Any:
        return self._each.variance()

    def _mode(self) -> Any:
        return self.mu

    def _extent(self) -> Floats:
        self._require_single("draw a grid")
        return mx.vector(*self._each.interval(0.995))


class MultivariateStudentT(StudentVector):
    """A normal vector about `mu` with covariance `scale` · df / χ², for one χ² with `df` degrees.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.MultivariateStudentT(4, [0, 0], [[1, 0], [0, 3]]).variance()
    array([2., 6.])
    """

    scale: Any
    _domains: ClassVar = {"df": POSITIVE, "mu": VECTOR, "scale": POSITIVE_DEFINITE}

    def __init__(self, df: Data, mu: Data, scale: Data) -> None:
        super().__init__(df=df, mu=mu, scale=scale)

    @cached_property
    def _each(self) -> StudentT:  # type: ignore[override]
        sigma = np.sqrt(mx.diagonal(self.scale))
        return StudentT._unchecked(df=mx.lift(self.df), mu=self.mu, sigma=sigma)

    @cached_property
    def _normal(self) -> MultivariateNormal:
        return MultivariateNormal._unchecked(mu=self.mu, cov=self.scale)

    @cached_property
    def _peak(self) -> Any:
        return standard_peak(self.df, self.dimension) - mx.log_determinant(self.scale) / 2

    def _log_density(self, x: Any) -> Any:
        fall = np.log1p(self._normal._squared_distance(x) / self.df)
        return self._peak - (self.df + self.dimension) / 2 * fall

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        stretch = np.sqrt(self.df / rng.chisquare(self.df, size))
        return self.mu + mx.lift(stretch) * self._normal._draw_about_zero(rng, size)

    def _covariance(self) -> Any:
        self._require(self.df > 2, "covariance", "df > 2")
        return self.scale * mx.lift(self.df / (self.df - 2), 2)

    def _entropy(self) -> Any:
        return expected_fall(self.df, self.dimension) - self._peak

    def _marginal(self, positions: list[int]) -> Any:
        part = _student(self.df, self.mu[..., positions], mx.take(self.scale, positions))
        return self._kept(part, positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        rest, mu, scale, distance = mx.condition(self.mu, self.scale, positions, values)
        df = self.df + len(positions)
        return self._kept(_student(df, mu, scale * mx.lift((self.df + distance) / df, 2)), rest)


def _student(df: Any, mu: Floats, scale: Floats) -> Any:
    if mu.shape[-1] > 1:
        return MultivariateStudentT(df, mu, scale)
    return StudentT(df, mu[..., 0], scale[..., 0, 0] ** 0.5)


class DiagonalStudentT(StudentVector):
    """An independent `StudentT(df, mu, sigma)` in each column: a diagonal normal's predictive."""

    sigma: Any
    _domains: ClassVar = {"df": POSITIVE_VECTOR, "mu": VECTOR, "sigma": POSITIVE_VECTOR}

    def __init__(self, df: Data, mu: Data, sigma: Data) -> None:
        if not hasattr(df, "keys"):
            df = np.add(df, np.zeros(np.shape(split_names(mu, 1, "DiagonalStudentT's mu")[1])))
        super().__init__(mu=mu, sigma=sigma, df=df)

    @cached_property
    def _each(self) -> StudentT:  # type: ignore[override]
        return StudentT._unchecked(**self.parameters)

    def _log_density(self, x: Any) -> Any:
        return self._each._log_density(x) @ np.ones(self.dimension)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self._each._draw(rng, (*size, self.dimension))

    def _covariance(self) -> Any:
        return mx.diagonal_matrix(self._variance())

    def _entropy(self) -> Any:
        return self._each.entropy().sum(axis=-1)

    def _marginal(self, positions: list[int]) -> Any:
        if len(positions) == 1:
            return self._one_column(self._each, positions)
        return self._kept(DiagonalStudentT(**self._each[..., positions].parameters), positions)

    def _condition(self, positions: list[int], values: Floats) -> Any:
        return self._marginal(other_positions(self.dimension, positions))
