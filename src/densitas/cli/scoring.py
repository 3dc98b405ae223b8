"""Any kind of model, put to a table's rows."""

from typing import Any

import numpy as np

import densitas as ds
from densitas.cli.methods import as_points
from densitas.cli.tables import Table, Wanted
from densitas.core.fitted import fitted_columns, record_columns


def as_density(model: Any) -> Any:
    """The one density that a saved model stands for."""
    density = getattr(model, "density_", model)
    if hasattr(density, "predictive"):
        density = density.predictive()
    if not isinstance(density, ds.Density):
        raise ValueError(f"The file holds a {type(model).__name__}, which is not a fitted density.")
    if getattr(density, "batch_shape", ()):
        raise ValueError("The file holds a density for each of several groups. Save one of them.")
    return density


def as_columns(table: Table, categories: int | None = None) -> dict[str, Any]:
    """The numbers and the first so many columns of labels, typed as a data frame has them."""
    columns: dict[str, Any] = {}
    for name, values in zip(table.names, table.values.T, strict=True):
        is_whole = all((each == np.floor(each)).all() for each in (values[:64], values))
        is_whole = is_whole and (np.abs(values) < 2**53).all()
        columns[name] = values.astype(np.int64) if is_whole else values
    for name, texts in list(table.labels.items())[:categories]:
        columns[name] = np.where(texts == "", np.array(None), texts)
    return columns


def outlier_answers(detector: Any, offset: float, logs: Any) -> dict[str, Any]:
    from densitas.decisions.calibration import pvalues

    return {"logpdf": logs, "pvalue": pvalues(detector, logs), "outlier": logs < offset}


def class_answers(classifier: Any, rows: Any) -> dict[str, Any]:
    chances = classifier.predict_proba(rows)
    if not hasattr(classifier, "_decisions"):
        decided = classifier.classes_[chances.argmax(axis=1)]
        return {"prediction": decided, "probability": chances.max(axis=1)}
    # Under a loss the decision may not be the likeliest class. The last place is for abstaining.
    places = classifier._decisions(chances)
    abstention = "" if classifier.abstain_label is None else classifier.abstain_label
    labels = np.array([*classifier.classes_.tolist(), abstention], object)
    chosen = np.take_along_axis(chances, places[:, None], axis=1)[:, 0]
    return {"prediction": labels[places], "probability": np.where(places < 0, np.nan, chosen)}


class Scorer:
    """Knows which columns a model wants, which of them hold labels, and what it answers."""

    def __init__(self, model: Any, typed: list[str]) -> None:
        decides = hasattr(model, "classes_") or hasattr(model, "offset_")
        if getattr(model, "outputs_2d_", False):
            raise ValueError("The model predicts several columns of labels. Use it in Python.")
        names = fitted_columns(model)
        if hasattr(model, "kept_"):  # Columns are matched here, so it need not ask for a frame.
            record_columns(model, model.n_features_in_, None)
        self._model = model = model if decides else as_density(model)
        self._dimension = model.n_features_in_ if decides else model.dimension
        densities = getattr(model, "densities_", [getattr(model, "density_", model)])
        self._labels = _labels_by_column(densities)
        if names is None and not decides:
            names = model.columns
        if names is None and self._labels and not typed:
            raise ValueError("The model's columns have no names. List them with --columns.")
        self.wanted = Wanted(
            typed or ([] if names is None else list(names)),
            by_name=not typed,
            text_at=self._labels.keys(),
            keep_gaps=all(hasattr(density, "contributions") for density in densities),
        )

    def answer(self, table: Table) -> dict[str, Any]:
        if (found := len(table.names) + len(table.labels)) != self._dimension:
            raise ValueError(
                f"The model has {self._dimension} column(s), but {found} were read. "
                "Choose them, in the model's order, with --columns."
            )
        if not len(table.values):  # Estimators refuse no rows, so borrow one for the layout.
            labels = {name: np.array(["?"], object) for name in table.labels}
            one = table._replace(values=np.ones((1, len(table.names))), labels=labels)
            return {name: values[:0] for name, values in self.answer(one).items()}
        model, rows = self._model, self._rows(table)
        if hasattr(model, "classes_"):
            return class_answers(model, rows)
        if hasattr(model, "offset_"):
            # `pvalue` and `predict` would each score the rows again.
            return outlier_answers(model._detector(), model.offset_, model.score_samples(rows))
        if hasattr(model, "_space"):
            rows = rows[0] if self._labels else as_points(rows, model._space.rank)
        return {"logpdf": model.logpdf(rows)}

    def _rows(self, table: Table) -> Any:
        """In the model's own order. Only the models of mixed tables take a dict of columns."""
        is_mixed = hasattr(self._model, "densities_") or hasattr(self._model, "offset_")
        if not (is_mixed or self._labels):
            return table.values
        numbers, texts = iter(table.values.T), iter(table.labels.values())
        return {
            at: _as_labels(next(texts), self._labels[at]) if at in self._labels else next(numbers)
            for at in range(self._dimension)
        }


def _labels_by_column(densities: list[Any]) -> dict[int, list[Any]]:
    """For each column whose labels are not just numbers, those that the densities know."""
    found: dict[int, list[Any]] = {}
    for density in densities:
        for positions, part in getattr(density, "parts", ()):
            for at, labels in _labels_by_column([part]).items():
                found.setdefault(positions[at], []).extend(labels)
        if getattr(density, "discrete", False) and hasattr(density, "labels"):
            labels = [label for label in density.labels.tolist() if label is not None]
            if not all(type(label) in (int, float) for label in labels):
                found.setdefault(0, []).extend(labels)
    return found


def _as_labels(texts: Any, labels: list[Any]) -> Any:
    """A model made in Python may have booleans or dates, which a file can only spell."""
    known: dict[str, Any] = {"": None}
    for label in labels:
        spellings = (str.lower, str.upper, str) if isinstance(label, bool) else (str,)
        known |= {spell(str(label)): label for spell in spellings}
    return np.fromiter((known.get(text, text) for text in texts), object, len(texts))
