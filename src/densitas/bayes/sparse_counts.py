"""The evidence of groups of counts under a Dirichlet, from the cells that are not empty.

Shares of a Dirichlet add up to a Dirichlet, so all of a group's empty categories count as one.
"""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.polygamma import digamma_gap
from densitas._compute.saddle import split_deviance
from densitas.families.gamma_powers import log_peak


class SparseCounts:
    def __init__(self, counts: Floats) -> None:
        self.groups, self.categories = np.nonzero(counts)
        self.counts, self.sizes = counts[self.groups, self.categories], counts.sum(axis=1)
        # Cells of one category with equal counts share the terms that cost the most.
        pairs, self.repeats = np.unique(self.categories + 1j * self.counts, return_counts=True)
        self.kinds, self.amounts = pairs.real.astype(np.int64), pairs.imag

    def mean_log_evidence(self, prior: Any) -> Any:
        """But for a constant. It is in deviances from the posterior's mean, which do not cancel."""
        alpha, total = prior.alpha[self.categories], prior.alpha.sum()
        share = (total / (total + self.sizes))[self.groups]
        rest = (self.sizes / (total + self.sizes))[self.groups]
        filled = split_deviance(alpha, self.counts, share, rest)
        empty = total - np.bincount(self.groups, alpha, len(self.sizes))
        own = prior.alpha[self.kinds]
        peaks = np.sum(self.repeats * (log_peak(own) - log_peak(own + self.amounts)))
        each = log_peak(total + self.sizes) - log_peak(total) - empty * np.log1p(self.sizes / total)
        return (peaks - filled.sum() + each.sum()) / len(self.sizes)

    def slopes(self, prior: Any) -> dict[str, Floats]:
        rises = self.repeats * _digamma_rise(prior.alpha[self.kinds], self.amounts)
        each = np.bincount(self.kinds, rises, len(prior.alpha)) / len(self.sizes)
        return {"alpha": each - _digamma_rise(prior.alpha.sum(), self.sizes).mean()}


def _digamma_rise(start: Any, step: Floats) -> Floats:
    return np.log1p(step / start) + digamma_gap(start) - digamma_gap(start + step)
