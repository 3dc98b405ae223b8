import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from densitas._compute import elementary
from densitas._compute.vector_type import LANES
from densitas._compute.vectors import load, store


def on_scalars_and_vectors(function, values):
    @njit
    def apply(values, scalars, vectors):
        for i in range(len(values)):
            scalars[i] = function(values[i])
        for i in range(0, len(values), LANES):
            store(vectors, i, function(load(values, i, LANES)))

    padded = np.resize(values, len(values) * LANES)
    results = np.empty((2, len(padded)))
    apply(padded, *results)
    return results[:, : len(values)]


RNG = np.random.default_rng(0)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 5e-324, 1e-310, 1.7e308, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("exp", np.r_[RNG.uniform(-708, 709.7, 5000), SPECIAL, -745.0, -750.0, 709.9]),
        ("exp2", RNG.uniform(-1000, 1023, 5000)),
        ("log", np.r_[np.exp(RNG.uniform(-740, 709, 5000)), RNG.uniform(0.5, 2, 5000), SPECIAL]),
    ],
)
def test_functions_match_numpy_to_rounding(name, values):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(values)
    for result in on_scalars_and_vectors(getattr(elementary, name), values):
        assert_allclose(result, expected, rtol=6e-16)
        assert_array_equal(np.isnan(result), np.isnan(expected))


def test_rough_power_keeps_its_stated_error_at_every_extremum():
    # p(f)·2^−f is stationary where p′ = p·ln 2.
    p = np.poly1d(elementary.ROUGH_POWERS)
    extrema = np.clip(np.r_[(p.deriv() - p * elementary.LN2).roots.real, -0.5, 0.5], -0.5, 0.5)
    assert np.abs(p(extrema) / 2**extrema - 1).max() < elementary.ROUGH_ERROR
