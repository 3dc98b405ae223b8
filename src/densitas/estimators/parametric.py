"""A family as a scikit-learn estimator."""

from contextlib import suppress
from typing import Any, Self

from densitas._compute.arrays import Data
from densitas.bayes.conjugate import Conjugate
from densitas.core.density import Density
from densitas.estimators.base import DensityEstimator, check_table
from densitas.families.categorical import Categorical
from densitas.families.family import Family, as_family
from densitas.families.multivariate_normal import MultivariateNormal
from densitas.families.statistics import Statistics


class ParametricDensity(DensityEstimator):
    """The member of a family with the greatest likelihood or, with a prior, the predictive.

    Parameters
    ----------
    family : a family class, or `family.given(...)`
    prior : density, "default" or None
        A conjugate prior, or "default" for the one that `Conjugate` takes. None is maximum
        likelihood. A Categorical with the default prior keeps one pseudo-count for unseen labels.

    Attributes
    ----------
    density_ : density
    statistics_ : Statistics
        Of all the rows so far. None if `fit` had to estimate a parameter that is usually known.
    model_ : Conjugate
        None without a prior.

    Examples
    --------
    >>> import densitas as ds
    >>> estimator = ds.ParametricDensity(ds.Poisson, prior=ds.Gamma(2, 1))
    >>> estimator.partial_fit([[3], [5]]).partial_fit([[2]]).density_
    NegativeBinomial(r=12, p=0.8)
    """

    statistics_: Statistics | None
    model_: Conjugate | None

    def __init__(self, family: Any = MultivariateNormal, prior: Any = None) -> None:
        self.family = family
        self.prior = prior

    def partial_fit(
        self, X: Data, y: Data = None, sample_weight: Data = None, counts: Data = None
    ) -> Self:
        """Add rows to those already seen. The result is that of one `fit` on them all.

        Weights are relative across batches too. While the rows are too few to give a density,
        they are kept, and `density_` raises the error that says so.
        """
        seen = getattr(self, "statistics_", None)
        X = self._check(X, reset=seen is None)
        batch = self._family.statistics(X, weights=self._weights(X, sample_weight), counts=counts)
        self._keep(batch if seen is None else seen + batch)
        with suppress(ValueError):
            self.density_ = self._solve()
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "density_" and vars(self).get("statistics_") is not None:
            return self._solve()
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _fit_density(self, X: Data, weights: Data, counts: Data) -> Density:
        if self.prior is None and self._family._missing:
            self._keep(None)
            return self._family.fit(X, weights=weights, counts=counts)
        self._keep(self._family.statistics(X, weights=weights, counts=counts))
        return self._solve()

    def _keep(self, statistics: Statistics | None) -> None:
        model = None
        if self.prior is not None:
            is_default = isinstance(self.prior, str) and self.prior == "default"
            model = Conjugate(self.family, None if is_default else self.prior).update(statistics)
        self.statistics_, self.model_ = statistics, model
        self.__dict__.pop("density_", None)

    def _solve(self) -> Density:
        if self.model_ is None:
            return self._family.fit(self.statistics_)
        has_open_labels = self.model_.family == as_family(Categorical)
        return self.model_.predictive(unseen=1.0 if has_open_labels else None)

    def _check(self, X: Data, reset: bool) -> Data:
        takes_labels = self._family.kind is Categorical
        return check_table(self, X, reset=reset, dtype=None if takes_labels else "numeric")

    @property
    def _family(self) -> Family:
        return as_family(self.family)
