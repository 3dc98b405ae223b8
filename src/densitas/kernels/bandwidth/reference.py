"""Rules of thumb that are best for normal data."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.sorting import sort
from densitas.core.checks import check_size
from densitas.core.sample import Sample
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.matrices import standardise, thicken

_VALUES_IN_CACHE = 2**16
_ROWS_FOR_QUARTILES = 2**18
_MOST_COLUMNS = 4096
_NOISE = 1e-4


def scott(sample: Sample) -> Choice:
    """The data's covariance times n^(−2/(D+4)), as in SciPy."""
    deviations, scatter = spread(sample)
    factor = sample.size ** (-1 / (sample.dimension + 4))
    if sample.dimension == 1:
        return Choice(deviations * factor, None, "Scott's rule")
    return Choice(deviations * factor, thicken(standardise(scatter)[1]), "Scott's rule")


def silverman(sample: Sample) -> Choice:
    """R's bw.nrd0 for one column, and SciPy's "silverman" for more."""
    if sample.dimension == 1:
        deviation = float(spread(sample)[0][0])
        between = _quartile_range(thin(sample, _ROWS_FOR_QUARTILES))
        width = 0.9 * (min(deviation, between / 1.34) or deviation) * sample.size**-0.2
        return Choice(np.array([width]), None, "Silverman's rule")
    scales, correlation, _ = scott(sample)
    factor = (4 / (sample.dimension + 2)) ** (1 / (sample.dimension + 4))
    return Choice(scales * factor, correlation, "Silverman's rule")


def _quartile_range(sample: Sample) -> float:
    """Between R's default quartiles. A range that may be mere noise is left to the tally."""
    if sample.masses is None:
        sort(ordered := sample.coordinates[0].copy(), np.empty(sample.rows))
        # The quartiles lie equally far from the two ends.
        at, part = divmod((sample.rows - 1) / 4, 1)
        outer, inner = (float(ordered[-1 - row] - ordered[row]) for row in (int(at), int(at) + 1))
        edge = sample.rows // 100
        if inner > _NOISE * float(ordered[-1 - edge] - ordered[edge]):
            return outer + part * (inner - outer)
    return tally(sample).quartile_range(sample.size)


def spread(sample: Sample) -> tuple[Floats, Floats]:
    """Each column's unbiased standard deviation, and the covariance in some unit for each."""
    advice = 'Use bandwidth="auto".'
    check_size(sample.dimension**2, "The covariance", advice, limit=_MOST_COLUMNS**2)
    ranges = sample.high - sample.low
    per_range = 1 / ranges[:, None]
    # Offsets from the heaviest row lose nothing, however much it outweighs the others.
    heaviest = 0 if sample.masses is None else int(sample.masses.argmax())
    origin = sample.coordinates[:, heaviest, None]
    step = max(_VALUES_IN_CACHE // sample.dimension, 1024)

    def moments(start: int) -> tuple[float, Floats, Floats]:
        block = sample.coordinates[:, start : start + step] - origin
        block *= per_range
        masses = None if sample.masses is None else sample.masses[start : start + step]
        mass = block.shape[1] if masses is None else masses.sum()
        centre = (block if masses is None else block * masses).sum(axis=1) / mass
        block -= centre[:, None]
        if masses is not None:
            block *= np.sqrt(masses)
        # BLAS would split one long dot product among its threads, and round differently.
        squares = block @ block.T if len(block) > 1 else np.einsum("an,bn->ab", block, block)
        return mass, centre, squares

    total, mean, scatter = moments(0)
    for mass, centre, squares in map(moments, range(step, sample.rows, step)):
        shift = centre - mean
        scatter += squares + np.outer(shift, shift) * (total * mass / (total + mass))
        total += mass
        mean += shift * (mass / total)
    return ranges * np.sqrt(scatter.diagonal() / _freedom(sample, heaviest)), scatter


def _freedom(sample: Sample, heaviest: int) -> float:
    """The total mass times 1 − 1/size, summed so that it survives a size of 1 + 1e-17."""
    if sample.masses is None or sample.size > 2:
        total = sample.rows if sample.masses is None else sample.masses.sum()
        return float(total * (1 - 1 / sample.size))
    masses = sample.masses
    each = masses if sample.counts is None else masses / sample.counts
    others = masses.sum() - each
    others[heaviest] = np.delete(masses, heaviest).sum() + (masses[heaviest] - each[heaviest])
    return float((masses * others).sum() / masses.sum())
