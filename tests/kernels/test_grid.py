import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densitas as ds
from densitas.core.grid import grid_points
from densitas.core.sample import read_sample
from densitas.kernels import cell_masses, cell_quadrature, gridding, point_values
from densitas.kernels.shapes import KERNELS
from densitas.kernels.spline_grid import lay_lattice
from tests.kernels import naive

TILTED = np.array([[1.0, 1.2], [1.2, 4.0]])


def assert_near_peak(grid, expected):
    assert np.abs(grid.pdf.ravel() - expected.ravel()).max() <= 1e-3 * expected.max()


def steps_of(grid):
    return np.array([axis[1] - axis[0] for axis in grid.axes])


def edges_of(grid):
    return [np.r_[a - s / 2, a[-1] + s / 2] for a, s in zip(grid.axes, steps_of(grid), strict=True)]


def cell_averages(density, grid, bounds=(None, None)):
    """A lattice rule that is irrational in the cell keeps its accuracy across jumps."""
    k, centres, half = np.arange(46368), grid_points(grid.axes), steps_of(grid) / 2
    shares = np.c_[k + 0.5, (k * 28657 + 0.5) % len(k)] / len(k)
    cells = zip(np.clip(centres - half, *bounds), np.clip(centres + half, *bounds), strict=True)
    return np.array([density.pdf(low + (high - low) * shares).mean() for low, high in cells])


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "parzen"])
@pytest.mark.parametrize(
    ("bandwidth", "size"), [([0.2], 300), (TILTED / 9, (70, 50)), ([1] * 4, 3)]
)
def test_a_fine_grid_holds_point_values(kernel, bandwidth, size):
    X = np.random.default_rng(0).normal(size=(20_000, len(bandwidth)))
    density = ds.kde(X, bandwidth, kernel=kernel)
    grid = density.grid(size, limits=(-1, 1) if len(bandwidth) == 4 else None)
    assert not grid.averaged
    assert grid.pdf.shape == tuple(map(len, grid.axes))
    assert_near_peak(grid, density.pdf(grid_points(grid.axes)))


@pytest.mark.parametrize("kernel", ["epanechnikov", "linear", "exponential", "tophat"])
@pytest.mark.parametrize("decimals", [1, 15])
def test_a_grid_of_many_rows_keeps_the_tolerance(kernel, decimals):
    x = np.random.default_rng(0).normal(size=400_000).round(decimals)
    density = ds.kde(x, 1.0, kernel=kernel)
    grid = density.grid(101, limits=(-5, 5))
    assert_near_peak(grid, density.pdf(grid.axes[0]))


def test_a_grid_in_the_far_tail_is_held_to_its_own_peak():
    density = ds.kde(np.random.default_rng(0).normal(size=50_000), 0.5)
    grid = density.grid(2000, limits=(12, 14))
    assert_near_peak(grid, density.pdf(grid.axes[0]))


@pytest.mark.parametrize("kernel", ["epanechnikov", "linear", "exponential"])
def test_a_grid_of_rows_too_light_for_single_precision_keeps_the_tolerance(kernel):
    X, weights = np.random.default_rng(0).normal(size=(500, 2)), np.full(500, 1e-44)
    X[0], weights[0] = 1e4, 1.0
    density = ds.kde(X, 0.3, kernel=kernel, weights=weights)
    grid = density.grid(32, limits=(-3, 3))
    assert_near_peak(grid, density.pdf(grid_points(grid.axes)))


def test_a_grid_too_coarse_for_the_bandwidth_invents_no_mass():
    grid = ds.kde([0, 1, 2, 3, 1e5]).grid(256)
    assert grid.averaged
    assert "cell averages" in repr(grid)
    assert grid.pdf.sum() * steps_of(grid)[0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("kernel", [*KERNELS, lambda r: (1 + r * r) ** -3.0])
@pytest.mark.parametrize("step", [1.01, 2.7, 1e4])
@pytest.mark.parametrize("copies", [1, 10_000])
def test_cell_averages_in_one_column(kernel, step, copies):
    x, weights = np.array([step / 2 - 0.31, 2.5 * step + 0.5, 9.5 * step]), [3, 2, 1]
    density = ds.kde(np.tile(x, copies), 1.0, kernel=kernel, weights=weights * copies)
    grid = density.grid(10, limits=(0, 9 * step))
    u = np.linspace(-40, 40, 800_001)
    cdf = np.r_[0, np.cumsum(np.exp(naive.log_heights(kernel, u[1:, None] - 5e-5))) * 1e-4]
    below = np.average(np.interp(edges_of(grid)[0][:, None] - x, u, cdf), 1, weights)
    assert grid.averaged
    assert_near_peak(grid, np.diff(below) / step)


@pytest.mark.parametrize(
    "kernel", ["gaussian", "exponential", "tophat", "linear", "triweight", "parzen"]
)
@pytest.mark.parametrize("bandwidth", [[1.0, 2.0], TILTED], ids=["upright", "tilted"])
@pytest.mark.parametrize("steps", [(1.1, 2.1), (3.0, 0.4), (4.5, 9.0)])
def test_cell_averages_in_two_columns(kernel, bandwidth, steps):
    X = np.array([[2.23, 1.57], [-0.7, 0.1]])
    density = ds.kde(X, bandwidth, kernel=kernel)
    grid = density.grid((3, 5), limits=[(0, 2 * steps[0]), (0, 4 * steps[1])])
    assert grid.averaged
    assert_near_peak(grid, cell_averages(density, grid))


@pytest.mark.parametrize(
    ("dimension", "step"), [(2, 1.01), (2, 6), (2, 1e5), (3, 1.5), (3, 1e5), (4, 3)]
)
def test_gaussian_cell_averages_are_differences_of_the_normal_cdf(dimension, step):
    X = np.random.default_rng(0).normal(size=(3, dimension)) + step * 1.5
    grid = ds.kde(X, 1.0).grid(5, limits=(0, 4 * step))
    masses = [
        np.diff(stats.norm.cdf(edges - x[:, None]))
        for edges, x in zip(edges_of(grid), X.T, strict=True)
    ]
    expected = np.einsum(
        *(part for a, m in enumerate(masses) for part in (m, [9, a])), range(dimension)
    )
    assert_near_peak(grid, expected / len(X) / step**dimension)


def test_collinear_columns_keep_their_mass_on_a_grid():
    x = np.random.default_rng(0).normal(size=500)
    grid = ds.kde(np.c_[x, 2 * x], [[0.1, 0.2 - 1e-9], [0.2 - 1e-9, 0.4]]).grid(64)
    assert_allclose(grid.pdf.sum() * steps_of(grid).prod(), 1, atol=1e-3)


@pytest.mark.parametrize(
    ("dimension", "kernel", "options", "message"),
    [
        (2, "gaussian", {"size": 10**6}, "limit is 16,777,216"),
        (2, "gaussian", {"size": 1}, "at least 2"),
        (2, "gaussian", {"size": (4, 4, 4)}, "one number or 2"),
        (1, "gaussian", {"limits": (1, 0)}, "low below its high"),
        (8, "gaussian", {"size": 4}, "narrower limits"),
    ],
)
def test_an_impossible_grid_is_refused(dimension, kernel, options, message):
    with pytest.raises(ValueError, match=message):
        ds.kde(np.zeros((1, dimension)), 1.0, kernel=kernel).grid(**options)


def convolved(density, axes):
    return gridding._convolved(density._mixture, axes, density._mixture.bandwidth.scales)


def exact_values(X, axes, bandwidth, kernel, weights=None):
    return np.exp(naive.logpdf(X, grid_points(axes), bandwidth, kernel, weights))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("decimals", [0, 15])
@pytest.mark.parametrize(("bandwidth", "size"), [(0.1, 161), (2.0, 161), (2.0, 3001)])
def test_a_line_from_bins_keeps_the_tolerance(kernel, decimals, bandwidth, size):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_t(2, 600).round(decimals), rng.random(600)
    density = ds.kde(np.tile(x, 50), bandwidth, kernel=kernel, weights=np.tile(weights, 50))
    grid = density.grid(size, limits=(-5, 5))
    assert_near_peak(grid, exact_values(x, grid.axes, bandwidth, kernel, weights))
    assert np.array_equal(grid.pdf, convolved(density, grid.axes))


@pytest.mark.parametrize("kernel", list(KERNELS)[1:])
@pytest.mark.parametrize(
    ("bandwidth", "decimals", "limits"),
    [(0.6, 15, (-5, 5)), (0.61, 0, (-5, 5)), (TILTED, 15, (0, 4)), ([1, 2, 1.5], 15, (-3, 3))],
)
def test_a_convolved_grid_keeps_the_tolerance(kernel, bandwidth, decimals, limits):
    rng, size = np.random.default_rng(0), (9, 10, 11) if np.size(bandwidth) == 3 else (40, 33)
    X, weights = rng.normal(size=(400, len(size))).round(decimals), rng.random(400)
    density = ds.kde(np.tile(X, (30, 1)), bandwidth, kernel=kernel, weights=np.tile(weights, 30))
    grid = density.grid(size, limits=limits)
    assert grid.pdf.min() >= 0
    assert_near_peak(grid, exact_values(X, grid.axes, bandwidth, kernel, weights))
    if np.size(bandwidth) == 1:
        assert np.array_equal(grid.pdf, convolved(density, grid.axes))


@pytest.mark.parametrize("kernel", list(KERNELS)[4:])
@pytest.mark.parametrize("bandwidth", [1.0, TILTED], ids=["upright", "tilted"])
def test_a_spline_stays_within_its_bound_of_a_compact_kernel(kernel, bandwidth, monkeypatch):
    found = []

    def record(*arguments, add_up=point_values.sum_by_spline):
        found.append(add_up(*arguments))
        return found[-1]

    monkeypatch.setattr(point_values, "sum_by_spline", record)
    monkeypatch.setattr(point_values, "tiles_cost", lambda *_: np.inf)
    axes = (np.linspace(-2, 2, 81),) * 2
    for row in np.random.default_rng(0).uniform(0, 0.05, (3, 1, 2)):
        mixture = ds.kde(row, bandwidth, kernel=kernel)._mixture
        point_values.point_values(mixture, axes, 1.0)
        expected = exact_values(row, axes, bandwidth, kernel) * np.exp(mixture.log_volume)
        assert np.abs(found[-1][0].ravel() - expected).max() <= found[-1][1]


@pytest.mark.parametrize("bandwidth", [1.0, TILTED], ids=["upright", "tilted"])
@pytest.mark.parametrize("step", [0.05, 0.49, 0.79])
def test_a_spline_and_a_tip_add_up_to_the_exponential(bandwidth, step, monkeypatch):
    monkeypatch.setattr(point_values, "_PER_PAIR", np.inf)
    axes = (np.arange(-12, 13) * step,) * 2
    for row in np.random.default_rng(0).uniform(0, step, (6, 1, 2)):
        mixture = ds.kde(row, bandwidth, kernel="exponential")._mixture
        found = point_values.point_values(mixture, axes, 1e-3).ravel()
        errors = found - exact_values(row, axes, bandwidth, "exponential")
        assert np.abs(errors).max() <= point_values.TIP_ERROR * found.max()


@pytest.mark.parametrize("kernel", ["tophat", "parzen"])
def test_grid_points_on_a_flat_kernels_edge_fall_as_they_do_for_pdf(kernel):
    X = np.random.default_rng(0).integers(0, 4, (2000, 2)) / 10
    density = ds.kde(X, 0.2, kernel=kernel)
    grid = density.grid(11, limits=(-0.3, 0.7))
    assert_near_peak(grid, density.pdf(grid_points(grid.axes)))


def test_a_spline_declines_a_grid_that_it_cannot_vouch_for():
    density = ds.kde(np.random.default_rng(0).normal(size=(50_000, 2)), 0.3, kernel="exponential")
    grid = density.grid(40, limits=(6.5, 12))
    assert convolved(density, grid.axes) is None
    assert_near_peak(grid, density.pdf(grid_points(grid.axes)))


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
@pytest.mark.parametrize("bandwidth", [[1.0, 2.0], TILTED], ids=["upright", "tilted"])
@pytest.mark.parametrize("steps", [(1.19, 2.39), (1.5, 0.4), (2.5, 5.0)])
def test_a_spline_gives_the_cell_averages_of_many_rows(kernel, bandwidth, steps, monkeypatch):
    X, found = np.array([[2.23, 1.57], [-0.7, 0.1]]), []

    def record(*arguments, add_up=cell_masses._by_spline):
        found.append(add_up(*arguments))
        return found[-1]

    monkeypatch.setattr(cell_masses, "_by_spline", record)
    density = ds.kde(np.tile(X, (50_000, 1)), bandwidth, kernel=kernel)
    grid = density.grid((3, 5), limits=[(0, 2 * steps[0]), (0, 4 * steps[1])])
    assert found[0] is not None or steps[0] > 2
    assert_near_peak(grid, cell_averages(ds.kde(X, bandwidth, kernel=kernel), grid))


@pytest.mark.parametrize(
    "options",
    [
        {"period": 6},
        {"bounds": (0, None), "boundary": {0: "reflect", 1: "transform"}},
        {"adaptive": [1, 2, 1.5], "weights": [3, 1, 2]},
    ],
)
def test_scattered_rows_give_the_averages_that_queries_at_the_nodes_do(options, monkeypatch):
    density = ds.kde([[0.1, 0.3], [2.0, 5.9], [5.5, 1.0]], TILTED / 9, **options)
    monkeypatch.setattr(gridding, "_MOST_IMAGES", 0)
    with monkeypatch.context() as patch:
        patch.setattr(cell_quadrature, "average_by_scattering", lambda *_: None)
        expected = density.grid(7).pdf
    monkeypatch.setattr(cell_quadrature, "_MOST_NODES", 0)
    assert_near_peak(density.grid(7), expected)


@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "epanechnikov"])
@pytest.mark.parametrize("options", [{"period": 6}, {"bounds": (0, 6)}, {"bounds": (0, None)}])
def test_folded_cell_averages_keep_the_tolerance(kernel, options):
    density = ds.kde([[0.1, 0.3], [2.0, 5.9], [5.5, 1.0]], TILTED / 9, kernel=kernel, **options)
    grid = density.grid((4, 3), limits=(0, 6))
    assert gridding._tabulated_masses(density._mixture, grid.axes) is not None
    assert_near_peak(grid, cell_averages(density, grid, options.get("bounds", (None, None))))


@pytest.mark.parametrize("options", [{"period": 6}, {"bounds": (0, None)}])
def test_folded_cells_too_unlike_for_a_table_are_still_averaged(options):
    density = ds.kde([[1.6, 1.3], [2.0, 0.9]], 0.3, **options)
    grid = density.grid((3, 2), limits=[(1, 3), (1, 1.00001)])
    assert_near_peak(grid, cell_averages(density, grid))


@pytest.mark.parametrize(
    ("kernel", "bound"), [("exponential", 1e-3), ("epanechnikov", 1e-3), ("parzen", 3e-2)]
)
def test_cell_averages_in_three_columns_keep_their_stated_error(kernel, bound):
    density = ds.kde([[0.3, 0.6, 1.1], [1.9, 0.2, 0.4]], 1.0, kernel=kernel)
    grid = density.grid(2, limits=(0, 1.3))
    offsets = (stats.qmc.Sobol(3, seed=0).random_base2(16) - 0.5) * 1.3
    expected = [density.pdf(point + offsets).mean() for point in grid_points(grid.axes)]
    assert np.abs(grid.pdf.ravel() - expected).max() <= bound * max(expected)


@pytest.mark.parametrize("thinness", [1e-8, 1e-11])
def test_a_thin_periodic_ridge_has_the_averages_of_its_line(thinness):
    x, H = np.array([0.2, 1.5, 3.1]), np.array([[1, 2], [2, 4 + thinness]]) / 25
    grid = ds.kde(np.c_[x, 2 * x], H, period={0: 4}).grid(8, limits=[(0.25, 3.75), (-3, 9)])
    along = (x[:, None] + stats.norm.ppf(np.linspace(0, 1, 20_001)[1:-1]) / 5).ravel()
    counts = np.histogram2d(along % 4, 2 * along, edges_of(grid))[0]
    assert_near_peak(grid, counts / len(along) / steps_of(grid).prod())


def test_a_close_view_of_a_wide_kernel_lays_no_vast_lattice():
    rows, axis = read_sample(np.array([[-4.0, -4.0], [4.0, 4.0]])), np.linspace(-0.3, 0.3, 512)
    assert lay_lattice(rows, (axis, axis), np.ones(2), np.full(2, 0.5)) is not None
    assert lay_lattice(rows, (axis, axis), np.ones(2), np.full(2, 1.8)) is None
