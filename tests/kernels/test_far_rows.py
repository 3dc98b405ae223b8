"""A stray row, such as a fill value, may lie where floats are too coarse for its kernel."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.core.answers import windows
from densitas.core.answers.packing import Packing

BULK = np.random.default_rng(0).gamma(2.0, size=60)
SHARES = np.array([1e-9, 0.1, 0.5, 0.9])
# Far enough to be alone, and near enough for floats to resolve.
ALONE = 5000.0
OPTIONS = {
    "gaussian": {},
    "exponential": {"kernel": "exponential"},
    "epanechnikov": {"kernel": "epanechnikov"},
    "tophat": {"kernel": "tophat"},
    "custom": {"kernel": lambda r: np.exp(-(r**4))},
    "reflected": {"bounds": (0, None), "boundary": "reflect"},
    "weighted": {"weights": np.linspace(2, 1, 62)},
    "factors": {"adaptive": np.linspace(2, 1, 62)},
}


def with_strays(place, **options):
    return ds.kde(np.r_[place, BULK, 2 * place], 0.4, **options)


@pytest.mark.parametrize("place", [1e14, 1e18, 9.97e36])
@pytest.mark.parametrize("name", OPTIONS)
def test_it_does_not_matter_how_far_a_lone_row_is(name, place):
    far, near = (with_strays(each, **OPTIONS[name]) for each in (place, ALONE))
    assert_allclose(far.ppf(SHARES), near.ppf(SHARES), rtol=1e-5)
    assert_allclose(far.cdf([0.01, 1, 3]), near.cdf([0.01, 1, 3]), rtol=1e-5)
    between = np.array([0.5, 1, 1.5, 2])
    assert_allclose(far.sf(between * place), near.sf(between * ALONE), rtol=1e-5)
    assert far.isf(near.sf(ALONE)) == place
    assert_allclose(far.entropy(), near.entropy(), atol=1e-5)
    assert_allclose(np.sort(far.modes())[-2:], [place, 2 * place], rtol=1e-14)
    assert_allclose(far.hdr(0.6).intervals, near.hdr(0.6).intervals, atol=1e-4)


def test_a_conditional_region_holds_its_share_beside_a_far_row():
    far, near = (
        ds.kde(np.c_[np.r_[BULK, place], np.zeros(61)], 0.4).condition({1: 0.0}).hdr(0.8)
        for place in (1e18, ALONE)
    )
    assert_allclose(far.intervals, near.intervals, atol=1e-5)


def test_the_default_estimate_has_the_quantiles_of_its_bulk():
    x = np.r_[np.random.default_rng(0).normal(size=2000), -9.97e36]
    density = ds.kde(x)
    bulk = ds.kde(x[:-1], density.bandwidth)
    assert_allclose(density.isf([0.1, 0.9]), bulk.isf(np.array([0.1, 0.9]) * 2001 / 2000), 1e-6)
    assert density.ppf(1e-4) == -9.97e36
    assert pickle.loads(pickle.dumps(density)).ppf(0.3) == density.ppf(0.3)


@pytest.mark.parametrize("multiples", [[1, -1], [1, 3], [1] * 20 + [-1] * 20, [1, 3, 7, -1, -2]])
@pytest.mark.parametrize("place", [1e12, 9.97e36])
def test_several_far_rows_do_not_turn_the_bulk_into_noise(place, multiples):
    bulk = np.random.default_rng(0).normal(size=1000)
    x = np.r_[bulk, place * np.array(multiples)]
    assert_allclose(ds.kde(x).bandwidth, ds.kde(bulk).bandwidth, rtol=0.1)
    assert_allclose(ds.histogram(x).pdf(0.3), ds.Normal(0, 1).pdf(0.3), rtol=0.25)
    bounded = ds.kde(np.abs(x), bounds=(0, None), boundary="reflect")
    assert_allclose(bounded.pdf(0.3), 2 * ds.Normal(0, 1).pdf(0.3), rtol=0.1)


@pytest.mark.parametrize("has_windows", [False, True])
def test_bounded_moments_count_far_rows_at_their_places(has_windows, monkeypatch):
    if has_windows:
        monkeypatch.setattr(windows, "MOST_KNOTS", 0)
        monkeypatch.setattr(windows, "_KNOTS_PER_WINDOW", 8)
    density, x = with_strays(1e18, **OPTIONS["reflected"]), np.r_[1e18, BULK, 2e18]
    assert_allclose([density.mean(), density.variance()], [x.mean(), x.var()], rtol=1e-6)


@pytest.mark.parametrize("kernel", ["gaussian", "tophat"])
@pytest.mark.parametrize("is_periodic", [False, True])
def test_an_offset_changes_no_mass(kernel, is_periodic):
    x, offset = np.round(BULK * 8) / 8, 2.0**49
    ends = {"period": 16} if is_periodic else {}
    moved_ends = {"period": 16, "bounds": (offset, offset + 16)} if is_periodic else {}
    here = ds.kde(x, 0.3, kernel=kernel, **ends)
    there = ds.kde(x + offset, 0.3, kernel=kernel, **moved_ends)
    assert_allclose(there.cdf(x + offset), here.cdf(x), rtol=1e-5)
    assert_allclose(there.ppf(SHARES) - offset, here.ppf(SHARES), atol=1 / 8)
    assert_allclose([there.entropy(), there.variance()], [here.entropy(), here.variance()], 1e-5)


@pytest.mark.parametrize("place", [1e15, 1e18, -9.97e36])
def test_a_slice_through_an_unresolved_kernel_is_refused(place):
    X = np.c_[np.r_[BULK, place], np.zeros(61)]
    X[0, 1] = 9.0
    density = ds.kde(X, [0.4, 1.0], kernel="cosine")
    with pytest.raises(ValueError, match=re.escape(f"for float64 to resolve at {place:g}")):
        density.condition({1: 0.5})
    assert_allclose(density.condition({1: 8.5}).mean(), BULK[0], rtol=1e-6)


def test_a_far_first_row_leaves_the_cells_of_a_grid_alone():
    far, near = (with_strays(each, **OPTIONS["factors"]) for each in (1e18, ALONE))
    found, expected = (each.grid(8, limits=(0, 14)) for each in (far, near))
    assert found.averaged
    assert_allclose(found.pdf, expected.pdf, atol=1e-3 * expected.pdf.max())


@given(st.lists(st.integers(-(2**40), 2**40) | st.integers(-30, 30), min_size=1, max_size=20))
def test_packing_keeps_order_and_short_gaps_and_can_be_undone(whole_numbers):
    marks = np.sort(np.array(whole_numbers, dtype=float))
    packing = Packing(marks, 4.0)
    assert_array_equal(np.diff(packing.pack(marks)), np.minimum(np.diff(marks), 8))
    near = np.add.outer(marks, [-3.5, 0, 3.5]).ravel()
    assert_array_equal(packing.unpack(packing.pack(near)), near)
    line = np.sort(np.r_[near, marks[1:] / 2 + marks[:-1] / 2, -np.inf, np.inf])
    assert (np.diff(packing.pack(line)) >= 0).all()


def test_kernels_that_a_transform_widens_are_resolved_however_far_out(monkeypatch):
    monkeypatch.setattr(windows, "MOST_KNOTS", 0)
    monkeypatch.setattr(windows, "_KNOTS_PER_WINDOW", 8)
    logs = np.linspace(-50, 50, 21)
    density = ds.kde(np.exp(logs), 1.0, bounds=(0, None), boundary="transform")
    assert_allclose(density.entropy(), ds.kde(logs, 1.0).entropy(), atol=1e-5)
