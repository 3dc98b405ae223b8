"""A classifier's `y`, with the errors that scikit-learn expects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Integers
from densitas.neighbors.labels import label_array, read_labels


def read_targets(y: Data) -> NDArray[Any]:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    return label_array(y)


def read_classes(column: Data, rows: int) -> tuple[NDArray[Any], Integers]:
    """The sorted classes, and each row's number among them."""
    classes, codes = read_labels(column, rows)
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise ValueError("Unknown label type: y is continuous. Pass class labels.")
    return classes, codes
