import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import densitas as ds
from tests.tables import table

FAITHFUL = table("faithful")
GLASS = table("glass")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_a_curve_is_the_density_with_its_name_and_rug():
    density = ds.kde(FAITHFUL["waiting"], 3.0)
    ax = density.plot(rug=True, color="red", label="mine")
    x, y = ax.lines[0].get_data()
    assert_allclose(y, density.pdf(x), atol=1e-3 * y.max())
    assert np.trapezoid(y, x) > 0.999
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_ylim()[0]) == ("waiting", "density", 0)
    assert [tick[0, 0] for tick in ax.collections[-1].get_segments()] == list(FAITHFUL["waiting"])
    assert ax.get_legend_handles_labels()[1] == ["mine"]


def test_a_second_curve_shares_the_axes():
    ax = ds.histogram([0, 1, 1.5], [0, 1, 2]).plot()
    assert_allclose(
        ax.lines[0].get_xydata().T, [[0, 0, 1, 1, 2, 2], np.array([0, 1, 1, 2, 2, 0]) / 3]
    )
    assert ds.kde([10], 0.1).plot(ax) is ax
    assert ax.get_xlim()[0] < 0 < 10 < ax.get_xlim()[1]
    assert ax.get_ylim()[1] > 3.9


def test_contours_lie_at_their_levels():
    density = ds.kde(FAITHFUL, [0.3, 5])
    ax = density.plot()
    lines = ax.collections[1]
    assert len(lines.levels) >= 5
    for level, segments in zip(lines.levels, lines.allsegs, strict=True):
        assert_allclose(density.pdf(np.concatenate(segments)), level, rtol=0.05)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("eruptions", "waiting")
    assert ax.figure.axes[1].get_ylabel() == "density"


def test_a_flat_density_is_filled():
    ax = ds.kde([[0, 0]], 1, kernel="parzen").plot()
    assert ax.collections[0].get_paths()[0].contains_point((0.1, 0.1))


def test_a_histogram_of_two_columns_shows_its_cells():
    density = ds.histogram(FAITHFUL, (4, 7))
    ax = density.plot(colorbar=False, limits=[(0, 6), (0, 100)])
    assert_allclose(ax.collections[0].get_array().filled(0), density.heights.T)
    assert (len(ax.figure.axes), ax.get_xlim()) == (1, (0, 6))


@pytest.mark.parametrize("kernel", ["gaussian", "tophat"])
def test_a_corner_plot_has_every_column_and_pair(kernel):
    density = ds.kde(GLASS[["Na", "Al", "Si"]], 0.3, kernel=kernel)
    panels = density.plot(rug=True).child_axes
    assert [panel.get_xlabel() for panel in panels] == ["", "", "", "Na", "Al", "Si"]
    assert [panel.get_ylabel() for panel in panels] == ["", "Al", "", "Si", "", ""]
    x, y = panels[2].lines[0].get_data()
    assert np.trapezoid(x * y, x) == pytest.approx(GLASS["Al"].mean(), rel=0.01)
    assert_allclose(panels[4].collections[-1].get_offsets(), GLASS[["Al", "Si"]])


def test_a_corner_plot_says_that_it_stops_at_eight_columns():
    with pytest.warns(UserWarning, match="first 8 of 10"):
        ax = ds.histogram(GLASS).plot()
    assert len(ax.child_axes) == 36


def test_a_far_stray_is_noted_and_does_not_squeeze_the_picture():
    ax = ds.kde(np.append(np.linspace(2, 4, 99), 9999), 0.2).plot()
    assert 0 < ax.get_xlim()[0] < 2 < 4 < ax.get_xlim()[1] < 6
    assert ax.get_title("right") == "About 1% of the mass lies beyond the axes."


# The circled letter is not in Matplotlib's default font, but is in another that it ships.
@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("name", [r"cost $\nosuch{$ net", "Ⓐ durée"])
def test_a_name_is_drawn_as_it_is_spelt(name):
    ax = ds.histogram(pd.Series([1, 2, 4], name=name)).plot()
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel() == name


@pytest.mark.parametrize(
    ("options", "message"),
    [({"labels": ["a", "b"]}, "labels"), ({"limits": (1, 0)}, "limits"), ({"rug": True}, "rug=X")],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ds.histogram(np.arange(200_000), 2).plot(**options)
