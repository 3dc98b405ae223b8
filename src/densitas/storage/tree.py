"""Values and models as a JSON tree beside a set of arrays, and back."""

import math
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas.storage.archive import PLAIN_KINDS
from densitas.storage.codecs import codec_for, codec_named
from densitas.storage.record import Record, UnavailableError, UsersClass, unknown


class Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self.families: dict[str, type] = {}

    def write(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if isinstance(value, np.str_) or (isinstance(value, Enum) and isinstance(value, int | str)):
            return value.item() if isinstance(value, np.str_) else value.value
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {"type": "float", "text": str(value)}
        if type(value) is list:
            return [self.write(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_KINDS:
            name = f"{len(self.arrays)}.npy"
            self.arrays[name] = np.asarray(value)
            return {"type": "array", "member": name}
        if isinstance(value, UsersClass):
            name = value.kind.__name__
            if self.families.setdefault(name, value.kind) is not value.kind:
                raise ValueError(f"Two of this model's families are called {name}. Rename one.")
            return {"type": "user-family", "name": name}
        codec = codec_for(value)
        fields = {name: self.write(field) for name, field in codec.write(value).items()}
        return {"type": codec.tag, **fields}


class Reader:
    def __init__(self, array: Callable[[str], NDArray[Any]], families: Iterable[type]) -> None:
        self.array = array
        self._families = {family.__name__: family for family in families}

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        tag = node["type"]
        if tag == "float":
            return float(node["text"])
        if tag == "array":
            return self.array(node["member"])
        if tag == "user-family":
            return self._family(node["name"])
        codec = codec_named(tag)
        record = Record(tag, {key: self.read(item) for key, item in node.items() if key != "type"})
        value = codec.read(record)
        if (
            unread := record.unread()
        ):  # Ignoring a field would load some other model than was saved.
            raise unknown(f"the field {min(unread)!r:.60} in {tag}")
        return value

    def _family(self, name: str) -> type:
        if name not in self._families:
            raise UnavailableError(
                f"uses your own family {name!r:.60}, whose code it does not hold. "
                "In Python, pass the class: ds.load(path, families=[...])."
            )
        return self._families[name]
