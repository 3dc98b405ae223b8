import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.storage.profiles import tabulate

PROFILES = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "power tail": lambda r: 1e-30 / (1 + r) ** 3.5,
    "closed ball": lambda r: 1.0 * (r <= 1),
    "open ball": lambda r: 1.0 * (r < 1),
    "jump in a far tail": lambda r: np.exp(-(r**2) / 2) * np.where(r < 12, 1, 0.5) * (r < 20),
    "rings": lambda r: 1.0 * ((r > 2) & (r < 2.02)) + 3.0 * ((r > 0.5) & (r <= 1)),
    "semicircle": lambda r: np.sqrt(np.maximum(1 - r**2, 0)),
    "cusp": lambda r: np.exp(-np.sqrt(r)),
    "one number at a time": lambda r: 1 + math.cos(math.pi * r) if r < 1 else 0.0,
}
QUERIES = np.r_[0, 1, 2, 12, 20, np.linspace(0.003, 2.5, 701), np.geomspace(1e-20, 1e40, 600)]


@pytest.mark.parametrize("name", PROFILES)
def test_the_density_is_kept_to_nine_digits_everywhere(name, tmp_path):
    before = ds.kde([0.0], 1.0, kernel=PROFILES[name])
    before.save(tmp_path / "m.npz")
    after = ds.load(tmp_path / "m.npz")
    assert_allclose(after.pdf(QUERIES), before.pdf(QUERIES), rtol=1e-9, atol=1e-315)
    assert after.variance() == pytest.approx(before.variance(), rel=1e-8)
    assert (tmp_path / "m.npz").stat().st_size < 100_000


def test_a_projected_kernel_is_saved(tmp_path):
    before = ds.kde([[0.0, 0.0]], 1.0, kernel="linear").marginal(0)
    before.save(tmp_path / "m.npz")
    assert_allclose(ds.load(tmp_path / "m.npz").pdf(QUERIES), before.pdf(QUERIES), rtol=1e-9)


@given(st.floats(1e-6, 1e6))
def test_a_jump_is_placed_to_the_last_bit(place):
    radii = np.array([np.nextafter(place, 0), place, np.nextafter(place, np.inf)])
    assert_array_equal(tabulate(lambda r: 1.0 * (r <= place))(radii), [1, 1, 0])


def test_a_profile_that_no_table_can_follow_is_refused():
    with pytest.raises(ValueError, match="too rough"):
        tabulate(lambda r: np.exp(-r.astype(np.float32)).astype(float))
