"""A Bayesian model as an immutable value: making one, adding rows, and taking a group of it."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from densitas._compute.arrays import Data
from densitas.bayes.batches import read_batch
from densitas.bayes.belief import Belief
from densitas.bayes.empirical import best_prior
from densitas.bayes.pairs.table import pair_for
from densitas.bayes.priors import improper_group, read_prior
from densitas.core.checks import real_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.families.categorical import Categorical
from densitas.families.distribution import quietly
from densitas.families.family import as_family
from densitas.families.labels import locate, position_of
from densitas.families.statistics import Statistics


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Conjugate(Belief):
    """A Bayesian model of rows from one family. `update` returns a new model.

    Parameters
    ----------
    family : a family class, or `family.given(...)`
    prior : density, optional
        A conjugate prior, such as `Beta` for `Bernoulli`. The default is flat for probabilities,
        and improper for anything with units, so `log_evidence` then asks for a prior.
    chi, nu : vector and number, optional
        In place of `prior`, the general form p(η) ∝ exp(ν (ηᵀχ − A(η))): ν imagined rows whose
        mean u(x) is χ.

    Attributes
    ----------
    family : Family
    prior : density, or None for the default
    statistics : Statistics, or None before any data
    groups : array, or None
        The labels seen so far. Every answer then has one entry for each, and `m[label]` is one
        group's model.

    Examples
    --------
    >>> import densitas as ds
    >>> m = ds.Conjugate(ds.Poisson, prior=ds.Gamma(2, 1)).update([3, 5, 2])
    >>> m.posterior
    Gamma(shape=12, rate=4)
    >>> m.predictive()
    NegativeBinomial(r=12, p=0.8)
    """

    def __init__(
        self, family: Any, prior: Any = None, *, chi: Data = None, nu: Data = None
    ) -> None:
        family = as_family(family)
        prior = read_prior(pair_for(family), prior, chi, nu)
        if family == Categorical._whole and getattr(prior, "labels", None) is not None:
            family = Categorical.given(labels=prior.labels)
        vars(self).update(family=family, prior=prior, statistics=None, _forgotten=0.0)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _with(self, statistics: Statistics | None, forgotten: Any = 0.0) -> Self:
        model = object.__new__(type(self))
        family = self.family if statistics is None or self.family._missing else statistics.family
        vars(model).update(
            family=family, prior=self.prior, statistics=statistics, _forgotten=forgotten
        )
        return model

    @classmethod
    @quietly
    def empirical(cls, family: Any, x: Data, **options: Data) -> Self:
        """The model whose prior maximises the evidence of the groups, updated with their rows.

        It takes the options of `update`, and needs `by`. Small groups are then pulled toward the
        rest, as strongly as the data say that groups are alike. The prior is `.prior`.
        """
        seen = cls(family).update(x, **options)
        if seen.statistics is None:
            raise ValueError("x is empty. Pass at least two groups of rows.")
        prior = seen._pair.named(best_prior(seen._pair, seen.statistics), seen._columns)
        return cls(seen.family, prior).update(seen.statistics)

    @quietly
    def update(
        self,
        x: Data,
        *,
        counts: Data = None,
        trials: Data = None,
        exposure: Data = None,
        by: Data = None,
        discount: float = 1.0,
    ) -> Self:
        """The model after these rows as well.

        Parameters
        ----------
        x : rows, or Statistics
        counts : one for each row
            Numbers of repeats.
        trials, exposure : one number, or one for each row
            For Bernoulli and Binomial, and for Poisson: what each count is out of.
        by : one label for each row
            A parameter for each group, all with the same prior. A batch may bring new groups, and
            may lack old ones.
        discount : from 0 to 1
            What all earlier rows count for, in every group. The prior is not discounted.
        """
        discount = real_number(discount, "discount", least=0, most=1)
        old = self if discount == 1 else self._discounted(discount)
        options = {"counts": counts, "trials": trials, "exposure": exposure, "by": by}
        if is_partitioned(x):
            return on_partitions().update(old, x, options)
        if (batch := read_batch(self.family, x, options, self._wanted)) is None:
            return old
        batch = self._pair.adopt(self.prior, batch)
        if old.statistics is None:
            return self._with(batch)
        total, forgotten = old.statistics + batch, old._forgotten
        if np.ndim(forgotten) and len(forgotten) < len(total.groups):  # type: ignore[arg-type]
            forgotten = np.append(forgotten, 0.0)[locate(total.groups, old.groups)]  # type: ignore[arg-type]
        return self._with(total, forgotten)

    def _discounted(self, discount: float) -> Self:
        if self.statistics is None:
            return self
        faded = self.statistics._with(moments=self.statistics.moments.scaled(discount))
        if improper_group(self._prior) is not None:
            return self._with(faded)
        return self._with(faded, self.log_evidence - self._with(faded).log_evidence)

    def __getitem__(self, label: object) -> Self:
        if self.statistics is None or self.groups is None:
            raise TypeError("This model has no groups. Pass by= to update to get some.")
        position = position_of(label, self.groups)
        forgotten = np.broadcast_to(self._forgotten, len(self.groups))[position]
        return self._with(self.statistics._at(position), forgotten)

    def __iter__(self) -> Any:
        return iter([] if self.groups is None else self.groups.tolist())

    def __repr__(self) -> str:
        size = 0 if self.statistics is None else np.sum(self.statistics.size)
        groups = "" if self.groups is None else f", groups={len(self.groups)}"
        prior = "default" if self.prior is None else self.prior
        method = "" if self.method == "closed form" or self.prior else f", by {self.method}"
        return f"Conjugate({self.family}, prior={prior}, size={size:.7g}{groups}{method})"

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the prior against the posterior, for each parameter that `interval` names.

        Returns the Matplotlib Axes. With several parameters, its `child_axes` are the panels.
        """
        from densitas.plotting.beliefs import plot_beliefs

        return plot_beliefs(self, ax, **style)
