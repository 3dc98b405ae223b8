"""The columns that an estimator was fitted to, under scikit-learn's names but without it."""

from typing import Any

import numpy as np

from densitas.core.rows import Columns


def fitted_columns(estimator: Any) -> Columns:
    """Their names, if they had any."""
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else tuple(names)


def record_columns(estimator: Any, dimension: int, columns: Columns) -> None:
    estimator.n_features_in_ = dimension
    vars(estimator).pop("feature_names_in_", None)
    if columns:
        estimator.feature_names_in_ = np.array(columns, dtype=object)


def adopt_columns(estimator: Any, X: Any, reset: bool) -> bool:
    """Record or match the columns of an ordinary table. False leaves it all to scikit-learn.

    Its checks take longer than a small fit or a single query does.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu":
        dimension, columns = X.shape[1], None
    elif is_plain_frame(X):
        columns = tuple(X.columns if isinstance(X.columns, list) else X.columns.tolist())
        if set(map(type, columns)) != {str} or len(set(columns)) < (dimension := len(columns)):
            return False
    else:
        return False
    if reset:
        record_columns(estimator, dimension, columns)
    fitted = getattr(estimator, "n_features_in_", None), fitted_columns(estimator)
    return fitted == (dimension, columns)


def is_plain_frame(data: Any) -> bool:
    """Whether it is a pandas or Polars table, which Narwhals is slow to say."""
    kind = type(data)
    return kind.__name__ == "DataFrame" and kind.__module__.startswith(("pandas", "polars"))
