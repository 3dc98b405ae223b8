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


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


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


def test_contours_are_the_regions_that_their_labels_name():
    density = ds.kde(FAITHFUL, [0.3, 5])
    ax = density.plot(colorbar=True)
    assert_allclose(
        ax.collections[1].levels, [density.hdr(p).level for p in (0.95, 0.8, 0.5, 0.25)], 1e-5
    )
    assert sorted(text.get_text() for text in ax.texts) == ["25%", "50%", "80%", "95%"]
    for text in ax.texts:
        level = density.hdr(float(text.get_text()[:-1]) / 100).level
        assert_allclose(density.pdf(text.get_position()), level, rtol=0.05)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("eruptions", "waiting")
    assert ax.figure.axes[1].get_ylabel() == "density"


def test_contours_too_small_to_label_get_a_key():
    ax = ds.MultivariateNormal([0, 0], np.eye(2)).plot(limits=(-50, 50), hdr=[0.9, 0.5])
    assert (legend_of(ax), list(ax.texts)) == (["50%", "90%"], [])


def test_a_band_a_histogram_and_a_region_go_with_the_curve():
    weights = FAITHFUL["eruptions"]
    density = ds.kde(FAITHFUL["waiting"], 3.0, weights=weights)
    ax = density.plot(band=0.9, histogram=True, hdr=0.8, limits=(30, 110))
    parts = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    heights, edges, _ = parts["rows"].get_data()
    assert_allclose(
        heights, np.histogram(FAITHFUL["waiting"], edges, weights=weights, density=True)[0]
    )
    band = density.band(0.9, limits=(30, 110), rng=0)
    assert parts["90% confidence band"].get_paths()[0].vertices[:, 1].max() == band.high.max()
    shaded = parts["80% region"].get_paths()[0].vertices[:, 0]
    assert_allclose([shaded.min(), shaded.max()], density.hdr(0.8).intervals[0])
    assert ax.get_xlim() == (30, 110)


def test_whole_numbers_and_labels_get_stems():
    ax = ds.Poisson(2.0).plot(histogram=[0, 2, 2, 50])
    x, y = ax.lines[0].get_data()
    assert_allclose([x, y], [range(len(x)), ds.Poisson(2.0).pdf(x)])
    assert (ax.lines[0].get_linestyle(), ax.get_ylabel()) == ("None", "probability")
    assert_allclose(ax.patches[0].get_data().values[:4], [0.25, 0, 0.5, 0])
    ax = ds.Categorical({"tea": 0.75, r"$\nosuch{$": 0.25}).plot()
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_xticklabels()] == ["tea", r"$\nosuch{$"]


def test_a_batch_has_a_curve_for_each_group():
    ax = ds.Normal.fit([0, 2, 10, 14], by=["a", "a", "_b", "_b"]).plot()
    peaks = {
        name: line.get_xdata()[line.get_ydata().argmax()]
        for name, line in zip(legend_of(ax), ax.lines, strict=True)
    }
    assert peaks == pytest.approx({"a": 1, "_b": 12}, abs=0.02)


def test_a_pole_does_not_flatten_the_curve():
    assert 2 < ds.Gamma(0.5, 1).plot().get_ylim()[1] < 5


@pytest.mark.parametrize("density", [ds.Dirichlet([2, 3, 5]), ds.Multinomial(9, [0.2, 0.3, 0.5])])
def test_a_density_without_volume_has_a_corner_plot(density):
    ax = density.plot()
    x, y = ax.child_axes[2].lines[0].get_data()
    assert_allclose(y, density.marginal(1).pdf(x))
    assert legend_of(ax) == ["25%", "50%", "80%", "95%"]


def test_a_prior_is_drawn_against_each_posterior():
    model = ds.Conjugate(ds.Bernoulli, ds.Beta(2, 3)).update([1, 1, 0], by=["a", "a", "b"])
    ax = model.plot()
    assert (legend_of(ax), ax.get_xlabel()) == (["a", "b", "prior"], "p")
    for line, beta in zip(ax.lines, [(4, 3), (2, 4), (2, 3)], strict=True):
        assert_allclose(line.get_ydata(), ds.Beta(*beta).pdf(line.get_xdata()), atol=5e-3)


@pytest.mark.parametrize("family", [ds.Normal, ds.Gamma, ds.Exponential])
def test_each_parameter_has_a_panel_and_an_improper_prior_has_no_curve(family):
    model = ds.Conjugate(family).update(FAITHFUL["waiting"][:30])
    ax = model.plot()
    assert legend_of(ax) == ["posterior"]
    for panel, (name, ends) in zip(ax.child_axes or [ax], model.interval(0.9).items(), strict=True):
        x = np.linspace(*ends, 200)
        assert panel.get_xlabel() == name
        assert np.trapezoid(np.interp(x, *panel.lines[0].get_data()), x) == pytest.approx(
            0.9, abs=0.015
        )


@pytest.mark.filterwarnings("error")
def test_decision_regions_are_where_the_classifier_says():
    X = pd.DataFrame({"u": [0.0, 0, 4000, 4000], "v": [0.0, 1, 0, 1]})
    ax = ds.KNeighborsClassifier(1).fit(X, ["z", "z", "_a", "_a"]).plot()
    assert (legend_of(ax), ax.get_xlabel(), ax.get_ylabel()) == (["_a", "z"], "u", "v")
    first = ax.collections[0].get_paths()[0]
    assert (first.contains_point((2050, 0.5)), first.contains_point((1950, 0.5))) == (True, False)
    assert_allclose(ax.collections[-1].get_offsets(), X[:2])
    with pytest.raises(ValueError, match="two columns"):
        ds.KNeighborsClassifier(1).fit(X[["u"]], [0, 0, 1, 1]).plot()


def test_a_flat_density_is_filled():
    ax = ds.kde([[0, 0]], 1, kernel="parzen").plot()
    assert ax.collections[0].get_paths()[0].contains_point((0.1, 0.1))


def test_a_histogram_of_two_columns_shows_its_cells():
    density = ds.histogram(FAITHFUL, (4, 7))
    ax = density.plot(limits=[(0, 6), (0, 100)])
    shown = np.where(
        density.hdr(0.95).level * (1 - 1e-9) <= density.heights.T, density.heights.T, 0
    )
    assert_allclose(ax.collections[0].get_array().filled(0), shown)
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
