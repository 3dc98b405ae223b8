"""`histogram` as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from densitas._compute.arrays import Data
from densitas.core.rows import read_rows
from densitas.estimators.base import DensityEstimator, check_table
from densitas.histograms.density import Histogram
from densitas.histograms.fit import histogram
from densitas.histograms.requests import depends_on_data, read_requests

_NEEDS_FIXED_EDGES = (
    "partial_fit needs edges that do not depend on the first batch. "
    "Give edges, or a number of bins and a range, for every column."
)


def _may_have_fixed_edges(estimator: Any) -> bool:
    if depends_on_data(estimator.bins, estimator.range):
        raise AttributeError(_NEEDS_FIXED_EDGES)
    return True


class HistogramDensity(DensityEstimator):
    """A histogram. The parameters are those of `densitas.histogram`.

    Attributes
    ----------
    density_ : Histogram

    Examples
    --------
    >>> import densitas as ds
    >>> estimator = ds.HistogramDensity(bins=2, range=(0, 2))
    >>> estimator.partial_fit([[0.5], [1.5]]).partial_fit([[1.0], [7.0]]).density_
    Histogram(2 bins, 3 inside, 1 outside)
    """

    density_: Histogram

    def __init__(self, bins: Data = "auto", *, range: Data = None, prior: float = 0.0) -> None:
        self.bins = bins
        self.range = range
        self.prior = prior

    @available_if(_may_have_fixed_edges)
    def partial_fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, counts: Data = None
    ) -> Self:
        """Add a batch of rows. The result is that of one `fit` on all batches.

        It exists only with fixed edges. `sample_weight` must keep one scale across the batches.
        """
        is_first = not hasattr(self, "density_")
        rows = read_rows(check_table(self, X, reset=is_first))
        requests = read_requests(self.bins, self.range, rows.values.shape[1], rows.columns)
        if not all(request.is_fixed for request in requests):
            raise ValueError(_NEEDS_FIXED_EDGES)
        batch = self._fit_density(rows, self._weights(rows.values, sample_weight), counts)
        self.density_ = batch if is_first else self.density_ + batch
        return self

    def _fit_density(self, X: Data, weights: Data, counts: Data) -> Histogram:
        return histogram(
            X, self.bins, range=self.range, weights=weights, counts=counts, prior=self.prior
        )
