"""The gradient of a log density, from its values nearby."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density

# Two stencils of the fourth order: steps, and the weights of the differences from the centre.
_CENTRAL = np.array([[-2, -1, 1, 2], [1 / 12, -2 / 3, 2 / 3, -1 / 12]])
_FORWARD = np.array([[1, 2, 3, 4], [4, -3, 4 / 3, -1 / 4]])
_VALUES_PER_CALL = 2**22


def gradient(density: Density, queries: Floats) -> Floats:
    rows = max(_VALUES_PER_CALL // (4 * density.dimension**2), 1)
    parts = [_differentiate(density, queries[i : i + rows]) for i in range(0, len(queries), rows)]
    return np.concatenate(parts)


@np.errstate(invalid="ignore")
def _differentiate(density: Density, queries: Floats) -> Floats:
    low, high = np.where(density._periodic(), [[-np.inf], [np.inf]], density._support().T)
    room = np.minimum(queries - low, high - queries)
    rtol = min(density.rtol, 1e-9)
    # An end of the support may be a pole, so steps shrink toward it. On it, they go one way.
    usual = density._resolution() / 128
    steps = np.where(room > 0, np.minimum(usual, room / 128), usual)
    slopes = _apply(density, queries, steps, room == 0, queries == high, rtol)
    # So near an end that the noise swamps a short step, and yet no pole shows: a long one serves.
    size = np.abs(density._logpdf_within(queries, rtol))[:, None] if (steps < usual).any() else 0
    noisy = (steps < usual) & (np.abs(slopes) * steps < 1e6 * (rtol + 1e-15 * (1 + size)))
    if (again := noisy.any(axis=1)).any():
        longer, backward = np.where(noisy, usual, steps), high - queries < queries - low
        one_way = noisy | (room == 0)
        slopes[again] = _apply(
            density, queries[again], longer[again], one_way[again], backward[again], rtol
        )
    return slopes


def _apply(
    density: Density,
    queries: Floats,
    steps: Floats,
    one_way: np.ndarray,
    backward: np.ndarray,
    rtol: float,
) -> Floats:
    count, dimension = queries.shape
    # A power of two that is a multiple of the query's last digit is added exactly.
    steps = 2.0 ** np.floor(np.log2(np.maximum(steps, 2 * np.abs(np.spacing(queries)))))
    steps[one_way & backward] *= -1
    stencils = np.where(one_way[..., None, None], _FORWARD, _CENTRAL)
    shifts = (stencils[:, :, 0] * steps[..., None])[..., None] * np.eye(dimension)[:, None]
    points = np.concatenate([queries, (queries[:, None, None] + shifts).reshape(-1, dimension)])
    logs = density._logpdf_within(points, rtol)
    rises = logs[count:].reshape(count, dimension, 4) - logs[:count, None, None]
    return (rises * stencils[:, :, 1]).sum(axis=2) / steps
