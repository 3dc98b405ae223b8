"""What a pair must say. `Conjugate` derives the rest."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from densitas.core.rows import Columns
from densitas.families.distribution import Distribution
from densitas.families.family import Family
from densitas.families.moments import Moments
from densitas.families.statistics import Statistics


class Pair(ABC):
    """The algebra of one family with its conjugate priors. It holds no prior and no data.

    Densities made here are unchecked, and may be improper; they are batches if there are groups.
    """

    priors: ClassVar[tuple[type[Distribution], ...]]
    option: ClassVar[str] = ""  # the one that `predictive` takes

    def __init__(self, family: Family) -> None:
        self.family = family
        # Without its n, a binomial or multinomial describes one trial.
        self.blank: Any = (
            family._blank._labelled(n=np.float64(1)) if family._missing else family._blank
        )

    @abstractmethod
    def default(self, moments: Moments | None) -> Any:
        """The prior when none is given, or None if it takes data to know its dimension."""

    @abstractmethod
    def update(self, prior: Any, moments: Moments) -> Any: ...

    @abstractmethod
    def log_evidence(self, prior: Any, posterior: Any, moments: Moments) -> Any: ...

    @abstractmethod
    def predictive(self, posterior: Any, size: Any) -> Any:
        """For one new row. `size` is the value of the pair's option, or None."""

    @abstractmethod
    def mode(self, posterior: Any) -> dict[str, Any]:
        """The family's parameters at the posterior's mode."""

    @abstractmethod
    def intervals(self, posterior: Any, level: float) -> dict[str, tuple[Any, Any]]: ...

    @abstractmethod
    def from_general(self, member: Any, nu: Any) -> Any:
        """The prior whose χ is the member's E[u(x)]."""

    @abstractmethod
    def to_general(self, posterior: Any) -> tuple[dict[str, Any], Any]:
        """The inverse: that member's parameters, and ν. ν is NaN outside the general form."""

    def method(self, prior: Any) -> str:
        return "closed form"

    def check_prior(self, prior: Any) -> None:
        if prior.batch_shape:
            raise ValueError(f"The prior must be one density, not a batch of {prior.batch_shape}.")
        known = [np.shape(value)[-1] for value in self.family.known.values() if np.ndim(value)]
        if known and self.width(prior) not in (None, known[0]):
            raise ValueError(f"The prior is for {self.width(prior)} columns, unlike {self.family}.")

    def width(self, prior: Any) -> int | None:
        """The number of columns that the prior is for, if a row is a vector."""
        return prior._event_shape[0] if prior._event_shape else None

    def columns(self, prior: Any) -> Columns:
        """Their names, if the prior has any."""
        return prior.columns if self.blank._space.rank == 1 else None

    def named(self, posterior: Any, columns: Columns) -> Any:
        """With the names that `columns` will find in it, when it serves as a prior."""
        is_by_column = self.blank._space.rank == 1 and self.blank._sums_columns
        return posterior._labelled(columns=columns) if is_by_column else posterior

    def adopt(self, prior: Any, statistics: Statistics) -> Statistics:
        """A batch's statistics, checked against the prior and put in its terms."""
        if prior is not None and self.blank._space.rank:
            width, found = self.width(prior), np.shape(statistics.moments.shift)[-1]
            if width not in (None, found):
                raise ValueError(
                    f"The prior is for rows of {width} values, but these have {found}. Pass a "
                    "single row as [row]."
                )
        return statistics


def occam(prior: Any, posterior: Any, at: Any) -> Any:
    """ln prior − ln posterior at any point. Add the log likelihood there to get the log evidence.

    Near the posterior's centre all three are small, unlike the normalisers of the textbook ratio.
    """
    return prior._log_density(at) - posterior._log_density(at)


def where_equal(nu: Any, first: Any, second: Any) -> Any:
    """ν where the two agree, else NaN."""
    return np.where(np.isclose(first, second, rtol=1e-12, atol=0), nu, np.nan)
