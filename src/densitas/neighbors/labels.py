"""A classifier's labels, checked and numbered."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Integers
from densitas.core.partitioned import refuse_partitioned


def label_array(y: Data) -> NDArray[Any]:
    refuse_partitioned(y, "y")
    labels = np.asarray(y)
    # NumPy turns a list's numbers, and its NaN for a missing label, into text if any item is text.
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and labels.ndim == 1:
        return labels if all(isinstance(label, str) for label in y) else np.array(y, dtype=object)
    return labels


def read_labels(y: Data, rows: int, name: str = "y") -> tuple[NDArray[Any], Integers]:
    """The sorted classes, and each row's number among them."""
    labels = label_array(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} must have one label for each of the {rows} rows, not shape {labels.shape}."
        )
    labels = labels.reshape(rows)
    try:
        if labels.dtype.kind in "OT":  # Hashing is far faster than sorting Python objects.
            values = labels.tolist()
            classes = np.array(sorted(set(values)), dtype=labels.dtype)
            numbers = {label: number for number, label in enumerate(classes.tolist())}
            codes = np.fromiter(map(numbers.__getitem__, values), np.int64, rows)
        else:
            classes = np.unique(labels)
            codes = np.searchsorted(classes, labels)
        missing = [
            label is None or label != label or label in (np.inf, -np.inf)
            for label in classes.tolist()
        ]
    except TypeError:
        raise ValueError(
            f"{name} has missing labels, or labels of mixed types. Give every row one of one type."
        ) from None
    if any(missing):
        raise ValueError(f"{name} has no label in row {np.argmax(np.array(missing)[codes])}.")
    return classes, codes
