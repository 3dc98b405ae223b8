"""Families and conjugate models on partitioned rows: each partition's statistics, added."""

import operator
from functools import partial
from typing import Any

from densitas._compute.arrays import Data
from densitas.bayes.conjugate import Conjugate
from densitas.core.rows import Columns
from densitas.distributed.partitions import Part, Partitions
from densitas.families.distribution import quietly
from densitas.families.family import Family
from densitas.families.fitting import solve
from densitas.families.observations import read_observations, summarise
from densitas.families.statistics import Statistics


def statistics(
    family: Family,
    x: Data,
    weights: Data,
    counts: Data,
    by: Data,
    trials: Data,
    exposure: Data,
    evidence: bool = True,
) -> Statistics:
    target = family._for_summary(trials)
    table = Partitions(
        x, "x", weights=weights, counts=counts, by=by, trials=trials, exposure=exposure
    )
    total = table.reduce(partial(_summarise, family, target, None, evidence), operator.add)
    if total is None:
        raise table.nothing_to_fit()
    return total


def fit_family(
    family: Family, x: Data, weights: Data, counts: Data, by: Data, trials: Data, exposure: Data
) -> Any:
    if missing := family._for_trials(trials)._missing:
        raise TypeError(
            f"{family} has statistics that add over partitions only when its {missing[0]} is "
            f"known. Use {family}.given({missing[0]}=...), or fit rows that are in memory."
        )
    return solve(statistics(family, x, weights, counts, by, trials, exposure, evidence=False))


def update(model: Conjugate, x: Data, options: dict[str, Data]) -> Conjugate:
    wanted = model._wanted
    task = partial(_summarise, model.family, model.family._for_summary(options["trials"]), wanted)
    total = Partitions(x, "x", **options).reduce(partial(task, True), operator.add)
    return model if total is None else model.update(total)


@quietly
def _summarise(
    family: Family, target: Family, wanted: Columns, evidence: bool, part: Part
) -> Statistics:
    found = read_observations(family, part.rows, wanted=wanted, **part.options)
    return summarise(target, found, evidence=evidence)
