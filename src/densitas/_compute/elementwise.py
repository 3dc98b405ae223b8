"""Run a compiled loop over operands that broadcast, as a ufunc would, with one signature."""

from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.arrays import Floats


def elementwise(loop: Callable[[Floats, Floats], None], *operands: Any) -> Any:
    """Call `loop(table, out)`, where `table[i]` is operand i, broadcast and flattened."""
    if len(operands) == 1:
        table = np.array(operands[0], np.float64, order="C")
        out = np.empty(table.shape)
    else:
        out = np.empty(np.broadcast(*operands).shape)
        table = np.empty((len(operands), *out.shape))
        for position, operand in enumerate(operands):
            table[position] = operand
    loop(table.reshape(len(operands), out.size), out.ravel())
    return out[()]


def plain(values: Any, dtype: Any = np.float64) -> Any:
    """`values` as the one kind of array that compiled loops take: C-ordered and writeable."""
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.writeable else values.copy()
