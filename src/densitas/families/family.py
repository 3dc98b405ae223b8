"""A family as a whole, as opposed to one of its members: fitting, u(x), ln h(x) and conversions."""

from typing import TYPE_CHECKING, Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.partitioned import is_partitioned, on_partitions, refuse_partitioned
from densitas.core.rows import Columns, Rows, read_numbers
from densitas.families.distribution import quietly
from densitas.families.domains import show
from densitas.families.fitting import estimate, fit_short_table, solve
from densitas.families.moments import Moments
from densitas.families.naming import by_name
from densitas.families.observations import read_observations, summarise
from densitas.families.statistics import Statistics

if TYPE_CHECKING:
    from densitas.families.exponential_family import ExponentialFamily


class Family:
    """A family class and the parameters that are known, as `given` returns it.

    A family class has the same methods, so `ds.Gamma` and `ds.Gamma.given(shape=2)` are used alike.
    Calling it with the other parameters gives a member.

    Attributes
    ----------
    kind : type
    known : dict
    columns : tuple of str, or None
        The names that a known vector or matrix came with. Named columns are matched to them.
    discrete : bool
    """

    def __init__(
        self, kind: "type[ExponentialFamily]", known: dict[str, Any], columns: Columns = None
    ) -> None:
        self.columns = columns
        self.kind, self.known, self.discrete = kind, known, kind.discrete
        # A member with only the known parameters: what the family's formulas are called on.
        self._blank = kind._unchecked(**known, **({"columns": columns} if columns else {}))
        self._missing = [
            name for name in kind._needs if name in kind._domains.keys() - known.keys()
        ]

    def __repr__(self) -> str:
        known = ", ".join(f"{name}={show(value)}" for name, value in self.known.items())
        return self.kind._name() + (f".given({known})" if known else "")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Family)
            and (self.kind, self.known.keys()) == (other.kind, other.known.keys())
            and all(np.array_equal(value, other.known[name]) for name, value in self.known.items())
            and (self.columns == other.columns or None in (self.columns, other.columns))
        )

    def __hash__(self) -> int:
        return hash((self.kind, *self.known))

    def __reduce__(self) -> Any:
        return Family, (self.kind, self.known, self.columns)

    def __call__(self, *values: Data, **parameters: Data) -> Any:
        names = [name for name in self.kind._domains if name not in self.known]
        if len(values) > len(names):
            raise TypeError(f"{self} takes {', '.join(names)}, not {len(values)} parameters.")
        known = self.known
        if self.columns:
            known = {name: Rows(value, self.columns) for name, value in known.items()}
        return self.kind(**known, **dict(zip(names, values, strict=False)), **parameters)

    @quietly
    def fit(
        self,
        x: Data,
        *,
        weights: Data = None,
        counts: Data = None,
        by: Data = None,
        trials: Data = None,
        exposure: Data = None,
    ) -> Any:
        """The member of greatest likelihood, with its `standard_errors`.

        Parameters
        ----------
        x : rows, or Statistics
        weights, counts : one for each row
            Relative weights, and numbers of repeats.
        by : one label for each row
            Fit each group. The result is a batch of densities, and `result[label]` is one.
        trials, exposure : one number, or one for each row
            For Bernoulli and Binomial, and for Poisson: what each count is out of.

        Examples
        --------
        >>> import densitas as ds
        >>> ds.Gamma.fit([1, 2, 3, 5, 20])
        Gamma(shape=1.052544, rate=0.1697652)
        >>> ds.Poisson.fit([1, 3, 8], by=["a", "a", "b"])["a"]
        Poisson(rate=2)
        """
        if type(x) is Statistics:
            if weights is counts is by is trials is exposure is None:
                return solve(self._own(x))
            raise TypeError("Statistics hold their weights and groups already. Pass them alone.")
        if is_partitioned(x):
            return on_partitions().fit_family(self, x, weights, counts, by, trials, exposure)
        is_plain = counts is by is trials is exposure is None and self._blank._reads_numbers
        if is_plain and hasattr(x, "shape") and x.shape:
            x = read_numbers(x, "x", self.columns)
            if (member := fit_short_table(self, x.values, weights)) is not None:
                member.__dict__["columns"] = x.columns
                return member
        found = read_observations(self, x, weights, counts, by, trials, exposure)
        family = self._for_trials(trials)
        if family._missing:
            return estimate(family, found)
        return solve(summarise(family, found, evidence=False))

    @quietly
    def statistics(
        self,
        x: Data,
        *,
        weights: Data = None,
        counts: Data = None,
        by: Data = None,
        trials: Data = None,
        exposure: Data = None,
    ) -> Statistics:
        """The sufficient statistics of the rows, which add. The arguments are those of `fit`."""
        if is_partitioned(x):
            return on_partitions().statistics(self, x, weights, counts, by, trials, exposure)
        found = read_observations(self, x, weights, counts, by, trials, exposure)
        return summarise(self._for_summary(trials), found, evidence=True)

    def supports(self, x: Data) -> Any:
        """For each row: may `fit` be given it? Missing values and other shapes may not."""
        refuse_partitioned(x, "x")
        return quietly(self._blank._supports)(x)

    def sufficient(self, x: Data) -> Floats:
        """u(x): a vector for each point, on the last axis."""
        return self._of_points(x, lambda blank, rows: blank._sufficient(rows))

    def log_base(self, x: Data) -> Any:
        """ln h(x) for each point."""
        return self._of_points(x, lambda blank, rows: blank._log_base(rows) + np.zeros(len(rows)))

    def from_natural(self, eta: Data) -> Any:
        """The member whose natural parameters are the vector on the last axis of `eta`."""
        return self._convert(eta, "eta", self._blank._from_natural)

    def from_expectation(self, m: Data) -> Any:
        """The member whose E[u(x)] is the vector on the last axis of `m`."""
        blank = self._blank

        def parameters(means: Floats) -> dict[str, Any]:
            size = np.ones(means.shape[:-1])[()]
            return blank._solve(Moments.of(*blank._mean_and_gap(means), size))

        return self._convert(m, "m", parameters)

    @quietly
    def _of_points(self, x: Data, function: Any) -> Any:
        is_number = not hasattr(x, "__len__") or isinstance(x, str)
        found = read_observations(self._complete(), x)
        blank = self._blank if found.labels is None else self._blank._labelled(labels=found.labels)
        values = function(blank, found.block(self, 0, len(found.x)).x)
        return values[0] if is_number else values

    @quietly
    def _convert(self, data: Data, name: str, parameters: Any) -> Any:
        blank = self._complete()._blank
        if self.columns and blank._takes_length(len(self.columns)):  # u(x) is then x itself.
            data = by_name(data, 1, self.columns, name)
        values = np.atleast_1d(np.array(read_numbers(data, name).values, dtype=np.float64))
        if not values.shape[-1] or not blank._takes_length(values.shape[-1]):
            raise ValueError(
                f"{name} must have a vector like {self}'s u(x) on its last axis, but it has shape "
                f"{values.shape}."
            )
        if (member := blank._member_if_valid(parameters(values))) is None:
            raise ValueError(f"No member of {self} has {name} = {show(values)}.")
        return member

    def _own(self, statistics: Statistics) -> Statistics:
        theirs = statistics.family
        if theirs == self or (not self.known and theirs.kind._root() is self.kind):
            return statistics
        raise ValueError(f"These are statistics of {theirs}, not of {self}.")

    def _for_trials(self, trials: Data) -> "Family":
        """With trials for each row, a binomial needs no n: it describes one trial."""
        return (
            Family(self.kind, {"n": np.float64(1)})
            if trials is not None and self._missing
            else self
        )

    def _for_summary(self, trials: Data) -> "Family":
        return self if self.kind._sized_by_rows else self._for_trials(trials)._complete()

    def _complete(self) -> "Family":
        if self._missing:
            raise TypeError(
                f"{self} is an exponential family only when its {self._missing[0]} is known. "
                f"Use {self}.given({self._missing[0]}=...)."
            )
        return self


def as_family(family: object) -> Family:
    """A family class, or the result of `given`, as a Family."""
    found = getattr(family, "_whole", None) if isinstance(family, type) else family
    if not isinstance(found, Family):
        raise TypeError(
            f"family must be an exponential family, like ds.Poisson or ds.Normal.given(sigma=1), "
            f"not {family!r}."
        )
    return found
