import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densitas as ds
from tests.decisions.naive import customers

X, _ = customers(300)
PAIR = ds.MultivariateNormal([1.0, -1.0], [[2.0, 0.6], [0.6, 1.0]])
PRODUCT = ds.ProductDensity([([2, 0], PAIR), ([1], ds.Normal(3, 2))], ["a", "b", "c"])
JOINT = ds.MultivariateNormal([-1.0, 3.0, 1.0], [[1, 0, 0.6], [0, 4, 0], [0.6, 0, 2]])
POINTS = JOINT.sample(20, rng=0)


@pytest.mark.parametrize(
    "ask",
    [
        lambda d: d.logpdf(POINTS),
        lambda d: d.logpdf([0, 1, 2]),
        lambda d: d.gradient(POINTS),
        lambda d: d.mean(),
        lambda d: d.variance(),
        lambda d: d.covariance(),
        lambda d: d.entropy(),
        lambda d: d.modes(),
        lambda d: d.marginal([2, 1]).logpdf(POINTS[:, :2]),
        lambda d: d.marginal([0]).cdf(0.3),
        lambda d: d.condition({2: 0.5}).logpdf(POINTS[:, :2]),
        lambda d: d.condition({1: 0.5}).logpdf(POINTS[:, :2]),
        lambda d: d.marginal([1, 0]).grid(5, limits=(-2, 3)).pdf,
    ],
)
def test_a_product_of_normals_answers_as_their_joint_normal(ask):
    assert_allclose(ask(PRODUCT), ask(JOINT), 1e-6, 1e-9)


def test_draws_boxes_and_regions():
    draws = PRODUCT.sample(20_000, rng=0)
    assert_allclose(np.cov(draws.T), JOINT.covariance(), atol=0.1)
    assert PRODUCT.probability({"b": 3}, {"a": -1}) == pytest.approx(0.25, abs=1e-4)
    assert PRODUCT.hdr(0.8).contains(draws).mean() == pytest.approx(0.8, abs=0.02)


def test_missing_values_are_integrated_out_even_within_a_group():
    holes = np.where(np.random.default_rng(0).random(POINTS.shape) < 0.4, np.nan, POINTS)
    for row, found in zip(holes, PRODUCT.logpdf(holes), strict=True):
        present = np.flatnonzero(~np.isnan(row)).tolist()
        assert found == pytest.approx(
            JOINT.marginal(present).logpdf(row[present])[0] if present else 0
        )


def test_each_column_gets_a_density_by_its_type():
    density = ds.IndependentDensity().fit(X).density_
    kinds = [type(density[name]).__name__ for name in X]
    assert kinds == ["KernelEstimate", "CountEstimate", "Categorical", "Categorical"]
    assert density["spend"].bandwidth == pytest.approx(ds.kde(X.spend).bandwidth)
    assert density["plan"].pdf("paid") == pytest.approx((X.plan == "paid").sum() / 300.5)
    draws = density.sample(3000, rng=0)
    assert set(draws[:, 2]) == {"free", "paid"}
    assert np.isfinite(density.logpdf(draws)).all()
    assert density.condition({"plan": "paid"}).columns == ("spend", "visits", "member")
    assert density.modes()[0, 2:].tolist() == ["free", False]
    with pytest.raises(TypeError, match="labels are not numbers"):
        density.mean()


@pytest.mark.parametrize("values", [X.visits, X.visits - 4, X.visits // 4, X.visits * 10])
def test_counts_get_probabilities_that_add_up(values):
    density, numbers = ds.IndependentDensity().fit(values.to_frame()).density_, np.arange(-99, 400)
    masses = density.pdf(numbers)
    assert density.discrete
    assert masses.sum() == pytest.approx(1, abs=1e-5)
    assert (masses[numbers < 0].sum() == 0) == (values.min() >= 0)
    assert_allclose(density.cdf(numbers), masses.cumsum(), atol=1e-5)
    assert density.ppf(0.5) == numbers[np.searchsorted(masses.cumsum(), 0.5)]
    assert density.mean() == pytest.approx(masses @ numbers, abs=1e-3)
    assert density.modes()[0] == numbers[masses.argmax()]
    assert density.sample(4000, rng=0).var() == pytest.approx(density.variance(), rel=0.15)
    assert np.isfinite(density.logpdf(10**6))


def test_common_counts_keep_their_shares():
    rng = np.random.default_rng(0)
    counts = rng.poisson(4, 5000) * (rng.random(5000) < 0.5)
    found = ds.IndependentDensity().fit({"n": counts}).density_.pdf(np.arange(counts.max() + 1))
    assert_allclose(found, np.bincount(counts) / 5000, atol=0.007)  # One standard error at ½.


def test_one_row_may_come_by_name():
    density = ds.IndependentDensity().fit(X).density_
    for row in X.iloc[3], X.iloc[3].to_dict(), X.iloc[3].tolist():
        assert_allclose(density.logpdf(row), density.logpdf(X)[3:4], atol=1e-5)
    for ask in density.plot, density.hdr, density.grid:
        with pytest.raises(TypeError, match="'plan' holds labels"):
            ask()


def test_given_densities_groups_and_shares_of_the_score():
    frame = X.assign(age=np.random.default_rng(0).normal(40, 9, 300))
    given = {
        ("age", "spend"): ds.KernelDensity(bandwidth=[3, 5]),
        1: ds.ParametricDensity(ds.Poisson),
    }
    model = ds.IndependentDensity(given, rest=ds.Categorical).fit(frame)
    shares = model.score_columns(frame[frame.columns[::-1]])
    assert model.groups_ == [("age", "spend"), "visits", "plan", "member"]
    assert_allclose(shares[:, 0], ds.kde(frame[["age", "spend"]], [3, 5]).logpdf(frame))
    assert_allclose(shares[:, 1], stats.poisson(X.visits.mean()).logpmf(X.visits))
    assert_allclose(shares[:, 2], np.log(X.plan.map(X.plan.value_counts() / 300)))
    assert_allclose(shares.sum(axis=1), model.score_samples(frame))


def test_missing_values_are_left_out_of_the_fit():
    holed = X.assign(spend=X.spend.where(X.index % 3 > 0))
    model = ds.IndependentDensity({"spend": ds.Gamma}).fit(holed)
    assert model.density_["spend"].shape == pytest.approx(ds.Gamma.fit(holed.spend.dropna()).shape)
    assert_array_equal(model.score_columns(holed)[:, 0] == 0, holed.spend.isna())


def test_codes_do_not_matter_and_an_unseen_label_is_improbable():
    for codes in [0, 10, 20], [5, 4, -3], ["x", "b", "k"]:
        model = ds.IndependentDensity(rest="categorical").fit({"c": np.repeat(codes, [5, 3, 1])})
        found = model.score_samples({"c": [*codes, codes[0] * 2 + codes[1] * 7]})
        assert_allclose(np.exp(found), np.array([5, 3, 1, 0.5]) / 9.5)


def test_every_container_gives_the_same_scores():
    columns = {name: [None, *X[name].tolist()[1:]] for name in X}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    nullable, polars = pd.DataFrame(columns).convert_dtypes(), pl.DataFrame(columns)
    expected = ds.IndependentDensity().fit(columns).score_samples(columns)
    for data in [
        *(rows, np.array(rows, dtype=object), pd.DataFrame(columns, dtype=object)),
        *(nullable, nullable.astype({"plan": "category"})),
        *(
            polars,
            polars.cast({"plan": pl.Categorical}),
            polars.cast({"plan": pl.Enum(["paid", "x", "free"])}),
        ),
    ]:
        assert_allclose(ds.IndependentDensity().fit(data).score_samples(data), expected)


def test_counts_are_repeats_and_weights_are_relative():
    counts = np.random.default_rng(0).integers(3, size=300)

    def scores(frame, **masses):
        return ds.IndependentDensity().fit(frame, **masses).score_samples(X)

    assert_allclose(scores(X, counts=counts), scores(X.loc[X.index.repeat(counts)]), atol=1e-5)
    assert_allclose(
        scores(X, sample_weight=counts * 1e-9), scores(X, sample_weight=counts), atol=1e-5
    )


def test_the_density_owns_its_rows():
    values = POINTS.copy()
    model = ds.IndependentDensity().fit(values)
    before = model.score_samples(POINTS)
    values[:] = 0
    assert_array_equal(model.score_samples(POINTS), before)


@pytest.mark.parametrize(
    ("given", "frame", "error", "message"),
    [
        ({"age": ds.Gamma}, X, ValueError, "densities has 'age'"),
        ({0: ds.Gamma, "spend": ds.Gamma}, X, ValueError, "column 'spend' twice"),
        ({"plan": ds.Gamma}, X, TypeError, "column 'plan', holds labels"),
        ({"spend": ds.Poisson}, X, ValueError, "In column 'spend'"),
        ({"spend": "gamma"}, X, ValueError, "'auto', 'categorical'"),
        ([ds.Gamma], X, TypeError, "must be a dict"),
        (None, X.assign(spend=np.nan), ValueError, "no value in column 'spend'"),
        (None, X.assign(day=pd.Timestamp("2020-01-01")), TypeError, "'day'.* dates"),
        (None, {"x": [1.0, "n/a", 2.0]}, TypeError, "column 'x', has 'n/a' in row 1"),
        (None, {"x": [1.0], "y": [1.0, 2.0]}, ValueError, "different lengths"),
        (None, X[:0], ValueError, "empty"),
    ],
)
def test_bad_input_is_named(given, frame, error, message):
    with pytest.raises(error, match=message):
        ds.IndependentDensity(given).fit(frame)
