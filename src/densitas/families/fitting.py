"""Maximum likelihood: from statistics, or from the rows when a known parameter was left out."""

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from densitas._compute.arrays import Data
from densitas._compute.elementwise import plain
from densitas.families.labels import name_of
from densitas.families.moments import VALUES_PER_TASK, Block
from densitas.families.observations import Observations
from densitas.families.statistics import Statistics
from densitas.families.weighing import ordinary_weights

if TYPE_CHECKING:
    from densitas.families.family import Family


def solve(statistics: Statistics) -> Any:
    blank, groups = statistics.family._complete()._blank, statistics.groups
    if statistics.labels is not None:
        blank = blank._labelled(labels=statistics.labels)
    parameters = blank._solve(statistics.moments)
    member = blank._member_if_valid(
        parameters, sample_size=statistics.size, columns=statistics.columns, groups=groups
    )
    if member is None:
        moments = statistics.moments
        overflow = np.isinf(moments.gap).any() or np.isinf(moments.shift).any()
        _refuse(statistics.family, parameters, groups, overflow)
    return member


def fit_short_table(family: "Family", x: Any, weights: Data) -> Any:
    """A fit without the bookkeeping, which costs more than a short one. None if it is needed."""
    blank, space = family._blank, family._blank._space
    if not space.rank and x.shape[1:] == (1,):
        x = x[:, 0]
    if x.ndim != space.rank + 1 or not 0 < x.size <= VALUES_PER_TASK or x.dtype.kind not in "fi":
        return None
    if space.rank and (family.known or space.rank > 1):  # Their shapes need a closer look.
        return None
    if weights is not None and (
        family._missing or (weights := ordinary_weights(len(x), weights)) is None
    ):
        return None
    if not space.contains_all(x := plain(x)):
        return None
    if family._missing:
        parameters, errors = blank._estimate(Block(x), size := np.float64(len(x)))
        return blank._member_if_valid(parameters, sample_size=size, _estimated_errors=errors)
    return blank._fit_rows(x) if weights is None else blank._fit_weighted_rows(x, weights)


def estimate(family: "Family", found: Observations) -> Any:
    """No statistics of constant size are sufficient here, so each group's rows are fitted."""
    block, groups = found.block(family, 0, len(found.x)), found.groups
    weights = block.masses if found.weights is found.masses else found.weights
    if weights is not None and weights is not block.masses:
        weights = weights[found.masses > 0]

    def fit_rows(rows: Any) -> tuple[dict[str, Any], dict[str, Any], Any]:
        x, masses = block.x[rows], None if block.masses is None else block.masses[rows]
        if masses is not None and weights is not None:
            kish = masses.sum() / np.einsum("n,n", masses, weights[rows])
            masses = masses * kish  # They add up to Kish's size.
        size = np.float64(len(x)) if masses is None else masses.sum()
        return *family._blank._estimate(Block(x, masses), size), size

    if groups is None or block.codes is None:
        parameters, errors, size = fit_rows(slice(None))
    else:
        order = np.argsort(block.codes, kind="stable")
        used, starts = np.unique(block.codes[order], return_index=True)
        each = [fit_rows(rows) for rows in np.split(order, starts[1:])]
        parameters, errors = (
            {name: np.array([fit[part][name] for fit in each]) for name in each[0][part]}
            for part in (0, 1)
        )
        groups, size = groups[used], np.array([fit[2] for fit in each])
    member = family._blank._member_if_valid(
        parameters, sample_size=size, columns=found.columns, groups=groups, _estimated_errors=errors
    )
    if member is None:
        _refuse(family, parameters, groups, overflow=False)
    return member


def _refuse(family: "Family", parameters: dict[str, Any], groups: Any, overflow: bool) -> NoReturn:
    subject = "these rows"
    if groups is not None:
        domains = family.kind._domains
        valid = np.ones(len(groups), bool)
        for name, values in parameters.items():
            valid &= domains[name].contains(values).reshape(len(groups), -1).all(axis=1)
        others = np.count_nonzero(~valid) - 1
        subject = f"group {name_of(groups, np.argmin(valid))}"
        subject += f" (or for {others:,} more)" if others else ""
    if overflow:
        raise ValueError(f"The statistics of {subject} overflow for {family}. Use a larger unit.")
    known = f".given({family._missing[0]}=...)" if family._missing else ""
    raise ValueError(
        f"The likelihood of {family} has no maximum for {subject}: {family.kind._degenerate}. "
        f"Add rows, or use a prior: ds.Conjugate(ds.{family}{known}, ...)."
    )
