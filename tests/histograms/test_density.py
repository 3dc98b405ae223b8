import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare, kstest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import densitas as ds
from tests.histograms import naive
from tests.tables import table

FAITHFUL = table("faithful")
AXES = [np.array([-2, -1, 0.5, 2]), np.linspace(-3, 3, 5), np.array([-1.0, 0, 3])]


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(size=(500, 3))


def test_the_density_is_share_over_volume():
    density = ds.histogram([0.5, 1, 2, 3, 9], [0, 1, 3])
    assert_allclose(density.pdf([-1, 0, 1, 3, 3.1]), [0, 1 / 4, 3 / 8, 3 / 8, 0])
    assert (density.outside, density.sample_size, density.rule) == (1, 4, None)
    assert (
        repr(ds.histogram(FAITHFUL, "sturges")) == "Histogram(10 × 10 bins by sturges, 272 inside)"
    )


def test_a_prior_adds_a_count_to_each_cell():
    density = ds.histogram([0.5] * 3, [0, 1, 3], prior=0.5)
    assert_allclose(density.pdf([0.5, 2]), [3.5 / 4, 0.5 / 4 / 2])
    assert density.counts.tolist() == [3, 0]


def test_with_every_row_outside_only_a_prior_gives_a_density():
    assert ds.histogram([9], [0, 1, 2], prior=1).pdf(0.5) == 0.5
    with pytest.raises(ValueError, match="outside the edges"):
        ds.histogram([9], [0, 1, 2]).pdf(0.5)


def test_the_logarithm_survives_volumes_that_overflow():
    density = ds.histogram(np.eye(40) * 1e100, 1)
    assert density.logpdf(np.ones(40)) == pytest.approx(-4000 * np.log(10))


def test_it_owns_its_data_and_pickles(rows):
    weights = np.ones(500)
    density = ds.histogram(rows, AXES, weights=weights)
    before = density.loo_logpdf()
    rows[:], weights[:] = 0, 0
    copy = pickle.loads(pickle.dumps(density))
    assert_array_equal(copy.loo_logpdf(), before)
    for array in copy.counts, copy.edges[0], copy.data, copy.probabilities:
        assert not array.flags.writeable


def test_a_sum_is_the_histogram_of_all_rows(rows):
    weights, counts = np.linspace(0.1, 3, 500), np.arange(500) % 3 + 1
    weights[:200], counts[200:400] = 1, 1
    whole = ds.histogram(rows, AXES, weights=weights, counts=counts, prior=2)
    total = sum(
        [
            ds.histogram(rows[:200], AXES, counts=counts[:200], prior=2),
            ds.histogram(rows[200:400], AXES, weights=weights[200:400], prior=2),
            ds.histogram(rows[400:], AXES, weights=weights[400:], counts=counts[400:], prior=2),
        ]
    )
    assert_allclose(total.heights, whole.heights)
    assert_allclose(total.loo_logpdf(), whole.loo_logpdf())
    assert total.outside == pytest.approx(whole.outside)


def test_unlike_histograms_do_not_add():
    first = ds.histogram(FAITHFUL, 3)
    with pytest.raises(ValueError, match="same edges"):
        first + ds.histogram(FAITHFUL + 1, 3)
    with pytest.raises(ValueError, match="columns differ"):
        first + ds.histogram(FAITHFUL.set_axis(["a", "b"], axis=1), 3)
    with pytest.raises(ValueError, match="priors differ"):
        first + ds.histogram(FAITHFUL, 3, prior=1)


@pytest.mark.parametrize("prior", [0, 0.7])
@pytest.mark.parametrize("heaviest", [1, 1e17])
def test_leaving_one_out_is_refitting_without_it(prior, heaviest):
    rng = np.random.default_rng(1)
    values, edges = np.append(0.1, rng.normal(size=39)), np.array([-1.5, -1.2, 0, 0.4, 1.5, 2])
    weights, counts = np.append(heaviest, rng.random(39)), np.append(1, rng.integers(0, 3, 39))
    density = ds.histogram(values, edges, weights=weights, counts=counts, prior=prior)
    expected = naive.loo_pdf(values, edges, weights, counts, prior)
    assert_allclose(np.exp(density.loo_logpdf()), expected, rtol=1e-10)


@pytest.mark.parametrize("prior", [0, 0.7])
def test_leaving_one_out_of_counted_rows_is_refitting_without_it(prior):
    rng = np.random.default_rng(1)
    values, edges = rng.normal(size=40), np.array([-1.5, -1.2, 0, 0.4, 1.5, 2])
    counts = rng.integers(0, 3, 40)
    density = ds.histogram(values, edges, counts=counts, prior=prior)
    expected = naive.loo_pdf(values, edges, np.ones(40), counts, prior)
    assert_allclose(np.exp(density.loo_logpdf()), expected, rtol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_tails_and_quantiles_cross_empty_bins(seed):
    rng = np.random.default_rng(seed)
    edges = np.append(0, np.cumsum(rng.exponential(size=90) ** 3))
    # 64 rows make every running share exact, so that some quantiles fall right on a gap.
    density = ds.histogram(rng.choice(edges[seed : 90 - seed], 64), edges)
    q = np.append(np.arange(129) / 128, [1e-300, *rng.random(50)])
    expected = [naive.quantile(edges, density.counts, share) for share in q]
    assert_allclose(density.ppf(q), expected, rtol=1e-12)
    assert_allclose(density.isf(1 - q[:129]), expected[:129], rtol=1e-12)
    x = np.concatenate([edges, expected, [-np.inf, np.inf]])
    below = np.interp(x, edges, np.append(0, np.cumsum(density.counts)) / 64)
    assert_allclose(density.cdf(x), below, rtol=1e-12)
    assert_allclose(density.sf(x), 1 - below, atol=1e-14)
    draws = density.sample(5000, rng=seed)
    assert density.pdf(draws).all()
    assert kstest(draws, density.cdf).pvalue > 0.001


def test_a_large_histogram_is_small_and_is_handed_its_rows_again():
    values = np.linspace(0, 1, 200_000)
    density = ds.histogram(values, 2)
    assert len(pickle.dumps(density)) < 1000
    assert_allclose(np.exp(density.loo_logpdf(values)), 2 * 99_999 / 199_999)
    with pytest.raises(TypeError, match=r"loo_logpdf\(X\)"):
        density.loo_logpdf()
    with pytest.raises(ValueError, match="not the fitted rows"):
        density.loo_logpdf(values**2)


def test_samples_follow_the_density(rows):
    density = ds.histogram(rows, AXES, prior=1)
    draws = density.sample(40_000, rng=0)
    seen = naive.cell_masses(draws, AXES)
    assert chisquare(seen.ravel(), 40_000 * density.probabilities.ravel()).pvalue > 0.01
    assert kstest(draws[draws[:, 0] < -1, 0] + 2, "uniform").pvalue > 0.01
    assert kstest(draws[draws[:, 2] > 0, 2] / 3, "uniform").pvalue > 0.01


def test_a_marginal_sums_out_the_other_columns(rows):
    density = ds.histogram(rows, AXES, prior=0.5)
    part = density.marginal([2, 0])
    assert_allclose(part.probabilities, density.probabilities.sum(axis=1).T)
    refitted = ds.histogram(part.data, part.edges, prior=2)
    assert_array_equal(refitted.counts, part.counts)
    assert_allclose(refitted.loo_logpdf(), part.loo_logpdf())


def test_columns_go_by_name():
    density = ds.histogram(FAITHFUL, 5)
    assert_array_equal(density.pdf(FAITHFUL[["waiting", "eruptions"]]), density.pdf(FAITHFUL))
    assert_array_equal(density.marginal("waiting").counts, np.histogram(FAITHFUL["waiting"], 5)[0])
    for wrong in ["wait"], [2], [], [0, "eruptions"]:
        with pytest.raises(ValueError, match="columns"):
            density.marginal(wrong)


def test_a_coarse_grid_holds_cell_averages(rows):
    density = ds.histogram(rows[:, :2], 40, range=(-4, 4))
    grid = density.grid((4, 8), limits=[(-3, 3), (-3.5, 3.5)])
    assert grid.averaged
    assert_allclose(grid.pdf, ds.histogram(rows[:, :2], (4, 8), range=(-4, 4)).heights, atol=1e-15)
    assert not density.grid(100).averaged


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("options", [{}, {"bins": 1, "range": (-200, 200), "prior": 1.0}])
def test_the_estimator_keeps_scikit_learns_rules(options):
    check_estimator(ds.HistogramDensity(**options))


def test_batches_give_the_same_as_one_fit():
    options = {"bins": 6, "range": {"eruptions": (2, 5), "waiting": (40, 100)}, "prior": 1}
    whole, streamed = ds.HistogramDensity(**options).fit(FAITHFUL), ds.HistogramDensity(**options)
    streamed.partial_fit(FAITHFUL[1:2]).partial_fit(FAITHFUL[:1])  # The first is all outside.
    streamed.partial_fit(FAITHFUL[["waiting", "eruptions"]][2:])
    assert_allclose(streamed.score_samples(FAITHFUL), whole.score_samples(FAITHFUL))
    assert streamed.density_.outside == whole.density_.outside > 0


def test_batches_need_fixed_edges():
    assert not hasattr(ds.HistogramDensity(), "partial_fit")
    with pytest.raises(ValueError, match="do not depend on the first batch"):
        ds.HistogramDensity(5, range=(0, None)).partial_fit(FAITHFUL)


def test_a_grid_search_picks_the_bins():
    estimator = ds.HistogramDensity(range=[(1, 6), (40, 100)], prior=0.5)
    assert GridSearchCV(estimator, {"bins": [1, 8, 200]}).fit(FAITHFUL).best_params_ == {"bins": 8}
