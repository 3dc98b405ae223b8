"""Partial distances: the columns whose sum alone passes the k-th best for nearly every point."""

from collections.abc import Iterator

import numpy as np

from densitas._compute.arrays import Integers
from densitas.neighbors.pairwise import in_runs, pairwise_keys
from densitas.neighbors.pilot import Pilot
from densitas.neighbors.ranking import LARGEST


def leading_columns(norm: int, pilot: Pilot) -> Iterator[tuple[Integers, float]]:
    """Ever more columns, widest first, with the share of points that their sum fails to drop."""
    spreads = np.abs(pilot.sample - pilot.sample.mean(axis=0, dtype=np.float64)).mean(axis=0)
    ranked = np.argsort(-spreads, kind="stable")
    sums, used = np.zeros(1), 0
    while used < len(ranked):
        more = ranked[used : used + max(used // 4 * 2, 4)]
        keys = pairwise_keys(norm, pilot.queries[:, more], in_runs(pilot.sample[:, more]))
        sums = np.maximum(sums, keys) if norm == LARGEST else sums + keys
        used += len(more)
        # A query may itself be in the sample, so one zero for each does not count.
        survivors = int((sums <= pilot.limits[:, None]).sum() - (sums == 0).any(axis=1).sum())
        yield np.sort(ranked[:used]), survivors / (len(sums) * len(pilot.sample))
