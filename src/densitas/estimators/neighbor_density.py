"""The neighbour estimate as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any

from densitas._compute.arrays import Data
from densitas.estimators.base import DensityEstimator
from densitas.neighbors.density import NeighborDensity, knn_density


class KNeighborsDensity(DensityEstimator):
    """The density K/(NV); see `knn_density`. It does not integrate to 1 and cannot be sampled.

    `score` therefore ranks no settings: a smaller K scores higher without fitting better.

    Parameters
    ----------
    n_neighbors : int or "auto"
    metric, p, metric_params
        As for `NeighborIndex`, except cosine.

    Attributes
    ----------
    density_ : NeighborDensity
    n_neighbors_ : int

    Examples
    --------
    >>> import densitas as ds
    >>> model = ds.KNeighborsDensity(n_neighbors=2).fit([[0.0], [1.0], [3.0], [7.0]])
    >>> model.score_samples([[2.0]]).round(3)
    array([-1.386])
    """

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        metric: str = "euclidean",
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.metric_params = metric_params

    def _fit_density(self, X: Data, weights: Data, counts: Data) -> NeighborDensity:
        density = knn_density(
            X,
            k=self.n_neighbors,
            metric=self.metric,
            p=self.p,
            metric_params=self.metric_params,
            weights=weights,
            counts=counts,
        )
        self.n_neighbors_ = density.k
        return density
