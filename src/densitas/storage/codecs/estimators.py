"""The estimators: their constructors' arguments, and what `fit` found."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import densitas as ds
from densitas.core.density import Density
from densitas.core.fitted import fitted_columns, record_columns
from densitas.storage.record import Codec, Record, listed, unknown

Fitted = dict[str, Any]


def _estimator(
    name: str, write: Callable[[Any], Fitted], read: Callable[[Any, Record], Fitted]
) -> Codec:
    """`write` gives the fitted fields, and `read` turns them into attributes."""

    def write_all(estimator: Any) -> dict[str, Any]:
        settings, fitted = estimator.get_params(deep=False), None
        if callable(settings.get("kernel")):
            from densitas.kernels.fit import read_kernel

            settings["kernel"] = read_kernel(settings["kernel"])
        if hasattr(settings.get("bandwidth"), "boundary"):
            from densitas.kernels.transformed_width import recall

            # As a plain number it no longer says that it is in logarithms, so the setting must.
            settings["boundary"] = recall(settings["bandwidth"], settings["boundary"])
        if hasattr(estimator, "n_features_in_"):
            fitted = {
                "dimension": estimator.n_features_in_,
                "columns": listed(fitted_columns(estimator)),
                **write(estimator),
            }
        return {"settings": settings, "fitted": fitted}

    def read_all(record: Record) -> Any:
        kind, settings = getattr(ds, name), record.value("settings", dict)
        if extra := settings.keys() - inspect.signature(kind).parameters.keys():
            raise unknown(f"the setting {min(extra)!r:.60} of {name}")
        estimator = kind(**settings)
        if (fitted := record.part("fitted", optional=True)) is not None:
            dimension = fitted.count("dimension")
            record_columns(estimator, dimension, fitted.columns(dimension))
            vars(estimator).update(read(estimator, fitted))
        return estimator

    def takes(value: Any) -> bool:
        return type(value).__name__ == name and type(value) is getattr(ds, name)

    return Codec(name, takes, write_all, read_all)


def _write_density(estimator: Any) -> Fitted:
    return {"density": estimator.density_}


def _reading_density(**copied: str) -> Callable[[Any, Record], Fitted]:
    """`copied` names the estimator's attributes that repeat one of the density's."""

    def read(estimator: Any, record: Record) -> Fitted:
        density = record.value("density", Density)
        record.require(density.dimension == estimator.n_features_in_, "density", "fit dimension")
        return {"density_": density} | {key: getattr(density, of) for key, of in copied.items()}

    return read


def _write_parametric(estimator: Any) -> Fitted:
    # `partial_fit` may have too few rows for a density so far.
    fields = {"density": None, "statistics": estimator.statistics_, "model": estimator.model_}
    with suppress(ValueError):
        fields["density"] = estimator.density_
    return fields


def _read_parametric(_estimator: Any, record: Record) -> Fitted:
    statistics = record.value("statistics", ds.Statistics, optional=True)
    density = record.value("density", Density, optional=statistics is not None)
    model = record.value("model", ds.Conjugate, optional=True)
    return {"statistics_": statistics, "model_": model} | ({"density_": density} if density else {})


def _write_neighbor_classifier(estimator: Any) -> Fitted:
    from densitas.storage.codecs.neighbors import write_voters

    return {
        "classes": list(estimator._classes),
        "rows_fitted": estimator.n_samples_fit_,
        "effective_metric": estimator.effective_metric_,
        "effective_metric_params": estimator.effective_metric_params_,
        "voters": write_voters(estimator._fitted),
    }


def _read_neighbor_classifier(estimator: Any, record: Record) -> Fitted:
    from densitas.storage.codecs.neighbors import read_voters

    classes, rows = record.each("classes", np.ndarray), record.count("rows_fitted")
    record.require(classes and all(one.ndim == 1 for one in classes), "classes", "be flat arrays")
    fitted = read_voters(record.part("voters"), classes, rows)
    fits = fitted.places.search.table.shape[1] == estimator.n_features_in_
    record.require(fits, "voters", "fit dimension")
    return {
        "_fitted": fitted,
        "_classes": classes,
        "classes_": classes if len(classes) > 1 else classes[0],
        "outputs_2d_": len(classes) > 1,
        "n_neighbors_": fitted.k,
        "error_curve_": fitted.errors,
        "kept_": fitted.places.positions.copy(),
        "n_samples_fit_": rows,
        "effective_metric_": record.value("effective_metric", str),
        "effective_metric_params_": record.value("effective_metric_params", dict),
    }


def _write_bayes_classifier(estimator: Any) -> Fitted:
    names = "classes", "densities", "priors", "loss", "doubt", "precedence", "examples"
    return {name: getattr(estimator, f"{name}_") for name in names}


def _read_bayes_classifier(estimator: Any, record: Record) -> Fitted:
    count = len(classes := record.labels("classes"))
    densities, doubt = record.each("densities", Density, count), record.number("doubt", 0)
    fits = all(density.dimension == estimator.n_features_in_ for density in densities)
    record.require(fits, "densities", "fit dimension")
    record.require(doubt < 1, "doubt", "be below 1")
    precedence = record.positions("precedence", (count,), count)
    record.require(len(set(precedence.tolist())) == count, "precedence", "have each class once")
    examples = record.floats("examples", None, optional=True)
    record.require(examples is None or examples.shape[1:] == (3,), "examples", "have 3 columns")
    return {
        "classes_": classes,
        "densities_": densities,
        "priors_": record.floats("priors", (count,), 0),
        "loss_": record.floats("loss", (count, count), optional=True),
        "doubt_": doubt,
        "precedence_": precedence,
        "examples_": examples,
    }


def _write_detector(estimator: Any) -> Fitted:
    names = "density", "rows", "scores", "fills", "calibration", "below", "offset", "least_pvalue"
    fields = {name: getattr(estimator, f"{name}_") for name in names}
    return fields | {"levels": list(estimator.levels_)}


def _read_detector(estimator: Any, record: Record) -> Fitted:
    """Rows may miss values, and a score is −inf where the density is zero."""
    from densitas.neighbors.distinct import hash_rows

    dimension = estimator.n_features_in_
    rows = np.ascontiguousarray(record.array("rows", (None, dimension), "f"), np.float64)
    scores = record.array("scores", (len(rows),), "f")
    calibration = record.array("calibration", (None,), "f")
    below, offset = (
        record.floats("below", (len(calibration) + 1,), 0),
        record.value("offset", float),
    )
    record.require(not np.isnan(np.r_[scores, calibration, offset]).any(), "scores", "not be NaN")
    rises = all((values[1:] >= values[:-1]).all() for values in (calibration, below))
    record.require(rises, "calibration", "rise, as must below")
    return _reading_density()(estimator, record) | {
        "rows_": rows,
        "slots_": hash_rows(rows),
        "levels_": tuple(record.each("levels", np.ndarray | None, dimension)),
        "scores_": scores,
        "fills_": record.floats("fills", (dimension,)),
        "calibration_": calibration,
        "below_": below,
        "offset_": offset,
        "least_pvalue_": record.number("least_pvalue", positive=True),
    }


CODECS = [
    _estimator("IndependentDensity", _write_density, _reading_density(groups_="groups")),
    _estimator("BayesClassifier", _write_bayes_classifier, _read_bayes_classifier),
    _estimator("DensityOutlierDetector", _write_detector, _read_detector),
    _estimator("KernelDensity", _write_density, _reading_density(bandwidth_="bandwidth")),
    _estimator("HistogramDensity", _write_density, _reading_density()),
    _estimator("KNeighborsDensity", _write_density, _reading_density(n_neighbors_="k")),
    _estimator("ParametricDensity", _write_parametric, _read_parametric),
    _estimator("KNeighborsClassifier", _write_neighbor_classifier, _read_neighbor_classifier),
]
