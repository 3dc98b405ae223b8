"""Failures before the r-th success."""

from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.polygamma import digamma_gap, trigamma_gap
from densitas._compute.saddle import deviance, log_binomial
from densitas.families.domains import POSITIVE, POSITIVE_PROBABILITY
from densitas.families.moments import Block
from densitas.families.solvers import find_root
from densitas.families.waiting import Waiting


class NegativeBinomial(Waiting):
    """The failures before the `r`-th success, for any real r > 0: counts wider than Poisson's.

    `NegativeBinomial.given(r=...)` is an exponential family. Without it, `fit` estimates r too.

    Examples
    --------
    >>> import densitas as ds
    >>> ds.NegativeBinomial.given(r=2).fit([0, 5, 13])
    NegativeBinomial(r=2, p=0.25)
    """

    _domains: ClassVar = {"r": POSITIVE, "p": POSITIVE_PROBABILITY}
    _needs = ("r",)
    _degenerate = "their variance is no more than their mean, so ds.Poisson fits them better"

    def __init__(self, r: Data, p: Data) -> None:
        super().__init__(r=r, p=p)

    def _log_base(self, x: Any) -> Any:
        return self._member(p=0.5)._log_density(x) + (self.r + x) * np.log(2)

    def _log_density(self, x: Any) -> Any:
        total = self.r + x
        return np.log(self.r / total) + log_binomial(self.r, x, self.p, self._complement, total)

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        x, shares = _tally(block)
        mean = np.sum(shares * x)
        excess = np.sum(shares * np.square(x - mean)) - mean
        if not excess > 1e-12 * mean:
            return {"r": np.nan, "p": np.nan}, {"r": np.nan, "p": np.nan}

        def score(r: Any) -> tuple[Any, ...]:
            """The slope of the profile log likelihood is gain − loss. Each comes with its own."""
            relative = (x - mean) / (mean + r)
            terms = (
                digamma_gap(r) - digamma_gap(x + r),
                trigamma_gap(x + r) / (x + r) - trigamma_gap(r) / r,
                deviance(1.0, (x + r) / (mean + r), relative),
                -relative * relative / (x + r),
            )
            return tuple(np.sum(shares * term) for term in terms)

        def miss(r: Any) -> tuple[Any, Any]:
            gain, gain_slope, loss, loss_slope = score(r)
            return np.log(loss / gain), loss_slope / loss - gain_slope / gain

        r = find_root(miss, mean * mean / excess, 0.0, np.inf)
        _, gain_slope, _, loss_slope = score(r)
        r_error = 1 / np.sqrt(size * (loss_slope - gain_slope))
        mean_error = np.sqrt((mean + mean * mean / r) / size)
        p_error = np.hypot(mean * r_error, r * mean_error) / (r + mean) ** 2
        return {"r": r, "p": r / (r + mean)}, {"r": r_error, "p": p_error}


def _tally(block: Block) -> tuple[Floats, Floats]:
    """The distinct counts, and the share of the rows that has each."""
    if block.x.max() < 4 * len(block.x):
        x, position = np.arange(block.x.max() + 1), block.x.astype(np.int64)
    else:
        x, position = np.unique(block.x, return_inverse=True)
    masses = np.bincount(position, block.masses)
    return x[masses > 0], masses[masses > 0] / masses.sum()
