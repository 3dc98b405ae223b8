"""What follows from a family, a prior and the statistics seen so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.bayes.pairs.pair import Pair
from densitas.bayes.pairs.table import pair_for
from densitas.bayes.priors import improper_group, require_proper
from densitas.core.checks import real_number
from densitas.core.rows import Columns
from densitas.core.saving import Savable
from densitas.families.categorical import Categorical
from densitas.families.dirichlet import Dirichlet
from densitas.families.distribution import quietly
from densitas.families.family import Family
from densitas.families.labels import Labels
from densitas.families.statistics import Statistics


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Belief(Savable):
    """The questions that a `Conjugate` answers. Its pair does the algebra."""

    family: Family
    prior: Any
    statistics: Statistics | None
    _forgotten: Any  # the log evidence that discounting has taken out of the statistics

    @property
    def groups(self) -> Labels | None:
        return None if self.statistics is None else self.statistics.groups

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
        if columns := self._columns:
            posterior = self._pair.named(posterior, columns)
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
        """Those of the rows so far, or else those that the family or the prior names."""
        seen = None if self.statistics is None else self.statistics.columns
        of_prior = None if self.prior is None else self._pair.columns(self.prior)
        return seen or self.family.columns or of_prior

    @property
    def _wanted(self) -> Columns:
        """The columns to take from a table. One that a Dirichlet lacks is an error, not ignored."""
        is_first = self.statistics is None or self.statistics.columns is None
        return None if is_first and isinstance(self.prior, Dirichlet) else self._columns
