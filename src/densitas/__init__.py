"""Density estimation that is right by default and fast.

Names resolve on first use, so importing the package loads neither NumPy nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from densitas._compute.pool import threads as threads
    from densitas.bayes.comparison import prob_greater as prob_greater
    from densitas.bayes.conjugate import Conjugate as Conjugate
    from densitas.bayes.matrix_priors import NormalInverseWishart as NormalInverseWishart
    from densitas.bayes.matrix_priors import NormalWishart as NormalWishart
    from densitas.bayes.normal_priors import NormalGamma as NormalGamma
    from densitas.bayes.normal_priors import NormalInverseGamma as NormalInverseGamma
    from densitas.bayes.predictives.beta_counts import BetaBinomial as BetaBinomial
    from densitas.bayes.predictives.beta_counts import BetaGeometric as BetaGeometric
    from densitas.bayes.predictives.beta_counts import BetaNegativeBinomial as BetaNegativeBinomial
    from densitas.bayes.predictives.beta_prime import BetaPrime as BetaPrime
    from densitas.bayes.predictives.dirichlet_multinomial import (
        DirichletMultinomial as DirichletMultinomial,
    )
    from densitas.bayes.predictives.lomax import Burr as Burr
    from densitas.bayes.predictives.lomax import DoubleLomax as DoubleLomax
    from densitas.bayes.predictives.lomax import LogLomax as LogLomax
    from densitas.bayes.predictives.lomax import Lomax as Lomax
    from densitas.bayes.predictives.multivariate_student import DiagonalStudentT as DiagonalStudentT
    from densitas.bayes.predictives.multivariate_student import (
        MultivariateStudentT as MultivariateStudentT,
    )
    from densitas.bayes.predictives.student import LogStudentT as LogStudentT
    from densitas.bayes.predictives.student import StudentT as StudentT
    from densitas.core.density import Density as Density
    from densitas.decisions.comparison import Comparison as Comparison
    from densitas.decisions.comparison import compare as compare
    from densitas.decisions.product import ProductDensity as ProductDensity
    from densitas.estimators.bayes_classifier import BayesClassifier as BayesClassifier
    from densitas.estimators.histogram import HistogramDensity as HistogramDensity
    from densitas.estimators.independent import IndependentDensity as IndependentDensity
    from densitas.estimators.kernel import KernelDensity as KernelDensity
    from densitas.estimators.neighbor_classifier import (
        KNeighborsClassifier as KNeighborsClassifier,
    )
    from densitas.estimators.neighbor_density import KNeighborsDensity as KNeighborsDensity
    from densitas.estimators.outlier_detector import (
        DensityOutlierDetector as DensityOutlierDetector,
    )
    from densitas.estimators.parametric import ParametricDensity as ParametricDensity
    from densitas.families.bernoulli import Bernoulli as Bernoulli
    from densitas.families.beta import Beta as Beta
    from densitas.families.binomial import Binomial as Binomial
    from densitas.families.categorical import Categorical as Categorical
    from densitas.families.custom import CustomFamily as CustomFamily
    from densitas.families.diagonal_normal import DiagonalNormal as DiagonalNormal
    from densitas.families.dirichlet import Dirichlet as Dirichlet
    from densitas.families.exponential import Exponential as Exponential
    from densitas.families.exponential_family import ExponentialFamily as ExponentialFamily
    from densitas.families.family import Family as Family
    from densitas.families.gamma import Gamma as Gamma
    from densitas.families.geometric import Geometric as Geometric
    from densitas.families.inverse_gamma import InverseGamma as InverseGamma
    from densitas.families.inverse_gaussian import InverseGaussian as InverseGaussian
    from densitas.families.inverse_wishart import InverseWishart as InverseWishart
    from densitas.families.isotropic_normal import IsotropicNormal as IsotropicNormal
    from densitas.families.laplace import Laplace as Laplace
    from densitas.families.log_normal import LogNormal as LogNormal
    from densitas.families.multinomial import Multinomial as Multinomial
    from densitas.families.multivariate_normal import MultivariateNormal as MultivariateNormal
    from densitas.families.negative_binomial import NegativeBinomial as NegativeBinomial
    from densitas.families.normal import Normal as Normal
    from densitas.families.pareto import Pareto as Pareto
    from densitas.families.poisson import Poisson as Poisson
    from densitas.families.rayleigh import Rayleigh as Rayleigh
    from densitas.families.statistics import Statistics as Statistics
    from densitas.families.von_mises import VonMises as VonMises
    from densitas.families.von_mises_fisher import VonMisesFisher as VonMisesFisher
    from densitas.families.weibull import Weibull as Weibull
    from densitas.families.wishart import Wishart as Wishart
    from densitas.histograms.density import Histogram as Histogram
    from densitas.histograms.fit import histogram as histogram
    from densitas.kernels.estimate import KernelEstimate as KernelEstimate
    from densitas.kernels.fit import kde as kde
    from densitas.neighbors.condensing import condense as condense
    from densitas.neighbors.density import knn_density as knn_density
    from densitas.neighbors.editing import edit as edit
    from densitas.neighbors.index import NeighborIndex as NeighborIndex
    from densitas.storage import load as load
    from densitas.storage import save as save

_MODULE_OF = {
    "threads": "_compute.pool",
    "Density": "core.density",
    "load": "storage",
    "save": "storage",
    "Family": "families.family",
    "Statistics": "families.statistics",
    "ExponentialFamily": "families.exponential_family",
    "CustomFamily": "families.custom",
    "Bernoulli": "families.bernoulli",
    "Binomial": "families.binomial",
    "Categorical": "families.categorical",
    "Multinomial": "families.multinomial",
    "Poisson": "families.poisson",
    "Geometric": "families.geometric",
    "NegativeBinomial": "families.negative_binomial",
    "Normal": "families.normal",
    "LogNormal": "families.log_normal",
    "MultivariateNormal": "families.multivariate_normal",
    "DiagonalNormal": "families.diagonal_normal",
    "IsotropicNormal": "families.isotropic_normal",
    "Exponential": "families.exponential",
    "Gamma": "families.gamma",
    "InverseGamma": "families.inverse_gamma",
    "InverseGaussian": "families.inverse_gaussian",
    "Beta": "families.beta",
    "Dirichlet": "families.dirichlet",
    "VonMises": "families.von_mises",
    "VonMisesFisher": "families.von_mises_fisher",
    "InverseWishart": "families.inverse_wishart",
    "Wishart": "families.wishart",
    "Rayleigh": "families.rayleigh",
    "Pareto": "families.pareto",
    "Weibull": "families.weibull",
    "Laplace": "families.laplace",
    "Conjugate": "bayes.conjugate",
    "prob_greater": "bayes.comparison",
    "NormalGamma": "bayes.normal_priors",
    "NormalInverseGamma": "bayes.normal_priors",
    "NormalInverseWishart": "bayes.matrix_priors",
    "NormalWishart": "bayes.matrix_priors",
    "LogStudentT": "bayes.predictives.student",
    "StudentT": "bayes.predictives.student",
    "DiagonalStudentT": "bayes.predictives.multivariate_student",
    "MultivariateStudentT": "bayes.predictives.multivariate_student",
    "Burr": "bayes.predictives.lomax",
    "DoubleLomax": "bayes.predictives.lomax",
    "LogLomax": "bayes.predictives.lomax",
    "Lomax": "bayes.predictives.lomax",
    "BetaPrime": "bayes.predictives.beta_prime",
    "BetaBinomial": "bayes.predictives.beta_counts",
    "BetaGeometric": "bayes.predictives.beta_counts",
    "BetaNegativeBinomial": "bayes.predictives.beta_counts",
    "DirichletMultinomial": "bayes.predictives.dirichlet_multinomial",
    "ParametricDensity": "estimators.parametric",
    "histogram": "histograms.fit",
    "Histogram": "histograms.density",
    "HistogramDensity": "estimators.histogram",
    "NeighborIndex": "neighbors.index",
    "knn_density": "neighbors.density",
    "condense": "neighbors.condensing",
    "edit": "neighbors.editing",
    "KNeighborsClassifier": "estimators.neighbor_classifier",
    "KNeighborsDensity": "estimators.neighbor_density",
    "kde": "kernels.fit",
    "KernelEstimate": "kernels.estimate",
    "KernelDensity": "estimators.kernel",
    "compare": "decisions.comparison",
    "Comparison": "decisions.comparison",
    "ProductDensity": "decisions.product",
    "BayesClassifier": "estimators.bayes_classifier",
    "IndependentDensity": "estimators.independent",
    "DensityOutlierDetector": "estimators.outlier_detector",
}

if not TYPE_CHECKING:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'densitas' has no attribute {name!r}")
        value = getattr(import_module(f"densitas.{_MODULE_OF[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
