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
