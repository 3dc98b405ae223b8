"""One column as the rules see it, and the edges that suit it for a given number of bins."""

import math
from functools import cached_property

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.core.tally import Tally, tally
from densitas.histograms.mesh import even_edges
from densitas.histograms.requests import Request

# No rule gives a column more bins than this, or than it has rows.
MOST_RULED_BINS = 100_000
# Values are on a lattice if this share of them is within this part of a step of its points.
_SHARE_ON_LATTICE, _PHASE_TOLERANCE = 0.9, 0.1


class Column:
    """A one-column sample that lies between `low` and `high`, which are the request's if given."""

    def __init__(self, sample: Sample, request: Request, low: float, high: float) -> None:
        self.sample, self.request, self.low, self.high = sample, request, low, high
        self.size, self.span = sample.size, high - low
        resolvable = self.span / (16 * math.ulp(max(-low, high)))
        self.most_bins = max(int(min(math.ceil(self.size), MOST_RULED_BINS, resolvable)), 1)

    @cached_property
    def tally(self) -> Tally:
        return tally(self.sample)

    @cached_property
    def spread(self) -> tuple[float, float]:
        """The standard deviation and the skewness."""
        masses = self.sample.masses
        values = (self.sample.coordinates[0] - self.low) / self.span
        values -= np.average(values, weights=masses)
        squares = values * values
        variance = float(np.average(squares, weights=masses))
        if variance < 1e-200 or self.size <= 1:
            return 0.0, 0.0
        skewness = float(np.average(squares * values, weights=masses)) / variance**1.5
        return self.span * math.sqrt(variance * self.size / (self.size - 1)), skewness

    @cached_property
    def quartile_range(self) -> float:
        """The interquartile range; if ties make it zero, what the deviation implies it to be."""
        return self.tally.quartile_range(self.size) or 1.349 * self.spread[0]

    @cached_property
    def gap(self) -> float:
        """The usual distance between tied values, or 0 if most are not tied."""
        return self.tally.rounding().step if len(self.tally.values) > 1 else 0.0

    @cached_property
    def lattice(self) -> tuple[float, float] | None:
        """A point and the step of the even lattice that the values are rounded to, if any."""
        values, shares, counts = self.tally
        tied = values[counts > 1] if np.count_nonzero(counts > 1) > 2 else values
        gaps = np.diff(tied)
        for divisor in (1, 2, 3, 4, 5) if self.gap else ():
            # A sum of neighbouring gaps cancels the error with which each value was stored.
            single = gaps[np.abs(gaps * divisor / self.gap - 1) < 2 * _PHASE_TOLERANCE]
            if not len(single) or self.span > 2**40 * (step := float(single.mean())):
                continue
            # The median over long stretches is not swayed by a few values off the lattice.
            stretches = tied[len(tied) // 2 :] - tied[: (len(tied) + 1) // 2]
            step = float(np.median(stretches / np.maximum(np.round(stretches / step), 1)))
            for anchor in self.tally.median(), float(values[np.argmax(counts)]), float(tied[0]):
                phases = (values - anchor) / step
                on_lattice = np.abs(phases - np.round(phases)) < _PHASE_TOLERANCE
                if shares[on_lattice].sum() >= _SHARE_ON_LATTICE:
                    return anchor, step
        return None

    def bins_of_width(self, width: float) -> int:
        # Rounding must not add a bin where the width divides the span.
        bins = self.span / width * (1 - 1e-9) if width > 0 else 1.0
        return math.ceil(min(bins, self.most_bins))

    def even(self, bins: int) -> Floats:
        return even_edges(self.low, self.high, min(bins, self.most_bins))

    def aligned(self, bins: int, low: float | None = None, high: float | None = None) -> Floats:
        """At most `bins` bins from `low` to `high`, with the same number of lattice points in each.

        Otherwise rounded values would make a comb. An end that the user gave stays where it is.
        """
        low, high = self.low if low is None else low, self.high if high is None else high
        if self.lattice is None:
            most = max(int((high - low) / self.gap), 1) if self.gap else bins
            return even_edges(low, high, min(bins, most))
        anchor, step = self.lattice
        first = math.floor((low - anchor) / step + 0.5)
        points = math.floor((high - anchor) / step + 0.5) - first + 1
        multiple = -(-points // bins)
        bins = -(-points // multiple)
        start = anchor + (first - 0.5) * step
        edges = even_edges(min(start, low), max(start + bins * multiple * step, high), bins)
        if self.request.low is not None and low == self.low:
            edges = np.append(low, edges[1:][edges[1:] > low + 0.4 * step])
        if self.request.high is not None and high == self.high:
            kept = edges[1:] < high - 0.4 * multiple * step
            edges = np.concatenate([edges[:1], edges[1:][kept], [high]])
        return edges if len(edges) > 1 else np.array([low, high])

    def shares_between(self, edges: Floats) -> Floats:
        """The share of the mass in each bin, with any atom cut down to its neighbours."""
        values, reached = self._cumulative
        positions = np.searchsorted(values, edges)
        positions[-1] = np.searchsorted(values, edges[-1], side="right")
        return np.diff(reached[positions])

    def boundaries(self) -> Floats:
        """The ends of each distinct value's own stretch of the line: midway to its neighbours."""
        values = self.tally.values
        low = self.low - self.gap / 2 if self.request.low is None else self.low
        high = self.high + self.gap / 2 if self.request.high is None else self.high
        return np.concatenate([[low], values[:-1] + np.diff(values) / 2, [high]])

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats]:
        # An atom would reward ever finer bins.
        values, shares, _ = self.tally.without_atoms()
        return values, np.append(0.0, np.cumsum(shares)) / shares.sum()
