"""What holds for every pair of a family and a conjugate prior."""

import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import densitas as ds
from tests.families.members import COV, FAMILIES, MU, Maxwell, assert_same

MEMBERS = {name: member for name, (member, _) in FAMILIES.items()} | {"Maxwell": Maxwell([-0.5])}
RATES = {
    "Exponential": lambda rate: {"rate": rate},
    "Rayleigh": lambda rate: {"sigma": rate**-0.5},
    "Pareto": lambda rate: {"shape": rate},
    "Weibull": lambda rate: {"scale": rate ** (-1 / 1.7)},
    "Laplace": lambda rate: {"scale": 1 / rate},
    "Gamma|shape": lambda rate: {"rate": rate},
    "InverseGamma|shape": lambda rate: {"scale": rate},
    "Normal|mu": lambda rate: {"sigma": rate**-0.5},
    "LogNormal|mu": lambda rate: {"sigma": rate**-0.5},
}
# A family, a prior, and the family's parameters at a point of the prior.
NAMED = [
    *(
        (name, ds.Beta(2.5, 3), lambda p: {"p": p})
        for name in ("Bernoulli", "Binomial", "Geometric", "NegativeBinomial")
    ),
    *(
        (name, ds.Dirichlet([1.5, 2, 3]), lambda p: {"p": p})
        for name in ("Categorical", "Multinomial")
    ),
    ("Poisson", ds.Gamma(2, 0.7), lambda rate: {"rate": rate}),
    *((name, ds.Gamma(3, 2), at) for name, at in RATES.items()),
    *(
        (name, ds.InverseGamma(3, 2), lambda value, at=at: at(1 / value))
        for name, at in RATES.items()
    ),
    *(
        (name, ds.Normal(0.3, 1.5), lambda mu: {"mu": mu})
        for name in ("Normal|sigma", "LogNormal|sigma")
    ),
    *(
        (name, ds.NormalGamma(0.3, 0.5, 2, 3), lambda x: {"mu": x[0], "sigma": x[1] ** -0.5})
        for name in ("Normal", "LogNormal")
    ),
    ("Normal", ds.NormalInverseGamma(0.3, 0.5, 2, 3), lambda x: {"mu": x[0], "sigma": x[1] ** 0.5}),
    (
        "DiagonalNormal",
        ds.NormalGamma(-MU, 0.5, 2, [3, 1, 2]),
        lambda x: {"mu": x[:, 0], "sigma": x[:, 1] ** -0.5},
    ),
    ("MultivariateNormal|cov", ds.MultivariateNormal(-MU, COV[::-1, ::-1]), lambda mu: {"mu": mu}),
    ("MultivariateNormal|mu", ds.Wishart(5, COV), lambda x: {"cov": np.linalg.inv(x)}),
    ("MultivariateNormal|mu", ds.InverseWishart(5, COV), lambda x: {"cov": x}),
    (
        "MultivariateNormal",
        ds.NormalWishart(-MU, 0.5, 5, COV),
        lambda x: {"mu": x[0], "cov": np.linalg.inv(x[1])},
    ),
    (
        "MultivariateNormal",
        ds.NormalInverseWishart(-MU, 0.5, 5, COV),
        lambda x: {"mu": x[0], "cov": x[1]},
    ),
]
PAIRS = {f"{name}-{type(prior).__name__}": (name, prior, at) for name, prior, at in NAMED}
PAIRS |= {f"{name}-general": (name, None, None) for name in MEMBERS}
LAPLACE = ("Dirichlet", "VonMisesFisher", "Wishart", "InverseWishart")
QUADRATURE = ("Gamma", "InverseGamma", "InverseGaussian", "Beta", "VonMises", "Maxwell")

every = pytest.mark.parametrize("pair", PAIRS)
every_family = pytest.mark.parametrize("name", MEMBERS)


@cache
def case(pair):
    name, prior, _ = PAIRS[pair]
    member = MEMBERS[name]
    if prior is None:
        nu = 60 if name in LAPLACE else 3
        return ds.Conjugate(member.family, chi=member.expectation, nu=nu), member.sample(24, rng=3)
    return ds.Conjugate(member.family, prior), member.sample(24, rng=3)


def points(density, count):
    draws = density.sample(count, rng=0)
    return list(zip(*draws, strict=True)) if isinstance(draws, tuple) else draws


@pytest.mark.parametrize(
    "pair", [p for p, (name, prior, _) in PAIRS.items() if prior or name in LAPLACE + QUADRATURE]
)
def test_the_posterior_is_prior_times_likelihood_over_evidence(pair):
    model, x = case(pair)
    after, at = model.update(x), PAIRS[pair][2]
    for point in points(after.posterior, 3):
        member = model.family(**at(point)) if at else model.family.from_natural(point)
        joint = model.prior.logpdf(point).sum() + member.logpdf(x).sum()
        assert after.posterior.logpdf(point).sum() == pytest.approx(
            joint - after.log_evidence, abs=1e-8
        )


@every
def test_batch_equals_sequential(pair):
    model, x = case(pair)
    whole = model.update(x)
    stepwise = (
        model.update(x[:1]).update(x[:0]).update(model.family.statistics(x[1:9])).update(x[9:])
    )
    assert_same(pickle.loads(pickle.dumps(stepwise)).posterior, whole.posterior)
    assert stepwise.log_evidence == pytest.approx(whole.log_evidence, rel=1e-8)
    assert_same(model.update(x, counts=np.full(len(x), 2)).posterior, whole.update(x).posterior)
    assert model.log_evidence == 0


@every
def test_a_posterior_serves_as_the_next_prior(pair):
    model, x = case(pair)
    if PAIRS[pair][0] == "IsotropicNormal":
        model = ds.Conjugate(model.family, ds.NormalInverseGamma(-MU, 0.5, 2, 3))
    first, whole = model.update(x[:9]), model.update(x)
    second = ds.Conjugate(model.family, first.posterior).update(x[9:])
    assert_same(second.posterior, whole.posterior)
    assert first.log_evidence + second.log_evidence == pytest.approx(whole.log_evidence, rel=1e-8)


@every
def test_the_evidence_is_the_product_of_one_step_predictives(pair):
    model, x = case(pair)
    total = 0.0
    for row in range(3):
        total += model.predictive().logpdf(x[row : row + 1])[0]
        model = model.update(x[row : row + 1])
    name = PAIRS[pair][0]
    tolerance = 0.15 if name in LAPLACE else 1e-6 if name in QUADRATURE else 1e-10
    assert model.log_evidence == pytest.approx(total, abs=tolerance)
    assert model.method == (
        "laplace" if name in LAPLACE else "quadrature" if name in QUADRATURE else "closed form"
    )


@every
def test_groups_equal_separate_models(pair):
    model, x = case(pair)
    by = np.array([*"bcbcbcbcbcbc", *"abababababab"])
    grouped = model.update(x[:12], by=by[:12]).update(x[12:], by=by[12:], discount=0.5)
    assert list(grouped) == ["a", "b", "c"]
    for place, label in enumerate(grouped):
        alone = model.update(x[:12][by[:12] == label]).update(
            x[12:][by[12:] == label], discount=0.5
        )
        assert_same(grouped[label].posterior, alone.posterior)
        assert_same(grouped.map()[label], alone.map())
        assert grouped.log_evidence[place] == pytest.approx(alone.log_evidence, rel=1e-7)
    assert grouped["c"].log_evidence == pytest.approx(alone.log_evidence, rel=1e-7)
    assert_allclose(grouped.posterior["c"].entropy(), alone.posterior.entropy(), rtol=1e-6)
    if model.method == "closed form":
        assert_allclose(grouped.predictive()["c"].logpdf(x), alone.predictive().logpdf(x))
        for name, ends in alone.interval(0.8).items():
            assert_allclose(np.array(grouped.interval(0.8)[name])[:, 2], ends)


@every
def test_discounting_fades_rows_but_not_the_prior(pair):
    model, x = case(pair)
    doubled = model.update(x[:9], counts=[2] * 9)
    faded, plain = doubled.update(x[9:], discount=0.5), model.update(x)
    assert_same(faded.posterior, plain.posterior)
    second_batch = plain.log_evidence - model.update(x[:9]).log_evidence
    assert faded.log_evidence == pytest.approx(doubled.log_evidence + second_batch, rel=1e-7)
    assert_same(doubled.update(x[9:], discount=0).posterior, model.update(x[9:]).posterior)


@pytest.mark.parametrize("pair", [pair for pair in PAIRS if "general" not in pair])
def test_map_and_intervals_are_those_of_the_posterior(pair):
    model, x = case(pair)
    after, at = model.update(x), PAIRS[pair][2]
    modes = after.posterior.modes()
    mode = tuple(part[0] for part in modes) if isinstance(modes, tuple) else modes[0]
    assert_same(after.map(), model.family(**at(mode)))
    draws = points(after.posterior, 1500)
    assert (
        max(after.posterior.logpdf(point).sum() for point in draws[:50])
        < after.posterior.logpdf(mode).sum()
    )
    draws = [at(point) for point in draws]
    for name, (low, high) in after.interval(0.6).items():
        values = np.array(
            [np.diag(each["cov"]) if name == "variance" else each[name] for each in draws]
        )
        assert_allclose([(values < low).mean(axis=0), (values > high).mean(axis=0)], 0.2, atol=0.04)


@every_family
def test_the_general_form_adds_statistics(name):
    model, x = case(f"{name}-general")
    assert_allclose(model.chi, MEMBERS[name].expectation, rtol=1e-8, atol=1e-10)
    after = model.update(x)
    assert after.nu == pytest.approx(model.nu + len(x))
    total = model.nu * model.chi + model.family.sufficient(x).sum(axis=0)
    assert_allclose(after.nu * after.chi, total, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize(
    "name", [name for name, member in MEMBERS.items() if member.natural.size < 3]
)
def test_the_general_evidence_is_an_integral_over_eta(name):
    """A sum over a grid in η checks that the named prior is the (χ, ν) one, Jacobian included."""
    member = MEMBERS[name]
    family, x, nu = member.family, member.sample(5, rng=0), 100
    count = member.natural.size
    root = np.linalg.cholesky(np.linalg.inv(nu * member.fisher()))
    eta = (
        member.natural
        + np.stack(np.meshgrid(*[np.arange(-6.5, 9, 0.5) * s for s in (1, 1)[:count]]), -1).reshape(
            -1, count
        )
        @ root.T
    )
    eta = eta[[is_member(family, point) for point in eta]]
    members = family.from_natural(eta)
    prior = nu * (eta @ member.expectation - members.log_partition())
    weights = np.exp(prior - prior.max())
    expected = np.log(weights @ np.exp(members.logpdf(x[:, None]).sum(axis=0)) / weights.sum())
    evidence = ds.Conjugate(family, chi=member.expectation, nu=nu).update(x).log_evidence
    assert evidence == pytest.approx(expected, abs=2e-5)


def is_member(family, eta):
    try:
        family.from_natural(eta)
    except ValueError:
        return False
    return True


@every_family
def test_the_default_prior_gives_way_to_data(name):
    member = MEMBERS[name]
    x = member.sample(3000, rng=0)
    model, fit = ds.Conjugate(member.family).update(x), member.family.fit(x)
    assert fit.kl(model.map()) < 3e-4
    assert_allclose(model.predictive().logpdf(x[:5]), fit.logpdf(x[:5]), atol=0.05)
    for key, (low, high) in model.interval(0.6827).items():
        if key != "variance":
            assert_allclose((high - low) / 2, fit.standard_errors[key], rtol=0.04)
    if not member.discrete or name == "Poisson":
        with pytest.raises(ValueError, match=r"improper.*prior="):
            _ = model.log_evidence
        with pytest.raises(ValueError, match="Add rows, or pass a prior"):
            ds.Conjugate(member.family).predictive()


@pytest.mark.parametrize("name", [name for name in MEMBERS if name not in LAPLACE + QUADRATURE])
def test_the_empirical_prior_maximises_the_evidence(name):
    model, _ = case(f"{name}-general")
    family, rng = model.family, np.random.default_rng(0)
    truths = [family.fit(MEMBERS[name].sample(12, rng)) for _ in range(30)]
    x, by = np.concatenate([truth.sample(15, rng) for truth in truths]), np.repeat(range(30), 15)
    best = ds.Conjugate.empirical(family, x, by=by)
    statistics = family.statistics(x, by=by)
    for key, value in best.prior.parameters.items():
        for factor in 0.97, 1.03:
            other = type(best.prior)(**best.prior.parameters | {key: value * factor})
            assert (
                ds.Conjugate(family, other).update(statistics).log_evidence.sum()
                < best.log_evidence.sum() + 1e-6
            )
