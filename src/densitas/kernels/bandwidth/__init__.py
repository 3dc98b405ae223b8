"""Rules that choose a Gaussian kernel's bandwidth from the data. docs/bandwidth.md has each."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module

import numpy as np

from densitas._compute.arrays import Booleans
from densitas.core.checks import one_of
from densitas.core.rows import describe_column
from densitas.core.sample import Sample
from densitas.core.subsample import take_columns
from densitas.kernels.bandwidth.choice import Choice

__all__ = ["RULES", "Choice", "select_bandwidth"]

# A rule may assume that every column varies.
Rule = Callable[[Sample], Choice]

# A range this small beside the values is rounding, as between 0.3 and 0.1 + 0.2.
_ROUNDING = 2.0**-51
_LEAST_RANGE, _MOST_RANGE = 1e-280, 1e280
_FEWEST_FOR_SPECTRUM = 1.9


def _lazy(module: str, name: str) -> Rule:
    """A rule whose module is imported on first use, so that no fit pays for another's imports."""
    load = cache(lambda: getattr(import_module(f"{__name__}.{module}"), name))
    return lambda sample: load()(sample)


def _from_spectrum(module: str, name: str) -> Rule:
    """A rule for one column. With nearly all the weight on one row, it would fit a spike there."""
    rule, scott = _lazy(module, name), _lazy("reference", "scott")
    return lambda sample: (rule if sample.size >= _FEWEST_FOR_SPECTRUM else scott)(sample)


def _by_dimension(one_column: Rule, more: Rule) -> Rule:
    return lambda sample: (one_column if sample.dimension == 1 else more)(sample)


def _each_column(rule: Rule) -> Rule:
    """Extend a rule for one column: each column's own width, moved to the rate of D columns."""

    def choose(sample: Sample) -> Choice:
        columns = [take_columns(sample, slice(at, at + 1)) for at in range(sample.dimension)]
        scales, _, methods = zip(*map(rule, columns), strict=True)
        factor = sample.size ** (1 / 5 - 1 / (sample.dimension + 4))
        method = " or ".join(dict.fromkeys(methods))
        return Choice(np.concatenate(scales) * factor, None, f"{method}, column by column")

    return _by_dimension(rule, choose)


_leave_one_out = _lazy("likelihood", "leave_one_out")

RULES: Mapping[str, Rule] = {
    "auto": _by_dimension(_from_spectrum("cutoff", "spectral_cutoff"), _leave_one_out),
    "scott": _lazy("reference", "scott"),
    "silverman": _lazy("reference", "silverman"),
    "sj": _each_column(_from_spectrum("sheather_jones", "sheather_jones")),
    "isj": _each_column(_from_spectrum("sheather_jones", "improved_sheather_jones")),
    "lscv": _each_column(_from_spectrum("least_squares", "least_squares")),
    "loo": _leave_one_out,
    "plugin": _lazy("plugin", "plugin"),
}


def select_bandwidth(rule: str, sample: Sample) -> Choice:
    """The Gaussian kernel that the rule called `rule` chooses for `sample`.

    Examples
    --------
    >>> from densitas.core.sample import read_sample
    >>> select_bandwidth("scott", read_sample([0, 1, 3], counts=[10, 10, 10])).scales.round(5)
    array([0.64251])
    """
    choose = RULES[one_of(rule, "bandwidth", RULES)]
    varies = _varying_columns(sample)
    if varies.all():
        return choose(sample)
    return _with_constant_columns(choose(take_columns(sample, varies.nonzero()[0])), varies, sample)


def _varying_columns(sample: Sample) -> Booleans:
    varies = []
    for at, (low, high) in enumerate(zip(sample.low.tolist(), sample.high.tolist(), strict=True)):
        varies.append(high - low > _ROUNDING * max(-low, high))
        if varies[-1] and not _LEAST_RANGE <= high - low <= _MOST_RANGE:
            raise ValueError(
                f"A bandwidth rule needs a range from {_LEAST_RANGE:g} to {_MOST_RANGE:g}, but "
                f"{describe_column(at, sample.columns)} runs from {low:g} to {high:g}. Rescale it."
            )
    if not any(varies):
        raise ValueError(
            "The data have no spread (one sample, or all rows equal), "
            "so no rule can choose a bandwidth. Pass a number, such as bandwidth=0.5."
        )
    return np.array(varies)


def _with_constant_columns(choice: Choice, varies: Booleans, sample: Sample) -> Choice:
    """A constant column has no scale of its own, so it borrows the others' geometric mean."""
    borrowed = np.exp(np.log(choice.scales).mean())
    scales = np.maximum(borrowed, 128 * _ROUNDING * np.abs(sample.high))
    scales[varies] = choice.scales
    correlation = None
    if choice.correlation is not None:
        correlation = np.eye(sample.dimension)
        correlation[np.ix_(varies, varies)] = choice.correlation
    return Choice(scales, correlation, choice.method)
