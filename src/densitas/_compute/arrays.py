"""Names for the array types that appear in annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Booleans: TypeAlias = NDArray[np.bool_]
# A list, an array of any real dtype, or a pandas or Polars frame or series.
Data: TypeAlias = Any
# Whatever numpy.random.default_rng takes.
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
