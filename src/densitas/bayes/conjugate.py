"""A family, a prior and the statistics seen so far, as one immutable value."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.bayes.batches import read_batch
from densitas.bayes.empirical import best_prior
from densitas.bayes.pairs.pair import Pair
from densitas.bayes.pairs.table import pair_for
from densitas.bayes.priors import improper_group, read_prior, require_proper
from densitas.core.checks import real_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import Columns
from densitas.core.saving import Savable
from densitas.families.categorical import Categorical
from densitas.families.distribution import quietly
from densitas.families.family import Family, as_family
from densitas.families.labels import Labels, locate, position_of
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.statistics import Statistics


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Conjugate(Savable):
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

    family: Family
    prior: Any
    statistics: Statistics | None
    _forgotten: Any  # the log evidence that discounting has taken out of the statistics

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
        return cls(seen.family, best_prior(seen._pair, seen.statistics)).update(seen.statistics)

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
        wanted = self._columns
        if (batch := read_batch(self.family, x, options, wanted)) is None:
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

    @property
    def groups(self) -> Labels | None:
        return None if self.statistics is None else self.statistics.groups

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

    @cached_property
    def _pair(self) -> Pair:
        return pair_for(self.family)

    @cached_property
    def _prior(self) -> Any:
        moments = None if self.statistics is None else self.statistics.moments
        return self._pair.default(moments) if self.prior is None else self.prior

    @property
    def method(self) -> str:
        """How the posterior is normalised: "closed form", "quadrature" or "laplace"."""
        return self._pair.method(self._prior)

    @cached_property
    @quietly
    def posterior(self) -> Any:
        """The density of the parameters, in the prior's own form."""
        seen, posterior = self.statistics, self._prior
        if seen is not None:
            posterior = self._pair.update(posterior, seen.moments)
        posterior = require_proper(posterior, self.family, self.groups)
        labels = self.family.known.get("labels") if seen is None else seen.labels
        labels = getattr(self.prior, "labels", None) if labels is None else labels
        return posterior if labels is None else posterior._labelled(labels=labels)

    @cached_property
    @quietly
    def log_evidence(self) -> Any:
        """ln p(all the rows), in the order given. With discounts, Σ ln p(batch | those before)."""
        if improper_group(self._prior) is not None:
            raise ValueError(
                f"The default prior of {self.family} is improper, so there is no evidence. Pass "
                "prior=, or chi= and nu=, in the units of your data."
            )
        if self.statistics is None:
            return np.float64(0)
        kept = self._pair.log_evidence(self._prior, self.posterior, self.statistics.moments)
        return self._forgotten + kept

    @quietly
    def predictive(self, *, trials: Data = None, exposure: Data = None, unseen: Data = None) -> Any:
        """The density of one new row, averaged over the posterior.

        Parameters
        ----------
        trials, exposure
            Those of the new row, for the families that have them.
        unseen : number
            For a Categorical, a pseudo-count that all the labels not yet seen share.
        """
        options = {"trials": trials, "exposure": exposure, "unseen": unseen}
        size = options.pop(self._pair.option, None)
        for name, value in options.items():
            if value is not None:
                raise TypeError(f"The predictive of {self.family} takes no {name}.")
        return self._pair.predictive(self.posterior, size)._labelled(**self._names())

    @quietly
    def map(self) -> Any:
        """The family's member at the posterior's mode, taken in the prior's own parameters."""
        parameters = self._pair.mode(self.posterior)
        labels = self.posterior.labels if self.family.kind is Categorical else None
        blank = self._pair.blank if labels is None else self._pair.blank._labelled(labels=labels)
        if (member := blank._member_if_valid(parameters, **self._names())) is None:
            raise ValueError(
                f"The mode of {self.posterior} is on its edge, where {self.family} has no member. "
                "Add rows, or use the posterior's mean."
            )
        return member

    @quietly
    def interval(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """A credible interval with equal tails for each unknown parameter of the family."""
        return self._pair.intervals(self.posterior, real_number(level, "level", least=0, most=1))

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the prior against the posterior, for each parameter that `interval` names.

        Returns the Matplotlib Axes. With several parameters, its `child_axes` are the panels.
        """
        from densitas.plotting.beliefs import plot_beliefs

        return plot_beliefs(self, ax, **style)

    @property
    def chi(self) -> Floats:
        """The posterior's χ: the mean of u(x) over the imagined and the real rows."""
        return self._pair.blank._member(**self._general()[0]).expectation

    @property
    def nu(self) -> Any:
        """The posterior's ν: how many rows, imagined and real, it rests on."""
        return self._general()[1]

    @quietly
    def _general(self) -> tuple[dict[str, Any], Any]:
        parameters, nu = self._pair.to_general(self.posterior)
        if not np.all(nu > 0):
            raise ValueError(
                f"{self.posterior} is not of the form exp(ν (ηᵀχ − A(η))) with ν > 0, so it has "
                "no chi and nu. Read its own parameters, or start from chi= and nu=."
            )
        return parameters, np.asarray(nu)[()]

    def _names(self) -> dict[str, Any]:
        return {"groups": self.groups, "columns": self._columns}

    @property
    def _columns(self) -> Columns:
        """Those of the rows so far, or else those that a prior for their mean names."""
        seen = None if self.statistics is None else self.statistics.columns
        return seen or (self.prior.columns if isinstance(self.prior, MultivariateNormal) else None)
