"""What a bandwidth rule returns."""

from typing import NamedTuple

from densitas._compute.arrays import Floats


class Choice(NamedTuple):
    """A Gaussian kernel. Its covariance is never formed, because squares of data may overflow."""

    scales: Floats  # the standard deviation along each column, in data units
    correlation: Floats | None  # positive definite with a unit diagonal; None if uncorrelated
    method: str  # a few words that say what was done
