"""A user's own family, from u(x), ln h(x) and A(η) alone."""

import math
from abc import abstractmethod
from functools import cached_property
from itertools import islice, product
from typing import Any, ClassVar

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.families import matrices as mx
from densitas.families.derivatives import differentiate, match_gradient
from densitas.families.distribution import quietly
from densitas.families.domains import LARGEST, VECTOR, Domain, show
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.moments import Moments
from densitas.families.scanned import Scanned

_INCOMPLETE = "A CustomFamily must define the static methods u(x), log_h(x) and A(eta)."


class CustomFamily(Scanned, ExponentialFamily):
    """Subclass this, with static methods `u`, `log_h` and `A`, to define a family.

    It then has `fit`, `statistics`, `logpdf`, `kl`, `fisher`, the conversions and `ds.Conjugate`.
    A member is made from its natural parameters, `eta`. The derivatives of A are numerical, and
    so are `cdf`, `sample` and the moments, which need one column.

    Attributes
    ----------
    support : (low, high)
        The range of x, ends included. A point where u or ln h is not finite is outside too.
    discrete : bool
        True for whole numbers.
    dimension : int
        Above 1, `u` and `log_h` get an N × D array.
    start : vector
        Some valid η. It is needed only if none has entries from 0, ±½, ±1 and ±2.

    Examples
    --------
    >>> import numpy as np, densitas as ds
    >>> class HalfNormal(ds.CustomFamily):
    ...     support = (0, np.inf)
    ...     u = staticmethod(lambda x: [x**2])
    ...     log_h = staticmethod(lambda x: np.log(2 / np.sqrt(np.pi)))
    ...     A = staticmethod(lambda eta: -np.log(-eta[0]) / 2)
    >>> HalfNormal.fit([1, 7])
    HalfNormal(eta=[-0.02])
    """

    eta: Any
    support: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    start: ClassVar[Any] = None
    dimension = 1
    _domains: ClassVar = {"eta": VECTOR}
    _reads_numbers = _sums_columns = False
    _degenerate = (
        "the mean of u(x) lies on the edge of its range, as for 1 sample or equal rows, or too "
        "near it for numerical derivatives, as for rows with a large offset"
    )

    @staticmethod
    @abstractmethod
    def u(x: Any) -> Any:
        """The sufficient statistics: a list of K arrays, each with a value for every point."""
        raise TypeError(_INCOMPLETE)

    @staticmethod
    @abstractmethod
    def log_h(x: Any) -> Any:
        """ln h(x) for every point, or one number."""
        raise TypeError(_INCOMPLETE)

    @staticmethod
    @abstractmethod
    def A(eta: Any) -> Any:
        """The log partition, from the arrays eta[0], eta[1], …. NaN or inf where η is not valid."""
        raise TypeError(_INCOMPLETE)

    def __init__(self, eta: Data) -> None:
        super().__init__(eta=np.atleast_1d(eta))
        if not self._takes_length(self.eta.shape[-1]) or np.isinf(self._log_partition()).any():
            raise ValueError(f"{self._name()} has no member with eta = {show(self.eta)}.")

    @cached_property
    def _event_shape(self) -> tuple[int, ...]:
        return (self.dimension,) if self.dimension > 1 else ()

    @cached_property
    def _space(self) -> Domain:  # type: ignore[override]
        low, high = map(float, self.support)
        text = f"{'whole and ' * self.discrete}from {low:g} to {high:g}, with finite u and ln h,"
        ends = max(low, -LARGEST), min(high, LARGEST)
        return Domain(text, *ends, self.discrete, len(self._event_shape), self._is_regular)

    @quietly
    def _is_regular(self, x: Any) -> Any:
        return np.isfinite(self._coordinates(x)).all(axis=0) & np.isfinite(self._log_base(x))

    def _coordinates(self, x: Any) -> Any:
        values = np.array(self.u(x), dtype=np.float64)
        points = x.shape[: x.ndim - len(self._event_shape)]
        if values.shape != points and values.shape[1:] != points:
            raise ValueError(
                f"{self._name()}.u must return a list of arrays of shape {points}, one for each "
                f"statistic, but it returned shape {values.shape}."
            )
        return values[None] if values.shape == points else values

    def _sufficient(self, x: Any) -> Floats:
        return np.moveaxis(self._coordinates(x), 0, -1)

    def _log_base(self, x: Any) -> Any:
        return self.log_h(x)

    @quietly
    def _convex(self, eta: Floats) -> Floats:
        values = np.reshape(self.A(np.moveaxis(eta, -1, 0)), eta.shape[:-1])
        return np.where(np.isfinite(values), values, np.inf)

    @quietly
    def _takes_length(self, length: int) -> bool:
        return length == len(self._coordinates(np.ones((2, *self._event_shape))))

    def _natural(self) -> Floats:
        return self.eta

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        return {"eta": np.where(mx.lift(self._convex(eta)) < np.inf, eta, np.nan)}

    def _log_partition(self) -> Any:
        return self._convex(self.eta)

    @cached_property
    def _derivatives(self) -> tuple[Floats, ...]:
        count = self.eta.shape[-1]
        each = [differentiate(self._convex, eta) for eta in self.eta.reshape(-1, count)]
        gradients, hessians = map(np.array, zip(*each, strict=True))
        return gradients.reshape(self.eta.shape), hessians.reshape(*self.eta.shape, count)

    def _expectation(self) -> Floats:
        return self._derivatives[0]

    def _fisher(self) -> Floats:
        return self._derivatives[1]

    def _unit_errors(self) -> dict[str, Any]:
        return {"eta": np.sqrt(mx.diagonal(mx.inverse(self._fisher())))}

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        return expectation, np.zeros_like(expectation)

    def _solve(self, moments: Moments) -> dict[str, Any]:
        start = self._start(moments.shift.shape[-1])
        solve = np.vectorize(lambda m: match_gradient(self._convex, m, start), signature="(k)->(k)")
        return {"eta": solve(moments.mean)}

    def _start(self, count: int) -> Floats:
        guesses = islice(product([1.0, -1.0, 0.0, 0.5, -0.5, 2.0, -2.0], repeat=count), 7**5)
        trials = np.array(list(guesses) if self.start is None else [self.start], dtype=np.float64)
        trials = trials.reshape(-1, count)
        nearby = trials + 1e-3 * np.array([-1, 0, 1])[:, None, None] * (self.start is None)
        if not (valid := (self._convex(nearby) < np.inf).all(axis=0)).any():
            raise ValueError(f"{self._name()}.A is not finite at any η tried. Set start to one.")
        return trials[np.argmax(valid)]
