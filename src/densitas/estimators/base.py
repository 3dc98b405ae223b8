"""What the density estimators share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import narwhals
import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from densitas._compute.arrays import Data, Floats, Seed
from densitas._compute.progress import Progress
from densitas.core.density import Density
from densitas.core.fitted import adopt_columns, fitted_columns
from densitas.core.masses import read_amounts
from densitas.core.partitioned import is_partitioned, on_partitions, refuse_partitioned
from densitas.core.rows import read_numbers
from densitas.core.saving import Savable


def check_table(estimator: BaseEstimator, X: Data, *, reset: bool, **options: Any) -> Data:
    """`X` under scikit-learn's 2-D rule, except that named columns match by name in any order.

    A frame stays a frame. Values are left to the library, whose errors name the row and column.
    """
    if adopt_columns(estimator, X, reset):
        return X
    refuse_partitioned(X, "X")
    if narwhals.dependencies.is_into_dataframe(X):
        names = None if reset else fitted_columns(estimator)
        frame = narwhals.from_native(X)
        if names is not None and list(names) != frame.columns and set(names) == set(frame.columns):
            X = frame.select(list(names)).to_native()
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    return validate_data(estimator, X, reset=reset, ensure_all_finite=False, **options)


class DensityEstimator(Savable, DensityMixin, BaseEstimator, ABC):
    """An estimator whose `fit` stores a `density_`. A subclass supplies `_fit_density`."""

    density_: Density

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None, counts: Data = None) -> Self:
        """Fit to the rows of `X`. `sample_weight` is relative; `counts` are repeated rows."""
        if is_partitioned(X):
            return on_partitions().fit_estimator(self, X, sample_weight, counts)
        X = self._check(X, reset=True)
        self.density_ = self._fit_density(X, self._weights(X, sample_weight), counts)
        return self

    def score_samples(self, X: Data, *, progress: Progress = None) -> Floats:
        """The log density at each row of `X`."""
        if is_partitioned(X):
            return on_partitions().score_samples(self, X)
        check_is_fitted(self, "density_")
        return np.ravel(self.density_.logpdf(self._check(X, reset=False), progress=progress))

    def score(self, X: Data, y: Data = None) -> float:
        """The total log density of the rows of `X`."""
        return float(np.sum(self.score_samples(X)))

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Any:
        """Draw an array of shape (n_samples, n_features_in_)."""
        check_is_fitted(self, "density_")
        draws = self.density_.sample(n_samples, rng=random_state)
        return draws.reshape(len(draws), self.n_features_in_)

    def _check(self, X: Data, reset: bool) -> Data:
        return check_table(self, X, reset=reset)

    @staticmethod
    def _weights(X: Data, sample_weight: Data) -> Floats | None:
        """Checked here, so that errors name the argument that the caller used."""
        if sample_weight is None:
            return None
        weights = read_numbers(sample_weight, "sample_weight").values
        if weights.ndim == 0:
            weights = np.full(len(X), weights)
        return read_amounts(weights, "sample_weight", len(X))

    @abstractmethod
    def _fit_density(self, X: Data, weights: Data, counts: Data) -> Density: ...
