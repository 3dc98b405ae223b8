"""One member of every family and every predictive, beside its twin in scipy.stats if it has one."""

import numpy as np
from scipy import stats

import densitas as ds

MU = np.array([1.0, -2.0, 0.5])
COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
SIGMAS = np.array([0.5, 2.0, 1.2])
SHARES = np.array([0.2, 0.5, 0.3])
DIRECTION = np.array([2.0, -1.0, 2.0]) / 3


class Maxwell(ds.CustomFamily):
    support = (0, np.inf)
    u = staticmethod(lambda x: [x**2])
    log_h = staticmethod(lambda x: np.log(4 * x**2 / np.sqrt(np.pi)))
    A = staticmethod(lambda eta: -1.5 * np.log(-eta[0]))


FAMILIES = {
    "Bernoulli": (ds.Bernoulli(0.3), stats.bernoulli(0.3)),
    "Binomial": (ds.Binomial(12, 0.3), stats.binom(12, 0.3)),
    "Categorical": (ds.Categorical(SHARES), stats.rv_discrete(values=([0, 1, 2], SHARES))()),
    "Multinomial": (ds.Multinomial(7, SHARES), stats.multinomial(7, SHARES)),
    "Poisson": (ds.Poisson(4.5), stats.poisson(4.5)),
    "Geometric": (ds.Geometric(0.3), stats.geom(0.3)),
    "NegativeBinomial": (ds.NegativeBinomial(2.5, 0.4), stats.nbinom(2.5, 0.4)),
    "Normal": (ds.Normal(1.5, 2), stats.norm(1.5, 2)),
    "Normal|sigma": (ds.Normal.given(sigma=2)(mu=1.5), stats.norm(1.5, 2)),
    "Normal|mu": (ds.Normal.given(mu=1.5)(sigma=2), stats.norm(1.5, 2)),
    "LogNormal": (ds.LogNormal(0.5, 0.4), stats.lognorm(0.4, 0, np.exp(0.5))),
    "LogNormal|sigma": (ds.LogNormal.given(sigma=0.4)(mu=0.5), stats.lognorm(0.4, 0, np.exp(0.5))),
    "LogNormal|mu": (ds.LogNormal.given(mu=0.5)(sigma=0.4), stats.lognorm(0.4, 0, np.exp(0.5))),
    "MultivariateNormal": (ds.MultivariateNormal(MU, COV), stats.multivariate_normal(MU, COV)),
    "MultivariateNormal|cov": (
        ds.MultivariateNormal.given(cov=COV)(mu=MU),
        stats.multivariate_normal(MU, COV),
    ),
    "MultivariateNormal|mu": (
        ds.MultivariateNormal.given(mu=MU)(cov=COV),
        stats.multivariate_normal(MU, COV),
    ),
    "DiagonalNormal": (ds.DiagonalNormal(MU, SIGMAS), stats.multivariate_normal(MU, SIGMAS**2)),
    "IsotropicNormal": (ds.IsotropicNormal(MU, 1.5), stats.multivariate_normal(MU, 2.25)),
    "Exponential": (ds.Exponential(0.5), stats.expon(0, 2)),
    "Gamma": (ds.Gamma(2.5, 0.5), stats.gamma(2.5, 0, 2)),
    "Gamma|shape": (ds.Gamma.given(shape=2.5)(rate=0.5), stats.gamma(2.5, 0, 2)),
    "InverseGamma": (ds.InverseGamma(9, 3), stats.invgamma(9, 0, 3)),
    "InverseGamma|shape": (ds.InverseGamma.given(shape=9)(scale=3), stats.invgamma(9, 0, 3)),
    "InverseGaussian": (ds.InverseGaussian(2, 5), stats.invgauss(0.4, 0, 5)),
    "Beta": (ds.Beta(2.5, 4), stats.beta(2.5, 4)),
    "Dirichlet": (ds.Dirichlet([2, 3.5, 5]), stats.dirichlet([2, 3.5, 5])),
    "VonMises": (ds.VonMises(2.5, 3), stats.vonmises_line(3, 2.5)),
    "VonMisesFisher": (ds.VonMisesFisher(DIRECTION, 4), stats.vonmises_fisher(DIRECTION, 4)),
    "Wishart": (ds.Wishart(6.5, COV), stats.wishart(6.5, COV)),
    "InverseWishart": (ds.InverseWishart(16, COV), stats.invwishart(16, COV)),
    "Rayleigh": (ds.Rayleigh(2), stats.rayleigh(0, 2)),
    "Pareto": (ds.Pareto(9, 2), stats.pareto(9, 0, 2)),
    "Weibull": (ds.Weibull(1.7, 3), stats.weibull_min(1.7, 0, 3)),
    "Laplace": (ds.Laplace(1, 2), stats.laplace(1, 2)),
}

PREDICTIVES = {
    "StudentT": (ds.StudentT(9, 1, 2), stats.t(9, 1, 2)),
    "LogStudentT": (ds.LogStudentT(30, 0.5, 0.4), None),
    "MultivariateStudentT": (
        ds.MultivariateStudentT(12, MU, COV),
        stats.multivariate_t(MU, COV, 12),
    ),
    "DiagonalStudentT": (ds.DiagonalStudentT(12, MU, SIGMAS), None),
    "Lomax": (ds.Lomax(10, 3), stats.lomax(10, 0, 3)),
    "Burr": (ds.Burr(5, 2.5, 3), stats.burr12(2.5, 5, 0, 3)),
    "LogLomax": (ds.LogLomax(30, 3, 2), None),
    "DoubleLomax": (ds.DoubleLomax(12, 1, 3), None),
    "BetaPrime": (ds.BetaPrime(3, 11, 2), stats.betaprime(3, 11, 0, 2)),
    "BetaBinomial": (ds.BetaBinomial(12, 2.5, 4), stats.betabinom(12, 2.5, 4)),
    "BetaNegativeBinomial": (ds.BetaNegativeBinomial(3, 12, 9), stats.betanbinom(3, 12, 9)),
    "BetaGeometric": (ds.BetaGeometric(12, 9), stats.betanbinom(1, 12, 9, loc=1)),
    "DirichletMultinomial": (
        ds.DirichletMultinomial(7, [2, 3.5, 5]),
        stats.dirichlet_multinomial([2, 3.5, 5], 7),
    ),
    "NormalGamma": (ds.NormalGamma(1, 2, 9, 3), None),
    "NormalInverseGamma": (
        ds.NormalInverseGamma(1, 2, 9, 3),
        stats.normal_inverse_gamma(1, 2, 9, 3) if hasattr(stats, "normal_inverse_gamma") else None,
    ),
}

DENSITIES = FAMILIES | PREDICTIVES
UNIVARIATE = [name for name, (density, _) in DENSITIES.items() if hasattr(density, "_quantile")]


def assert_same(first, second, rtol=1e-9):
    assert type(first) is type(second)
    for name, value in second.parameters.items():
        scale = np.max(np.abs(value))
        np.testing.assert_allclose(
            first.parameters[name], value, rtol, rtol * scale * 0.01, err_msg=name
        )
