"""Every way of summing keeps |ln S − exact| ≤ rtol at every query, on awkward data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.special import logsumexp

import densitas as ds
from densitas.kernels.shapes import CONE, EXPONENTIAL, GAUSSIAN, KERNELS
from densitas.kernels.sums import lattice, levels, planner, proxies
from densitas.kernels.sums.direct import direct_sum
from densitas.kernels.sums.lattice import Window, lattice_sum
from densitas.kernels.sums.strips import strips_sum
from densitas.kernels.sums.summands import Summands
from densitas.kernels.sums.tree import tree_sum
from tests.kernels import naive

SHAPES = {
    "clustered": lambda rng, size: rng.normal(size=size) + 12 * rng.integers(3, size=(size[0], 1)),
    "heavy": lambda rng, size: rng.standard_cauchy(size),
    "duplicated": lambda rng, size: rng.integers(4, size=size) * 1.0,
    "offset": lambda rng, size: rng.normal(size=size) + 1.7e9,
    "far apart": lambda rng, size: (
        rng.normal(size=size) + 1e12 * rng.integers(2, size=(size[0], 1))
    ),
}


@st.composite
def problems(draw, dimensions):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, dimension = draw(st.sampled_from([2, 7, 33, 130, 700])), draw(st.sampled_from(dimensions))
    points = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, (rows + 45, dimension))
    X, Q = points[:rows], points[rows:]
    Q[:15] += rng.normal(size=(15, dimension)) * np.geomspace(0.5, 300, 15)[:, None]
    decades = draw(st.sampled_from([0, 1, 17, 200]))
    masses = 10.0 ** (-decades * rng.random(rows)) if decades else None
    own = rng.integers(rows, size=45) if draw(st.booleans()) else None
    if own is not None:
        Q[20:], own[:3] = X[own[20:]], -1
    factors = rng.choice([1, 1.19, 1.5, 2, 9.3], rows) if draw(st.integers(0, 2)) == 2 else None
    return X, Q, masses, own, draw(st.sampled_from([0.07, 1.0, 3.0])), factors


def exact(X, Q, masses, own, widths, kernel, factors):
    logs = naive.log_heights(
        kernel, (Q[:, None] - X) / widths / (1 if factors is None else factors[:, None])
    )
    logs -= naive.log_heights(kernel, 0 * widths)
    if own is not None:
        logs[own >= 0, own[own >= 0]] = -np.inf
    return logsumexp(logs + (0 if masses is None else np.log(masses)), axis=1)


def assert_within(result, expected, rtol):
    np.testing.assert_allclose(result, expected, atol=rtol + 2e-12, rtol=2e-14)


def by_column(points):
    return np.ascontiguousarray(points.T)


# One case for each compiled form, each kind of ruler and each exponential.
@pytest.mark.parametrize("add_up", [direct_sum, tree_sum])
@pytest.mark.parametrize(
    ("kernel", "stretch", "rtol"),
    [
        ("gaussian", 1, 1e-6),
        ("gaussian", 1, 0.05),
        ("gaussian", 1, 1e-10),
        ("gaussian", 1, 0),
        ("gaussian", 3, 1e-6),
        ("exponential", 1, 1e-6),
        ("tophat", 3, 1e-6),
        ("parzen", 2, 1e-6),
        ("linear", 1, 1e-6),
        ("epanechnikov", 1, 1e-6),
        ("epanechnikov", 3, 1e-6),
        ("cosine", 1, 1e-6),
        ("triweight", 1, 1e-6),
    ],
)
@settings(max_examples=30)
@given(problem=problems([1, 2, 3, 5, 17]))
def test_pairwise_sums(add_up, kernel, stretch, rtol, problem):
    X, Q, masses, own, h, factors = problem
    widths = h * np.resize([1.0, stretch], X.shape[1])
    result = add_up(
        Summands(by_column(X), masses, KERNELS[kernel], widths, factors), by_column(Q), rtol, own
    )
    expected = exact(X, Q, masses, own, widths, kernel, factors)
    # A compact kernel's value near its edge is a difference, and rounds like one.
    assert_within(result, expected, rtol if kernel == "gaussian" else 1e-6)


@pytest.mark.parametrize(
    ("kernel", "stretch"), [("tophat", 3), ("parzen", 2), ("epanechnikov", 1), ("cosine", 1)]
)
@settings(max_examples=40)
@given(problem=problems([1, 2, 3, 5]))
def test_strips_miss_no_row(kernel, stretch, problem):
    X, Q, masses, own, h, factors = problem
    widths = h * np.resize([1.0, stretch], X.shape[1])
    summands = Summands(by_column(X), masses, KERNELS[kernel], widths, factors)
    result = strips_sum(summands, by_column(Q), own, np.inf)
    assert_within(result, exact(X, Q, masses, own, widths, kernel, factors), 1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dimension", "h"), [(2, 0.05), (2, 1.0), (3, 0.3), (3, 2.0)])
def test_thin_strips_miss_no_row(shape, dimension, h):
    X = by_column(SHAPES[shape](np.random.default_rng(0), (8000, dimension)))
    summands, own = (
        Summands(X, None, KERNELS["epanechnikov"], np.full(dimension, h)),
        np.arange(8000),
    )
    expected = direct_sum(summands, X[:, ::5].copy(), 0, own[::5].copy())
    assert_within(strips_sum(summands, X, own, np.inf)[::5], expected, 1e-9)


@pytest.mark.parametrize("kernel", ["exponential", "linear", "epanechnikov", "triweight", "cosine"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("dimension", "h", "decades", "factors"),
    [
        (1, 1.3, 0, None),
        (1, 1.3, 200, [1, 1.5, 4]),
        (2, 2.5, 200, None),
        (2, 4.0, 0, [1, 3]),
        (3, 9.0, 1, None),
    ],
)
def test_whole_nodes_match_their_rows(kernel, shape, dimension, h, decades, factors):
    rng = np.random.default_rng(0)
    X = by_column(SHAPES[shape](rng, (6000, dimension)))
    masses, own = 10.0 ** (-decades * rng.random(6000)), np.arange(0, 6000, 6)
    factors = factors and rng.choice(factors, 6000).astype(float)
    summands = Summands(X, masses, KERNELS[kernel], np.full(dimension, h), factors)
    Q = X.take(own, axis=1)
    for queries, left_out in (Q + h * rng.normal(size=Q.shape), None), (Q, own):
        expected = direct_sum(summands, queries, 1e-6, left_out)
        assert_within(tree_sum(summands, queries, 1e-6, left_out), expected, 1e-6)


@pytest.mark.parametrize("kernel", ["linear", "epanechnikov", "triweight", "cosine"])
def test_a_whole_node_at_the_edge_keeps_full_precision(kernel):
    """The heavy rows are where the kernel is a millionth of its height at the light ones."""
    rng = np.random.default_rng(0)
    X = np.vstack([np.linspace(0, 0.4, 3000), 1e-4 * rng.random(3000)])
    masses = np.exp(-np.arange(3000) / 5)
    Q = np.vstack([1 - np.geomspace(1e-3, 0.5, 64), np.zeros(64)])
    summands = Summands(X, masses, KERNELS[kernel], np.ones(2))
    assert_within(tree_sum(summands, Q, 0, None), direct_sum(summands, Q, 0, None), 0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dimension", "h", "decades"), [(1, 0.7, 0), (1, 2.0, 200), (2, 30.0, 1)])
def test_whole_nodes_of_a_gaussian_keep_full_precision(shape, dimension, h, decades):
    rng = np.random.default_rng(0)
    X, masses = (
        by_column(SHAPES[shape](rng, (9000, dimension))),
        10.0 ** (-decades * rng.random(9000)),
    )
    summands = Summands(X, masses, KERNELS["gaussian"], np.full(dimension, h))
    Q = X[:, :600] + h * rng.normal(size=(dimension, 600)) * np.geomspace(0.01, 30, 600)
    np.testing.assert_allclose(
        tree_sum(summands, Q, 0, None), direct_sum(summands, Q, 0, None), atol=5e-14, rtol=4e-15
    )


def test_the_steepness_covers_the_gaussian_from_each_distance_on():
    r = np.linspace(0, 30, 3001)
    hermite = np.maximum.accumulate(np.abs(np.polynomial.hermite_e.hermeval(r, [0] * 8 + [1])))
    beyond = np.maximum.accumulate((hermite * np.exp(-r * r / 2))[::-1])[::-1] / 40320
    bound = np.polynomial.polynomial.polyval(r * r, proxies._STEEPNESS[GAUSSIAN])
    assert (beyond <= bound * np.exp(-r * r / 2)).all()


@pytest.mark.parametrize(("form", "profile"), [(CONE, np.negative), (EXPONENTIAL, np.exp)])
def test_the_steepness_covers_the_eighth_derivative_along_every_line(form, profile):
    """Taylor's coefficient, by Cauchy's integral round a circle that keeps clear of the tip."""
    r, cosine = np.geomspace(1e-3, 500, 60)[:, None, None], np.linspace(-1, 1, 201)[:, None]
    t = np.minimum(r / 2, 8) * np.exp(2j * np.pi * np.arange(64) / 64)
    values = profile(r - np.sqrt(r * r + 2 * r * cosine * t + t * t))
    largest = np.abs((values / t**8).mean(axis=2)).max(axis=1)
    bound = np.polynomial.polynomial.polyval(1 / r.ravel(), proxies._STEEPNESS[form])
    assert (largest <= bound + 1e-20).all()
    assert (largest > bound / 10).all()


@settings(max_examples=150)
@given(problems([1, 2, 3]), st.sampled_from([1.5, 2, 3.5, 7]), st.sampled_from([3, 6, 9]))
def test_the_lattice_answers_only_within_the_bound(problem, fineness, reach):
    """Whatever the window: even a lattice too coarse or too short must refuse rather than err."""
    X, Q, masses, own, h, factors = problem
    widths = h * np.array([1.0, 1.5, 0.8])[: X.shape[1]]
    summands = Summands(by_column(X), masses, KERNELS["gaussian"], widths, factors)
    margin = widths * (40 if X.shape[1] < 3 else 10 / fineness)
    window = Window(Q[-1] - margin, Q[-1] + margin, min(fineness, 12 / X.shape[1]), reach)
    expected = exact(X, Q, masses, own, widths, "gaussian", factors)
    for rtol in 1e-2, 1e-4, 1e-6, 1e-8:
        result = lattice_sum(summands, by_column(Q), rtol, own, window)
        answered = ~np.isnan(result)
        assert_within(result[answered], expected[answered], rtol)


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize("nodes_in_cache", [0, 2**30], ids=["slabs", "copies"])
def test_the_lattice_answers_the_bulk(dimension, nodes_in_cache, monkeypatch):
    monkeypatch.setattr(lattice, "_NODES_IN_CACHE", nodes_in_cache)
    rng = np.random.default_rng(dimension)
    X, Q = rng.normal(size=(2, dimension, 70_000))
    summands = Summands(X, rng.random(70_000), KERNELS["gaussian"], np.full(dimension, 0.4))
    window = Window(np.full(dimension, -2.0), np.full(dimension, 2.5), 3.5, 8)
    result = lattice_sum(summands, Q, 1e-6, None, window)
    inside = ((Q >= -2) & (Q <= 2.5)).all(axis=0)
    assert_array_equal(np.isnan(result), ~inside)
    some = np.flatnonzero(inside)[::300]
    assert_within(result[some], direct_sum(summands, Q.take(some, axis=1), 0, None), 1e-6)


def test_interpolated_levels_are_within_their_doubt_of_each_kernel():
    factors = np.r_[1.0, np.geomspace(1, 5, 999), np.sqrt(4 / (3 + levels._PLACES))]
    X, r = np.arange(len(factors), dtype=float)[None], np.linspace(0, 40, 400)
    summands = Summands(X, None, KERNELS["gaussian"], np.ones(1), factors)
    sums, doubts = np.zeros((2, len(factors), len(r)))
    for level in levels.levels_of(summands):
        rows = level.rows.coordinates[0].astype(int)
        terms = np.exp(-0.5 * (r / level.widths) ** 2)
        doubts[rows] += level.doubt * terms
        sums[rows] += 0 if level.doubt else level.masses()[:, None] * terms
    errors = np.abs(sums - np.exp(-0.5 * (r / factors[:, None]) ** 2))
    assert 0.01 < (errors / doubts).max() <= 1


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("decades", [0, 30])
def test_the_lattice_sums_a_different_factor_for_every_row(dimension, decades):
    rng = np.random.default_rng(dimension)
    X = rng.standard_t(3, size=(dimension, 3000))
    masses, factors = 10.0 ** (-decades * rng.random(3000)), 1 + 2 * rng.random(3000) ** 4
    summands = Summands(X, masses, KERNELS["gaussian"], np.full(dimension, 0.4), factors)
    window = Window(np.full(dimension, -9.0), np.full(dimension, 9.0), 3.5, 8)
    for Q, own in (2 * X, None), (X, np.arange(3000)):
        result = lattice_sum(summands, Q, 1e-6, own, window)
        answered = ~np.isnan(result)
        assert answered.mean() > 0.7
        assert_within(result[answered], direct_sum(summands, Q, 0, own)[answered], 1e-6)


@pytest.fixture
def ways_used(monkeypatch):
    used = []

    def record(name, function):
        def recorded(summands, queries, *arguments, **options):
            used.append((name, queries.shape[1]))
            return function(summands, queries, *arguments, **options)

        monkeypatch.setattr(planner, name, recorded)

    for name in "direct_sum", "tree_sum", "lattice_sum", "strips_sum":
        record(name, getattr(planner, name))
    return used


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_the_planner_keeps_the_bound_on_large_tables(shape, dimension, ways_used):
    rng = np.random.default_rng(dimension)
    X, Q = SHAPES[shape](rng, (80_000, dimension)).reshape(2, -1, dimension)
    Q[:4000] += rng.normal(size=(4000, dimension)) * 6
    weights = 10.0 ** (-8 * rng.random(len(X)))
    density = ds.kde(X, 0.6, weights=weights)
    logs, left_out = density.logpdf(Q), density.loo_logpdf()
    assert "lattice_sum" in dict(ways_used) or shape == "duplicated"
    some = np.argsort(logs)[np.geomspace(1, len(Q) - 1, 40).astype(int)]
    assert_within(logs[some], naive.logpdf(X, Q[some], 0.6, weights=weights), 1e-6)
    some = np.r_[
        np.argsort(left_out)[np.geomspace(1, len(X) - 1, 20).astype(int)], weights.argmax()
    ]
    assert_within(left_out[some], naive.loo_logpdf(X, 0.6, weights=weights, rows=some), 1e-6)


@pytest.mark.parametrize(
    ("rows", "queries", "dimension", "first"),
    [
        (200, 200, 2, "direct"),
        (50_000, 1, 2, "direct"),
        (20_000, 3000, 6, "tree"),
        (50_000, 50_000, 2, "lattice"),
    ],
)
def test_the_planner_picks_each_way_where_it_clearly_wins(
    rows, queries, dimension, first, ways_used
):
    X = SHAPES["clustered"](np.random.default_rng(0), (rows + queries, dimension))
    ds.kde(X[:rows], 0.3).logpdf(X[rows:])
    assert ways_used[0][0] == f"{first}_sum"


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize(("h", "way"), [(0.1, "strips_sum"), (100.0, "tree_sum")])
def test_compact_kernels_never_visit_every_pair(dimension, h, way, ways_used):
    X, Q = np.random.default_rng(0).normal(size=(2, 20_000, dimension))
    logs = ds.kde(X, h, kernel="epanechnikov").logpdf(Q)
    assert ways_used[-1][0] == way
    assert_within(logs[::500], naive.logpdf(X, Q[::500], h, "epanechnikov"), 1e-9)


@pytest.mark.parametrize("kernel", ["exponential", "tophat"])
@pytest.mark.parametrize("dimension", [1, 3])
def test_tied_rows_and_queries_are_summed_once(kernel, dimension, ways_used):
    rng = np.random.default_rng(0)
    X, Q = np.round(rng.normal(size=(2, 20_000, dimension)) * 1.5)
    weights = rng.random(len(X))
    logs = ds.kde(X, 1.2, kernel=kernel, weights=weights).logpdf(Q)
    assert ways_used[0][1] < 2000
    assert_within(logs[::400], naive.logpdf(X, Q[::400], 1.2, kernel, weights), 1e-6)


def test_an_outlier_or_a_distant_cluster_does_not_stretch_the_lattice(ways_used):
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    X[:50_000] += 1e9
    X[-1] = -1e12
    ds.kde(X, 0.2).logpdf(X)
    assert sum(count for way, count in ways_used if way != "lattice_sum") < 1000


@pytest.mark.parametrize(
    ("rows", "queries", "dimension"), [(150_000, 150_000, 2), (20_000, 700, 5), (300_000, 9, 3)]
)
def test_answers_depend_on_neither_threads_nor_earlier_calls(rows, queries, dimension):
    X = np.random.default_rng(0).standard_t(3, size=(rows + queries, dimension))
    density = ds.kde(X[:rows], 0.2)
    with ds.threads(1):
        alone = density.logpdf(X[rows:])
    with ds.threads(3):
        assert_array_equal(density.logpdf(X[rows:]), alone)
    assert_within(alone[:9], naive.logpdf(X[:rows], X[rows : rows + 9], 0.2), 1e-6)
