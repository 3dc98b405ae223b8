"""Containers, and the standard library's and NumPy's values that serve as labels or settings."""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from densitas.storage.archive import PLAIN_KINDS
from densitas.storage.record import Codec, Record, exactly

_BIT_GENERATORS = {
    "MT19937": np.random.MT19937,
    "PCG64": np.random.PCG64,
    "PCG64DXSM": np.random.PCG64DXSM,
    "SFC64": np.random.SFC64,
}


def _as_text(tag: str, kind: type, show: Callable[[Any], str], parse: Callable[..., Any]) -> Codec:
    return Codec(
        tag,
        exactly(kind),
        lambda value: {"text": show(value)},
        lambda record: parse(record.value("text", str)),
    )


def _as_items(tag: str, kinds: Any, build: Callable[[list[Any]], Any]) -> Codec:
    return Codec(
        tag,
        lambda value: isinstance(value, kinds),
        lambda value: {"items": list(value)},
        lambda record: build(record.value("items", list)),
    )


def _as_integers(tag: str, kind: type, *names: str) -> Codec:
    return Codec(
        tag,
        exactly(kind),
        lambda value: {name: getattr(value, name) for name in names},
        lambda record: kind(*(record.value(name, int) for name in names)),
    )


def _read_objects(record: Record) -> Any:
    shape, items = record.each("shape", int), record.value("items", list)
    record.require(math.prod(shape) == len(items), "items", "fill the shape")
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def zone_name(moment: dt.datetime) -> str | None:
    return getattr(moment.tzinfo, "key", None)


def _read_datetime(record: Record) -> dt.datetime:
    moment = dt.datetime.fromisoformat(record.value("text", str))
    zone = record.value("zone", str, optional=True)
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))


def _write_generator(generator: Any) -> dict[str, Any]:
    is_legacy = isinstance(generator, np.random.RandomState)
    state = generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state
    return {"legacy": is_legacy, "state": state}


def _read_generator(record: Record) -> Any:
    state = record.value("state", dict)
    # NumPy indexes the Mersenne Twister's key by this without checking it.
    record.require(0 <= state["state"].get("pos", 0) <= 624, "state", "point inside its key")
    bits = _BIT_GENERATORS[state["bit_generator"]](0)
    if not record.value("legacy", bool):
        bits.state = state
        return np.random.Generator(bits)
    generator = np.random.RandomState(bits)
    generator.set_state(state)
    return generator


CODECS = [
    _as_items("tuple", tuple, tuple),
    _as_items("set", set | frozenset, frozenset),
    Codec(
        "dict",
        lambda value: isinstance(value, Mapping),
        lambda value: {"items": [[key, item] for key, item in value.items()]},
        lambda record: dict(record.each("items", list)),
    ),
    _as_integers("range", range, "start", "stop", "step"),
    Codec(
        "objects",
        lambda value: isinstance(value, np.ndarray) and value.dtype.kind in "OT",
        lambda value: {"shape": list(value.shape), "items": value.ravel().tolist()},
        _read_objects,
    ),
    Codec(
        "scalar",
        lambda value: isinstance(value, np.generic) and value.dtype.kind in PLAIN_KINDS,
        lambda value: {"value": np.asarray(value)},
        lambda record: record.array("value", (), PLAIN_KINDS)[()],
    ),
    _as_text("bytes", bytes, bytes.hex, bytes.fromhex),
    _as_text("decimal", Decimal, str, Decimal),
    _as_integers("fraction", Fraction, "numerator", "denominator"),
    _as_text("uuid", UUID, str, UUID),
    _as_text("date", dt.date, dt.date.isoformat, dt.date.fromisoformat),
    _as_text("time", dt.time, dt.time.isoformat, dt.time.fromisoformat),
    Codec(
        "datetime",
        exactly(dt.datetime),
        lambda value: {"text": value.isoformat(), "zone": zone_name(value)},
        _read_datetime,
    ),
    _as_integers("timedelta", dt.timedelta, "days", "seconds", "microseconds"),
    Codec(
        "random-generator",
        exactly(np.random.Generator, np.random.RandomState),
        _write_generator,
        _read_generator,
    ),
]
