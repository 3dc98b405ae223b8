"""Rules of thumb that are best for normal data."""

import numpy as np

from densitas.core.sample import Sample
from densitas.kernels.bandwidth.choice import Choice


def scott(sample: Sample) -> Choice:
    """The data's covariance times n^(−2/(D+4))."""
    width = sample.high - sample.low
    values = (sample.coordinates - sample.low[:, None]) / width[:, None]
    covariance = np.atleast_2d(np.cov(values, aweights=sample.masses, ddof=0))
    covariance *= sample.size / (sample.size - 1)
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(deviations, deviations) if sample.dimension > 1 else None
    factor = sample.size ** (-1 / (sample.dimension + 4))
    return Choice(deviations * width * factor, correlation, "Scott's rule")


def silverman(sample: Sample) -> Choice:
    """Scott's rule times Silverman's constant."""
    scales, correlation, _ = scott(sample)
    dimension = sample.dimension
    factor = 0.9 if dimension == 1 else (4 / (dimension + 2)) ** (1 / (dimension + 4))
    return Choice(scales * factor, correlation, "Silverman's rule")
