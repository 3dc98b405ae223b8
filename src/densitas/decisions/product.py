"""A density that is the product of densities over separate columns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from densitas._compute.arrays import Booleans, Data, Floats
from densitas._compute.progress import Progress, reporting
from densitas.core.answers.arguments import given_positions
from densitas.core.columns import column_positions
from densitas.core.density import Density
from densitas.core.partitioned import is_partitioned
from densitas.core.rows import Columns
from densitas.decisions.parts import (
    Part,
    block_covariance,
    box_probability,
    by_column,
    joint_modes,
    of_seen_labels,
)
from densitas.decisions.reading import read_queries
from densitas.decisions.scoring import score_present
from densitas.families.categorical import Categorical


class ProductDensity(Density):
    """Columns, or groups of them, that are independent. `IndependentDensity` fits one.

    Its rows may mix numbers and labels. A missing value, NaN or None, is integrated out.

    Attributes
    ----------
    parts : tuple of (positions, density)
        `product["age"]` is the density of the part that holds that column.

    Examples
    --------
    >>> import densitas as ds
    >>> drink = ds.Categorical({"tea": 0.75, "coffee": 0.25})
    >>> product = ds.ProductDensity([([0], ds.Poisson(2.0)), ([1], drink)], ["cups", "drink"])
    >>> product.pdf([[0, "tea"], [None, "tea"]]).round(4).tolist()
    [0.1015, 0.75]
    """

    _reads_tables = True

    def __init__(
        self, parts: Sequence[tuple[Sequence[int], Density]], columns: Sequence[str] | None = None
    ) -> None:
        self.parts = tuple(Part(tuple(map(int, at)), density) for at, density in parts)
        covered = sorted(at for part in self.parts for at in part.positions)
        self.dimension = len(covered)
        self.columns: Columns = None if columns is None else tuple(columns)
        if (
            not covered
            or covered != list(range(len(covered if columns is None else columns)))
            or any(len(at) != density.dimension for at, density in self.parts)
        ):
            raise ValueError("parts must give each column to one density of the right dimension.")
        densities = [part.density for part in self.parts]
        self.rtol = sum(density.rtol for density in densities)
        vars(self)["discrete"] = all(density.discrete for density in densities)
        vars(self)["_normalized"] = all(density._normalized for density in densities)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts, self.columns)

    def __repr__(self) -> str:
        pairs = zip(self.groups, self.parts, strict=True)
        lines = "".join(f"    {group!r}: {part.density!r},\n" for group, part in pairs)
        return f"ProductDensity(\n{lines})"

    def __getitem__(self, column: str | int) -> Density:
        (at,) = column_positions([column], self.dimension, self.columns, "The index")
        return next(part.density for part in self.parts if at in part.positions)

    __iter__ = None  # Indexing is by column, so Python must not iterate by counting.

    @property
    def groups(self) -> list[Any]:
        """For each part, its column's name or position, or a tuple of them."""
        names = self.columns or range(self.dimension)
        found = [tuple(names[at] for at in part.positions) for part in self.parts]
        return [group[0] if len(group) == 1 else group for group in found]

    def logpdf(self, Q: Data, *, progress: Progress = None) -> Any:
        """The log density at each row of `Q`, of the values that the row has."""
        if is_partitioned(Q):
            return super().logpdf(Q)
        table = read_queries(Q, self.dimension, self.columns)
        with reporting(progress, table.rows):
            logs = self.contributions(table).sum(axis=1)
        return logs[0] if np.isscalar(Q) else logs

    def contributions(self, Q: Data) -> Floats:
        """Each part's share of each row's `logpdf`: shape (rows, parts), and 0 where missing."""
        table = read_queries(Q, self.dimension, self.columns)
        logs = np.empty((len(self.parts), table.rows))
        for row, (positions, density) in zip(logs, self.parts, strict=True):
            row[:] = score_present(density, table.select(positions))
        return logs.T

    def condition(self, given: Data) -> Density:
        """The density of the other columns, given a dict of numbers or labels by column."""
        if not isinstance(given, Mapping):
            return super().condition(given)
        fixed = given_positions(self, given)
        values = dict(zip(fixed, given.values(), strict=True))

        def narrow(part: Part) -> Density:
            known = {i: values[at] for i, at in enumerate(part.positions) if at in values}
            return part.density.condition(known) if known else part.density

        return self._over([at for at in range(self.dimension) if at not in values], narrow)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the density on a Matplotlib Axes, a new one by default, and return it."""
        if self.dimension == 1:
            return self[0].plot(ax, **options)
        self._require_numbers("be drawn")
        return super().plot(ax, **options)

    def _require_numbers(self, action: str) -> None:
        for group, (_, density) in zip(self.groups, self.parts, strict=True):
            seen = of_seen_labels(density)
            if isinstance(seen, Categorical) and seen.labels.dtype == object:
                advice = f"column {group!r} holds labels. Take the marginal of the others"
                raise self._unanswerable(action, advice)

    def _over(self, kept: list[int], narrow: Callable[[Part], Density]) -> Density:
        """The product over the `kept` columns. `narrow` drops a part's other columns."""
        parts = [
            ([kept.index(at) for at in part.positions if at in kept], narrow(part))
            for part in self.parts
            if not set(part.positions).isdisjoint(kept)
        ]
        if len(kept) == 1:
            return parts[0][1]
        return ProductDensity(parts, self.columns and [self.columns[at] for at in kept])

    def _marginal(self, positions: list[int]) -> Density:
        def narrow(part: Part) -> Density:
            inside = [i for i, at in enumerate(part.positions) if at in positions]
            return part.density.marginal(inside)

        return self._over(positions, narrow)

    def _logpdf(self, queries: Floats) -> Floats:
        return self.logpdf(queries)

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return by_column(
            self.parts, lambda part: part.sample(n, rng).reshape(n, part.dimension).T
        ).T

    def _mean(self) -> Floats:
        return by_column(self.parts, lambda part: part.mean())

    def _variance(self) -> Floats:
        return by_column(self.parts, lambda part: part.variance())

    def _covariance(self) -> Floats:
        return block_covariance(self.parts, self.dimension)

    def _entropy(self) -> float:
        return sum(float(part.density.entropy()) for part in self.parts)

    def _probability(self, low: Floats, high: Floats) -> float:
        return box_probability(self.parts, low, high)

    def _tail_anywhere(self, x: Any, upper: bool) -> Any:
        return (self[0].sf if upper else self[0].cdf)(x)

    def _quantile_anywhere(self, q: Any, upper: bool) -> Any:
        return (self[0].isf if upper else self[0].ppf)(q)

    def _modes(self) -> Any:
        return joint_modes(self.parts)

    def _gradient(self, queries: Floats) -> Floats:
        slopes = np.empty_like(queries)
        for positions, density in self.parts:
            slopes[:, positions] = density._gradient(queries.take(positions, axis=1))
        return slopes

    def _regions(self, probabilities: list[float]) -> list[Any]:
        if len(self.parts) == 1 and self.parts[0].positions == tuple(range(self.dimension)):
            return self.parts[0].density._regions(probabilities)
        self._require_numbers("give a region")
        return super()._regions(probabilities)

    def _extent(self) -> Floats:
        self._require_numbers("choose a grid")
        return by_column(self.parts, lambda part: part._extent())

    def _support(self) -> Floats:
        unbounded = np.array([[-np.inf, np.inf]])
        return by_column(
            self.parts, lambda part: unbounded if isinstance(part, Categorical) else part._support()
        )

    def _resolution(self) -> Floats:
        return by_column(self.parts, lambda part: part._resolution())

    def _knots(self) -> Floats:
        return self[0]._knots()

    def _periodic(self) -> Booleans:
        return by_column(self.parts, lambda part: part._periodic())

    def _has_volume(self) -> bool:
        return all(part.density._has_volume() for part in self.parts)
