import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage
from scipy.interpolate import BSpline

from densitas.kernels.sums.convolve import convolve_axis
from densitas.kernels.sums.stencil import block_bits, make_stencil

SPLINE = BSpline.basis_element(np.arange(-4, 5), extrapolate=False)


@pytest.mark.parametrize(("fineness", "reach"), [(2, 6), (3.5, 8), (7, 8.5), (31.5, 30)])
def test_the_certificate_covers_every_pair(fineness, reach):
    stencil = make_stencil(fineness, reach, block_bits(fineness))
    rng = np.random.default_rng(0)
    row = rng.uniform(0, 64, 20_000)
    query = row + rng.uniform(-1, 1, len(row)) * reach * fineness
    near = [np.floor(point).astype(int)[:, None] + np.arange(-3, 5) for point in (row, query)]
    taps = np.pad(stencil.taps, 20)
    couplings = taps[near[1][:, None, :] - near[0][:, :, None] + len(taps) // 2]
    weights = SPLINE(row[:, None] - near[0]), SPLINE(query[:, None] - near[1])
    stand_in = np.einsum("pj,pjk,pk->p", weights[0], couplings, weights[1])
    gaussian = np.exp(-0.5 * ((query - row) / fineness) ** 2)

    blocks = [nodes[:, 3] >> block_bits(fineness) for nodes in near]
    apart = blocks[1] - blocks[0] + len(stencil.errors) // 2
    used = (np.abs(stand_in - gaussian) - 1e-13 * gaussian) / stencil.errors[apart]
    assert 0.1 < used.max() <= 1
    assert (np.maximum(np.abs(stand_in), gaussian) <= stencil.ceilings[apart]).all()


@given(st.lists(st.sampled_from([1, 2, 9, 64, 71]), min_size=1, max_size=3), st.data())
def test_convolution_matches_scipy(shape, data):
    rng = np.random.default_rng(0)
    values = rng.random(shape) * (rng.random(shape) < data.draw(st.sampled_from([0.01, 1])))
    half = rng.random(data.draw(st.sampled_from([1, 4, 40])))
    taps, axis = np.r_[half[:0:-1], half], data.draw(st.integers(0, len(shape) - 1))
    expected = ndimage.convolve1d(values, taps, axis, mode="constant")
    assert_allclose(convolve_axis(values, taps, axis), expected, rtol=1e-13)
