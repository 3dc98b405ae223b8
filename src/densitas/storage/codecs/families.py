"""Families, their members, and sufficient statistics."""

import math
from typing import Any

import numpy as np

import densitas as ds
from densitas.families.distribution import Distribution, quietly
from densitas.families.family import Family, as_family
from densitas.families.moments import Block, Moments
from densitas.families.statistics import Statistics
from densitas.storage.codecs import parts
from densitas.storage.record import Codec, Record, UsersClass, exactly, listed, unknown

# The file's name for each class with named parameters, which are those of its constructor.
NAMES = frozenset(
    """Bernoulli Beta BetaBinomial BetaGeometric BetaNegativeBinomial BetaPrime Binomial Burr
    Categorical DiagonalNormal DiagonalStudentT Dirichlet DirichletMultinomial DoubleLomax
    Exponential Gamma Geometric InverseGamma InverseGaussian InverseWishart IsotropicNormal Laplace
    LogLomax LogNormal LogStudentT Lomax Multinomial MultivariateNormal MultivariateStudentT
    NegativeBinomial Normal NormalGamma NormalInverseGamma NormalInverseWishart NormalWishart
    Pareto Poisson Rayleigh StudentT VonMises VonMisesFisher Weibull Wishart""".split()  # noqa: SIM905
)
_SUMS = ("size", "anchor", "shift", "gap", "log_base")


def _name_of(kind: Any) -> Any:
    """None for a class of this package that has no name in the format."""
    root = kind._root() if hasattr(kind, "_root") else kind
    if not root.__module__.startswith("densitas."):
        return UsersClass(root)
    return root.__name__ if root.__name__ in NAMES else None


def _read_class(record: Record) -> Any:
    if isinstance(name := record.value("name", str | type), str):
        return getattr(ds, record.choice("name", NAMES))
    record.require(issubclass(name, Distribution), "name", "be that of a family")
    return name


def _is_family(value: Any) -> bool:
    if isinstance(value, type):
        return hasattr(value, "_whole") and _name_of(value) is not None
    return type(value) is Family


def _write_family(value: Any) -> dict[str, Any]:
    family = as_family(value)
    known = family.known
    if names := family.columns:
        known = {key: dict(zip(names, entries, strict=True)) for key, entries in known.items()}
    return {"name": _name_of(family.kind), "known": None if value is family.kind else known}


def _read_family(record: Record) -> Any:
    kind, known = _read_class(record), record.value("known", dict, optional=True)
    whole = as_family(kind)
    return kind if known is None else kind.given(**known) if known else whole


def _write_member(density: Distribution) -> dict[str, Any]:
    return {
        "name": _name_of(type(density)),
        "parameters": density.parameters,
        "given": next(iter(getattr(density, "_given", ())), None),
        "complement": vars(density).get("_q") if type(density) is ds.NegativeBinomial else None,
        "labels": getattr(density, "labels", None),
        "columns": listed(density.columns),
        "groups": density.groups,
        "sample_size": getattr(density, "sample_size", None),
        "standard_errors": getattr(density, "_estimated_errors", None),
    }


def _read_member(record: Record) -> Distribution:
    kind, parameters = _read_class(record), record.value("parameters", dict)
    if extra := parameters.keys() - kind._domains.keys():
        raise unknown(f"the parameter {min(extra)!r:.60} of {kind.__name__}")
    # The constructor broadcasts some numbers to matrices, of any size that a vector asks for.
    ranks = (np.ndim(parameters[name]) >= domain.rank for name, domain in kind._domains.items())
    record.require(all(ranks), "parameters", "be whole vectors and matrices")
    density = kind(**parameters)
    if (given := record.value("given", str, optional=True)) is not None:
        one = np.asarray(parameters[given])
        one = one[(0,) * (one.ndim - kind._domains[given].rank)]
        density = kind.given(**{given: one}).kind._unchecked(**density.parameters)
    batch, state = density.batch_shape, read_names(record, density)
    if (labels := record.labels("labels", optional=True)) is not None:
        width = max((np.shape(value) or (0,))[-1] for value in parameters.values())
        record.require(len(labels) == width, "labels", "be one for each share")
        state["labels"] = labels
    if (complement := record.floats("complement", None, 0, optional=True)) is not None:
        fits = complement.shape == np.shape(density.p) and np.allclose(complement + density.p, 1)
        record.require(fits, "complement", "be 1 − p")
        state["_q"] = complement[()]
    if (size := record.floats("sample_size", batch, 0, optional=True)) is not None:
        state["sample_size"] = size[()]
    if (errors := record.value("standard_errors", dict, optional=True)) is not None:
        each, shapes = Record(record.tag, errors), _shapes(density)
        state["_estimated_errors"] = {key: each.array(key, shapes[key], "f")[()] for key in errors}
    return density._labelled(**state)


def _shapes(density: Distribution) -> dict[str, tuple[int, ...]]:
    """Of each parameter, with one for every density of the batch."""
    pairs = density.parameters.items()
    return {k: np.shape(density._over_batch(v, density._domains[k].rank)) for k, v in pairs}


def read_names(record: Record, density: Distribution) -> dict[str, Any]:
    """A density's `columns` and `groups`."""
    groups = record.labels("groups", optional=True)
    fits = groups is None or density.batch_shape[:1] == (len(groups),)
    record.require(fits, "groups", "be one for each density of the batch")
    return {"columns": record.columns(None), "groups": groups}


def write_sums(moments: Moments) -> dict[str, Any]:
    return {name: np.asarray(part, np.float64) for name, part in zip(_SUMS, moments, strict=True)}


@quietly
def read_sums(record: Record, family: Family, labels: Any = None) -> Moments:
    """Sums of the shapes that the family gives to a row of that width."""
    groups = record.floats("size", None, 0).shape
    record.require(len(groups) < 2, "size", "be a number, or one for each group")
    shift, gap = (record.floats(name, None) for name in ("shift", "gap"))
    blank, width = family._blank, math.prod(shift.shape[len(groups) :])
    if family.kind is ds.Categorical:
        record.require(labels is not None, "labels", "be given for a Categorical")
        blank, row = blank._labelled(labels=labels), np.zeros(1)
    else:
        if family.kind is ds.MultivariateNormal:
            record.require(gap.size >= width * width, "gap", "be a matrix")
        shapes = (), (width,), (math.isqrt(width),) * 2
        shape = blank._event_shape if isinstance(blank, ds.CustomFamily) else None
        row = np.ones((1, *(shapes[blank._space.rank] if shape is None else shape)))
        row = blank._read_rows(row, None)[0]
    pattern = blank._moments(Block(row), False)
    sums = zip(_SUMS, pattern, strict=True)
    return Moments(*(record.floats(name, groups + np.shape(like))[()] for name, like in sums))


def _write_statistics(statistics: Statistics) -> dict[str, Any]:
    return {
        "family": statistics.family,
        **write_sums(statistics.moments),
        "squared_weights": statistics.squares,
        "unit_weight": statistics.unit,
        "labels": statistics.labels,
        "columns": listed(statistics.columns),
        "groups": statistics.groups,
    }


def _read_statistics(record: Record) -> Statistics:
    family, labels = record.value("family", Family), record.labels("labels", optional=True)
    moments, groups = read_sums(record, family, labels), record.labels("groups", optional=True)
    each = () if groups is None else groups.shape
    record.require(np.shape(moments.size) == each, "groups", "be one for each size")
    squares = record.floats("squared_weights", each, 0, optional=True)
    return Statistics(
        family,
        moments,
        record.columns(None),
        groups,
        labels,
        None if squares is None else squares[()],
        record.number("unit_weight", positive=True),
    )


CODECS = [
    Codec("family", _is_family, _write_family, _read_family),
    Codec(
        "distribution",
        lambda value: isinstance(value, Distribution) and _name_of(type(value)) is not None,
        _write_member,
        _read_member,
    ),
    Codec("statistics", exactly(Statistics), _write_statistics, _read_statistics),
    *parts.CODECS,
]
