"""Highest-density regions, and the levels that make them hold what they claim."""

from functools import cached_property
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.partitioning import partition_near
from densitas.core import answers
from densitas.core.density import Density, UnanswerableError

# Densities that differ by less than this, relatively, are tied.
TIE = 1e-12


class Region:
    """The points at which a density reaches a level, made by `Density.hdr`.

    Attributes
    ----------
    probability : float
        The share of the mass that it was asked to hold.
    log_level : float
        The least `logpdf` inside. A point of density zero is never inside.

    Examples
    --------
    >>> import densitas as ds
    >>> region = ds.Normal(0.0, 1.0).hdr(0.95)
    >>> region.intervals.round(3).tolist(), region.contains([0.0, 2.0]).tolist()
    ([[-1.96, 1.96]], [True, False])
    """

    def __init__(self, density: Density, probability: float, log_level: float) -> None:
        self._density, self.probability, self.log_level = density, probability, float(log_level)

    def __repr__(self) -> str:
        return f"Region({100 * self.probability:g}%, where pdf ≥ {self.level:.5g})"

    @property
    def level(self) -> float:
        """The least `pdf` inside."""
        return float(np.exp(self.log_level))

    def contains(self, Q: Data) -> Any:
        """Whether each row of `Q` is inside."""
        logs = self._density.logpdf(Q)
        return (logs >= self._threshold) & (logs > -np.inf)

    @cached_property
    def intervals(self) -> Floats:
        """In one dimension, a (low, high) row for each stretch, from left to right, ends included.

        A stretch across the end of a period has low > high, as `Density.probability` takes it.
        """
        density = self._density
        if density.dimension > 1:
            raise density._unanswerable("give intervals", "it has several columns. Use contains")
        found = self._stretches()
        across = len(found) > 1 and (found.flat[[0, -1]] == density._support()[0]).all()
        if across and density._periodic()[0]:
            found[-1, 1] = found[0, 1]
            return found[1:]
        return found

    def _stretches(self) -> Floats:
        return answers.outline.stretches(self._density, self._threshold)

    @property
    def _threshold(self) -> float:
        return self.log_level - TIE * max(abs(self.log_level), 1.0)


class LabelRegion(Region):
    """The most probable of a list of labels. Its intervals are runs in the list's order."""

    def __init__(self, density: Density, probability: float, labels: Any, masses: Floats) -> None:
        falling = np.sort(masses)[::-1]
        level = falling[np.searchsorted(np.cumsum(falling)[:-1], probability * (1 - TIE))]
        super().__init__(density, probability, np.log(level))
        steps = np.diff(masses >= level * (1 - TIE), prepend=False, append=False)
        self.intervals = labels[np.flatnonzero(steps).reshape(-1, 2) - [0, 1]]


def highest_density_regions(density: Density, probabilities: list[float]) -> list[Region]:
    levels = _log_levels(density, probabilities)
    return [Region(density, *pair) for pair in zip(probabilities, levels, strict=True)]


def _log_levels(density: Density, probabilities: list[float]) -> list[float]:
    """The level of each region, from one pass over the rows."""
    masses, size = density._row_masses(), getattr(density, "sample_size", None)
    try:
        logs = density.loo_logpdf() if np.all(size is None or size > 1) else None
    except UnanswerableError:
        logs = None
    if logs is None:
        return _own_levels(density, probabilities)
    size = size or len(logs)
    levels = []
    for probability in probabilities:
        # A fresh row is as likely to fall in any of the size + 1 gaps between the rows' densities.
        rank = (1 - probability) * (size + 1)
        level = _ranked(logs, masses, max(round(rank), 1), size)
        if rank < 0.5 and density._normalized:
            # Too few rows to see that far out.
            level = min(level, *_own_levels(density, [probability]))
        levels.append(level)
    return levels


def _ranked(logs: Floats, masses: Floats | None, rank: int, size: float) -> float:
    """The value of that rank from the bottom, from 1, if `logs` stood for `size` equal rows."""
    share = min((rank - 0.5) / size, 1 - 0.5 / size)
    if masses is None:
        near, place = partition_near(logs, int(share * len(logs)))
        return float(near[place])
    order = np.argsort(logs)
    below = np.cumsum(masses[order])
    return float(logs[order[np.searchsorted(below, share * below[-1])]])


def _own_levels(density: Density, probabilities: list[float]) -> list[float]:
    """The highest levels above which the density itself has these masses."""
    if density._packed:
        return _own_levels(density._packed.density, probabilities)
    if density.dimension == 1:
        outline = answers.outline.Outline(density)
        return [_solve_level(density, outline, probability) for probability in probabilities]
    logs = answers.clouds.logs_of_draws(density)
    return np.quantile(logs, 1 - np.array(probabilities), method="lower").tolist()


def _solve_level(density: Density, outline: "answers.outline.Outline", probability: float) -> float:
    def surplus(log_level: float) -> float:
        low, high = outline.above(log_level).T
        below = density.cdf(low - density.discrete)
        return float(np.sum(density.cdf(high) - below)) - probability

    # Between two of the outline's own levels first, where the mass is nearly linear.
    levels, slack = outline.levels, 1e-10 * min(probability, 1 - probability) + 1e-15
    first, last, spare, lack = 0, len(levels), 1 - probability, probability
    while last - first > 1:
        middle = (first + last) // 2
        if (miss := surplus(levels[middle])) >= -slack:
            first, spare = middle, miss
        else:
            last, lack = middle, -miss
    low, high = levels[first], levels[min(last, len(levels) - 1)]
    for turn in range(128):
        if spare <= slack or high - low <= TIE * max(abs(low), 1.0):
            break
        # False position, with every third step a halving, in case the mass jumps.
        middle = low + (high - low) * (0.5 if turn % 3 == 2 else spare / (spare + lack))
        if (miss := surplus(middle)) >= -slack:
            low, spare = middle, miss
        else:
            high, lack = middle, -miss
    if density.discrete:
        return float(density.logpdf(outline.above(low).ravel()).min())
    return float(low)
