"""Joint priors for a normal vector's mean and its precision or covariance matrix."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats, Seed
from densitas._compute.progress import Progress
from densitas.bayes.predictives.multivariate_student import MultivariateStudentT
from densitas.families import matrices as mx
from densitas.families.distribution import Distribution, quietly
from densitas.families.domains import POSITIVE, POSITIVE_DEFINITE, VECTOR
from densitas.families.inverse_wishart import InverseWishart
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.naming import by_name
from densitas.families.scatter import ScatterFamily, require_degrees
from densitas.families.wishart import Wishart


class NormalAndMatrix(Distribution):
    """A density of pairs (mean, matrix). `logpdf` takes such a pair, and the rest give one."""

    mu: Any
    kappa: Any
    df: Any
    scale: Any
    _domains: ClassVar = {
        "mu": VECTOR,
        "kappa": POSITIVE,
        "df": POSITIVE,
        "scale": POSITIVE_DEFINITE,
    }
    _space = VECTOR
    _spread_kind: ClassVar[type[ScatterFamily]]
    _spread_name: ClassVar[str]

    def __init__(self, mu: Data, kappa: Data, df: Data, scale: Data) -> None:
        super().__init__(mu=mu, kappa=kappa, df=df, scale=scale)
        require_degrees(self)

    @cached_property
    def _spread(self) -> Any:
        return self._spread_kind._unchecked(df=self._over_batch(self.df), scale=self.scale)

    def _mean_given(self, matrix: Floats) -> MultivariateNormal:
        cov = mx.inverse(matrix) if self._spread._power > 0 else matrix
        return MultivariateNormal._unchecked(mu=self.mu, cov=cov / mx.lift(self.kappa, 2))

    def _mean_alone(self) -> MultivariateStudentT:
        df = self.df - self.dimension + 1
        scale = self._spread._squares() / mx.lift(self.kappa * df, 2)
        return MultivariateStudentT._unchecked(df=df, mu=self.mu, scale=scale)

    def marginal(self, columns: Any) -> Any:
        """The density of "mu", or of the "precision" or "cov", alone."""
        parts = {"mu": self._mean_alone(), self._spread_name: self._spread}
        names = [columns] if np.ndim(columns) == 0 else list(columns)
        if len(names) != 1 or names[0] not in parts:
            raise ValueError(f"marginal takes one of {tuple(parts)}, not {columns!r}.")
        return parts[names[0]]._labelled(groups=self.groups, columns=self.columns)

    @quietly
    def logpdf(self, Q: Data, *, progress: Progress = None) -> Any:
        """The log density at `Q = (means, matrices)`."""
        if not isinstance(Q, tuple | list) or len(Q) != 2:
            raise TypeError(f"A point of a {self._name()} is a pair: (mean, {self._spread_name}).")
        matrix = by_name(Q[1], 2, self.columns, f"The {self._spread_name}")
        of_matrix = self._spread.logpdf(matrix, progress=progress)
        mean = VECTOR.read(by_name(Q[0], 1, self.columns, "The mean"), "The mean")
        if mean.shape[-1] != self.dimension:
            raise ValueError(f"The mean must have {self.dimension} entries, not {mean.shape[-1]}.")
        of_mean = self._mean_given(np.asarray(matrix, dtype=np.float64))._log_density(mean)
        return np.where(of_matrix > -np.inf, of_matrix + of_mean, -np.inf)

    def _log_density(self, x: Any) -> Any:
        return self.logpdf(x)

    @quietly
    def sample(self, n: int = 1, rng: Seed = None) -> Any:
        """A pair of arrays: `n` means, and the `n` matrices that go with them."""
        generator = np.random.default_rng(rng)
        matrices, roots = self._spread._draw_with_roots(
            generator, self._sample_size(n, self.dimension**2)
        )
        noise = mx.times(roots, generator.standard_normal(roots.shape[:-1]))
        return self.mu + noise / mx.lift(np.sqrt(self.kappa)), matrices

    def mean(self) -> Any:
        return self._mean_alone().mean(), self._spread.mean()

    def variance(self) -> Any:
        return self._mean_alone().variance(), self._spread.variance()

    def modes(self) -> Any:
        return self._mean_alone().modes(), self._spread._labelled(df=self._spread.df + 1).modes()

    def _has_volume(self) -> bool:
        return False

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        raise self._unanswerable("answer that", "its points are pairs. Use marginal('mu')")

    def _covariance(self) -> Any:
        raise self._unanswerable("give a covariance", "its points are pairs. Use marginal")

    def _entropy(self) -> Any:
        at_one = self._mean_given(np.eye(self.dimension))._entropy()
        return self._spread._entropy() + at_one - self._spread._power * self._spread._mean_log() / 2

    def _extent(self) -> Floats:
        raise self._unanswerable("fill a grid", "its points hold matrices. Use marginal('mu')")


class NormalWishart(NormalAndMatrix):
    """precision ~ `Wishart(df, scale)`, and the mean is normal about `mu` with kappa times that."""

    _spread_kind, _spread_name = Wishart, "precision"


class NormalInverseWishart(NormalAndMatrix):
    """cov ~ `InverseWishart(df, scale)`, and the mean is normal about `mu` with cov / `kappa`.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.NormalInverseWishart([0, 0], kappa=1, df=5, scale=[[4, 0], [0, 8]]).marginal("mu")
    MultivariateStudentT(df=4, mu=[0, 0], scale=[[1, 0], [0, 2]])
    """

    _spread_kind, _spread_name = InverseWishart, "cov"
