"""Trials up to the first success."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.domains import COUNT, POSITIVE_PROBABILITY
from densitas.families.waiting import Waiting


class Geometric(Waiting):
    """The trial, from 1 on, that brings the first success, as in SciPy and NumPy.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Geometric.fit([1, 2, 9])
    Geometric(p=0.25)
    """

    r = _first = 1.0
    _domains: ClassVar = {"p": POSITIVE_PROBABILITY}
    _space = COUNT._replace(text="a whole number of at least 1", low=1.0)

    def __init__(self, p: Data) -> None:
        super().__init__(p=p)

    def _log_density(self, x: Any) -> Any:
        return np.log(self.p) + np.where(x > 1, (x - 1) * np.log1p(-self.p), 0.0)
