import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import gaussian_kde, gmean

import densitas as ds
from benchmarks.marron_wand import MARRON_WAND, error_ratios
from densitas.kernels.bandwidth.folding import fold
from tests.kernels.bandwidth import naive
from tests.kernels.bandwidth.choosing import FITTED, choose, normal, width
from tests.tables import R_VALUES, table

REAL = {
    "faithful_eruptions": table("faithful").iloc[:, 0],
    "faithful_waiting": table("faithful").iloc[:, 1],
    "galaxies": table("galaxies").iloc[:, 0],
}
RNG = np.random.default_rng(0)
SIMULATED = {
    "normal": normal(200),
    "claw": MARRON_WAND["claw"].sample(RNG, 300),
    "cauchy": RNG.standard_cauchy(200),
    "two scales": normal(200) * np.repeat([1, 1e-3], 100),
    "far apart": normal(200) + np.repeat([0, 1e4], [170, 30]),
}
simulated = pytest.mark.parametrize("x", SIMULATED.values(), ids=SIMULATED)
fitted = pytest.mark.parametrize("rule", FITTED)


def best_for_normal(rows):
    return (4 / (3 * rows)) ** 0.2


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize(
    ("rule", "key", "rtol"),
    [("silverman", "nrd0", 1e-7), ("sj", "SJ_ste", 1e-3), ("lscv", "ucv", 0.01)],
)
def test_rules_agree_with_r(name, rule, key, rtol):
    assert width(rule, REAL[name]) == pytest.approx(R_VALUES[name][key], rel=rtol)


@pytest.mark.parametrize("name", ["faithful_eruptions", "faithful_waiting"])
def test_plugin_is_the_direct_plug_in_of_r(name):
    assert width("plugin", REAL[name]) == pytest.approx(R_VALUES[name]["SJ_dpi"], rel=0.01)


def test_scott_on_known_values():
    assert width("scott", np.arange(5) * 1e-3) == pytest.approx(0.00114598, rel=1e-5)
    assert width("scott", [0, 1, 3], counts=[10] * 3) == pytest.approx(0.64251, rel=1e-5)
    # The unbiased variance of two rows is half their squared distance, whatever their weights.
    assert width("scott", [0, 1], weights=[1e17, 1]) == pytest.approx(0.5**0.5)


def test_scott_is_scipys_over_many_blocks():
    x, weights = np.sort(normal(150_000)), np.random.default_rng(1).random(150_000)
    expected = gaussian_kde(x, weights=weights).covariance.item() ** 0.5
    assert width("scott", x, weights=weights) == pytest.approx(expected, rel=1e-10)


@given(st.lists(st.integers(-20, 20), min_size=2, max_size=30).filter(lambda x: min(x) < max(x)))
def test_silverman_is_the_formula_of_r(x):
    deviation, between = np.std(x, ddof=1), np.ptp(np.quantile(x, [0.25, 0.75]))
    expected = 0.9 * (min(deviation, between / 1.34) or deviation) * len(x) ** -0.2
    assert width("silverman", x) == pytest.approx(expected)
    values, counts = np.unique(x, return_counts=True)
    assert width("silverman", values, counts=counts) == pytest.approx(expected)


def test_silverman_takes_quartiles_that_differ_by_rounding_as_equal():
    tails = [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0]
    noisy, exact = [0.3] * 10 + [0.1 + 0.2] * 10 + tails, [0.3] * 20 + tails
    assert width("silverman", noisy) == pytest.approx(width("silverman", exact))


@simulated
def test_sj_solves_its_equation(x):
    h = width("sj", x)
    assert h == pytest.approx(naive.sheather_jones(x, h), rel=0.02)


@simulated
def test_isj_solves_its_equation(x):
    h = width("isj", x)
    assert h == pytest.approx(naive.improved_sheather_jones(x, h), rel=0.01)


@simulated
def test_lscv_is_the_lowest_minimum(x):
    h = width("lscv", x)
    others = [naive.least_squares_criterion(x, h * by) for by in (0.3, 0.6, 0.9, 1.1, 1.5, 3, 10)]
    assert naive.least_squares_criterion(x, h) < min(others)


@pytest.mark.parametrize("x", [normal(200), REAL["galaxies"], REAL["faithful_waiting"]])
def test_loo_is_the_maximum(x):
    h, rows = width("loo", x), np.array(x, dtype=float)[:, None]
    below, at, above = (naive.loo_likelihood(rows, [[(h * by) ** 2]]) for by in (0.93, 1, 1.07))
    assert at > max(below, above)


@given(rows=st.integers(1, 700), weighted=st.booleans())
def test_folding_is_binning_on_a_circle(rows, weighted):
    x, masses = normal(rows) * 50, np.abs(normal(rows, seed=1)) if weighted else None
    cells, offsets = np.divmod((x - 3) / 0.25, 1)
    each = np.ones(rows) if masses is None else masses
    expected = [np.bincount(cells.astype(int) % 64, each * by, 64) for by in (1, offsets)]
    assert_allclose(fold(x, masses, 3.0, 0.25, 64).T, expected, atol=1e-12)


def test_lscv_on_two_tight_groups():
    assert width("lscv", [0, 0.1, 0.2, 10, 10.1, 10.2]) == pytest.approx(0.17, abs=0.01)


@pytest.mark.parametrize("rule", ["scott", "silverman", *FITTED])
def test_values_equal_but_for_arithmetic_are_ties(rule):
    x = [0, 0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2, 1]
    assert width(rule, x) == pytest.approx(width(rule, np.round(x, 9)))
    assert 0.3 < width(rule, x) / np.std(x) < 2


def test_differences_of_timestamps_are_ties():
    steps = (5 + normal(5000)).round(1)
    assert width("auto", np.diff(np.cumsum([1.7e9, *steps]))) == pytest.approx(
        width("auto", steps), rel=0.01
    )


@fitted
def test_fine_rounding_changes_little(rule):
    x = normal(1000)
    assert width(rule, x.round(1)) == pytest.approx(width(rule, x), rel=0.15)


@fitted
@pytest.mark.parametrize(("rows", "step"), [(500, 0.5), (300_000, 0.2), (300_000, 1.0)])
def test_coarse_rounding_draws_no_comb(rule, rows, step):
    x = np.round(normal(rows) / step) * step
    h, (values, counts) = width(rule, x), np.unique(x, return_counts=True)
    density = np.exp(-0.5 * ((np.linspace(-2, 2, 400)[:, None] - values) / h) ** 2) @ counts
    assert np.count_nonzero(np.diff(np.sign(np.diff(density)))) == 1
    assert h < 1.3 * max(step, best_for_normal(rows))


@pytest.mark.parametrize("rule", ["auto", "isj", "lscv", "loo"])
@pytest.mark.parametrize("rows", [500, 20_000])
def test_duplicated_rows_do_not_collapse(rule, rows):
    assert 0.7 < width(rule, normal(rows).repeat(10)) / best_for_normal(rows) < 1.5


@fitted
@pytest.mark.parametrize("rows", [1000, 100_000])
def test_an_atom_does_not_set_the_width(rule, rows):
    x = normal(rows)
    assert width(rule, np.append(x, np.zeros(rows))) == pytest.approx(width(rule, x), rel=0.35)


@pytest.mark.parametrize("rule", ["auto", "sj", "isj", "lscv"])
@pytest.mark.parametrize("rows", [1000, 100_000])
@pytest.mark.parametrize(("share", "noise"), [(0.02, 1e-9), (0.3, 1e-7), (0.8, 1e-16)])
def test_zeros_with_noise_are_an_atom_too(rule, rows, share, noise):
    x, zeros = normal(rows), int(share * rows)
    x[:zeros] *= noise
    assert width(rule, x) == pytest.approx(width(rule, x[zeros:]), rel=0.35)


@fitted
@pytest.mark.parametrize("ones", [1, 30_000])
def test_binary_values_do_not_collapse(rule, ones):
    assert 0.25 <= width(rule, np.repeat([0, 1], [70_000, ones])) < 1


@fitted
@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("stray", [9999, -1e37])
def test_a_stray_moves_the_width_little(rule, rows, stray):
    x = 3 + normal(rows) / 2
    assert width(rule, np.append(x, stray)) == pytest.approx(width(rule, x), rel=0.2)


@fitted
def test_a_stray_among_five_rows(rule):
    assert 0.5 < width(rule, [0, 1, 2, 3, 1e5]) < 4


@pytest.mark.parametrize("x", [[0, 1], [0, 1, 3], [1, 1, 2], [0, 1, 2, 3, 4]])
def test_auto_on_tiny_samples_is_near_the_deviation(x):
    assert 0.4 < width("auto", x) / np.std(x, ddof=1) < 1.2


@pytest.mark.parametrize("rule", ["auto", "sj", "isj", "plugin", "silverman"])
def test_sorted_or_periodic_order_does_not_fool_a_subsample(rule):
    x = normal(2**19) * np.tile([1, 0.3], 2**18)
    shuffled = width(rule, np.random.default_rng(0).permutation(x))
    assert [width(rule, x), width(rule, np.sort(x))] == pytest.approx([shuffled] * 2, rel=0.08)


@pytest.mark.parametrize("rule", ["auto", "sj", "isj"])
def test_weights_and_counts_on_many_rows(rule):
    x = normal(200_000)
    # These weights turn a standard normal into one of variance ½, at a size of n·√3/2.
    weighted = width(rule, x, weights=np.exp(-0.5 * x**2))
    assert weighted == pytest.approx(0.5**0.5 * best_for_normal(200_000 * 0.866), rel=0.06)
    values, counts = np.unique(x.round(4), return_counts=True)
    assert width(rule, values, counts=counts) == pytest.approx(width(rule, x.round(4)), rel=0.03)


def test_auto_where_the_range_dwarfs_the_width():
    rows, rng = 500_000, np.random.default_rng(0)
    x = normal(rows)
    # The asymptotic optimum is (2√π n ∫f''²)^(−1/5), and a Cauchy's ∫f''² is 3/4π.
    cauchy = (2 * np.pi**0.5 * rows * 3 / (4 * np.pi)) ** -0.2
    assert width("auto", rng.standard_cauchy(rows)) == pytest.approx(cauchy, rel=0.08)
    apart = x + 1e9 * rng.integers(2, size=rows)
    assert width("auto", apart) == pytest.approx(best_for_normal(rows / 2), rel=0.08)
    for share in 0.1, 0.01:
        spiked = x * np.where(rng.random(rows) < share, 1e-4, 1)
        assert width("auto", spiked) == pytest.approx(
            1e-4 * best_for_normal(rows * share**2), rel=0.15
        )


@pytest.mark.parametrize("rows", [200, 2000])
def test_auto_is_near_the_best_width_on_the_marron_wand_densities(rows):
    rng, rules = np.random.default_rng(rows), [lambda x: width("auto", x)]
    ratios = np.ravel([error_ratios(each, rows, rules, 30, rng) for each in MARRON_WAND.values()])
    assert gmean(ratios) < 1.25
    assert ratios.max() < 1.7


def test_the_method_says_what_was_done():
    assert "spectral cutoff" in repr(ds.kde(normal(100)))
    assert choose("sj", normal(9000).round()).method == "Sheather–Jones, widened for rounding"
    assert choose("lscv", normal(100).repeat(10)).method == "spectral cutoff"
