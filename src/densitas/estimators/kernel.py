"""`kde` as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import one_of, real_number
from densitas.estimators.base import DensityEstimator
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.fit import kde

_EUCLIDEAN = ("euclidean", "l2", "minkowski", "p")
_METRICS = (*_EUCLIDEAN, "seuclidean", "mahalanobis")
_BY_NEIGHBORS = "Leave metric out, or use KNeighborsDensity(metric='manhattan') for that distance."
_BY_CUBE = "For a flat cube of side 2h, leave metric out and pass kernel='parzen', bandwidth=2 * h."
_NOT_EUCLIDEAN = {
    **dict.fromkeys(("manhattan", "cityblock", "l1"), _BY_NEIGHBORS),
    **dict.fromkeys(("chebyshev", "infinity"), _BY_CUBE),
    "haversine": "Turn latitudes and longitudes into points on the unit sphere, in three columns.",
}
_ALGORITHMS = ("auto", "kd_tree", "ball_tree")


class KernelDensity(DensityEstimator):
    """Kernel density estimation, with every argument of scikit-learn's estimator of that name.

    Parameters
    ----------
    bandwidth, kernel, bounds, boundary, period, adaptive, rtol
        As for `densitas.kde`.
    metric, metric_params
        "euclidean"; or, with a number as bandwidth, "seuclidean" with the variances `V`, or
        "mahalanobis" with the covariance `V` or its inverse `VI`. The density has mass 1 in each.
    algorithm, atol, breadth_first, leaf_size
        Hints that the planner does not need: it picks the fastest way that keeps `rtol`.

    Attributes
    ----------
    density_ : KernelEstimate
    bandwidth_ : float or array
        The bandwidth in use, in the data's units.

    Examples
    --------
    >>> from densitas import KernelDensity
    >>> model = KernelDensity(bandwidth=0.5).fit([[0.0, 0.0], [1.0, 1.0]])
    >>> model.score_samples([[0.5, 0.5]]).round(4).tolist()
    [-1.4516]
    """

    def __init__(
        self,
        *,
        bandwidth: Data = "auto",
        algorithm: str = "auto",
        kernel: Any = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 1e-6,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: Mapping[str, Any] | None = None,
        bounds: Data = None,
        boundary: Data = "auto",
        period: Data = None,
        adaptive: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.algorithm = algorithm
        self.kernel = kernel
        self.metric = metric
        self.atol = atol
        self.rtol = rtol
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size
        self.metric_params = metric_params
        self.bounds = bounds
        self.boundary = boundary
        self.period = period
        self.adaptive = adaptive

    def _fit_density(self, X: Data, weights: Data, counts: Data) -> KernelEstimate:
        one_of(self.algorithm, "algorithm", _ALGORITHMS)
        density = kde(
            X,
            self._bandwidth_under_metric(),
            kernel=self.kernel,
            weights=weights,
            counts=counts,
            bounds=self.bounds,
            boundary=self.boundary,
            period=self.period,
            adaptive=self.adaptive,
            rtol=self.rtol,
        )
        self.bandwidth_ = density.bandwidth
        return density

    def _bandwidth_under_metric(self) -> Data:
        """These metrics are Euclidean after a linear map, which a bandwidth matrix expresses."""
        if isinstance(self.metric, str) and self.metric.lower() in _NOT_EUCLIDEAN:
            raise ValueError(
                f"metric={self.metric!r} is not available, since kernels here are Euclidean. "
                f"{_NOT_EUCLIDEAN[self.metric.lower()]}"
            )
        metric, given = one_of(self.metric, "metric", _METRICS), dict(self.metric_params or {})
        if metric in _EUCLIDEAN:
            if given not in ({}, {"p": 2}):
                raise ValueError(
                    f"Kernels are Euclidean, so metric_params cannot be {given}. Leave it out, or "
                    "use KNeighborsDensity, which takes any Minkowski distance."
                )
            return self.bandwidth
        width = real_number(self.bandwidth, f"With metric={metric!r}, bandwidth", least=0.0)
        if set(given) not in ({"V"}, {"VI" if metric == "mahalanobis" else "V"}):
            raise ValueError(f"metric={metric!r} needs metric_params={{'V': ...}}, not {given}.")
        spread: Floats = np.linalg.inv(given["VI"]) if "VI" in given else np.asarray(given["V"])
        if spread.ndim != (1 if metric == "seuclidean" else 2):
            wanted = "one variance for each column" if metric == "seuclidean" else "a matrix"
            raise ValueError(
                f"With metric={metric!r}, V must be {wanted}, not shape {spread.shape}."
            )
        return width**2 * (np.diag(spread) if metric == "seuclidean" else spread)
