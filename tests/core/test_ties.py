import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from densitas.core.sample import read_sample
from densitas.core.tally import tally
from tests.core import naive

seeds = st.integers(0, 2**32)


def test_continuous_values_that_fall_close_by_chance_stay_distinct():
    assert not tally(read_sample(np.random.default_rng(0).standard_t(5, 20_000))).has_ties


def test_single_and_double_precision_copies_are_one_value():
    tenths = np.arange(1, 50) / 10
    assert_array_equal(
        tally(read_sample(np.r_[tenths, tenths.astype(np.float32)])).counts, [2] * 49
    )


@given(seed=seeds, copies=st.integers(0, 12), noise=st.sampled_from([0, 1e-14, 1e-8, 1e-4]))
def test_variants_and_clusters_merge_with_their_masses(seed, copies, noise):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(3, rng.integers(2, 150))
    values = np.append(values, values[:2].repeat(copies) + noise * rng.random(2 * copies))
    weights, counts = rng.random(len(values)), rng.integers(1, 4, len(values))
    seen = tally(read_sample(values, weights, counts))
    assert_array_equal(seen.values, naive.distinct_values(values))
    owners = np.searchsorted(seen.values, values, "right") - 1
    assert_array_equal(seen.counts, np.bincount(owners, counts))
    assert_allclose(seen.shares, np.bincount(owners, weights * counts) / (weights @ counts))


@given(seed=seeds, rows=st.integers(9, 600), digits=st.sampled_from([1, 2, 9]))
def test_summaries_are_those_of_the_sorted_rows(seed, rows, digits):
    values = np.sort(np.exp(np.random.default_rng(seed).normal(size=rows).round(digits)))
    seen = tally(read_sample(values))
    assert seen.quartile_range(rows) == pytest.approx(np.ptp(np.quantile(values, [0.25, 0.75])))
    assert seen.median() == values[(rows - 1) // 2]
    trimmed = max(rows // 20, 1)
    assert seen.bulk().span == values[-1 - trimmed] - values[trimmed]
    counts = seen.counts.astype(int)
    is_rounded = 2 * counts[counts > 1].sum() >= rows
    assert seen.rounding().step == (naive.tied_gap(seen.values, counts, 0.8) if is_rounded else 0)


def test_atoms_are_cut_down_to_their_neighbours_even_side_by_side():
    counts = np.array([50, 2, 1, 3, 2, 90, 70, 2, 1, 8])
    cut = tally(read_sample(np.arange(10), counts=counts)).without_atoms()
    assert cut.counts.tolist() == [2, 2, 1, 3, 2, 3, 8, 2, 1, 8]
    assert_allclose(cut.shares, cut.counts / counts.sum())
