"""A conditional that has no closed form: its joint density and the given values."""

from typing import Any

import numpy as np

from densitas.core.answers.slices import Slice
from densitas.core.density import Density
from densitas.storage.record import Codec, Record, exactly


def _write(density: Slice) -> dict[str, Any]:
    positions = np.array(density._positions, np.int64)
    return {"joint": density._joint, "positions": positions, "values": density._values}


def _read(record: Record) -> Slice:
    joint = record.value("joint", Density)
    positions = record.positions("positions", (None,), joint.dimension).tolist()
    is_part = len(set(positions)) == len(positions) < joint.dimension
    record.require(is_part, "positions", "be some of the columns, each once")
    return Slice(joint, positions, record.floats("values", (len(positions),)))


CODECS = [Codec("conditional", exactly(Slice), _write, _read)]
