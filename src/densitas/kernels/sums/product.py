"""A Gaussian folded in many columns, as a product over columns of sums over each one's images."""

import math
from collections.abc import Callable

import numpy as np

from densitas._compute.arrays import Floats, Integers
from densitas._compute.elementary import LN2, LOG2_E, exp2, log
from densitas._compute.jit import compiled
from densitas._compute.progress import map_queries
from densitas._compute.vectors import minimum, peek
from densitas.kernels.sums.summands import Summands

_TERMS_PER_TASK = 2**16
_BLOCK = 256


def product_sum(
    summands: Summands,
    images_of: Callable[[int, int], Floats],
    counts: Integers,
    queries: int,
    own: Integers | None,
) -> Floats:
    """ln S to full precision. `images_of(start, stop)[a, :counts[a]]` lists column a's images."""
    steepness = LOG2_E / 2 / summands.widths**2
    sharpness = np.ones(summands.rows) if summands.factors is None else summands.sharpness
    log_masses = 0.0 if summands.masses is None else np.log(summands.masses)

    def add_up(start: int, stop: int) -> Floats:
        images = images_of(start, stop)
        terms = _log_terms(summands.coordinates, sharpness, steepness, images, counts)
        terms += log_masses
        if own is not None:
            terms[np.arange(stop - start), own[start:stop]] = -math.inf
        top = np.maximum(terms.max(axis=1), -1e308)
        with np.errstate(divide="ignore"):
            return top + np.log(np.exp(terms - top[:, None]).sum(axis=1))

    return np.concatenate(map_queries(add_up, queries, _TERMS_PER_TASK // summands.rows + 1))


@compiled
def _log_terms(
    rows: Floats, sharpness: Floats, steepness: Floats, images: Floats, counts: Integers
) -> Floats:
    """Each column's nearest image gives the exponent, and the others a factor of at least 1."""
    terms = np.empty((images.shape[2], rows.shape[1]))
    costs, boosts, nearest, total = (
        np.empty(_BLOCK),
        np.empty(_BLOCK),
        np.empty(_BLOCK),
        np.empty(_BLOCK),
    )
    for start in range(0, rows.shape[1], _BLOCK):
        size = min(_BLOCK, rows.shape[1] - start)
        for query in range(len(terms)):
            for row in range(size):
                costs[row], boosts[row] = 0.0, 1.0
            for axis in range(len(rows)):
                first, slope = axis * rows.shape[1] + start, steepness[axis]
                for row in range(size):
                    nearest[row], total[row] = math.inf, 0.0 if counts[axis] > 1 else 1.0
                for image in range(counts[axis]):
                    place = images[axis, image, query]
                    for row in range(size):
                        offset = peek(rows, first + row) - place
                        nearest[row] = minimum(offset * offset, nearest[row])
                for image in range(counts[axis] if counts[axis] > 1 else 0):
                    place = images[axis, image, query]
                    for row in range(size):
                        offset = peek(rows, first + row) - place
                        excess = minimum(nearest[row] - offset * offset, 0.0)
                        total[row] += exp2(excess * slope * peek(sharpness, start + row))
                for row in range(size):
                    costs[row] += nearest[row] * slope
                    boosts[row] *= total[row]
            for row in range(size):
                cost = costs[row] * peek(sharpness, start + row)
                terms[query, np.uint64(start + row)] = log(boosts[row]) - cost * LN2
    return terms
