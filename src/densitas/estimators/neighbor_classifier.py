"""The nearest-neighbour classifier as a scikit-learn estimator."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from densitas._compute.arrays import Data
from densitas._compute.pool import thread_count, threads
from densitas.core.checks import one_of, whole_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import read_rows
from densitas.core.saving import Savable
from densitas.estimators.base import DensityEstimator, check_table
from densitas.estimators.decision_plot import DecisionPlotMixin
from densitas.estimators.targets import read_classes, read_targets
from densitas.neighbors.classifier import Rules, fit_classifier
from densitas.neighbors.listing import nearest_rows
from densitas.neighbors.metrics import MetricChoice, choose_metric

_TAKE_A_POWER = "minkowski", "p"
_NAME_OF_POWER = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


class KNeighborsClassifier(
    DecisionPlotMixin, Savable, MultiOutputMixin, ClassifierMixin, BaseEstimator
):
    """Classification by the share Kₖ/K of each class among the K nearest rows.

    Rows tied at the K-th distance share the remaining places. A tied vote goes to the class with
    the nearer neighbours. So predictions depend on neither row order nor class names.

    Parameters
    ----------
    n_neighbors : int or "auto"
        "auto" takes the K, up to `max_neighbors`, with the lowest leave-one-out error.
    weights : "uniform", "distance" or callable
        A callable maps a (queries, K) array of distances to their weights.
    metric, p, metric_params
        As for `NeighborIndex`. The default, Minkowski with p = 2, is Euclidean distance, and `p=1`
        alone is Manhattan. The other named metrics ignore `p`, as in scikit-learn.
    priors : None, "uniform", array or dict
        The classes' probabilities where the model will be used. None: their shares of the rows.
    reduce : None, "edit", "condense" or "both"
        Drop noisy rows, redundant rows, or one and then the other, and then choose K again.
    max_neighbors : int
    n_jobs : int, optional
        Threads to use. None is every core.
    algorithm, leaf_size
        Accepted for scikit-learn's sake. The search picks its own method.

    Attributes
    ----------
    n_neighbors_ : int
    error_curve_ : array or None
        If K was chosen, the leave-one-out error of K = 1, 2, ….
    kept_ : array
        The positions of the rows that vote.

    Examples
    --------
    >>> import densitas as ds
    >>> model = ds.KNeighborsClassifier(2).fit([[0.0], [10.0]], ["z", "a"])
    >>> model.predict([[0.1], [9.0]]).tolist()
    ['z', 'a']
    """

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        weights: Any = "uniform",
        metric: str = "minkowski",
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
        priors: Any = None,
        reduce: str | None = None,
        max_neighbors: int = 50,
        n_jobs: int | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.priors = priors
        self.reduce = reduce
        self.max_neighbors = max_neighbors
        self.n_jobs = n_jobs
        self.algorithm = algorithm
        self.leaf_size = leaf_size

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """`sample_weight` counts rows: a row of weight 3 fills three of the K places."""
        power = self.p if str(self.metric).lower() in _TAKE_A_POWER else 2
        choice, rules = choose_metric(self.metric, power, self.metric_params), self._rules()
        rows = read_rows(check_table(self, X, reset=True))
        targets = read_targets(y)
        self.outputs_2d_ = targets.ndim == 2 and targets.shape[1] > 1
        if self.outputs_2d_ and (rules.reduce or rules.priors is not None):
            raise ValueError("reduce and priors need a single column of labels in y.")
        if not self.outputs_2d_ and targets.ndim != 1:
            targets = column_or_1d(targets, warn=True)
        columns = targets.T if self.outputs_2d_ else [targets]
        labels = [read_classes(column, len(rows.values)) for column in columns]
        counts = DensityEstimator._weights(rows.values, sample_weight)
        with self._threads():
            self._fitted = fitted = fit_classifier(rows, labels, counts, choice, rules)
        self._classes = [classes for classes, _ in labels]
        self.classes_ = self._unwrap(self._classes)
        self.n_neighbors_, self.error_curve_ = fitted.k, fitted.errors
        self.kept_, self.n_samples_fit_ = fitted.places.positions.copy(), len(rows.values)
        self.effective_metric_, self.effective_metric_params_ = _effective_metric(choice)
        return self

    def predict(self, X: Data) -> Any:
        """The class of each row of `X`. `X=None`: of each row that votes, without itself."""
        if is_partitioned(X):
            return on_partitions().predict(self.predict, X)
        polls, k = self._ask(X), self._k()
        with self._threads():
            winners = [voters.winners(queries, k, k, own)[:, 0] for voters, queries, own in polls]
        labels = [classes[won] for classes, won in zip(self._classes, winners, strict=True)]
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Data) -> Any:
        """Each class's share of the vote. The winner of a tie is higher by one ulp."""
        if is_partitioned(X):
            return on_partitions().predict(self.predict_proba, X)
        polls, k = self._ask(X), self._k()
        with self._threads():
            return self._unwrap([voters.probabilities(rows, k, own) for voters, rows, own in polls])

    def kneighbors(
        self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and positions of the nearest rows that vote; ties go to the earlier row."""
        checked, places = self._check(X), self._fitted.places
        queries = places.rows if X is None else places.read_queries(checked, "X")
        k = self._k() if n_neighbors is None else n_neighbors
        with self._threads():
            distances, rows = nearest_rows(places.search, places.repeats, queries, k, X is None)
        return (distances, self.kept_[rows]) if return_distance else self.kept_[rows]

    def kneighbors_graph(
        self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse matrix of ones, or with `mode="distance"` of distances."""
        from scipy.sparse import csr_matrix

        is_distance = one_of(mode, "mode", ["connectivity", "distance"]) == "distance"
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if is_distance else np.ones(rows.size)
        edges = np.arange(0, rows.size + 1, rows.shape[1])
        return csr_matrix((values, rows.ravel(), edges), shape=(len(rows), self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.reduce is None and self.priors is None
        tags.target_tags.multi_output = tags.classifier_tags.multi_label
        return tags

    def _rows_to_plot(self) -> tuple[Any, Any]:
        places, ((voters, of_row),) = self._fitted.places, self._fitted.outputs
        return places.rows / np.float64(places.search.metric.unit), voters.ballots.classes[of_row]

    def _rules(self) -> Rules:
        k, weights = self.n_neighbors, "uniform" if self.weights is None else self.weights
        is_automatic = isinstance(k, str) and one_of(k, "n_neighbors", ["auto"])
        return Rules(
            None if is_automatic else whole_number(k, "n_neighbors", least=1),
            whole_number(self.max_neighbors, "max_neighbors", least=1),
            weights if callable(weights) else one_of(weights, "weights", ["uniform", "distance"]),
            self.priors,
            one_of(self.reduce, "reduce", ["edit", "condense", "both"]) if self.reduce else None,
        )

    def _threads(self) -> AbstractContextManager[None]:
        if self.n_jobs is None:
            return nullcontext()
        counts_back = isinstance(self.n_jobs, Integral) and self.n_jobs < 0
        jobs = max(thread_count() + 1 + self.n_jobs, 1) if counts_back else self.n_jobs
        return threads(whole_number(jobs, "n_jobs", least=1))

    def _check(self, X: Data) -> Data:
        check_is_fitted(self, "kept_")
        return None if X is None else check_table(self, X, reset=False)

    def _ask(self, X: Data) -> list[Any]:
        checked = self._check(X)
        return self._fitted.ask(checked, self._k(), self._rules().weighting)

    def _k(self) -> int:
        """As in scikit-learn, `n_neighbors` and `weights` may be changed without another fit."""
        rules = self._rules()
        return self.n_neighbors_ if rules.k is None or rules.reduce else rules.k

    def _unwrap(self, outputs: list[Any]) -> Any:
        return outputs if self.outputs_2d_ else outputs[0]


def _effective_metric(choice: MetricChoice) -> tuple[str, dict[str, Any]]:
    """A name and parameters that give the same distances when passed on."""
    if choice.name != "minkowski":
        return choice.name, dict(choice.parameters)
    weights = choice.parameters.get("w")
    if weights is None and choice.power in _NAME_OF_POWER:
        return _NAME_OF_POWER[choice.power], {}
    return "minkowski", {"p": choice.power, "w": weights}
