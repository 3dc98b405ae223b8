"""p(x|η) = h(x) exp(ηᵀu(x) − A(η)), and all that follows from that form."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.checks import check_matrix
from densitas.families.distribution import Distribution, quietly
from densitas.families.family import Family
from densitas.families.naming import split_names
from densitas.families.rules import FamilyRules
from densitas.families.univariate import Univariate

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _OfFamily(Generic[Arguments, Result]):
    """A method of `Family`, offered by a family class, and by a member for its own family."""

    def __init__(
        self, method: Callable[Concatenate[Family, Arguments], Result], *, of_points: bool = False
    ) -> None:
        self.bind, self.of_points = method.__get__, of_points

    def __get__(self, member: Any, kind: Any) -> Callable[Arguments, Result]:
        family = kind._whole if member is None else member.family
        if self.of_points and member is not None and member.columns:
            family = Family(family.kind, family.known, member.columns)
        return self.bind(family)


class ExponentialFamily(FamilyRules):
    """The base of the exponential families. To write one of your own, see `CustomFamily`.

    A class stands for the family, and has the methods of `Family`. An instance is one member.

    Attributes
    ----------
    natural : array
        η, on the last axis.
    expectation : array
        E[u(x)] = ∇A(η), on the last axis.
    family : Family
    sample_size : float
        After `fit`: the rows, trials or exposure that it rests on.
    standard_errors : dict
        After `fit`: those of the estimated parameters, from the Fisher information.
    """

    sample_size: Any = None
    _estimated_errors: dict[str, Any] | None = None
    _variants: ClassVar[dict[str, type["ExponentialFamily"]]]  # by the parameter that is given
    _given: ClassVar[tuple[str, ...]] = ()
    _whole: ClassVar[Family]

    fit = _OfFamily(Family.fit)
    statistics = _OfFamily(Family.statistics)
    supports = _OfFamily(Family.supports)
    sufficient = _OfFamily(Family.sufficient, of_points=True)
    log_base = _OfFamily(Family.log_base, of_points=True)
    from_natural = _OfFamily(Family.from_natural)
    from_expectation = _OfFamily(Family.from_expectation)

    def __init_subclass__(cls, given: str = "") -> None:
        """`class Variant(Base, given="mu")` is what `Base.given(mu=...)` stands for."""
        if given:
            cls._given = cls._needs = (given,)
            cls._root()._variants[given] = cls
        else:
            cls._variants = {}
        if hasattr(cls, "_domains"):
            cls._whole = Family(cls, {})

    @classmethod
    def _root(cls) -> type["ExponentialFamily"]:
        return cls.__bases__[-1] if cls._given else cls

    @classmethod
    def _name(cls) -> str:
        return cls._root().__name__

    @classmethod
    def given(cls, **known: Data) -> Family:
        """The family in which one parameter is known.

        Examples
        --------
        >>> import densitas as ds
        >>> ds.Normal.given(sigma=2.0).fit([1, 2, 6])
        Normal(mu=3, sigma=2)
        """
        root = cls._root()
        kinds = dict.fromkeys(root._needs, root) | root._variants
        if len(known) != 1 or (name := next(iter(known))) not in kinds:
            choice = f"one of {', '.join(kinds)}" if kinds else "no parameter"
            raise TypeError(f"{root.__name__}.given takes {choice}, not {list(known)}.")
        domain, what = root._domains[name], f"{root.__name__}'s {name}"
        columns, value = split_names(known[name], domain.rank, what)
        if np.ndim(value := domain.read(value, what)) > domain.rank:
            raise ValueError(f"A known {name} must be one value, not a batch of {np.shape(value)}.")
        return Family(kinds[name], {name: value}, columns)

    @cached_property
    def family(self) -> Family:
        known = {name: getattr(self, name) for name in self._needs}
        is_by_column = any(self._domains[name].rank for name in self._given)
        return Family(type(self), known, self.columns if is_by_column else None)

    @property
    def natural(self) -> Floats:
        return self._over_batch(quietly(self._natural)(), 1).copy()

    @property
    def expectation(self) -> Floats:
        return self._over_batch(quietly(self._expectation)(), 1).copy()

    def log_partition(self) -> Any:
        """A(η)."""
        return self._over_batch(quietly(self._log_partition)()).copy()

    def fisher(self) -> Floats:
        """The Fisher information of one row about η: ∇²A(η) = Cov[u(x)]."""
        *batch, side = self.natural.shape
        check_matrix(side, "The Fisher information", count=int(np.prod(batch)))
        return self._over_batch(quietly(self._fisher)(), 2).copy()

    @quietly
    def kl(self, other: Distribution) -> Any:
        """KL(self ‖ other), in nats: in closed form within a family, else by quadrature in 1-D."""
        if not isinstance(other, Distribution):
            raise TypeError(f"kl takes a family's member or a predictive, not {other!r}.")
        own, named = self.columns or (), other.columns or ()
        is_shuffled = own != named and sorted(own) == sorted(named)
        if is_shuffled and self._sums_columns and self._shares_family(other):
            other = other._in_columns(own, "other")
        for name in "groups", *("labels", "columns") * (self.dimension > 1):
            mine, theirs = getattr(self, name, None), getattr(other, name, None)
            if mine is not None and theirs is not None and list(mine) != list(theirs):
                raise ValueError(f"kl needs densities with the same {name}, in the same order.")
        shape = np.broadcast_shapes(self.batch_shape, other.batch_shape)
        if self._shares_family(other):
            return np.maximum(self._kl(other), np.zeros(shape))
        if (
            isinstance(self, Univariate)
            and isinstance(other, Univariate)
            and self.discrete == other.discrete
            and not hasattr(other, "labels")
            and self._is_angle >= other._is_angle
        ):

            def log_ratio(x: Any) -> Any:
                return self._log_density(x) - other._log_density_anywhere(x)

            (low, high), (their_low, their_high) = self._space.ends, other._space.ends
            covered = (low >= their_low) & (high <= their_high)
            return np.where(covered, np.maximum(self._expect(log_ratio, len(shape)), 0), np.inf)[()]
        raise TypeError(f"kl needs densities of the same kind of point, not {self} and {other}.")

    def _shares_family(self, other: Any) -> bool:
        return (
            isinstance(other, ExponentialFamily)
            and (other._root(), other._event_shape) == (self._root(), self._event_shape)
            and all(
                np.all(getattr(self, key) == getattr(other, key)) for key in self._root()._needs
            )
        )

    @property
    def standard_errors(self) -> dict[str, Any]:
        if self.sample_size is None:
            raise self._unanswerable("give standard errors", "it was not fitted. Use fit")
        if self._estimated_errors is not None:
            return dict(self._estimated_errors)
        root, errors = np.sqrt(self.sample_size), {}
        for name, each in quietly(self._unit_errors)().items():
            if name not in self._needs:
                errors[name] = (np.transpose(each) / root).T
        return errors

    def _selected(self, index: Any) -> dict[str, Any]:
        chosen = super()._selected(index)
        if self.sample_size is not None:
            chosen["sample_size"] = self.sample_size[index]
        if self._estimated_errors is not None:
            chosen["_estimated_errors"] = {k: v[index] for k, v in self._estimated_errors.items()}
        return chosen

    @abstractmethod
    def _natural(self) -> Floats: ...

    @abstractmethod
    def _log_partition(self) -> Any: ...

    @abstractmethod
    def _expectation(self) -> Floats: ...

    @abstractmethod
    def _fisher(self) -> Floats: ...

    @abstractmethod
    def _unit_errors(self) -> dict[str, Any]:
        """The standard error of each parameter, times the root of the sample size."""

    def _log_density(self, x: Any) -> Any:
        return (
            self._log_base(x)
            + np.vecdot(self._natural(), self._sufficient(x))
            - self._log_partition()
        )

    def _own_mean_and_gap(self) -> tuple[Any, Any]:
        """Those of this member's rows. A narrow member's expectation has lost the gap's digits."""
        return self._mean_and_gap(self.expectation)

    def _kl(self, other: Any) -> Any:
        """The Bregman divergence of A."""
        rise = np.vecdot(other._natural() - self._natural(), self._expectation())
        return other._log_partition() - self._log_partition() - rise
