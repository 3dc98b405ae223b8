"""Bayes' rule as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from densitas._compute.arrays import Data, Floats, Integers
from densitas._compute.progress import Progress, reporting
from densitas.core.checks import real_number
from densitas.core.partitioned import is_partitioned, on_partitions
from densitas.core.rows import Rows
from densitas.core.saving import Savable
from densitas.decisions.bayes_rule import (
    Model,
    decide,
    examples,
    fit_model,
    log_posteriors,
    present_classes,
    read_loss,
)
from densitas.estimators.base import DensityEstimator
from densitas.estimators.decision_plot import DecisionPlotMixin
from densitas.estimators.tables import check_mixed_table, count_rows, takes_missing_values
from densitas.estimators.targets import read_classes, read_target_column


class BayesClassifier(DecisionPlotMixin, Savable, ClassifierMixin, BaseEstimator):
    """Classification by Bayes' rule, from a density for each class.

    Parameters
    ----------
    density : estimator or family; or a dict or list with one for each class; optional
        The default is a kernel estimate for each class, in the form that cross-validation finds
        to classify best. It needs no scaling, and takes labels and missing values in `X` too.
    priors : None, "uniform", array or dict
        The classes' probabilities where the model will be used. None: their shares of the rows.
    loss : matrix or dict, optional
        `loss[i][j]` is the cost of deciding `classes_[j]` when the truth is `classes_[i]`. A dict
        gives costs by (truth, decision), and other mistakes cost 1. `predict` minimises the mean.
    min_confidence : float, optional
        `predict` abstains where no class is at least this probable.
    abstain_label : any
        What it then returns.

    Attributes
    ----------
    classes_ : array
    densities_ : list of densities
    priors_ : array
    loss_ : matrix or None
    doubt_ : float
        The share of each probability that comes from the priors alone: 1/(N + 1) for the default
        density, since N rows cannot justify more certainty, and otherwise 0.
    precedence_ : array
        Positions in `classes_`, in the order in which they win an exact tie.
    examples_ : array or None
        With two numeric columns, the points that `plot` marks, each with its class's position.

    Examples
    --------
    >>> import densitas as ds
    >>> X, y = [[1.0], [1.2], [1.5], [3.0], [3.3], [3.5]], ["low"] * 3 + ["high"] * 3
    >>> model = ds.BayesClassifier(min_confidence=0.8, abstain_label="?").fit(X, y)
    >>> model.predict([[1.1], [2.25], [3.4]]).tolist()
    ['low', '?', 'high']
    """

    def __init__(
        self,
        density: Any = None,
        priors: Any = None,
        loss: Data = None,
        *,
        min_confidence: float | None = None,
        abstain_label: Any = None,
    ) -> None:
        self.density = density
        self.priors = priors
        self.loss = loss
        self.min_confidence = min_confidence
        self.abstain_label = abstain_label

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """`sample_weight` counts rows, and may be fractional."""
        table = check_mixed_table(self, X, reset=True)
        classes, codes = read_classes(read_target_column(y, warn=True), table.rows)
        table, kept = count_rows(table, sample_weight, takes_missing_values(self.density))
        classes, codes = present_classes(classes, codes[kept])
        loss = None if self.loss is None else read_loss(self.loss, classes)
        self._least_confidence(classes)
        model = fit_model(table, codes, classes, self.density, self.priors)
        self.densities_, self.priors_, self.doubt_, self.precedence_ = model
        self.classes_, self.loss_, self.examples_ = classes, loss, examples(model, table, codes)
        return self

    def predict_log_proba(self, X: Data, *, progress: Progress = None) -> Floats:
        """ln P(class | row), accurate where the probability underflows."""
        if is_partitioned(X):
            return on_partitions().predict(self.predict_log_proba, X)
        model, table = self._model(), check_mixed_table(self, X, reset=False)
        with reporting(progress, table.rows * len(model.densities)):
            return log_posteriors(model, table)

    def predict_proba(self, X: Data, *, progress: Progress = None) -> Floats:
        """P(class | row): shape (rows, classes)."""
        return np.exp(self.predict_log_proba(X, progress=progress))

    def predict(self, X: Data, *, progress: Progress = None) -> Any:
        """The decision of least expected loss for each row, or `abstain_label`."""
        if is_partitioned(X):
            return on_partitions().predict(self.predict, X)
        decisions = self._decisions(self.predict_proba(X, progress=progress))
        if not self.min_confidence:
            return self.classes_[decisions]
        labels = np.array([self.abstain_label])
        if labels.dtype.kind == self.classes_.dtype.kind:
            labels = np.append(self.classes_, labels)
        else:
            labels = np.array([*self.classes_.tolist(), self.abstain_label], dtype=object)
        return labels[decisions]

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of the rows that are classified correctly. To abstain is not correct."""
        if not self.min_confidence:
            return float(super().score(X, y, sample_weight))
        decisions = self.predict(X)
        classes, codes = read_classes(read_target_column(y), len(decisions))
        weights = DensityEstimator._weights(decisions, sample_weight)
        return float(np.average(decisions == classes[codes], weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = takes_missing_values(self.density)
        return tags

    def _model(self) -> Model:
        check_is_fitted(self, "densities_")
        return Model(self.densities_, self.priors_, self.doubt_, self.precedence_)

    def _decisions(self, probabilities: Floats) -> Integers:
        """Positions in `classes_`, or −1 to abstain."""
        decisions = decide(self.precedence_, probabilities, self.loss_)
        if least := self._least_confidence(self.classes_):
            decisions[probabilities.max(axis=1) < least] = -1
        return decisions

    def _decide(self, points: Floats) -> Integers:
        return self._decisions(self.predict_proba(Rows(points, None)))

    def _rows_to_plot(self) -> tuple[Floats, Integers]:
        if self.examples_ is None:
            raise ValueError("plot needs two columns of numbers, but X had labels.")
        return self.examples_[:, :2], self.examples_[:, 2].astype(np.int64)

    def _least_confidence(self, classes: Any) -> float:
        if self.min_confidence is None:
            return 0.0
        if self.abstain_label in classes.tolist():
            raise ValueError(f"abstain_label is {self.abstain_label!r}, which is also a class.")
        return real_number(self.min_confidence, "min_confidence", least=0, most=1)
