"""Rules that choose a Gaussian kernel's bandwidth from the data. docs/bandwidth.md has each."""

from collections.abc import Callable, Mapping
from importlib import import_module

from densitas.core.checks import one_of
from densitas.core.sample import Sample
from densitas.kernels.bandwidth.choice import Choice

__all__ = ["RULES", "Choice", "select_bandwidth"]

Rule = Callable[[Sample], Choice]


def _lazy(module: str, name: str) -> Rule:
    """A rule whose module is imported on first use, so that no fit pays for another's imports."""
    return lambda sample: getattr(import_module(f"{__name__}.{module}"), name)(sample)


RULES: Mapping[str, Rule] = {
    "auto": _lazy("reference", "scott"),
    "scott": _lazy("reference", "scott"),
    "silverman": _lazy("reference", "silverman"),
}


def select_bandwidth(rule: str, sample: Sample) -> Choice:
    """The bandwidth that the rule called `rule` gives for `sample`."""
    choose = RULES[one_of(rule, "bandwidth", RULES)]
    if (sample.low == sample.high).all():
        raise ValueError(
            "The data have no spread, so no rule can choose a bandwidth. "
            "Pass a number, such as bandwidth=0.5."
        )
    return choose(sample)
