"""What a user passes to `update`, as statistics that a model can add to its own."""

from densitas._compute.arrays import Data
from densitas.core.rows import Columns
from densitas.families.family import Family
from densitas.families.observations import read_observations, summarise
from densitas.families.statistics import Statistics


def read_batch(
    family: Family, x: Data, options: dict[str, Data], wanted: Columns
) -> Statistics | None:
    """None if there are no rows."""
    if isinstance(x, Statistics):
        if any(option is not None for option in options.values()):
            raise TypeError("Statistics hold their counts and groups already. Pass them alone.")
        return _own(family, x)._in_columns(wanted)._as_counts()
    is_sized = hasattr(x, "__len__") and not isinstance(x, str) and getattr(x, "ndim", 1) > 0
    if is_sized and len(x) == 0:
        return None
    found = read_observations(family, x, wanted=wanted, **options)
    return summarise(family._for_summary(options["trials"]), found, evidence=True)


def _own(family: Family, statistics: Statistics) -> Statistics:
    if statistics.labels is not None and statistics.family.kind is family.kind:
        return statistics
    if family._missing:
        return family._own(statistics)
    if statistics.family != family:
        raise ValueError(f"These are statistics of {statistics.family}, not of {family}.")
    return statistics
