"""Calibrated outlier detection as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted

from densitas._compute.arrays import Data, Floats, Integers
from densitas._compute.progress import Progress, reporting
from densitas.core.checks import real_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.saving import Savable
from densitas.decisions.calibration import least_pvalue, pvalues, threshold
from densitas.decisions.outliers import Detector, fit_detector, score_rows
from densitas.estimators.tables import check_mixed_table, count_rows, takes_missing_values


class DensityOutlierDetector(Savable, OutlierMixin, BaseEstimator):
    """Flags rows of low density, at a false-alarm rate that holds on fresh rows.

    It serves for the fitted table too: a row that was fitted is scored without one copy of it.

    Parameters
    ----------
    density : estimator or family, optional
        The default is a kernel estimate of the numeric columns, times the shares of the labels
        in each other column. It takes missing values.
    false_alarm_rate : float
        The share of ordinary rows to flag. It takes at least 1/rate − 1 rows to flag any.

    Attributes
    ----------
    density_ : density
    offset_ : float
        Rows whose score is lower are outliers.
    least_pvalue_ : float
        The lowest p-value that so many rows can give.
    rows_, levels_, scores_ : arrays
        The distinct fitted rows, the labels that they hold positions in, and their scores.
    slots_ : array
        A hash table of `rows_`.
    fills_ : array
        What a missing value in each column adds to a score: as much as a typical value.
    calibration_, below_ : arrays
        The fitted rows' scores as fresh queries, rising, and the number of rows before each.

    Examples
    --------
    >>> import densitas as ds
    >>> X = ds.Normal(0, 1).sample(200, rng=0).reshape(-1, 1)
    >>> detector = ds.DensityOutlierDetector().fit(X)
    >>> detector.predict([[0.3], [6.0]]).tolist(), detector.pvalue([[6.0]]).round(3).tolist()
    ([1, -1], [0.005])
    """

    def __init__(self, density: Any = None, false_alarm_rate: float = 0.01) -> None:
        self.density = density
        self.false_alarm_rate = false_alarm_rate

    def fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, *, progress: Progress = None
    ) -> Self:
        """`sample_weight` counts rows, and may be fractional."""
        rate = real_number(self.false_alarm_rate, "false_alarm_rate", least=0, most=1)
        if rate in (0, 1):
            raise ValueError(f"false_alarm_rate must be strictly between 0 and 1, not {rate:g}.")
        table = check_mixed_table(self, X, reset=True)
        table, _ = count_rows(table, sample_weight, takes_missing_values(self.density))
        with reporting(progress, table.rows):
            detector = fit_detector(table, self.density, rate)
        return self._adopt(detector, threshold(detector, rate))

    def score_samples(self, X: Data, *, progress: Progress = None) -> Floats:
        """The log density at each row of `X`; at a fitted row, without one copy of it."""
        if is_partitioned(X):
            return on_partitions().predict(self.score_samples, X)
        detector, table = self._detector(), check_mixed_table(self, X, reset=False)
        with reporting(progress, table.rows):
            return score_rows(detector, table)

    def pvalue(self, X: Data, *, progress: Progress = None) -> Floats:
        """For each row, the chance that an ordinary row scores as low."""
        if is_partitioned(X):
            return on_partitions().predict(self.pvalue, X)
        return pvalues(self._detector(), self.score_samples(X, progress=progress))

    def decision_function(self, X: Data, *, progress: Progress = None) -> Floats:
        """`score_samples` less `offset_`: negative for outliers."""
        if is_partitioned(X):
            return on_partitions().predict(self.decision_function, X)
        logs = self.score_samples(X, progress=progress)
        return np.subtract(logs, self.offset_, out=np.zeros_like(logs), where=logs != self.offset_)

    def predict(self, X: Data, *, progress: Progress = None) -> Integers:
        """−1 for each row whose p-value is at most the rate, and 1 for the others."""
        if is_partitioned(X):
            return on_partitions().predict(self.predict, X)
        return np.where(self.score_samples(X, progress=progress) < self.offset_, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = takes_missing_values(self.density)
        return tags

    def _adopt(self, detector: Detector, offset: float) -> Self:
        for name, value in detector._asdict().items():
            setattr(self, f"{name}_", value)
        self.offset_, self.least_pvalue_ = offset, least_pvalue(detector)
        return self

    def _detector(self) -> Detector:
        check_is_fitted(self, "offset_")
        return Detector(*(getattr(self, f"{name}_") for name in Detector._fields))
