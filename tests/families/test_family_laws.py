"""What holds for every exponential family."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import densitas as ds
from tests.families.members import FAMILIES, assert_same
from tests.families.naive import gradient

every = pytest.mark.parametrize("name", FAMILIES)


def case(name, rows=60, seed=0):
    member = FAMILIES[name][0]
    return member, member.family, member.sample(rows, rng=seed)


@every
def test_logpdf_has_the_exponential_form(name):
    member, family, x = case(name)
    form = family.log_base(x) + family.sufficient(x) @ member.natural - member.log_partition()
    assert_allclose(member.logpdf(x), form, rtol=1e-10, atol=1e-11)


@every
def test_derivatives_of_the_log_partition_are_the_moments_of_u(name):
    member, family, x = case(name, rows=20_000)
    slope = gradient(lambda eta: family.from_natural(eta).log_partition(), member.natural)
    bend = gradient(lambda eta: family.from_natural(eta).expectation, member.natural)
    assert_allclose(member.expectation, slope, rtol=1e-7, atol=1e-8)
    assert_allclose(member.fisher(), bend, rtol=1e-6, atol=1e-7)
    u, spread = family.sufficient(x), np.sqrt(np.diag(member.fisher()))
    assert np.all(np.abs(u.mean(axis=0) - member.expectation) < 4 * spread / np.sqrt(len(x)))
    assert np.all(np.abs(np.cov(u.T) - member.fisher()) < 0.12 * np.outer(spread, spread))


@every
def test_the_fit_matches_the_mean_statistics(name):
    _, family, x = case(name)
    assert_allclose(family.fit(x).expectation, family.sufficient(x).mean(axis=0), 1e-10, 1e-12)
    assert_same(family.fit(family.statistics(x)), family.fit(x))
    assert_same(family.fit(x.tolist()), family.fit(x))


@every
def test_conversions_round_trip(name):
    member, family, x = case(name)
    assert_same(family.from_natural(member.natural), member)
    assert_same(family.from_expectation(member.expectation), member)
    both = family.fit(x, by=np.arange(len(x)) % 2)
    assert_same(family.from_natural(both.natural), both)
    assert_same(family.from_expectation(both.expectation), both)
    with pytest.raises(ValueError, match="last axis"):
        family.from_natural(np.ones((2, 0)))


@every
def test_kl_is_the_bregman_divergence_of_the_log_partition(name):
    member, family, x = case(name, rows=25)
    other = family.fit(x)
    rise = (other.natural - member.natural) @ member.expectation
    assert member.kl(other) == pytest.approx(
        other.log_partition() - member.log_partition() - rise, rel=1e-7
    )
    assert member.kl(member) == pytest.approx(0, abs=1e-14)


@every
def test_counts_equal_repeats_and_weights_are_relative(name):
    _, family, x = case(name)
    counts = np.random.default_rng(1).integers(0, 4, len(x))
    repeated = family.fit(np.repeat(x, counts, axis=0))
    counted = family.fit(x, counts=counts)
    assert_same(counted, repeated)
    for key, error in repeated.standard_errors.items():
        assert_allclose(counted.standard_errors[key], error, rtol=1e-8)
    weighted = family.fit(x, weights=counts * 1e-200)
    assert_same(weighted, repeated)
    kish = counts.sum() ** 2 / (counts**2).sum()
    assert weighted.sample_size / family.fit(x).sample_size == pytest.approx(kish / len(x))


@every
@settings(max_examples=3)
@given(cuts=st.sets(st.integers(1, 59), min_size=1, max_size=4), weighted=st.booleans())
def test_merged_equals_whole(name, cuts, weighted):
    _, family, x = case(name)
    weights = np.random.default_rng(1).uniform(0.1, 9, len(x)) if weighted else None
    parts = [
        family.statistics(x[rows], weights=weights[rows] if weighted else None)
        for rows in np.split(np.arange(len(x)), sorted(cuts))
    ]
    merged, whole = sum(pickle.loads(pickle.dumps(parts))), family.fit(x, weights=weights)
    assert_same(family.fit(merged), whole)
    assert merged.size == pytest.approx(whole.sample_size)


@every
def test_groups_equal_separate_fits(name):
    _, family, x = case(name, rows=150)
    by = np.repeat(["b", "c", "a"], 50)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(x))
    whole = family.fit(x, by=by, weights=weights)
    assert whole.groups.tolist() == ["a", "b", "c"]
    parts = (
        family.statistics(x[i], by=by[i], weights=weights[i])
        for i in np.split(np.arange(150), [70])
    )
    assert_same(family.fit(sum(parts)), whole)
    for label in "abc":
        alone = family.fit(x[by == label], weights=weights[by == label])
        assert_same(whole[label], alone)
        for key, error in alone.standard_errors.items():
            assert_allclose(whole[label].standard_errors[key], error, rtol=1e-8)
            assert_allclose(whole.standard_errors[key]["abc".index(label)], error, rtol=1e-8)


@every
def test_standard_errors_follow_from_the_fisher_information(name):
    _, family, x = case(name)
    fit = family.fit(x)
    assert set(fit.standard_errors) == set(fit.parameters) - set(family.known)
    for key, error in fit.standard_errors.items():
        slopes = gradient(
            lambda eta, key=key: np.ravel(family.from_natural(eta).parameters[key]), fit.natural
        )
        variances = np.diag(slopes.T @ np.linalg.solve(fit.fisher(), slopes)) / len(x)
        assert_allclose(np.ravel(error), np.sqrt(variances), rtol=1e-5)


@every
def test_many_blocks_give_the_same_fit_on_any_threads(name):
    _, family, x = case(name, rows=997)
    copies = 270 // x[0].size + 2
    long = np.concatenate([x] * copies)
    with ds.threads(1):
        alone = family.fit(long)
    with ds.threads(3):
        assert_array_equal(family.fit(long).natural, alone.natural)
    assert_same(alone, family.fit(x))


IMPOSSIBLE = {
    "Bernoulli": 2,
    "Binomial": 13,
    "Categorical": 7,
    "Multinomial": [1, 1, 1],
    "Poisson": 1.5,
    "Geometric": 0,
    "NegativeBinomial": -1,
    "Beta": 1.2,
    "Dirichlet": [0.5, 0.5, 0.5],
    "VonMisesFisher": [1, 1, 0],
    "Wishart": np.ones((3, 3)),
    "InverseWishart": [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]],
    "Pareto": 1.9,
} | {
    name: -1
    for name in FAMILIES
    if name.startswith(("Log", "Exp", "Gam", "InverseG", "Ray", "Wei"))
}


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_rows_outside_the_support(name):
    member, family, x = case(name)
    x = x.astype(float)
    x[7] = IMPOSSIBLE[name]
    for refuse in family.fit, family.statistics, ds.Conjugate(family).update:
        with pytest.raises(ValueError, match="row 7"):
            refuse(x)
    assert np.flatnonzero(~family.supports(x)).tolist() == [7]
    assert np.flatnonzero(member.logpdf(x) == -np.inf).tolist() == [7]
    kept = np.arange(len(x)) != 7
    assert_same(family.fit(x, weights=kept), family.fit(x[kept]))


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, (d, _) in FAMILIES.items()
        if len(d.parameters) - len(d.family.known) > 1 or name == "Dirichlet"
    ],
)
@pytest.mark.parametrize("copies", [1, 7, 1001])
def test_equal_rows_have_no_maximum(name, copies):
    _, family, x = case(name, rows=1)
    x = np.repeat(x, copies, axis=0)
    weights = np.random.default_rng(0).random(copies)
    for data in x, family.statistics(x, weights=weights) + family.statistics(x[:3]):
        with pytest.raises(ValueError, match=r"no maximum.*prior"):
            family.fit(data)
    with pytest.raises(ValueError, match="group 'flat'"):
        family.fit([*x, *case(name)[2]], by=["flat"] * copies + ["fine"] * 60)
