"""Rules of thumb that are best for normal data."""

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.checks import check_size
from densitas.core.sample import Sample
from densitas.core.subsample import thin
from densitas.core.tally import tally
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.matrices import standardise, thicken

_VALUES_IN_CACHE = 2**16
_ROWS_FOR_QUARTILES = 2**18
_MOST_COLUMNS = 4096


def scott(sample: Sample) -> Choice:
    """The data's covariance times n^(−2/(D+4)), as in SciPy."""
    deviations, correlation = spread(sample)
    factor = sample.size ** (-1 / (sample.dimension + 4))
    if sample.dimension == 1:
        return Choice(deviations * factor, None, "Scott's rule")
    return Choice(deviations * factor, thicken(correlation), "Scott's rule")


def silverman(sample: Sample) -> Choice:
    """R's bw.nrd0 for one column, and SciPy's "silverman" for more."""
    if sample.dimension == 1:
        deviation = float(spread(sample)[0][0])
        between = tally(thin(sample, _ROWS_FOR_QUARTILES)).quartile_range(sample.size)
        width = 0.9 * (min(deviation, between / 1.34) or deviation) * sample.size**-0.2
        return Choice(np.array([width]), None, "Silverman's rule")
    scales, correlation, _ = scott(sample)
    factor = (4 / (sample.dimension + 2)) ** (1 / (sample.dimension + 4))
    return Choice(scales * factor, correlation, "Silverman's rule")


def spread(sample: Sample) -> tuple[Floats, Floats]:
    """Each column's unbiased standard deviation, and the correlation matrix."""
    advice = 'Use bandwidth="auto".'
    check_size(sample.dimension**2, "The covariance", advice, limit=_MOST_COLUMNS**2)
    ranges = (sample.high - sample.low)[:, None]
    # Offsets from the heaviest row lose nothing, however much it outweighs the others.
    heaviest = 0 if sample.masses is None else int(sample.masses.argmax())
    origin = sample.coordinates[:, heaviest, None]
    total, mean, scatter = 0.0, np.zeros(sample.dimension), np.zeros((sample.dimension,) * 2)
    step = max(_VALUES_IN_CACHE // sample.dimension, 1024)
    for start in range(0, sample.rows, step):
        block = sample.coordinates[:, start : start + step] - origin
        block /= ranges
        masses = None if sample.masses is None else sample.masses[start : start + step]
        mass = block.shape[1] if masses is None else masses.sum()
        centre = (block if masses is None else block * masses).sum(axis=1) / mass
        block -= centre[:, None]
        if masses is not None:
            block *= np.sqrt(masses)
        # BLAS would split one long dot product among its threads, and round differently.
        scatter += block @ block.T if len(block) > 1 else np.einsum("an,bn->ab", block, block)
        shift = centre - mean
        scatter += np.outer(shift, shift) * (total * mass / (total + mass))
        total += mass
        mean += shift * (mass / total)
    deviations, correlation = standardise(scatter / _freedom(sample, heaviest))
    return deviations * ranges[:, 0], correlation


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
