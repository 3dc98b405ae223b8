"""A folded Gaussian at queries so far from the rows that their images are too many to list.

Given the other columns, each row's kernel is a Gaussian in the columns that wrap round, with a
centre moved along the regression. However far the query is, only the turns near that centre count.
"""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from densitas._compute.absent import NO_INTEGERS
from densitas._compute.arrays import Booleans, Floats, Integers
from densitas._compute.pool import parallel_map
from densitas.kernels.domain import MOST_IMAGES, REFLECT, too_many_images

if TYPE_CHECKING:
    from densitas.kernels.mixture import Mixture

_MOST_TURNS = 32
# Terms this many bandwidths out, or e^−50 of their row's nearest, are lost in rounding.
_REACH = 10.0


def spans_many_turns(mixture: "Mixture", logs: Floats) -> Booleans:
    """Whether the distance that gives these unfolded sums goes many times round some column."""
    wraps, cycles = _cycles(mixture)
    turns_per_bandwidth = (mixture.sums.widest / cycles).max(initial=0.0)
    return (math.sqrt(8) * np.sqrt(-logs) * turns_per_bandwidth > _MOST_TURNS) & ~wraps.all()


def sum_by_row(mixture: "Mixture", points: Floats, own: Integers | None) -> Floats:
    """ln S to full precision, at D × M points."""
    (wraps, cycles), sums = _cycles(mixture), mixture.sums
    correlation, scales = mixture.bandwidth.correlation_power(1.0), mixture.narrowest.scales
    whiten = np.linalg.inv(np.linalg.cholesky(correlation[np.ix_(~wraps, ~wraps)]))
    slopes = correlation[np.ix_(wraps, ~wraps)] @ whiten.T
    covariance = correlation[np.ix_(wraps, wraps)] - slopes @ slopes.T
    precision = np.linalg.inv(covariance)
    # No centre has its nearest turn farther than this, squared.
    nearest = cycles @ np.abs(precision) @ cycles / 4
    reaches = np.sqrt((nearest + (_REACH * sums.widest) ** 2) * covariance.diagonal())
    turns = [range(-n, n + 1) for n in np.floor(reaches / cycles + 0.5).astype(int)]
    mirrors = [
        [(1.0, 0.0)] + [(-1.0, 2 * (low if low > -math.inf else high))] * (kind == REFLECT)
        for kind, low, high in mixture.domain
    ]
    if (count := math.prod(map(len, [*turns, *mirrors]))) > MOST_IMAGES:
        raise too_many_images()
    shifts = np.array(list(itertools.product(*turns))) * cycles
    steepness = np.full(sums.rows, 0.5) if sums.factors is None else sums.sharpness / 2
    log_masses = 0.0 if sums.masses is None else np.log(sums.masses)
    negligible = _REACH**2 / 2 + math.log(count * sums.rows)

    def at_image(image: Floats, left_out: Integers) -> float:
        offsets = (image[:, None] - mixture.rows.coordinates) / scales[:, None]
        whitened = np.einsum("ab,bn->an", whiten, offsets[~wraps])
        ceilings = log_masses - np.einsum("an,an->n", whitened, whitened) * steepness
        ceilings[left_out] = -math.inf
        if (floor := (ceilings - nearest * steepness).max()) == -math.inf:
            return -math.inf
        kept = np.flatnonzero(ceilings >= floor - negligible)
        gaps = offsets[np.ix_(wraps, kept)].T - np.einsum("ab,bn->na", slopes, whitened[:, kept])
        gaps = np.mod(gaps + cycles / 2, cycles) - cycles / 2
        squares = (np.einsum("na,ab,nb->n", gaps + by, precision, gaps + by) for by in shifts)
        terms = (ceilings[kept] - square * steepness[kept] for square in squares)
        return float(np.logaddexp.reduce([np.logaddexp.reduce(some) for some in terms]))

    def at_query(query: int) -> float:
        left_out = NO_INTEGERS if own is None else own[[query]]
        maps = (np.array(each).T for each in itertools.product(*mirrors))
        with np.errstate(over="ignore"):
            logs = [at_image(signs * points[:, query] + by, left_out) for signs, by in maps]
        return float(np.logaddexp.reduce(logs))

    return np.array(parallel_map(at_query, range(points.shape[1])))


def _cycles(mixture: "Mixture") -> tuple[Booleans, Floats]:
    """The columns whose images repeat, and after how many of the narrowest bandwidths."""
    cycles = np.array([side.cycle if side.folds else math.inf for side in mixture.domain])
    wraps = np.isfinite(cycles)
    return wraps, (cycles / mixture.narrowest.scales)[wraps]
