"""One trial."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data
from densitas.families.binomial import Binomial
from densitas.families.domains import PROBABILITY, Domain


class Bernoulli(Binomial):
    """One trial: 1 with probability `p`, else 0. With `trials=`, a row is a number of successes.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.Bernoulli.fit([True, False, False, False])
    Bernoulli(p=0.25)
    """

    n = 1.0
    _domains: ClassVar = {"p": PROBABILITY}
    _needs = ()
    _space = Domain("0 or 1", 0.0, 1.0, True)

    def __init__(self, p: Data) -> None:
        super(Binomial, self).__init__(p=p)

    def _log_base(self, x: Any) -> Any:
        return 0.0

    def _at(self, mean: Any, exposure: Any) -> Any:
        return Binomial._unchecked(n=exposure, p=mean)

    def _log_density(self, x: Any) -> Any:
        return np.where(x == 1, np.log(self.p), np.log1p(-self.p))
