"""Random subsamples that are the same on every call."""

import numpy as np

from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.sorting import sort
from densitas.core.sample import Sample


def _generator(stream: int = 0) -> "np.random.Generator":
    """A private, fixed stream: a choice must not depend on global random state."""
    return np.random.default_rng(20_060_817 + stream)


def pick(shares: Floats, chances: Floats, stream: int = 0) -> tuple[Integers, Floats]:
    """Positions kept with the given chances, and shares for them that undo the selection."""
    positions = np.flatnonzero(_generator(stream).random(len(shares)) < chances)
    kept = shares[positions] / np.minimum(chances[positions], 1.0)
    return positions, kept / kept.sum()


def thin(sample: Sample, rows: int) -> Sample:
    """`sample` itself if it has at most `rows` rows, or else at most that many of them.

    The draw is random and not strided, so no order of the rows can fool it. `size`, `low` and
    `high` go on describing the whole sample.
    """
    if sample.rows <= rows:
        return sample
    if sample.masses is None:
        drawn = _generator().integers(sample.rows, size=rows).astype(np.float64)
        sort(drawn, np.empty(rows))
        positions = drawn[_is_first(drawn)].astype(np.int64)
        return sample._replace(coordinates=sample.coordinates.take(positions, axis=1))
    cumulative = np.cumsum(sample.masses)
    sort(targets := _generator().random(rows), np.empty(rows))
    drawn = np.searchsorted(cumulative, targets * cumulative[-1])
    firsts = np.flatnonzero(_is_first(drawn))
    positions, hits = drawn[firsts], np.diff(firsts, append=rows).astype(np.float64)
    # A row that comes up twice is a tie only if it stands for several rows.
    counts = None if sample.counts is None else np.minimum(sample.counts[positions], hits)
    coordinates = sample.coordinates.take(positions, axis=1)
    return sample._replace(coordinates=coordinates, masses=hits, counts=counts)


def _is_first(ordered: Floats | Integers) -> Booleans:
    return np.append(True, ordered[1:] != ordered[:-1])


def take_columns(sample: Sample, positions: slice | Integers) -> Sample:
    """The same rows with only some columns."""
    return sample._replace(
        coordinates=sample.coordinates[positions],
        low=sample.low[positions],
        high=sample.high[positions],
        columns=None,
    )
