"""Bounds, periods and adaptive bandwidths, alone and together."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

import densitas as ds
from densitas.core.grid import grid_points
from tests.kernels import naive
from tests.tables import table

TURNS = range(-6, 7)
# For values in (0, 10): options, the images of a value, and its transform with the log slope.
SIDES = {
    "free": ({}, lambda q: [q], None),
    "floor": ({"bounds": (0, None)}, lambda q: [q, -q], None),
    "ceiling": ({"bounds": (None, 10)}, lambda q: [q, 20 - q], None),
    "box": (
        {"bounds": (0, 10)},
        lambda q: [s * q + 20 * k for s in (1, -1) for k in range(-3, 4)],
        None,
    ),
    "period": ({"period": 10}, lambda q: [q + 10 * k for k in TURNS], None),
    "log": (
        {"bounds": (0, None), "boundary": "transform"},
        lambda q: [q],
        lambda x: (np.log(x), -np.log(x)),
    ),
    "upper log": (
        {"bounds": (None, 10), "boundary": "transform"},
        lambda q: [q],
        lambda x: (-np.log(10 - x), -np.log(10 - x)),
    ),
    "logit": (
        {"bounds": (0, 10), "boundary": "transform"},
        lambda q: [q],
        lambda x: (np.log(x / (10 - x)), np.log(10 / x / (10 - x))),
    ),
}


def options_for(sides):
    options = {"bounds": {}, "period": {}, "boundary": {}}
    for at, side in enumerate(sides):
        for name, value in SIDES[side][0].items():
            options[name][at] = value
    return options


def naive_log_terms(sides, X, Q, bandwidth, kernel, factors):
    """ln of each row's folded and transformed kernel at each query."""
    X, Q, slopes = X.copy(), Q.copy(), np.zeros((len(Q), 1))
    for at, side in enumerate(sides):
        if transform := SIDES[side][2]:
            X[:, at], (Q[:, at], slope) = transform(X[:, at])[0], transform(Q[:, at])
            slopes += slope[:, None]
    images = np.array(
        list(itertools.product(*(SIDES[s][1](q) for s, q in zip(sides, Q.T, strict=True))))
    )
    offsets = (images.transpose(0, 2, 1)[:, :, None] - X) / factors[:, None]
    logs = naive.log_kernels(
        np.zeros((1, len(sides))), offsets.reshape(-1, len(sides)), bandwidth, kernel
    )
    return (
        logsumexp(logs.reshape(offsets.shape[:3]), axis=0) - len(sides) * np.log(factors) + slopes
    )


@st.composite
def estimates(draw, kernels=("gaussian", "gaussian", "exponential", "biweight", "parzen")):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sides = draw(st.lists(st.sampled_from(list(SIDES)), min_size=1, max_size=2))
    X = (
        rng.beta(*draw(st.sampled_from([(1, 1), (1, 30), (0.4, 0.5)])), (25, len(sides))) * 9.98
        + 0.01
    )
    kernel, h = draw(st.sampled_from(kernels)), draw(st.sampled_from([0.1, 0.8]))
    tilted = len(sides) == 2 and kernel != "parzen" and draw(st.booleans())
    bandwidth = h * h * np.array([[1, 0.6], [0.6, 2]]) if tilted else h
    factors = rng.uniform(0.5, 1.5, len(X)) if draw(st.booleans()) else np.ones(len(X))
    counts, adaptive = rng.integers(1, 4, len(X)), factors.std() > 0 and factors
    density = ds.kde(
        X, bandwidth, kernel=kernel, counts=counts, adaptive=adaptive, **options_for(sides)
    )
    return density, counts, lambda Q: naive_log_terms(sides, X, Q, bandwidth, kernel, factors)


@given(estimates())
def test_every_mix_matches_the_sum_over_images(case):
    density, counts, log_terms = case
    Q = np.random.default_rng(0).uniform(1e-3, 10 - 1e-3, (30, density.dimension))
    expected = logsumexp(log_terms(Q), axis=1, b=counts / counts.sum())
    assert_allclose(density.logpdf(Q), expected, rtol=1e-12, atol=1e-6)
    others = (counts - np.eye(len(counts))) / (counts.sum() - 1)
    with np.errstate(divide="ignore"):
        expected = logsumexp(log_terms(density.data) + np.log(others), axis=1)
    assert_allclose(density.loo_logpdf(), expected, rtol=1e-12, atol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(density)).logpdf(Q), density.logpdf(Q))


@given(estimates(kernels=["gaussian", "biweight"]))
def test_grid_cells_hold_the_share_of_draws_that_fall_in_them(case):
    density = case[0]
    grid = density.grid(4, limits=(1.25, 8.75))
    draws = density.sample(40_000, rng=0).reshape(40_000, -1)
    shares = np.histogramdd(draws, [np.linspace(0, 10, 5)] * density.dimension)[0] / len(draws)
    assert grid.averaged
    assert_allclose(grid.pdf * 2.5**density.dimension, shares, atol=0.012)


@given(estimates(kernels=["gaussian"]))
def test_grid_cells_and_boxes_agree_to_the_grids_tolerance(case):
    density = case[0]
    grid = density.grid(3, limits=(2, 8))
    masses = np.array([density.probability(at - 1.5, at + 1.5) for at in grid_points(grid.axes)])
    error = np.abs(grid.pdf.ravel() * 3**density.dimension - masses).max()
    assert error <= 1e-3 * masses.max() + 1e-5


@pytest.mark.parametrize("side", ["floor", "box", "period"])
@pytest.mark.parametrize("adaptive", [False, True])
def test_many_folded_columns_match_a_product_of_single_ones(side, adaptive):
    rng = np.random.default_rng(0)
    sides, widths = [side] * 11 + ["free"], np.linspace(1, 3, 12)
    X, Q = rng.uniform(0, 10, (2, 300, 12))
    density = ds.kde(
        X, widths, adaptive=adaptive and rng.uniform(0.5, 1.5, 300), **options_for(sides)
    )
    factors = density.factors if adaptive else np.ones(300)

    def log_terms(Q):
        columns = zip(sides, X.T[:, :, None], Q.T[:, :, None], widths, strict=True)
        return sum(naive_log_terms([s], x, q, h, "gaussian", factors) for s, x, q, h in columns)

    assert_allclose(
        density.logpdf(Q[:9]), logsumexp(log_terms(Q[:9]), axis=1, b=1 / 300), atol=1e-9
    )
    expected = logsumexp(log_terms(X[:9]), axis=1, b=(1 - np.eye(9, 300)) / 299)
    assert_allclose(density.loo_logpdf()[:9], expected, atol=1e-9)


@pytest.mark.parametrize("sides", [["floor"], ["period"], ["log"], ["box", "period"], ["free"] * 3])
def test_large_adaptive_estimates_keep_the_bound(sides):
    rng = np.random.default_rng(0)
    X, Q = rng.beta(1, 4, (2, 30_000, len(sides))) * 10
    density = ds.kde(X, 0.6, adaptive=True, **options_for(sides))
    logs = density.logpdf(Q)
    some = np.r_[np.argsort(logs)[[0, 1, 30, -1]], np.argsort(Q[:, 0])[[0, 100, -100]]]
    for at in some[: 7 if len(sides) != 2 else 3]:
        terms = naive_log_terms(sides, X, Q[[at]], 0.6, "gaussian", density.factors)
        assert logs[at] == pytest.approx(logsumexp(terms, b=1 / len(X)), abs=1e-6)


class TestBounds:
    def test_even_points_show_no_dip_at_the_edge(self):
        density = ds.kde(np.linspace(0, 1, 100), bounds=(0, 1))
        assert_allclose(density.pdf([0, 0.5, 1]), 1, atol=0.1)
        assert density.pdf([-1e-9, 1 + 1e-9]).tolist() == [0, 0]
        grid = density.grid()
        assert np.trapezoid(grid.pdf, grid.axes[0]) == pytest.approx(1, abs=1e-3)

    @pytest.mark.parametrize(
        ("law", "bounds", "expected"),
        [
            (stats.expon(), (0, None), "reflect"),
            (stats.halfnorm(), (0, None), "reflect"),
            (stats.lomax(2), (0, None), "reflect"),
            (stats.uniform(), (0, 1), "reflect"),
            (stats.beta(1, 4), (0, 1), "reflect"),
            (stats.lognorm(1), (0, None), "transform"),
            (stats.gamma(0.4), (0, None), "transform"),
            (stats.beta(0.5, 0.5), (0, 1), "transform"),
        ],
    )
    def test_the_boundary_is_chosen_from_the_density_at_the_edge(self, law, bounds, expected):
        chosen = [
            ds.kde(law.rvs(1000, random_state=s), bounds=bounds).boundary[0] for s in range(20)
        ]
        assert chosen.count(expected) >= 18

    def test_zeros_and_small_whole_numbers_are_reflected(self):
        counts = np.random.default_rng(0).geometric(0.1, 500)
        assert ds.kde(counts, bounds=(0, None)).boundary == {0: "reflect"}
        assert ds.kde(counts - 1, bounds=(0, None)).boundary == {0: "reflect"}

    def test_the_cliff_at_the_edge_does_not_narrow_the_kernel(self):
        x = np.abs(np.random.default_rng(0).normal(size=5000))
        best = 1.06 * (2 * len(x)) ** -0.2
        assert 0.75 * best < ds.kde(x, bounds=(0, None)).bandwidth < 1.3 * best

    def test_bounds_help_on_real_positive_columns(self):
        rows = table("pima").drop(columns="diabetes").dropna()
        fitted, held_out = rows[::2], rows[1::2]
        bounded, plain = ds.kde(fitted, bounds=(0, None)), ds.kde(fitted)
        assert bounded.logpdf(held_out).mean() > plain.logpdf(held_out).mean() + 0.5
        assert (bounded.sample(1000, rng=0) >= 0).all()

    @pytest.mark.parametrize("law", [stats.expon(), stats.lognorm(1)])
    def test_units_do_not_matter_and_the_choices_can_be_passed_back(self, law):
        x = law.rvs(300, random_state=0)
        density = ds.kde(x, bounds=(0, None), adaptive=True)
        moved = ds.kde(1e3 + 1e-3 * x, bounds=(1e3, None), adaptive=True)
        assert_allclose(moved.pdf(1e3 + 1e-3 * x) * 1e-3, density.pdf(x), rtol=1e-3)
        choices = {"boundary": density.boundary, "adaptive": density.factors}
        assert_array_equal(
            ds.kde(x, density.bandwidth, bounds=(0, None), **choices).pdf(x), density.pdf(x)
        )

    @pytest.mark.parametrize("columns", [1, 2])
    def test_a_bandwidth_in_logarithms_is_not_read_back_in_the_datas_units(self, columns):
        X = np.random.default_rng(0).lognormal(0, 2.5, (500, columns))
        density = ds.kde(X, bounds=(0, None))
        for width in density.bandwidth, pickle.loads(pickle.dumps(2 * density.bandwidth / 2)):
            assert_allclose(ds.kde(X, width, bounds=(0, None)).pdf(X), density.pdf(X))
        assert set(density.boundary.values()) == {"transform"}

    def test_named_columns(self):
        frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 24, (200, 3)), columns=[*"abc"])
        density = ds.kde(frame, bounds={"a": (0, None)}, period={"c": 24})
        assert (density.pdf([[-1, -1, 1], [1, -1, -1]]) > 0).tolist() == [False, True]
        assert "'c' in (0, 24): periodic" in repr(density)


class TestPeriods:
    HOURS = np.random.default_rng(0).vonmises(0, 3, 600) * 12 / np.pi % 24

    def test_a_peak_at_midnight_is_one_peak(self):
        density = ds.kde(self.HOURS, period=24)
        values = density.pdf(np.linspace(-4, 4, 200))
        assert (np.diff(np.sign(np.diff(values))) < 0).sum() == 1
        assert_allclose(density.pdf([-1, 47]), density.pdf(23.0))

    @pytest.mark.parametrize("rule", ["auto", "scott", "sj", "lscv"])
    def test_no_rotation_changes_the_bandwidth(self, rule):
        widths = [
            ds.kde((self.HOURS + turn) % 24, rule, period=24).bandwidth for turn in (0, 5, 12)
        ]
        assert_allclose(widths, widths[0], rtol=0.01)
        assert widths[0] == pytest.approx(ds.kde((self.HOURS + 12) % 24, rule).bandwidth, rel=0.1)

    def test_even_hours_give_a_flat_density(self):
        density = ds.kde(np.random.default_rng(0).integers(0, 24, 5000), period=24)
        assert_allclose(density.pdf(np.linspace(0, 24, 100)) * 24, 1, atol=0.1)

    def test_angles_about_zero_stay_about_zero(self):
        draws = ds.kde([-3.0, -1.0, 3.0], 0.5, period=2 * np.pi).sample(500, rng=0)
        assert -np.pi <= draws.min() < -3 < 3 < draws.max() <= np.pi


class TestAdaptive:
    def test_factors_follow_the_square_root_law(self):
        x = np.random.default_rng(0).standard_t(4, 500)
        pilot = ds.kde(x, 0.3).logpdf(x)
        expected = np.exp((pilot.mean() - pilot) / 2)
        assert_allclose(
            np.log2(ds.kde(x, 0.3, adaptive=True).factors), np.log2(expected), atol=0.126
        )

    @pytest.mark.parametrize("dimension", [1, 2, 5])
    def test_it_beats_a_fixed_bandwidth_on_heavy_tails(self, dimension):
        X, Q = stats.multivariate_t(np.zeros(dimension), df=3).rvs(4000, 0).reshape(2, 2000, -1)
        assert ds.kde(X, adaptive=True).logpdf(Q).mean() > ds.kde(X).logpdf(Q).mean() + 0.03

    def test_rounded_data_get_no_comb(self):
        x = np.round(np.random.default_rng(0).laplace(size=20_000) * 3)
        values = ds.kde(x, adaptive=True).pdf(np.linspace(-6, 6, 400))
        assert (np.diff(np.sign(np.diff(values))) < 0).sum() == 1

    def test_counts_are_repeats_and_zeros_drop_their_factors(self):
        rng = np.random.default_rng(0)
        x, counts, factors = rng.normal(size=80), rng.integers(0, 4, 80), rng.uniform(1, 2, 80)
        for counted, repeated in (True, True), (factors, factors.repeat(counts)):
            expected = ds.kde(x.repeat(counts), adaptive=repeated).pdf(x)
            assert_allclose(ds.kde(x, counts=counts, adaptive=counted).pdf(x), expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0.5, None)}, r"X has 0 in row 1, column 0, outside the bounds \(0.5, inf\)"),
        ({"bounds": (0, None), "boundary": "transform"}, "row 1.*on a bound"),
        ({"bounds": (3, 1)}, "low below high"),
        ({"bounds": 0}, r"\(low, high\)"),
        ({"bounds": (0, np.nan)}, "finite number"),
        ({"bounds": {"a": (0, 1)}}, "bounds has 'a'"),
        ({"bounds": [(0, 9)] * 3}, "3 entries for 1"),
        ({"boundary": "mirror"}, "boundary must be one of"),
        ({"period": 0}, "period must be positive"),
        ({"period": 24, "bounds": (0, 12)}, "span its period"),
        ({"period": 1e-6}, "folds over"),
        ({"adaptive": [1, 0, 1]}, "row 1 is 0"),
        ({"adaptive": [1, 1]}, "each of the 3 rows"),
        ({"adaptive": [1, 1e-200, 1e200]}, "floating point"),
    ],
)
def test_bad_options_get_an_error_that_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        ds.kde([1.0, 0.0, 2.0], 1.0, **options).pdf(1.0)
