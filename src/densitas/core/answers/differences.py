"""The gradient of a log density, from its values nearby."""

import numpy as np

from densitas._compute.arrays import Booleans, Floats
from densitas.core.checks import check_size
from densitas.core.density import Density

# Steps from the query, then the weights of the rises there: in the slope, to the fourth order,
# and in the fourth difference, which shows a kink or a jump.
_CENTRAL = np.array([[-2, -1, 1, 2], [1 / 12, -2 / 3, 2 / 3, -1 / 12], [1, -4, -4, 1]])
_FORWARD = np.array([[1, 2, 3, 4], [4, -3, 4 / 3, -1 / 4], [-4, 6, -4, 1]])
_VALUES_PER_CALL = 2**22
# Reached at 4,096 columns.
_MOST_VALUES = 2**26
_RTOL = 1e-9
# As shares of the resolution.
_STEP, _STEP_BESIDE_KINKS = 2.0**-7, 2.0**-24


def gradient(density: Density, queries: Floats) -> Floats:
    values = 4 * density.dimension**2
    check_size(values, "The steps around one point", "Take a marginal.", limit=_MOST_VALUES)
    rows = max(_VALUES_PER_CALL // values, 1)
    parts = [_differentiate(density, queries[i : i + rows]) for i in range(0, len(queries), rows)]
    return np.concatenate(parts)


@np.errstate(invalid="ignore")
def _differentiate(density: Density, queries: Floats) -> Floats:
    low, high = np.where(density._periodic(), [[-np.inf], [np.inf]], density._support().T)
    room, (start, stop) = np.minimum(queries - low, high - queries), density._extent().T
    # Far down a tail, a short step would be lost in the rounding of the log.
    beyond = np.maximum(start - queries, queries - stop) * ~density._periodic()
    lengths = np.maximum(density._resolution(), _STEP**2 * beyond)
    # Near an end of the support, steps go away from it.
    ways = np.where(high - queries < queries - low, -1, 1) * (room < 2 * _STEP * lengths)
    steps = _STEP * lengths
    slopes, rough = _apply(density, queries, steps, ways, min(density.rtol, _RTOL))
    if (again := rough.any(axis=1)).any():
        # The end may be a pole, which only steps far shorter than the way to it can follow.
        short = np.minimum(_STEP_BESIDE_KINKS * lengths, np.where(room > 0, room / 256, np.inf))
        steps = np.where(rough, short, steps)
        slopes[again] = _apply(density, queries[again], steps[again], ways[again], 0.0)[0]
    return slopes


def _apply(
    density: Density, queries: Floats, steps: Floats, ways: np.ndarray, rtol: float
) -> tuple[Floats, Booleans]:
    """The slopes, and where the log density is too rough for these steps. Way 0 is both ways."""
    count, dimension = queries.shape
    # A power of two that is a multiple of the query's last digit is added exactly.
    steps = 2.0 ** np.floor(np.log2(np.maximum(steps, 2 * np.abs(np.spacing(queries)))))
    steps[ways < 0] *= -1
    one_way = (ways != 0)[..., None]
    shifts = np.where(one_way, _FORWARD[0], _CENTRAL[0]) * steps[..., None]
    points = queries[:, None, None] + shifts[..., None] * np.eye(dimension)[:, None]
    logs = density._logpdf_within(np.concatenate([queries, points.reshape(-1, dimension)]), rtol)
    rises = logs[count:].reshape(count, dimension, 4) - logs[:count, None, None]
    sums = np.where(one_way, rises @ _FORWARD[1:].T, rises @ _CENTRAL[1:].T)
    noise = 100 * _RTOL + 1e-14 * np.abs(logs[:count, None])
    return sums[..., 0] / steps, ~(np.abs(sums[..., 1]) < noise)
