"""Families of counts, whose statistics are a total and the trials or exposure behind it."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from densitas._compute.absent import NO_FLOATS
from densitas._compute.arrays import Floats, Integers
from densitas._compute.jit import compiled
from densitas._compute.vectors import peek
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.moments import Block, Moments
from densitas.families.reduction import add_at

# Up to here, log probabilities about one mean for all groups lose no digits that matter.
_SMALL_COUNT = 4096


class CountFamily(ExponentialFamily):
    """The gap is minus the log likelihood at the mean, and the divergence is KL.

    Σ ln h(x) would do in theory, but it cancels against Σ x ln(mean) when the counts are large.
    """

    _degenerate = "they hold no trials or exposure"

    @abstractmethod
    def _at(self, mean: Any, exposure: Any) -> Self:
        """The member for rows of this many trials, or this exposure, with this mean for each."""

    def _sizes(self, block: Block) -> Any:
        return self._row_size() if block.exposure is None else block.exposure

    def _row_size(self) -> Any:
        return 1.0

    def _divergence(self, value: Any, centre: Any, difference: Any) -> Any:
        return self._at(value, 1.0)._kl(self._at(centre, 1.0))

    def _moments(self, block: Block, evidence: bool) -> Moments:
        rows, anchor, totals, _, zero = super()._moments(block, False)
        sizes = self._sizes(block)
        size = rows * sizes if isinstance(sizes, float) else block.total(sizes)
        moments = Moments(size, anchor, totals, zero, zero)
        return moments._replace(gap=-self._peak(block, moments, sizes)) if evidence else moments

    def _peak(self, block: Block, moments: Moments, sizes: Any) -> Any:
        """Each group's log likelihood at its own mean."""
        x, means, largest = block.x, moments.offset_from(0.0), block.x.max()
        if largest > _SMALL_COUNT or x.ndim > 1:
            return block.total(self._at(block.of_rows(means), sizes)._log_density(x))
        common = np.sum(moments.shift) / (np.sum(moments.size) or 1.0)
        member = self._at(common, sizes)
        if not isinstance(sizes, float) or len(x) <= largest:
            total = block.total(member._log_density(x))
        elif block.codes is None:
            tally = np.bincount(x.astype(np.int64), block.masses)
            total = np.sum(tally[tally > 0] * member._log_density(np.flatnonzero(tally) + 0.0))
        else:
            total, masses = (
                np.zeros(block.groups),
                NO_FLOATS if block.masses is None else block.masses,
            )
            _add_entries(member._log_density(np.arange(largest + 1)), x, masses, block.codes, total)
        return total + self._shortfall(moments, self._at(common, 1.0))

    def _shortfall(self, moments: Moments, member: Any) -> Any:
        """How far the log likelihood of `member` is below the peak."""
        divergence = self._at(moments.offset_from(0.0), 1.0)._kl(member)
        return np.where(moments.size > 0, moments.size * divergence, 0.0)


@compiled
def _add_entries(table: Floats, x: Floats, masses: Floats, codes: Integers, totals: Floats) -> None:
    """Add each row's entry of the table to its group's total."""
    for row in range(len(x)):
        weight = peek(masses, row) if len(masses) else 1.0
        add_at(totals, peek(codes, row), weight * peek(table, int(peek(x, row))))
