"""What a family says about rows, as opposed to what one member says of itself."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas.core.rows import Columns, read_numbers
from densitas.families.distribution import Distribution
from densitas.families.moments import DIVERGENCES, Block, Moments
from densitas.families.reduction import NONE, reduce_columns


class FamilyRules(Distribution):
    """`Family` calls these on a blank member, which has only the known parameters."""

    _needs: ClassVar[tuple[str, ...]] = ()  # the parameters that are not part of η
    _gap_kind: ClassVar[int] = NONE
    _length: ClassVar[int | None] = 1  # of η, if that is fixed
    _exposure_name: ClassVar[str] = ""
    _degenerate: ClassVar[str] = "there is only 1 sample, or all the rows are equal"
    _reads_numbers: ClassVar[bool] = True
    _sums_columns: ClassVar[bool] = True  # The moments of vectors have an entry for each column.
    _sized_by_rows: ClassVar[bool] = False  # Each row shows its own n, so statistics need none.

    @abstractmethod
    def _from_natural(self, eta: Floats) -> dict[str, Any]: ...

    @abstractmethod
    def _solve(self, moments: Moments) -> dict[str, Any]:
        """The parameters of greatest likelihood, outside their domains if there are none."""

    def _sufficient(self, x: Any) -> Floats:
        return self._coordinates(x)[..., None]

    def _log_base(self, x: Any) -> Any:
        return 0.0

    def _coordinates(self, x: Any) -> Any:
        """The t(x) whose moments are kept: a value for each row, or K × n of them."""
        return x.T if self._space.rank else x

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        """The mean of t and its Jensen gap, where u has this mean."""
        return expectation[..., 0], 0.0 * expectation[..., 0]

    def _divergence(self, value: Any, centre: Any, difference: Any) -> Any:
        return DIVERGENCES[self._gap_kind](value, centre, difference)

    def _moments(self, block: Block, evidence: bool) -> Moments:
        x, masses, _, codes, groups = block
        sums = reduce_columns(self._gap_kind, self._coordinates(x), masses, codes, groups)
        size = sums[0] if sums.ndim == 1 + (codes is not None) else sums[0].T[0]
        base = 0.0 * size
        if evidence:
            base = block.total(base) if np.ndim(base := self._log_base(x)) else base * size
        return Moments(size, sums[1], sums[2], sums[3], base)

    def _fit_rows(self, x: Floats) -> Self | None:
        """The fit to one block of checked rows of equal weight, if there is one."""
        moments = self._moments(Block(x), False)
        return self._member_if_valid(self._solve(moments), sample_size=moments.size)

    def _fit_weighted_rows(self, x: Floats, weights: Floats) -> Self | None:
        moments = self._moments(block := Block(x, weights), False)
        size = moments.size**2 / self._squared_weights(block, weights)
        return self._member_if_valid(self._solve(moments), sample_size=size)

    def _squared_weights(self, block: Block, weights: Any) -> Any:
        """What the squared size is divided by to give Kish's."""
        sizes = self._sizes(block)
        is_even = isinstance(sizes, float)
        return block.total(weights) * sizes if is_even else block.total(weights * sizes)

    def _sizes(self, block: Block) -> Any:
        """What each row adds to the size."""
        return 1.0

    def _allows(self, x: Any, exposure: Any) -> Any:
        """For each count: is it possible with this many trials, or this much exposure?"""
        raise NotImplementedError

    def _estimate(self, block: Block, size: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Every parameter, the usually known one too, and their standard errors."""
        raise TypeError(
            f"{self._name()} cannot estimate its {self._needs[0]}. "
            f"Use {self._name()}.given({self._needs[0]}=...), or pass trials=."
        )

    def _takes_length(self, length: int) -> bool:
        return length == self._length

    def _read_rows(self, data: Data, wanted: Columns) -> tuple[Any, Columns, Any]:
        """The rows, the names of their columns, and a categorical's labels."""
        rank = self._space.rank
        x, columns = read_numbers(data, "x", (wanted or self.columns) if rank else None)
        columns = columns or self.columns
        if not rank and x.shape[1:] in ((), (1,)):
            return x.reshape(-1), columns, None
        x = x[:, None] if rank == x.ndim == 1 else x
        known = [getattr(self, name) for name in self._needs if name in self.__dict__]
        sides = {*x.shape[1:], *(value.shape[-1] for value in known if np.ndim(value))}
        if x.ndim != rank + 1 or len(sides) > 1:
            row = ("one number", "a vector", "a square matrix")[rank]
            row += " as wide as the known parameter" * (x.ndim == rank + 1 and bool(known))
            raise ValueError(
                f"x must have {row} in each row for {self._name()}, not shape {x.shape}."
            )
        return x, columns, None

    def _supports(self, data: Data) -> Any:
        try:
            return self._space.contains(self._read_rows(data, None)[0].astype(np.float64))
        except (TypeError, ValueError):
            return np.zeros(len(data), bool)

    def _member(self, **parameters: Any) -> Self:
        """The member with these parameters beside the known ones, unchecked."""
        known = {name: self.__dict__[name] for name in self._needs if name in self.__dict__}
        return self._unchecked(**known | parameters)

    def _member_if_valid(self, parameters: dict[str, Any], **attributes: Any) -> Self | None:
        member = object.__new__(type(self))
        state = member.__dict__
        state.update(self.__dict__)
        for name, value in parameters.items():
            if not isinstance(value, float):
                value = np.array(value, dtype=np.float64, order="C")[()]
            if not self._domains[name].contains_all(value):
                return None
            if not isinstance(value, float):
                value.flags.writeable = False
            state[name] = value
        state.update(attributes)
        return member
