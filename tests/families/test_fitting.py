"""What is particular to some families, and what users get wrong."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import densitas as ds
from densitas.families.labels import encode
from densitas.families.matrices import whitener
from tests.families.members import COV, FAMILIES, MU, PREDICTIVES, assert_same
from tests.tables import table

ESTIMATED = ["NegativeBinomial", "Weibull", "Pareto", "Laplace"]


@pytest.mark.parametrize("name", ESTIMATED)
def test_a_parameter_left_out_is_estimated_too(name):
    member = FAMILIES[name][0]
    family, x = type(member), member.sample(301, rng=0)
    fit = family.fit(x)

    def loss(logs):
        return -family(*np.exp(logs)).logpdf(x).sum()

    start = np.log(list(fit.parameters.values()))
    assert loss(start) <= optimize.minimize(loss, start - 0.05, method="Nelder-Mead").fun + 1e-9
    assert_same(family.fit(pd.Series(x)), fit)
    counts = np.random.default_rng(0).integers(0, 3, len(x))
    assert_same(family.fit(x, counts=counts), family.fit(np.repeat(x, counts)))
    assert_same(family.fit(x, weights=counts / 7), family.fit(x, counts=counts))
    assert_same(family.fit(np.tile(x, 901)), fit)
    by = np.arange(len(x)) % 2 + 5
    grouped, alone = family.fit(x, by=by)[6], family.fit(x[by == 6])
    assert_same(grouped, alone)
    assert grouped.standard_errors == pytest.approx(alone.standard_errors)
    with pytest.raises(ValueError, match=r"no maximum.*given\("):
        family.fit([3, 3, 3])
    with pytest.raises(TypeError, match=rf"{name}\.given"):
        family.statistics(x)


@pytest.mark.parametrize("name", ESTIMATED)
def test_their_standard_errors_are_the_spread_of_repeated_fits(name):
    member = FAMILIES[name][0]
    fits = type(member).fit(member.sample(300_000, rng=0), by=np.arange(300_000) % 300)
    for key, errors in fits.standard_errors.items():
        assert errors.mean() == pytest.approx(fits.parameters[key].std(), rel=0.2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ds.Weibull(1.7, 3), ds.Weibull(2.5, 2)),
        (ds.Laplace(1, 2), ds.Laplace(-1, 3)),
        (ds.Pareto(3, 2), ds.Pareto(2, 1)),
        (ds.Gamma(3, 2), ds.LogNormal(0, 1)),
        (ds.Normal(0, 1), ds.StudentT(3)),
    ],
)
def test_kl_outside_one_exponential_family(first, second):
    from scipy.integrate import quad

    ends = first.interval(1 - 1e-13)
    expected = quad(
        lambda x: first.pdf(x) * (first.logpdf(x) - second.logpdf(x)),
        *ends,
        points=first.ppf([0.1, 0.5, 0.99, 0.99999]),
        limit=200,
    )[0]
    assert first.kl(second) == pytest.approx(expected, rel=1e-6)


def test_kl_is_infinite_where_the_other_has_no_mass():
    assert ds.Normal(9, 1).kl(ds.Gamma(9, 1)) == ds.Pareto(2, 1).kl(ds.Pareto(2, 2)) == np.inf
    assert (
        ds.Poisson(1).kl(ds.Binomial(900, 0.001)) == ds.Bernoulli(0.5).kl(ds.Bernoulli(1)) == np.inf
    )
    assert ds.Binomial(9, 0.2).kl(ds.Poisson(2)) == pytest.approx(
        stats.binom(9, 0.2).expect(
            lambda x: stats.binom.logpmf(x, 9, 0.2) - stats.poisson.logpmf(x, 2)
        )
    )
    with pytest.raises(TypeError, match="same kind of point"):
        ds.Poisson(1).kl(ds.Normal(0, 1))


@pytest.mark.parametrize(
    ("fit", "sure"),
    [
        (ds.Bernoulli.fit([1, 1]), 1),
        (ds.Poisson.fit([0, 0]), 0),
        (ds.Geometric.fit([1]), 1),
        (ds.Binomial.given(n=3).fit([0]), 0),
        (ds.Binomial(0, 0.5), 0),
    ],
)
def test_counts_may_be_certain(fit, sure):
    assert_array_equal(fit.pdf(np.arange(4)), np.arange(4) == sure)
    assert_array_equal(fit.cdf(np.arange(4)), np.arange(4) >= sure)
    assert fit.entropy() == fit.variance() == 0
    assert fit.ppf(0.5) == fit.sample(rng=0)[0] == sure


def test_densities_have_their_limits_at_open_ends():
    assert_array_equal(ds.Gamma([0.5, 1, 2], 3).pdf(0), [np.inf, np.exp(np.log(3)), 0])
    assert_allclose(ds.Beta(1, 4).pdf([0, 1, -1]), [4, 0, 0])
    assert ds.Weibull(1, 4).pdf(0) == pytest.approx(0.25)
    assert ds.Dirichlet([1, 1, 1]).pdf([0, 0.5, 0.5]) == pytest.approx([2])


def test_trials_and_exposure():
    fit = ds.Binomial.fit([3, 0, 9], trials=[10, 0, 30])
    assert (fit.p, fit.sample_size) == (0.3, 40)
    assert fit.standard_errors["p"] == pytest.approx((0.3 * 0.7 / 40) ** 0.5)
    assert ds.Poisson.fit([3, 9], exposure=3, counts=[2, 1]).rate == pytest.approx(15 / 9)


LABELS = [
    [0, 10, 20],
    [-5, 0, 10**15],
    ["a", "b", "é"],
    [0.5, 1.5, 7.0],
    [(1, "a"), (1, "b"), (2, "a")],
    [1, "1", "a"],
]


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_labels_of_any_type(labels):
    x = [labels[i] for i in (2, 0, 1, 2, 2, 0)]
    fit = ds.Categorical.fit(x)
    assert fit.labels.tolist() == labels
    assert_allclose(fit.pdf([*labels, "unseen"]), [2 / 6, 1 / 6, 3 / 6, 0])
    assert set(fit.sample(50, rng=0).tolist()) == set(labels)
    assert fit.ppf([0.4, 0.9]).tolist() == labels[1:]
    assert_same(
        ds.Categorical.fit(ds.Categorical.statistics(x[:1]) + ds.Categorical.statistics(x[1:])), fit
    )
    assert ds.Categorical.fit(x, weights=[1, 1, 0, 1, 1, 1]).labels.tolist() == labels[::2]
    assert ds.Poisson.fit(np.arange(6), by=x)[labels[0]].rate == 3


def test_a_categorical_keeps_the_order_of_its_labels():
    family = ds.Categorical.given(labels=["low", "mid", "high"])
    fit = family.fit(["high", "low", "low", "low"])
    assert_allclose([fit.cdf("mid"), fit.sf("low"), fit.pdf("mid")], [0.75, 0.25, 0])
    assert fit.kl(ds.Categorical({"high": 0.25, "low": 0.75})) == 0
    assert ds.Categorical([0.5, 0.5], [10, 20]).cdf([5, 10, 15, 25]).tolist() == [0, 0.5, 0.5, 1]
    with pytest.raises(TypeError, match="not numbers"):
        fit.mean()


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        np.array,
        lambda x: np.array(x, dtype="S"),
        lambda x: np.array(x, dtype=object),
        lambda x: np.array(x, dtype=np.dtypes.StringDType()),
        pd.Series,
        lambda x: pd.Series(x, dtype=object),
        lambda x: pd.Series(pd.Categorical(x, ["unused", "shop 2", "shop 11", "shop 1"])),
        lambda x: pd.DataFrame({"shop": x}),
        pl.Series,
        lambda x: pl.Series(x, dtype=pl.Categorical),
    ],
)
def test_groups_come_in_any_container(wrap):
    fit = ds.Poisson.fit([1, 2, 3, 8], by=wrap(["shop 2", "shop 11", "shop 2", "shop 1"]))
    assert fit.groups.astype(str).tolist() == ["shop 1", "shop 11", "shop 2"]
    assert fit.rate.tolist() == [8, 2, 2]


@given(
    st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1), min_size=1),
    st.sampled_from(["i8", "i1", "u8", "f8", "?", "U21", "M8[s]", "O"]),
)
def test_codes_lead_back_to_the_labels(numbers, dtype):
    values = np.array(numbers).clip(-(2**63) + 1).astype(dtype)
    codes, labels = encode(values, "by")
    assert_array_equal(labels[codes], values)
    assert (labels[1:] > labels[:-1]).all()


def test_many_rows_in_many_groups():
    rng = np.random.default_rng(0)
    keys = rng.integers(10**12, size=50_000)
    frame = pd.DataFrame({"x": rng.normal(size=2_200_000), "by": rng.choice(keys, 2_200_000)})
    fit, expected = ds.Normal.fit(frame["x"], by=frame["by"]), frame.groupby("by")["x"]
    assert_array_equal(fit.groups, np.unique(keys))
    assert_allclose(fit.sigma, expected.std(ddof=0), rtol=1e-12)


@pytest.mark.parametrize(
    "frame",
    [table("faithful"), pl.DataFrame(table("faithful").to_dict("list"))],
    ids=["pandas", "polars"],
)
def test_named_columns_match_by_name(frame):
    fit, swapped = ds.MultivariateNormal.fit(frame), frame[["waiting", "eruptions"]]
    assert_allclose(fit.cov, np.cov(frame.to_numpy().T, ddof=0))
    assert_array_equal(fit.logpdf(swapped), fit.logpdf(frame))
    model = ds.Conjugate(ds.MultivariateNormal).update(frame[:100]).update(swapped[100:])
    assert_allclose(model.predictive().logpdf(swapped), fit.logpdf(frame), atol=0.1)
    assert_same(fit.marginal("waiting"), ds.Normal.fit(frame["waiting"]))
    total = fit.statistics(frame[:100]) + fit.statistics(swapped[100:])
    assert_allclose(ds.MultivariateNormal.fit(total).cov, fit.cov)
    by_position = ds.MultivariateNormal.given(mu=[3, 70])
    with pytest.raises(ValueError, match="same order"):
        by_position.statistics(frame) + by_position.statistics(swapped)


@pytest.mark.parametrize("name", ["Gamma", "Beta", "VonMises", "Pareto", "Dirichlet", "Lomax"])
def test_a_highest_density_region_holds_its_share(name):
    density = (FAMILIES | PREDICTIVES)[name][0]
    inside = density.hdr(0.8).contains(density.sample(5000, rng=1))
    assert inside.mean() == pytest.approx(0.8, abs=0.02)


def test_a_density_owns_its_parameters():
    mu = MU.copy()
    density = ds.MultivariateNormal(mu, COV)
    mu[0] = 99
    density.mean()[0] = 99
    assert_array_equal(density.mu, MU)
    family = ds.Normal.given(sigma=2)
    assert pickle.loads(pickle.dumps(family)) == family != ds.Normal.given(sigma=3)


@pytest.mark.parametrize(
    ("name", "given_columns"),
    [
        ("MultivariateNormal", [2]),
        ("MultivariateNormal", [2, 0]),
        ("DiagonalNormal", [1]),
        ("IsotropicNormal", [0, 1]),
        ("MultivariateStudentT", [1]),
        ("MultivariateStudentT", [2, 0]),
        ("DiagonalStudentT", [0]),
        ("NormalGamma", [0]),
        ("NormalGamma", [1]),
        ("NormalInverseGamma", [0]),
        ("NormalInverseGamma", [1]),
    ],
)
def test_marginal_times_conditional_is_the_joint(name, given_columns):
    density = (FAMILIES | PREDICTIVES)[name][0]
    (x,) = density.sample(1, rng=0)
    marginal = density.marginal(given_columns).logpdf(x[given_columns])
    conditional = density.condition({i: x[i] for i in given_columns}).logpdf(
        np.delete(x, given_columns)
    )
    assert_allclose(marginal + conditional, density.logpdf(x))


@pytest.mark.parametrize("name", ["Dirichlet", "Multinomial", "DirichletMultinomial"])
def test_one_share_has_a_named_density(name):
    density = (FAMILIES | PREDICTIVES)[name][0]
    share = density.marginal(1)
    assert (share.mean(), share.variance()) == pytest.approx(
        (density.mean()[1], density.variance()[1])
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ds.Binomial.given(n=10).fit([3, 12]), ValueError, "row 1 has 12"),
        (lambda: ds.Bernoulli.fit([3, 12], trials=10), ValueError, "row 1 has 12 with trials 10"),
        (
            lambda: ds.Bernoulli.fit([0, 0], trials=[1, 1.5]),
            ValueError,
            "trials must be a whole.*row 1",
        ),
        (lambda: ds.Poisson.fit([3, -1]), ValueError, "row 1 has -1"),
        (
            lambda: ds.Poisson.fit([3, 1], exposure=[1, 0]),
            ValueError,
            "row 1 has 1 with exposure 0",
        ),
        (lambda: ds.Poisson.fit([3, 1], exposure=[1, np.nan]), ValueError, "exposure.*row 1"),
        (lambda: ds.Poisson.fit([0], exposure=0), ValueError, "no trials or exposure"),
        (lambda: ds.Gamma.fit([1, 2, 0]), ValueError, "positive.*row 2 has 0"),
        (lambda: ds.Gamma.fit(np.r_[np.ones(300_000), np.nan]), ValueError, "NaN.*row 300000"),
        (lambda: ds.Gamma.fit([1, 2], exposure=2), TypeError, "no exposure"),
        (lambda: ds.Gamma.fit([]), ValueError, "empty"),
        (lambda: ds.Gamma.fit(np.ones((3, 2))), ValueError, "one number in each row"),
        (lambda: ds.Gamma.fit(["1", "2"]), TypeError, "text"),
        (lambda: ds.Gamma.fit([1, 2], by=[1]), ValueError, "each of the 2 rows"),
        (lambda: ds.Gamma.fit([1, 2], by=["a", None]), ValueError, "missing label in row 1"),
        (
            lambda: ds.Gamma.fit([1, 2], by=pd.Series(["a", None])),
            ValueError,
            "missing label in row 1",
        ),
        (
            lambda: ds.Gamma.fit([1, 2], by=pl.Series(["a", None])),
            ValueError,
            "missing label in row 1",
        ),
        (
            lambda: ds.Gamma.fit([1, 2], by=np.array([np.nan, 1])),
            ValueError,
            "missing label in row 0",
        ),
        (lambda: ds.Gamma.fit([1, 2], by=[7, 7])[0], KeyError, "no group 0"),
        (lambda: ds.Gamma.fit(ds.Normal.statistics([1, 2])), ValueError, "statistics of Normal"),
        (lambda: ds.Normal.fit([0.1] * 7), ValueError, "no maximum"),
        (lambda: ds.Normal.fit([1e200, -1e200]), ValueError, "larger unit"),
        (lambda: ds.Normal.fit([1e-160, -1e-160]), ValueError, "no maximum"),
        (lambda: type("Empty", (ds.CustomFamily,), {}).fit([1]), TypeError, "must define"),
        (lambda: ds.Binomial.fit([1, 2]), TypeError, r"given\(n="),
        (lambda: ds.Multinomial.fit([[1, 2], [2, 2]]), ValueError, "3 to 4"),
        (lambda: ds.NegativeBinomial.fit([2, 3, 4]), ValueError, "Poisson"),
        (
            lambda: ds.MultivariateNormal.given(cov=COV).fit(np.ones((4, 2))),
            ValueError,
            "as wide as",
        ),
        (lambda: ds.Gamma(-1, 1), ValueError, "shape must be a positive number, not -1"),
        (lambda: ds.Gamma([1, np.nan], 1), ValueError, "position 1"),
        (lambda: ds.Gamma([1, 2], [1, 2, 3]), ValueError, "do not go together"),
        (lambda: ds.Gamma([1, 2], 1).logpdf([1, 2, 3]), ValueError, "do not broadcast"),
        (lambda: ds.Gamma(1, 1).ppf([0.5, 2]), ValueError, "from 0 to 1"),
        (lambda: ds.Gamma(1, 1).standard_errors, TypeError, "not fitted"),
        (lambda: ds.Gamma.from_natural([1, 1]), ValueError, "No member"),
        (lambda: ds.Gamma.from_expectation([5, 1]), ValueError, "No member"),
        (lambda: ds.Gamma.given(rate=1), TypeError, "one of shape"),
        (lambda: ds.MultivariateNormal([0, 0], [[1, 2], [2, 1]]), ValueError, "positive definite"),
        (lambda: ds.MultivariateNormal([0, 0], COV), ValueError, "do not go together"),
        (lambda: ds.MultivariateNormal(MU, COV).logpdf([[1, 2]]), ValueError, r"shape \(3,\)"),
        (lambda: ds.Wishart(2, COV), ValueError, "above 2"),
        (lambda: ds.Categorical([0.5, 0.4]), ValueError, "add up to 1"),
        (lambda: ds.Categorical([0.5, 0.5], ["a", "a"]), ValueError, "each once"),
        (lambda: ds.StudentT(1).mean(), ValueError, "no mean"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("kind", ["pandas", "chunks", "fixed width"])
def test_text_of_every_length_is_told_apart(kind):
    """Neighbours differ in one byte, wherever it lies, or only in their length."""
    pa = pytest.importorskip("pyarrow")
    names = ["x" * i + end + "x" * j for i in range(20) for j in range(14) for end in ("", "é")]
    names += [] if kind == "fixed width" else ["\0", "\0\0", "x\0"]
    rows = [names[i] for i in np.random.default_rng(0).integers(len(names), size=5000)] + [""]
    column = {
        "pandas": lambda: pd.Series(["cut", *rows], dtype="string[pyarrow]")[1:],
        "chunks": lambda: pa.chunked_array([rows[:7], rows[7:]]),
        "fixed width": lambda: np.array(rows),
    }[kind]()
    codes, labels = encode(column, "by")
    assert labels.tolist() == sorted(set(rows))
    assert labels[codes].tolist() == rows


def test_more_labels_than_the_first_hash_table_holds():
    keys = np.random.default_rng(0).integers(2**62, size=70_000).repeat(2)
    codes, labels = encode(keys, "by")
    assert np.array_equal(labels, np.unique(keys))
    assert np.array_equal(labels[codes], keys)


@pytest.mark.parametrize("unit", [1e-300, 1e-11, 1.0, 1e11, 1e300])
def test_weights_in_any_unit_with_zeros_over_several_blocks(unit):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(5, 2, 300_000), rng.random(300_000) * (rng.random(300_000) < 0.7)
    fitted = ds.Normal.fit(np.where(weights > 0, x, np.nan), weights=weights * unit)
    assert fitted.mu == pytest.approx(np.average(x, weights=weights), rel=1e-12)
    assert fitted.sigma**2 == pytest.approx(np.cov(x, aweights=weights, ddof=0), rel=1e-12)
    assert fitted.sample_size == pytest.approx(weights.sum() ** 2 / (weights @ weights))


@pytest.mark.parametrize("rows", [50, 300_000])
@pytest.mark.parametrize(("spread", "unit"), [(1e149, 1e11), (1e-149, 1e-11)])
def test_the_unit_of_weights_does_not_narrow_the_range_of_spreads(rows, spread, unit):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=rows), rng.uniform(0.2, 1, rows)
    expected = ds.Normal.fit(x, weights=weights)
    fitted = ds.Normal.fit(x * spread, weights=weights * unit)
    assert fitted.sigma / spread == pytest.approx(expected.sigma, rel=1e-12)
    assert fitted.sample_size == pytest.approx(expected.sample_size)


def test_a_numpy_number_is_one_row_as_a_python_number_is():
    assert_same(ds.Multinomial.fit(np.float64(2)), ds.Multinomial.fit(2.0))
    with pytest.raises(ValueError, match="only 1 sample"):
        ds.MultivariateNormal.fit(np.float64(2))


@pytest.mark.parametrize("lock", [lambda x: pd.Series(x).to_numpy(), np.frombuffer])
def test_read_only_rows_and_weights_are_fitted_and_left_alone(lock):
    x, w = np.random.default_rng(0).random((2, 300_000))
    w[::7] = 0
    rows, weights = (lock(each.tobytes() if lock is np.frombuffer else each) for each in (x, w))
    rows.flags.writeable = weights.flags.writeable = False
    assert_allclose(ds.Exponential.fit(rows, weights=weights).rate, 1 / np.average(x, weights=w))
    assert not rows.flags.writeable
    assert_array_equal([rows, weights], [x, w])


@pytest.mark.parametrize("sides", [1, 3, 20])
def test_a_whitener_inverts_the_lower_factor_in_any_units(sides):
    rng = np.random.default_rng(0)
    rows, units = rng.normal(size=(2, 50, sides)), 10 ** rng.uniform(-100, 100, sides)
    found = whitener(rows.mT @ rows * np.outer(units, units))
    assert_allclose(found * units, np.linalg.inv(np.linalg.cholesky(rows.mT @ rows)), atol=1e-14)
    assert np.isnan(whitener(-np.eye(sides))).all()
