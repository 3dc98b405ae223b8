"""Bayes' rule: from a density for each class to probabilities, and from those to decisions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas._compute.arrays import Data, Floats, Integers
from densitas.core.density import Density, UnanswerableError
from densitas.core.rows import read_numbers
from densitas.decisions.class_default import default_densities
from densitas.decisions.folds import shuffled
from densitas.decisions.product import ProductDensity
from densitas.decisions.recipes import ForeignDensity, recipe_for
from densitas.decisions.scoring import score, score_present
from densitas.decisions.table import Table, split
from densitas.families.distribution import Distribution
from densitas.neighbors.classifier import read_priors

# A density that is infinite at a point, as some gammas are at 0, counts as this in logarithms.
_HIGHEST = 1e300
_MOST_EXAMPLES = 2000


class Model(NamedTuple):
    densities: list[Density]
    priors: Floats
    doubt: float  # the chance that a row is one about which the densities know nothing
    precedence: Integers  # the classes in the order in which they win ties


def present_classes(classes: NDArray[Any], codes: Integers) -> tuple[NDArray[Any], Integers]:
    """Those that have rows, and each row's position among them."""
    present = np.bincount(codes, minlength=len(classes)) > 0
    return classes[present], codes if present.all() else (np.cumsum(present) - 1)[codes]


def fit_model(
    table: Table, codes: Integers, classes: NDArray[Any], method: Any, priors: Any
) -> Model:
    """`codes` has each row's position among the `classes`, which all have rows."""
    tables = split(table, codes, len(classes))
    sizes = np.array([each.masses.sum() for each in tables])
    shares = sizes if priors is None else read_priors(priors, classes)
    if method is None:
        densities, doubt = default_densities(table, codes, len(classes))
    else:
        densities, doubt = _given_densities(table, tables, classes.tolist(), method), 0.0
    return Model(densities, shares / shares.sum(), doubt, _precedence(tables, sizes, shares))


def _precedence(classes: list[Table], sizes: Floats, priors: Floats) -> Integers:
    """By neither names nor row order: the likelier class, the larger, then the lower values."""
    keys = [-sizes, -priors]
    if len(set(sizes)) < len(sizes):
        ends = [(np.fmax.reduce(each.values), np.fmin.reduce(each.values)) for each in classes]
        keys[:0] = np.reshape(ends, (len(classes), -1)).T
    return np.lexsort(keys)


def _given_densities(
    table: Table, classes: list[Table], labels: list[Any], method: Any
) -> list[Density]:
    if isinstance(method, Mapping):
        if missing := [label for label in labels if label not in method]:
            raise ValueError(f"density has no entry for the class {missing[0]!r}.")
        method = [method[label] for label in labels]
    if not isinstance(method, list | tuple):
        recipes = [recipe_for(method, table)] * len(labels)
    elif len(method) == len(labels):
        recipes = [recipe_for(each, table) for each in method]
    else:
        raise ValueError(f"density has {len(method)} entries, but y has {len(labels)} classes.")
    densities = []
    for label, recipe, rows in zip(labels, recipes, classes, strict=True):
        try:
            densities.append(recipe.fit(rows))
        except ValueError as error:
            size = f"{rows.repeats.sum():.0f} sample{'s' * int(rows.repeats.sum() > 1)}"
            raise ValueError(f"The class {label!r}, of {size}, has no density. {error}") from error
    if any(map(_only_ranks, densities)):
        raise ValueError(
            "density is a pipeline or an outlier detector, whose scores have another scale in each "
            "class. Put the transforms before the classifier, and pass a density estimator."
        )
    if len(set(map(_discrete_columns, densities))) > 1:
        raise ValueError(
            "density gives a column probabilities in one class and a density in another, which "
            "cannot be compared. Use discrete families for it in every class, or in none."
        )
    return densities


def _only_ranks(density: Density) -> bool:
    if isinstance(density, ProductDensity):
        return any(_only_ranks(part.density) for part in density.parts)
    return isinstance(density, ForeignDensity) and not density._normalized


def _discrete_columns(density: Density) -> tuple[bool, ...]:
    if isinstance(density, ProductDensity):
        return tuple(density[at].discrete for at in range(density.dimension))
    return (density.discrete,) * density.dimension


def examples(model: Model, table: Table, codes: Integers) -> Floats | None:
    """Points of the plane, each with its class. A family keeps no rows, so it gives draws."""
    if table.dimension != 2 or any(levels is not None for levels in table.levels):
        return None
    some = shuffled(table.rows)[:_MOST_EXAMPLES]
    points = np.column_stack([table.values[some], codes[some]])
    for code, density in enumerate(model.densities):
        if isinstance(density, Distribution):
            own = points[:, 2] == code
            with suppress(UnanswerableError):
                points[own, :2] = density.sample(own.sum(), rng=code)
    return points[~np.isnan(points).any(axis=1)]


def log_posteriors(model: Model, table: Table) -> Floats:
    """ln P(class | row): shape (rows, classes). What every class rules out favours none."""
    first = model.densities[0]
    layouts = {tuple(getattr(density, "groups", None) or ()) for density in model.densities}
    if isinstance(first, ProductDensity) and len(layouts) == 1:
        logs = np.zeros((len(model.densities), table.rows))
        for at, (positions, _) in enumerate(first.parts):
            columns = table.select(positions)
            factors = [density.parts[at].density for density in model.densities]  # type: ignore[attr-defined]
            logs += _relative(np.array([score_present(each, columns) for each in factors]))
    else:
        logs = np.array([score(density, table) for density in model.densities])
    log_priors = np.log(model.priors)[:, None]
    logs = _relative(logs) + log_priors
    logs -= logs.max(axis=0)
    logs -= np.log(np.exp(logs).sum(axis=0))
    if model.doubt:
        logs = np.logaddexp(logs + np.log1p(-model.doubt), log_priors + np.log(model.doubt))
    return np.ascontiguousarray(logs.T)


def _relative(logs: Floats) -> Floats:
    """Less the highest class's, so that a huge term common to all does not swamp the others."""
    logs = np.minimum(logs, _HIGHEST)
    top = logs.max(axis=0)
    return np.subtract(logs, top, out=np.zeros(logs.shape), where=top > -np.inf)


def decide(precedence: Integers, probabilities: Floats, loss: Floats | None) -> Integers:
    """The class of least expected loss for each row."""
    costs = -probabilities if loss is None else probabilities @ loss
    return precedence[costs.take(precedence, axis=1).argmin(axis=1)]


def read_loss(loss: Data, classes: NDArray[Any]) -> Floats:
    """A matrix by true class and decision, or a dict of the pairs that do not cost 0 or 1."""
    labels = classes.tolist()
    if isinstance(loss, Mapping):
        matrix = (1 - np.eye(len(labels))).tolist()
        for pair, cost in loss.items():
            if not (isinstance(pair, tuple) and len(pair) == 2 and set(pair) <= set(labels)):
                raise ValueError(
                    f"loss has the key {pair!r}, but its keys must be pairs (true class, "
                    f"decision) of the classes {labels}."
                )
            matrix[labels.index(pair[0])][labels.index(pair[1])] = cost
        loss = matrix
    elif hasattr(loss, "loc") and set(loss.index) == set(loss.columns) == set(labels):
        loss = loss.loc[labels, labels]
    values = read_numbers(loss, "loss").values.astype(np.float64)
    if values.shape != (len(labels),) * 2 or not np.isfinite(values).all():
        raise ValueError(
            f"loss must be a finite {len(labels)} × {len(labels)} matrix, with a row for each true "
            f"class and a column for each decision, not {values.tolist()}."
        )
    return values
