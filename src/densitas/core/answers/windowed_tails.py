"""Tails and quantiles from a table for each stretch of the line, of which only a few are kept."""

from functools import lru_cache

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.answers.line import tabulate
from densitas.core.answers.table import Table
from densitas.core.answers.windows import windows
from densitas.core.density import Density

_MOST_KNOTS_IN_ONE_TABLE, _KEPT_TABLES = 2**16, 4


def tabulated_tails(density: Density) -> "WindowedTails | Table":
    is_small = len(density._ordered_knots) <= _MOST_KNOTS_IN_ONE_TABLE
    return density._table if is_small else WindowedTails(density)


class WindowedTails:
    """`tail` and `quantile` as one table has them. A call builds again the tables that it needs."""

    def __init__(self, density: Density) -> None:
        parts: list[Density] = []

        def take_table(at: int) -> Table:
            """A window comes with its table, which only the cache may keep."""
            return vars(parts[at]).pop("_table", None) or tabulate(parts[at])

        self._table, firsts, logs = lru_cache(_KEPT_TABLES)(take_table), [], []
        for at, (window, first, _) in enumerate(windows(density, cut_circle=True)):
            parts.append(window)
            firsts.append(first)
            logs.append(self._table(at).with_masses().log_total)
        self._seams = np.array(firsts[1:])
        masses = np.exp(np.subtract(logs, max(logs)))
        # The mass before each window and then of all: from the left, and from the right.
        sums = (np.append(0.0, masses[::way].cumsum()) for way in (1, -1))
        self._sums = [part / part[-1] for part in sums]

    def tail(self, x: Floats, upper: bool) -> Floats:
        places, shares = np.searchsorted(self._seams, x), np.empty(np.shape(x))
        for at in np.unique(places).tolist():
            rank, chosen = len(self._seams) - at if upper else at, places == at
            before, after = self._sums[upper][rank : rank + 2]
            inner = self._table(at).tail(x[chosen], upper)
            shares[chosen] = np.where(inner < 1, before + (after - before) * inner, after)
        return shares

    def quantile(self, q: Floats, upper: bool) -> Floats:
        """Found in whichever tail is the smaller."""
        sides, shares, last = (q > 0.5) ^ upper, np.minimum(q, 1 - q), len(self._seams)
        left, right = (np.searchsorted(sums[1:-1], shares) for sums in self._sums)
        keys, x = 2 * np.where(sides, last - right, left) + sides, np.empty(np.shape(q))
        for key in np.unique(keys).tolist():
            (at, side), chosen = divmod(key, 2), keys == key
            before, after = self._sums[side][last - at if side else at :][:2]
            inner = (shares[chosen] - before) / (after - before or 1.0)
            x[chosen] = self._table(at).quantile(inner, bool(side))
        return x
