"""A classifier's `y`, with the errors that scikit-learn expects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from densitas._compute.arrays import Data, Integers
from densitas.neighbors.labels import label_array, read_labels


def read_targets(y: Data) -> NDArray[Any]:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    return label_array(y)


def read_target_column(y: Data, warn: bool = False) -> NDArray[Any]:
    """scikit-learn's check is slow, and has nothing to say of a flat array of ordinary labels."""
    labels = read_targets(y)
    is_ordinary = labels.ndim == 1 and labels.dtype.kind in "iubUO"
    return labels if is_ordinary else column_or_1d(labels, warn=warn)


def read_classes(column: Data, rows: int) -> tuple[NDArray[Any], Integers]:
    """The sorted classes, and each row's number among them."""
    classes, codes = read_labels(column, rows)
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise ValueError("Unknown label type: y is continuous. Pass class labels.")
    return classes, codes
