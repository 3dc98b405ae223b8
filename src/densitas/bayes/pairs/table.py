"""Which pair serves which family."""

from typing import Any

from densitas.bayes.pairs.counts import (
    BinomialBeta,
    CategoricalDirichlet,
    MultinomialDirichlet,
    PoissonGamma,
    WaitingBeta,
)
from densitas.bayes.pairs.general import General
from densitas.bayes.pairs.multivariate import CovarianceWishart, MeanVector, MultivariateBoth
from densitas.bayes.pairs.normal import DiagonalBoth, IsotropicBoth, MeanNormal, NormalBoth
from densitas.bayes.pairs.pair import Pair
from densitas.bayes.pairs.rates import RateGamma
from densitas.families.binomial import Binomial
from densitas.families.categorical import Categorical
from densitas.families.diagonal_normal import DiagonalNormal
from densitas.families.family import Family
from densitas.families.gaussian import GaussianFamily, KnownSigma
from densitas.families.isotropic_normal import IsotropicNormal
from densitas.families.multinomial import Multinomial
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.multivariate_normal_given import (
    MultivariateNormalGivenCov,
    MultivariateNormalGivenMu,
)
from densitas.families.poisson import Poisson
from densitas.families.rates import RateFamily
from densitas.families.waiting import Waiting

# A family's nearest base that is listed decides.
_PAIRS: dict[type, Any] = {
    Binomial: BinomialBeta,
    Waiting: WaitingBeta,
    Poisson: PoissonGamma,
    Categorical: CategoricalDirichlet,
    Multinomial: MultinomialDirichlet,
    RateFamily: RateGamma,
    KnownSigma: MeanNormal,
    GaussianFamily: NormalBoth,
    DiagonalNormal: DiagonalBoth,
    IsotropicNormal: IsotropicBoth,
    MultivariateNormalGivenCov: MeanVector,
    MultivariateNormalGivenMu: CovarianceWishart,
    MultivariateNormal: MultivariateBoth,
    object: General,
}


def pair_for(family: Family) -> Pair:
    if not issubclass(family.kind, Binomial | Multinomial):  # Their n may differ from row to row.
        family._complete()
    return next(_PAIRS[base] for base in family.kind.__mro__ if base in _PAIRS)(family)
