"""Working memory for vector loops."""

import numpy as np
from numba.extending import register_jitable

from densitas._compute.arrays import Floats

_LINE_VALUES = 8


@register_jitable
def aligned_empty(size: int) -> Floats:
    """float64 memory that starts on a cache line: a load across two lines costs two."""
    memory = np.empty(size + _LINE_VALUES)
    skipped = -np.int64(memory.ctypes.data // 8) % _LINE_VALUES
    return memory[skipped : skipped + size]
