"""The 15 normal mixtures of Marron and Wand (1992), and the exact error of an estimate of one."""

from functools import cache
from typing import NamedTuple

import numpy as np


class Mixture(NamedTuple):
    shares: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    def sample(self, rng, rows):
        which = rng.choice(len(self.shares), size=rows, p=self.shares)
        return rng.normal(self.means[which], self.deviations[which])

    def transform(self, t):
        """The characteristic function."""
        t = t[:, None]
        return np.exp(1j * t * self.means - 0.5 * (t * self.deviations) ** 2) @ self.shares


def mixture(*components):
    shares, means, deviations = np.array(components, dtype=float).T
    return Mixture(shares / shares.sum(), means, deviations)


MARRON_WAND = {
    "normal": mixture((1, 0, 1)),
    "skewed": mixture((1, 0, 1), (1, 1 / 2, 2 / 3), (3, 13 / 12, 5 / 9)),
    "strongly skewed": mixture(*[(1, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)]),
    "kurtotic": mixture((2, 0, 1), (1, 0, 0.1)),
    "outlier": mixture((1, 0, 1), (9, 0, 0.1)),
    "bimodal": mixture((1, -1, 2 / 3), (1, 1, 2 / 3)),
    "separated bimodal": mixture((1, -1.5, 0.5), (1, 1.5, 0.5)),
    "skewed bimodal": mixture((3, 0, 1), (1, 1.5, 1 / 3)),
    "trimodal": mixture((9, -1.2, 0.6), (9, 1.2, 0.6), (2, 0, 0.25)),
    "claw": mixture((5, 0, 1), *[(1, k / 2 - 1, 0.1) for k in range(5)]),
    "double claw": mixture(
        (0.49, -1, 2 / 3), (0.49, 1, 2 / 3), *[(1 / 350, (k - 3) / 2, 0.01) for k in range(7)]
    ),
    "asymmetric claw": mixture(
        (0.5, 0, 1), *[(2.0 ** (1 - k) / 31, k + 0.5, 2.0**-k / 10) for k in range(-2, 3)]
    ),
    "asymmetric double claw": mixture(
        *[(0.46, 2 * k - 1, 2 / 3) for k in range(2)],
        *[(1 / 300, -k / 2, 0.01) for k in range(1, 4)],
        *[(7 / 300, k / 2, 0.07) for k in range(1, 4)],
    ),
    "smooth comb": mixture(
        *[(2 ** (5 - k), (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)]
    ),
    "discrete comb": mixture(
        *[(6, (12 * k - 15) / 7, 2 / 7) for k in range(3)],
        *[(1, 2 * k / 7, 1 / 21) for k in range(8, 11)],
    ),
}

_PERIOD, _POINTS = 32.0, 2**15
_FREQUENCIES = 2 * np.pi / _PERIOD * np.arange(1, _POINTS // 8)
_WIDTHS = np.geomspace(0.004, 2.0, 160)


@cache
def _kernels():
    kernels = np.exp(np.maximum(-0.5 * np.outer(_WIDTHS, _FREQUENCIES) ** 2, -100))
    return kernels, kernels**2


def error_ratios(density, rows, rules, samples, rng):
    """Each rule's mean integrated squared error, over that of the best width for each sample.

    The errors come from Parseval's identity, with the sample binned far finer than any width.
    """
    truth, (kernels, squares) = density.transform(_FREQUENCIES), _kernels()
    draws = [density.sample(rng, rows) for _ in range(samples)]
    empirical = np.array([_transform(x) for x in draws])
    errors = np.abs(empirical) ** 2 @ squares.T - (2 * (empirical * truth.conj()).real) @ kernels.T
    errors += (np.abs(truth) ** 2).sum()
    chosen = [
        np.interp(np.log([rule(x) for rule in rules]), np.log(_WIDTHS), curve)
        for x, curve in zip(draws, errors, strict=True)
    ]
    return np.mean(chosen, axis=0) / errors.min(axis=1).mean()


def _transform(x):
    """The empirical characteristic function."""
    cells, above = np.divmod(x % _PERIOD / _PERIOD * _POINTS, 1)
    points = np.bincount(cells.astype(int), 1 - above, _POINTS)
    points += np.roll(np.bincount(cells.astype(int), above, _POINTS), 1)
    return np.fft.rfft(points / len(x))[1 : len(_FREQUENCIES) + 1].conj()
