"""scikit-learn estimators on Dask collections."""

from functools import partial
from typing import Any

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.checks import real_number
from densitas.distributed.kernels import PartitionedEstimate
from densitas.distributed.layout import no_rows, varies_by_row
from densitas.distributed.queries import answer_lazily


def fit_estimator(estimator: Any, X: Data, sample_weight: Data, counts: Data) -> Any:
    _check_columns(estimator, X, reset=True)
    if sample_weight is not None and not varies_by_row(sample_weight):
        # One relative weight for all rows changes nothing, unless it removes them.
        real_number(np.asarray(sample_weight).item(), "sample_weight", least=5e-324)
        sample_weight = None
    estimator.density_ = estimator._fit_density(X, sample_weight, counts)
    return estimator


def score_samples(estimator: Any, X: Data) -> Any:
    _check_columns(estimator, X, reset=False)
    if isinstance(density := getattr(estimator, "density_", None), PartitionedEstimate):
        return density.logpdf(X)
    return answer_lazily(estimator.score_samples, X, "X")


def predict(method: Any, X: Data) -> Any:
    """Any other bound method that answers row by row."""
    estimator, name = method.__self__, method.__name__
    _check_columns(estimator, X, reset=False)
    if name == "score_columns":
        return answer_lazily(method, X, "X", float, (len(estimator.groups_),))
    if not hasattr(estimator, "classes_"):
        return answer_lazily(method, X, "X", np.int64 if name == "predict" else float)
    several = getattr(estimator, "outputs_2d_", False)
    if name == "predict":
        shape = (len(estimator.classes_),) if several else ()
        return answer_lazily(method, X, "X", _label_type(estimator, several), shape)
    if not several:
        return answer_lazily(method, X, "X", float, (len(estimator.classes_),))
    widths = [len(classes) for classes in estimator.classes_]
    joined = answer_lazily(partial(_side_by_side, method), X, "X", float, (sum(widths),))
    return [joined[:, end - n : end] for n, end in zip(widths, np.cumsum(widths), strict=True)]


def _label_type(classifier: Any, several: bool) -> Any:
    labels = list(classifier.classes_) if several else [classifier.classes_]
    if getattr(classifier, "min_confidence", None):
        labels.append(np.array([classifier.abstain_label]))
        if labels[0].dtype.kind != labels[1].dtype.kind:
            return object
    return np.result_type(*labels)


def _side_by_side(method: Any, X: Data) -> Any:
    return np.hstack(method(X))


def _check_columns(estimator: Any, X: Data, *, reset: bool) -> None:
    """scikit-learn's checks and records, on the columns alone."""
    from sklearn.utils.validation import check_is_fitted

    from densitas.estimators.base import check_table

    if not reset:
        check_is_fitted(estimator, "n_features_in_")
    empty = no_rows(X, "X")
    if empty.ndim != 2:
        raise ValueError(
            "An estimator needs a table with one point in each row. For one column, pass "
            "X[:, None] or X.to_frame()."
        )
    check_table(estimator, empty, reset=reset, dtype=None, ensure_min_samples=0)
