import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from densitas.core.tally import Tally
from densitas.histograms.blocks import best_partition
from densitas.histograms.criteria import PENALISED_LIKELIHOOD, best_number
from densitas.histograms.requests import RULES
from densitas.histograms.scanning import central_moments
from tests.histograms import naive
from tests.tables import R_VALUES, table

FAITHFUL = table("faithful")
REAL = {
    "faithful_eruptions": FAITHFUL["eruptions"],
    "faithful_waiting": FAITHFUL["waiting"],
    "galaxies": table("galaxies")["velocity"],
}
every_rule = pytest.mark.parametrize("rule", RULES)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def two_humps(rng, rows=400):
    return np.concatenate([rng.normal(size=rows), rng.normal(5, 0.4, rows // 2)])


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("rule", ["sturges", "scott", "fd"])
def test_numbers_of_bins_are_rs(name, rule):
    assert len(ds.histogram(REAL[name], rule).counts) == R_VALUES[name][f"bins_{rule}"]


@pytest.mark.parametrize("rule", ["sturges", "fd", "doane"])
def test_edges_are_numpys(rule, rng):
    for values in rng.gamma(2, size=3000), *REAL.values():
        assert_array_equal(ds.histogram(values, rule).edges, np.histogram_bin_edges(values, rule))


@pytest.mark.parametrize(
    ("rule", "merit"), [("knuth", naive.knuth), ("cv", naive.cross_validation)]
)
def test_a_search_finds_the_best_number_of_bins(rule, merit, rng):
    values = two_humps(rng)
    best = max(range(1, 101), key=lambda bins: merit(values, bins))
    assert len(ds.histogram(values, rule).counts) == best
    rows = np.column_stack([values, rng.normal(size=len(values))])
    across, down = ds.histogram(rows, rule).counts.shape
    assert across > down
    assert merit(rows, (across, down)) >= max(merit(rows, (across, k)) for k in range(2, 8))


@given(seed=st.integers(0, 2**32), tails=st.sampled_from([1, 3, 30]))
def test_the_penalised_likelihood_picks_the_best_of_many_bins(seed, tails):
    rng = np.random.default_rng(seed)
    values = np.append(rng.standard_t(tails, 2000), rng.normal(1, 0.02, 1000))
    numbers = sorted(rng.integers(1, 400, 8).tolist())
    seen = Tally(np.sort(values), np.full(3000, 1 / 3000), np.ones(3000))
    alignment = values.min(), values.max(), math.nan, 0.0, False, False
    best = best_number(seen, alignment, numbers, PENALISED_LIKELIHOOD, 3000)
    assert best == np.argmax([naive.penalised_likelihood(values, bins) for bins in numbers])


def test_the_moments_of_many_rows_add_up_from_their_parts(rng):
    values = np.sort(rng.gamma(2, size=600_001))
    assert_array_equal(ds.histogram(values, "doane").edges, np.histogram_bin_edges(values, "doane"))
    masses = rng.random(len(values))
    offsets = (values - np.average(values, weights=masses)) / 9
    expected = [np.average(offsets**power, weights=masses) for power in (2, 3)]
    assert_allclose(central_moments(values, masses, -1.0, 9.0), expected, rtol=1e-10)


def test_equal_mass_bins_hold_equal_mass(rng):
    values, weights = rng.beta(1, 2, 5000), rng.random(5000)
    assert np.ptp(ds.histogram(values, "equal_mass").counts) <= 1
    assert np.ptp(ds.histogram(values, "equal_mass", weights=weights).counts) <= 2


@given(seed=st.integers(0, 2**32), cells=st.integers(1, 700), penalty=st.floats(0.5, 12))
def test_skipping_tiles_finds_the_best_blocks(seed, cells, penalty):
    rng = np.random.default_rng(seed)
    rates = np.sort(rng.integers(1, 5, cells)) ** rng.uniform(0, 2)
    places = np.append(0, np.cumsum(rng.exponential(1 / rates)))
    reached = np.append(0, np.cumsum(rng.uniform(0.2, 2, cells)))
    assert best_partition(places, reached, penalty) == naive.best_partition(
        places, reached, penalty
    )


@pytest.mark.parametrize("rows", [5000, 100_000])
def test_blocks_find_a_step(rows, rng):
    values = np.append(rng.uniform(0, 3, rows), rng.uniform(1, 2, rows))
    assert_allclose(ds.histogram(values, "blocks").edges, [0, 1, 2, 3], atol=0.01)


@every_rule
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e-200, 0), (1e200, 0), (60, 1.7e9)])
def test_units_and_row_order_do_not_matter(rule, rounded, scale, shift, rng):
    values = two_humps(rng).round(1 if rounded else 12)
    moved = ds.histogram(rng.permutation(values) * scale + shift, rule)
    assert_allclose((moved.edges - shift) / scale, ds.histogram(values, rule).edges, atol=1e-5)


@every_rule
def test_counts_are_repeated_rows_and_weights_are_relative(rule, rng):
    values, counts = two_humps(rng, 100), rng.integers(0, 4, 150)
    counted, repeated = (
        ds.histogram(values, rule, counts=counts),
        ds.histogram(values.repeat(counts), rule),
    )
    assert_allclose(counted.edges, repeated.edges)
    assert_array_equal(counted.counts, repeated.counts)
    small, large = (
        ds.histogram(values, rule, weights=counts * scale, prior=1) for scale in (1e-200, 1e200)
    )
    assert_allclose(small.edges, large.edges)
    assert_allclose(small.heights, large.heights)
    assert_allclose(
        ds.histogram(values, rule, weights=np.full(150, 7)).edges, ds.histogram(values, rule).edges
    )


@every_rule
@pytest.mark.parametrize(
    "values", [[0, 1, 2, 3, 1e12], [0] * 6 + [1, 2, 50], [0, 0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2, 1]]
)
def test_no_rule_runs_away(rule, values):
    density = ds.histogram(values, rule)
    assert len(density.counts) <= len(values) + 2
    assert np.diff(density.edges).min() > 0.01


@given(
    rule=st.sampled_from(RULES),
    values=st.lists(
        st.one_of(st.integers(-3, 3), st.floats(-1e100, 1e100), st.floats(0, 1)), max_size=30
    ),
    repeats=st.sampled_from([1, 50]),
    limits=st.sampled_from([None, (-2, 2), (None, 3), (0, None)]),
)
def test_any_rule_on_any_values_is_a_density(rule, values, repeats, limits):
    values = np.array([0.5, 1, *values])
    density = ds.histogram(values, rule, range=limits, counts=np.full(len(values), repeats))
    low, high = limits or (None, None)
    assert low in (None, density.edges[0])
    assert high in (None, density.edges[-1])
    assert density.outside == repeats * np.count_nonzero(values != np.clip(values, low, high))
    assert (np.diff(density.edges) > 0).all()
    assert density.probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize("rule", ["auto", "knuth", "cv"])
@pytest.mark.parametrize(("step", "dtype"), [(0.1, float), (0.01, np.float32), (0.25, float)])
def test_rounded_values_make_no_comb(rule, step, dtype, rng):
    values = (np.round(rng.normal(size=50_000) / step) * step).astype(dtype)
    values[:50] = 0.0123  # An imputed mean, off the lattice.
    density = ds.histogram(values, rule)
    assert_allclose(density.edges / step % 1, 0.5, atol=0.01)
    centres = (density.edges[1:] + density.edges[:-1]) / 2
    errors = density.heights - np.exp(-(centres**2) / 2) / math.sqrt(2 * math.pi)
    assert np.sort(np.abs(errors))[-2] < 0.04


def test_auto_centres_bins_on_whole_numbers(rng):
    values = rng.integers(0, 11, 5000)
    assert_array_equal(ds.histogram(values).edges, np.arange(12) - 0.5)
    assert_array_equal(ds.histogram(values, range=(0, 10)).edges, [0, *np.arange(10) + 0.5, 10])


@pytest.mark.parametrize("rows", [30, 1000, 300_000])
def test_a_stray_value_barely_moves_auto(rows, rng):
    values = rng.normal(3, 1, rows)
    clean, strayed = ds.histogram(values), ds.histogram(np.append(values, 9999))
    assert np.diff(strayed.edges).min() == pytest.approx(np.diff(clean.edges).min(), rel=0.2)
    assert len(strayed.counts) <= len(clean.counts) + 20
    assert strayed.outside == 0


def test_auto_survives_a_bulk_that_is_nothing_beside_the_deviation():
    values = np.append(np.zeros(97), [1e-12, 2e-12, 1])
    assert ds.histogram(np.column_stack([values, np.arange(100)])).outside == 0


def test_auto_resolves_far_clusters(rng):
    values = np.append(rng.normal(size=1000), rng.normal(60, 1, 1000))
    assert ds.histogram(values).pdf(0) > 0.15


@pytest.mark.parametrize("dimension", [2, 6, 30, 100])
def test_auto_has_no_more_cells_than_rows(dimension, rng):
    rows = rng.standard_t(2, size=(1000, dimension))
    density = ds.histogram(rows)
    assert 10 < math.prod(len(edges) - 1 for edges in density.edges) <= 1000
    assert np.isfinite(density.logpdf(rows)).all()


def test_each_column_can_have_its_own_bins_and_range():
    density = ds.histogram(FAITHFUL, {"waiting": [40, 70, 100]}, range={"eruptions": (0, None)})
    assert density.edges[0][0] == 0
    assert density.edges[1].tolist() == [40, 70, 100]
    assert ds.histogram(FAITHFUL, [3, "sturges"]).counts.shape == (3, 10)
    assert ds.histogram(FAITHFUL, np.array([3, 4]), range=[(0, 6), None]).counts.shape == (3, 4)


@every_rule
def test_a_constant_column_needs_only_a_range(rule):
    assert ds.histogram([2, 2, 2], rule, range=(0, 5)).pdf(2) >= 0.2 - 1e-12


@pytest.mark.parametrize("rule", ["scott", "fd", "doane", "auto"])
@pytest.mark.parametrize("value", [0.1, 0.3, 0.77])
@pytest.mark.parametrize("weighted", [False, True])
def test_rounding_gives_a_constant_column_no_spread(rule, value, weighted, rng):
    options = {"range": (-1, 1), "weights": rng.random(1000) if weighted else None}
    bins = len(ds.histogram(np.full(1000, value), rule, **options).counts)
    assert bins == 1 if rule in ("scott", "fd") else bins <= 11
