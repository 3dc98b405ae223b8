"""Empty arrays for what a compiled loop is not given. None would need a signature of its own."""

import numpy as np

NO_FLOATS = np.empty(0)
NO_INTEGERS = np.empty(0, np.int64)
