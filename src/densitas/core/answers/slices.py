"""A conditional density: a slice of the joint, scaled to a mass of 1."""

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas.core.answers.arguments import impossible_condition
from densitas.core.answers.boxes import log_integral
from densitas.core.answers.clouds import marginal_or_none, product_rule
from densitas.core.answers.line import even_knots, fine_logpdf, integrate
from densitas.core.columns import names_at, other_positions
from densitas.core.density import Density

_PILOT = 2**14
_LEAST_ACCEPTANCE = 1e-4


class Slice(Density):
    """What `condition` returns where no closed form exists."""

    def __init__(self, joint: Density, positions: list[int], values: Floats) -> None:
        if not joint._has_volume():
            reason = "its mass lies on whole numbers or on a surface. Filter a sample"
            raise joint._unanswerable("be conditioned", reason)
        self._joint, self._positions, self._values = joint, positions, values
        self._free = other_positions(joint.dimension, positions)
        self.dimension, self.rtol = len(self._free), joint.rtol
        self.columns = names_at(joint.columns, self._free)
        self._log_mass = self._measure()
        if not np.isfinite(self._log_mass):
            raise impossible_condition(values)

    def __repr__(self) -> str:
        names = [self._joint.columns[i] if self._joint.columns else i for i in self._positions]
        return f"{self._joint!r} given {dict(zip(names, self._values.tolist(), strict=True))}"

    def _measure(self) -> float:
        """The log of the joint's integral over the slice."""
        if self.dimension == 1:
            of_joint = fine_logpdf(self._joint)
            if (table := integrate(self, lambda x: of_joint(self._rows(x[:, None])))) is None:
                return -np.inf
            # The table that finds the mass serves the scaled density too.
            log_mass, table.log_total, self._table = table.with_masses().log_total, 0.0, table
            return log_mass
        if (given := marginal_or_none(self._joint, self._positions)) is not None:
            return fine_logpdf(given)(self._values)[0]
        low, high = self._box()

        def logpdf(queries: Floats) -> Floats:
            return self._joint._logpdf(self._rows(queries))

        if self.dimension > 2:
            return log_integral(logpdf, low, high)
        edges = [np.linspace(a, b, 97) for a, b in zip(low, high, strict=True)]
        with np.errstate(divide="ignore"):
            return np.log(product_rule(logpdf, edges).shares.sum())

    def _box(self) -> Floats:
        """The lower and the upper corner of a box with a margin around the joint's extent."""
        extent = self._joint._extent()[self._free]
        return np.clip((extent + np.diff(extent) * [-0.25, 0.25]).T, *self._support().T)

    def _rows(self, queries: Floats) -> Floats:
        rows = np.empty((len(queries), self._joint.dimension))
        rows[:, self._free], rows[:, self._positions] = queries, self._values
        return rows

    def _logpdf(self, queries: Floats) -> Floats:
        return self._logpdf_within(queries, self.rtol / 2)

    def _logpdf_within(self, queries: Floats, rtol: float) -> Floats:
        return self._joint._logpdf_within(self._rows(queries), rtol) - self._log_mass

    def _gradient(self, queries: Floats) -> Floats:
        return self._joint._gradient(self._rows(queries))[:, self._free]

    def _support(self) -> Floats:
        return self._joint._support()[self._free]

    def _periodic(self) -> Booleans:
        return self._joint._periodic()[self._free]

    def _resolution(self) -> Floats:
        return self._joint._resolution()[self._free]

    def _extent(self) -> Floats:
        if self.dimension == 1:
            return self._support() if self._periodic()[0] else np.array([self.interval(0.999)])
        return self._joint._extent()[self._free]

    def _knots(self) -> Floats:
        knots = even_knots(self._joint, self._free[0])
        line = marginal_or_none(self._joint, self._free)
        return knots if line is None else np.append(knots, line._knots())

    def _marginal(self, positions: list[int]) -> Density:
        kept = self._joint.marginal([self._free[axis] for axis in positions] + self._positions)
        return kept._condition(list(range(len(positions), kept.dimension)), self._values)

    def _condition(self, positions: list[int], values: Floats) -> Density:
        fixed = self._positions + [self._free[axis] for axis in positions]
        return Slice(self._joint, fixed, np.append(self._values, values))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Rejection, under the largest ratio seen. When that grows, earlier draws are thinned."""
        if self.dimension == 1:
            return super()._sample(n, rng)
        source = marginal_or_none(self._joint, self._free)
        kept, marks = np.empty((0, self.dimension)), np.empty(0)
        ceiling, tried, (low, high) = -np.inf, 0, self._box()
        while len(kept) < n:
            count = int(np.clip((n - len(kept)) * (tried + 1) / (len(kept) + 1), _PILOT, 2**20))
            if source is None:
                proposals = rng.uniform(low, high, (count, self.dimension))
                ratios = self._logpdf(proposals)
            else:
                proposals = source._sample(count, rng)
                ratios = self._logpdf(proposals) - source._logpdf(proposals)
            ceiling, tried = max(ceiling, ratios.max()), tried + count
            marks = np.append(marks, ratios + rng.exponential(size=count))
            kept, marks = np.vstack([kept, proposals])[marks > ceiling], marks[marks > ceiling]
            if len(kept) < _LEAST_ACCEPTANCE * tried - 8:
                advice = "the given values are too rare. Condition until one column is left"
                raise self._unanswerable("be sampled", advice)
        return kept[:n]
