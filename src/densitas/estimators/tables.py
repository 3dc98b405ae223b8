"""What the estimators of mixed tables share: reading rows, labels and `sample_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas._compute.arrays import Data
from densitas.core.fitted import fitted_columns, record_columns
from densitas.core.rows import Rows, require_finite
from densitas.decisions.reading import read_table, refuse_infinity, weigh_as_counts
from densitas.decisions.table import Table
from densitas.estimators.base import DensityEstimator, check_table


def check_mixed_table(estimator: Any, X: Data, *, reset: bool) -> Table:
    """`check_table` for rows that may hold labels and missing values, or be a dict of columns."""
    wanted = None if reset else fitted_columns(estimator)
    is_named = type(X) in (Rows, Table) or type(X) is dict
    if not is_named:
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)
        elif isinstance(X, np.ma.MaskedArray):
            X = read_table(X).values
        X = check_table(estimator, X, reset=reset, dtype=None)
    table = read_table(X, "X", wanted)
    if is_named and reset:
        record_columns(estimator, table.dimension, table.columns)
    if reset:
        return table
    if table.dimension != estimator.n_features_in_:
        raise ValueError(f"X has {table.dimension} columns, not {estimator.n_features_in_}.")
    refuse_infinity(table, "X")
    return table._replace(columns=wanted)


def takes_missing_values(density: Any) -> bool:
    """Whether a classifier's or a detector's `density`, or each in a dict or a list, does."""
    if isinstance(density, Mapping | list | tuple):
        each = density.values() if isinstance(density, Mapping) else density
        return all(map(takes_missing_values, each))
    return density is None or hasattr(density, "_recipe")


def count_rows(table: Table, sample_weight: Data, takes_missing: bool) -> tuple[Table, Any]:
    """The rows that have weight, with `sample_weight` as their counts, and which those are."""
    amounts = DensityEstimator._weights(table.values, sample_weight)
    kept = slice(None) if amounts is None else amounts > 0
    if not takes_missing:
        used = table.values if amounts is None else np.where(amounts[:, None], table.values, 0.0)
        require_finite(used, "X", table.columns)
    return weigh_as_counts(table, amounts), kept
