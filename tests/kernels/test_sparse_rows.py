"""Questions about a column whose rows lie far apart, beside its bandwidth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

import densitas as ds
from densitas.core.answers import windowed_tails, windows
from densitas.kernels import sparse_tails
from densitas.kernels.landmarks import occupied_cells
from densitas.kernels.sparse_tails import SparseTails

CDFS = {
    "gaussian": ndtr,
    "exponential": lambda u: np.where(u < 0, np.exp(-abs(u)) / 2, 1 - np.exp(-abs(u)) / 2),
    "tophat": lambda u: np.clip((u + 1) / 2, 0, 1),
    "epanechnikov": lambda u: (np.clip(u, -1, 1) + 1) ** 2 * (2 - np.clip(u, -1, 1)) / 4,
}
RNG = np.random.default_rng(0)
ROWS, WEIGHTS, WIDTH = RNG.lognormal(0, 4, 4000), RNG.random(4000) ** 3, 2.0**-7


@pytest.fixture(autouse=True)
def small_tables(monkeypatch):
    monkeypatch.setattr(sparse_tails, "MOST_KNOTS", 1000)


def exact_cdf(kernel, rows, x, weights=None):
    return np.average(CDFS[kernel]((x[:, None] - rows) / WIDTH), 1, weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kernel", CDFS)
def test_tails_and_quantiles_keep_the_bound(kernel, weights):
    density = ds.kde(ROWS, WIDTH, kernel=kernel, weights=weights)
    far = np.array([0.5, 0.99, 3, 30]) * WIDTH
    x = np.r_[ROWS[:80] + np.linspace(-2, 2, 80) * WIDTH, ROWS.min() - far, ROWS.max() + far]
    assert isinstance(density._tails, SparseTails)
    assert_allclose(density.cdf(x), exact_cdf(kernel, ROWS, x, weights), rtol=1e-6)
    assert_allclose(density.sf(x), exact_cdf(kernel, -ROWS, -x, weights), rtol=1e-6)
    assert_array_equal(density.cdf([-np.inf, np.inf] * 9), [0, 1] * 9)
    q = np.r_[1e-9, np.linspace(0.001, 0.999, 30)]
    assert_allclose(exact_cdf(kernel, ROWS, density.ppf(q), weights), q, rtol=1e-6)
    assert_allclose(exact_cdf(kernel, -ROWS, -density.isf(q[1:]), weights), q[1:], rtol=1e-6)
    reach = WIDTH if kernel in ("tophat", "epanechnikov") else np.inf
    assert_allclose(density.interval(1), [ROWS.min() - reach, ROWS.max() + reach], rtol=1e-9)


def test_a_reflecting_bound_keeps_its_images():
    density, x = ds.kde(ROWS, WIDTH, bounds=(0, None)), np.r_[1e-4, ROWS[:40]]
    exact = exact_cdf("gaussian", ROWS, x) - exact_cdf("gaussian", ROWS, -x)
    assert isinstance(density._tails, SparseTails)
    assert_allclose(density.cdf(x), exact, rtol=1e-6)
    assert_array_equal(density.interval(1), [0, np.inf])


def test_the_quantile_of_a_gap_is_its_near_end():
    density = ds.kde(np.arange(2.0**13) * 100, 1.0, kernel="tophat")
    assert isinstance(density._tails, SparseTails)
    assert_allclose(density.ppf([0.25, 0.25 + 2.0**-14]), [204_701, 204_800], rtol=1e-12)


def test_a_few_gaussian_tails_are_exact_to_rounding():
    z = np.linspace(-37, 9, 2001)
    assert_allclose(ds.kde([0.0], 1.0).cdf(z), ndtr(z), rtol=1e-12)
    assert_allclose(ds.kde([0.0], 1.0).sf(z / 8), ndtr(-z / 8), rtol=1e-14)


@pytest.mark.parametrize("kernel", ["gaussian", "triweight"])
def test_windows_give_the_answers_of_one_table(kernel, monkeypatch):
    def answers():
        density = ds.kde(np.r_[ROWS[:60], np.arange(-90, -10, 4)], 0.5, kernel=kernel)
        regions = [density.hdr(share).intervals for share in (0.5, 0.9)]
        return density.entropy(), np.sort(density.modes()), *regions

    expected = answers()
    monkeypatch.setattr(windows, "MOST_KNOTS", 0)
    monkeypatch.setattr(windows, "_KNOTS_PER_WINDOW", 70)
    for found, wanted in zip(answers(), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-6, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"adaptive": np.linspace(0.5, 2, 80), "kernel": "epanechnikov"},
        {"bounds": (0, None), "boundary": "transform"},
        {"bounds": (0, 90)},
        {"period": 90},
    ],
    ids=["adaptive", "transformed", "reflected", "periodic"],
)
def test_windows_give_the_tails_and_moments_of_one_table(options, monkeypatch):
    rows, q = np.linspace(0.1, 9.4, 80) ** 2, np.r_[0, 1e-5, np.linspace(0.013, 0.99, 40), 1]
    x = np.r_[-np.inf, -1, rows[::3] + 0.001, 89, np.inf]

    def answers():
        d = ds.kde(rows, 0.005, weights=WEIGHTS[:80] + 0.1, **options)
        return d, [d.cdf(x), d.sf(x), d.ppf(q), d.isf(q), d.mean(), d.variance(), d.entropy()]

    _, expected = answers()
    monkeypatch.setattr(windows, "MOST_KNOTS", 0)
    monkeypatch.setattr(windows, "_KNOTS_PER_WINDOW", 70)
    monkeypatch.setattr(windowed_tails, "_MOST_KNOTS_IN_ONE_TABLE", 0)
    density, found = answers()
    assert len(list(windows.windows(density, cut_circle=True))) > 3
    for value, wanted in zip(found, expected, strict=True):
        assert_allclose(value, wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("kernel", "of_one"), [("tophat", np.log(2)), ("epanechnikov", 5 / 3 - np.log(3))]
)
def test_isolated_rows_add_the_log_of_their_number_to_the_entropy(kernel, of_one):
    density = ds.kde(np.arange(4500) * 50 + np.resize(WEIGHTS, 4500), 1.0, kernel=kernel)
    assert_allclose(density.entropy(), of_one + np.log(4500), rtol=0, atol=1e-7)


def test_evenly_thin_rows_keep_the_bound_on_tails():
    rows = np.random.default_rng(1).random(12_000) * 12_000 * WIDTH
    found = ds.kde(rows, WIDTH, kernel="tophat").cdf(rows[:50])
    assert_allclose(found, exact_cdf("tophat", rows, rows[:50]), rtol=1e-6)


@pytest.mark.parametrize("step", [1e-9, 1e-3, 0.7, 1e3])
def test_cells_are_counted_alike_in_any_number_of_blocks(step):
    x = np.random.default_rng(0).standard_t(3, 200_000) + 1e3
    cells, counts = occupied_cells(x, x[0], step)
    expected = np.unique(np.floor((x - x[0]) / step), return_counts=True)
    np.testing.assert_array_equal([cells, counts], expected)


def test_windows_without_mass_are_passed_over(monkeypatch):
    monkeypatch.setattr(windows, "MOST_KNOTS", 0)
    monkeypatch.setattr(windows, "_KNOTS_PER_WINDOW", 70)
    x, kept = np.arange(200.0) * 10, [60, 61, 140]
    rows = np.c_[x, np.where(np.isin(np.arange(200), kept), 0, 9)]
    density = ds.kde(rows, 1.0, kernel="epanechnikov").condition({1: 0.0})
    assert_allclose(density.mean(), x[kept].mean(), rtol=1e-9)
    assert_allclose(density.variance(), x[kept].var() + 1 / 5, rtol=1e-6)
    assert_allclose(density.entropy(), 5 / 3, rtol=1e-5)
    assert_allclose(np.sort(density.modes()), x[kept], atol=1e-3)
    assert_allclose(density.hdr(11 / 16).intervals, x[kept, None] + [-0.5, 0.5], atol=1e-3)
