"""A product of densities as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from densitas._compute.arrays import Data, Floats
from densitas._compute.progress import Progress
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.decisions.columns import Product, product_recipe
from densitas.decisions.product import ProductDensity
from densitas.decisions.reading import read_table, weigh
from densitas.decisions.table import Table
from densitas.estimators.base import DensityEstimator
from densitas.estimators.tables import check_mixed_table


class IndependentDensity(DensityEstimator):
    """A density for each column or group of columns, multiplied together.

    Numbers, counts and categories may share the table. Missing values are left out of the fit
    and integrated out of the scores. Under `BayesClassifier` this is naive Bayes.

    Parameters
    ----------
    densities : dict, optional
        From a column's name or position, or a tuple of them, to a density estimator, a family,
        "categorical" or "auto".
    rest : estimator, family, "categorical" or "auto"
        For each other column. "auto" goes by its type: labels get their shares, with some
        probability kept for unseen ones; integers and floats get kernel estimates.

    Attributes
    ----------
    density_ : ProductDensity
    groups_ : list
        The column, or tuple of columns, behind each column of `score_columns`.

    Examples
    --------
    >>> import densitas as ds
    >>> table = {"visits": [0, 2, 1, 3], "plan": ["free", "paid", "free", None]}
    >>> model = ds.IndependentDensity({"visits": ds.Poisson}).fit(table)
    >>> model.score_columns({"visits": [1, 9], "plan": ["free", None]}).round(2).tolist()
    [[-1.09, -0.56], [-10.65, 0.0]]
    """

    density_: ProductDensity

    def __init__(self, densities: Mapping[Any, Any] | None = None, rest: Any = "auto") -> None:
        self.densities = densities
        self.rest = rest

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None, counts: Data = None) -> Self:
        """Fit to the rows of `X`. `sample_weight` is relative; `counts` are repeated rows."""
        table = check_mixed_table(self, X, reset=True)
        self.density_ = self._fit_density(table, self._weights(table.values, sample_weight), counts)
        self.groups_ = self.density_.groups
        return self

    def score_samples(self, X: Data, *, progress: Progress = None) -> Floats:
        """The log density of the values that each row of `X` has."""
        if is_partitioned(X):
            return on_partitions().score_samples(self, X)
        check_is_fitted(self, "density_")
        return self.density_.logpdf(check_mixed_table(self, X, reset=False), progress=progress)

    def score_columns(self, X: Data) -> Floats:
        """Each of `groups_`' share of each row's score: shape (rows, groups), 0 where missing."""
        if is_partitioned(X):
            return on_partitions().predict(self.score_columns, X)
        check_is_fitted(self, "density_")
        return self.density_.contributions(check_mixed_table(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_density(self, X: Data, weights: Data, counts: Data) -> ProductDensity:
        table = weigh(read_table(X), weights, counts)
        return self._recipe(table).fit(table)

    def _recipe(self, table: Table) -> Product:
        return product_recipe(table, self.densities, self.rest)
