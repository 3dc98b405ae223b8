"""The models that `compare` tries, and how simple each is."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

import densitas
from densitas._compute.arrays import Floats
from densitas.core.checks import one_of
from densitas.core.density import Density
from densitas.decisions.recipes import Given, Recipe, recipe_for
from densitas.decisions.table import Table
from densitas.families.distribution import Distribution
from densitas.families.family import Family, as_family
from densitas.histograms.density import Histogram
from densitas.histograms.fit import histogram
from densitas.kernels.estimate import KernelEstimate
from densitas.kernels.fit import kde

# Among equals in simplicity and score, the earlier wins.
_ONE_COLUMN = (
    *("Normal", "Laplace", "Exponential", "Gamma", "LogNormal", "Weibull", "InverseGaussian"),
    *("InverseGamma", "Rayleigh", "Pareto", "Beta"),
)
_COUNTS = ("Bernoulli", "Poisson", "Geometric", "NegativeBinomial")
_MORE_COLUMNS = ("DiagonalNormal", "MultivariateNormal")
_SMOOTHERS = ("histogram", "kernel", "bounded kernel", "adaptive kernel")
_MOST_HISTOGRAM_COLUMNS = 3
_PSEUDO_COUNT = 0.5


def default_candidates(table: Table, steps: Floats) -> dict[str, Recipe]:
    """Those that suit the support of the rows, which are rounded to `steps`."""
    names: tuple[str, ...] = _MORE_COLUMNS if table.dimension > 1 else _ONE_COLUMN
    names = (*_COUNTS, *names) if steps.tolist() == [1.0] else names
    values = table.values[:, 0] if table.dimension == 1 else table.values
    chosen = [name for name in names if as_family(getattr(densitas, name)).supports(values).all()]
    chosen += ["histogram"] * (table.dimension <= _MOST_HISTOGRAM_COLUMNS) + ["kernel"]
    chosen += ["bounded kernel"] * bool(_bounds(table, steps)) + ["adaptive kernel"]
    return {name: _named(name, table, steps) for name in chosen}


def read_candidates(candidates: Any, table: Table, steps: Floats) -> dict[str, Recipe]:
    """A user's list, or dict by name, of families, estimators, functions and names."""
    if isinstance(candidates, Mapping):
        pairs = [(str(name), method) for name, method in candidates.items()]
    elif isinstance(candidates, list | tuple):
        pairs = [(_name_of(method), method) for method in candidates]
    else:
        raise TypeError(f"candidates must be a list or a dict, not {candidates!r}.")
    names = [name for name, _ in pairs]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"candidates must be one or more with distinct names, not {names}.")
    return {name: _recipe(method, table, steps) for name, method in pairs}


def _name_of(method: Any) -> str:
    name = method if isinstance(method, str) else getattr(method, "__name__", repr(method))
    return " ".join(name.split())


def _recipe(method: Any, table: Table, steps: Floats) -> Recipe:
    if isinstance(method, str):
        known = {name.lower(): name for name in _COUNTS + _ONE_COLUMN + _MORE_COLUMNS + _SMOOTHERS}
        return _named(known[one_of(method, "A candidate's name", known)], table, steps)
    if method is histogram:
        return _named("histogram", table, steps)
    if callable(method) and not isinstance(method, type | Family):
        return Given(method)
    return recipe_for(method, table, "Each candidate")


def _named(name: str, table: Table, steps: Floats) -> Recipe:
    if name == "histogram":
        # Both keep a held-out row from falling where the density is zero.
        ends = table.values.min(axis=0) - steps / 2, table.values.max(axis=0) + steps / 2
        covering = np.column_stack(ends).tolist()
        return Given(partial(histogram, range=covering, prior=_PSEUDO_COUNT))
    if name in _SMOOTHERS:
        bounds = _bounds(table, steps) if name == "bounded kernel" else None
        return Given(partial(kde, bounds=bounds or None, adaptive=name == "adaptive kernel"))
    return recipe_for(getattr(densitas, name), table)


def _bounds(table: Table, steps: Floats) -> dict[int, tuple[float, float | None]]:
    """0 for a column that is never negative and comes near it; 1 too for one of fractions."""
    bounds = {}
    lows, highs = table.values.min(axis=0).tolist(), table.values.max(axis=0).tolist()
    for at, (low, high, step) in enumerate(zip(lows, highs, steps.tolist(), strict=True)):
        if 0 <= low < high - low:
            is_fraction = 0.5 < high <= 1
            bounds[at] = (
                0.0 - (low == 0) * step / 2,
                1 + (high == 1) * step / 2 if is_fraction else None,
            )
    return bounds


def complexity(density: Density) -> tuple[int, float]:
    """Families by their free parameters, then kernel estimates, then histograms, then others.

    A kernel estimate has one setting where a histogram has many, and no cliff beyond its rows.
    """
    if isinstance(density, Distribution):
        return 0, _free_parameters(density)
    if isinstance(density, Histogram):
        return 2, density.counts.size
    if isinstance(density, KernelEstimate):
        return 1, bool(density.boundary) + 2 * (density.factors is not None)
    return 3, math.inf


def _free_parameters(density: Distribution) -> float:
    """A symmetric matrix counts each pair once."""
    sizes = [np.shape(value) for value in density.parameters.values()]
    return sum(
        size[0] * (size[0] + 1) // 2 if len(size) == 2 else math.prod(size) for size in sizes
    )
