"""Huge parameters, offsets and mixed units, against mpmath."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import densitas as ds
from densitas._compute import bessel, polygamma, saddle
from tests.families.members import COV

lg, ln = mp.loggamma, mp.log


@pytest.fixture(autouse=True)
def _many_digits():
    with mp.workdps(70):
        yield


def log_beta(a, b):
    return lg(a) + lg(b) - lg(a + b)


def log_choose(n, k):
    return lg(n + 1) - lg(k + 1) - lg(n - k + 1)


def log_sphere(x, mu, kappa):
    order = mp.mpf(len(x)) / 2 - 1
    cosine = mp.fdot(x, mu) / mp.norm(x) / mp.norm(mu)
    return (
        kappa * cosine
        + order * ln(kappa)
        - (order + 1) * ln(2 * mp.pi)
        - ln(mp.besseli(order, kappa))
    )


def log_wishart(x, df, scale):
    x, scale = mp.matrix(x), mp.matrix(scale)
    product, sides = scale**-1 * x, range(x.rows)
    constant = (
        sum(lg((df - i) / 2) + i * ln(mp.pi) / 2 for i in sides) + df * ln(mp.det(2 * scale)) / 2
    )
    return (df - x.rows - 1) * ln(mp.det(x)) / 2 - sum(product[i, i] for i in sides) / 2 - constant


TEXTBOOK = {
    "Poisson": lambda x, m: x * ln(m) - m - lg(x + 1),
    "Binomial": lambda x, n, p: log_choose(n, x) + x * ln(p) + (n - x) * ln(1 - p),
    "Geometric": lambda x, p: ln(p) + (x - 1) * ln(1 - p),
    "NegativeBinomial": lambda x, r, p: log_choose(x + r - 1, x) + r * ln(p) + x * ln(1 - p),
    "Multinomial": lambda x, n, p: (
        lg(n + 1) + sum(k * ln(q) - lg(k + 1) for k, q in zip(x, p, strict=True))
    ),
    "Normal": lambda x, mu, s: ln(mp.npdf(x, mu, s)),
    "LogNormal": lambda x, mu, s: ln(mp.npdf(ln(x), mu, s) / x),
    "Exponential": lambda x, r: ln(r) - r * x,
    "Gamma": lambda x, a, r: a * ln(r * x) - ln(x) - r * x - lg(a),
    "InverseGamma": lambda x, a, s: a * ln(s / x) - ln(x) - s / x - lg(a),
    "InverseGaussian": lambda x, m, s: (
        ln(s / (2 * mp.pi * x**3)) / 2 - s * (x / m - 1) ** 2 / (2 * x)
    ),
    "Beta": lambda x, a, b: (a - 1) * ln(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b),
    "Dirichlet": lambda x, a: (
        lg(sum(a)) + sum((b - 1) * ln(y / sum(x)) - lg(b) for y, b in zip(x, a, strict=True))
    ),
    "VonMises": lambda x, mu, k: k * mp.cos(x - mu) - ln(2 * mp.pi * mp.besseli(0, k)),
    "VonMisesFisher": log_sphere,
    "Wishart": log_wishart,
    "InverseWishart": lambda x, df, s: (
        log_wishart(mp.matrix(x) ** -1, df, mp.matrix(s) ** -1) - (len(x) + 1) * ln(mp.det(x))
    ),
    "Rayleigh": lambda x, s: ln(x / s**2) - (x / s) ** 2 / 2,
    "Pareto": lambda x, a, m: ln(a / x) + a * ln(m / x),
    "Weibull": lambda x, k, s: ln(k / x) + k * ln(x / s) - (x / s) ** k,
    "Laplace": lambda x, c, s: -ln(2 * s) - abs(x - c) / s,
    "StudentT": lambda x, v, mu, s: (
        -log_beta(v / 2, 0.5) - ln(s * s * v) / 2 - (v + 1) / 2 * ln(1 + ((x - mu) / s) ** 2 / v)
    ),
    "BetaBinomial": lambda x, n, a, b: (
        log_choose(n, x) + log_beta(x + a, n - x + b) - log_beta(a, b)
    ),
    "BetaNegativeBinomial": lambda x, r, a, b: (
        log_choose(x + r - 1, x) + log_beta(a + r, b + x) - log_beta(a, b)
    ),
    "BetaPrime": lambda x, a, b, s: (
        a * ln(x / s) - (a + b) * ln(1 + x / s) - ln(x) - log_beta(a, b)
    ),
    "Lomax": lambda x, a, s: ln(a / s) - (a + 1) * ln(1 + x / s),
}
MIXED_COV = COV * np.outer([1e9, 1, 1e-9], [1e9, 1, 1e-9])
EXTREME = [
    ds.Poisson(1e15),
    ds.Poisson(1e-12),
    ds.Binomial(1e14, 0.3),
    ds.Binomial(1e15, 1e-14),
    ds.Geometric(1e-15),
    ds.NegativeBinomial(1e12, 0.6),
    ds.NegativeBinomial(0.01, 1e-9),
    ds.Multinomial(1e13, [0.25, 0.625, 0.125]),
    ds.Normal(1.7e9, 1e-3),
    ds.Normal(0, 1e-200),
    ds.LogNormal(-300, 20),
    ds.Exponential(1e200),
    ds.Gamma(1e14, 1e7),
    ds.Gamma(0.05, 1e-100),
    ds.InverseGamma(1e13, 1e-20),
    ds.InverseGaussian(3, 1e14),
    ds.InverseGaussian(1e-8, 1e-9),
    ds.Beta(1e13, 3e13),
    ds.Beta(2, 1e20),
    ds.Beta(1e12, 3),
    ds.Beta(0.02, 0.3),
    ds.Dirichlet([1e12, 3e12, 2]),
    ds.VonMises(0, 1e18),
    ds.VonMises(3, 1e-9),
    ds.VonMisesFisher([0.6, 0, 0.8], 1e12),
    ds.VonMisesFisher(np.eye(700)[0], 3),
    ds.Wishart(1e12, MIXED_COV),
    ds.InverseWishart(1e12, MIXED_COV),
    ds.Wishart(3.5, MIXED_COV),
    ds.Rayleigh(1e-120),
    ds.Pareto(1e12, 7),
    ds.Weibull(1e9, 1e3),
    ds.Laplace(1.7e9, 1e-3),
    ds.StudentT(1e15, 1.7e9, 2),
    ds.StudentT(0.1, 0, 1),
    ds.BetaBinomial(1e12, 1e13, 2e13),
    ds.BetaBinomial(10, 1e13, 5),
    ds.BetaNegativeBinomial(3, 1e12, 2e13),
    ds.BetaPrime(3, 1e13, 1e13),
    ds.Lomax(1e15, 1e15),
]
exact = np.vectorize(lambda value: mp.mpf(float(value)), otypes=[object])


def textbook(density, x):
    values = (x, *density.parameters.values())
    return float(TEXTBOOK[type(density).__name__](*(exact(value).tolist() for value in values)))


@pytest.mark.parametrize("density", EXTREME, ids=repr)
def test_logpdf_agrees_with_mpmath(density):
    x = density.sample(4, rng=0)
    assert_allclose(
        density.logpdf(x), [textbook(density, point) for point in x], rtol=1e-12, atol=2e-8
    )


@pytest.mark.parametrize("density", EXTREME, ids=repr)
def test_entropy_is_the_average_of_minus_logpdf(density):
    if isinstance(density, ds.Poisson) and density.rate < 1:
        assert density.entropy() == pytest.approx(1e-12 * (1 + np.log(1e12)), rel=1e-9)
    elif not isinstance(density, ds.BetaBinomial) or density.n > 10:
        logs = density.logpdf(density.sample(2000, rng=0))
        assert density.entropy() == pytest.approx(
            -logs.mean(), abs=4 * logs.std() / 2000**0.5 + 1e-9
        )


@pytest.mark.parametrize(
    "density",
    [
        d
        for d in EXTREME
        if hasattr(d, "fit")
        and d.dimension < 99
        and repr(d) not in ("Poisson(rate=1e-12)", "Normal(mu=0, sigma=1e-200)")
    ],
    ids=repr,
)
def test_the_fit_recovers_extreme_members(density):
    x = density.sample(2000, rng=0)
    family = type(density) if isinstance(density, ds.Weibull) else density.family
    fit = family.fit(x)
    # 2N · KL is χ² with one degree for each parameter.
    assert 2 * len(x) * fit.kl(density) < 25
    gain = np.mean(fit.logpdf(x) - density.logpdf(x))
    assert gain == pytest.approx(
        fit.kl(density), rel=0.02, abs=1e-7 if family == density.family else 1e-3
    )
    for name, error in fit.standard_errors.items():
        if isinstance(density, ds.VonMises | ds.VonMisesFisher) and density.kappa < 1:
            continue
        assert np.all(
            np.abs(fit.parameters[name] - density.parameters[name]) <= 4.5 * error + 1e-15
        )


@pytest.mark.parametrize("density", [d for d in EXTREME if hasattr(d, "_quantile")], ids=repr)
def test_quantiles_invert_extreme_tails(density):
    for tail, inverse, side in (density.cdf, density.ppf, 1), (density.sf, density.isf, -1):
        for share in 1e-9, 0.3:
            x = inverse(share)
            step = 1.0 if density.discrete and x < 1e15 else 4 * abs(np.spacing(min(x, 1e308)))
            assert tail(x - side * step) <= share * (1 + 1e-6)
            assert tail(x + side * step) >= share * (1 - 1e-6)


@pytest.mark.parametrize(
    ("density", "x", "upper"),
    [
        (ds.Gamma(1e10, 1), 1e10 - 5e5, False),
        (ds.Gamma(3e5, 1), 3e5 - 1e4, False),
        (ds.Gamma(1e14, 1), 1e14 + 2e8, True),
        (ds.InverseGamma(1e10, 1e10), 1.0001, True),
        (ds.Beta(1e10, 3e10), 0.24997, False),
        (ds.InverseGaussian(2, 1e6), 2.05, True),
        (ds.InverseGaussian(2, 5), 300, True),
        (ds.InverseGaussian(2, 5), 0.01, False),
        (ds.VonMises(0, 100), 2.0, True),
        (ds.VonMises(0, 1e18), -2e-8, False),
        (ds.Normal(0, 1), 30, True),
    ],
)
def test_far_tails_are_the_integral_of_the_exact_density(density, x, upper):
    formula, values = TEXTBOOK[type(density).__name__], exact(list(density.parameters.values()))
    length = 1 / abs(mp.diff(lambda y: formula(y, *values), x)) * (1 if upper else -1)
    with mp.workdps(40):
        top = formula(mp.mpf(x), *values)
        reach = 80 if x + 80 * length > 0 or x < 0 else -0.9 * x / length
        area = mp.quad(
            lambda t: mp.exp(formula(x + t * length, *values) - top),
            [0, 5, reach],
            method="gauss-legendre",
            maxdegree=4,
        )
    expected = float(area * abs(length) * mp.exp(top))
    assert (density.sf if upper else density.cdf)(x) == pytest.approx(expected, rel=1e-7, abs=0)


def test_poisson_tails_with_a_huge_rate():
    x, density = 1e10 + 6e5, ds.Poisson(1e10)
    assert density.sf(x) == pytest.approx(density.pdf(x + np.arange(1, 5e5)).sum(), rel=1e-9, abs=0)


@pytest.mark.parametrize(("a", "b"), [(1e12, 1e12), (1e10, 3e10), (3e10, 1e10), (1e16, 3e16)])
@pytest.mark.parametrize("deviations", [-30, -1, -0.1, 0, 2])
def test_beta_tails_with_huge_shapes(a, b, deviations):
    density, upper = ds.Beta(a, b), deviations > 0
    spread = density.variance() ** 0.5
    x, step = density.mean() + deviations * spread, spread / max(abs(deviations), 1)
    with mp.workdps(40):
        log_beta = mp.log(mp.beta(a, b))

        def height(steps):
            t = x + steps * (step if upper else -step)
            return mp.exp((mp.mpf(a) - 1) * mp.log(t) + (mp.mpf(b) - 1) * mp.log1p(-t) - log_beta)

        peak = height(mp.mpf(0))
        area = mp.quad(lambda s: height(s) / peak, [0, 3, 10, 40], method="gauss-legendre")
    found = density.sf(x) if upper else density.cdf(x)
    assert_allclose(found, float(area * peak * step), rtol=2 * np.spacing(x) / step)


def test_values_that_other_libraries_miss():
    assert ds.Poisson(1e15).logpdf(1e15) == pytest.approx(-18.188327, abs=1e-6)
    assert ds.VonMises.fit([-1e-9, 1e-9]).kappa == pytest.approx(1e18, rel=1e-9)
    assert ds.Gamma.fit(1e7 + np.array([-1, 0, 1])).shape == pytest.approx(1.5e14, rel=1e-9)
    assert ds.Gamma.fit([1, 2, 3, 5, 20]).parameters == pytest.approx(
        {"shape": 1.052544, "rate": 0.169765}, abs=1e-6
    )
    normal = ds.MultivariateNormal([0, 0], np.diag([1e6, 1e-6]))
    assert normal.logpdf([0, 0]) == pytest.approx([-1.837877], abs=1e-6)


@pytest.mark.parametrize(
    ("family", "spread"),
    [
        (ds.Normal, "sigma"),
        (ds.Laplace, "scale"),
        (ds.MultivariateNormal, "cov"),
        (ds.DiagonalNormal, "sigma"),
        (ds.IsotropicNormal, "sigma"),
    ],
)
@pytest.mark.parametrize("rows", [40, 280_000])
def test_timestamps_give_the_spread_of_centred_values(family, spread, rows):
    shape = (rows, 2) if family._space.rank else rows
    x = np.round(np.random.default_rng(0).normal(size=shape) * 2**10) / 2**20
    expected = getattr(family.fit(x), spread)
    assert_allclose(getattr(family.fit(x + 1.7e9), spread), expected, rtol=1e-10)
    if family is not ds.Laplace:
        model = ds.Conjugate(family)
        for part in np.split(x + 1.7e9, 40):
            model = model.update(part, by=np.zeros(len(part), int))
        assert_allclose(getattr(family.fit(model.statistics), spread)[0], expected, rtol=1e-10)
        assert_allclose(
            model[0].predictive().variance(),
            ds.Conjugate(family).update(x).predictive().variance(),
            rtol=1e-10,
        )


def test_mixed_units_only_rescale_a_fit():
    x, units = ds.MultivariateNormal(np.ones(3), COV).sample(50, rng=0), np.array([1e12, 1, 1e-12])
    for fit in (
        ds.MultivariateNormal.fit,
        lambda rows: ds.Conjugate(ds.MultivariateNormal).update(rows).predictive(),
    ):
        assert_allclose(fit(x * units).logpdf(x * units), fit(x).logpdf(x), rtol=1e-11)
    with pytest.raises(ValueError, match="follows from the others"):
        ds.MultivariateNormal.fit(np.column_stack([x, x @ [0.3, 1e3, -7]]) * [*units, 1])


@pytest.mark.parametrize("shape", [0.01, 3, 2e3, 1e9])
def test_long_gamma_columns_agree_with_the_weighted_sweep(shape):
    x = ds.Gamma(shape, 3).sample(5000, rng=0)
    assert ds.Gamma.fit(x).shape == pytest.approx(
        ds.Gamma.fit(x, weights=np.ones(len(x))).shape, rel=1e-12
    )


powers = st.floats(-8, 16).map(lambda power: 10.0**power)


@given(powers)
def test_gamma_functions(a):
    big = mp.mpf(a)
    assert polygamma.digamma_gap(a) == pytest.approx(
        float(ln(big) - mp.digamma(big)), rel=1e-13, abs=0
    )
    assert polygamma.trigamma_gap(a) == pytest.approx(
        float(big * mp.psi(1, big) - 1), rel=1e-13, abs=0
    )
    assert polygamma.invert_digamma_gap(polygamma.digamma_gap(a)) == pytest.approx(
        a, rel=1e-13, abs=0
    )
    assert saddle.stirling_rest(a) == pytest.approx(
        float(lg(big + 1) - big * ln(big) + big), abs=2e-14
    )


@given(powers, st.floats(-12, 3), st.booleans())
def test_deviance(count, power, above):
    mean = count * (1 + 10.0**power) ** (1 if above else -1)
    expected = count * ln(count / mp.mpf(mean)) + (mp.mpf(mean) - count)
    assert saddle.deviance(count, mean) == pytest.approx(float(expected), rel=1e-13, abs=0)


@given(st.sampled_from([2, 3, 4, 11, 100]), powers | st.floats(1, 60))
def test_bessel_ratios(dimension, kappa):
    order, big = mp.mpf(dimension) / 2 - 1, mp.mpf(kappa)
    ratio = mp.besseli(order + 1, big) / mp.besseli(order, big)
    average = lg(order + 1) + order * ln(2 / big) + ln(mp.besseli(order, big)) - big
    found = [
        bessel.bessel_ratio(dimension, kappa),
        bessel.bessel_complement(dimension, kappa),
        *bessel.bessel_variances(dimension, kappa),
    ]
    expected = [ratio, 1 - ratio, 1 - ratio**2 - (dimension - 1) * ratio / big, ratio / big]
    assert_allclose(found, np.array(expected, float), rtol=1e-12)
    assert bessel.invert_bessel_ratio(dimension, *found[:2]) == pytest.approx(
        kappa, rel=1e-12, abs=0
    )
    assert bessel.log_sphere_average(dimension, kappa) == pytest.approx(
        float(average), rel=1e-13, abs=1e-14
    )
