"""The factors of a product density, and how their answers make up the product's."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.density import Density
from densitas.families.categorical import Categorical

_MOST_MODES = 1000


class Part(NamedTuple):
    """One factor of a product: the density of the columns at `positions`, in that order."""

    positions: tuple[int, ...]
    density: Density


def of_seen_labels(density: Density) -> Density:
    """The entry that stands for all unseen labels is no value to draw or to average."""
    if not isinstance(density, Categorical) or density.labels[-1] is not None:
        return density
    return Categorical(density.p[:-1] / density.p[:-1].sum(), density.labels[:-1].tolist())


def by_column(parts: Sequence[Part], answer: Callable[[Density], Any]) -> Any:
    """Each part's answer, which has its columns on the first axis, in the product's order."""
    answers = [np.atleast_1d(answer(of_seen_labels(part.density))) for part in parts]
    if any(each.dtype.kind not in "fiub" for each in answers):
        answers = [each.astype(object) for each in answers]
    order = np.argsort([at for part in parts for at in part.positions])
    return np.concatenate(answers)[order]


def block_covariance(parts: Sequence[Part], dimension: int) -> Floats:
    matrix = np.zeros((dimension, dimension))
    for positions, density in parts:
        matrix[np.ix_(positions, positions)] = of_seen_labels(density).covariance()
    return matrix


def box_probability(parts: Sequence[Part], low: Floats, high: Floats) -> float:
    chance = 1.0
    for positions, density in parts:
        least, most = low[list(positions)], high[list(positions)]
        if np.isfinite([least, most]).any():
            chance *= float(of_seen_labels(density).probability(least, most))
    return chance


def joint_modes(parts: Sequence[Part]) -> Any:
    """The highest combinations of the parts' modes."""
    peaks = [of_seen_labels(part.density).modes() for part in parts]
    logs, choices = np.zeros(1), np.zeros((1, 0), np.int64)
    for part, found in zip(parts, peaks, strict=True):
        sums = np.add.outer(logs, part.density.logpdf(found))
        best = np.argsort(-sums.ravel(), kind="stable")[:_MOST_MODES]
        earlier, own = np.divmod(best, len(found))
        logs, choices = sums.ravel()[best], np.column_stack([choices[earlier], own])
    chosen = (found[at] for found, at in zip(peaks, choices.T, strict=True))
    return by_column(parts, lambda _: next(chosen).reshape(len(logs), -1).T).T
