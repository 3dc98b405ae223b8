"""Cross-validation of a classifier on a table, and its report."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import densitas as ds
from densitas._compute.arrays import Booleans, Integers
from densitas._compute.progress import reporting
from densitas.cli.scoring import as_columns, class_answers
from densitas.cli.tables import Table
from densitas.cli.tables.numbers import is_number
from densitas.cli.terminal import Progress, aligned, share_of
from densitas.core.fitted import record_columns
from densitas.decisions.bayes_rule import decide, fit_model, log_posteriors, present_classes
from densitas.decisions.columns import product_recipe
from densitas.decisions.folds import shuffled
from densitas.decisions.reading import read_table, weigh_as_counts
from densitas.neighbors.labels import read_labels

# Enough held-out rows to know an accuracy to 0.004.
ENOUGH_ROWS = 20_000
_MOST_CLASSES, _MOST_CLASSES_SHOWN, _FEW_CLASSES = 1000, 30, 20


class Examples:
    """Rows whose last column of labels is their class."""

    def __init__(self, table: Table, method: str) -> None:
        self.method, self.counts = method, table.counts
        self.label, self.labels = list(table.labels.items())[-1]
        self.columns = as_columns(table, categories=-1)
        self.classes, self.codes = read_labels(self.labels, len(self.labels))
        most = min(max(len(self.codes) // 2, _FEW_CLASSES), _MOST_CLASSES)
        if not 2 <= len(self.classes) <= most:
            raise ValueError(
                f"--label {self.label!r} has {len(self.classes):,} distinct value(s) in "
                f"{len(self.codes):,} rows. Choose a column with 2 to {most:,} classes."
            )

    def fit(self, rows: Any = slice(None)) -> Any:
        if self.method == "knn":
            model: Any = ds.KNeighborsClassifier(metric="standardized")
        elif self.method == "normal":
            model = ds.BayesClassifier(ds.MultivariateNormal)
        else:
            model = ds.BayesClassifier(ds.IndependentDensity() if self.method == "naive" else None)
        counts = None if self.counts is None else self.counts[rows]
        model.fit(self._take(rows), self.labels[rows], counts)
        if isinstance(rows, slice):
            record_columns(model, len(self.columns), tuple(self.columns))
        return model

    def cross_validate(
        self, folds: int, every_row: bool, progress: Progress
    ) -> tuple[Integers, dict[str, Any]]:
        """Some or all of the rows, and each one's answers from a fit that lacked its fold."""
        order = shuffled(len(self.codes))
        homes = np.empty_like(order)
        # Dealt out class by class, so that every fold has its share of each.
        homes[order[_sorting(self.codes[order])]] = np.arange(len(order)) % folds
        tested = order[_sorting(homes[order])]
        tested = np.sort(tested if every_row else tested[:ENOUGH_ROWS])
        answers = {
            "prediction": np.empty(len(tested), object),
            "probability": np.empty(len(tested)),
        }
        for fold in range(used := homes[tested].max() + 1):
            progress(fold, used)
            held = homes[tested] == fold
            answer = self._learn(homes != fold)
            work = held.sum() * (1 if self.method == "knn" else len(self.classes))
            with reporting(share_of(progress, fold, used), work):
                for name, values in answer(tested[held]).items():
                    answers[name][held] = values
        return tested, answers

    @cached_property
    def _whole(self) -> Any:
        return read_table(self.columns)

    def _learn(self, rows: Booleans) -> Callable[[Integers], dict[str, Any]]:
        """Bayes' rule is applied directly, without the wait for scikit-learn to be imported."""
        if self.method == "knn":
            estimator = self.fit(rows)
            return lambda asked: class_answers(estimator, self._take(asked))
        counts, whole = None if self.counts is None else self.counts[rows], self._whole
        table, codes = weigh_as_counts(whole.take(rows), counts), self.codes[rows]
        classes, codes = present_classes(
            self.classes, codes if counts is None else codes[counts > 0]
        )
        density: Any = ds.MultivariateNormal if self.method == "normal" else None
        if self.method == "naive":
            density = product_recipe(table, None, "auto")
        model = fit_model(table, codes, classes, density, None)

        def answer(asked: Integers) -> dict[str, Any]:
            chances = np.exp(log_posteriors(model, whole.take(asked)))
            decided = classes[decide(model.precedence, chances, None)]
            return {"prediction": decided, "probability": chances.max(axis=1)}

        return answer

    def _take(self, rows: Any) -> Any:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return np.column_stack(list(columns.values())) if self.method == "knn" else columns


def _sorting(small: Integers) -> Integers:
    """NumPy sorts 16-bit numbers by counting."""
    return np.argsort(small.astype(np.uint16), kind="stable")


def report(
    examples: Examples, tested: Integers, predictions: Any, folds: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """As a JSON object, and in words."""
    classes = examples.classes.tolist()
    if all(is_number(label) and label.removeprefix("-").isdecimal() for label in classes):
        classes.sort(key=int)
    place = {label: at for at, label in enumerate(classes)}.__getitem__
    pairs = [np.fromiter(map(place, each), int) for each in (examples.labels[tested], predictions)]
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, tuple(pairs), 1 if examples.counts is None else examples.counts[tested])
    sizes, total = confusion.sum(axis=1), max(confusion.sum(), 1)
    accuracy, baseline = confusion.trace() / total, sizes.max() / total
    error = math.sqrt(accuracy * (1 - accuracy) / len(tested))
    result = {
        "method": examples.method,
        "label": examples.label,
        "columns": list(examples.columns),
        "folds": folds,
        "rows_tested": len(tested),
        "accuracy": accuracy,
        "standard_error": error,
        "baseline": baseline,
        "classes": classes,
        "confusion": confusion,
    }
    facts: dict[str, Any] = {
        "Classified": f"{examples.label}, into {len(classes):,} classes, by {examples.method}",
        "Columns": ", ".join(examples.columns),
        "Rows": f"{len(examples.codes):,}, of which {len(tested):,} held out from {folds} folds",
        "Accuracy": f"{accuracy:.1%} ± {error:.1%} (the commonest class alone: {baseline:.1%})",
        "Confusion": "too many classes to show; see --json",
    }
    if len(classes) <= _MOST_CLASSES_SHOWN:
        lines = [[label, *row] for label, row in zip(classes, confusion.tolist(), strict=True)]
        facts["Confusion"] = aligned([["true \\ predicted", *classes], *lines])
    return result, facts
