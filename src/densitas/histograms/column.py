"""One column as the rules see it, and the edges that suit it for a given number of bins."""

import math
from functools import cached_property

from densitas._compute.arrays import Floats, Integers
from densitas.core.sample import Sample
from densitas.core.tally import Tally, tally
from densitas.histograms.lattice import Alignment, aligned_edges, find_lattice
from densitas.histograms.mesh import even_edges
from densitas.histograms.requests import Request
from densitas.histograms.scanning import central_moments

# No rule gives a column more bins than this, or than it has rows.
MOST_RULED_BINS = 100_000


class Column:
    """A one-column sample that lies between `low` and `high`, which are the request's if given."""

    def __init__(self, sample: Sample, request: Request, low: float, high: float) -> None:
        self.sample, self.request, self.low, self.high = sample, request, low, high
        self.size, self.span = sample.size, high - low
        resolvable = self.span / (16 * math.ulp(max(-low, high)))
        self.most_bins = max(int(min(math.ceil(self.size), MOST_RULED_BINS, resolvable)), 1)

    @property
    def rows_seen(self) -> float:
        """Fewer than the size, if the sample was thinned."""
        counts = self.sample.counts
        return self.sample.rows if counts is None else float(counts.sum())

    @cached_property
    def tally(self) -> Tally:
        return tally(self.sample)

    @cached_property
    def spread(self) -> tuple[float, float]:
        """The standard deviation and the skewness."""
        values, masses = self.sample.coordinates[0], self.sample.masses
        # From one of the values, so that rounding gives equal ones no spread.
        origin = float(values[0 if masses is None else masses.argmax()])
        variance, third = central_moments(values, masses, origin, self.span)
        if variance < 1e-200 or self.size <= 1:
            return 0.0, 0.0
        skewness = third / variance**1.5
        return self.span * math.sqrt(variance * self.size / (self.size - 1)), skewness

    @property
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
        return find_lattice(self.tally, self.gap, self.span) if self.gap else None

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
        return aligned_edges(self.alignment(low, high), bins)

    def alignment(self, low: float | None = None, high: float | None = None) -> Alignment:
        low, high = self.low if low is None else low, self.high if high is None else high
        anchor, step = self.lattice or (math.nan, self.gap)
        keeps_low = self.request.low is not None and low == self.low
        return (
            low,
            high,
            anchor,
            step,
            keeps_low,
            self.request.high is not None and high == self.high,
        )

    def boundaries(self, positions: Integers) -> Floats:
        """Where each of these distinct values' own stretch begins: midway from the one before.

        The position past the last value gives the end of its stretch.
        """
        values = self.tally.values
        before, after = values.take(positions - 1, mode="clip"), values.take(positions, mode="clip")
        places = before + (after - before) / 2
        places[positions == 0] = self.low - self.gap / 2 * (self.request.low is None)
        places[positions == len(values)] = self.high + self.gap / 2 * (self.request.high is None)
        return places
