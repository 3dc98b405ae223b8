"""Checks of a user's prior, and of whether a prior or a posterior is a density at all."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Data
from densitas.bayes.natural_prior import NaturalPrior
from densitas.bayes.pairs.pair import Pair
from densitas.families.distribution import quietly
from densitas.families.domains import POSITIVE, POSITIVE_DEFINITE
from densitas.families.family import Family
from densitas.families.labels import Labels, name_of


@quietly
def read_prior(pair: Pair, prior: Any, chi: Data, nu: Data) -> Any:
    if (chi is None) != (nu is None) or (prior is not None and chi is not None):
        raise TypeError("Pass either prior, or both chi and nu.")
    if chi is not None:
        member, count = pair.family.from_expectation(chi), POSITIVE.read(nu, "nu")
        if member.batch_shape or np.ndim(count):
            raise ValueError("chi must be one vector, and nu one number.")
        if not np.isfinite(member.natural).all():
            raise ValueError(f"chi must lie inside the range of u(x), not on its edge at {member}.")
        return pair.from_general(member, count)
    if prior is None:
        return None
    if not isinstance(prior, pair.priors):
        names = [f"a {kind.__name__}" for kind in pair.priors if kind is not NaturalPrior]
        raise TypeError(
            f"{prior!r} is not a conjugate prior for {pair.family}. Pass "
            f"{' or '.join([*names, 'chi= and nu='])}."
        )
    pair.check_prior(prior)
    if (wanted := pair.family.columns) and prior.columns:
        return prior._in_columns(wanted, "The prior")
    return prior


def improper_group(density: Any) -> Any:
    """None for a proper density. Otherwise, whether each density of the batch is improper."""
    if density is None:
        return np.True_
    if isinstance(density, NaturalPrior):
        if density.peak is not None:
            return None
        blank = density.family._blank
        density = blank._member(**blank._solve(density.moments))
        return ~_is_valid(density) | _is_valid(density).all()
    return None if (valid := _is_valid(density)).all() else ~valid


def _is_valid(density: Any) -> Any:
    valid = np.True_
    for name, value in density.parameters.items():
        valid = valid & density._domains[name].contains(value)
    if density._domains.get("scale") is POSITIVE_DEFINITE:
        valid = valid & (density.df > density.scale.shape[-1] - 1)
    return valid


def require_proper(posterior: Any, family: Family, groups: Labels | None) -> Any:
    """The posterior, labelled and read-only, or an error that asks for more data."""
    if (improper := improper_group(posterior)) is not None:
        subject, advice = "the posterior", ""
        if groups is not None:
            first = np.argmax(improper.reshape(len(groups), -1).any(axis=1))
            subject += f" of group {name_of(groups, first)}"
            advice = " model[label] answers for a group that has enough."
        raise ValueError(
            f"Under the default prior of {family}, {subject} is not yet a density: it needs more "
            f"than 1 sample, and rows that differ. Add rows, or pass a prior.{advice}"
        )
    for value in posterior.parameters.values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    return posterior._labelled(groups=groups)
