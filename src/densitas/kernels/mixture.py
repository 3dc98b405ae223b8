"""A normalised mixture of kernels in working coordinates: the arithmetic behind an estimate."""

import math

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas.core.sample import Sample
from densitas.kernels.domain import Domain
from densitas.kernels.scale import Bandwidth, Frame
from densitas.kernels.shapes import Kernel
from densitas.kernels.sums.lattice import Floors
from densitas.kernels.sums.planner import log_heights, log_sum
from densitas.kernels.sums.summands import Summands

# The most that ln(widest / narrowest)^D may be, so that every kernel's height is a float.
MOST_LOG_VOLUME_RATIO = 600.0


class Mixture:
    """Σ mass · K((q − row) / (bandwidth · factor)) / Σ mass, folded into the domain."""

    def __init__(
        self,
        rows: Sample,
        bandwidth: Bandwidth,
        kernel: Kernel,
        domain: Domain,
        factors: Floats | None = None,
    ) -> None:
        self.rows, self.bandwidth, self.kernel = rows, bandwidth, kernel
        self.domain, self.factors = domain, factors
        self.folds = any(side.folds for side in domain)
        self.narrowest, heights, relative = bandwidth, rows.masses, None
        if factors is not None:
            self.narrowest = bandwidth._replace(scales=bandwidth.scales * factors.min())
            relative = factors / factors.min()
            heights = np.maximum(self.masses * relative**-rows.dimension, 1e-307)
        self.frame = Frame(self.narrowest, rows)
        coordinates = self.frame.map(rows.coordinates)
        self.sums = Summands(coordinates, heights, kernel, self.frame.widths, relative)
        if coordinates is rows.coordinates:
            # Known already. Rows that were thinned or binned lie inside it too.
            self.sums.box = rows.low, rows.high
        self.total = self.sums.total if factors is None else float(self.masses.sum())
        self.log_volume = kernel.log_integral(rows.dimension) + self.narrowest.log_volume()
        self._log_normaliser = self.log_volume + math.log(self.total)

    @property
    def masses(self) -> Floats:
        return np.ones(self.rows.rows) if self.rows.masses is None else self.rows.masses

    @property
    def widest(self) -> Floats:
        """The largest bandwidth along each axis."""
        return self.narrowest.scales * self.sums.widest

    def log_density(self, points: Floats, rtol: float, floors: Floors = None) -> Floats:
        """At D × M points inside the domain."""
        logs = self._log_sum(points, rtol, None, floors)
        logs -= self._log_normaliser
        return logs

    def log_left_out(self, rtol: float) -> Floats:
        """At each row, without one copy of that row or of its images."""
        rows, masses = self.rows, self.rows.masses
        if rows.size < 2 and rows.rows < 2:
            raise ValueError("Leaving a row out needs at least two rows, and X has one.")
        logs = self._log_sum(rows.coordinates, rtol, np.arange(rows.rows), None)
        if masses is None:
            logs -= math.log(rows.rows - 1) + self.log_volume
            return logs
        others = self.total - masses
        heaviest = np.argmax(masses)
        others[heaviest] = masses[:heaviest].sum() + masses[heaviest + 1 :].sum()
        if rows.counts is not None and len(tied := np.flatnonzero(rows.counts > 1)):
            kept = masses[tied] * (1 - 1 / rows.counts[tied])
            with np.errstate(divide="ignore"):
                copies = np.log(kept * self.heights(tied, rows.coordinates[:, tied]))
            logs[tied] = np.logaddexp(logs[tied], copies)
            others[tied] += kept
        logs -= np.log(others, out=others)
        logs -= self.log_volume
        return logs

    def heights(self, rows: Integers, points: Floats) -> Floats:
        """Each row's folded kernel at its own point, times the narrowest kernel's volume."""
        from densitas.kernels.folding import all_images

        owners, images = all_images(self, np.ascontiguousarray(points))
        factors = (
            np.ones(len(owners)) if self.sums.factors is None else self.sums.factors[rows[owners]]
        )
        offsets = (
            self.frame.map(images) - self.sums.coordinates.take(rows[owners], axis=1)
        ) / factors
        logs = log_heights(self.kernel, self.frame.widths, offsets) - len(offsets) * np.log(factors)
        return np.bincount(owners, np.exp(logs), len(rows)).astype(np.float64)

    def unfolded_log_sum(
        self, points: Floats, rtol: float, own: Integers | None, floors: Floors
    ) -> Floats:
        mapped = (
            self.sums.coordinates if points is self.rows.coordinates else self.frame.map(points)
        )
        return log_sum(self.sums, mapped, rtol, own, floors)

    def _log_sum(self, points: Floats, rtol: float, own: Integers | None, floors: Floors) -> Floats:
        if not self.folds or not points.size:
            return self.unfolded_log_sum(points, rtol, own, floors)
        from densitas.kernels.folding import folded_log_sum

        return folded_log_sum(self, points, rtol, own)

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        """n × D draws, not yet folded."""
        rows, (scales, correlation) = self.rows, self.bandwidth
        chosen = rng.choice(
            rows.rows, n, p=None if rows.masses is None else rows.masses / self.total
        )
        draws = self.kernel.draw(rng, n, rows.dimension)
        if correlation is not None:
            draws = draws @ self.bandwidth.correlation_power(0.5)
        draws *= scales if self.factors is None else scales * self.factors[chosen, None]
        draws += rows.coordinates.take(chosen, axis=1).T
        return draws

    def moments(self, *, diagonal: bool = False) -> tuple[Floats, Floats, Floats]:
        """Before folding: the mean, and the rows' and the kernels' covariance in bandwidths.

        With `diagonal`, only the variances are given.
        """
        shares, scales = self.masses / self.total, self.bandwidth.scales[:, None]
        anchor = self.rows.coordinates[:, [np.argmax(shares)]]
        offsets = (self.rows.coordinates - anchor) / scales
        mean = (offsets * shares).sum(axis=1, keepdims=True)
        offsets -= mean
        spread = 1.0 if self.factors is None else (shares * self.factors**2).sum()
        spread *= self.kernel.variance(len(scales))
        centre = (anchor + mean * scales)[:, 0]
        if diagonal:
            return centre, (offsets * offsets * shares).sum(axis=1), np.full(len(scales), spread)
        correlation = self.bandwidth.correlation_power(1.0)
        # Uncorrelated columns stay so under a kernel whose variance is infinite.
        kernels = np.multiply(correlation, spread, out=correlation, where=correlation != 0)
        return centre, (offsets * shares) @ offsets.T, kernels
