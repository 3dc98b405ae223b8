"""pandas' values that serve as labels or settings. Only a file that has them needs pandas."""

from typing import Any

from densitas.storage.codecs.values import zone_name
from densitas.storage.record import Codec, Record, UnavailableError, exactly

try:
    import pandas as pd
except ImportError:
    raise UnavailableError("has labels or settings of pandas' types. Install pandas.") from None

_ANY_KIND = "biufUSMmO"


def _read_timestamp(record: Record) -> Any:
    moment, zone = pd.Timestamp(record.value("text", str)), record.value("zone", str, optional=True)
    if zone is None:
        return moment
    from zoneinfo import ZoneInfo

    return moment.tz_convert(ZoneInfo(zone))


CODECS = [
    Codec(
        "timestamp",
        exactly(pd.Timestamp),
        lambda value: {"text": value.isoformat(), "zone": zone_name(value)},
        _read_timestamp,
    ),
    Codec(
        "duration",
        exactly(pd.Timedelta),
        lambda value: {"value": value.to_timedelta64()},
        lambda record: pd.Timedelta(record.value("value")),
    ),
    Codec(
        "interval",
        exactly(pd.Interval),
        lambda value: {"left": value.left, "right": value.right, "closed": value.closed},
        lambda record: pd.Interval(*map(record.value, ("left", "right", "closed"))),
    ),
    Codec(
        "period",
        exactly(pd.Period),
        lambda value: {"ordinal": value.ordinal, "frequency": value.freqstr},
        lambda record: pd.Period(
            ordinal=record.value("ordinal", int), freq=record.value("frequency", str)
        ),
    ),
    Codec(
        "series",
        exactly(pd.Series),
        lambda value: {"values": value.to_numpy(), "index": value.index.to_numpy()},
        lambda record: pd.Series(
            record.array("values", None, _ANY_KIND), record.array("index", None, _ANY_KIND)
        ),
    ),
    Codec(
        "frame",
        exactly(pd.DataFrame),
        lambda value: {
            "values": value.to_numpy(),
            "index": value.index.to_numpy(),
            "columns": value.columns.to_numpy(),
        },
        lambda record: pd.DataFrame(
            *(record.array(name, None, _ANY_KIND) for name in ("values", "index", "columns"))
        ),
    ),
]
