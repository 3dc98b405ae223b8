"""The power spectrum of one column, from which every rule for one column is computed.

A sum of a Gaussian or its derivatives over all pairs of rows is an integral over the power
|φ(t)|² of the empirical characteristic function. Winding the data round a circle samples that
power at even steps of t. Far rows then meet by chance, but that adds a level background, which no
derivative sees. So the cost does not depend on how far the range exceeds the bandwidth.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.sample import Sample
from densitas.core.subsample import thin
from densitas.core.tally import Tally, tally
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.folding import fold

_ROWS_SORTED = 2**14
# The circle at level 0, in extents. Each level is _ZOOM times shorter than the last.
_PERIOD = 32.0
_ZOOM = 16.0
DEEPEST_LEVEL = 4
# A level serves kernels from _FEWEST_CELLS cells up to 1/48 of its period.
_FEWEST_CELLS = 3.0
_WIDEST = 1 / 48
# Wider gaps close to this share of the period, whose multiples stay clear of whole turns.
_WIDEST_GAP = ((math.sqrt(5) - 1) / 2) ** 4
_BANDS_PER_E_FOLD = 48
# Atoms with less power than this multiple of the sampling noise do a rule little harm.
_MILD_ATOMS = 3.0


class Spectrum(NamedTuple):
    """Mean power in bands of frequency: ∫ g(t) |φ(t)|² dt / 2π ≈ Σ g · power · widths."""

    frequencies: Floats
    widths: Floats
    power: Floats
    finest: float  # the narrowest kernel that the cells resolve


class Column:
    """One column's spectra. Lengths are in units of `extent`, so no power of one overflows.

    Atoms are cut down, and the frequencies that rounding has made meaningless are dropped. With
    `as_given`, ties count as in the textbook, short of atoms on which a rule would collapse.

    Attributes
    ----------
    extent : the length that the data fill, about 1/∫f², in data units
    size : the sample size, less any rows cut from atoms
    narrowest : the least bandwidth that hides the rounding, or 0
    """

    def __init__(self, sample: Sample, *, as_given: bool) -> None:
        self._sample = sample
        self._is_sorted = sample.rows <= _ROWS_SORTED
        self._seen = tally(thin(sample, _ROWS_SORTED))
        if len(self._seen.values) == 1:
            # Nearly all the mass is on one value, and the subsample missed the rest.
            self._seen, self._is_sorted = tally(sample), True
        smooth = self._seen.without_atoms()
        atoms = self._seen.shares - smooth.shares
        is_mild = as_given and sample.size * (atoms * atoms).sum() < _MILD_ATOMS
        self.tally = self._seen if is_mild else smooth
        self.size = max(sample.size * float(self.tally.shares.sum()), 2.0)
        step, narrowest, _ = smooth.rounding()
        self.extent = max(_extent(smooth, self.size), step)
        self.narrowest = narrowest / self.extent
        self._highest = math.pi * self.extent / step if step and not as_given else math.inf
        # Larger samples take narrower kernels, and so need finer cells.
        self._cells = 2 ** (13 + sum(self.size >= least for least in (1e3, 3e5, 3e6)))
        self._spectra: dict[int, Spectrum] = {}

    @property
    def least_width(self) -> float:
        """Where a search for a bandwidth stops."""
        return max(self.narrowest, self.spectrum(0).finest * _ZOOM**-DEEPEST_LEVEL)

    def choice(self, width: float, method: str) -> Choice:
        """A width in extents as a rule's answer, raised if need be to hide rounding."""
        if width <= self.narrowest:
            width, method = self.narrowest, f"{method}, widened for rounding"
        return Choice(np.array([width * self.extent]), None, method)

    def spectrum(self, level: int) -> Spectrum:
        """The spectrum on a circle of 32 / 16^level extents."""
        if level not in self._spectra:
            period = _PERIOD * _ZOOM**-level
            transform = np.fft.rfft(self._bin(period * self.extent))[1:-1]
            starts, centres, lengths, damping = _bands(self._cells)
            power = np.add.reduceat(transform.real**2 + transform.imag**2, starts)
            frequencies = centres * (2 * math.pi / period)
            self._spectra[level] = Spectrum(
                frequencies,
                lengths * (2 / period),
                power / (lengths * damping) * (frequencies <= self._highest),
                _FEWEST_CELLS * period / self._cells,
            )
        return self._spectra[level]

    def spectrum_for(self, width: float) -> Spectrum:
        """The level nearest to 0 that serves a kernel of this width."""
        too_wide = math.log(width / (_WIDEST * _PERIOD), _ZOOM)
        too_narrow = math.log(_FEWEST_CELLS * _PERIOD / self._cells / width, _ZOOM)
        level = -math.ceil(too_wide) if too_wide > 0 else max(math.ceil(too_narrow), 0)
        return self.spectrum(level)

    def roughness(self, order: int, width: float) -> float:
        """The integral of the density's squared derivative of this order, by a pilot kernel.

        It comes times width^(2·order + 1), which keeps it in range at any width.
        """
        frequencies, widths, power, _ = self.spectrum_for(width)
        squares = (frequencies * width) ** 2
        return width * float((squares**order * np.exp(-0.5 * squares)) @ (power * widths))

    def noise(self, spectrum: Spectrum) -> float:
        """The power that sampling alone leaves at every frequency.

        It is 1/n for independent rows and more for duplicated ones. Where there may be ties it is
        read off the highest frequencies that rounding and the cells leave meaningful.
        """
        least = 1 / self.size
        if self._is_sorted and not self.tally.has_ties:
            return least
        top = min(self._highest, spectrum.frequencies[-1] / 2)
        band = (spectrum.frequencies > top / 2) & (spectrum.frequencies <= top)
        if not band.any():
            return least
        measured = float(spectrum.power[band] @ spectrum.widths[band] / spectrum.widths[band].sum())
        # Power beyond what ties account for is fine structure. A subsample may miss some ties.
        shares, counts = self.tally.shares / self.tally.shares.sum(), self.tally.counts
        tied = float((shares * shares * (1 - 1 / counts)).sum())
        most = least + (tied if self._is_sorted else 2 * tied + 10 / _ROWS_SORTED**2)
        return max(least, min(measured, most))

    def oversmoothed(self, noise: float) -> float:
        """No density with this spread, strays aside, calls for a wider kernel (Terrell 1990)."""
        deviation = self.tally.deviation(self.tally.bulk()) / self.extent
        return 1.144 * deviation * math.sqrt(self.size / (self.size - 1)) * noise**0.2

    def _bin(self, period: float) -> Floats:
        """Shares of the mass at evenly spaced points round the circle."""
        values, shares, _ = self.tally
        step = period / self._cells
        if self._is_sorted:
            gaps = np.minimum(values[1:] - values[:-1], _WIDEST_GAP * period)
            sums = fold(np.concatenate([[0.0], np.cumsum(gaps)]), shares, 0.0, step, self._cells)
        else:
            # Rows too far out to place land on cell 0, so that goes opposite the bulk.
            origin = self.tally.median() - period / 2 - step / 2
            sums = fold(self._sample.coordinates[0], self._sample.masses, origin, step, self._cells)
            self._cut_atoms(sums, origin, step)
        masses, moved = sums.T
        points = masses - moved
        points[1:] += moved[:-1]
        points[0] += moved[-1]
        return points / points.sum()

    def _cut_atoms(self, sums: Floats, origin: float, step: float) -> None:
        """Lower each cell that holds an atom as the tally was lowered, but dig no hole."""
        atoms = np.flatnonzero(self.tally.counts < self._seen.counts)
        if not len(atoms):
            return
        # One row of the subsample stands for many, and would still be an atom.
        kept = (self.tally.counts[atoms] - 0.999) / self._seen.counts[atoms]
        located = fold(self.tally.values[atoms], kept, origin, step, self._cells)[:, 0]
        cells = np.flatnonzero(located)
        around = (sums[cells - 1, 0] + sums[(cells + 1) % self._cells, 0]) / 2
        sums[cells] *= np.minimum(np.maximum(located[cells], around / sums[cells, 0]), 1)[:, None]


def _extent(column: Tally, size: float) -> float:
    """About 1/∫f², from the lengths of slices of equal mass. Outliers and voids add nothing."""
    slices = int(min(max(math.sqrt(min(size, len(column.values))) / 2, 2), 64))
    reached = np.cumsum(column.shares)
    middles = (reached - column.shares / 2) / reached[-1]
    # Slices overlap by half, so that one of them fits inside any cluster.
    edges = np.interp(np.linspace(middles[0], middles[-1], 2 * slices + 1), middles, column.values)
    lengths = edges[2:] - edges[:-2]
    shortest = float(lengths.min())
    if shortest <= 0:
        return float(column.values[-1] - column.values[0])
    return slices * shortest / float((shortest / lengths).mean())


@cache
def _bands(cells: int) -> tuple[Integers, Floats, Floats, Floats]:
    """Bands of harmonics, 2% wide: first index, centre, length, and the damping by binning."""
    last = cells // 2
    ladder = np.exp(np.arange(0, math.log(last), 1 / _BANDS_PER_E_FOLD)).astype(np.int64)
    edges = np.append(ladder[np.diff(ladder, prepend=0) > 0], last)
    centres = (edges[:-1] + edges[1:] - 1) / 2
    damping = (2 + np.cos(2 * math.pi * centres / cells)) / 3
    return edges[:-1] - 1, centres, np.diff(edges).astype(np.float64), damping
