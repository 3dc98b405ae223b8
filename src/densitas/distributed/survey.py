"""What must be known of a whole table before fitting it: ranges, masses and some of its rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.masses import read_masses
from densitas.core.sample import Sample, read_sample
from densitas.distributed.partitions import Part, Partitions
from densitas.histograms.observations import Observations, read_observations

# Rules see at most about this many rows, and fewer of a wide table.
MOST_ROWS, _MOST_VALUES, _FEWEST_ROWS = 2**20, 2**22, 2**14
_SEED = 20_060_817


class Measures(NamedTuple):
    """Of one partition. `limits` are those of all its rows with mass, the rest of those kept."""

    limits: Floats  # D × 2
    rows: int
    unit: float  # the largest weight
    total: float  # Σ count · weight / unit
    size: float


class Survey:
    """One pass over the partitions. With a D × 2 `box`, only the rows inside it are kept.

    Attributes
    ----------
    measures : for each partition its Measures, or None if it has no row with mass
    shares : each partition's share of the mass
    limits : each column's smallest and largest value
    size : the sample size, which with weights is Kish's
    """

    def __init__(self, table: Partitions, box: Floats | None = None) -> None:
        self.table, self._box = table, box
        self.dimension, self.columns = table.heading()
        self.measures: list[Measures | None] = table.gather(partial(_measure, box))
        if not (found := [each for each in self.measures if each is not None]):
            raise table.nothing_to_fit()
        ends = np.array([each.limits for each in found])
        self.limits = np.stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)], axis=1)
        self.rows = sum(each.rows for each in found)
        unit = max(each.unit for each in found)
        totals = np.array([m.total * (m.unit / unit) if m and m.rows else 0 for m in self.measures])
        sizes = np.array([m.size if m and m.rows else 1.0 for m in self.measures])
        self.shares, self.size = totals.astype(np.float64), 0.0
        if self.rows:
            self.shares /= totals.sum()
            self.size = float(totals.sum() * (totals.sum() / (totals * (totals / sizes)).sum()))

    def corners(self) -> Sample:
        """Two rows that span the table."""
        return read_sample(self.limits.T)._replace(columns=self.columns, size=self.size)

    def subsample(self) -> Sample:
        """The rows themselves if they are few. Otherwise a seeded draw, which has its own size.

        A row's chance is in proportion to its mass, so that no heavy row is missed.
        """
        wanted = min(MOST_ROWS, max(_MOST_VALUES // self.dimension, _FEWEST_ROWS))
        quotas = None if self.rows <= wanted else self.shares * wanted
        parts = [each for each in self.table.gather(partial(_draw, self._box, quotas)) if each]
        values, weights, counts = (
            None if arrays[0] is None else np.concatenate(arrays)
            for arrays in zip(*(part[:3] for part in parts), strict=True)
        )
        return read_sample(values, weights, counts)._replace(columns=self.columns)


def _read(part: Part) -> Observations:
    rows = read_observations(part.rows, part.options.get("weights"), part.options.get("counts"))
    return rows if rows.weights is None and rows.counts is None else rows.checked()


def _inside(rows: Observations, box: Floats | None) -> Observations:
    if box is None:
        return rows
    return rows.take(((box[:, 0] <= rows.values) & (rows.values <= box[:, 1])).all(axis=1))


def _measure(box: Floats | None, part: Part) -> Measures:
    rows = _read(part)
    limits, rows = rows.limits(), _inside(rows, box)
    if not (count := len(rows.values)):
        return Measures(limits, 0, 0.0, 0.0, 0.0)
    masses, _, size = read_masses(count, rows.weights, rows.counts)
    unit = 1.0 if rows.weights is None else float(rows.weights.max())
    return Measures(limits, count, unit, float(count if masses is None else masses.sum()), size)


def _draw(box: Floats | None, quotas: Floats | None, part: Part) -> Observations | None:
    rows = _inside(_read(part), box)
    if not (count := len(rows.values)):
        return None
    if quotas is None:
        return rows
    rng, quota = np.random.default_rng([_SEED, part.number]), quotas[part.number]
    masses = read_masses(count, rows.weights, rows.counts).each
    if masses is None:
        drawn = rng.choice(count, rng.binomial(count, min(quota / count, 1.0)), replace=False)
        return rows.take(np.sort(drawn))
    chances = np.minimum(masses * (quota / masses.sum()), 1.0)
    drawn = np.flatnonzero(rng.random(count) < chances)
    rows = rows.take(drawn)
    return rows._replace(weights=(1.0 if rows.weights is None else rows.weights) / chances[drawn])
