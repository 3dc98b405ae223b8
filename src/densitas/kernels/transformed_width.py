"""A bandwidth in logarithms or logits that remembers so when it is scaled or passed back.

Without that, `kde(x, density.bandwidth, bounds=...)` would read it in the data's units.
"""

from typing import Any

import numpy as np

from densitas._compute.arrays import Data


class TransformedNumber(float):
    """Of one transformed column, or of several with one width."""

    boundary: dict[int, str]

    def __mul__(self, factor: Any) -> Any:
        return remember(float(self) * factor, self.boundary)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Any:
        return remember(float(self) / divisor, self.boundary)


class TransformedArray(np.ndarray):
    """A vector or matrix, with at least one transformed column."""

    boundary: dict[int, str] | None

    def __array_finalize__(self, source: Any) -> None:
        is_whole = getattr(source, "shape", None) == self.shape
        self.boundary = getattr(source, "boundary", None) if is_whole else None

    def __reduce__(self) -> tuple[Any, ...]:
        return remember, (np.asarray(self), self.boundary)


def remember(bandwidth: Data, boundary: dict[int, str] | None) -> Any:
    if boundary is None:
        return bandwidth
    marked: Any = (
        bandwidth.view(TransformedArray) if np.ndim(bandwidth) else TransformedNumber(bandwidth)
    )
    marked.boundary = boundary
    return marked


def recall(bandwidth: Data, boundary: Data) -> Data:
    """The boundary that the bandwidth was chosen for, unless the caller names one."""
    is_marked = isinstance(bandwidth, TransformedNumber | TransformedArray) and bandwidth.boundary
    return (
        bandwidth.boundary
        if is_marked and isinstance(boundary, str) and boundary == "auto"
        else boundary
    )
