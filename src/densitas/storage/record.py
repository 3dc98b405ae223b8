"""What a codec is, and the checks that stand between a file's fields and a constructor."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densitas.core.rows import Columns

# None stands for any length of at least 1.
Shape: TypeAlias = tuple[int | None, ...]


class UnavailableError(Exception):
    """The file may be sound, but cannot be opened here. The message follows the file's name."""


class Record:
    """One object's fields, already turned into values. Each is checked as it is taken."""

    def __init__(self, tag: str, fields: Mapping[str, Any]) -> None:
        self.tag, self._fields = tag, fields
        self._unread, self._parts = set(fields), list[Record]()

    def unread(self) -> set[str]:
        return self._unread.union(*(part.unread() for part in self._parts))

    def require(self, holds: Any, name: str, rule: str) -> None:
        if not holds:
            raise ValueError(f"the field {name!r} of {self.tag} must {rule}")

    def value(self, name: str, kind: Any = object, *, optional: bool = False) -> Any:
        self.require(name in self._fields, name, "be present")
        self._unread.discard(name)
        value = self._fields[name]
        is_right = isinstance(value, kind) or (optional and value is None)
        self.require(is_right, name, f"not be of type {type(value).__name__}")
        return value

    def choice(self, name: str, choices: Iterable[str]) -> str:
        if (value := self.value(name, str)) not in choices:
            raise unknown(f"the {name} {value!r:.60}")
        return value

    def number(self, name: str, least: float = -math.inf, *, positive: bool = False) -> float:
        value = self.value(name, int | float)
        self.require(math.isfinite(value) and value >= least, name, f"be finite and ≥ {least:g}")
        self.require(value > 0 or not positive, name, "be positive")
        return float(value)

    def count(self, name: str, least: int = 1) -> int:
        value = self.value(name, int)
        self.require(least <= value < 2**63, name, f"be a whole number of at least {least}")
        return value

    def array(self, name: str, shape: Shape | None, kinds: str, *, optional: bool = False) -> Any:
        """An array of one of NumPy's `kinds`. A shape of None is any shape."""
        if (value := self.value(name, np.ndarray | float, optional=optional)) is None:
            return None
        array = np.asarray(value)
        self.require(array.dtype.kind in kinds, name, f"not hold {array.dtype}")
        fits = shape is None or (
            array.ndim == len(shape)
            and all(n > 0 if m is None else n == m for n, m in zip(array.shape, shape, strict=True))
        )
        self.require(fits, name, f"have shape {shape}, not {array.shape}")
        return array

    def floats(
        self,
        name: str,
        shape: Shape | None,
        least: float = -math.inf,
        *,
        positive: bool = False,
        optional: bool = False,
        order: Any = "C",
    ) -> Any:
        """Finite float64 numbers."""
        if (array := self.array(name, shape, "f", optional=optional)) is None:
            return None
        array = np.asarray(array, np.float64, order=order)
        low, high = array.min(initial=math.inf), array.max(initial=-math.inf)
        self.require(low > -math.inf and high < math.inf, name, "be finite")
        self.require(low >= least, name, f"be at least {least:g}")
        self.require(low > 0 or not positive, name, "be positive")
        return array

    def positions(self, name: str, shape: Shape, stop: int) -> Any:
        """Integers from 0 to `stop` − 1."""
        array = self.array(name, shape, "i").astype(np.int64, order="C")
        self.require(((array >= 0) & (array < stop)).all(), name, f"lie from 0 to {stop - 1}")
        return array

    def labels(self, name: str, length: int | None = None, *, optional: bool = False) -> Any:
        """A flat array of distinct labels of any type."""
        labels = self.array(name, (length,), "biufUSMmOT", optional=optional)
        is_distinct = labels is None or len(set(labels.tolist())) == len(labels)
        self.require(is_distinct, name, "list each label once")
        return labels

    def columns(self, dimension: int | None) -> Columns:
        if (names := self.value("columns", list, optional=True)) is None:
            return None
        fits = dimension in (None, len(names)) and all(isinstance(name, str) for name in names)
        self.require(fits, "columns", "have one name for each column")
        return tuple(names)

    def each(self, name: str, kind: Any, length: int | None = None) -> list[Any]:
        items = self.value(name, list)
        fits = all(isinstance(item, kind) for item in items)
        self.require(fits, name, "have items of the right type")
        self.require(length in (None, len(items)), name, f"have {length} items")
        return items

    def part(self, name: str, *, optional: bool = False) -> Any:
        """A field that is a dict of further fields, as a Record."""
        fields = self.value(name, dict, optional=optional)
        return None if fields is None else self._adopt(name, fields)

    def parts(self, name: str, length: int | None = None) -> list["Record"]:
        return [self._adopt(name, fields) for fields in self.each(name, dict, length)]

    def _adopt(self, name: str, fields: Mapping[str, Any]) -> "Record":
        self._parts.append(Record(f"{self.tag}.{name}", fields))
        return self._parts[-1]


class Codec(NamedTuple):
    """One tag of the format: which objects get it, their fields, and how they are rebuilt."""

    tag: str
    takes: Callable[[Any], bool]
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Record], Any]


class UsersClass(NamedTuple):
    """Written as the class's name, and read as the class of that name that `load` was given."""

    kind: type


def exactly(*kinds: type) -> Callable[[Any], bool]:
    """A subclass may behave in ways that its base's fields do not capture."""
    return lambda value: type(value) in kinds


def listed(columns: Columns) -> list[str] | None:
    return None if columns is None else list(columns)


def unknown(what: str) -> UnavailableError:
    return UnavailableError(f"has {what}, which this release does not know. Upgrade densitas.")
